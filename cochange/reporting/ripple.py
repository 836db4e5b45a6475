"""The group of files that one new feature after another has to edit."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from cochange.analysis.changes import changes_of
from cochange.code.paths import stem
from cochange.common.grouping import sets_by
from cochange.common.pages.findings import Finding, Part, listed
from cochange.reporting.columns import file_link
from cochange.reporting.recent_work import RecentWork
from cochange.reporting.subject import Review
from cochange.reporting.weights import COST, weigh

_MOST_FILES = 30  # of source code in one change; a wider one may be a sweep
_MOST_OF_ANY_KIND = 50  # files; such a pull request holds several features
_LEAST_ADDED = 2 / 3  # of its lines, as in a new feature; a rewrite of many files may be one too
_FEWEST_FILES, _MOST_IN_A_GROUP = 4, 6
_FEWEST_CHANGES = 5  # in a year, and one more for each further year
_LEAST_SHARE = 0.5  # of the changes to the group's first file
_SEEDS = 200
_RANK = 20
_ADVICE = "Ask whether such a change could be made in fewer places."


def ripple(review: Review) -> list[Finding]:
    """The group with most changes × files in the last year, or else in the last years."""
    return _widest(review.last_year) or _widest(review.last_years)


def _widest(work: RecentWork) -> list[Finding]:
    sums = work.edits.groupby("change")[["added", "lines"]].transform("sum")
    rows = work.edits[sums["added"] >= _LEAST_ADDED * sums["lines"]]
    rows = rows[changes_of(work.history).size[rows["change"]] < _MOST_OF_ANY_KIND]
    rows = rows.drop_duplicates(["change", "path"])
    rows = rows[rows["is_real"] & (rows.groupby("change")["path"].transform("size") <= _MOST_FILES)]
    by_path = sets_by(rows["path"], rows["change"])
    files_of: dict[int, list[str]] = {}
    for path, change in zip(rows["path"].tolist(), rows["change"].tolist(), strict=True):
        files_of.setdefault(change, []).append(path)
    wide = {change for change, files in files_of.items() if len(files) >= _FEWEST_FILES}
    all_changes, groups = work.changes_by_path.to_dict(), []
    for seed in sorted(by_path, key=lambda path: -len(by_path[path] & wide))[:_SEEDS]:
        fewest = max(_FEWEST_CHANGES + work.years - 1, _LEAST_SHARE * all_changes[seed])
        files, shared = _grown(seed, by_path[seed] & wide, files_of, fewest)
        if len(set(map(stem, files))) >= _FEWEST_FILES and work.is_lasting(shared, at_least=0):
            groups.append((files, shared))
    if not groups:
        return []
    (seed, *others), shared = max(groups, key=lambda group: len(group[0]) * len(group[1]))
    commits = rows["commit"][(rows["path"] == seed) & rows["change"].isin(shared)].tolist()
    parts: list[Part] = [
        f"In {work.period}, at least {len(shared):,} of the {all_changes[seed]:,} changes to ",
        file_link(seed),
        " also edited all of ",
        *listed(map(file_link, others), before_last=" and "),
        ", such as ",
        *work.such_as(commits),
        ".",
    ]
    weight, about = weigh(COST, work.count_of_last_year(shared)), frozenset([seed, *others])
    return [Finding("Ripple", parts, _RANK, [_ADVICE], weight=weight, about=about)]


def _grown(
    seed: str, changes: set[int], files_of: Mapping[int, list[str]], fewest: float
) -> tuple[list[str], set[int]]:
    """A group, and its changes. It takes in the likeliest partner while enough changes are left."""
    files = [seed]
    while len(files) < _MOST_IN_A_GROUP:
        met = Counter(
            path for one in sorted(changes) for path in files_of[one] if path not in files
        )
        partner, count = max(met.items(), key=lambda item: item[1], default=("", 0))
        if count < fewest:
            break
        files.append(partner)
        changes = {change for change in changes if partner in files_of[change]}
    return files, changes
