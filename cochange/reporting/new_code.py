"""The largest part of the source that was written in the last year, or written anew."""

from __future__ import annotations

import pandas as pd

from cochange.analysis.people.owners import file_credits
from cochange.analysis.recency import RECENT_DAYS, ages
from cochange.code.paths import folders_of
from cochange.common.membership import is_among
from cochange.common.pages.findings import Code, Finding, Part
from cochange.reporting.columns import file_link
from cochange.reporting.subject import Review
from cochange.reporting.weights import RISK, weigh

_NEARLY_ALL = 0.8  # of a place's lines that are new, and of those that are one person's
_FEWEST_LINES, _LEAST_OF_THE_SOURCE = 800, 0.01
_MOST_OF_THE_SOURCE = 1 / 2  # for the place, and for what is new in the rest
_FEWEST_CHANGES = 6  # code that has had fewer was copied in, or is finished
_ADVICE = "Review its design as a whole, before more comes to rest on it."


def new_code(review: Review) -> list[Finding]:
    """A folder or a file. Lines that were only moved or reformatted keep their age."""
    history, year = review.history, review.last_year
    rows = history.surviving[ages(history)[history.surviving["commit"]] < RECENT_DAYS]
    rows = rows.assign(path=history.files["path"].array.take(rows["file"].to_numpy()))
    files = review.programs.drop_duplicates("path").set_index("path")[["lines"]]
    files = files.assign(new=rows.groupby("path")["written"].sum()).fillna(0).astype(int)
    everything = files["lines"].sum()
    least = max(_FEWEST_LINES, _LEAST_OF_THE_SOURCE * everything)
    all_new = files["new"].sum()
    if all_new < least:
        return []
    files["place"] = [[*folders_of(path), path] for path in files.index.tolist()]
    files = files.explode("place")
    places = files.groupby("place").sum()
    places = places[places["new"] >= (_NEARLY_ALL * places["lines"]).clip(lower=least)]
    rest = everything - places["lines"]
    stands_out = all_new - places["new"] <= _MOST_OF_THE_SOURCE * rest
    places = places[stands_out & (places["lines"] <= _MOST_OF_THE_SOURCE * everything)]
    for place in _largest_first(places["new"]):
        paths = files.index[files["place"] == place]
        commits = year.edits["commit"][is_among(year.edits["path"], paths)].unique()
        has_logic = is_among(review.hot_code["path"], paths).any()  # a table has no design
        if has_logic and year.goes_on(commits, at_least=_FEWEST_CHANGES):
            parts: list[Part] = [
                Code(place) if place.endswith("/") else file_link(place),
                f" is new, or written anew: most of its {places['lines'][place]:,} lines date from "
                f"the last year, in which it had {year.count(commits):,} changes.",
                _main_writer(review, rows[is_among(rows["path"], paths)]),
            ]
            weight = weigh(RISK, year.count(commits))
            return [Finding("New code", parts, advice=[_ADVICE], weight=weight)]
    return []


def _largest_first(lines: pd.Series) -> list[str]:
    """The places, without a folder whose new lines nearly all lie in one place inside it."""

    def is_plainest(place: str) -> bool:
        inside = lines[lines.index.str.startswith(place) & (lines.index != place)]
        return not (inside >= _NEARLY_ALL * lines[place]).any()

    return list(filter(is_plainest, lines.sort_values(ascending=False, kind="stable").index))


def _main_writer(review: Review, rows: pd.DataFrame) -> str:
    credited = rows.merge(file_credits(review.history), on="commit")
    lines = (credited["written"] * credited["share"]).groupby(credited["author"]).sum()
    is_alone = lines.max() >= _NEARLY_ALL * rows["written"].sum()
    return f" {lines.idxmax()} wrote most of them." if is_alone else ""
