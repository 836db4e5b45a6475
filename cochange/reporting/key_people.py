"""On whom the source rests, and what has lost those who knew it."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from cochange.analysis.people.experts import REGULAR_VISITS, people_to_ask
from cochange.analysis.people.knowledge import (
    knowledge,
    known_files,
    people_called,
    truck_factor,
    what_if,
)
from cochange.analysis.people.owners import file_credits, is_active_on_source
from cochange.common.defaults import ACTIVE_DAYS, ALPHA
from cochange.common.grouping import sets_by
from cochange.common.membership import is_among
from cochange.history import by_arrival, last_time
from cochange.mining.identity.committers import committers
from cochange.reporting.subject import Review

_TOP_HOTSPOTS = 20
FEW_PEOPLE = 3  # a larger truck factor is no risk
_LEAST_ON_ONE, _LEAST_ON_A_FEW = 1 / 4, 0.1  # of the source's lines, for a risk worth telling
_MOST_WRITTEN_AT_ONCE = 100  # new files
_TAKEN_OVER = 10  # commits, after which a file from elsewhere is the project's own
_AND = r" (?:and|&|\+) "  # a comma alone may be that of "Doe, John"
_NEARLY_A_TENTH = 0.07  # of a file's lines
_NEARLY_ALONE = 0.75  # of the changes to a file


@dataclass(frozen=True)
class KeyPeople:
    """The tables behind the section on ownership and its findings."""

    review: Review

    @cached_property
    def knowledge(self) -> pd.DataFrame:
        """`cochange.knowledge`."""
        return knowledge(self.review.history)

    @cached_property
    def truck_factor(self) -> pd.DataFrame:
        """`cochange.truck_factor`."""
        return truck_factor(self.review.history)

    @cached_property
    def is_here(self) -> pd.Series:
        """Whether each person of the `truck_factor` changed the source or merged in the year."""
        return is_active_on_source(self.review.history, self.truck_factor["author"], ACTIVE_DAYS)

    @cached_property
    def active(self) -> list[str]:
        """Those of the `truck_factor` who work here regularly; if none does, also the busiest."""
        changes, people = self.review.last_year.changes_by_person, self.truck_factor["author"]
        regulars = people[people.isin(changes.index[changes >= REGULAR_VISITS])].tolist()
        here = regulars or dict.fromkeys([*changes.index[:1], *people[people.isin(changes.index)]])
        return list(here)[:FEW_PEOPLE] or people[self.is_here].head(FEW_PEOPLE).tolist()

    @cached_property
    def leaving(self) -> list[str]:
        """The people whose leaving is played through."""
        history = self.review.history
        asked = [sorted(people_called(history, name)) for name in self.review.options.without]
        named = [self.holders or self.active, self.resting_on_one["author"].tolist()]
        return list(dict.fromkeys(chain(*(asked or named))))

    @cached_property
    def exposed(self) -> pd.DataFrame:
        """`cochange.what_if` of those `leaving`."""
        return what_if(self.review.history, self.leaving)

    @cached_property
    def recent_owners(self) -> pd.DataFrame:
        """For the hottest code, who made most of the last year's changes, and who comes next.

        A change in which two people edited the file is neither's alone, since both know of it.
        """
        review = self.review
        hottest = review.hot_code.head(_TOP_HOTSPOTS)[["path", "recent_commits"]]
        rows = review.last_year.credited
        rows = rows[rows["path"].isin(hottest["path"])]
        rows = rows.drop_duplicates(["path", "change", "author"])
        rows = rows.assign(alone=~rows.duplicated(["path", "change"], keep=False))
        table = rows.groupby(["path", "author"], as_index=False)["alone"].sum()
        table["changes"] = table["path"].map(rows.groupby("path")["change"].nunique()).astype(int)
        table["share"] = table["alone"] / table["changes"]
        table = table.sort_values(
            ["share", "author"], ascending=[False, True], key=by_arrival(review.history)
        )
        table = hottest.drop_duplicates("path").merge(table.drop_duplicates("path"), on="path")
        others = review.experts[review.experts["recent"] >= REGULAR_VISITS]
        others = others[others["author"] != others["path"].map(table.set_index("path")["author"])]
        return table.assign(second=table["path"].map(people_to_ask(others)))

    @cached_property
    def resting_on_one(self) -> pd.DataFrame:
        """The `recent_owners` of the person who works nearly alone on the most of those files."""
        table, year = self.recent_owners, self.review.last_year
        is_surely_most = bdtrc(table["alone"] - 1, table["changes"], 0.5) < ALPHA  # a sign test
        alone = table[is_surely_most & (table["share"] >= _NEARLY_ALONE)]
        alone = alone.loc[[year.goes_on(year.focused(path)) for path in alone["path"]]]
        files = alone.groupby("author", sort=False).size()
        alone = alone[alone["author"].isin(files.nlargest(1).index)]
        return alone.sort_values("alone", ascending=False, kind="stable")

    @cached_property
    def orphaned(self) -> pd.DataFrame:
        """The hotspots of the source files that nobody active knows."""
        code = self.review.code_hotspots
        return code[is_among(code["path"], self.knowledge["path"][self.knowledge["orphaned"]])]

    @cached_property
    def last_commits(self) -> pd.Series:
        """When each person last made a commit of any kind, alone or as "A and B"."""
        last = self.review.history.commits.groupby("author")["time"].max()
        pairs = last[last.index.str.contains(_AND)].to_frame()
        each = pairs.assign(author=pairs.index.str.split(f"{_AND}|, ")).explode("author")
        return pd.concat([last, each.set_index("author")["time"]]).groupby(level=0).max()

    @cached_property
    def _knowers_of_orphaned(self) -> pd.DataFrame:
        """path, author, real_commits, and their ``last`` commit to any file."""
        known = known_files(self.review.history)
        known = known[known["knows"] & is_among(known["path"], self.orphaned["path"])]
        last = self.last_commits.reindex(known["author"])
        return known[["path", "author", "real_commits"]].assign(last=last.array)

    @property
    def is_still_tended(self) -> pd.Series:
        """Whether someone who knows each `orphaned` file is still around, if only to release."""
        rows, end = self._knowers_of_orphaned, last_time(self.review.history.commits["time"])
        is_around = rows["last"] > end - pd.Timedelta(days=ACTIVE_DAYS)
        return is_among(self.orphaned["path"], rows["path"][is_around])

    @property
    def rests_with_committers(self) -> bool:
        """Whether those who wrote most `orphaned` files still apply the patches of others."""
        commits = self.review.last_year.edits["commit"].drop_duplicates()
        applied = committers(self.review.history, commits)["author"].value_counts()
        owners = self.knowledge["owner"][is_among(self.knowledge["path"], self.orphaned["path"])]
        return bool(is_among(owners, applied.index[applied >= REGULAR_VISITS]).mean() > 1 / 2)

    @property
    def most_missed(self) -> tuple[str, pd.Timestamp] | None:
        """Someone who knew over half of the `orphaned` files, and when they last made a commit.

        With one commit to a file, they may only have brought in the work of others.
        """
        rows = self._knowers_of_orphaned.dropna().query("real_commits > 1")
        files = rows.groupby(["author", "last"], sort=False).size()
        return files.idxmax() if 2 * files.max() > len(self.orphaned) else None

    @cached_property
    def _copied_in(self) -> pd.DataFrame:
        """commit and file, where a commit adds so many that they must come from elsewhere."""
        history = self.review.history
        added = history.changes.loc[history.changes["status"] == "A", ["commit", "file"]]
        commits = added["commit"].to_numpy()
        is_later = history.commits["parents"].to_numpy()[commits] > 0
        return added[is_later & (np.bincount(commits)[commits] > _MOST_WRITTEN_AT_ONCE)]

    def _is_mostly_copied_in(self, hotspots: pd.DataFrame) -> bool:
        paths = self.review.history.files["path"].take(self._copied_in["file"])
        is_foreign = is_among(hotspots["path"], paths) & (hotspots["commits"] < _TAKEN_OVER)
        return bool(is_foreign.mean() > 1 / 2)

    def lines_of(self, people: list[str]) -> pd.DataFrame:
        """By path of source code: all its ``lines``, and ``theirs`` by blame and by writing both.

        Without the standing lines, their share of the commits stands in.
        """
        history, owners = self.review.history, self.review.owners
        table = self.review.code_hotspots.drop_duplicates("path")
        table = table.set_index("path")[["lines"]].fillna(1).astype(float)
        if history.surviving.empty:
            shares = owners[owners["author"].isin(people)].groupby("path")["share"].sum()
            return table.assign(theirs=table["lines"] * shares).fillna(0)
        credits = file_credits(history)
        credits = credits[~credits["commit"].isin(self._copied_in["commit"])]
        rows = history.surviving.merge(credits[credits["author"].isin(people)], on="commit")
        paths = history.files["path"].array.take(rows["file"].to_numpy())
        theirs = rows[["lines", "written"]].mul(rows["share"], axis=0).groupby(paths).sum()
        return table.assign(theirs=theirs.min(axis=1)).fillna(0)

    def mostly_by(self, people: list[str], hotspots: pd.DataFrame) -> pd.DataFrame:
        """The rows of the files of which these people wrote at least half."""
        lines = self.lines_of(people)
        return hotspots[hotspots["path"].isin(lines.index[2 * lines["theirs"] >= lines["lines"]])]

    def plainly_without_others(self, people: list[str], hotspots: pd.DataFrame) -> pd.DataFrame:
        """The rows of the files in which blame gives no other of the year's authors much."""
        history, others = self.review.history, self.review.last_year.changes_by_person.index
        rows = history.surviving
        rows = rows[is_among(history.files["path"], hotspots["path"]).to_numpy()[rows["file"]]]
        rows = rows.assign(author=history.commits["author"].array.take(rows["commit"].to_numpy()))
        shares = rows["lines"] / rows.groupby("file")["lines"].transform("sum")
        is_other = is_among(rows["author"], others.difference(people))
        theirs = shares[is_other].groupby([rows["file"], rows["author"]]).sum()
        doubtful = theirs.index[theirs >= _NEARLY_A_TENTH].get_level_values("file")
        return hotspots[~is_among(hotspots["path"], history.files["path"].take(doubtful))]

    def left_behind_by(self, person: str) -> pd.DataFrame:
        """The hotspots of the source files that are mostly theirs, and that nobody else knows."""
        code = self.review.programs
        is_alone = [self._knowers.get(path, set()) <= {person} for path in code["path"].tolist()]
        return self.mostly_by([person], code.loc[is_alone])

    @cached_property
    def _knowers(self) -> dict[str, set[str]]:
        """The active people who know each source file, if any do."""
        known = known_files(self.review.history)
        known = known[
            known["knows"] & known["active"] & is_among(known["path"], self.review.code_paths)
        ]
        return sets_by(known["path"], known["author"])

    @property
    def knowers(self) -> list[str]:
        """The active people who know any source file."""
        return sorted(set().union(*self._knowers.values()))

    def left_with_nobody(self, people: list[str]) -> pd.DataFrame:
        """The hotspots of the source files that only these active people still know."""
        review, leaving = self.review, set(people)
        theirs = [path for path, knowers in self._knowers.items() if knowers <= leaving]
        lost = review.code_hotspots[is_among(review.code_hotspots["path"], theirs)]
        if (lost["complexity"] == 1).fillna(False).all() and len(lost) < len(review.code_paths) / 2:
            return lost.head(0)  # a few files of constants need no heir
        return lost

    @cached_property
    def holders(self) -> list[str]:
        """The one person on whom much of the source rests, or else the few; or nobody."""
        code = self.review.code_hotspots
        lines = dict(zip(code["path"].tolist(), code["lines"].fillna(1).tolist(), strict=True))
        alone: Counter[str] = Counter()
        for path, knowers in self._knowers.items():
            if len(knowers) == 1:
                alone[min(knowers)] += lines[path]
        one = [person for person, _ in alone.most_common(1)]
        few = self.active if self.is_here.sum() <= FEW_PEOPLE else []
        for people, least in ((one, _LEAST_ON_ONE), (few, _LEAST_ON_A_FEW)):
            files = self.left_with_nobody(people)
            lost = [] if self._is_mostly_copied_in(files) else files["path"].tolist()
            if lost and sum(map(lines.__getitem__, lost)) >= least * sum(lines.values()):
                return [who for who in people if any(who in self._knowers[path] for path in lost)]
        return []
