"""The interactive roofline.

``RooflineChart(explained, losses, roof).data()`` is what ``mount`` in view.js takes, and
``calls_of(selected)`` gives the calls behind what it reports.
"""

from perfmodel.views.roofline.data import FIELDS, RooflineChart

__all__ = ["FIELDS", "RooflineChart"]
