"""A History that can be shared. It is built from what is listed here, and nothing else gets in."""

from __future__ import annotations

import json
import re
from dataclasses import replace
from typing import Any

import pandas as pd

from cochange.classify.kinds import kinds_with_reasons
from cochange.classify.settings import FILE_NAME, Layer, settings_of
from cochange.common.process.other_core import in_a_copy
from cochange.common.schemas import make_table
from cochange.common.wording import counted
from cochange.derived import with_paths
from cochange.faults.finding import with_causes
from cochange.history import (
    TABLES,
    History,
    HistorySource,
    Provenance,
    Source,
    as_history,
    people_by_arrival,
)
from cochange.mining.identity.reviews import reviews
from cochange.reshape.imports import with_imports

SHARED_COLUMNS = {
    "commits": "commit hash repository time author parents size bot ignored",
    "changes": "commit file path old_path status edited added deleted",
    "files": "file path alive kind lines marked complexity",
    "credits": "commit author share",
    "merge_changes": "commit path status",
    "parents": "commit parent position",
    "inherited": "commit file origin status added deleted taken",
    "surviving": "commit file lines written",
    "reviews": "commit author",
    "grouping": "commit change size duplicate_of",
    "imports": "path target kind",
    "verdicts": "commit kind reason bot",
    "causes": "commit cause written probability evidence path reason",
}
"""Any other table is left empty, and any other column blank."""

_TABLES_OF_PEOPLE = ("commits", "credits", "reviews")
_SHARED_FACTS = ("unit", "has_lines", "has_merges", "grouped")
# The last two let this process read the files. They are never saved.
_SHARED_OF_SOURCE = ("name", "revision", "subfolder", "prefix", "location", "cached")
_SHARED_OF_STEP = re.compile(
    r"(?:^|: )((?:Kept|Left out|Grouped|Put|Split) \d[\d,]*(?<!,)"
    r"(?: (?:\d[\d,]*(?<!,)|of|into|people|person|(?:commit|file|component|function|team)s?)\b)*)"
)
_SHARED_REASON = re.compile(r"(?:it|its|a|no) [a-z ,.-]+")
_OWNER = re.compile(r"@.*[^/]$")  # and no folder, such as @types/
_SHARED_ORIGINS = (FILE_NAME, "the options")
_NOTES_BY_TOPIC = {
    "shallow": "The clone was shallow, so its earliest commits are missing.",
    "Line counts are unknown": "Line counts are unknown for some changes.",
}


# Not `public`, which would copy the notes of the original to the result.
def anonymize(history: HistorySource) -> History:
    """Keep only what is safe to share, with ``Author 1``, ``Author 2``, … in place of people.

    Analyses give the same tables under these pseudonyms. Hashes, dates and paths stay, so whoever
    has the repository can undo it. The manual's page on sharing lists all that stays.

    Parameters
    ----------
    history
        A History, or whatever `mine` takes.

    Returns
    -------
    History
        A copy with no name, address or message.

    Examples
    --------
    >>> import cochange as cc
    >>> cc.anonymize("example:flexflow").commits["author"][0]
    'Author 1'
    """
    history = _without_owners(_under_pseudonyms(_self_contained(as_history(history))))
    tables = {name: _shared_table(history, name) for name in TABLES}
    return History(**tables, provenance=_shared_provenance(history))


def _self_contained(history: History) -> History:
    """With all that can only be learnt from the repository or the messages."""
    imports = in_a_copy(lambda: with_imports(history).imports)
    verdicts, reviewed = _verdicts(history), reviews(history)
    return replace(with_causes(history), imports=imports(), verdicts=verdicts, reviews=reviewed)


def _under_pseudonyms(history: History) -> History:
    people = people_by_arrival(history)
    pseudonyms = {person: f"Author {number}" for number, person in enumerate(people, 1)}

    def renamed(table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(author=table["author"].map(pseudonyms).astype("str"))

    tables: dict = {name: renamed(getattr(history, name)) for name in _TABLES_OF_PEOPLE}
    return replace(history, **tables)


def _without_owners(history: History) -> History:
    """Components that come from CODEOWNERS are named by handles and addresses."""
    if history.provenance.unit != "component":
        return history
    owners = [name for name in history.files["path"].tolist() if _OWNER.search(name)]
    digits = len(str(len(owners)))  # so that the paths stay in order
    pseudonyms = {name: f"Owner {number:0{digits}}" for number, name in enumerate(owners, 1)}
    return with_paths(history, lambda paths: paths.replace(pseudonyms))


def _shared_origin(origin: str) -> str:
    name = origin.rpartition("/")[2]
    return name if name in _SHARED_ORIGINS else "a settings file"


def _shared_reason(reason: str) -> str:
    if reason.startswith("set by "):
        return "set by " + _shared_origin(reason.removeprefix("set by "))
    return reason if _SHARED_REASON.fullmatch(reason) else "it was judged before anonymizing"


def _verdicts(history: History) -> pd.DataFrame:
    """Each commit's kind, while its message and its diff can still be read."""
    judged = kinds_with_reasons(history)
    return history.commits[["commit", "bot"]].assign(
        kind=judged["kind"], reason=judged["reason"].map(_shared_reason)
    )


def _shared_table(history: History, name: str) -> pd.DataFrame:
    schema = TABLES[name]
    if name not in SHARED_COLUMNS:
        return make_table(schema)
    table = getattr(history, name)[SHARED_COLUMNS[name].split()]
    blanks = {column: _blank(dtype) for column, dtype in schema.items() if column not in table}
    return make_table(schema, table.assign(**blanks))


def _blank(dtype: str) -> object:
    if dtype == "str":
        return ""
    return 0 if dtype.startswith(("int", "bool")) else None


def _rules_on_paths(layer: Layer, paths: list[str]) -> dict[str, Any]:
    """A layer's settings about paths. A pattern that matches tells no more than the path."""

    def is_in_use(glob: str) -> bool:
        return bool(layer.matching_paths(paths, [glob.removeprefix("!")]).any())

    layers = [kept for globs in layer.import_layers if (kept := list(filter(is_in_use, globs)))]
    return {
        "accept": [pair for pair in layer.accept if all(map(is_in_use, pair))],
        **({"layers": layers} if len(layers) > 1 else {}),
        "roles": {role: list(filter(is_in_use, globs)) for role, globs in layer.roles.items()},
    }


def _as_toml(roles: dict[str, list[str]], **lists: list[list[str]]) -> str:
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in lists.items()]
    lines.append("[roles]")
    lines += [f'"{role}" = {json.dumps(roles[role], ensure_ascii=False)}' for role in roles]
    return "\n".join(lines).replace("\x7f", r"\u007f") + "\n"


def _shared_provenance(history: History) -> Provenance:
    """The rules on people and messages are left out: the tables already show what they did."""
    facts = history.provenance
    spellings = [history.files["path"], history.changes["path"], history.changes["old_path"]]
    paths = pd.concat(spellings).dropna().unique().tolist()
    checked_in, added = {}, []
    for layer in settings_of(history).layers:
        fields = _rules_on_paths(layer, paths)
        if layer.source is not None:
            checked_in[layer.source] = _as_toml(**fields)
        else:
            added.append(json.dumps([_shared_origin(layer.origin), fields]))
    sources = [
        Source(
            **{name: getattr(source, name) for name in _SHARED_OF_SOURCE},
            settings=checked_in.get(source, ""),
        )
        for source in facts.sources
    ]
    return Provenance(
        **{name: getattr(facts, name) for name in _SHARED_FACTS},
        sources=tuple(sources),
        settings=tuple(added),
        steps=tuple(map(_shared_step, facts.steps)),
        notes=_shared_notes(facts.notes),
        anonymized=True,
    )


def _shared_step(step: str) -> str:
    """The counts with which a step begins, without the rule that follows them."""
    counts = _SHARED_OF_STEP.search(step)
    return f"{counts[1]}." if counts else "Reshaped before it was anonymized."


def _shared_notes(notes: tuple[str, ...]) -> tuple[str, ...]:
    """A note can quote anything, so only its topic is told."""
    told = [text for topic, text in _NOTES_BY_TOPIC.items() if any(topic in one for one in notes)]
    untold = [one for one in notes if not any(topic in one for topic in _NOTES_BY_TOPIC)]
    if untold:
        told.append(f"Anonymizing dropped {counted(len(untold), 'note')} on how this was read.")
    return tuple(told)
