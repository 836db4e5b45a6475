"""The path of matrix products across the roofline, and the method."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING

import pandas as pd

from cochange.common.pages.figures import Sketch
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


class Products(Section[Regressions]):
    id = "roofline"
    title = "Roofline"
    template = """\
<h2>Matrix products on the roofline</h2>
<p>Each line joins the sizes of one routine at one commit, and later commits are lighter. A \
product's place from left to right is fixed by its size, so a slowdown moves it straight down. \
Matrix-vector products, at the far left, are limited by bandwidth.</p>
{% for figure in figures.values() %}{{ show.figure(figure) }}{% endfor %}
"""

    @cached_property
    def products(self) -> pd.DataFrame:
        return products_in(self.subject.results)

    @cached_property
    def measured(self) -> pd.DataFrame:
        return self.subject.timeline.results_in_order().merge(self.products, on="benchmark")

    def applies(self) -> bool:
        return len(self.products) > 0 and len(self.measured) > 0

    def figures(self) -> Iterator[Sketch]:
        environments = self.measured["environment"].astype(str).value_counts().index
        for number, environment in enumerate(environments[:_MOST_ENVIRONMENTS], 1):
            own = self.measured[self.measured["environment"] == environment]
            real_first = sorted(set(own["dtype"]), key=lambda name: ("complex" in name, name))
            for dtype in real_first[:_MOST_DTYPES]:
                results = own[own["dtype"] == dtype][list(self.subject.results)]
                draw = partial(_draw_path, results, self.subject.machine)
                change = change_of_rate(results)
                caption = f"From the first runs to the last, the mean rate moved by {change:+.1%}."
                yield Sketch(f"roofline-{number}-{dtype}", draw, caption, needs_matplotlib=True)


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
<p>A finding gives the medians of up to ten runs on each side of a step, and the commits between \
which it very probably lies. Counts of commits leave out merges. \
The tables give whole levels, and the likeliest range. \
“In this range” is the probability that the step lies between exactly these two commits. \
A step has recovered once its series has come three quarters of the way back, here or in a later \
environment. The cause “environment” needs evidence: a range without code, or nearly all \
benchmarks moving where the recorded machine changed or another environment stayed flat. Where \
the code and its surroundings could both be to blame, the cause is “unclear”. Suspects are \
ranked by a model and not measured: <code>perfmodel bisect</code> settles the matter.</p>
"""

    def values(self) -> dict[str, object]:
        return {
            "threshold": f"{THRESHOLD:.0%}",
            "runs": MIN_LEVEL_RUNS,
            "false_share": f"{MAX_Q:.0%}",
        }
