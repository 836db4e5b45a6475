"""The functions in NumPy's ``.src`` templates, whose names exist only once they are expanded.

A block between ``/**begin repeat`` and ``/**end repeat**/`` is written out once for each value of
its variables. With ``#TYPE = FLOAT, DOUBLE#``, the function ``@TYPE@_add`` is both ``FLOAT_add``
and ``DOUBLE_add``. Blocks nest.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator

from cochange.code.braces import measured, only_code
from cochange.code.spans import Span

_MAX_EXPANSIONS = 2000  # of one function's name

_PART = re.compile(
    r"/\*\*begin repeat\d*(?P<variables>.*?)\*/"
    r"|(?P<end>/\*\*end repeat\d*\*\*/)"
    r"|^(?=[\w@(])(?P<heading>[^\n;{}#]*\([^;{}]{0,2000})\{",
    re.DOTALL | re.MULTILINE,
)
_VARIABLE = re.compile(r"#\s*(\w+)\s*=([^#]*)#")
_REPEATED_GROUP = re.compile(r"\(([^()]*)\)\s*\*\s*(\d{1,3})")  # (a, b)*2
_REPEATED_VALUE = re.compile(r"([^,()]*?)\s*\*\s*(\d{1,3})\b")  # a*2
_PLACEHOLDER = re.compile(r"@(\w+)@")
_NAME = re.compile(r"([\w@]+)\s*\)?\s*\(")
_MACRO = re.compile(r"NPY_[A-Z_0-9]+|__attribute__")

Block = dict[str, list[str]]


def template_functions(text: str, *, expand: bool = True) -> Iterator[Span]:
    """Each function, once for each expansion of its name, or else under the name as written."""
    blocks: list[Block] = []
    line, counted_to = 1, 0
    for part in _PART.finditer(text):
        if part["variables"] is not None:
            blocks.append(_variables(part["variables"]))
        elif part["end"]:
            blocks = blocks[:-1]
        else:
            names = [name for name in _NAME.findall(part["heading"]) if not _MACRO.fullmatch(name)]
            end = text.find("\n}", part.end() - 1)
            if not names or end < 0:
                continue
            line += text.count("\n", counted_to, part.start())
            counted_to = part.start()
            lines = range(line, line + text.count("\n", part.start(), end) + 2)
            span = measured(names[0], lines, only_code(text[part.end() - 1 : end + 2]))
            for name in _expansions(span.name, blocks if expand else []):
                yield span._replace(name=name)


def _variables(header: str) -> Block:
    header = re.sub(r"\n\s*\*", " ", header)
    return {name: _values(values) for name, values in _VARIABLE.findall(header)}


def _values(text: str) -> list[str]:
    for pattern in (_REPEATED_GROUP, _REPEATED_VALUE):
        text = pattern.sub(lambda found: ",".join([found[1]] * int(found[2])), text)
    return [value.strip() for value in text.split(",")]


def _expansions(name: str, blocks: list[Block]) -> list[str]:
    """The variables of one block advance together, and those of different blocks independently."""
    used = set(_PLACEHOLDER.findall(name))
    choices = []
    for block in blocks:
        keys = [key for key in block if key in used]
        if keys:
            rounds = zip(*(block[key] for key in keys), strict=False)
            choices.append([dict(zip(keys, values, strict=True)) for values in rounds])
    names = []
    for choice in itertools.islice(itertools.product(*choices), _MAX_EXPANSIONS):
        expanded = name
        for values in reversed(choice):
            for key, value in values.items():
                expanded = expanded.replace(f"@{key}@", value)
        names.append(expanded)
    return list(dict.fromkeys(names))
