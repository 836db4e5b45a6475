import gc
import importlib
import os
import shutil
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings
from places import ROOT, SAMPLES
from repos import Repo

from cochange.common.cli.running import run

os.environ["MPLBACKEND"] = "agg"
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Spare the garbage collector the millions of objects that the imported libraries hold."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)


@pytest.fixture(autouse=True, scope="session")
def own_cache(tmp_path_factory):
    os.environ["COCHANGE_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo")


@pytest.fixture(scope="session")
def samples():
    """Logs and IR written by the real libraries."""
    return SAMPLES


@pytest.fixture(scope="session")
def outside():
    """Other people's files with known answers, which the project may not hold a copy of."""
    folder = ROOT.parent / "shared" / "outside"
    if not folder.is_dir():
        pytest.skip("the third-party files in ../shared/outside are not here")
    return folder


@pytest.fixture
def cli(capsys):
    """``cli("cochange", "pairs", repo)`` runs a command here, and gives its status, out and err."""

    def call(package, *arguments):
        capsys.readouterr()
        status = run(
            importlib.import_module(f"{package}.cli").app, [str(argument) for argument in arguments]
        )
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return call


# Playwright holds an event loop while it is open, which other modules must not meet.
@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        pytest.skip("Chromium is not on the PATH, and CHROMIUM does not name it")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def browse(browser):
    """``browse(path)`` opens a file. The test fails on a console error, dialog or request.

    ``and_then`` is one more file that it may go on to.
    """
    context = browser.new_context(viewport={"width": 1366, "height": 900}, offline=True)
    faults = []

    def open_page(path, and_then=None):
        page, address = context.new_page(), Path(path).resolve().as_uri()
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        allowed = (address, Path(and_then or path).resolve().as_uri(), "data:")
        page.on(
            "request",
            lambda sent: sent.url.startswith(allowed) or faults.append(sent.url),
        )
        page.goto(address)
        return page

    yield open_page
    context.close()
    assert not faults


@pytest.fixture
def only_thread(monkeypatch):
    """Hide the idle threads of earlier tests, beside which a command would make no copy."""
    monkeypatch.setattr(threading, "active_count", lambda: 1)
