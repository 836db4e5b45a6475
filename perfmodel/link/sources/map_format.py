"""The map file's format, which is TOML: writing it, and reading it with every entry checked."""

from __future__ import annotations

import difflib
import json
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import NamedTuple, NoReturn

from cochange.common.errors import CochangeError
from perfmodel.link.sources.rules import SIZE_CONDITION, SIZE_KEYS, TEXT_KEYS, Rule, Target
from perfmodel.text_cleanup import clean_text

VERSION = 1

_HEADER = (
    "# Which source files each call runs through. "
    "Edit it, and give it to link or report as the map.\n"
    "# A call gets the files of every rule that it matches, "
    "and its time is split among them by weight (1 unless given).\n"
)
_TARGET_DEFAULTS = asdict(Target(path=""))
_LAST_LINE = 2**31 - 1
_LEAST_WEIGHT = 1e-12
_MOST_WEIGHT = 1e12
# Controls, line separators and marks of direction, which JSON would write as they are.
_INVISIBLE = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


class MapContents(NamedTuple):
    """What a map file holds."""

    rules: tuple[Rule, ...]
    note: str
    revisions: Mapping[str, str]


def format_map(contents: MapContents) -> str:
    """The text of a map file. Runners-up are comments."""
    lines = [_HEADER, f"version = {VERSION}"]
    if contents.note:
        lines.append(f"note = {_toml(contents.note)}")
    if contents.revisions:
        lines += ["", "[revisions]"]
        for name, commit in contents.revisions.items():
            lines.append(f"{_toml(name)} = {_toml(commit)}")
    for rule in contents.rules:
        lines += ["", *_rule_lines(rule)]
    return "\n".join(lines) + "\n"


def _rule_lines(rule: Rule) -> list[str]:
    lines = ["[[rule]]"]
    for key, alternatives in rule.when.items():
        value = alternatives[0] if len(alternatives) == 1 else alternatives
        lines.append(f"{key} = {_toml(value)}")
    lines.append("files = [")
    lines += [f"  {_inline_table(target)}," for target in rule.files]
    lines += [f"  # {_inline_table(target)}," for target in rule.others]
    lines.append("]")
    return lines


def _inline_table(target: Target) -> str:
    entries = [
        f"{key} = {_toml(value)}"
        for key, value in asdict(target).items()
        if value != _TARGET_DEFAULTS[key]
    ]
    return "{ " + ", ".join(entries) + " }"


def _toml(value: object) -> str:
    """A string, number or list as TOML, which spells them as JSON does."""
    text = json.dumps(value, ensure_ascii=False)
    return _INVISIBLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def parse_map(text: str, file_name: str) -> MapContents:
    """The contents of a map file's text. A fault is refused with the file's name and its place."""
    try:
        return _contents(_load_toml(text))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        cause = "it nests too deeply" if isinstance(error, RecursionError) else error
        raise CochangeError(
            f"{file_name} is not a map file, which is TOML: {cause}. "
            "`python -m perfmodel map` writes one to start from."
        ) from None
    except CochangeError as error:
        raise CochangeError(f"In {file_name}, {error}") from None


def _load_toml(text: str) -> dict[str, object]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:  # perhaps pasted from a page, with its fence and its spaces
        return tomllib.loads(clean_text(text))


def _contents(document: dict[str, object]) -> MapContents:
    version = document.get("version", VERSION)
    if version not in (VERSION, str(VERSION)):
        raise CochangeError(
            f"the version is {version!r}, and this release reads version {VERSION}. "
            "Upgrade cochange."
        )
    _require_known_keys(document, ("version", "note", "revisions", "rule"), "the top level")

    tables = document.get("rule")
    if not isinstance(tables, list) or not _is_list_of(dict, tables):
        raise CochangeError(
            'there is no rule. Write [[rule]], then operator = "name" and files = ["path"].'
        )
    note = document.get("note", "")
    if not isinstance(note, str):
        raise CochangeError("the note is not text. Put it in quotes.")
    revisions = document.get("revisions", {})
    if not isinstance(revisions, dict) or not all(
        isinstance(commit, str) for commit in revisions.values()
    ):
        raise CochangeError(
            'the revisions are not a table of text. Write [revisions], then name = "commit".'
        )
    rules = [_rule(table, f"rule {number}") for number, table in enumerate(tables, start=1)]
    return MapContents(tuple(rules), note, revisions)


def _rule(table: dict[str, object], where: str) -> Rule:
    _require_known_keys(table, (*TEXT_KEYS, *SIZE_KEYS, "files"), where)
    conditions = {key: value for key, value in table.items() if key != "files"}
    if not conditions:
        raise CochangeError(
            f'{where} names no calls. Add operator = "name", or operator = "*" for all.'
        )
    if "files" not in table:
        raise CochangeError(f'{where} has no files. Add files = ["path"].')
    when = {key: _alternatives(key, value, where) for key, value in conditions.items()}
    files = [_target(entry, f"a file of {where}") for entry in _as_list(table["files"])]
    return Rule(when, tuple(files))


def _alternatives(key: str, written: object, where: str) -> tuple[str, ...]:
    """The values that one key of a rule allows."""
    values = _as_list(written)
    if key in SIZE_KEYS:
        if not values or not all(SIZE_CONDITION.fullmatch(str(value)) for value in values):
            raise CochangeError(
                f'{key} of {where} is {written!r}. Write a size such as 1, or "> 1".'
            )
    elif not _is_list_of(str, values):
        raise CochangeError(
            f"{key} of {where} is {written!r}. Write a name in quotes, or a list of names."
        )
    return tuple(str(value).strip() for value in values)


def _target(entry: object, where: str) -> Target:
    table = entry if isinstance(entry, dict) else {"path": entry}
    _require_known_keys(table, list(_TARGET_DEFAULTS), where)
    target = Target(**(_TARGET_DEFAULTS | table))

    def refuse(key: str, remedy: str) -> NoReturn:
        raise CochangeError(f"the {key} of {where} is {getattr(target, key)!r}. Write {remedy}.")

    if not isinstance(target.path, str) or not target.path.strip():
        refuse("path", "a path in quotes")
    if not isinstance(target.function, str):
        refuse("function", "a name in quotes")
    if not isinstance(target.evidence, str):
        refuse("evidence", "text in quotes")
    # type() and not isinstance(), for which true and false are integers.
    if target.line is not None and not (type(target.line) is int and 0 < target.line <= _LAST_LINE):
        refuse("line", "a line number")
    if not (type(target.weight) in (int, float) and _LEAST_WEIGHT <= target.weight <= _MOST_WEIGHT):
        refuse("weight", "a number above 0")
    return target


def _require_known_keys(table: Mapping[str, object], known: Sequence[str], where: str) -> None:
    for key in table:
        if key not in known:
            near = difflib.get_close_matches(key.lower(), known, n=1)
            advice = f"Write {near[0]!r}, if that is meant" if near else f"Use {', '.join(known)}"
            raise CochangeError(f"{where} has the unknown key {key!r}. {advice}.")


def _as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _is_list_of(kind: type, values: Sequence[object]) -> bool:
    """Whether there is at least one value, and all are of this type."""
    return bool(values) and all(isinstance(value, kind) for value in values)
