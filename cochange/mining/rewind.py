"""A History as it was at an earlier moment: the commits, files, names and sizes of then.

The state of a repository at a moment is the last commit that its main line (the first parents) had
by then. Work that was written earlier but merged later was not yet part of it.

A History that comes straight from one repository is mined again at that commit. Any other is
rewound from its tables, with git's help where the repository is at hand.

The tables do not hold what merges changed, so a size that is counted across a merge stands only if
counting forwards and backwards agree. Without git, the main line is cut by author date.
"""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from cochange.common.notes import warn
from cochange.common.schemas import make_table
from cochange.common.wording import counted
from cochange.derived import subset
from cochange.git.cache import store_of
from cochange.git.graph import ancestors_in, commits_up_to, graph_of
from cochange.git.repository import Repository
from cochange.git.snapshot import list_tree, objects_of, tree_of
from cochange.history import FILES, IMPORTS, SURVIVING, History, Source
from cochange.mining.local import mine_repository
from cochange.mining.reading import Options
from cochange.mining.standing import Standing, standings
from cochange.mining.subfolder import NothingThere


def rewound(history: History, moment: pd.Timestamp) -> History:
    """The History at ``moment``. One that has no commit by then is returned as it is."""
    written = (history.commits["time"] <= moment).to_numpy()
    if history.provenance.unit != "file" or not written.any():
        return history
    sources = history.provenance.sources
    if not all(source.location and Path(source.location).is_dir() for source in sources):
        kept = _merged_by(history, written)
        return history if kept.all() else _replayed(history, kept)
    return _at_revisions(history, [_revision_at(history, source, moment) for source in sources])


def rewound_to(history: History, at: str) -> History:
    """The History at its last commit that leads to the revision ``at``."""
    kept = commits_up_to(history, at)
    if history.has_contents and len(history.provenance.sources) == 1:
        return _at_revisions(history, [history.commits["hash"][kept].iloc[-1]])
    return _replayed(history, kept)


def _at_revisions(history: History, revisions: list[str]) -> History:
    sources = history.provenance.sources
    if revisions == [source.revision for source in sources]:
        return history
    if _is_as_mined(history) and revisions[0]:
        try:
            return _mined_again(history, revisions[0])
        except NothingThere:  # the subfolder came later
            pass
    then = [replace(old, revision=new) for old, new in zip(sources, revisions, strict=True)]
    return _with_trees(history, then)


def _revision_at(history: History, source: Source, moment: pd.Timestamp) -> str:
    """The last commit of the main line by that moment, or "" if there was none."""
    with objects_of(source) as objects:
        listing = objects.run("rev-list", "--first-parent", "--timestamp", source.revision, "--")
    main_line = [line.split() for line in listing.decode().splitlines()]
    for committed, commit in main_line:
        if int(committed) <= moment.timestamp():
            return commit
    # An import or a rewrite can give every commit a late date. The authors' dates are left.
    written = set(history.commits["hash"][history.commits["time"] <= moment])
    return next((commit for _, commit in main_line if commit in written), "")


def _is_as_mined(history: History) -> bool:
    provenance = history.provenance
    source, *others = provenance.sources
    steps_of_mining = 1 if source.subfolder else 0
    is_reshaped = len(provenance.steps) > steps_of_mining or provenance.anonymized
    return bool(source.mined_with) and not others and not is_reshaped


def _mined_again(history: History, revision: str) -> History:
    """The History at another revision, with today's settings."""
    source = history.provenance.sources[0]
    repository = Repository(source.name, Path(source.location), source.subfolder, revision)
    earlier = mine_repository(repository, Options(*source.mined_with), cache=source.cached)
    provenance = replace(
        earlier.provenance,
        sources=(replace(source, revision=revision),),
        settings=history.provenance.settings,
    )
    return replace(earlier, provenance=provenance)


def _merged_by(history: History, written: np.ndarray) -> np.ndarray:
    """Whether each commit had reached its main line. Without the whole graph, the dates decide."""
    graph = graph_of(history)
    if not graph.is_exact:
        return written
    reached = np.zeros(len(written), bool)
    for tip in history.commits.groupby("repository")["commit"].max():
        line = graph.main_line(tip)
        # Rebased commits keep their old dates. Cut where the fewest dates are on the wrong side.
        votes = np.cumsum(np.where(written[line], 1, -1))
        if written[line].any():
            reached |= graph.leading_to(line[::-1][int(np.argmax(votes[::-1]))])
    return reached


def _net_lines(changes: pd.DataFrame, files: pd.Index) -> pd.Series:
    """By file, the lines that these changes add in all; missing if one of them is unknown."""
    net = changes["added"] - changes["deleted"]
    by_file = net.groupby(changes["file"]).sum().reindex(files, fill_value=0)
    return by_file.mask(files.isin(changes["file"][net.isna()]))


def _last_by_file(changes: pd.DataFrame) -> pd.DataFrame:
    return changes.drop_duplicates("file", keep="last").set_index("file")


def _paths_then(files: pd.DataFrame, earlier: pd.DataFrame, later: pd.DataFrame) -> pd.Series:
    """Each file's name in its last earlier change, or else the one that its next change finds."""
    last = _last_by_file(earlier)["path"]
    renamed = _last_by_file(earlier[earlier["status"] == "R"]).reindex(last.index)
    # An edit on a branch can still use the name from before a rename.
    last = last.mask(last == renamed["old_path"], renamed["path"])
    upcoming = _last_by_file(later[::-1])
    paths = last.combine_first(upcoming["old_path"].fillna(upcoming["path"]))
    is_unchanged = files["alive"] & ~files.index.isin(upcoming.index)
    return files["path"].where(is_unchanged, paths).fillna(files["path"])


def _lines_then(history: History, kept: np.ndarray) -> pd.Series:
    """Each file's size after the kept commits, where the tables settle it.

    It is counted back from the file's end, and on from its start. What a merge changed is in no
    table, so a count across a merge stands only if the other count gives the same.
    """
    files, changes, graph = history.files, history.changes, graph_of(history)
    earlier, later = changes[kept[changes["commit"]]], changes[~kept[changes["commit"]]]
    is_deleted = ~files["alive"] & files.index.isin(later["file"][later["status"] == "D"])
    backwards = files["lines"].mask(is_deleted, 0) - _net_lines(later, files.index)
    has_start = files.index.isin(earlier["file"][earlier["status"] == "A"])
    forwards = _net_lines(earlier, files.index).where(has_start)
    if graph.is_exact and not graph.is_merge[~kept].any():
        lines = backwards
    elif graph.is_exact and not graph.is_merge[kept].any():
        lines = forwards
    else:
        lines = backwards.where((forwards == backwards).fillna(False))
    if not graph.is_exact and graph.is_merge[~kept].any():
        lines = lines.mask(files.index.isin(changes["file"]))  # any edit may have been unmerged
    return lines.mask((lines < 0).fillna(False) | (files["kind"] != "text"))


def _files_then(history: History, kept: np.ndarray) -> pd.DataFrame:
    """``files`` after the kept commits, without those that were not yet born.

    The rows come in the order of their last change.
    """
    files, changes = history.files, history.changes
    is_earlier = kept[changes["commit"]]
    earlier, later = changes[is_earlier], changes[~is_earlier]
    last, upcoming = _last_by_file(earlier), _last_by_file(later[::-1])
    was_deleted = files.index.isin(last.index[last["status"] == "D"])
    files = files.assign(
        path=_paths_then(files, earlier, later),
        complexity=files["complexity"].mask(files.index.isin(later["file"][later["edited"]])),
        lines=_lines_then(history, kept),
        alive=files["alive"].mask(files.index.isin(upcoming.index), ~was_deleted),
    )
    files = files.drop(upcoming.index[upcoming["status"] == "A"].difference(last.index))
    last_commits = last["commit"].reindex(files.index, fill_value=-1)
    return files.loc[last_commits.sort_values(kind="stable").index]


def _one_for_each_path(paths: pd.Series, is_candidate: pd.Series) -> np.ndarray:
    """Two files cannot live at one path. The one that changed last was there."""
    return paths.index.isin(paths[is_candidate].drop_duplicates(keep="last").index)


def _with_files(history: History, kept: np.ndarray, files: pd.DataFrame) -> History:
    """The kept commits, with these rows of ``files`` put in order."""
    history = subset(history, commits=kept, files=history.files.index.isin(files.index))
    files = files.sort_index().reset_index(drop=True)
    files.loc[~files["alive"], ["lines", "complexity"]] = pd.NA
    files = files.sort_values(["path", "alive"], ascending=[True, False], kind="stable")
    new_numbers = np.argsort(files.index.to_numpy()).astype("int32")

    def renumbered(table: pd.DataFrame) -> pd.DataFrame:
        table = table.assign(file=new_numbers[table["file"]])
        return table.sort_values(["commit", "file"], ignore_index=True)

    return replace(
        history,
        files=make_table(FILES, files.assign(file=np.arange(len(files)))),
        changes=renumbered(history.changes),
        inherited=renumbered(history.inherited),
        imports=make_table(IMPORTS),
        surviving=make_table(SURVIVING),
    )


def _replayed(history: History, kept: np.ndarray) -> History:
    """Rewind with nothing but the tables."""
    if not kept.any():
        return history
    files = _files_then(history, kept)
    files["alive"] = _one_for_each_path(files["path"], files["alive"])
    history = _with_files(history, kept, files)
    step = "Inferred the files of that time, and their sizes, from the later changes."
    unsized = (files["alive"] & (files["kind"] == "text") & files["lines"].isna()).sum()
    if unsized and history.provenance.has_lines:
        warn(
            f"The size that {counted(unsized, 'file')} had at that time cannot be told from the "
            "tables. Give the repository itself for exact sizes."
        )
    provenance = replace(history.provenance, steps=(*history.provenance.steps, step))
    return replace(history, provenance=provenance)


def _with_trees(history: History, sources: list[Source]) -> History:
    """Rewind to these revisions, asking git for their commits and their files' sizes."""
    reached: list[str] = []
    standing_at: dict[str, Standing] = {}
    for source in sources:
        if not source.revision:
            continue
        reached += ancestors_in(source, source.revision)
        with objects_of(source) as objects:
            store = store_of(source.location, cache=source.cached)
            lines = history.provenance.has_lines
            standing = standings(objects, list_tree(objects), store, lines=lines)
            for path, (in_git, _, _) in tree_of(source, objects).items():
                standing_at[path] = standing[in_git]
    kept = history.commits["hash"].isin(reached).to_numpy()
    files = _files_then(history, kept)
    # A later merge can remove a file without a change of its own, so git's word comes first.
    in_tree = files["path"].isin(standing_at)
    is_unclaimed = ~files["path"].isin(files["path"][files["alive"]])
    files["alive"] = _one_for_each_path(files["path"], in_tree & (files["alive"] | is_unclaimed))
    facts = [standing_at.get(path, Standing()) for path in files["path"]]
    files["lines"] = pd.array([fact.lines for fact in facts], dtype="Int32")
    files["complexity"] = pd.array([fact.complexity for fact in facts], dtype="Int32")
    # A source that had not begun keeps its revision, and has no files.
    pairs = zip(sources, history.provenance.sources, strict=True)
    provenance = replace(
        history.provenance, sources=tuple(then if then.revision else now for then, now in pairs)
    )
    return replace(_with_files(history, kept, files), provenance=provenance)
