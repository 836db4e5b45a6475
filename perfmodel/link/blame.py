"""Who last changed a line or a function, by git blame at the revision, with people named as the History names them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import lizard
import pandas as pd

from cochange.analysis.owners import is_active
from cochange.defaults import ACTIVE_DAYS
from cochange.history import History
from cochange.mining.repository import GitFailed, Objects
from cochange.mining.snapshot import objects_of, read_files, tree_of
from cochange.progress import progress

_HUNK = re.compile(rb"(?m)^([0-9a-f]{40,64}) \d+ (\d+) (\d+)$")
_LANGUAGE_OF = {".cu": ".cpp", ".cuh": ".cpp", ".hip": ".cpp", ".cl": ".c", ".hh": ".cpp", ".pyx": ".py"}
_BLAMES_AT_ONCE = 4


class Span(NamedTuple):
    """A function, and its lines."""

    name: str
    lines: range


class Outline(NamedTuple):
    """A file's length and its functions."""

    lines: int
    functions: list[Span]

    def at(self, line: int) -> Span | None:
        """The innermost function that holds a line."""
        return min((span for span in self.functions if line in span.lines), key=lambda s: len(s.lines), default=None)

    def named(self, name: str, line: int | None = None) -> list[Span]:
        """The function of this name, or each method of the class of this name. A line picks among overloads."""
        wanted = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)")
        spans = [span for span in self.functions if wanted.search(span.name)]
        return [span for span in spans if line in span.lines] or spans


def outlines(history: History, paths: Iterable[str]) -> dict[str, Outline]:
    """The outline of each of the files that can be read."""
    found = {}
    for path, content in read_files(history, set(paths).__contains__):
        if content is not None:
            suffix = "." + path.removesuffix(".src").rpartition(".")[2]
            text = content.decode(errors="replace").replace("\r", "")
            parsed = lizard.analyze_file.analyze_source_code(f"file{_LANGUAGE_OF.get(suffix, suffix)}", text)
            spans = [Span(one.name, range(one.start_line, one.end_line + 1)) for one in parsed.function_list]
            found[path] = Outline(text.count("\n") + (text[-1:] not in ("", "\n")), spans)
    return found


def _blame_file(objects: Objects, path: bytes, spans: list[range], ignored: list[str]) -> list[tuple[int, str]]:
    ranges = [f"-L{span.start},{span.stop - 1}" for span in spans]
    try:
        out = objects.run("blame", "--incremental", "-w", *ignored, *ranges, objects.revision, "--", path)  # type: ignore[arg-type]
    except GitFailed:  # a partial clone lacks earlier versions
        return []
    hunks = ((commit.decode(), int(first), int(count)) for commit, first, count in _HUNK.findall(out))
    return [(line, commit) for commit, first, count in hunks for line in range(first, first + count)]


def blame(history: History, wanted: dict[str, list[range]]) -> pd.DataFrame:
    """path, line, hash, author, share, active for these lines: a row for each co-author.

    Changes of white space and commits in .git-blame-ignore-revs are looked through. The author is missing where the
    commit counts for nobody: a bot's, a shallow clone's first, or one outside the History's period.
    """
    commits = history.commits
    rows: list[tuple[str, int, str]] = []
    for source in history.provenance.sources:
        with objects_of(source) as objects, ThreadPoolExecutor(_BLAMES_AT_ONCE) as pool:
            skipped = commits.loc[commits["ignored"] & (commits["repository"] == source.name), "hash"]
            listing = objects.folder / "ignored-revisions"
            listing.write_bytes("".join(f"{commit}\n" for commit in skipped).encode())
            ignored = [f"--ignore-revs-file={listing}"]
            jobs = {
                path: pool.submit(_blame_file, objects, raw, wanted[path], ignored)
                for path, (raw, _, _) in tree_of(source, objects).items()
                if wanted.get(path)
            }
            for path, job in progress(jobs.items(), what="Running git blame", unit="files"):
                rows += [(path, line, commit) for line, commit in job.result()]
    credits = history.credits.assign(hash=commits["hash"].array.take(history.credits["commit"].to_numpy()))
    credits = credits[commits["size"].to_numpy()[credits["commit"]] > 0].drop_duplicates(["hash", "author"])
    credits = credits.assign(active=is_active(history, credits["author"], ACTIVE_DAYS).astype("boolean"))
    credits["main"] = credits["author"] == commits["author"].array.take(credits["commit"].to_numpy())
    lines = pd.DataFrame(rows, columns=["path", "line", "hash"]).astype({"path": "str", "line": "int64", "hash": "str"})
    table = lines.merge(credits, on="hash", how="left")
    table = table.sort_values(
        ["path", "line", "main", "author"], ascending=[True, True, False, True], ignore_index=True
    )
    return table[["path", "line", "hash", "author", "share", "active"]]
