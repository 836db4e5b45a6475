"""The map: rules that say which source files a call runs through."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace

import pandas as pd

from cochange.common.escaping import printable
from cochange.common.output import write_text
from cochange.common.public import public
from cochange.common.schemas import make_table
from cochange.common.sources import locate
from cochange.common.summaries import facts_html
from cochange.common.textfiles import read_text
from cochange.common.wording import counted
from perfmodel.link.sources.map_format import MapContents, format_map, parse_map
from perfmodel.link.sources.rules import Rule

SUFFIX = ".map.toml"
MAX_CHARACTERS = 4 * 2**20
CANDIDATES = {
    "rule": "str",
    "chosen": "bool",
    "path": "str",
    "function": "str",
    "line": "Int64",
    "evidence": "str",
}


@dataclass(frozen=True, repr=False)
class OperatorMap:
    """Which source files each call runs through. Make one with `read_map` or `map_operators`.

    Parameters
    ----------
    rules
        A call gets the files of every rule that it matches.
    note
        A caveat, which is shown with every result that rests on this map.
    revisions
        For each repository's name, the commit that the map's line numbers are of.
    name
        What messages call the map.
    notes
        What a search could not read.

    Examples
    --------
    >>> import perfmodel as pm
    >>> pm.read_map("example:zendnn").candidates["path"][0]
    'zentorch/src/cpu/cpp/Matmul.cpp'
    """

    rules: tuple[Rule, ...]
    note: str = ""
    revisions: Mapping[str, str] = field(default_factory=dict)
    name: str = field(default="the map", compare=False)
    notes: tuple[str, ...] = field(default=(), compare=False)

    def with_notes(self, notes: tuple[str, ...]) -> OperatorMap:
        """The same map with these notes in place of its own."""
        return replace(self, notes=notes)

    @property
    def candidates(self) -> pd.DataFrame:
        """Each rule's files, then its runners-up, best first.

        The columns are rule, chosen (false for a runner-up), path, function, line and evidence.
        """
        rows = []
        for rule in self.rules:
            for target in rule.files:
                rows.append({"rule": str(rule), "chosen": True, **asdict(target)})
            for target in rule.others:
                rows.append({"rule": str(rule), "chosen": False, **asdict(target)})
        return make_table(CANDIDATES, rows or None)

    def to_toml(self) -> str:
        """The text of the map file. Runners-up are comments."""
        return format_map(MapContents(self.rules, self.note, self.revisions))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the map file."""
        write_text(path, self.to_toml())

    def _facts(self) -> list[tuple[str, str]]:
        facts = []
        if self.note:
            facts.append(("Note", self.note))
        for rule in self.rules:
            files = ", ".join(target.path for target in rule.files)
            facts.append((str(rule), files or "no file"))
        return facts

    def __repr__(self) -> str:
        facts = [printable(f"  {rule}: {files}") for rule, files in self._facts()]
        return "\n".join([f"OperatorMap of {counted(len(self.rules), 'rule')}", *facts])

    def _repr_html_(self) -> str:
        return facts_html("OperatorMap", self._facts())


MapSource = OperatorMap | str | os.PathLike[str]


@public
def read_map(source: MapSource) -> OperatorMap:
    """Read a map file, which says what source files each call runs through.

    Parameters
    ----------
    source
        A TOML file of up to 4 MB, as docs/profiles.md describes it, or ``example:NAME``. An
        `OperatorMap` is returned as it is.

    Returns
    -------
    OperatorMap
        For the ``map`` argument of `link_owners` or `report`.

    Examples
    --------
    >>> import perfmodel as pm
    >>> sorted(pm.read_map("example:zendnn").revisions)
    ['ZenDNN', 'blis', 'zentorch']
    """
    if isinstance(source, OperatorMap):
        return source
    path, given, name = locate(source, example=SUFFIX)
    rules, note, revisions = parse_map(read_text(path, limit=MAX_CHARACTERS), given)
    return OperatorMap(rules, note=note, revisions=revisions, name=name)
