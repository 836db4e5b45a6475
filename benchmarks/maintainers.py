"""How often the first of `experts` is a maintainer whom the project itself lists.

    python benchmarks/maintainers.py CLONE[=SAVED_HISTORY]...

A place is a folder that a section of the clone's MAINTAINERS file gives with "F:", and for which
that section names a person with "M:" or "R:". `experts` never reads that file. The simple rule
beside it names the active person with the most commits in the folder.
"""

from __future__ import annotations

import re
import sys
from collections import defaultdict

import pandas as pd
from turns import verdict

import cochange as cc
from cochange.analysis.incidence import edits
from cochange.analysis.people.owners import is_active
from cochange.analysis.people.targets import named_files
from cochange.common.defaults import ACTIVE_DAYS
from cochange.git.repository import finish_git
from cochange.mining.identity.people import find_person

LISTING = r"(?i)(?:^|/)maintainers(?:\.rst|\.txt)?$"


def places(clone: str, history: cc.History) -> dict[str, set[str]]:
    """Folder → its maintainers. They can be unknown to the history, and the set then empty."""
    revision = history.provenance.sources[0].revision
    living = history.files["path"][history.files["alive"]]
    source = min(living[living.str.contains(LISTING)], key=len)
    listing = finish_git(["-C", clone, "show", f"{revision}:{source}"]).decode()
    listing = re.sub(r"(?m)^:\|(\w)\|:", r"\1:", listing).replace("\\", "")  # reStructuredText
    found = defaultdict(set)
    for section in re.split(r"\n\s*\n", listing):
        names = re.findall(r"(?m)^[MR]:\s*(.*?>)", section)
        people = {person for name in names for person in find_person(history, name)}
        for path in re.findall(r"(?m)^F:\s*(\S+)", section):
            folder = path.rstrip("/") + "/"
            if names and living.str.startswith(folder).any():
                found[folder] |= people
    return found


def most_commits(history: cc.History, folders: list[str]) -> dict[str, str]:
    work = edits(history).merge(history.credits, on="commit")
    work = work[is_active(history, work["author"], ACTIVE_DAYS)]
    busiest = {}
    for folder, files in named_files(history, folders).items():
        commits = work[work["file"].isin(files)].groupby("author")["commit"].nunique()
        if len(commits):
            busiest[folder] = commits.idxmax()
    return busiest


def score(argument: str) -> pd.DataFrame:
    """For each place: whether each rule is right, and whether any maintainer is active."""
    clone, _, saved = argument.partition("=")
    history = cc.mine(saved or clone)
    listed = places(clone, history)
    first = cc.experts(history, list(listed), top=1).set_index("path")["author"]
    busiest = most_commits(history, list(listed))
    people = history.credits["author"].drop_duplicates()
    active = set(people[is_active(history, people, ACTIVE_DAYS)])
    rows = [
        (clone, bool(names & active), 1, first.get(place) in names, busiest.get(place) in names)
        for place, names in listed.items()
    ]
    return pd.DataFrame(rows, columns=["clone", "active", "places", "experts", "most_commits"])


def main(*arguments: str) -> None:
    table = pd.concat(map(score, arguments))
    parts = {"All places": table, "Places with an active maintainer": table[table["active"]]}
    for title, rows in parts.items():
        sums = rows.drop(columns="active").groupby("clone").sum()
        print(title, sums.to_string(), sep="\n")
        ratio = sums["experts"].sum() / sums["most_commits"].sum()
        verdict("experts ÷ most commits", ratio, at_least=1.1)


if __name__ == "__main__":
    main(*sys.argv[1:] or sys.exit(__doc__))
