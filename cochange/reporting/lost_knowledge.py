"""The source that nobody who still works here knows."""

from __future__ import annotations

import pandas as pd

from cochange.common.pages.findings import Code, Finding, Part
from cochange.common.wording import counted
from cochange.reporting.columns import file_link
from cochange.reporting.key_people import KeyPeople
from cochange.reporting.people_words import KNOWS, files_under, scope
from cochange.reporting.subject import BUSY_CHANGES
from cochange.reporting.weights import RISK, weigh

_MOST_BY_NEWCOMERS = 0.08  # of the lines of a file that is named as orphaned
_LEAST_ORPHANED = 1 / 4  # of the source's lines; every old project has some

# The folders that are named for their orphaned files:
_MOST_FOLDERS = 2
_FEWEST_FILES = 3
_FEWEST_EDITS = 3
_LEAST_IN_A_FOLDER = 0.15  # of all orphaned files
_MOST_BY_THE_ACTIVE = 1 / 3  # of its commits
_LARGEST_FOLDER = 0.75  # of all source files; a larger one is the project itself


def lost_knowledge(key: KeyPeople) -> list[Finding]:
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
        *scope(review),
        f", nobody who has worked on the source in the last year {KNOWS}.",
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
    active people made many of the commits is known as a whole, though no single file is. So is one
    that was mostly split off other files.
    """
    orphaned, code, known = key.orphaned, key.review.code_hotspots["path"], key.knowledge
    lost = orphaned["path"]
    theirs, sizes = files_under(lost), files_under(code)
    fewest = max(_FEWEST_FILES, _LEAST_IN_A_FOLDER * len(lost))
    named: list[str] = []
    for folder, count in theirs.most_common():
        is_mostly_lost = count >= max(fewest, sizes[folder] / 2)
        is_a_part = sizes[folder] <= _LARGEST_FOLDER * len(code)
        is_apart = not any(folder.startswith(one) or one.startswith(folder) for one in named)
        fits = is_mostly_lost and is_a_part and is_apart and len(named) < _MOST_FOLDERS
        if not fits:
            continue
        usual = orphaned[lost.str.startswith(folder)][["commits", "inherited_commits"]].median()
        if usual["commits"] < _FEWEST_EDITS or 2 * usual["inherited_commits"] > usual["commits"]:
            continue
        own = known[known["path"].str.startswith(folder)]
        if own["active_share"] @ own["commits"] < _MOST_BY_THE_ACTIVE * own["commits"].sum():
            named.append(folder)
    parts: list[Part] = []
    for before, folder in zip([" That includes ", ", and "], named, strict=False):
        parts += [before, f"{theirs[folder]:,} of the {sizes[folder]:,} under ", Code(folder)]
    return [*parts, "."] if parts else []
