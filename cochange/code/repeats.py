"""The code that two files have in common."""

from __future__ import annotations

import re
from collections import Counter

from cochange.code.edits import without_comments_and_imports

RUN = 4  # lines in a row; fewer are alike by chance
_FEWEST_LETTERS = 6  # a shorter line, such as ``else {``, says nothing
_STOCK = 5  # times in a file, as ``@Override`` or ``return this;``
_RUST_SIGNATURE = re.compile(rb"\bfn \w+[^{;]{0,2000}")
_NO_LETTERS = bytes(byte for byte in range(128) if not chr(byte).isalnum())

Lines = list[bytes]


def telling_lines(path: str, text: bytes) -> Lines:
    """A file's lines of code without white space, comments, imports and the shortest."""
    code = without_comments_and_imports(path, text)
    if path.endswith(".rs"):  # a trait makes each of its implementations repeat these
        code = _RUST_SIGNATURE.sub(b"", code)
    lines = code.translate(None, b" \t\r").split(b"\n")
    return [line for line in lines if len(line.translate(None, _NO_LETTERS)) >= _FEWEST_LETTERS]


def runs_of(lines: Lines) -> list[tuple[bytes, ...]]:
    """Each `RUN` of lines."""
    return list(zip(*(lines[start:] for start in range(RUN)), strict=False))


def lines_in_runs(lines: Lines, chosen: set[tuple[bytes, ...]], *, margin: int = 0) -> Lines:
    """The lines that lie in the chosen ones of their runs, or within ``margin`` lines of one."""
    starts = [start for start, run in enumerate(runs_of(lines)) if run in chosen]
    places = {start + step for start in starts for step in range(-margin, RUN + margin)}
    return [line for place, line in enumerate(lines) if place in places]


def written_lines(old: Lines, new: Lines) -> set[bytes]:
    """The lines that an edit added and did not merely move, but for stock ones."""
    before = Counter(old)
    return {line for line in Counter(new) - before if before[line] < _STOCK}
