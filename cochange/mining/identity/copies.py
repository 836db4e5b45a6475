"""What tells a real copy from a licence, a header, a snippet or a template."""

from __future__ import annotations

import re

MIN_LINES = 5  # that an heir must share with a source
MIN_COPIED_LINES = 10  # the same, where the source keeps them, unless they are nearly all of it
NEARLY_ALL = 0.9
MIN_SHARE_COPIED = 0.25  # of a source that keeps its lines; less is a borrowed snippet
SCAFFOLD_LINES = 40  # a shorter copy may be no more than a frame to fill in
MOST_SCAFFOLD_HOLDERS = 3

LICENCE = re.compile(rb"(?i)(?:^|/)(?:licen[cs]e|copying|notice)(?:[-_]\w+)?(?:\.(?:txt|md|rst))?$")
_TEMPLATE = re.compile(rb"(?i)(?:^|[/_.-])(?:template|skeleton|boilerplate|scaffold)[^/]*$")
_TEST = re.compile(rb"(?:^|[/_.-])(?:tests?|specs?)[/_.-]|Tests?\.\w+$")
_PREAMBLE = re.compile(  # of a text without spaces
    rb"""(?:
        \n | \xef\xbb\xbf
      | /\*.*?\*/ | <!--.*?--> | r?\"\"\".*?\"\"\" | r?'''.*?'''      # a block of comment
      | (?:from[\w.]+)?import\([^)]*\) | import(?:type)?\{[^}]*\}[^\n]*  # a block of imports
      | (?:\#(?!define)|//|--|;|<\?|import|from[\w.]+import|package|using|use)[^\n]*
    )*+""",
    re.VERBOSE | re.DOTALL,
)


def preamble_lines(content: bytes) -> int:
    """How many lines the opening comments and imports take. They say nothing of an origin."""
    preamble = _PREAMBLE.match(content.translate(None, b" \t\r"))
    return preamble[0].count(b"\n") if preamble else 0


def is_real_copy(
    heir: bytes, source: bytes, *, lines: int, share: float, holders: float = 2
) -> bool:
    """Whether lines that the source keeps are more than a snippet, a licence or a template.

    ``share`` is their part of the source, and ``holders`` how many files hold a typical one.
    """
    if lines < (MIN_LINES if share >= NEARLY_ALL else MIN_COPIED_LINES) or LICENCE.search(heir):
        return False
    is_test = _TEST.search(heir) is not None
    is_from_template = _TEMPLATE.search(source) and not _TEMPLATE.search(heir)
    if lines >= SCAFFOLD_LINES:
        is_copied_again = holders > 2
        return not is_test or not (is_from_template or is_copied_again)
    is_scaffold = is_test or is_from_template or holders > MOST_SCAFFOLD_HOLDERS
    return share >= MIN_SHARE_COPIED and not is_scaffold
