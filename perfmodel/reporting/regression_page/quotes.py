"""The sizes that findings quote. A finding and the chart that it links to take the same words."""

from __future__ import annotations

from collections.abc import Iterator

import pandas as pd

from perfmodel.quantities import SECONDS
from perfmodel.regressions.tables import how_much
from perfmodel.reporting.regression_page.claims import Claim
from perfmodel.reporting.regression_page.subject import Regressions
from perfmodel.views.series import Quote


def _worse(step: pd.Series) -> str:
    return "slower" if step["unit"] == SECONDS else "worse"


def _between_its_runs(step: pd.Series, change: str) -> Quote:
    return Quote(step, change, (step["run_before"], step["run_after"]))


def of_claim(claim: Claim) -> Quote:
    return Quote(claim.step, how_much(claim.ratio, _worse(claim.step)), claim.measured_ends)


def of_less_plain(step: pd.Series) -> Quote:
    return _between_its_runs(step, f"about {how_much(step['ratio'], _worse(step))}")


def of_unconfirmed(series: pd.Series) -> Quote:
    return _between_its_runs(series, how_much(series["ratio"], f"{_worse(series)} than usual"))


def all_quotes(subject: Regressions) -> Iterator[Quote]:
    """At most one for each event, and one for the newest runs."""
    for _, series in subject.found.unconfirmed.head(1).iterrows():
        yield of_unconfirmed(series)
    yield from map(of_claim, subject.claims.values())
    for _, step in subject.broken.drop_duplicates("event").iterrows():
        yield _between_its_runs(step, "no result")
    if subject.first_less_plain is not None:
        yield of_less_plain(subject.first_less_plain)
