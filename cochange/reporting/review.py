"""The architecture review, as a folder with one offline page and as a Markdown summary."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path

from cochange.analysis.coupling.modules import telling_depth
from cochange.common.defaults import ALPHA, MAX_FILES, MIN_SHARED, REPORT_ROWS
from cochange.common.errors import CochangeError, counted, require_at_least
from cochange.common.output import atomic_folder
from cochange.common.pages.page import Finding, Report, history_provenance, write_page
from cochange.common.tables import markdown_text, render_table
from cochange.history import History
from cochange.plot.explorer import explorer_html
from cochange.reporting.findings import findings
from cochange.reporting.gathering import Options, Review, gather
from cochange.reshape.groups import Components


def report(
    history: History,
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
) -> Report:
    """Write index.html, summary.md, tables/, figures/ and provenance.json into a new, empty or earlier report folder.

    Parameters
    ----------
    depth, components
        What a module is, as in `by_component`. By default, the least depth at which no folder has most of the edits.
    compare
        A revision or a date: set what came before it against what came after, not the last two years.
    functions
        Also look at the functions inside this many of the top hotspots. ``cache`` says whether to remember them.
    without
        The people whose leaving is played through. By default, the first active one of the truck factor.
    top
        The rows that a table shows on the page.
    """
    require_at_least(0, functions=functions)
    require_at_least(1, top=top, depth=depth)
    if depth is not None and components is not None:
        raise CochangeError("Give --depth or --components, not both.")
    people = (without,) if isinstance(without, str) else tuple(without)
    options = Options(
        min_shared,
        max_files,
        depth or telling_depth(history),
        components,
        compare,
        functions,
        people,
        cache,
    )
    with atomic_folder(folder) as staging:
        review = gather(history, options)
        found = findings(review)
        _write(review, found, staging, top)
    return Report(
        Path(folder) / "index.html",
        tuple(f"{finding.topic}: {finding.text.strip()}" for finding in found),
    )


def _summary(history: History) -> str:
    times, provenance = history.commits["time"].dropna(), history.provenance
    facts = [
        counted(len(history.commits), "commit")
        + (f", {times.min():%Y-%m-%d} to {times.max():%Y-%m-%d}" if len(times) else ""),
        counted(int(history.files["alive"].sum()), provenance.unit),
        counted(history.credits["author"].nunique(), "author"),
        *(f"revision {source.revision[:12]}" for source in provenance.sources if source.revision),
    ]
    return " · ".join(facts)


def _markdown(review: Review, found: list[Finding]) -> str:
    spots = review.tables["hotspots"].head(10)[["path", "commits", "lines", "owner", "owner_share"]]
    pairs = review.shown_pairs.head(10)[
        ["file_a", "file_b", "shared", "commits_a", "commits_b", "q_value"]
    ]
    blocks = [
        f"# Architecture review of {markdown_text(review.history.name)}",
        _summary(review.history),
        "\n".join(f"- **{finding.topic}.** {finding.markdown.strip()}" for finding in found),
        "## Hotspots",
        render_table(spots.round(2), "markdown"),
        "## Pairs",
        render_table(pairs.assign(q_value=pairs["q_value"].map("{:.1g}".format)), "markdown"),
        "## What was filtered out",
        "\n".join(f"- {markdown_text(note)}" for note in review.filtered),
    ]
    return "\n\n".join(block.rstrip() for block in blocks) + "\n"


def _write(review: Review, found: list[Finding], folder: Path, top: int) -> None:
    history, tables, options = review.history, review.tables, review.options
    settings = {key: value for key, value in asdict(options).items() if key != "cache"}
    if not isinstance(options.components, Mapping | None):
        settings["components"] = Path(options.components).name
    write_page(
        folder,
        "cochange/review.html",
        tables=tables,
        figures=review.figures,
        provenance=history_provenance(history) | {"options": settings, "filtered": review.filtered},
        history=history,
        review=review,
        findings=found,
        summary=_summary(history),
        explorer=explorer_html(
            history, tables["pairs"], max_files=options.max_files, **options.modules
        ),
        top=top,
        alpha=ALPHA,
    )
    (folder / "summary.md").write_text(_markdown(review, found), encoding="utf-8", newline="\n")
