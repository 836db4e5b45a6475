"""The page's interactive roofline: its data (`data`), its script and its style."""

from importlib.resources import files

from markupsafe import Markup

from perfmodel.reporting.roofline_chart.data import chart_data

__all__ = ["SCRIPT", "STYLE", "chart_data"]

SCRIPT = Markup(files(__name__).joinpath("chart.js").read_text(encoding="utf-8"))
STYLE = files(__name__).joinpath("chart.css").read_text(encoding="utf-8")
