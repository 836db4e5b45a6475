"""A profile's time by file, function, line or person."""

from __future__ import annotations

from typing import Literal

import numpy as np
import pandas as pd

from cochange import History
from cochange.common.errors import CochangeError
from cochange.common.notes import note
from cochange.common.public import public
from cochange.common.schemas import make_table
from cochange.common.wording import listing, option
from cochange.history import HistorySource
from perfmodel.link.authors import credits_of, people_of
from perfmodel.link.people import require_files
from perfmodel.link.profiled.change import change_facts, note_risks, risks
from perfmodel.link.profiled.places import AMBIGUOUS, OUTSIDE, UNPLACED, locate
from perfmodel.profiles.profile import Profile
from perfmodel.profiles.reading import ProfileSource, read_profile

By = Literal["file", "function", "line", "person"]

NOBODY = "(nobody)"

PROFILE = {
    "path": "str",
    "function": "str",
    "line": "Int64",
    "self_seconds": "float64",
    "total_seconds": "float64",
    "share": "float64",
    "total_share": "float64",
    "samples": "Int64",
    "owner": "str",
    "owner_share": "float64",
    "owner_active": "boolean",
    "ask": "str",
    "authors_left": "boolean",
    "commits": "Int64",
    "hotspot_score": "Int64",
    "hotspot_rank": "Int64",
    "risk": "str",
    "origin": "str",
}

_KEYS = {
    "file": ["path"],
    "function": ["path", "origin", "function", "first_line"],
    "line": ["path", "origin", "function", "first_line", "line"],
    "person": ["person"],
}
_NOTABLE_SHARE = 0.005
_TIE_DECIMALS = 12


@public
def link_profile(
    profile: ProfileSource,
    history: HistorySource | None = None,
    *,
    by: By = "function",
    charge_callers: bool = False,
) -> pd.DataFrame:
    """Where a profile's time goes, who wrote that code and who to ask; the most self time first.

    Parameters
    ----------
    profile
        From `read_profile`, or what it reads.
    history
        A repository or its History: the code that ran, at the revision that ran. Without it, files
        are named as they were recorded, and there are no people.
    by
        One row for each ``"file"``, ``"function"``, ``"line"`` or ``"person"``.
    charge_callers
        Count the time in libraries as self time of the nearest caller in the repository.

    Returns
    -------
    path, function, line
        The code. By function, the line is where it starts. By person, the path lists their hottest
        files. The path is ``(outside)``, ``(ambiguous)`` or ``(unknown)`` for what is not placed.
    self_seconds, total_seconds
        The time in this code itself, and with all that it calls; recursion counts once. Missing if
        the profile only counts samples.
    share, total_share, samples
        Self and total time over the profile's whole time, from 0 to 1, and the samples of self
        time. ``share`` adds up to 1.
    owner, owner_share, owner_active
        Who wrote the lines with most of this time, their part of it (0 to 1), and whether they
        still commit.
    ask, authors_left
        The active person who wrote most of those lines, or else of the function, or else the
        file's first expert; and whether all authors of those lines have left.
    commits, hotspot_score, hotspot_rank
        The file's, as in `cochange.hotspots`. Rank 1 is the repository's highest score.
    risk
        For 5% of the time or more: ``hot and changing``, ``hot, authors left``, both, or "".
    origin
        For what is not placed: its library or file, or the files that it could be in.

    Examples
    --------
    >>> import cochange as cc
    >>> import perfmodel as pm
    >>> table = pm.link_profile("example:numpy", cc.mine("example:numpy"), by="file")
    >>> table.loc[0, "path"], round(float(table["share"].sum()), 6)
    ('numpy/ma/core.py', 1.0)
    """
    if by not in _KEYS:
        raise CochangeError(f"by must be 'file', 'function', 'line' or 'person', not {by!r}.")
    if history is None and by == "person":
        raise _no_repository()
    linked = LinkedProfile(read_profile(profile), history, charge_callers=charge_callers)
    return linked.table(by)


class LinkedProfile:
    """A profile whose frames are placed in a repository, and credited to its people.

    ``frames`` has a row for each frame: its `Place`, and its ``own`` and ``total`` time.
    """

    def __init__(
        self, profile: Profile, source: HistorySource | None, *, charge_callers: bool = False
    ) -> None:
        if source is None and charge_callers:
            raise _no_repository()
        history = None if source is None else require_files(source)
        self.profile = profile
        self._history = history
        frames = locate(profile, history)
        is_placed = ~frames["path"].isin(UNPLACED)
        self.payers = None
        if charge_callers:  # an ambiguous frame is the repository's too, and keeps its time
            self.payers = (is_placed | (frames["path"] == AMBIGUOUS)).to_numpy()
        sums = profile.sums(np.arange(len(frames)), payers=self.payers)
        self.frames = frames.assign(own=sums.own, total=sums.total)

        self._credits = None
        placed = self.frames[is_placed & (self.frames["total"] > 0)]
        if history is not None and len(placed):
            times = placed.groupby("path")[["own", "total"]].transform("sum")
            hottest_first = times.sort_values(["own", "total"], ascending=False).index
            self._credits = credits_of(placed.loc[hottest_first], history)
        if history is not None:
            self._note_unplaced(history, is_any_placed=len(placed) > 0)

    def table(self, by: By) -> pd.DataFrame:
        """The table of `link_profile`. The notes on risks are of files, whatever a row is."""
        table = self.rows(by)
        if by == "line" and self.frames["line"].isna().all():
            note(
                "The profile has no lines, so each row is a whole function. For lines, use py-spy, "
                "or build with -g and print with perf script -F +srcline --full-source-path."
            )
        if self._history is not None:
            note_risks(table if by == "file" else self.rows("file"))
        return table

    def rows(self, by: By) -> pd.DataFrame:
        """The same without notes."""
        frames = self.frames
        if by == "person":
            frames = frames.assign(person=self._person_of_each_frame())
        groups = self.groups(frames, by)
        table = frames.groupby(groups)[_KEYS[by]].first().join(self.times(groups))
        table = table.join(self.people(groups))
        if by == "person":
            table = _as_people(table, frames.assign(group=groups))
        elif by == "file":
            table["origin"] = _hottest(frames.assign(group=groups), "origin")
        elif by == "function":
            table["line"] = table["first_line"]
        if self._history is not None and by != "person":
            table = table.join(change_facts(self._history), on="path")
        table = table[table["total_share"] > 0].reindex(columns=[*PROFILE, "is_hotspot"])
        if by != "person":
            table["risk"] = risks(table)
        return _in_order(make_table(PROFILE, table).fillna({"risk": "", "origin": ""}))

    @staticmethod
    def groups(frames: pd.DataFrame, by: By) -> np.ndarray:
        """The number of each frame's row."""
        return frames.groupby(_KEYS[by], dropna=False).ngroup().to_numpy()

    def people(self, groups: np.ndarray) -> pd.DataFrame:
        """The columns of `people_of`, for the groups whose authors are known.

        Frames count by their own time, or by their total time in a group that has none.
        """
        if self._credits is None or self._history is None:
            return pd.DataFrame(columns=["owner"])
        own, total = self.frames["own"], self.frames["total"]
        weights = own.where(own.groupby(groups).transform("sum") > 0, total)
        return people_of(self._credits, pd.Series(groups, own.index), weights, self._history)

    def times(self, groups: np.ndarray) -> pd.DataFrame:
        """Each group's shares, and its seconds and samples if those are known."""
        sums = self.profile.sums(groups, payers=self.payers)
        whole = self.profile.weight
        times = pd.DataFrame({"share": sums.own / whole, "total_share": sums.total / whole})
        times["total_share"] = times["total_share"].clip(upper=1)
        if self.profile.seconds is not None:
            times = times.assign(self_seconds=sums.own, total_seconds=sums.total)
        if self.profile.samples is not None:
            times["samples"] = sums.samples.round()
        return times

    def _person_of_each_frame(self) -> pd.Series:
        """A frame's owner, or in brackets why it has none."""
        owners = self.people(np.arange(len(self.frames)))["owner"].reindex(self.frames.index)
        paths = self.frames["path"]
        return owners.fillna(paths.where(paths.isin(UNPLACED), NOBODY))

    def _note_unplaced(self, history: History, *, is_any_placed: bool) -> None:
        if not is_any_placed:
            note(
                f"No frame of the profile could be placed in {history.name}. "
                "Check that it is the code that ran."
            )
            return
        share, origins = self._share_of(OUTSIDE, "origin")
        if share >= _NOTABLE_SHARE:
            text = f"{share:.0%} of the time is outside {history.name}"
            text += f": {origins}." if origins else "."
            if self.payers is None and self.profile.has_callers:
                text += f" {option('charge_callers', True)} gives it to the code that called it."
            note(text)
        share, functions = self._share_of(AMBIGUOUS, "function")
        if share >= _NOTABLE_SHARE:
            note(
                f"{share:.0%} of the time is in functions that several files could hold: "
                f"{functions}. Record whole paths: perf script -F +srcline --full-source-path, "
                "or py-spy --full-filenames."
            )

    def _share_of(self, path: str, column: str) -> tuple[float, str]:
        """The share of self time that has this path, and a list of where most of it is."""
        frames = self.frames[(self.frames["path"] == path) & (self.frames["own"] > 0)]
        times = frames.groupby(column)["own"].sum().sort_values(ascending=False, kind="stable")
        names = [name for name in times.index if name]
        return times.sum() / self.profile.weight, listing(names)


def _no_repository() -> CochangeError:
    repo = option("history", flag="--repo")
    return CochangeError(f"People and callers need the code's repository. Give it with {repo}.")


def _as_people(table: pd.DataFrame, frames: pd.DataFrame) -> pd.DataFrame:
    """Rows of people, each with a list of their files."""
    is_a_person = ~table["person"].isin([*UNPLACED, NOBODY])
    return table.assign(path=_hottest(frames, "path"), owner=table["person"].where(is_a_person))


def _hottest(frames: pd.DataFrame, column: str) -> pd.Series:
    """For each group, a short list of a column's values, the one with most time first."""
    times = frames.groupby(["group", column], as_index=False)[["own", "total"]].sum()
    times = times[(times["total"] > 0) & (times[column] != "")]
    times = times.sort_values(["own", "total"], ascending=False, kind="stable")
    return times.groupby("group")[column].agg(lambda names: listing(list(names)))


def _in_order(table: pd.DataFrame) -> pd.DataFrame:
    shares = ["share", "total_share"]
    names = ["path", "function", "line", "origin", "owner"]
    keys = table[shares].round(_TIE_DECIMALS).join(table[names])
    order = keys.sort_values([*shares, *names], ascending=[name in names for name in keys])
    return table.loc[order.index].reset_index(drop=True)
