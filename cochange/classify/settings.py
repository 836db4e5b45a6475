"""The user's corrections: a repository's cochange.toml, and what `configure` adds to it.

Each is one `Layer`. Layers are applied in order, so the later one wins, and so does the later rule
within a layer.
"""

from __future__ import annotations

import difflib
import functools
import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import filterfalse

import numpy as np
import pandas as pd

from cochange.classify.hash_lists import HASH, read_hashes, starts_with_any
from cochange.code.paths import Verdict
from cochange.common.errors import CochangeError
from cochange.common.patterns import Searcher, expression, matches
from cochange.common.settings_files import MOST_CHARACTERS, parse_toml
from cochange.history import History, Source
from cochange.mining.checked_in import is_list_of_fixes

FILE_NAME = "cochange.toml"
ROLES = (
    *("code", "test", "docs", "example", "other"),
    *("lock file", "generated", "vendored", "changelog", "translation", "binary"),
)
CHORES = ("release", "dependencies", "formatting", "comments", "move", "housekeeping", "automated")
KINDS = ("change", "fix", "performance", "merge", *CHORES)
_KINDS_OF_FIXES = {"performance": "performance", "bug": "fix"}


@dataclass(frozen=True)
class Layer:
    """One set of corrections. The manual's page on settings explains each field."""

    origin: str  # as a reason names it
    source: Source | None  # the repository that it is checked into, and is limited to
    roles: Mapping[str, list[str]]
    kinds: Mapping[str, list[str]]
    fixes: Mapping[str, list[str]]
    skip: Mapping[str, list[str]]
    accept: list[list[str]]
    bots: list[str]
    import_layers: list[list[str]]  # the key "layers": the globs of each, from the top down

    def matching_paths(self, paths: list[str], globs: list[str]) -> np.ndarray:
        """Which of a History's paths match. A checked-in glob starts at its repository's top."""
        if self.source is None:
            return matches(paths, globs)
        inside = np.array([path.startswith(self.source.prefix) for path in paths], bool)
        return inside & matches(map(self.source.path_in_repository, paths), globs)

    def own_commits(self, commits: pd.DataFrame) -> np.ndarray:
        """Which commits the layer has a say over."""
        if self.source is None or not self.source.prefix:
            return np.ones(len(commits), bool)
        return (commits["repository"] == self.source.name).to_numpy(bool)


@dataclass(frozen=True)
class Settings:
    """All the corrections to one History."""

    layers: tuple[Layer, ...]

    def role_overrides(self, paths: list[str]) -> Iterator[tuple[Verdict, np.ndarray]]:
        """Each role that is set, with a mask of the paths that get it."""
        for layer in self.layers:
            for role, globs in layer.roles.items():
                yield Verdict(role, f"set by {layer.origin}"), layer.matching_paths(paths, globs)

    def kind_overrides(self, commits: pd.DataFrame) -> Iterator[tuple[Verdict, np.ndarray]]:
        """Each kind that is set, with a mask of the commits that get it."""
        for layer in self.layers:
            for kind, patterns in layer.kinds.items():
                matched = matching_commits(commits, patterns) & layer.own_commits(commits)
                yield Verdict(kind, f"set by {layer.origin}"), matched

    def fix_rules(self, history: History) -> Iterator[tuple[Verdict, np.ndarray, np.ndarray]]:
        """Each kind of fix with a rule, its commits, and all that the rule has a say over.

        The hash of a pull request's merge stands for its commits.
        """
        commits, grouping = history.commits, history.grouping
        for layer in self.layers:
            for kind, entries in layer.fixes.items():
                hashes = set(filter(HASH.fullmatch, entries))
                matched = matching_commits(commits, list(filterfalse(HASH.fullmatch, entries)))
                matched |= starts_with_any(commits["hash"], hashes)
                merges = commits["hash"][matched & (commits["parents"] > 1)]
                matched[grouping["commit"][grouping["change"].isin(merges)]] = True
                ruled = layer.own_commits(commits)
                verdict = Verdict(_KINDS_OF_FIXES[kind], "it is among the fixes of the settings")
                yield verdict, matched & ruled, ruled

    def accepted(self, firsts: Collection[str], seconds: Collection[str]) -> np.ndarray:
        """Whether each pair of paths is known and wanted, in either order."""
        result = np.zeros(len(firsts), bool)
        if not any(layer.accept for layer in self.layers):
            return result
        codes, distinct = pd.factorize(np.array([*firsts, *seconds], object))
        a, b = np.split(codes, 2)
        for layer in self.layers:
            for globs in layer.accept:
                one, other = (layer.matching_paths(distinct.tolist(), [glob]) for glob in globs)
                result |= (one[a] & other[b]) | (other[a] & one[b])
        return result

    def accepts(self, first: str, second: str) -> bool:
        """`accepted` of one pair."""
        return bool(self.accepted([first], [second])[0])


def matching_commits(commits: pd.DataFrame, patterns: list[str]) -> np.ndarray:
    """Which commits have a message that matches a pattern, or a hash that starts with one."""
    matched = np.zeros(len(commits), bool)
    messages = (commits["subject"] + "\n" + commits["body"]).tolist()
    searcher = Searcher()
    for pattern in patterns:
        if HASH.fullmatch(pattern) and commits["hash"].str.startswith(pattern).any():
            matched |= commits["hash"].str.startswith(pattern).to_numpy(bool)
        else:
            hits = searcher.search(expression(pattern, re.IGNORECASE | re.MULTILINE), messages)
            matched |= np.array(list(map(bool, hits)), bool)
    return matched


def known_name(name: str, known: Collection[str], what: str) -> str:
    """The name as we spell it. An unknown one is refused, with the closest."""
    plain = re.sub("[-_]", " ", name.strip().lower())
    if plain in known:
        return plain
    close = difflib.get_close_matches(plain, known, n=1)
    advice = f"Did you mean {close[0]!r}?" if close else f"Choose from {', '.join(known)}."
    raise CochangeError(f"There is no {what} {name!r}. {advice}")


def _strings(value: object, key: str) -> list[str]:
    values = [value] if isinstance(value, str) else value
    if not isinstance(values, list) or not all(isinstance(one, str) and one for one in values):
        raise CochangeError(f'{key} must be a list of texts, such as ["a", "b"], none empty.')
    return values


def _section(value: object, key: str, known: Collection[str], what: str) -> dict[str, list[str]]:
    if not isinstance(value, dict):
        raise CochangeError(f"{key} must be a section that starts with [{key}].")
    for name in value.keys() & {"accept", "bots", "layers"}:
        raise CochangeError(f"{name} must stand above the first section, not in [{key}].")
    return {
        known_name(name, known, what): _strings(listed, f"{key}.{name}")
        for name, listed in value.items()
    }


def _pairs(value: object) -> list[list[str]]:
    if not isinstance(value, list) or not all(
        isinstance(pair, list) and len(pair) == 2 for pair in value
    ):
        raise CochangeError('accept must be a list of pairs, such as [["a.c", "b.py"]].')
    return [_strings(pair, "A pair in accept") for pair in value]


def _import_layers(value: object) -> list[list[str]]:
    if not isinstance(value, list) or len(value) == 1:
        raise CochangeError('layers must list two or more, from the top down: ["ui/", "core/"].')
    return [_strings(globs, "Each of the layers") for globs in value]


def _checked_layer(fields: Mapping[str, object], origin: str, source: Source | None) -> Layer:
    # The last is perfmodel's.
    keys = ("roles", "kinds", "fixes", "skip", "accept", "bots", "layers", "benchmarks")
    given = {known_name(key, keys, "setting"): value for key, value in fields.items()}
    layer = Layer(
        origin=origin,
        source=source,
        roles=_section(given.get("roles", {}), "roles", ROLES, "role"),
        kinds=_section(given.get("kinds", {}), "kinds", KINDS, "kind"),
        fixes=_section(given.get("fixes", {}), "fixes", _KINDS_OF_FIXES, "kind of fix"),
        skip=_section(given.get("skip", {}), "skip", ("kinds", "messages", "authors"), "filter"),
        accept=_pairs(given.get("accept", [])),
        bots=_strings(given.get("bots", []), "bots"),
        import_layers=_import_layers(given.get("layers", [])),
    )
    for globs in [*layer.roles.values(), *layer.accept, *layer.import_layers]:
        matches([], globs)
    for patterns in [*layer.kinds.values(), layer.skip.get("messages", [])]:
        for pattern in patterns:
            expression(pattern)
    for patterns in layer.fixes.values():
        for pattern in filterfalse(HASH.fullmatch, patterns):
            expression(pattern)
    for kind in layer.skip.get("kinds", []):
        known_name(kind, (*KINDS, "chore"), "kind")
    return layer


def make_layer(fields: Mapping[str, object], origin: str, source: Source | None = None) -> Layer:
    """A layer from the keys of a cochange.toml. A fault is refused, naming ``origin``."""
    try:
        return _checked_layer(fields, origin, source)
    except CochangeError as error:
        raise CochangeError(f"In {origin}: {error}") from None


def with_lists_read(
    fields: dict[str, object], origin: str, read: Callable[[str], str]
) -> dict[str, object]:
    """The keys of a settings file, with hashes in the place of each list that it names."""

    def spelled_out(entry: str) -> list[str]:
        return read_hashes(read(entry), entry) if is_list_of_fixes(entry) else [entry]

    if "fixes" in fields:
        fields["fixes"] = {
            kind: [one for entry in entries for one in spelled_out(entry)]
            for kind, entries in make_layer(fields, origin).fixes.items()
        }
    return fields


def _checked_in_list(source: Source, name: str) -> str:
    text = json.loads(source.fix_lists or "{}").get(name)
    if text is None or len(text) > MOST_CHARACTERS:
        raise CochangeError(
            f"{FILE_NAME} names {name}, which must be committed beside it, and hold at most "
            f"{MOST_CHARACTERS:,} characters."
        )
    return text


@functools.lru_cache(maxsize=8)
def _settings(sources: tuple[Source, ...], added: tuple[str, ...]) -> Settings:
    layers = []
    for source in sources:
        if source.settings:
            origin = source.prefix + FILE_NAME
            read = functools.partial(_checked_in_list, source)
            fields = with_lists_read(parse_toml(source.settings, origin), origin, read)
            layers.append(make_layer(fields, origin, source))
    for text in added:
        origin, fields = json.loads(text)
        layers.append(make_layer(fields, origin))
    return Settings(tuple(layers))


def settings_of(history: History) -> Settings:
    """The corrections that apply to a History."""
    return _settings(history.provenance.sources, history.provenance.settings)
