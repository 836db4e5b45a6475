"""The interactive roofline.

``RooflineChart(explained, losses, roof).data()`` is what ``mount`` in view.js takes, and
``calls_of(selected)`` gives the calls behind what it reports.

The axes fit the chosen shapes that hold 99% of the recurring time. Any others are squares on the
edge. The roof that is drawn is that of a typical call; small calls are held against a higher one if
others of their size ran from cache. A type with under 1% of the time gets no roof unless its peak
is known.

Beyond 20,000 combinations of shape, phase and module, the briefest lose their module. The totals
always cover every call.
"""

from perfmodel.views.roofline.data import FIELDS, RooflineChart

__all__ = ["FIELDS", "RooflineChart"]
