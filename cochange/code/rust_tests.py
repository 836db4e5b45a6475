"""The modules of tests that a Rust file keeps beside its code."""

import re

OPENING = r"#\[cfg\((?:all\()?test\b[^\n]*\s*(?:pub\S* )?mod\s+\w+\s*\{"
_MODULE = re.compile(rf"(?ms)^{OPENING}\r?$.*?(?:^\}}\r?$\n?|\Z)".encode())


def without_tests(content: bytes) -> bytes:
    """The file without those at its top level. As rustfmt has it, an unindented brace ends one."""
    return _MODULE.sub(b"", content)
