"""The findings on people.

Each says what was counted, since nobody can see in git who "knows" a file. A file is named only if
it is complex and the claim is plain to see in it.
"""

from __future__ import annotations

from collections import Counter

import pandas as pd

from cochange.analysis.people.experts import REGULAR_VISITS
from cochange.code.paths import folders_of
from cochange.common.pages.findings import Code, Finding, Part, listed
from cochange.common.wording import counted
from cochange.history import last_time
from cochange.reporting.columns import file_link, leaving_link
from cochange.reporting.handover import stepping_back
from cochange.reporting.key_people import FEW_PEOPLE, KeyPeople
from cochange.reporting.recent_work import LONG_SILENCE_DAYS
from cochange.reporting.subject import BUSY_CHANGES, Review
from cochange.reporting.weights import NEWS, RISK, weigh

_KNOWS = "wrote a tenth of the lines or made five commits (sweeps aside)"
_MONTH_DAYS = 30.5
_ABOUT_HALF = 0.55  # the truck factor stops short of half where only minor authors are left
_LEAST_BESIDE_THE_LOST = 1 / 3  # of the source files, where many others have nobody at all
_LEAST_COVERED = 0.2  # of the source files, by someone who is hardly here
_LEAST_OF_A_RUNNER_UP = 0.1  # of the last year's changes
_FEW_HELPERS = 0.1  # of all files of code

# The last year's changes by someone who carries the work:
_FEWEST_CARRIED, _LEAST_CARRIED, _TIMES_THE_NEXT = 15, 1 / 3, 3

# Parts of the source's lines:
_LEAST_OF_THE_LINES = 1 / 3  # that the people of the truck factor wrote
_LEAST_OF_ONE = 0.01  # that the last of them wrote
_MOST_BY_NEWCOMERS = 0.08  # of a file that is named as orphaned
_LEAST_LEFT = 0.02  # by someone who steps back
_LEAST_ORPHANED = 1 / 4  # every old project has some

# The folders that are named for their orphaned files:
_MOST_FOLDERS = 2
_FEWEST_FILES = 3
_FEWEST_EDITS = 3
_LEAST_IN_A_FOLDER = 0.15  # of all orphaned files
_MOST_BY_THE_ACTIVE = 1 / 3  # of its commits
_LARGEST_FOLDER = 0.75  # of all source files; a larger one is the project itself


def findings_on_people(key: KeyPeople) -> list[Finding]:
    """The files of a key person are not told twice."""
    alone, unknown = key.resting_on_one, _unknown(key)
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
    parts: list[Part] = ["In ", leaving_link(files, holders), *_scope(key.review)]
    parts += _example(key, lost)
    parts += [" nobody but ", *listed(holders, before_last=" or ")]
    year = key.review.last_year
    deed = "worked on" if set(holders) <= set(year.credited["author"]) else "edited or looked after"
    parts.append(f" {_KNOWS}, of those who {deed} the source in the last year.")
    parts += _thin_cover(key, holders) + _work_of(key, holders)
    is_most = 2 * len(lost) >= len(key.review.code_paths)
    is_factor = is_most and set(key.truck_factor["author"]) == set(holders)
    if is_factor := is_factor and key.truck_factor["files_left"].iloc[-1] <= _ABOUT_HALF:
        parts.append(f" The truck factor is {len(holders)}.")
    advice = ["Agree on who else should learn the most important of them."]
    advice.append(_runner_up(key, holders))
    weight = weigh(RISK, lost["recent_changes"].max())
    topic = "Truck factor" if is_factor else "Key people"
    return [Finding(topic, parts, advice=advice, weight=weight)]


def _thin_cover(key: KeyPeople, holders: list[str]) -> list[Part]:
    """The many files that the count spares only for someone who is hardly here."""
    year, lost = key.review.last_year, len(key.left_with_nobody(holders))
    changes = year.credited.groupby("author")["change"].nunique()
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
    for person, changes in year.changes_by_person.drop(holders, errors="ignore").head(1).items():
        is_busy = changes >= max(BUSY_CHANGES, _LEAST_OF_A_RUNNER_UP * year.changes)
        theirs = year.authored["commit"][year.authored["author"] == person].tolist()
        if is_busy and year.goes_on(theirs) and year.silence_of(person) < LONG_SILENCE_DAYS:
            return f" The busiest of the others is {person}, with {changes:,} changes."
    return ""


def _scope(review: Review) -> list[Part]:
    """That the count of source files lacks the helpers, if those are many."""
    code = review.role_of.index[review.role_of == "code"]
    helpers = code.difference(review.code_paths)
    if len(helpers) <= _FEW_HELPERS * len(code):
        return []
    with_source = _files_under(review.code_paths)
    others = (one for one, _ in _files_under(helpers).most_common() if one not in with_source)
    example = next(others, helpers[0])
    return [f" (without {counted(len(helpers), 'helper')}, as in ", Code(example), ")"]


def _files_under(paths: pd.Index | pd.Series) -> Counter[str]:
    """For each folder, the files anywhere under it. An outer one comes before those inside it."""
    return Counter(folder for path in paths.tolist() for folder in folders_of(path))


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
    merit = (
        busy["heat"] * busy["complexity"].fillna(1) if len(busy) else lost["complexity"].dropna()
    )
    return [", such as ", file_link(lost["path"][merit.idxmax()]), ","] if len(merit) else [","]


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
    if not is_most or year.silence_of(person) >= LONG_SILENCE_DAYS:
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
        if len(left) < _FEWEST_FILES or left["lines"].sum() < _LEAST_LEFT * code["lines"].sum():
            continue
        if (plain := key.plainly_without_others([one.person], left)).empty:
            continue
        largest = plain["path"][plain["complexity"].fillna(0).idxmax()]
        parts: list[Part] = [
            f"{one.person} made {one.since or 'none'} of the last year's "
            f"{counted(one.all_since, 'change')} to the source, after {one.earlier_work}. ",
            f"In {len(left):,} files that they mostly wrote, such as ",
            file_link(largest),
            f", nobody else who has worked on the source in the last year {_KNOWS}.",
        ]
        advice = ["Agree on who takes those over."]
        weight = weigh(RISK, left["recent_changes"].max())
        return [Finding("Handover", parts, advice=advice, weight=weight)]
    return []


def _unknown(key: KeyPeople) -> list[Finding]:
    """Much of the source that nobody active knows, or one such file that keeps changing."""
    review, orphaned, year = key.review, key.orphaned, key.review.last_year
    code = review.code_hotspots
    complex_ones = orphaned[review.is_complex(orphaned)]
    busy = complex_ones.loc[
        [year.goes_on(year.focused(path), at_least=BUSY_CHANGES) for path in complex_ones["path"]]
    ]
    if len(busy):  # a newcomer may be about to know it
        lines = key.lines_of(year.changes_by_person.index.tolist()).loc[busy["path"]]
        busy = busy[(lines["theirs"] < _MOST_BY_NEWCOMERS * lines["lines"]).to_numpy()]
    untended = orphaned["lines"][~key.is_still_tended]
    is_much = untended.sum() >= _LEAST_ORPHANED * code["lines"].sum()
    if complex_ones.empty or not (is_much or len(busy)):
        return []
    parts: list[Part] = [
        f"In {len(orphaned):,} of the {counted(len(code), 'source file')}",
        *_scope(review),
        f", nobody who has worked on the source in the last year {_KNOWS}.",
    ]
    parts += _worst_folders(key)
    if len(busy):
        first = busy.loc[busy["recent_changes"].idxmax()]
        changes = counted(first["recent_changes"], "change")
        parts += [" One of them, ", file_link(first["path"]), f", had {changes} in that year."]
    else:
        parts += _most_complex(key, complex_ones)
    if missed := key.most_missed:
        person, last = missed
        parts.append(f" Most were known to {person}, whose last commit was on {last:%Y-%m-%d}.")
    advice = ["Agree on who looks after them."]
    weight = weigh(RISK, busy["recent_changes"].max() if len(busy) else 0)
    return [Finding("Lost knowledge", parts, advice=advice, weight=weight)]


def _most_complex(key: KeyPeople, orphaned: pd.DataFrame) -> list[Part]:
    """Not a file that was split off another, since whoever did that has at least read it."""
    plain = key.plainly_without_others([], orphaned[orphaned["inherited_commits"] == 0])
    if plain["complexity"].isna().all():
        return []
    return [
        " Among the most complex is ",
        file_link(plain["path"][plain["complexity"].idxmax()]),
        ".",
    ]


def _worst_folders(key: KeyPeople) -> list[Part]:
    """The two separate folders under which most orphaned files lie, and few others.

    A folder whose files were hardly ever edited holds data, or the code of others. One in which
    active people made many of the commits is known as a whole, though no single file is.
    """
    orphaned, code, known = key.orphaned, key.review.code_hotspots["path"], key.knowledge
    lost = orphaned["path"]
    theirs, sizes = _files_under(lost), _files_under(code)
    fewest = max(_FEWEST_FILES, _LEAST_IN_A_FOLDER * len(lost))
    named: list[str] = []
    for folder, count in theirs.most_common():
        is_mostly_lost = count >= max(fewest, sizes[folder] / 2)
        is_a_part = sizes[folder] <= _LARGEST_FOLDER * len(code)
        is_apart = not any(folder.startswith(one) or one.startswith(folder) for one in named)
        fits = is_mostly_lost and is_a_part and is_apart and len(named) < _MOST_FOLDERS
        if not fits or orphaned["commits"][lost.str.startswith(folder)].median() < _FEWEST_EDITS:
            continue
        own = known[known["path"].str.startswith(folder)]
        if own["active_share"] @ own["commits"] < _MOST_BY_THE_ACTIVE * own["commits"].sum():
            named.append(folder)
    parts: list[Part] = []
    for before, folder in zip([" That includes ", ", and "], named, strict=False):
        parts += [before, f"{theirs[folder]:,} of the {sizes[folder]:,} under ", Code(folder)]
    return [*parts, "."] if parts else []
