"""The map file: rules, in TOML, that say which source files a call runs through."""

from __future__ import annotations

import difflib
import fnmatch
import json
import operator
import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cochange.common.errors import CochangeError, counted
from cochange.common.examples import PREFIX, example_path
from cochange.common.output import write_text
from cochange.common.schemas import make_table
from cochange.common.summaries import facts_html
from cochange.common.tables import printable
from cochange.common.textfiles import read_text
from perfmodel.text_cleanup import clean_text

VERSION = 1
SUFFIX = ".map.toml"
MAX_CHARACTERS = 4 * 2**20
TEXT_KEYS = ("operator", "kind", "implementation", "code_path", "dtype", "library", "device")
SIZE_KEYS = ("batch", "m", "n", "k")
CANDIDATES = {
    "rule": "str",
    "chosen": "bool",
    "path": "str",
    "function": "str",
    "line": "Int64",
    "evidence": "str",
}

_COMPARISON = re.compile(r"\s*(<=|>=|<|>|==|=|)\s*(\d{1,18})\s*")
_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_HEADER = """\
# Which source files each call runs through. Edit it, and pass it to link or report with --map.
# A call gets the files of every rule that it matches, and its time is split among them by weight (1 unless given).
"""


@dataclass(frozen=True)
class Target:
    """A file, or a gitignore-style pattern of files, and where in it the operator is."""

    path: str
    function: str = ""
    line: int | None = None
    weight: float = 1
    evidence: str = ""


@dataclass(frozen=True)
class Rule:
    """Calls that match every entry of ``when`` run through ``files``. ``others`` are a search's runners-up."""

    when: Mapping[str, tuple[str, ...]]
    files: tuple[Target, ...]
    others: tuple[Target, ...] = ()

    def __str__(self) -> str:
        return ", ".join(f"{key} {' or '.join(values)}" for key, values in self.when.items())

    def matches(self, calls: pd.DataFrame) -> np.ndarray:
        """Whether the rule covers each row."""
        tests = [
            np.logical_or.reduce([fits(calls[key], v) for v in values])
            for key, values in self.when.items()
        ]
        return np.logical_and.reduce(tests)


def fits(column: pd.Series, wanted: str) -> np.ndarray:
    """Whether each value is the one wanted: by ``*`` and ``?`` for names, and by comparison for sizes."""
    if column.name in SIZE_KEYS and (parts := _COMPARISON.fullmatch(wanted)):
        return (
            _COMPARE.get(parts[1], operator.eq)(column, int(parts[2])).fillna(False).to_numpy(bool)
        )
    if "*" not in wanted and "?" not in wanted:
        return (column == wanted).to_numpy(bool)
    pattern = wanted.replace("[", "[[]")
    return column.isin(
        [name for name in column.dropna().unique() if fnmatch.fnmatchcase(name, pattern)]
    ).to_numpy()


@dataclass(frozen=True, repr=False)
class OperatorMap:
    """Which source files each call runs through. Make one with `read_map` or `map_operators`."""

    rules: tuple[Rule, ...]
    note: str = ""  # a caveat, shown with every result that rests on this map
    revisions: Mapping[str, str] = field(
        default_factory=dict
    )  # repository → the commit that its lines are of
    name: str = field(default="the map", compare=False)

    @property
    def candidates(self) -> pd.DataFrame:
        """Each rule's files with their evidence, then its runners-up, best first."""
        rows = [
            {"rule": str(rule), "chosen": chosen, **asdict(target)}
            for rule in self.rules
            for chosen, targets in [(True, rule.files), (False, rule.others)]
            for target in targets
        ]
        return make_table(CANDIDATES, rows or None)

    def to_toml(self) -> str:
        """The text of the map file. Runners-up are comments."""
        lines = [
            _HEADER,
            f"version = {VERSION}",
            *([f"note = {_toml(self.note)}"] if self.note else []),
        ]
        if self.revisions:
            lines += [
                "",
                "[revisions]",
                *(f"{_toml(name)} = {_toml(rev)}" for name, rev in self.revisions.items()),
            ]
        for rule in self.rules:
            lines += [
                "",
                "[[rule]]",
                *(f"{key} = {_toml(v[0] if len(v) == 1 else v)}" for key, v in rule.when.items()),
            ]
            lines += ["files = [", *(f"  {_inline(target)}," for target in rule.files)]
            lines += [*(f"  # {_inline(target)}," for target in rule.others), "]"]
        return "\n".join(lines) + "\n"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the map file."""
        write_text(path, self.to_toml())

    def _facts(self) -> list[tuple[str, str]]:
        rules = [
            (str(rule), ", ".join(target.path for target in rule.files) or "no file")
            for rule in self.rules
        ]
        return [("Note", self.note)] * bool(self.note) + rules

    def __repr__(self) -> str:
        facts = (printable(f"  {rule}: {files}") for rule, files in self._facts())
        return "\n".join([f"OperatorMap of {counted(len(self.rules), 'rule')}", *facts])

    def _repr_html_(self) -> str:
        return facts_html("OperatorMap", self._facts())


MapSource = OperatorMap | str | os.PathLike[str]


def _toml(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return re.sub(
        "[\x7f-\x9f\u2028-\u202e\u2066-\u2069]", lambda found: f"\\u{ord(found[0]):04x}", text
    )


def _inline(target: Target) -> str:
    defaults = asdict(Target(""))
    return (
        "{ "
        + ", ".join(f"{k} = {_toml(v)}" for k, v in asdict(target).items() if v != defaults[k])
        + " }"
    )


def read_map(source: MapSource) -> OperatorMap:
    """Read a map file, or ``example:NAME``."""
    if isinstance(source, OperatorMap):
        return source
    given = os.fspath(source)
    is_example = given.startswith(PREFIX)
    text = read_text(example_path(given, SUFFIX) if is_example else given, limit=MAX_CHARACTERS)
    try:
        return _parse(_document(text), given if is_example else Path(given).name)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        cause = "it nests too deeply" if isinstance(error, RecursionError) else error
        raise CochangeError(
            f"{given} is not a map file, which is TOML: {cause}. `python -m perfmodel map` writes one to start from."
        ) from None
    except CochangeError as error:
        raise CochangeError(f"In {given}, {error}") from None


def _document(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:  # perhaps pasted from a page, with its fence and its spaces
        return tomllib.loads(clean_text(text))


def _require_known(table: Mapping[str, Any], known: Iterable[str], where: str) -> None:
    known = list(known)
    for key in table:
        if key not in known:
            near = difflib.get_close_matches(key.lower(), known, n=1)
            advice = f"Write {near[0]!r}, if that is meant" if near else f"Use {', '.join(known)}"
            raise CochangeError(f"{where} has the unknown key {key!r}. {advice}.")


def _parse(document: dict[str, Any], name: str) -> OperatorMap:
    version = document.get("version", VERSION)
    if version not in (VERSION, str(VERSION)):
        raise CochangeError(
            f"the version is {version!r}, and this release reads version {VERSION}. Upgrade cochange."
        )
    _require_known(document, ("version", "note", "revisions", "rule"), "the top level")
    rules, note, revisions = (
        document.get("rule"),
        document.get("note", ""),
        document.get("revisions", {}),
    )
    if (
        not rules
        or not isinstance(rules, list)
        or not all(isinstance(rule, dict) for rule in rules)
    ):
        raise CochangeError(
            'there is no rule. Write [[rule]], then operator = "name" and files = ["path"].'
        )
    if not isinstance(note, str):
        raise CochangeError("the note is not text. Put it in quotes.")
    if not isinstance(revisions, dict) or not all(
        isinstance(commit, str) for commit in revisions.values()
    ):
        raise CochangeError(
            'the revisions are not a table of text. Write [revisions], then name = "commit".'
        )
    return OperatorMap(
        tuple(_rule(rule, f"rule {at}") for at, rule in enumerate(rules, 1)), note, revisions, name
    )


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _rule(table: dict[str, Any], where: str) -> Rule:
    _require_known(table, (*TEXT_KEYS, *SIZE_KEYS, "files"), where)
    when = {key: _listed(value) for key, value in table.items() if key != "files"}
    if not when:
        raise CochangeError(
            f'{where} names no calls. Add operator = "name", or operator = "*" for all.'
        )
    if "files" not in table:
        raise CochangeError(f'{where} has no files. Add files = ["path"].')
    for key, values in when.items():
        if key in SIZE_KEYS and not (
            values and all(_COMPARISON.fullmatch(str(value)) for value in values)
        ):
            raise CochangeError(
                f'{key} of {where} is {table[key]!r}. Write a size such as 1, or "> 1".'
            )
        if key in TEXT_KEYS and not (values and all(isinstance(value, str) for value in values)):
            raise CochangeError(
                f"{key} of {where} is {table[key]!r}. Write a name in quotes, or a list of names."
            )
    return Rule(
        {key: tuple(str(value).strip() for value in values) for key, values in when.items()},
        tuple(_target(entry, f"a file of {where}") for entry in _listed(table["files"])),
    )


def _target(entry: object, where: str) -> Target:
    table = entry if isinstance(entry, dict) else {"path": entry}
    _require_known(table, asdict(Target("")), where)
    target = Target(**{"path": "", **table})
    for key, sound, remedy in [
        ("path", isinstance(target.path, str) and target.path.strip(), "a path in quotes"),
        ("function", isinstance(target.function, str), "a name in quotes"),
        ("evidence", isinstance(target.evidence, str), "text in quotes"),
        (
            "line",
            target.line is None or (type(target.line) is int and 0 < target.line < 2**31),
            "a line number",
        ),
        (
            "weight",
            type(target.weight) in (int, float) and 1e-12 <= target.weight <= 1e12,
            "a number above 0",
        ),
    ]:
        if not sound:
            raise CochangeError(
                f"the {key} of {where} is {getattr(target, key)!r}. Write {remedy}."
            )
    return target
