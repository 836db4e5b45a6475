"""Numbers as spreadsheets write them: a decimal point or comma, and any separator of thousands."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

_OTHER_MARK = {".": ",", ",": "."}
_SPACING = re.compile(r"(?<=\d)[\s'’_](?=\d{3})")
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_DECISIVE_LEAD = 100


def _number_pattern(mark: str) -> re.Pattern[str]:
    separator = re.escape(_OTHER_MARK[mark])
    grouped = rf"[1-9]\d{{0,2}}(?:{separator}\d{{2,3}}){{0,8}}{separator}\d{{3}}"  # 12,34,567 too
    whole = rf"(?:\d{{1,30}}|{grouped})"
    exponent = r"(?:[eE][-+]?\d{1,2})?"
    return re.compile(rf"\+?(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+){exponent}")


_NUMBER_WITH = {mark: _number_pattern(mark) for mark in _OTHER_MARK}


def is_ambiguous(cell: str) -> bool:
    """Whether a number, such as ``1,234``, depends on which mark is the decimal one."""
    return _AMBIGUOUS.fullmatch(cell) is not None


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that more of the cells show to be the decimal one. None if they do not tell."""
    lead_of_point = 0
    for cell in cells:
        if "." not in cell and "," not in cell:
            continue
        if number(cell, ".") is not None:
            lead_of_point += 1
        if number(cell, ",") is not None:
            lead_of_point -= 1
        if abs(lead_of_point) > _DECISIVE_LEAD:
            break
    if lead_of_point == 0:
        return None
    return "." if lead_of_point > 0 else ","


def mark_from_counts(cells: Iterable[str]) -> str | None:
    """The decimal mark that whole numbers give away: where 4096 is ``4.096``, it is the comma."""
    for cell in cells:
        if is_ambiguous(cell) and not cell.endswith("000"):
            return "," if "." in cell else "."
    return None


def number(cell: str, mark: str) -> Decimal | None:
    """The value, exactly. None unless the cell is a number that is not negative."""
    text = unicodedata.normalize("NFKC", cell).strip().removeprefix("'")
    text = _SPACING.sub("", text)
    if not _NUMBER_WITH[mark].fullmatch(text):
        return None
    return Decimal(text.replace(_OTHER_MARK[mark], "").replace(",", "."))


def whole_number(cell: str, mark: str) -> int | None:
    """A size or a count. ``4,096`` and ``4.096`` can only mean 4096, whatever the decimal mark."""
    for attempt in (mark, _OTHER_MARK[mark]):
        value = number(cell, attempt)
        if value is not None and value == int(value):
            return int(value)
    return None
