"""Work that has piled up on a branch since its last release."""

from __future__ import annotations

import numpy as np
import pandas as pd

from cochange.analysis.recency import RECENT_DAYS, ages, years_ago
from cochange.classify.messages import says
from cochange.common.membership import is_among
from cochange.common.notes import note
from cochange.common.pages.findings import Finding
from cochange.common.wording import counted
from cochange.git.graph import graph_of, last_landed
from cochange.git.repository import GitFailed, ask, decode
from cochange.history import History, Source
from cochange.reporting.subject import Review
from cochange.reporting.weights import RISK, weigh

_FEWEST_TAGS = 5  # a project with fewer does not tag its releases
_FEWEST_CHANGES = 30
_MOST_BACKPORTED = 1 / 3
_SAYS_RELEASED = r"(?i)^(?:chore(?:\(\w+\))?: )?(?:release[sd]?:? (?:version )?)?v?\d+\.\d+\.\d+$"
_LABELS = r"^\[[^\]]*\] *| *\(#\d+\)"  # of a branch or a pull request
_ADVICE = "Ask what the next release waits for, since a large one is harder to adopt."


def unreleased(review: Review) -> list[Finding]:
    """Many changes that no tag holds, on a branch whose last tagged commit is over a year old."""
    history, sources = review.history, review.history.provenance.sources
    if len(sources) != 1 or not review.can_read_changes or not graph_of(history).is_exact:
        return []
    try:
        return _piled_up(review, sources[0])
    except GitFailed:
        note("Did not look for unreleased work, since git cannot read all of the clone's tags.")
        return []


def _piled_up(review: Review, source: Source) -> list[Finding]:
    history, work = review.history, review.last_years
    tags = ask(source.location, "for-each-ref", f"--count={_FEWEST_TAGS}", "refs/tags")
    if tags.count(b"\n") < _FEWEST_TAGS:
        return []
    listed = ask(source.location, "rev-list", source.revision, "--not", "--tags").decode().split()
    is_untagged = is_among(history.commits["hash"], listed).to_numpy()
    rows = work.edits[is_untagged[work.edits["commit"]] & work.edits["is_substantial"]]
    if rows["change"].nunique() < _FEWEST_CHANGES:
        return []
    since = _untagged_since(history, source, is_untagged)
    if since is None or says(history.commits["subject"], _SAYS_RELEASED, is_untagged).any():
        return []  # a release among them shows that the clone only lacks the tags
    is_copied = _is_released_elsewhere(source, history.commits["subject"].take(rows["commit"]))
    if is_copied.mean() > _MOST_BACKPORTED:
        return []  # releases come from other branches, and this one is for the next major version
    rows = rows[~rows["change"].isin(rows["change"][is_copied])]
    commits = rows["commit"].unique()
    tagged_on, merged_in = _days_of_tags(source), _days_of_tags(source, "--merged", source.revision)
    if not work.is_lasting(commits, at_least=_FEWEST_CHANGES):
        return []
    if max(merged_in, default="") > f"{years_ago(history, 1):%Y-%m-%d}":
        return []  # releases are merged into this branch, which is for the next major version
    text = (
        f"No tag holds this branch beyond {since}. At least {work.count(commits):,} changes to the "
        f"source have piled up since, among {counted(len(listed), 'commit')} in all."
    )
    if max(tagged_on) > max(merged_in, default=""):
        text += f" Other branches, last tagged on {max(tagged_on)}, may hold some, retitled."
    weight = weigh(RISK, work.count_of_last_year(commits) ** 0.5)  # they cost little each
    return [Finding("Unreleased work", [text], advice=[_ADVICE], weight=weight)]


def _is_released_elsewhere(source: Source, subjects: pd.Series) -> np.ndarray:
    """Whether a tag on another branch holds a commit with each subject, as a backport has."""
    question = ("rev-list", "--format=%s", "--tags", "--not", source.revision)
    theirs = pd.Series(decode(ask(source.location, *question)).split("\n"), dtype="str")
    ours, theirs = (one.str.replace(_LABELS, "", regex=True) for one in (subjects, theirs))
    return is_among(ours, theirs).to_numpy()


def _days_of_tags(source: Source, *choice: str) -> list[str]:
    question = ("for-each-ref", "--format=%(creatordate:short)", *choice, "refs/tags")
    return ask(source.location, *question).decode().split()


def _untagged_since(history: History, source: Source, is_untagged: np.ndarray) -> str | None:
    """The day on which the main line's last tagged commit landed, if that is over a year ago."""
    line = np.array(graph_of(history).main_line(len(is_untagged) - 1))
    tagged = line[~is_untagged[line]]
    if not len(tagged) or ages(history)[tagged[-1]] < RECENT_DAYS:
        return None
    last = history.commits["hash"][tagged[-1]]
    name, day = last_landed(source, last, years_ago(history, 1)) or ("", "")
    return day if name == last else None
