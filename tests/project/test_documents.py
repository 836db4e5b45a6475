"""The README's and the manual's examples run."""

import re
import shlex
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import cochange as cc
import perfmodel as pm

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "data" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.filterwarnings("ignore::cochange.CochangeWarning")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_examples_run_and_links_lead_somewhere(page, samples, cli, tmp_path, monkeypatch):
    text = page.read_text(encoding="utf-8")
    assert not [
        link
        for link in re.findall(r"\]\((?!http)([^)#]+)", text)
        if not (page.parent / link).exists()
    ]
    shutil.copytree(samples, tmp_path / "samples")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, block in re.findall(r"(?ms)^```(python|console)\n(.*?)^```", text):
        if language == "python":
            exec(block, names)
        for line in (
            re.findall(r"(?m)^\$ python -m (.*)", block.replace("\\\n", " "))
            if language == "console"
            else []
        ):
            done = cli(*shlex.split(line, comments=True))
            assert done.status == 0, f"{line}\n{done.err}"
    plt.close("all")


def test_the_manual_names_every_command_and_public_name():
    from cochange.cli import app as cochange_app
    from perfmodel.cli import app as perfmodel_app

    commands, api = (
        (ROOT / "docs" / name).read_text(encoding="utf-8") for name in ("commands.md", "api.md")
    )
    assert not [
        name
        for app in (cochange_app, perfmodel_app)
        for name in app
        if name[0] != "-" and f"`{name}" not in commands
    ]
    for prefix, module in {"cc": cc, "cc.plot": cc.plot, "pm": pm, "pm.plot": pm.plot}.items():
        assert not [
            name
            for name in module.__all__
            if getattr(module, name) and f"{prefix}.{name}" not in api
        ]
