"""Several repositories as one History."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from cochange.common.errors import CochangeError
from cochange.common.schemas import make_table
from cochange.history import TABLES, History, Provenance, with_paths
from cochange.mining.identity.mailmap import Mailmap
from cochange.mining.identity.people import identify, rename_authors


def _prefixed(history: History, number: int, taken: set[str]) -> History:
    """The History with its name before each path, and with its people told apart from the other histories'."""
    provenance, name = history.provenance, history.name
    if len(provenance.sources) == 1:
        name = next(
            n for n in (name, *(f"{name}-{i}" for i in range(2, len(taken) + 3))) if n not in taken
        )
        provenance = replace(
            provenance, sources=(replace(provenance.sources[0], name=name, prefix=f"{name}/"),)
        )
        history = with_paths(history, lambda paths: f"{name}/" + paths)
        history = replace(history, commits=history.commits.assign(repository=name))
    if twice := taken & {source.name for source in provenance.sources}:
        raise CochangeError(f"{min(twice)} is in two of the sources. Give each repository once.")
    taken |= {source.name for source in provenance.sources}
    # Pseudonyms mean nothing across histories. Real people get a tag, which `identify` removes as it merges them.
    tag = f" ({name})" if provenance.anonymized else f"\0{number}"
    people = {
        person: person + tag for person in {*history.commits["author"], *history.credits["author"]}
    }
    history = rename_authors(
        history, people, aliases=history.aliases.assign(author=history.aliases["author"] + tag)
    )
    notes, steps = (
        tuple(f"{name}: {text}" for text in texts) for texts in (provenance.notes, provenance.steps)
    )
    return replace(history, provenance=replace(provenance, notes=notes, steps=steps))


def join(histories: list[History], mailmap: Mailmap, *, merge_aliases: bool) -> History:
    """One History in which each path starts with its repository's name, and commits are interleaved by date."""
    if len({history.provenance.unit for history in histories}) > 1:
        raise CochangeError(
            "These histories are of different units (files, components, functions) and cannot be joined."
        )
    taken: set[str] = set()
    parts = [_prefixed(history, number, taken) for number, history in enumerate(histories)]
    paths = pd.concat([part.files["path"] for part in parts], ignore_index=True)
    # The latest date so far keeps each repository's own order, parents first.
    dates = pd.concat(
        [part.commits["time"].cummax().ffill().bfill() for part in parts], ignore_index=True
    )
    numbers = {
        key: np.split(np.argsort(values.sort_values(kind="stable").index), np.cumsum(sizes)[:-1])
        for key, values, sizes in [
            ("commit", dates, [len(part.commits) for part in parts]),
            ("file", paths, [len(part.files) for part in parts]),
        ]
    }
    tables = {}
    for name, schema in TABLES.items():
        keys = [key for key in numbers if key in schema]
        frames = [getattr(part, name) for part in parts]
        frames = [
            frame.assign(**{k: numbers[k][at][frame[k]] for k in keys})
            for at, frame in enumerate(frames)
        ]
        tables[name] = make_table(schema, pd.concat(frames).sort_values(keys, kind="stable"))
    facts = [part.provenance for part in parts]
    provenance = Provenance(
        sources=tuple(source for fact in facts for source in fact.sources),
        notes=tuple(note for fact in facts for note in fact.notes),
        steps=tuple(step for fact in facts for step in fact.steps),
        unit=facts[0].unit,
        has_lines=all(fact.has_lines for fact in facts),
        has_merges=all(fact.has_merges for fact in facts),
        anonymized=all(fact.anonymized for fact in facts),
        grouped=any(fact.grouped for fact in facts),
    )
    joined = identify(History(**tables, provenance=provenance), mailmap, merge=merge_aliases)
    tagged = {
        name: name.partition("\0")[0]
        for name in {*joined.commits["author"], *joined.credits["author"]}
    }
    return rename_authors(joined, tagged)  # teams have no aliases, so they still carry their tags
