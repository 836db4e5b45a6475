"""The interactive coupling map, in a notebook and in the report. It is plain SVG and script, and asks no server."""

from __future__ import annotations

import html
import os
from dataclasses import asdict, dataclass
from importlib.resources import files as package_files
from typing import Any

import numpy as np
import pandas as pd
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from cochange.analysis.coupling.clusters import cluster_pairs
from cochange.analysis.coupling.modules import telling_depth
from cochange.analysis.coupling.pairs import pairs
from cochange.analysis.incidence import edits, incidence
from cochange.analysis.people.owners import contributions, is_active
from cochange.classify.roles import set_aside
from cochange.common.defaults import ACTIVE_DAYS, ALPHA, MAX_FILES, MIN_SHARED
from cochange.common.figures.colours import COLOURS
from cochange.common.figures.labels import short_names
from cochange.common.output import write_text
from cochange.common.pages.policy import POLICY
from cochange.common.tables import printable
from cochange.history import History
from cochange.plot.layout import coupling_map
from cochange.reshape.groups import Components, component_names

# These keep a page under 8 MB. The explorer says so when one of them cuts.
MOST_FILES, MOST_PAIRS, MOST_COMMITS = 12_000, 40_000, 20_000
_ON_MAP, _SIZE, _OWNERS, _SUBJECT = 110, (860, 660), 5, 80


def without_set_aside(history: History, table: pd.DataFrame) -> pd.DataFrame:
    """The pairs in which neither file is a lock file, a changelog or the like."""
    noise = history.files["path"][set_aside(history)[0]]
    return table[~table["file_a"].isin(noise) & ~table["file_b"].isin(noise)]


def _data(
    history: History, table: pd.DataFrame, max_files: int, depth: int, components: Components | None
) -> dict[str, Any]:
    shown = without_set_aside(history, table)
    found = coupling_map(shown, files=_ON_MAP, size=_SIZE, letter=(5.2, 11), longest=20)
    files = history.files[history.files["alive"]]
    files = files.assign(
        commits=np.bincount(edits(history)["file"], minlength=len(history.files))[files["file"]]
    )
    files = files.assign(mapped=files["path"].isin(found.paths)).sort_values(
        ["mapped", "commits"], ascending=False
    )
    files = files.drop_duplicates("path").head(MOST_FILES)
    place = pd.Index(files["path"]).get_indexer
    kept = (
        table.assign(a=place(table["file_a"]), b=place(table["file_b"]))
        .query("a >= 0 and b >= 0")
        .head(MOST_PAIRS)
    )
    seen = incidence(history, max_files=max_files)
    paired = seen.matrix[files["file"].to_numpy()]
    columns = np.flatnonzero(np.bincount(paired.indices, minlength=1) > 1)[::-1][:MOST_COMMITS]
    commits, lists = (
        history.commits.take(seen.commits[columns]),
        paired[:, columns].sorted_indices(),
    )
    shares = contributions(history).groupby("file").head(_OWNERS)
    people = pd.Series(sorted({*shares["author"], *commits["author"]}), dtype="str")
    owners: dict[int, list[tuple[int, float]]] = {}
    person = pd.Index(people).get_indexer
    for file, who, share in zip(
        shares["file"].tolist(),
        person(shares["author"]).tolist(),
        shares["share"].tolist(),
        strict=True,
    ):
        owners.setdefault(file, []).append((who, round(share, 3)))
    module, modules = pd.Series(
        component_names(files["path"], depth=depth, components=components)
    ).factorize()
    return {
        "paths": [printable(path) for path in files["path"].tolist()],
        "commits": files["commits"].tolist(),
        "counted": np.diff(paired.indptr).tolist(),
        "lines": files["lines"].fillna(-1).tolist(),
        "module": module.tolist(),
        "modules": modules.tolist(),
        "cluster": files["path"]
        .map(cluster_pairs(shown).set_index("path")["cluster"])
        .fillna(0)
        .astype(int)
        .tolist(),
        "owners": [owners.get(file, []) for file in files["file"].tolist()],
        "people": people.tolist(),
        "active": is_active(history, people, ACTIVE_DAYS).astype(int).tolist(),
        "pairs": np.column_stack(
            [kept["a"], kept["b"], kept["shared"], kept["q_value"] < ALPHA]
        ).tolist(),
        "edits": [
            lists.indices[start:stop].tolist()
            for start, stop in zip(lists.indptr, lists.indptr[1:], strict=False)
        ],
        "log": [
            commits["hash"].str[:10].tolist(),
            commits["time"].dt.date.astype("str").fillna("").tolist(),
            person(commits["author"]).tolist(),
            commits["subject"].str[:_SUBJECT].tolist(),
        ],
        "nodes": list(
            zip(
                place(found.paths).tolist(),
                *found.places.round(1).T.tolist(),
                short_names(found.paths),
                strict=True,
            )
        ),
        "edges": np.column_stack(
            [found.edges["a"], found.edges["b"], found.edges["shared"]]
        ).tolist(),
        "regions": [asdict(region) for region in found.regions],
        "totals": {"files": int(history.files["alive"].sum()), "pairs": len(table)},
        "size": _SIZE,
        "colours": COLOURS,
    }


def explorer_html(
    history: History,
    table: pd.DataFrame,
    *,
    max_files: int,
    depth: int,
    components: Components | None,
) -> Markup:
    """The explorer of a table of pairs, as a piece of a page."""
    assets = package_files("cochange.plot")
    markup, script = (
        (assets / f"explorer.{kind}").read_text(encoding="utf-8") for kind in ("html", "js")
    )
    data = htmlsafe_json_dumps(
        _data(history, table, max_files, depth, components), separators=(",", ":")
    )
    return Markup(
        f'{markup}<script type="application/json" id="explorer-data">{data}</script><script>{script}</script>'
    )


@dataclass(frozen=True, repr=False)
class Explorer:
    """What `explore` returns. It shows itself as a notebook cell's last line."""

    html: str

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as a page that needs no other file."""
        write_text(path, self.html)

    def __repr__(self) -> str:
        return "<Explorer: run this cell in JupyterLab to use it, or call .save('explorer.html')>"

    def _repr_html_(self) -> str:
        look = "width:100%;height:740px;border:0;background:white"
        page = html.escape(self.html)
        return f'<iframe title="Coupling explorer" sandbox="allow-scripts" style="{look}" srcdoc="{page}"></iframe>'


def explore(
    history: History, *, min_shared: int = MIN_SHARED, max_files: int = MAX_FILES
) -> Explorer:
    """An interactive map of `pairs` that works offline: search for a file to see its partners, owners and commits."""
    table = pairs(history, min_shared=min_shared, max_files=max_files)
    body = explorer_html(
        history, table, max_files=max_files, depth=telling_depth(history), components=None
    )
    head = f'<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{POLICY}"><title>Coupling</title>'
    return Explorer(f'<!doctype html><html lang="en"><head>{head}</head><body>{body}</body></html>')
