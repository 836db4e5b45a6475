"""The files that are likely to change with some others.

Columns: ``path``; ``score``, the probability that the file belongs in the same commit; ``reason``,
counts to check.
"""

from __future__ import annotations

import bisect
import os
import posixpath
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from cochange.analysis.prediction.ranker import MOST_QUERY_FILES, predict
from cochange.analysis.prediction.reasons import Reasons
from cochange.analysis.prediction.shared_words import note_gaps, wording_of
from cochange.analysis.prediction.signals import SHORTLIST
from cochange.analysis.prediction.timeline import KnownBefore, Query, as_it_stands
from cochange.common.arguments import Paths, as_paths
from cochange.common.defaults import MAX_FILES
from cochange.common.errors import CochangeError, no_such_file, require_at_least
from cochange.common.notes import note, warn
from cochange.common.public import public
from cochange.common.schemas import make_table
from cochange.common.wording import counted
from cochange.git.pending import Pending
from cochange.history import History, HistorySource, as_history

COLUMNS = {"path": "str", "score": "float64", "reason": "str"}
ENOUGH_COMMITS = 20
"""With fewer commits of two or more files, a history is called too short."""

_MOST_NOTES = 5
_presents: WeakKeyDictionary[History, dict[int, KnownBefore]] = WeakKeyDictionary()

PathName = str | os.PathLike[str]


@public
def suggest(
    history: HistorySource,
    paths: Paths,
    *,
    top: int = 10,
    max_files: int = MAX_FILES,
) -> pd.DataFrame:
    """Rank the living files by the probability that they change along with ``paths``.

    It judges from the history, the files' names and, if the repository is at hand, the words that
    they share.

    Parameters
    ----------
    history
        A source, or a History from `mine` or a reshape such as `select`.
    paths
        The files that were changed. A former name stands for the renamed file, and a folder for the
        files in it. Any other unknown path gets a note, and is taken for a new file, judged by its
        name and folder.
    top
        How many files to name, up to 120.
    max_files
        Learn nothing from commits of more files than this; 0 for no cap.

    Returns
    -------
    DataFrame
        The likeliest ``path`` first. ``score`` is the probability that it belongs in the same
        commit, and ``reason`` gives counts that git can confirm.

    Examples
    --------
    >>> import cochange as cc
    >>> cc.suggest(cc.mine("example:flexflow"), "src/runtime/model.cc", top=1)["path"].tolist()
    ['include/model.h']
    """
    source = history
    history = as_history(source, lines=False)
    # This loads SciPy, which a commit hook should not wait for.
    from cochange.analysis.incidence import note_cap

    given = as_paths(paths)
    if not given or not all(path.strip() for path in given):
        raise CochangeError(
            "No path was given. Name the files that you changed, from the top of the repository."
        )
    if isinstance(source, str | os.PathLike):
        given = [path_from_top(source, path) for path in given]
    moment = _present(history, max_files)
    table = _suggestions(history, moment, _interpret(history, moment, given), top)
    note_cap(history, max_files)
    return table


def path_from_top(source: PathName, path: str) -> str:
    """The repository's name for a path that is absolute or starts at the working folder."""
    top = Path(source).resolve()
    file = Path(path).parent.resolve() / Path(path).name
    if not path or not top.is_dir() or not file.is_relative_to(top):
        return path
    if Path(path).is_absolute() or (file.exists() and not (top / path).exists()):
        return file.relative_to(top).as_posix()
    return path


def forgotten(
    history: History, pending: Pending, *, top: int = 10, max_files: int = MAX_FILES
) -> pd.DataFrame:
    """`suggest` for changes that git reported. ``history`` ends before them."""
    moment = _present(history, max_files)
    living = _living(moment)
    known = [path for path in pending.edited if path in living]
    if not known and not pending.added:
        note("There are no edits to check.")
        return make_table(COLUMNS)
    query = Query(np.array([living[path] for path in known], np.int64), [*known, *pending.added])
    table = _suggestions(history, moment, query, top)
    return table.assign(path=table["path"].replace(dict(pending.renamed)))


def _present(history: History, max_files: int) -> KnownBefore:
    """The History's arrays, which are built once and live as long as it does."""
    built = _presents.setdefault(history, {})
    if max_files not in built:
        built[max_files] = KnownBefore(as_it_stands(history, max_files, wording_of(history)))
    return built[max_files]


def _living(moment: KnownBefore) -> dict[str, int]:
    return dict(zip(moment.timeline.names.paths, moment.living.tolist(), strict=True))


def _former(history: History, path: str) -> int | None:
    """The file that lay at ``path`` last."""
    changes = history.changes
    rows = np.flatnonzero((changes["path"] == path) | (changes["old_path"] == path))
    return int(changes["file"].iat[rows[-1]]) if len(rows) else None


def _inside_folder(folder: str, ordered: list[str]) -> list[str]:
    start = bisect.bisect_left(ordered, folder + "/")
    stop = bisect.bisect_left(ordered, folder + "0")  # the character after the slash
    return ordered[start:stop]


def _interpret(history: History, moment: KnownBefore, given: list[str]) -> Query:
    """The query that the user's paths stand for, with a warning of each guess."""
    living = _living(moment)
    ordered = sorted(living)
    known: dict[int, str] = {}
    new = []
    tidied = [
        path if path in living else posixpath.normpath(path.replace("\\", "/")) for path in given
    ]
    for path in dict.fromkeys(tidied):
        if path in living:
            known[living[path]] = path
            continue
        inside = _inside_folder(path, ordered)
        if inside:
            known |= {living[name]: name for name in inside}
            warn(f"{path} is a folder, and stands for its {counted(len(inside), 'file')}.")
            continue
        file = _former(history, path)
        if file is None:
            new.append(path)
        elif moment.alive[file]:
            known[file] = moment.path(file)
            warn(f"{path} is now {known[file]}.")
        else:
            known[file] = path
            warn(f"{path} was deleted; these went with it while it lived.")
    filtered = ", though a filter may have left it out" if history.provenance.steps else ""
    for path in new[:_MOST_NOTES]:
        warn(f"{no_such_file(path, ordered)} It is taken for a new file{filtered}.")
    if len(new) > _MOST_NOTES:
        warn(f"Likewise taken for new: {counted(len(new) - _MOST_NOTES, 'more path')}.")
    files = sorted(known)
    paths = [known[file] for file in files] + sorted(new)
    return Query(np.array(files, np.int64), paths)


def _suggestions(history: History, moment: KnownBefore, query: Query, top: int) -> pd.DataFrame:
    require_at_least(1, top=top)
    with closing(moment.timeline.wording) as wording:
        ranked, scores, parts = predict(moment, query)
        files, parts = ranked[:top], parts[:top]
        reasons = {part: Reasons(moment, part, ranked[:SHORTLIST]) for part in set(parts)}
        paths = [moment.path(file) for file in files]
        said = [reasons[part].of(file) for file, part in zip(files, parts, strict=True)]
    for caveat in _caveats(moment, query, asked=top, found=len(files)):
        warn(caveat)
    note_gaps(history, wording, query.paths)
    return make_table(COLUMNS, {"path": paths, "score": scores[:top], "reason": said})


def _caveats(moment: KnownBefore, query: Query, *, asked: int, found: int) -> Iterator[str]:
    usable = int((moment.timeline.sizes > 1).sum())
    if usable < ENOUGH_COMMITS:
        yield (
            f"This history is too short to learn much from: it has {counted(usable, 'commit')} "
            f"of two or more files, and {ENOUGH_COMMITS} are needed. "
            "The scores are rough, and lean on names and folders."
        )
    if len(query.paths) > MOST_QUERY_FILES:
        yield (
            f"The {len(query.paths):,} changed files were judged {MOST_QUERY_FILES} or fewer "
            "at a time, so the scores may be too high."
        )
    if not found:
        yield "There is no other file to suggest."
    elif asked > found >= SHORTLIST:
        yield f"Only the {found:,} likeliest files are scored."
