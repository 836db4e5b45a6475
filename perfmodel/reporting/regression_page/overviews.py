"""The whole suite over time, the path of matrix products across the roofline, and the method."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING

import pandas as pd

from cochange.common.pages.figures import Figure
from cochange.common.pages.section import Section
from perfmodel.regressions.defaults import MAX_Q, THRESHOLD
from perfmodel.regressions.detection import MIN_LEVEL_RUNS
from perfmodel.regressions.products import change_of_rate, products_in
from perfmodel.reporting.regression_page.subject import Regressions

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from perfmodel.machine import Machine

_MOST_ENVIRONMENTS = 3
_MOST_DTYPES = 2
_ALL_FIGURES = "{% for figure in figures.values() %}{{ show.figure(figure) }}{% endfor %}\n"


class OverTime(Section[Regressions]):
    id = "over-time"
    title = "Over time"
    template = (
        """\
<h2>The whole suite over time</h2>
<p>The lines add up what all steps so far have done to the geometric mean of the benchmarks' \
times, so lower is faster. The environments with the most steps are shown.</p>
"""
        + _ALL_FIGURES
    )

    def is_shown(self) -> bool:
        return len(self.subject.steps) > 0

    def figures(self) -> Iterator[Figure]:
        steps = self.subject.steps
        runs = self.subject.results_on_the_line.drop_duplicates(["environment", "commit"])
        busiest = steps["environment"].value_counts().index[:_MOST_ENVIRONMENTS]
        for number, environment in enumerate(busiest, 1):
            draw = partial(_draw_suite, runs, steps, environment)
            caption = f"All benchmarks in {environment}." if environment else "All benchmarks."
            yield Figure(f"over-time-{number}", draw, caption)


def _draw_suite(runs: pd.DataFrame, steps: pd.DataFrame, environment: str) -> Axes:
    from perfmodel.plot import histories

    return histories.suite_over_time(runs, steps, environment)


class Products(Section[Regressions]):
    id = "roofline"
    title = "Roofline"
    template = (
        """\
<h2>Matrix products on the roofline</h2>
<p>Each line joins the sizes of one routine at one commit, and later commits are lighter. A \
product's place from left to right is fixed by its size, so a slowdown moves it straight down. \
Matrix-vector products, at the far left, are limited by bandwidth.</p>
"""
        + _ALL_FIGURES
    )

    @cached_property
    def measured(self) -> pd.DataFrame:
        results = self.subject.results_on_the_line
        return results.merge(products_in(results), on="benchmark")

    def applies(self) -> bool:
        return len(self.measured) > 0

    def figures(self) -> Iterator[Figure]:
        environments = self.measured["environment"].astype(str).value_counts().index
        for number, environment in enumerate(environments[:_MOST_ENVIRONMENTS], 1):
            own = self.measured[self.measured["environment"] == environment]
            real_first = sorted(set(own["dtype"]), key=lambda name: ("complex" in name, name))
            for dtype in real_first[:_MOST_DTYPES]:
                results = own[own["dtype"] == dtype][list(self.subject.results)]
                draw = partial(_draw_path, results, self.subject.machine)
                change = change_of_rate(results)
                caption = f"From the first runs to the last, the mean rate moved by {change:+.1%}."
                yield Figure(f"roofline-{number}-{dtype}", draw, caption)


def _draw_path(results: pd.DataFrame, machine: Machine | None) -> Axes:
    from perfmodel.plot import histories

    return histories.gemm_path(results, machine=machine)


class Method(Section[Regressions]):
    id = "method"
    title = "Method"
    template = """\
<h2>Method</h2>
<p>A series is one version of one benchmark in one environment. A step is a change of its level \
by {{ threshold }} or more that lasts for at least {{ runs }} measured commits. The slowness that \
a whole run shares is taken out first, and related benchmarks lend each other evidence. At most \
{{ false_share }} of the steps are expected to be noise. A real step of a few percent can still \
come from the layout of the compiled code, which any commit may shift.</p>
<p>“In this range” is the probability that the step lies between exactly these two commits. \
A step has recovered once its series has come three quarters of the way back, and a dash means \
that the series ended before it did. Suspects are ranked by a model and not measured: \
<code>perfmodel bisect</code> settles the matter.</p>
"""

    def values(self) -> dict[str, object]:
        return {
            "threshold": f"{THRESHOLD:.0%}",
            "runs": MIN_LEVEL_RUNS,
            "false_share": f"{MAX_Q:.0%}",
        }
