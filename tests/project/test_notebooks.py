import re
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import pytest
from nbclient import NotebookClient
from repos import Repo

pytestmark = pytest.mark.slow
NOTEBOOKS = sorted((Path(__file__).resolve().parents[2] / "notebooks").glob("*.ipynb"))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_reads_well_as_committed_and_runs(path, tmp_path, monkeypatch):
    notebook, text = nbformat.read(path, as_version=4), path.read_text(encoding="utf-8")
    assert path.stat().st_size < 1e6 and "image/png" in text
    assert not re.search(r"site-packages|[\s\"'(]/(home|tmp|root|work|Users)/", text)
    assert not re.search(r"(from|import) (cochange|perfmodel)\.", text)
    monkeypatch.delenv("MPLBACKEND")
    for name in ("paper", "data"):
        shutil.copytree(path.parents[1] / name, tmp_path / name)
    folder = tmp_path / "notebooks"
    folder.mkdir()
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": folder}}).execute()
    assert any(
        "image/png" in output.get("data", ())
        for cell in notebook.cells
        for output in cell.get("outputs", ())
    )


def told_about(source, number, capsys):
    """Run a notebook on another source. Returns what it prints."""
    _, settings, *cells = nbformat.read(NOTEBOOKS[number - 1], as_version=4).cells
    assert settings.source.startswith("SOURCE = ")
    names = {"SOURCE": str(source)}
    for cell in cells:
        if cell.source.startswith("## Record"):  # the rest is of other inputs
            break
        if cell.cell_type == "code":
            exec(cell.source, names)
    plt.close("all")
    printed = capsys.readouterr().out
    assert printed and not re.search(r"\bnan\b|<NA>|FlexFlow|flexflow", printed)
    return printed


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """Synthetic: one commit, a shallow clone, and a package under src/ whose author has left."""
    folder = tmp_path_factory.mktemp("small")
    Repo(folder / "tiny").commit("main.py")
    longer = Repo(folder / "longer")
    for number in range(8):
        longer.commit("src/a.py", "lib/b.py", f"src/{number % 2}.py")
    package = Repo(folder / "package")
    groups = [["src/app/a.py", "src/app/web/b.py"], ["src/app/c.py"], ["src/app/web/d.py"]]
    gone = [(paths, "Grace Hopper <grace@example.org>") for paths in groups * 6]
    package.import_commits([*gone, *[["README.md"]] * 8], days=100)
    longer.git("clone", "-q", "--depth", "5", longer.path.as_uri(), str(folder / "shallow"))
    return folder


@pytest.mark.filterwarnings("ignore::cochange.CochangeWarning")
@pytest.mark.parametrize(
    ("number", "source", "sentence"),
    [
        (1, "tiny", "Merges supply 0 of the 0 shared commits."),
        (1, "shallow", "The top pair is lib/b.py and src/a.py."),
        (1, "example:zendnn", "There is no published table"),
        (2, "tiny", "too few clusters or folders"),
        (2, "shallow", "The truck factor is 1: Ada Lovelace."),
        (2, "example:numpy-bench", "The hottest file is numpy/"),
    ],
)
def test_a_notebook_speaks_of_the_repository_that_it_is_given(
    number, source, sentence, small, capsys
):
    place = source if source.startswith("example:") else small / source
    assert sentence in told_about(place, number, capsys)


@pytest.mark.filterwarnings("ignore::cochange.CochangeWarning")
def test_the_review_divides_a_package_and_knows_who_has_left(small, capsys):
    printed = told_about(small / "package", 2, capsys)
    assert "src/app/a.py changes with src/app/web in 6 commits" in printed
    assert "None of them is still active" in printed
    assert "so none could be compared" in printed


@pytest.mark.filterwarnings("ignore::cochange.CochangeWarning")
def test_the_roofline_notebook_speaks_of_the_log_that_it_is_given(samples, tmp_path, capsys):
    (tmp_path / "one.csv").write_text("m,n,k,seconds\n8,8,8,1e-6\n")
    for log in (tmp_path / "one.csv", samples / "onednn_v1.log", samples / "torch_trace.json"):
        assert "zendnn" not in told_about(log, 3, capsys)
