"""The figures' shared style and saving, under the names ``cc.plot.style`` and ``cc.plot.save``."""

from cochange.common.figures.paper import save, style

__all__ = ["save", "style"]
