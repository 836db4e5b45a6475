"""The findings on people.

Each says what was counted, since nobody can see in git who "knows" a file. A file is named only if
it is complex and the claim is plain to see in it.
"""

from __future__ import annotations

import re
from collections import Counter

import pandas as pd

from cochange.analysis.people.experts import REGULAR_VISITS
from cochange.analysis.people.knowledge import (
    known_files,
)
from cochange.common.pages.findings import Code, Finding, Part, listed
from cochange.common.wording import counted
from cochange.reporting.columns import file_link, leaving_link
from cochange.reporting.key_people import FEW_PEOPLE, KeyPeople
from cochange.reporting.weights import NEWS, RISK, weigh

_KNOWS = "wrote a tenth of the lines or made five commits"
_CLEAR_LEAD = 1.3  # over the next person's changes
_ABOUT_HALF = 0.55  # the truck factor stops short of half where only minor authors are left

# Parts of the source's lines:
_LEAST_OF_THE_LINES = 1 / 3  # that the people of the truck factor wrote
_LEAST_OF_ONE = 0.01  # that the last of them wrote
_LEAST_AT_STAKE = 0.1  # that rest on the key people
_LEAST_ORPHANED = 1 / 4  # every old project has some

# The folders that are named for their orphaned files:
_MOST_FOLDERS = 2
_FEWEST_FILES = 3
_LEAST_IN_A_FOLDER = 0.15  # of all orphaned files
_LARGEST_FOLDER = 0.75  # of all source files; a larger one is the project itself


def findings_on_people(key: KeyPeople) -> list[Finding]:
    """A key person's own files are told less loudly, and the only key person's not twice."""
    leading, alone = _key_people(key), key.resting_on_one
    is_named = any(one.advice for one in leading) and alone["author"].isin(key.active).all()
    if is_named and len(key.active) == 1:
        alone = alone.head(0)
    return [*leading, *_works_alone(alone, is_named=bool(is_named)), *_unknown(key)]


def _key_people(key: KeyPeople) -> list[Finding]:
    """The truck factor, and the files that rest on the `active` people."""
    is_few = key.active and key.is_here.sum() <= FEW_PEOPLE
    lost = key.left_with_nobody(key.active) if is_few else key.orphaned.head(0)
    all_lines = key.review.code_hotspots["lines"].sum()
    if lost["lines"].sum() < _LEAST_AT_STAKE * all_lines:
        lost = lost.head(0)
    is_most = 2 * len(lost) >= max(1, len(key.review.code_paths))
    opening = _truck_factor_in_words(key, is_borne_out=is_most)
    if not (opening or is_most):
        return []
    topic = "Truck factor" if opening else "Key people"
    parts = opening + _busiest_today(key)
    if lost.empty:
        return [Finding(topic, parts, weight=weigh(RISK if is_few else NEWS, 0))]
    known = known_files(key.review.history)
    knowers = set(known["author"][known["knows"] & known["path"].isin(lost["path"])])
    holders = [person for person in key.active if person in knowers]
    parts += [" In ", leaving_link(counted(len(lost), "source file"), holders)]
    parts += [*_example(key, lost), " nobody active but ", *_names(holders, " or ")]
    parts.append(f" {_KNOWS}.")
    advice = ["Have others make some of the next changes there."]
    weight = weigh(RISK, lost["recent_changes"].max())
    return [Finding(topic, parts, advice=advice, weight=weight)]


def _truck_factor_in_words(key: KeyPeople, *, is_borne_out: bool) -> list[Part]:
    """Nothing, if its people may owe their rank to tests or to many small files."""
    people = key.truck_factor
    if people.empty or (left := people["files_left"].iloc[-1]) > _ABOUT_HALF:
        return []
    lines = key.lines_of(people["author"].tolist()).sum()
    if lines["theirs"] < _LEAST_OF_THE_LINES * lines["lines"] and not is_borne_out:
        return []
    last = key.lines_of(people["author"].tolist()[-1:]).sum()
    if len(people) <= FEW_PEOPLE and last["theirs"] < _LEAST_OF_ONE * last["lines"]:
        return []
    here, gone = (people["author"][one].tolist() for one in (key.is_here, ~key.is_here))
    parts: list[Part] = [
        f"The truck factor is {len(people)}: {'over' if left < 1 / 2 else 'about'} half of the "
        "files of code and tests have no main author but ",
        *_names(here + gone),
        ".",
    ]
    if gone:
        who = _names(gone) if len(people) <= FEW_PEOPLE + 1 else [f"Of them, {len(gone)}"]
        has = "has" if len(gone) == 1 else "have"
        parts += [" ", *who, f" {has} not changed the source for a year."]
    return parts


def _busiest_today(key: KeyPeople) -> list[Part]:
    year = key.review.last_year
    if year.changes_by_person.empty:
        return []
    person, made = year.changes_by_person.index[0], year.changes_by_person.iloc[0]
    if made < REGULAR_VISITS:
        return []
    changes = counted(year.changes, "change")
    is_clear = made > _CLEAR_LEAD * year.changes_by_person.iloc[1:].head(1).sum()
    text = f" Of the last year's {changes} to the source, {person} made "
    text += f"the most, {made:,}" if is_clear else f"{made:,}"
    rare = year.changes_by_person.reindex(key.active).dropna()
    for other, few in rare[rare < REGULAR_VISITS].head(1).items():
        text += f", and {other} only {few:,.0f}"
    return [f"{text}."]


def _example(key: KeyPeople, lost: pd.DataFrame) -> list[Part]:
    """Of the busy files that the `active` mostly wrote, that of most heat × complexity."""
    lines = key.lines_of(key.active)
    lost = lost[lost["path"].isin(lines.index[2 * lines["theirs"] >= lines["lines"]])]
    lost = lost[key.review.is_complex(lost) & (lost["recent_changes"] >= REGULAR_VISITS)]
    if lost.empty:
        return [","]
    path = lost["path"][(lost["heat"] * lost["complexity"].fillna(1)).idxmax()]
    return [", such as ", file_link(path), ","]


def _works_alone(theirs: pd.DataFrame, *, is_named: bool) -> list[Finding]:
    if theirs.empty:
        return []
    first = theirs.iloc[0]
    parts: list[Part] = [
        leaving_link(first["author"], [first["author"]]),
        f" alone made {first['alone']:,} of the last year's {first['changes']:,} changes to ",
        file_link(first["path"]),
    ]
    if len(theirs) > 1:
        others = counted(len(theirs) - 1, "other hot file")
        parts.append(f", and three quarters or more of those to at least {others}")
    advice = ["Have a second person make some of the next changes there."]
    weight = weigh(NEWS if is_named else RISK, theirs["changes"].sum())
    return [Finding("Knowledge", [*parts, "."], advice=advice, weight=weight)]


def _unknown(key: KeyPeople) -> list[Finding]:
    """Much of the source that nobody active knows, or one such file that keeps changing."""
    review, orphaned, year = key.review, key.orphaned, key.review.last_year
    code = review.code_hotspots
    complex_ones = orphaned[review.is_complex(orphaned)]
    busy = complex_ones.loc[[year.goes_on(year.focused(path)) for path in complex_ones["path"]]]
    is_much = orphaned["lines"].sum() >= _LEAST_ORPHANED * code["lines"].sum()
    if complex_ones.empty or not (is_much or len(busy)):
        return []
    parts: list[Part] = [
        f"In {len(orphaned):,} of the {counted(len(code), 'source file')}, nobody who has "
        f"worked on the source in the last year {_KNOWS}."
    ]
    folders = _worst_folders(orphaned["path"], code["path"])
    parts += folders
    if len(busy):
        first = busy.loc[busy["recent_changes"].idxmax()]
        changes = counted(first["recent_changes"], "change")
        parts += [" One of them, ", file_link(first["path"]), f", had {changes} in that year."]
    elif not folders:
        first = complex_ones.loc[complex_ones["complexity"].fillna(1).idxmax()]
        parts += [" The most complex of them is ", file_link(first["path"]), "."]
    advice = ["Agree on who looks after them."]
    weight = weigh(RISK, busy["recent_changes"].max() if len(busy) else 0)
    return [Finding("Lost knowledge", parts, advice=advice, weight=weight)]


def _worst_folders(lost: pd.Series, code: pd.Series) -> list[Part]:
    """The two separate folders under which most of some files lie, and few others."""
    theirs, sizes = (
        Counter(path[: slash.end()] for path in paths.tolist() for slash in re.finditer("/", path))
        for paths in (lost, code)
    )
    fewest = max(_FEWEST_FILES, _LEAST_IN_A_FOLDER * len(lost))
    named: list[str] = []
    for folder, count in theirs.most_common():
        is_mostly_lost = count >= max(fewest, sizes[folder] / 2)
        is_a_part = sizes[folder] <= _LARGEST_FOLDER * len(code)
        is_apart = not any(folder.startswith(one) or one.startswith(folder) for one in named)
        if is_mostly_lost and is_a_part and is_apart and len(named) < _MOST_FOLDERS:
            named.append(folder)
    parts: list[Part] = []
    for before, folder in zip([" That includes ", ", and "], named, strict=False):
        parts += [before, f"{theirs[folder]:,} of the {sizes[folder]:,} under ", Code(folder)]
    return [*parts, "."] if parts else []


def _names(names: list[str], before_last: str = " and ") -> list[Part]:
    if len(names) > FEW_PEOPLE + 1:
        names = [*names[:FEW_PEOPLE], f"{len(names) - FEW_PEOPLE} others"]
    return listed(names, before_last=before_last)
