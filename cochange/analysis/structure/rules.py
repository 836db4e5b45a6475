"""Which imports lie in a cycle, and which go against the layers.

By default the modules are siblings: an import joins the two entries of the deepest folder that
holds both of its files. So every level of the tree is judged, and no depth need be chosen.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cochange.analysis.structure.tangles import first_of_each_tangle
from cochange.classify.settings import Layer, Settings
from cochange.code.imports import Dependency, ImportGraph, language_of
from cochange.code.imports.index import shared_folder
from cochange.code.imports.links import PLAIN
from cochange.code.paths import is_front
from cochange.common.membership import is_among
from cochange.common.notes import note, warn
from cochange.common.schemas import make_table
from cochange.common.wording import counted
from cochange.reshape.components import OTHER, Components, component_names

DEPENDENCIES = {"source": "str", "target": "str", "kind": "str", "line": "Int64"}
PROBLEMS = {
    "problem": "str",
    **DEPENDENCIES,
    "source_module": "str",
    "target_module": "str",
    "group": "str",
}
_SHELF_OF_GO = re.compile(r"(?:(?:internal|pkg)/)+(?=.*/[^/]*\.go$)")  # of separate packages


def dependency_table(graph: ImportGraph, paths: Collection[str]) -> pd.DataFrame:
    """The firm imports of these files."""
    rows = [row for path in sorted(paths) for row in graph.dependencies(path)]
    table = make_table(DEPENDENCIES, pd.DataFrame(rows, columns=list(Dependency._fields)))
    if lacking := [path for path in paths if language_of(path) and not graph.can_read(path)]:
        warn(f"Not checked: {counted(len(lacking), 'file')} whose contents the clone lacks.")
    unsure = table["source"][table["target"].isna()]
    if len(unsure):
        note(
            f"Not judged: imports that could mean several files, in {counted(len(unsure), 'file')} "
            f"such as {unsure.iloc[0]}."
        )
    return table[table["target"].notna()]


def with_imported(imports: pd.DataFrame) -> pd.DataFrame:
    """With what each import names: its target, or in Go the target's package."""
    return imports.assign(imported=imports["target"].str.replace(r"[^/]*\.go$", "", regex=True))


def once_each(table: pd.DataFrame) -> pd.DataFrame:
    """Of the rows for the files of one imported package, the first."""
    return table[~with_imported(table).filter(["group", "source", "imported"]).duplicated()]


def files_are_modules(path: str) -> bool:
    """Whether its language loads files in turn. In others they refer to each other freely."""
    return language_of(path) in ("Python", "JavaScript")


def _siblings(source: str, target: str) -> tuple[str, str]:
    """The two entries, files or folders with their slash, at which two paths part."""
    shared = len(shared_folder(source, target))

    def entry(path: str) -> str:
        shelf = _SHELF_OF_GO.match(path, shared)
        return path[: path.find("/", shelf.end() if shelf else shared) + 1 or None]

    return entry(source), entry(target)


def _presents(source: str, target: str) -> bool:
    """Whether the source is a package's front, such as its __init__.py, and the target in it."""
    return is_front(source) and target.startswith(source[: source.rfind("/") + 1])


def _cycle_names(sources: pd.Series, targets: pd.Series) -> pd.Series:
    """For each edge, the first module of the cycle that it lies in; missing if it is in none."""
    nodes, names = pd.concat([sources, targets]).factorize(sort=True)
    starts, ends = np.split(nodes, 2)
    first = first_of_each_tangle(len(names), starts.tolist(), ends.tolist())
    found = pd.Series(names[first[starts]], sources.index)
    return found.where(first[starts] == first[ends])


def _places(settings: Layer, paths: list[str]) -> np.ndarray:
    """Each path's place among the layers, or -1. Where layers overlap, the smaller one has it."""

    def members(globs: list[str]) -> np.ndarray:
        # "ui/" is the folder at the top if there is one, and not also core/ui/.
        at_top = [f"/{glob}" for glob in globs]
        return settings.matching_paths(
            paths,
            [
                top if glob.endswith("/") and settings.matching_paths(paths, [top]).any() else glob
                for glob, top in zip(globs, at_top, strict=True)
            ],
        )

    masks = list(map(members, settings.import_layers))
    places = np.full(len(paths), -1)
    for place in sorted(range(len(masks)), key=lambda place: -masks[place].sum()):
        places[masks[place]] = place
    return places


@dataclass(frozen=True, kw_only=True)
class Rules:
    """What the imports of one revision are held to."""

    settings: Settings
    paths: Collection[str]  # all files
    code: Collection[str]  # those that are source code, and no tests, examples or generated files
    depth: int | None = None
    components: Components | None = None
    all_imports: bool = False

    def problems(self, imports: pd.DataFrame) -> pd.DataFrame:
        """The rows of a `dependency_table` that break a rule, with the columns of `PROBLEMS`."""
        imports = imports[is_among(imports["target"], self.paths)]
        is_accepted = self.settings.accepted(imports["source"], imports["target"])
        if is_accepted.any():
            note(f"Not judged: {counted(is_accepted.sum(), 'import')} between accepted pairs.")
        imports = imports[~is_accepted]
        found = [self._breaches(imports, settings) for settings in self.layered_settings]
        return make_table(PROBLEMS, pd.concat([*found, self._cycles(imports)]))

    @property
    def layered_settings(self) -> list[Layer]:
        """The settings whose layers hold: the last that were added, or else each repository's."""
        layered = [layer for layer in self.settings.layers if layer.import_layers]
        return layered[-1:] if layered and layered[-1].source is None else layered

    def between_modules(self, imports: pd.DataFrame) -> pd.DataFrame:
        """The imports that can make a cycle, with source_module and target_module."""
        kept = is_among(imports["source"], self.code) & is_among(imports["target"], self.code)
        imports = imports[kept & (self.all_imports | (imports["kind"] == PLAIN))]
        ends = list(zip(imports["source"].tolist(), imports["target"].tolist(), strict=True))
        counts = np.array([not _presents(*pair) for pair in ends], bool)
        if self.depth is None and self.components is None:
            folders = {posixpath.dirname(path) for path in self.code}

            def placed(path: str) -> str:  # Rust's net.rs is the front of net/
                folder = path.removesuffix(".rs")
                return f"{folder}/mod.rs" if folder in folders else path

            modules = [_siblings(placed(source), placed(target)) for source, target in ends]
            counts &= np.array(
                [
                    files_are_modules(source) or a[-1] == b[-1] == "/"
                    for (source, _), (a, b) in zip(ends, modules, strict=True)
                ],
                bool,
            )
        else:
            both = pd.concat([imports["source"], imports["target"]])
            names = component_names(both, depth=self.depth or 1, components=self.components)
            modules = list(zip(names[: len(ends)], names[len(ends) :], strict=True))
            counts &= np.array([a != b and OTHER not in (a, b) for a, b in modules], bool)
        named = pd.DataFrame(modules, imports.index, ["source_module", "target_module"], "str")
        return imports.join(named)[counts]

    def _cycles(self, imports: pd.DataFrame) -> pd.DataFrame:
        edges = self.between_modules(imports)
        groups = _cycle_names(edges["source_module"], edges["target_module"])
        return edges.assign(problem="cycle", group=groups)[groups.notna()]

    def _breaches(self, imports: pd.DataFrame, settings: Layer) -> pd.DataFrame:
        paths = sorted(self.paths)
        place_of = pd.Series(_places(settings, paths), paths)
        source, target = (place_of[imports[end]].to_numpy() for end in ("source", "target"))
        goes_up = (target >= 0) & (target < source)
        prefix = settings.source.prefix if settings.source else ""
        names = np.array([prefix + " ".join(globs) for globs in settings.import_layers], object)
        for place in sorted(set(place_of) - set(place_of[sorted(self.code)]) - {-1}):
            note(f"The layer {names[place]} holds no source code, so its imports are not judged.")
        lower, upper = names[source[goes_up]], names[target[goes_up]]
        return imports[goes_up].assign(
            problem="layer", source_module=lower, target_module=upper, group=lower + " → " + upper
        )
