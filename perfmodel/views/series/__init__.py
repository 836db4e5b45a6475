"""The view of benchmark series: any benchmark in all its environments, an event, or the suite.

A link to `BENCHMARK_ANCHOR` followed by a name, or to `EVENT_ANCHOR` and a number, opens it there.
"""

from perfmodel.views.series.data import Quote, series_data

__all__ = ["BENCHMARK_ANCHOR", "EVENT_ANCHOR", "Quote", "series_data"]

BENCHMARK_ANCHOR = "#benchmark="  # view.js spells both too
EVENT_ANCHOR = "#event-"
