"""Roofs fitted to a calls table: what each code path typically achieves, and the best that the log shows attainable."""

from perfmodel.roofline.fitted import Roofline, fit_roofline

__all__ = ["Roofline", "fit_roofline"]
