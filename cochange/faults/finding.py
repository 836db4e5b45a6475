"""The causes of a History's fixes: named, else stored with it, else traced."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from cochange.classify.kinds import fix_kinds
from cochange.classify.messages import says
from cochange.classify.references import TRAILER
from cochange.common.notes import collected
from cochange.common.process.other_core import in_halves
from cochange.common.progress import progress
from cochange.common.schemas import make_table
from cochange.faults.named import Names
from cochange.git.cache import digest, store_of
from cochange.git.repository import borrow
from cochange.git.snapshot import whole_repository
from cochange.history import CAUSES, History, Source
from cochange.mining.details import line_history
from cochange.mining.local import mine_repository
from cochange.mining.reading import Options

_RULES_VERSION = 3  # raise it when the model, its features or the reasons change
NOT_AT_HAND = "its message names no cause, and tracing needs the repository"
_NO_SUSPECT = "white space aside, it changes no line of an earlier file whose past is known"


class Cause(NamedTuple):
    """One answer for a fix. Without a commit, the reason says why there is none."""

    cause: str | None
    probability: float | None
    evidence: str | None
    path: str | None
    reason: str


def _whole(history: History, source: Source) -> History:
    """All of one repository as it was mined, since a cause can lie outside any selection."""
    facts = history.provenance
    if not (facts.steps or facts.anonymized or source.prefix or source.subfolder):
        return history
    options = Options(*source.mined_with) if source.mined_with else Options(True, False, "", True)
    with collected():  # mining has said the same
        return mine_repository(whole_repository(source), options, cache=source.cached)


def _trace(
    whole: History, source: Source, fixes: list[str], most: int
) -> Iterator[tuple[str, list[Cause]]]:
    # These load numba, which an answer from the cache does without.
    from cochange.faults.model import shipped_model
    from cochange.faults.reasons import explain
    from cochange.faults.suspects import Investigator

    lines, model = line_history(source), shipped_model()
    hashes, investigator = pd.Index(whole.commits["hash"]), Investigator(lines, whole)

    def trace(some: list[int]) -> Iterator[tuple[str, list[Cause]]]:
        for suspects in investigator.suspects(some, objects):
            chances = model.probabilities(model.scores(suspects.features))
            causes = []
            for one in np.argsort(-chances, kind="stable")[:most]:
                commit = suspects.commits[one]
                path, reason = explain(lines, suspects.sites, commit)
                causes.append(Cause(hashes[commit], round(chances[one], 3), "traced", path, reason))
            yield hashes[suspects.fix], causes or [Cause(None, None, None, None, _NO_SUSPECT)]

    with borrow(whole_repository(source)) as objects:
        found = in_halves(trace, hashes.get_indexer(fixes).tolist())
        yield from progress(found, what="Tracing fixes", unit="fixes", total=len(fixes))


def _traced(whole: History, source: Source, fixes: list[str], most: int) -> dict[str, list[Cause]]:
    """`_trace` through the cache. What an incomplete clone tells is kept only while it stays so."""
    store = store_of(source.location, cache=source.cached)
    merging = source.mined_with[2:]
    topic = "causes-" + digest(
        _RULES_VERSION, most, whole_repository(source).shallow, whole.notes, merging
    )
    known = store.answers(topic)
    if unknown := [fix for fix in fixes if fix.encode() not in known]:
        found = _trace(whole, source, unknown, most)
        fresh = {fix.encode(): json.dumps(causes).encode() for fix, causes in found}
        store.add(topic, fresh)
        known |= fresh
    return {fix: [Cause(*one) for one in json.loads(known[fix.encode()])] for fix in fixes}


def _named(history: History, fixes: list[str], most: int) -> dict[str, list[Cause]]:
    names, found = Names(history), {}
    hashes = history.commits["hash"].tolist()
    rows = {own: row for row, own in enumerate(hashes)}
    for fix in fixes:
        causes = [
            Cause(hashes[cause], 1.0, evidence, names.shared_path(rows[fix], cause), reason)
            for cause, (evidence, reason) in names.causes(rows[fix]).items()
        ]
        if causes:
            found[fix] = causes[:most]
    return found


def _table(fixes: pd.DataFrame, found: dict[str, list[Cause]], known: History) -> pd.DataFrame:
    """Rows of ``History.causes``. The History ``known`` holds the causes' dates."""
    rows = [
        (commit, *cause)
        for commit, fix in zip(fixes["commit"].tolist(), fixes["hash"].tolist(), strict=True)
        for cause in found.get(fix, [Cause(None, None, None, None, NOT_AT_HAND)])
    ]
    table = pd.DataFrame(rows, columns=["commit", *Cause._fields]).astype({"cause": "str"})
    times = known.commits.drop_duplicates("hash").set_index("hash")["time"]
    return make_table(CAUSES, table.assign(written=times.reindex(table["cause"]).array))


def _of_source(
    history: History, source: Source, fixes: pd.DataFrame, most: int, ignore_named: bool
) -> pd.DataFrame:
    whole, hashes = _whole(history, source), fixes["hash"].tolist()
    found = {} if ignore_named else _named(whole, hashes, most)
    found |= _traced(whole, source, [fix for fix in hashes if fix not in found], most)
    table = _table(fixes, found, whole)
    inside = table["path"].where(table["path"].str.startswith(source.subfolder))
    return table.assign(path=source.prefix + inside.str.removeprefix(source.subfolder))


def find_causes(
    history: History, commits: np.ndarray, *, most: int = 1, ignore_named: bool = False
) -> pd.DataFrame:
    """Rows of ``History.causes`` for these commits: up to ``most`` each, the likeliest first."""
    fixes = history.commits.take(commits)
    if history.has_contents:
        tables = [
            _of_source(history, source, own, most, ignore_named)
            for source in history.provenance.sources
            if len(own := fixes[fixes["repository"] == source.name])
        ]
    else:
        stored = history.causes[history.causes["commit"].isin(commits)]
        others = fixes[~fixes["commit"].isin(stored["commit"])]
        tables = [stored, _table(others, _named(history, others["hash"].tolist(), most), history)]
    table = pd.concat([make_table(CAUSES), *tables])
    return table.sort_values("commit", kind="stable", ignore_index=True)


def lifetimes(history: History, causes: pd.DataFrame) -> pd.Series:
    """The days from each cause to its fix. A patch can be written before what it mends lands."""
    fixed = history.commits["time"].take(causes["commit"].to_numpy()).set_axis(causes.index)
    return ((fixed - causes["written"]).dt.total_seconds() / 86_400).clip(lower=0).round(2)


def mending_commits(history: History) -> np.ndarray:
    """The fixes, and whatever else has a trailer that names a cause, such as a typo's mending."""
    commits = history.commits
    names_cause = says(commits["body"], TRAILER) & (commits["parents"] == 1)
    is_stored = commits["commit"].isin(history.causes["commit"])
    return np.flatnonzero((fix_kinds(history) != "") | names_cause | is_stored)


def with_causes(history: History) -> History:
    """The History with each fix's cause in ``causes``, for use without its repository."""
    if history.provenance.grouped:
        return history
    return replace(history, causes=find_causes(history, mending_commits(history)))
