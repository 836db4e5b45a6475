"""The parts of the manual that are made from the code, as Markdown. conf.py adds them to pages."""

import inspect
import re
from collections.abc import Iterable, Iterator, Sequence

from cyclopts import App, Argument

import cochange.cli
import cochange.history
import perfmodel.cli

MODULES = {"cc": cochange, "cc.plot": cochange.plot, "pm": perfmodel, "pm.plot": perfmodel.plot}
OWN_GROUPS = ("Arguments", "Parameters")  # the options of any other group are shared
OPTION_HEADINGS = ["Option", "Meaning", "Default"]


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    cells = ([" ".join(cell.split()).replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def code(names: Iterable[object]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def plain(text: str) -> str:
    """Text of --help, in which nothing is markup."""
    return re.sub(r"([\\*_<\[])", r"\\\1", text)


def first_paragraph(documented: object) -> str:
    return inspect.getdoc(documented).partition("\n\n")[0]


def option_row(option: Argument) -> list[str]:
    names = [name for name in option.names if name not in option.negatives]
    meaning, default = plain(option.parameter.help or ""), option.field_info.default
    if choices := option.get_choices():
        meaning += f" One of {code(choices)}."
    if option.required:
        return [code(names), meaning, "required"]
    return [code(names), meaning, "" if default is None or default is False else code([default])]


def options_by_group(command: App) -> dict[str, list[list[str]]]:
    groups = {}
    for option in command.assemble_argument_collection(parse_docstring=True):
        if option.show:
            groups.setdefault(option.parameter.group[0].name, []).append(option_row(option))
    return groups


def commands() -> Iterator[str]:
    """Each program's commands, each command's own options, and then the shared ones."""
    shared = {}
    for app in (cochange.cli.app, perfmodel.cli.app):
        program = app.name[0]
        listed = {name: app[name] for name in app if not name.startswith("-")}
        yield f"## {program}"
        yield table(
            ["To", "Run", "Which gives"],
            (
                [command.group[0].name, f"[`{name}`](#{program}-{name})", command.help]
                for name, command in listed.items()
            ),
        )
        for name, command in listed.items():
            groups = options_by_group(command)
            own = [row for group in OWN_GROUPS for row in groups.pop(group, [])]
            yield f"### {program} {name}"
            yield plain(inspect.getdoc(command.default_command).partition("\nParameters\n")[0])
            yield table(OPTION_HEADINGS, own)
            if groups:
                yield f"It also takes the [shared options](#shared-options): {', '.join(groups)}."
            shared |= groups
    yield "## Shared options"
    for group, rows in shared.items():
        yield f"### {group}"
        yield table(OPTION_HEADINGS, rows)


def api() -> Iterator[str]:
    """Each public name with a link into the reference, and the columns of a History."""
    for prefix, module in MODULES.items():
        yield f"## {module.__name__}"
        yield table(
            ["Name", "Summary"],
            (
                [f"{{py:obj}}`{prefix}.{name} <{module.__name__}.{name}>`", first_paragraph(public)]
                for name in module.__all__
                if not inspect.ismodule(public := getattr(module, name))
            ),
        )
    yield "## The tables of a History"
    yield "{py:class}`cochange.History` says what each holds."
    tables = cochange.history.TABLES.items()
    yield table(["Table", "Columns"], ([code([name]), code(columns)] for name, columns in tables))


def contents(index: str) -> Iterator[str]:
    """The sidebar: the index's sections with the pages that they link to, and the notebooks."""
    for section in index.split("\n## ")[1:]:
        caption = section.partition("\n")[0]
        pages = "\n".join(re.findall(r"\]\(([\w/-]+)\.(?:md|rst)\)", section))
        yield f"```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{pages}\n```"
    yield "```{toctree}\n:glob:\n:maxdepth: 1\n:caption: Notebooks\n\n_notebooks/*\n```"


def completed(name: str, text: str) -> str:
    """A page's text, followed by what is generated for it."""
    parts = {"index": contents(text), "commands": commands(), "api": api()}.get(name, ())
    return "\n\n".join([text, *parts])
