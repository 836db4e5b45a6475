"""What both reports share: sentences that keep users' text as text, tables, figures, and the folder they go into."""

from __future__ import annotations

import base64
import importlib
import json
import platform
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup, escape

from cochange import History, __version__
from cochange.common.pages.policy import POLICY
from cochange.common.process import other_core
from cochange.common.summaries import facts_html
from cochange.common.tables import markdown_text, printable, write_table


class Code(str):
    """A path or an identifier inside a `Finding`."""


@dataclass(frozen=True)
class Finding:
    """A topic, a statement in pieces, and the id of the section that backs it."""

    topic: str
    section: str
    parts: tuple[str, ...]

    @property
    def text(self) -> str:
        """The statement for a terminal."""
        return printable("".join(self.parts))

    @property
    def html(self) -> Markup:
        """The statement for a page."""
        code = Markup("<code>%s</code>")
        return Markup().join(
            code % printable(p) if isinstance(p, Code) else escape(printable(p)) for p in self.parts
        )

    @property
    def markdown(self) -> str:
        """The statement for a pull request."""
        plain = (
            isinstance(part, Code) and "`" not in part and "<" not in part for part in self.parts
        )
        return "".join(
            f"`{printable(p)}`" if code else markdown_text(p)
            for p, code in zip(self.parts, plain, strict=True)
        )


@dataclass(frozen=True, repr=False)
class Report:
    """A report that has been written: its page, and its findings as sentences."""

    page: Path
    findings: tuple[str, ...]

    def __repr__(self) -> str:
        return "\n".join(
            [*(f"- {finding}" for finding in self.findings), f"Report: {printable(str(self.page))}"]
        )

    def _repr_html_(self) -> str:
        return facts_html(
            f"Report: {self.page}",
            [(str(at), finding) for at, finding in enumerate(self.findings, 1)],
        )


def _cell(value: Any, form: str) -> tuple[str, Any]:
    """A value as it is shown, and as it sorts. ``form`` is "path", "text" or a format such as "{:.0%}"."""
    if pd.isna(value):
        return "–", ""
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m-%d}", ""
    if isinstance(value, bool):
        return "yes" if value else "no", ""
    return (printable(str(value)), "") if form in ("path", "text") else (form.format(value), value)


def _rows(
    table: pd.DataFrame, columns: list[tuple[str, str, str]], limit: int
) -> list[tuple[tuple[str, Any, str], ...]]:
    shown = table.head(limit)
    cells = (
        [
            (*_cell(v, form), form if form in ("path", "text") else "number")
            for v in shown[name].tolist()
        ]
        for name, _, form in columns
    )
    return list(zip(*cells, strict=True))


def _svg(plots: str, name: str, *arguments: Any, **options: Any) -> str:
    from cochange.common.figures.paper import page_svg

    return page_svg(lambda: getattr(importlib.import_module(plots), name)(*arguments, **options))


def figure(plot: str, *arguments: Any, **options: Any) -> Callable[[], str]:
    """Begin a figure for `write_page`. ``plot`` is a full name, so only the process that draws loads matplotlib."""
    return other_core.start(_svg, *plot.rsplit(".", 1), *arguments, **options)


def write_page(
    folder: Path,
    template: str,
    *,
    tables: Mapping[str, pd.DataFrame],
    figures: Mapping[str, Callable[[], str]],
    provenance: Mapping[str, Any],
    **context: Any,
) -> None:
    """Write index.html, tables/NAME.csv, figures/NAME.svg and provenance.json into ``folder``.

    ``template`` is ``package/name.html`` in that package's reporting/templates. It extends ``common/base.html``.
    """
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        write_table(table, folder / "tables" / f"{name}.csv")
    versions = {"cochange": __version__, "python": platform.python_version()}
    versions |= {name: version(name) for name in ("numpy", "pandas", "scipy", "matplotlib")}
    facts = json.dumps({"format": 1, **provenance, "versions": versions}, indent=2, default=str)
    (folder / "provenance.json").write_text(facts + "\n", encoding="utf-8", newline="\n")
    package = template.partition("/")[0]
    loaders = {
        "common": jinja2.PackageLoader("cochange.common.pages"),
        package: jinja2.PackageLoader(f"{package}.reporting"),
    }
    environment = jinja2.Environment(
        loader=jinja2.PrefixLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template(template)
    images = {}
    for name, drawn in figures.items():  # last, since another process may still be drawing them
        (folder / "figures" / f"{name}.svg").write_bytes(svg := drawn().encode())
        images[name] = "data:image/svg+xml;base64," + base64.b64encode(svg).decode()
    environment.globals |= {
        "rows_of": _rows,
        "tables": tables,
        "images": images,
        "policy": POLICY,
        "version": __version__,
    }
    (folder / "index.html").write_bytes(page.render(**context).encode(errors="backslashreplace"))


def history_provenance(history: History) -> dict[str, Any]:
    """Where a History came from, without the paths of this machine."""
    facts = asdict(history.provenance)
    return facts | {
        "sources": [
            {key: s[key] for key in ("name", "revision", "subfolder")} for s in facts["sources"]
        ]
    }
