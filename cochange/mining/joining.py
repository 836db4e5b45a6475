"""Several repositories as one History."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from cochange.common.errors import CochangeError
from cochange.common.schemas import make_table
from cochange.common.wording import option
from cochange.derived import with_paths
from cochange.history import TABLES, History, Provenance
from cochange.mining.identity.mailmap import Mailmap
from cochange.mining.identity.people import identify, rename_authors


def _free_name(name: str, taken: set[str]) -> str:
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}-{number}"
    return candidate


def _prefixed(history: History, name: str) -> History:
    """The History of one source under this name, which then starts each path."""
    source = replace(history.provenance.sources[0], name=name, prefix=f"{name}/")
    return replace(
        with_paths(history, lambda paths: source.prefix + paths),
        commits=history.commits.assign(repository=name),
        provenance=replace(history.provenance, sources=(source,)),
    )


def _people(history: History) -> set[str]:
    return {*history.commits["author"], *history.credits["author"], *history.reviews["author"]}


def _tagged(history: History, number: int) -> History:
    """The History with its people told apart from those of the other histories."""
    # Pseudonyms mean nothing across histories, so theirs stays. `identify` removes the tag of real
    # people as it merges them.
    tag = f" ({history.name})" if history.provenance.anonymized else f"\0{number}"
    aliases = history.aliases.assign(author=history.aliases["author"] + tag)
    names = {person: person + tag for person in _people(history)}
    return rename_authors(history, names, aliases=aliases)


def _kept_apart(histories: list[History]) -> list[History]:
    """The histories with no name, path or person in common."""
    taken: set[str] = set()
    parts = []
    for number, history in enumerate(histories):
        if len(history.provenance.sources) == 1:
            history = _prefixed(history, _free_name(history.name, taken))
        names = {source.name for source in history.provenance.sources}
        if twice := taken & names:
            raise CochangeError(
                f"{min(twice)} is in two of the sources. Give each repository once."
            )
        taken |= names
        parts.append(_tagged(history, number))
    return parts


def _joint_ranks(columns: list[pd.Series]) -> list[np.ndarray]:
    """For each column, the places that its values take when all columns are sorted together."""
    order = pd.concat(columns, ignore_index=True).sort_values(kind="stable").index
    ends = np.cumsum([len(column) for column in columns])
    return np.split(np.argsort(order), ends[:-1])


def _joint_tables(parts: list[History]) -> dict[str, pd.DataFrame]:
    # The latest date so far keeps each repository's own order, parents first.
    dates = [part.commits["time"].cummax().ffill().bfill() for part in parts]
    numbers = {
        "commit": _joint_ranks(dates),
        "file": _joint_ranks([part.files["path"] for part in parts]),
    }
    numbers["parent"] = numbers["commit"]
    tables = {}
    for name, schema in TABLES.items():
        keys = [key for key in numbers if key in schema]
        frames = []
        for position, part in enumerate(parts):
            frame = getattr(part, name)
            frames.append(frame.assign(**{key: numbers[key][position][frame[key]] for key in keys}))
        order = ["commit", "position"] if name == "parents" else keys
        tables[name] = make_table(schema, pd.concat(frames).sort_values(order, kind="stable"))
    return tables


def _joint_provenance(parts: list[History]) -> Provenance:
    facts = [part.provenance for part in parts]
    return Provenance(
        sources=tuple(source for fact in facts for source in fact.sources),
        notes=tuple(f"{part.name}: {note}" for part in parts for note in part.provenance.notes),
        steps=tuple(f"{part.name}: {step}" for part in parts for step in part.provenance.steps),
        unit=facts[0].unit,
        has_lines=all(fact.has_lines for fact in facts),
        has_merges=all(fact.has_merges for fact in facts),
        anonymized=all(fact.anonymized for fact in facts),
        grouped=any(fact.grouped for fact in facts),
        settings=tuple(setting for fact in facts for setting in fact.settings),
    )


def _refuse_folders_of_one(histories: list[History]) -> None:
    """Joined, each of their commits would count twice, and none would edit both."""
    folders: dict[tuple[str, str], str] = {}
    for source in (source for history in histories for source in history.provenance.sources):
        first = folders.setdefault((source.location, source.revision), source.subfolder)
        if source.location and first != source.subfolder:
            raise CochangeError(
                f"{first or './'} and {source.subfolder or './'} are folders of one repository. "
                f"Give the repository once, and name them with {option('include')}."
            )


def join(histories: list[History], mailmap: Mailmap, *, merge_aliases: bool) -> History:
    """One History: each path starts with its repository's name, and commits interleave by date."""
    if len({history.provenance.unit for history in histories}) > 1:
        raise CochangeError(
            "These histories are of different units (files, components, functions) "
            "and cannot be joined."
        )
    _refuse_folders_of_one(histories)
    parts = _kept_apart(histories)
    joined = History(**_joint_tables(parts), provenance=_joint_provenance(parts))
    joined = identify(joined, mailmap, merge=merge_aliases)
    # Teams have no aliases, so they still carry their tags.
    return rename_authors(joined, {name: name.partition("\0")[0] for name in _people(joined)})
