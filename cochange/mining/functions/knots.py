"""The most complex functions of some files, and which of the files' commits changed them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from cochange.code.spans import Outline, Span
from cochange.git.cache import remembered
from cochange.git.snapshot import read_files
from cochange.history import History

LEAST_COMPLEXITY, FEWEST_LINES = 15, 40  # the first is lizard's limit for a warning
_MOST_NESTED = 0.2  # of its lines, in named functions inside it
_ANONYMOUS = "(anonymous)"
_CASE = re.compile(rb"\s*(?:(?i:case)\b|when |[^=(]*(?:\([^=]*\))? => )")


class Knot(NamedTuple):
    """A long and complex function, with the anonymous ones inside it."""

    path: str
    function: str
    line: int
    lines: int  # from its first to its last
    complexity: int
    cases: int  # of its switches and matches
    edited: dict[int, int]  # by commit, the lines that it added or deleted here
    rewrites: set[int]  # the commits that did not only add lines


def knots(history: History, commits: Mapping[str, Sequence[int]]) -> list[Knot]:
    """Those in the files that are given, each with the commits that are of interest, in order.

    A function's past ends where it lost a third of its lines.
    """
    hashes = history.commits["hash"].array
    asked = {path: hashes.take(own).tolist() for path, own in commits.items()}
    answer = remembered(history, "knots", asked, lambda: list(_search(history, commits)))
    found = []
    for path, name, line, lines, complexity, cases, edits in answer:
        splits = [place for place, added, deleted in edits if deleted - added >= lines / 2]
        edits = [edit for edit in edits if edit[0] > max(splits, default=-1)]
        edited = {commits[path][place]: added + deleted for place, added, deleted in edits}
        rewrites = {commits[path][place] for place, _, deleted in edits if deleted}
        found.append(Knot(path, name, line, lines, complexity, cases, edited, rewrites))
    return found


def _search(history: History, commits: Mapping[str, Sequence[int]]) -> Iterator[tuple]:
    """A `Knot`'s first fields, and its edits: a place among the commits, added and deleted."""
    from cochange.code.outlines import can_outline, outline_of
    from cochange.mining.functions.history import changes_in

    texts = dict(read_files(history, lambda path: path in commits and can_outline(path)))
    spans = {path: list(_complex(outline_of(path, text))) for path, text in texts.items() if text}
    if not any(spans.values()):
        return
    changes = pd.concat(changes_in(history, source, spans) for source in history.provenance.sources)
    for path in filter(spans.get, commits):
        rows, places = (texts[path] or b"").split(b"\n"), pd.Index(commits[path])
        for name, lines, _, complexity in spans[path]:
            own = changes[changes["path"] == f"{path}::{name}"]
            own = own.assign(place=places.get_indexer(own["commit"])).query("place >= 0")
            cases = sum(bool(_CASE.match(rows[line - 1])) for line in lines)
            edits = own[["place", "added", "deleted"]].to_numpy().tolist()
            yield (
                path,
                name.replace(f"{_ANONYMOUS}.", ""),
                lines.start,
                len(lines),
                complexity,
                cases,
                edits,
            )


def _complex(outline: Outline) -> Iterator[Span]:
    """The long and complex functions that have a name of their own, and are no mere wrapping."""
    uses = Counter(span.name for span in outline.functions)
    for span in outline.functions if outline.is_whole else ():
        if len(span.lines) < FEWEST_LINES or uses[span.name] > 1 or span.name.endswith(_ANONYMOUS):
            continue
        inner = [one for one in outline.functions if one.lines.start in span.lines[1:]]
        named = {line for one in inner if not one.name.endswith(_ANONYMOUS) for line in one.lines}
        whole = span._replace(
            code_lines=span.code_lines + sum(one.code_lines for one in inner),
            complexity=span.complexity + sum(one.complexity - 1 for one in inner),
        )
        is_large = whole.complexity >= LEAST_COMPLEXITY and whole.code_lines >= FEWEST_LINES
        if is_large and len(named) <= _MOST_NESTED * len(span.lines):
            yield whole
