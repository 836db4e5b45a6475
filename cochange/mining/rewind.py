"""A History as it was at an earlier moment: the commits, files, names and sizes of then.

The state of a repository at a moment is the last commit that its main line (the first parents) had
by then. Work that was written earlier but merged later was not yet part of it.

A History that comes straight from one repository is mined again at that commit. Any other is
rewound from its tables, with git's help where the repository is at hand.
"""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from cochange.common.schemas import make_table
from cochange.history import FILES, IMPORTS, History, Source, subset
from cochange.mining.git.cache import store_of
from cochange.mining.git.repository import Repository
from cochange.mining.git.snapshot import list_tree, objects_of, standings, tree_of
from cochange.mining.local import NothingThere, Options, mine_repository


def rewound(history: History, moment: pd.Timestamp) -> History:
    """The History at ``moment``. One that has no commit by then is returned as it is."""
    written = (history.commits["time"] <= moment).to_numpy()
    if history.provenance.unit != "file" or not written.any():
        return history
    sources = history.provenance.sources
    if not all(source.location and Path(source.location).is_dir() for source in sources):
        kept = written & _merged_by(history, written)
        return history if kept.all() else _replayed(history, kept)
    revisions = [_revision_at(history, source, moment) for source in sources]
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
    """Whether each commit had reached the main line. Without the whole graph, all count."""
    edges = history.parents
    if len(history.provenance.sources) > 1 or len(edges) != history.commits["parents"].sum():
        return np.ones(len(written), bool)
    first_edges = edges[edges["position"] == 0]
    first_parent = dict(zip(first_edges["commit"], first_edges["parent"], strict=True))
    main_line = [len(written) - 1]
    while main_line[-1] in first_parent:
        main_line.append(first_parent[main_line[-1]])
    # Rebased commits keep their old dates. Cut where the fewest dates are on the wrong side.
    votes = np.where(written[main_line], 1, -1)
    tip = main_line[int(np.argmax(np.cumsum(votes[::-1])[::-1]))]
    reached = np.zeros(len(written), bool)
    reached[tip] = True
    for commit, parent in zip(edges["commit"][::-1], edges["parent"][::-1], strict=True):
        reached[parent] |= reached[commit]
    return reached


def _net_lines(changes: pd.DataFrame, files: pd.Index) -> pd.Series:
    """By file, the lines that these changes add in all; missing if one of them is unknown."""
    net = changes["added"] - changes["deleted"]
    by_file = net.groupby(changes["file"]).sum().reindex(files, fill_value=0)
    return by_file.mask(files.isin(changes["file"][net.isna()]))


def _files_then(history: History, kept: np.ndarray) -> pd.DataFrame:
    """``files`` after the kept commits, without those that were not yet born."""
    files, changes = history.files.copy(), history.changes
    is_earlier = kept[changes["commit"]]
    earlier, later = changes[is_earlier], changes[~is_earlier]
    last = earlier.drop_duplicates("file", keep="last").set_index("file")
    upcoming = later.drop_duplicates("file").set_index("file")
    # An edit on a branch can use an older name, so only an arrival settles the path.
    arrivals = earlier[earlier["status"].isin(["A", "R"])].drop_duplicates("file", keep="last")
    for paths in [
        upcoming["old_path"].fillna(upcoming["path"]),
        arrivals.set_index("file")["path"],
    ]:
        changed_later = paths[paths.index.isin(later["file"][later["status"] == "R"])]
        files.loc[changed_later.index, "path"] = changed_later
    from_today = files["lines"] - _net_lines(later, files.index)
    lines = from_today.fillna(_net_lines(earlier, files.index).where(files.index.isin(last.index)))
    deleted = last.index[last["status"] == "D"]
    files.loc[upcoming.index, "alive"] = ~upcoming.index.isin(deleted)
    files["lines"] = lines.where(files["alive"] & (files["kind"] == "text") & (lines >= 0))
    unborn = upcoming.index[upcoming["status"] == "A"].difference(last.index)
    files = files.drop(unborn)
    # Two files cannot live at one path. The one that changed last was there.
    by_last_change = last["commit"].reindex(files.index, fill_value=-1).sort_values(kind="stable")
    living = files.loc[by_last_change.index].query("alive")
    files.loc[living.index[living["path"].duplicated(keep="last")], "alive"] = False
    return files


def _with_files(history: History, kept: np.ndarray, files: pd.DataFrame) -> History:
    """The kept commits, with these rows of ``files`` put in order."""
    history = subset(history, commits=kept, files=history.files.index.isin(files.index))
    files = files.assign(lines=files["lines"].where(files["alive"])).reset_index(drop=True)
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
    )


def _replayed(history: History, kept: np.ndarray) -> History:
    """Rewind with nothing but the tables."""
    if not kept.any():
        return history
    history = _with_files(history, kept, _files_then(history, kept))
    step = "Inferred the files of that time, and their sizes, from the later changes."
    provenance = replace(history.provenance, steps=(*history.provenance.steps, step))
    return replace(history, provenance=provenance)


def _with_trees(history: History, sources: list[Source]) -> History:
    """Rewind to these revisions, asking git for their commits and their files' sizes."""
    reached: list[str] = []
    sizes: dict[str, int | None] = {}
    for source in sources:
        if not source.revision:
            continue
        with objects_of(source) as objects:
            reached += objects.run("rev-list", source.revision, "--").decode().split()
            store = store_of(source.location, cache=source.cached)
            lines = history.provenance.has_lines
            standing = standings(objects, list_tree(objects), store, lines=lines)
            for path, (in_git, _, _) in tree_of(source, objects).items():
                sizes[path] = standing[in_git].lines
    kept = history.commits["hash"].isin(reached).to_numpy()
    files = _files_then(history, kept)
    files["alive"] &= files["path"].isin(sizes)
    files["lines"] = pd.array([sizes.get(path) for path in files["path"]], dtype="Int32")
    # A source that had not begun keeps its revision, and has no files.
    pairs = zip(sources, history.provenance.sources, strict=True)
    provenance = replace(
        history.provenance, sources=tuple(then if then.revision else now for then, now in pairs)
    )
    return replace(_with_files(history, kept, files), provenance=provenance)
