import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import cochange as cc

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.slow
def test_two_runs_give_the_same_bytes(tmp_path):
    runs = []
    for name, zone, seed in [("one", "UTC", "1"), ("other place", "Asia/Kathmandu", "2")]:
        (tmp_path / name).mkdir()
        env = os.environ | {"TZ": zone, "PYTHONHASHSEED": seed}
        runs.append(
            subprocess.Popen(
                [sys.executable, ROOT / "paper" / "make.py", "out"], cwd=tmp_path / name, env=env
            )
        )
    assert [run.wait() for run in runs] == [0, 0]
    first, second = (
        {p.name: p.read_bytes() for p in (folder / "out").iterdir()}
        for folder in sorted(tmp_path.iterdir())
    )
    assert [name for name in first | second if first.get(name) != second.get(name)] == []
    manifest = json.loads(first["manifest.json"])
    assert (
        manifest["revisions"]["flexflow"].startswith("9810a7d69db6")
        and "flexflow.cochange" in manifest["inputs"]
    )
    assert all(b"/FontFile2" in content for name, content in first.items() if name.endswith(".pdf"))
    assert b"/MediaBox [ 0 0 244.8 " in first["flexflow-coupling-single.pdf"]


def test_no_matplotlib_setting_changes_and_help_loads_nothing_heavy():
    script = """if True:
        import sys, cochange.cli, perfmodel.cli
        assert not {"numpy", "pandas", "matplotlib"} & set(sys.modules)
        import matplotlib, cochange as cc, perfmodel as pm
        matplotlib.use("agg")
        before = dict(matplotlib.rcParams)
        [getattr(module, name) for module in (cc.plot, pm.plot) for name in module.__all__]
        cc.plot.timeline(cc.timeline(cc.mine("example:flexflow")))
        assert dict(matplotlib.rcParams) == before
    """
    assert subprocess.call([sys.executable, "-c", script]) == 0


def test_a_table_becomes_booktabs_with_its_text_kept_as_text(tmp_path):
    table = pd.DataFrame({"file_a": [r"[\input{x}_%$", None], "q": [1.5e-9, -1234.0]})
    cc.plot.save(table, tmp_path / "t.tex")
    assert (tmp_path / "t.tex").read_text().splitlines()[:6] == [
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"file\_a & q \\",
        r"\midrule",
        r"{[}\textbackslash{}input\{x\}\_\%\$ & $1.5\times10^{-9}$ \\",
        r"-- & $-1{,}234$ \\",
    ]
    with pytest.raises(cc.CochangeError, match=r"\.tex"):
        cc.plot.save(table, tmp_path / "t.pdf")
