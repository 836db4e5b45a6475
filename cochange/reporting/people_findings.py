"""The findings on people.

Each says what was counted, since nobody can see in git who "knows" a file. A file is named only if
it is complex and the claim is plain to see in it.
"""

from __future__ import annotations

import pandas as pd

from cochange.analysis.people.experts import REGULAR_VISITS
from cochange.analysis.recency import ages
from cochange.common.pages.findings import Finding, Part, listed
from cochange.common.wording import counted
from cochange.history import last_time
from cochange.reporting.columns import file_link, leaving_link
from cochange.reporting.handover import stepping_back
from cochange.reporting.key_people import FEW_PEOPLE, KeyPeople
from cochange.reporting.lost_knowledge import lost_knowledge
from cochange.reporting.people_words import KNOWS, scope
from cochange.reporting.recent_work import LONG_SILENCE_DAYS
from cochange.reporting.subject import BUSY_CHANGES
from cochange.reporting.weights import NEWS, RISK, weigh

_MONTH_DAYS = 30.5
_ABOUT_HALF = 0.55  # the truck factor stops short of half where only minor authors are left
_LEAST_BESIDE_THE_LOST = 1 / 3  # of the source files, where many others have nobody at all
_LEAST_COVERED = 0.2  # of the source files, by someone who is hardly here
_LEAST_OF_A_RUNNER_UP = 0.1  # of the last year's changes

_FEWEST_LEFT = 3  # files, by someone who steps back
_LONGEST_PAUSE_DAYS = 60  # of someone who does the daily work

# The last year's changes by someone who carries the work:
_FEWEST_CARRIED, _LEAST_CARRIED, _TIMES_THE_NEXT = 15, 1 / 3, 3

# Parts of the source's lines:
_LEAST_OF_THE_LINES = 1 / 3  # that the people of the truck factor wrote
_LEAST_OF_ONE = 0.01  # that the last of them wrote
_LEAST_LEFT = 0.02  # by someone who steps back


def findings_on_people(key: KeyPeople) -> list[Finding]:
    """The files of a key person are not told twice."""
    alone, unknown = key.resting_on_one, lost_knowledge(key)
    at_stake = len(key.left_with_nobody(key.holders)) / max(1, len(key.review.code_paths))
    leading = [] if unknown and at_stake < _LEAST_BESIDE_THE_LOST else _key_people(key)
    if unknown and key.rests_with_committers:
        unknown = []
    if leading and alone["author"].isin(key.holders).all():
        alone = alone.head(0)
    told = [*(key.holders if leading else []), *alone["author"]]
    findings = [*leading, *_works_alone(alone), *_workload(key, told), *unknown]
    findings += _handover(key, told)
    if not findings and (facts := _truck_factor_in_words(key)):
        return [Finding("Truck factor", facts, weight=weigh(NEWS, 0))]
    return findings


def _key_people(key: KeyPeople) -> list[Finding]:
    """The files that rest on the `holders`, and the truck factor if both tell the same."""
    if not (holders := key.holders):
        return []
    lost = key.left_with_nobody(holders)
    files = f"{len(lost):,} of the {counted(len(key.review.code_paths), 'source file')}"
    parts: list[Part] = ["In ", leaving_link(files, holders), *scope(key.review)]
    parts += _example(key, lost)
    parts += [" nobody but ", *listed(holders, before_last=" or ")]
    year = key.review.last_year
    deed = "worked on" if set(holders) <= set(year.credited["author"]) else "edited or looked after"
    parts.append(f" {KNOWS}, of those who {deed} the source in the last year.")
    parts += _thin_cover(key, holders, len(lost)) + _work_of(key, holders)
    is_most = 2 * len(lost) >= len(key.review.code_paths)
    is_factor = is_most and set(key.truck_factor["author"]) == set(holders)
    if is_factor := is_factor and key.truck_factor["files_left"].iloc[-1] <= _ABOUT_HALF:
        parts.append(f" The truck factor is {len(holders)}.")
    advice = ["Agree on who else should learn the most important of them."]
    advice.append(_runner_up(key, holders))
    weight = weigh(RISK, lost["recent_changes"].max())
    topic = "Truck factor" if is_factor else "Key people"
    return [Finding(topic, parts, advice=advice, weight=weight)]


def _thin_cover(key: KeyPeople, holders: list[str], lost: int) -> list[Part]:
    """The many files that the count of ``lost`` ones spares only for someone who is hardly here."""
    changes = key.review.last_year.changes_with_person
    seldom = changes.index[changes < REGULAR_VISITS].intersection(key.knowers).difference(holders)
    at_stake = {person: len(key.left_with_nobody([*holders, person])) for person in seldom}
    person = max(at_stake, key=at_stake.__getitem__, default=None)
    if person is None or at_stake[person] - lost < _LEAST_COVERED * len(key.review.code_paths):
        return []
    return [
        f" Leaving out {person}, who had a hand in only {counted(changes[person], 'change')} "
        f"then, makes it {at_stake[person]:,} files."
    ]


def _runner_up(key: KeyPeople, holders: list[str]) -> str:
    """The busiest other person, if they do a good part of the work and go on with it."""
    year = key.review.last_year
    others = year.changes_by_person.drop(holders, errors="ignore")
    if others.empty or others.iloc[0] < max(BUSY_CHANGES, _LEAST_OF_A_RUNNER_UP * year.changes):
        return ""
    person, changes = others.index[0], others.iloc[0]
    theirs = year.authored["commit"][year.authored["author"] == person].tolist()
    if not year.goes_on(theirs) or year.silence_of(person) >= LONG_SILENCE_DAYS:
        return ""
    return f" The busiest of the others is {person}, with {changes:,} changes."


def _truck_factor_in_words(key: KeyPeople) -> list[Part]:
    """Nothing, if it is no risk, or its people may owe their rank to tests or to small files."""
    table = key.truck_factor
    people = table["author"].tolist()
    if not 0 < len(people) <= FEW_PEOPLE or (left := table["files_left"].iloc[-1]) > _ABOUT_HALF:
        return []
    if key.is_here.any() and not key.is_here.all():
        return []  # it would count someone as a safeguard who has left
    for some, least in ((people, _LEAST_OF_THE_LINES), (people[-1:], _LEAST_OF_ONE)):
        lines = key.lines_of(some).sum()
        if lines["theirs"] < least * lines["lines"]:
            return []
    parts: list[Part] = [
        f"The truck factor is {len(people)}: {'over' if left < 1 / 2 else 'about'} half of the "
        "files of code and tests have no main author but ",
        *listed(people, before_last=" and "),
        ".",
    ]
    for person, last in key.last_commits.reindex(table["author"][~key.is_here]).dropna().items():
        parts.append(f" {person} no longer edits the source, and last committed on {last.date()}.")
    return parts


def _work_of(key: KeyPeople, people: list[str]) -> list[Part]:
    year = key.review.last_year
    counts = year.changes_by_person
    made = [f"{person} made {counts[person]:,}" for person in people if person in counts]
    if not made:
        return []
    opening = f" Of that year's {counted(year.changes, 'change')}, "
    parts: list[Part] = [opening, *listed(made, before_last=" and "), "."]
    end = last_time(key.review.history.commits["time"])
    for person in people:
        if (days := (end - key.last_commits.get(person, end)).days) >= LONG_SILENCE_DAYS:
            parts.append(f" {person} has made no commit for over {days // _MONTH_DAYS:.0f} months.")
    if first := next((one for one in stepping_back(key.review) if one.person in people), None):
        parts.append(f" {first.person} had made {first.earlier_work}.")
    return parts


def _example(key: KeyPeople, lost: pd.DataFrame) -> list[Part]:
    """Of the complex files that the `holders` mostly wrote, the busy one of most heat × complexity.

    If none is busy, it is the most complex.
    """
    lost = key.mostly_by(key.holders, lost)
    if key.review.hot_code["complexity"].notna().any():
        lost = lost.dropna(subset="complexity")  # such as a style sheet
    lost = key.plainly_without_others(key.holders, lost[key.review.is_complex(lost)])
    busy = lost[lost["recent_changes"] >= REGULAR_VISITS]
    if len(busy):
        merit = busy["heat"] * busy["complexity"].fillna(1)
    else:
        merit = lost["complexity"].dropna()
    if merit.empty:
        return [","]
    return [", such as ", file_link(lost["path"][merit.idxmax()]), ","]


def _works_alone(theirs: pd.DataFrame) -> list[Finding]:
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
    weight = weigh(RISK, theirs["changes"].sum())
    return [Finding("Knowledge", [*parts, "."], advice=advice, weight=weight)]


def _workload(key: KeyPeople, told: list[str]) -> list[Finding]:
    """Someone who does most of today's work, though the old files are not theirs."""
    year = key.review.last_year
    counts = year.changes_by_person
    if len(counts) < 2 or (person := counts.index[0]) in told:
        return []
    most, second = counts.iloc[:2].tolist()
    is_most = most >= max(_FEWEST_CARRIED, _LEAST_CARRIED * year.changes, _TIMES_THE_NEXT * second)
    theirs = year.authored["commit"][year.authored["author"] == person]
    if not is_most or ages(year.history)[theirs].min() >= _LONGEST_PAUSE_DAYS:
        return []
    text = (
        f"{person} made {most:,} of the last year's {year.changes:,} changes to the source, and "
        f"nobody else more than {second:,}."
    )
    advice = ["Agree on who else could carry on the daily work."]
    return [Finding("Workload", [text], advice=advice, weight=weigh(RISK, 1))]


def _handover(key: KeyPeople, told: list[str]) -> list[Finding]:
    """Someone who is `stepping_back`, and leaves files that no other active person knows."""
    code = key.review.code_hotspots
    for one in stepping_back(key.review):
        if one.person in told:
            continue
        left = key.left_behind_by(one.person)
        if len(left) < _FEWEST_LEFT or left["lines"].sum() < _LEAST_LEFT * code["lines"].sum():
            continue
        if (plain := key.plainly_without_others([one.person], left)).empty:
            continue
        largest = plain["path"][plain["complexity"].fillna(0).idxmax()]
        parts: list[Part] = [
            f"{one.person} made {one.since or 'none'} of the last year's "
            f"{counted(one.all_since, 'change')} to the source, after {one.earlier_work}. ",
            f"In {len(left):,} files that they mostly wrote, such as ",
            file_link(largest),
            f", nobody else who has worked on the source in the last year {KNOWS}.",
        ]
        advice = ["Agree on who takes those over."]
        weight = weigh(RISK, left["recent_changes"].max())
        return [Finding("Handover", parts, advice=advice, weight=weight)]
    return []
