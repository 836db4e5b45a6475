import os
import re
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

import cochange as cc

ROOT = Path(__file__).resolve().parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


@pytest.mark.slow
def test_the_wheel_built_from_the_sdist_runs_both_reports_outside_the_checkout(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation", "-o", tmp_path, ROOT],
        check=True,
        capture_output=True,
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    script = """if True:
        import cochange.common.sources, perfmodel.cli
        assert "site" in cochange.common.sources.data_folder().parts
        perfmodel.cli.main()
    """
    arguments = ["report", "example:zendnn", "--repo", "example:zendnn", "-o", "out"]
    env = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    subprocess.run([sys.executable, "-c", script, *arguments], cwd=tmp_path, env=env, check=True)
    assert len(list((tmp_path / "out").rglob("index.html"))) == 2


def test_the_data_is_small_and_the_versions_agree():
    assert sum(path.stat().st_size for path in (ROOT / "data").rglob("*") if path.is_file()) < 5e6
    assert f"\nversion: {cc.__version__}\n" in (ROOT / "CITATION.cff").read_text(encoding="utf-8")


def test_the_constraints_pin_every_dependency_and_name_no_host():
    constraints = (ROOT / "constraints.txt").read_text(encoding="utf-8").lower().replace("_", "-")
    assert "://" not in constraints
    assert not [
        name
        for name in PROJECT["dependencies"]
        if "\n" + re.match(r"[\w-]+", name)[0] + "==" not in constraints
    ]
