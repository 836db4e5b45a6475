"""Numbers as spreadsheets write them, with a decimal point or comma and any separator of thousands."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

_SPACING = re.compile(r"(?<=\d)[\s'’_](?=\d{3})")
_EITHER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_FORMS = {
    mark: re.compile(
        rf"\+?(?:(?:\d{{1,30}}|[1-9]\d{{0,2}}(?:[{other}]\d{{2,3}}){{0,8}}[{other}]\d{{3}})(?:[{mark}]\d*)?"
        rf"|[{mark}]\d+)(?:[eE][-+]?\d{{1,2}})?"
    )
    for mark, other in (".,", ",.")
}


def is_ambiguous(cell: str) -> bool:
    """Whether a number, such as ``1,234``, depends on which mark is the decimal one."""
    return _EITHER.fullmatch(cell) is not None


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that more of the cells show to be the decimal one. None if they do not tell."""
    votes = 0
    for cell in cells:
        if "." in cell or "," in cell:
            votes += (number(cell, ".") is not None) - (number(cell, ",") is not None)
            if abs(votes) > 100:
                break
    return None if votes == 0 else "." if votes > 0 else ","


def mark_from_counts(cells: Iterable[str]) -> str | None:
    """The decimal mark that whole numbers give away: where 4096 is written ``4.096``, it is the comma."""
    grouped = next(
        (cell for cell in cells if is_ambiguous(cell) and not cell.endswith("000")), None
    )
    return grouped and ("," if "." in grouped else ".")


def number(cell: str, mark: str) -> Decimal | None:
    """The value, exactly. None unless the cell is a number that is not negative."""
    cell = _SPACING.sub("", unicodedata.normalize("NFKC", cell).strip().removeprefix("'"))
    if not _FORMS[mark].fullmatch(cell):
        return None
    return Decimal(cell.replace("," if mark == "." else ".", "").replace(",", "."))


def whole_number(cell: str, mark: str) -> int | None:
    """The value of a size or a count. ``4,096`` and ``4.096`` can only mean 4096, whatever the decimal mark."""
    for attempt in (mark, "," if mark == "." else "."):
        value = number(cell, attempt)
        if value is not None and value == int(value):
            return int(value)
    return None
