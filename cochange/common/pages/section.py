"""A section of a report: its tables, figures, findings and template, in one class."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from cochange.common.notes import Note, collected, note, pass_on
from cochange.common.pages.figures import Drawing, Sketch
from cochange.common.pages.findings import Finding
from cochange.common.pages.tables import Table
from cochange.common.process import other_core

Subject = TypeVar("Subject")


class Section(Generic[Subject]):
    '''Subclass this, override what the section has, and name it in its folder's __init__.py.

    ::

        class Ages(Section[Review]):
            id = "ages"
            title = "Ages"
            template = """\\
        <h2>The oldest files</h2>
        {{ show.table(tables.ages) }}
        """

            def tables(self) -> list[Table]:
                columns = [Column("path", "File", PATH), Column("days", "Days", COUNT)]
                return [Table("ages", ages(self.subject.history), columns)]

    Each method is called once at most, in the order in which they stand here. Keep what several of
    them need in a ``functools.cached_property``, and what several sections need in the subject.

    Attributes
    ----------
    id
        Its anchor on the page.
    title
        Its name in the navigation bar.
    template
        Jinja text for the inside of its ``<section>``. It only shows things: its own ``tables`` and
        ``figures`` by name, its `values`, and the ``findings`` of the whole report. ``show`` holds
        the macros of templates/parts.html. A backslash at a line's end joins it to the next.
    is_apart
        Whether a command may make it on another core, in a copy of the process as `start_work`
        leaves that. It then gets no ``all_findings``, shows no notes of the run, writes no files,
        and gives only what can be pickled.
    all_findings
        The findings of the whole report, which are known by the time that `values` is called.
    '''

    id: ClassVar[str]
    title: ClassVar[str]
    template: ClassVar[str]
    is_apart: ClassVar[bool] = False
    all_findings: Sequence[Finding] = ()

    def __init__(self, subject: Subject) -> None:
        self.subject = subject

    def applies(self) -> bool:
        """Whether the report has this section. If not, nothing else is asked of it."""
        return True

    def is_shown(self) -> bool:
        """Whether it has anything to show or tell. If not, only its tables are saved."""
        return True

    def start_work(self) -> None:
        """Compute what other sections need too, so that both processes have it."""

    def figures(self) -> Iterable[Sketch]:
        """Its figures."""
        return ()

    def tables(self) -> Iterable[Table]:
        """Its tables."""
        return ()

    def write_files(self, folder: Path) -> None:
        """Write any files other than tables and figures into the report's folder."""

    def findings(self) -> Iterable[Finding]:
        """What it adds to the first screen."""
        return ()

    def values(self) -> Mapping[str, object]:
        """Whatever else its template names."""
        return {}

    def link_text(self) -> str:
        """Its name in the navigation bar, where that depends on the subject."""
        return self.title


def sections_in(package: str, names: Iterable[str]) -> list[type[Section[Any]]]:
    """The sections of a package, each named as ``module:Class``."""
    places = (name.split(":") for name in names)
    return [getattr(import_module(f"{package}.{module}"), name) for module, name in places]


@dataclass(frozen=True, kw_only=True, eq=False)
class Content:
    """What a section came to. One that is not on the page has no template."""

    id: str
    link_text: str = ""
    template: str | None = None
    tables: Sequence[Table] = ()
    drawings: Sequence[Drawing] = ()
    findings: Sequence[Finding] = ()
    values: Mapping[str, object] | None = None


@contextmanager
def on_behalf_of(title: str, told: set[str]) -> Iterator[None]:
    """Pass on this block's new notes under a section's title, since they hold for it alone.

    None stays a warning: an empty table does not make the report incomplete. ``told`` holds the
    texts so far, so that each is told once.
    """
    with collected() as notes:
        yield
    for one in notes:
        if not one.is_repeat and one.text not in told:
            told.add(one.text)
            note(f"{title}: {one.text}")


def prepare(
    section_types: Sequence[type[Section[Subject]]], subject: Subject, folder: Path, told: set[str]
) -> tuple[list[Content], Callable[[], list[Content]]]:
    """Compute the sections. Only those that are apart have their values, until the function."""
    _require_unique("sections", [section_type.id for section_type in section_types])
    sections = [section_type(subject) for section_type in section_types]
    present = [section for section in sections if section.applies()]
    shown = [section for section in present if section.is_shown()]
    own = [section for section in shown if not section.is_apart]
    apart = [section for section in shown if section.is_apart]

    for section in present:
        with on_behalf_of(section.title, told):
            section.start_work()
    wait = other_core.shared([partial(_made_apart, section, folder) for section in apart])

    contents = {section: Content(id=section.id) for section in sections}
    for section in present:
        with on_behalf_of(section.title, told):
            if section in own:
                contents[section] = _content(section, folder)
            elif section not in shown:
                contents[section] = Content(id=section.id, tables=list(section.tables()))
    for section, (content, notes) in zip(apart, wait(), strict=True):
        contents[section] = content
        with on_behalf_of(section.title, told):
            pass_on(notes)
    _require_unique_files(contents.values())

    def with_all_values() -> list[Content]:
        for section in own:
            section.all_findings = findings_of(contents.values())
            with on_behalf_of(section.title, told):
                contents[section] = _with_values(section, contents[section])
        return list(contents.values())

    return list(contents.values()), with_all_values


def findings_of(contents: Iterable[Content]) -> list[Finding]:
    """The findings of all sections, in the order in which they are told."""
    findings: list[Finding] = []
    for content in contents:
        findings += content.findings
    told = [one for one in findings if not any(other.covers(one) for other in findings)]
    return sorted(told, key=lambda one: (-one.weight, one.rank))


def _content(section: Section[Subject], folder: Path) -> Content:
    drawings = [figure.drawn() for figure in section.figures()]
    tables = list(section.tables())
    for table in tables:
        if table.length:
            table.data()  # here, since this may be the other core
    section.write_files(folder)
    findings = [finding for finding in section.findings() if finding.parts]
    return Content(
        id=section.id,
        template=section.template,
        tables=tables,
        drawings=drawings,
        findings=[replace(finding, section=section.id) for finding in findings],
    )


def _with_values(section: Section[Subject], content: Content) -> Content:
    return replace(content, values=section.values(), link_text=section.link_text())


def _made_apart(section: Section[Subject], folder: Path) -> tuple[Content, list[Note]]:
    with collected() as notes:
        return _with_values(section, _content(section, folder)), notes


def _require_unique_files(contents: Iterable[Content]) -> None:
    """Keep one section's file from silently replacing another's."""
    tables: list[str] = []
    figures: list[str] = []
    for content in contents:
        tables += [table.name for table in content.tables if table.saved]
        figures += [drawing.name for drawing in content.drawings]
    _require_unique("tables", tables)
    _require_unique("figures", figures)


def _require_unique(what: str, names: list[str]) -> None:
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"Two {what} of this report are named {name!r}.")
