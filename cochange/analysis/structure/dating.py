"""The commit that brought an import into its file.

The history of lines names the commit that wrote the importing line. That commit may only have
reworded or moved it, so the file's version before it is read. If that one has the import too, the
search goes on from there. For a new file, it goes on in the one that it was moved or split from.
"""

from __future__ import annotations

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd

from cochange.analysis.structure.respelling import is_respelling, title
from cochange.code.imports import index_of, links_in
from cochange.code.imports.index import as_text, identifiers
from cochange.code.imports.links import LOOSE, PLAIN, Link
from cochange.code.imports.rust import CRATE_ROOTS
from cochange.code.paths import stem
from cochange.common.defaults import A_GOOD_PIECE
from cochange.common.process.other_core import in_halves
from cochange.git.cache import remembered
from cochange.git.repository import Objects, decode
from cochange.git.snapshot import objects_of, read_blobs, whole_repository
from cochange.history import History, Source
from cochange.mining.details import line_history
from cochange.mining.lines.history import UNKNOWN_COMMIT, LineHistory
from cochange.mining.lines.links import COPIED, MERGED
from cochange.mining.lines.surviving import living_files

Import = tuple[str, str, str]  # source, target and kind
_TOPIC = "dated11"  # another name is due whenever the search or a reader of imports changes


def _forerunners(history: History, files: pd.DataFrame) -> pd.DataFrame:
    """The namesakes that went as these files came: moves with too many edits for git to see."""
    changes = history.changes
    added = changes[(changes["status"] == "A") & changes["file"].isin(files["file"])]
    gone = changes[(changes["status"] == "D") & changes["commit"].isin(added["commit"])]
    added, gone = (
        rows[["commit", "file"]].assign(
            name=[f"{title(path)}/{stem(path)}" for path in rows["path"]]
        )
        for rows in (added, gone)
    )
    gone = gone.drop_duplicates(["commit", "name"], keep=False)
    heirs = added.merge(files[["file", "path"]]).drop(columns="file")
    return heirs.astype({"name": "str"}).merge(gone.astype({"name": "str"}))[["file", "path"]]


def _names_through_time(history: History, paths: set[str]) -> dict[str, set[str]]:
    """All the paths that each of these living files has had, and its `_forerunners`."""
    files = history.files.loc[history.files["alive"] & history.files["path"].isin(paths)]
    files = pd.concat([files[["file", "path"]], _forerunners(history, files)])
    past = history.changes[["file", "path", "old_path"]].merge(files, on="file", suffixes=("_", ""))
    names = defaultdict(set, {path: {path} for path in paths})
    for column in ("path_", "old_path"):
        for name, path in past[[column, "path"]].dropna().drop_duplicates().to_numpy().tolist():
            names[path].add(name)
    return names


def _versions(objects: Objects, lines: LineHistory, rows: list[int]) -> Iterator[tuple[int, str]]:
    """The text that each row left its file with, where the clone holds it."""
    names = {
        row: lines.hashes[lines.row_commits[row]] + b":" + lines.paths[lines.row_paths[row]] + b"\n"
        for row in rows
        if b"\n" not in lines.paths[lines.row_paths[row]]
    }
    answers = objects.run("cat-file", "--batch-check", input=b"".join(names.values()))
    rows_by_blob = defaultdict(list)
    for row, answer in zip(names, answers.split(b"\n"), strict=False):
        if not answer.endswith(b" missing"):
            rows_by_blob[answer.split()[0]].append(row)
    for blob, content, _ in read_blobs(objects, list(rows_by_blob)):
        yield from ((row, as_text(content)) for row in rows_by_blob[blob])


class _Search:
    """Follows imports back through the history of one repository."""

    def __init__(
        self, source: Source, contents: Mapping[str, bytes | None], names: Mapping[str, set[str]]
    ) -> None:
        self.lines = line_history(source)
        self._source = source
        self._names = names
        # An old import names its target by an old path.
        former = {name: contents.get(path) for path in names for name in names[path]}
        self._index = index_of({**former, **contents, **self._go_modules(contents)})
        self._by_stem = defaultdict(list)
        for name in former:
            self._by_stem[stem(name)].append(name)
        self._links: dict[int, list[Link]] = {}

    def _go_modules(self, contents: Mapping[str, bytes | None]) -> dict[str, bytes]:
        """Each go.mod as all of its versions in one, so that its module has every name it had."""
        lines, texts = self.lines, defaultdict[str, list[str]](list)
        paths = [at for at, path in enumerate(lines.paths) if path.endswith(b"go.mod")]
        if rows := np.flatnonzero(np.isin(lines.row_paths, paths)).tolist():
            with objects_of(self._source) as objects:
                for row, text in _versions(objects, lines, rows):
                    texts[self._path_of(row)] += text.splitlines()
        return {
            path: "\n".join(dict.fromkeys(texts[path])).encode()
            for path in texts
            if path in contents
        }

    def _path_of(self, row: int) -> str:
        spelled = decode(self.lines.paths[self.lines.row_paths[row]])
        return self._source.prefix + spelled.removeprefix(self._source.subfolder)

    def first_lines(self, waiting: dict[Import, int]) -> dict[Import, int]:
        """From the line that holds each import today, the line that held it first."""
        lines, found = self.lines, {}
        with objects_of(self._source) as objects:
            while waiting:
                written = {key: self._before_merges(line) for key, line in waiting.items()}
                found.update(written)
                bases = {key: self._base_of(lines.line_rows[written[key]], key) for key in written}
                self._read(objects, set(bases.values()) - {-1} - self._links.keys())
                earlier = {key: self._line_in(bases[key], key, written[key]) for key in written}
                stuck = {key: written[key] for key in written if not earlier[key]}
                earlier.update(self._respelled(objects, stuck))
                waiting = {key: line for key, line in earlier.items() if 0 < line < written[key]}
        return found

    def _base_of(self, row: int, key: Import) -> int:
        """The version before a row's. For a new file, that of the file that it came from."""
        lines = self.lines
        if lines.row_bases[row] >= 0:
            return int(lines.row_bases[row])
        commit = lines.row_commits[row]
        beside = range(*lines.row_commits.searchsorted([commit, commit + 1]))
        own = [other for other in beside if self._path_of(other) in self._names[key[0]]]
        return int(lines.row_bases[own + self._split_from(row, beside)].max(initial=-1))

    def _split_from(self, row: int, beside: range) -> list[int]:
        """The row of a file, in a new one's folder or above, that gave up a good piece to it."""
        lines = self.lines
        added = np.arange(*lines.first_lines[lines.first_hunks[[row, row + 1]]])
        origins = lines.line_rows[lines.earlier[added[lines.links[added] == COPIED]]]
        taken = Counter(stem(self._path_of(origin)) for origin in origins)  # it may have moved
        found = []
        for other in beside:
            path = self._path_of(other)
            count = taken[stem(path)]
            if count >= A_GOOD_PIECE and self._path_of(row).startswith(posixpath.dirname(path)):
                first, end = lines.first_hunks[[other, other + 1]]  # a deletion has none
                if first == end or lines.first_removed[end] - lines.first_removed[first] >= count:
                    found.append(other)
        return found

    def _before_merges(self, line: int) -> int:
        while self.lines.links[line] == MERGED:
            line = self.lines.earlier[line]
        return line

    def _read(self, objects: Objects, rows: set[int]) -> None:
        def links_by_row(some: list[int]) -> Iterator[tuple[int, list[Link]]]:
            for row, text in _versions(objects, self.lines, some):
                links = links_in(self._path_of(row), text, self._index)
                yield row, [*links, *self._through_fronts(links, text)]

        by_path = sorted(rows, key=lambda row: (self.lines.row_paths[row], row))
        self._links.update(in_halves(links_by_row, by_path))

    def _through_fronts(self, links: list[Link], text: str) -> Iterator[Link]:
        """The links to the targets that a text names, and may take from their folder's index."""
        fronts = [(link, file) for link in links for file in link.files if stem(file) == "index"]
        words = identifiers(text) if fronts else set()
        named = [name for word in words & self._by_stem.keys() for name in self._by_stem[word]]
        for link, front in fronts:
            folder = posixpath.dirname(front) + "/"
            yield link._replace(files=[name for name in named if name.startswith(folder)])

    def _line_in(self, row: int, key: Import, later: int) -> int:
        """The oldest line with the import in a row's version of the file, or 0.

        Any link to the target will do in a line that the hunk of the ``later`` line replaced, since
        an old spelling, as in Rust's edition of 2015, may be read only as a loose one.
        """
        lines, (_, target, kind) = self.lines, key
        replaced, found = lines.replaced_by(later), []
        for link in self._links.get(row, ()):
            if not self._names[target].isdisjoint(link.files):
                line = lines.line_at(row, link.line - 1)
                if link.kind in (kind, PLAIN) or (link.kind == LOOSE and line in replaced):
                    found.append(line)
        return min(filter(None, found), default=0)

    def _respelled(self, objects: Objects, later: dict[Import, int]) -> dict[Import, int]:
        """For each, a line that its commit removed, with the same import in other words."""
        lines, found = self.lines, {}
        rows = {key: int(lines.line_rows[line]) for key, line in later.items()}
        rows = {key: row for key, row in rows.items() if lines.row_bases[row] >= 0}
        both = [*rows.values(), *lines.row_bases[list(rows.values())].tolist()]
        texts = {row: text.split("\n") for row, text in _versions(objects, lines, both)}
        for key, row in rows.items():
            base, paths = int(lines.row_bases[row]), self._names[key[1]]
            if not (row in texts and base in texts and self._was_there(paths, row)):
                continue
            new = texts[row][lines.place_of(later[key])]
            resolved = {link.line - 1 for link in self._links[base] if link.kind != LOOSE}
            for at, line in lines.removed_in(row):
                if at not in resolved and is_respelling(texts[base][at], new, paths, self._folders):
                    found[key] = line
        return found

    def _was_there(self, paths: set[str], row: int) -> bool:
        """Whether a file had one of the paths before a row's commit."""
        commit = self.lines.row_commits[row]
        return any(self._first_commits.get(path, commit) < commit for path in paths)

    @cached_property
    def _folders(self) -> set[str]:
        return identifiers(" ".join(map(posixpath.dirname, self._first_commits)))

    @cached_property
    def _first_commits(self) -> dict[str, int]:
        _, rows = np.unique(self.lines.row_paths, return_index=True)
        return {self._path_of(row): self.lines.row_commits[row] for row in rows.tolist()}


def _searched(
    history: History,
    source: Source,
    contents: Mapping[str, bytes | None],
    names: Mapping[str, set[str]],
    numbers: Mapping[Import, int],
) -> Iterator[tuple[Import, str]]:
    """The first commit of each of a source's imports, from the number of its line today."""
    search, paths = _Search(source, contents, names), history.files["path"].tolist()
    standing = {paths[file]: own for file, own in living_files(history, source, search.lines)}
    today = {
        key: standing[key[0]][number - 1]
        for key, number in numbers.items()
        if number <= len(standing.get(key[0], ()))
    }
    first = search.first_lines(today)
    commits = search.lines.commits_of(np.array(list(first.values()), "int64"))
    for key, commit in zip(first, commits, strict=True):
        if commit != UNKNOWN_COMMIT:
            yield key, search.lines.hashes[commit].decode()


def first_commits(
    history: History, contents: Mapping[str, bytes | None], imports: pd.DataFrame
) -> list[str | None]:
    """The hash for each row of source, target, kind and line. None where the clone cannot tell."""
    keys: list[Import] = list(map(tuple, imports[["source", "target", "kind"]].to_numpy().tolist()))
    numbers = dict(zip(keys, imports["line"].tolist(), strict=True))
    roots = [path for path in contents if posixpath.basename(path) in CRATE_ROOTS]
    names = _names_through_time(history, {*imports["source"], *imports["target"], *roots})
    sources = history.provenance.sources
    asked = (
        numbers,
        sorted((path, sorted(own)) for path, own in names.items()),
        sorted(contents),
        [whole_repository(source).shallow for source in sources],
    )

    def search() -> list[tuple[Import, str]]:
        found = (_searched(history, source, contents, names, numbers) for source in sources)
        return list(chain.from_iterable(found))

    hashes = {tuple(key): commit for key, commit in remembered(history, _TOPIC, asked, search)}
    return [hashes.get(key) for key in keys]
