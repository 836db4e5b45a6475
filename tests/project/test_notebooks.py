import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).resolve().parents[2] / "notebooks").glob("*.ipynb"))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_reads_well_as_committed_and_runs(path, tmp_path, monkeypatch):
    notebook, text = nbformat.read(path, as_version=4), path.read_text(encoding="utf-8")
    assert path.stat().st_size < 1e6 and "image/png" in text
    assert not re.search(r"site-packages|[\s\"'(]/(home|tmp|root|work|Users)/", text)
    monkeypatch.delenv("MPLBACKEND")
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    assert any(
        "image/png" in output.get("data", ())
        for cell in notebook.cells
        for output in cell.get("outputs", ())
    )
