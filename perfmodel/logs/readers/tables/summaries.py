"""Rows that sum up other rows of a table, and are no calls.

- A row called Total, Average or the like. It is left out and named. Where Sum, Mean or Max could be
  an operator, only if its time is that statistic of the rows above.
- Under three or more rows, a last one without a label whose time and sizes are their sums. It is
  left out and named.
"""

from __future__ import annotations

import math
import re
import statistics
from collections.abc import Callable, Sequence

from cochange.common.textfiles import header_key

_ALWAYS = re.compile(
    r"(?:grand_|sub_?)?totals?(?:_time)?|(?:overall_|weighted_)?(?:average|avg)|overall|summary"
    r"|geo_?mean|geometric_mean|st(?:d_?)?dev|σ"
)
# These are also the names of operators.
_STATISTICS: dict[str, Callable[[Sequence[float]], float]] = {
    "sum": math.fsum,
    "all": math.fsum,
    "mean": statistics.fmean,
    "median": statistics.median,
    "min": min,
    "minimum": min,
    "max": max,
    "maximum": max,
    "std": statistics.stdev,
}
_ROUNDING = 0.005
_MOST_ROWS_COMPARED = 10_000


def is_summary(
    label: str, seconds: float | None, earlier: Sequence[float], *, can_be_operator: bool
) -> bool:
    """Whether a row with this label sums up the ``earlier`` rows' times.

    Where ``Sum`` or ``Mean`` can be an operator, the row's time must be that of the others.
    """
    key = header_key(label)
    if _ALWAYS.fullmatch(key):
        return True
    if key not in _STATISTICS:
        return False
    if not can_be_operator or seconds is None:
        return True
    if not 2 <= len(earlier) <= _MOST_ROWS_COMPARED:
        return False
    return math.isclose(seconds, _STATISTICS[key](earlier), rel_tol=_ROUNDING)


def ends_with_its_sum(column: Sequence[float | None]) -> bool:
    """Whether the last number is the sum of the others."""
    *others, last = column
    above = math.fsum(filter(None, others))
    return last is not None and math.isclose(last, above, rel_tol=_ROUNDING)
