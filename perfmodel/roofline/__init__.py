"""Roofs fitted to a calls table.

`workload` groups calls that do the same work. Two things are then worked out from it: what each
code path typically achieves (`solver`, `paths`, `groups`), and the best that the log shows
attainable (`ceilings`). `fitted` holds both as a `Roofline`.
"""

from perfmodel.roofline.fitted import Roofline, fit_roofline

__all__ = ["Roofline", "fit_roofline"]
