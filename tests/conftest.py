import importlib
import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings
from repos import Repo

from cochange.cli.running import run

os.environ["MPLBACKEND"] = "agg"
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture(autouse=True, scope="session")
def own_cache(tmp_path_factory):
    os.environ["COCHANGE_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo")


@pytest.fixture(scope="session")
def samples():
    """Logs and IR written by the real libraries."""
    return ROOT / "tests" / "samples"


@pytest.fixture(scope="session")
def outside():
    """Other people's files with known answers, which the project may not hold a copy of."""
    folder = ROOT.parent / "shared" / "outside"
    if not folder.is_dir():
        pytest.skip("the third-party files in ../shared/outside are not here")
    return folder


@pytest.fixture
def cli(capsys):
    """``cli("cochange", "pairs", repo)`` runs a command in this process and gives its status, out and err."""

    def call(package, *arguments):
        capsys.readouterr()
        status = run(importlib.import_module(f"{package}.cli").app, [str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return call
