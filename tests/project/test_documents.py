"""The README's and the manual's examples run."""

import re
import runpy
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import cochange as cc
import perfmodel as pm
from cochange.cli import app as cochange_app
from perfmodel.cli import app as perfmodel_app

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "data" / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
each_page = pytest.mark.parametrize(
    "page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix()
)


def one_line(text):
    return " ".join(text.split())


def assert_printed(shown, printed):
    """Each shown line was printed, however it is spaced. An ellipsis stands for any text."""
    for line in shown.splitlines():
        pattern = ".*".join(re.escape(one_line(part)) for part in line.split("…"))
        assert re.search(pattern, one_line(printed)), f"Not printed: {line}\n\n{printed}"


def run_commands(block, cli):
    """Run each ``$ python -m`` line of a console block, and check the output under it."""
    for example in re.split(r"(?m)^\$ ", block.replace("\\\n", " "))[1:]:
        command, _, shown = example.partition("\n")
        assert command.startswith("python -m "), f"Only our commands are run: {command}"
        done = cli(*shlex.split(command, comments=True)[2:])
        assert done.status in (0, 1), f"{command}\n{done.err}"
        assert_printed(shown, done.err + done.out)


@each_page
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::cochange.CochangeWarning")
@each_page
def test_examples_run_outside_the_clone_and_print_what_is_shown(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    text = page.read_text(encoding="utf-8")
    for language, block in re.findall(r"(?ms)^```(python|console)\n(.*?)^```", text):
        if language == "python":
            exec(block, names)
        else:
            run_commands(block, cli)
    plt.close("all")


def test_the_index_leads_to_every_page():
    index = (ROOT / "docs" / "index.md").read_text(encoding="utf-8")
    pages = [page.relative_to(ROOT / "docs").as_posix() for page in (ROOT / "docs").rglob("*.md")]
    assert [page for page in pages if f"]({page})" not in index] == ["index.md"]


@pytest.fixture(scope="module")
def completed():
    return runpy.run_path(str(ROOT / "docs" / "generated.py"))["completed"]


def test_the_manual_lists_every_command_with_its_options(completed):
    page = completed("commands", "")
    for app in (cochange_app, perfmodel_app):
        assert not [name for name in app if name[0] != "-" and f" {name}\n" not in page]
    assert "| `--min-shared` | The fewest shared commits that make a pair. | `3` |" in page
    assert page.count("| `--skip-author` |") == 1
    assert "| `--no-explain` |" in page and "--no-no-" not in page


def test_the_manual_lists_every_public_name_and_the_columns_of_a_history(completed):
    page = completed("api", "")
    for prefix, module in {"cc": cc, "cc.plot": cc.plot, "pm": pm, "pm.plot": pm.plot}.items():
        assert {name for name in module.__all__ if f"`{prefix}.{name} " not in page} <= {"plot"}
    assert "| `credits` | `commit`, `author`, `share` |" in page
