"""What `check` says plainly of the code that a change edits. It gives no score of risk."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace

from cochange.analysis.faults.places import (
    LEAST_FIXES,
    YEARS,
    fixes_by_place,
    is_living_code,
    work_on_code,
)
from cochange.common.wording import listing
from cochange.git.snapshot import read_files
from cochange.history import History


def _with_sizes(history: History) -> History:
    """With the lines of its code, which a History that was mined without them lacks."""
    if history.provenance.has_lines:
        return history
    paths = history.files["path"]
    texts = read_files(history, set(paths[is_living_code(history)]).__contains__)
    sizes = {path: text.count(b"\n") for path, text in texts if text is not None}
    return replace(history, files=history.files.assign(lines=paths.map(sizes).astype("Int32")))


def remarks(
    history: History, edited: Collection[str], authors: Collection[str], max_files: int
) -> Iterator[str]:
    """Which of the edited files need many fixes, and which none of the authors has edited."""
    files = history.files[is_living_code(history) & history.files["path"].isin(edited)]
    if files.empty:
        return
    work = work_on_code(history, max_files)
    fixes = work["file"][work["is_fix"] & work["file"].isin(files["file"])].value_counts()
    if fixes.max() >= LEAST_FIXES:  # it is seldom so, and only then are all files read
        table = fixes_by_place(_with_sizes(history), work, history.files["path"])
        for path, row in table[table["stands_out"] & table.index.isin(edited)].iterrows():
            yield (
                f"{path} needed {row['fixes']:,} fixes in {YEARS} years, where its size and its "
                f"other changes explain about {max(row['expected'], 1):,.0f}."
            )

    credits, changes = history.credits, history.changes
    is_own = changes["commit"].isin(credits["commit"][credits["author"].isin(authors)])
    new = files["path"][~files["file"].isin(changes["file"][is_own & changes["edited"]])]
    if len(new) and any(authors):
        yield f"This history has no earlier edit by the change's author to {listing(new.tolist())}."
