"""Every public function documents its parameters and its result, and its example runs."""

import doctest
import inspect
import re

import matplotlib.pyplot as plt
import pytest
from repos import Repo

import cochange as cc
import perfmodel as pm

pytestmark = pytest.mark.slow
MODULES = {"cc": cc, "cc.plot": cc.plot, "pm": pm, "pm.plot": pm.plot}
NAMES = [(prefix, name) for prefix, module in MODULES.items() for name in module.__all__]


def section(docstring, heading):
    found = re.search(rf"(?ms)^{heading}\n-+\n(.*?)(?=^\w+\n-+\n|\Z)", docstring)
    return found[1] if found else ""


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A working folder for the examples, some of which are meant to run inside a repository."""
    repo = Repo(tmp_path_factory.mktemp("checkout"))
    repo.commit(
        "README.md", files={"src/main.py": "def main():\n    pass\n", "benchmark.sh": "true"}
    )
    repo.commit("README.md")
    return repo.path


@pytest.mark.filterwarnings("ignore::cochange.CochangeWarning")
@pytest.mark.parametrize(("prefix", "name"), NAMES)
def test_a_public_name_is_documented(prefix, name, checkout, monkeypatch):
    public = getattr(MODULES[prefix], name)
    docstring = inspect.getdoc(public)
    assert docstring
    if not inspect.isfunction(public):
        return

    signature = inspect.signature(public)
    heads = re.findall(r"(?m)^\S.*", section(docstring, "Parameters"))
    assert set(signature.parameters) <= set(re.findall(r"\w+", " ".join(heads)))
    if signature.return_annotation != "None":
        assert section(docstring, "Returns") or section(docstring, "Yields")

    assert "+SKIP" not in docstring
    if "import torch" in docstring:
        pytest.importorskip("torch")
    monkeypatch.chdir(checkout)
    examples = doctest.DocTestParser().get_doctest(docstring, {}, name, None, 0)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    outcome = runner.run(examples)
    plt.close("all")
    assert outcome.attempted and not outcome.failed
