"""The architecture review, as a folder with one offline page and a Markdown summary."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from cochange.common.arguments import texts_in
from cochange.common.defaults import MAX_FILES, MIN_SHARED, REPORT_ROWS
from cochange.common.errors import CochangeError, require_at_least
from cochange.common.memos import ahead
from cochange.common.pages.draft import drafting
from cochange.common.pages.page import Page
from cochange.common.pages.provenance import history_provenance
from cochange.common.pages.report import Report
from cochange.common.public import public
from cochange.common.wording import option
from cochange.history import History, HistorySource, as_history
from cochange.reshape.components import Components, balanced_depth

if TYPE_CHECKING:
    from cochange.reporting.subject import Review

_LIGHT_OR_DARK = "@media screen { :root { color-scheme: light dark; } }"


@public
def report(
    history: HistorySource,
    folder: str | os.PathLike[str],
    *,
    min_shared: int = MIN_SHARED,
    max_files: int = MAX_FILES,
    depth: int | None = None,
    components: Components | None = None,
    compare: str | None = None,
    functions: int = 0,
    without: str | Iterable[str] = (),
    top: int = REPORT_ROWS,
    cache: bool = True,
    addresses: bool = False,
    back_to: str = "",
) -> Report:
    """Write an architecture review: index.html, summary.md, tables/, figures/ and provenance.json.

    Parameters
    ----------
    history
        A History, or whatever `mine` takes.
    folder
        A new folder, an empty one, or that of an earlier report.
    min_shared
        The fewest shared commits that make a pair.
    max_files
        Commits of more files than this make no pairs; 0 for no cap.
    depth, components
        What a module is, as in `by_component`. By default modules are folders, of the least depth
        at which no folder has most of the edits.
    compare
        A revision or a date. The review then opens with what is new, resolved, better or worse
        since.
    functions
        Also look at the functions inside this many of the top hotspots.
    without
        The people whose leaving is played through at first, and in what_if.csv. By default, the
        active people whom the findings on ownership name.
    top
        The rows that a table shows on the page. Its CSV file has all of them.
    cache
        Whether to remember the functions that were found.
    addresses
        Show email addresses. By default each is replaced, as in ``address-1``.
    back_to
        The address of a report that this one is part of. Its navigation bar then links back there.

    Returns
    -------
    Report
        Its ``page`` is the path of index.html, and its ``findings`` and ``notes`` are sentences.

    Examples
    --------
    >>> import tempfile
    >>> import cochange as cc
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     written = cc.report("example:flexflow", folder)
    >>> written.findings[0].partition(" is ")[0]
    'Hotspot: src/runtime/model.cc'
    """
    require_at_least(0, functions=functions)
    require_at_least(1, top=top, depth=depth)
    if depth is not None and components is not None:
        raise CochangeError(f"Give {option('depth')} or {option('components')}, not both.")
    with drafting(folder, history, addresses=addresses) as draft:
        history = as_history(history)
        wait_for_hotspots = ahead(_weigh_files, history)
        # These take a while to load, which the other core has begun to use.
        from cochange.reporting.sections import SECTIONS
        from cochange.reporting.subject import Options, Review
        from cochange.reporting.summary import history_in_a_line, markdown_summary
        from cochange.views.map.data import former_names

        options = Options(
            min_shared=min_shared,
            max_files=max_files,
            depth=depth or balanced_depth(history),
            components=components,
            compare=compare,
            functions=functions,
            without=tuple(texts_in(without, "people", "author")),
            cache=cache,
            top=top,
            addresses=addresses,
        )
        review = Review(history, options)
        _ = review.explanations
        page = Page(
            title=f"Architecture review of {history.name}",
            subtitle=history_in_a_line(history),
            top=top,
            back_to=back_to,
            style=_LIGHT_OR_DARK,
            former_names=former_names(history),
        )
        _prepare_meanwhile(history)
        wait_for_hotspots()
        _ = review.wait_for_experts
        review.read_what_was_asked_for()
        return draft.write(
            SECTIONS,
            review,
            page,
            history=history,
            provenance=_provenance(review),
            summary=partial(markdown_summary, review),
        )


def _weigh_files(history: History) -> None:
    from cochange.analysis.hotspots import every_hotspot

    every_hotspot(history, 0)


def _prepare_meanwhile(history: History) -> None:
    """What the report needs that does not rest on the kinds of commits."""
    from cochange.git.graph import graph_of
    from cochange.mining.identity.reviews import reviews

    reviews(history)
    graph_of(history)


def _provenance(review: Review) -> dict[str, object]:
    options = asdict(review.options)
    del options["cache"], options["top"], options["addresses"]  # none changes a result
    components = review.options.components
    if not isinstance(components, Mapping | None):
        options["components"] = Path(components).name
    facts = history_provenance(review.history)
    return facts | {"options": options, "filtered": review.filtered_out}
