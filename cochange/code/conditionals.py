"""C's ``#if`` blocks, made readable for a parser that sees all their branches at once.

If each branch opens a brace, the parser counts two and never finds the function's end. Of such a
block only one branch is kept. Blocks whose branches are whole stay, with their functions.
"""

from __future__ import annotations

import re
from itertools import pairwise

_DIRECTIVE = re.compile(r"\s*#\s*(if|el|endif)")
_NEVER = re.compile(r"\s*#\s*if\s+0\b")
_NOT_CODE = re.compile(
    r"""//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""", re.DOTALL
)


def with_balanced_branches(text: str) -> str:
    """The text with each such block's other branches blanked. Line numbers stay."""
    if not re.search(r"#\s*(?:el|if\s+0)", text):
        return text
    lines = text.split("\n")
    code = _NOT_CODE.sub(lambda found: "\n" * found[0].count("\n"), text).split("\n")
    open_blocks: list[list[int]] = []  # for each, the lines of its directives so far
    for number, line in enumerate(code):
        directive = _DIRECTIVE.match(line)
        if not directive:
            continue
        if directive[1] == "if":
            open_blocks.append([])
        if not open_blocks:
            continue
        open_blocks[-1].append(number)
        if directive[1] == "endif":
            for dropped in _lines_to_drop(code, open_blocks.pop()):
                lines[dropped] = code[dropped] = ""
    return "\n".join(lines)


def _lines_to_drop(code: list[str], directives: list[int]) -> list[int]:
    branches = [range(start + 1, end) for start, end in pairwise(directives)]
    if all(_is_whole("".join(code[branch.start : branch.stop])) for branch in branches):
        return []
    kept = 1 if _NEVER.match(code[directives[0]]) else 0
    return [line for at, branch in enumerate(branches) if at != kept for line in branch]


def _is_whole(code: str) -> bool:
    return code.count("{") == code.count("}") and code.count("(") == code.count(")")
