"""The sampler that runs inside a user's Python."""

import json
import os
import shutil
import subprocess
import sys

from perfmodel.running import watcher


def test_a_long_native_call_on_the_last_line_is_charged_to_that_line(tmp_path):
    shutil.copy(watcher.__file__, tmp_path / "sitecustomize.py")
    (tmp_path / "work.py").write_text("sum(range(20_000_000))\n")
    env = os.environ | {"PYTHONPATH": str(tmp_path), "PERFMODEL_WATCH": "samples"}
    subprocess.run([sys.executable, "work.py"], cwd=tmp_path, env=env, check=True)
    (recorded,) = tmp_path.glob("*.cpu")
    profile = json.loads(recorded.read_text())
    frames, (samples,) = profile["shared"]["frames"], profile["profiles"]
    _, heaviest = max(zip(samples["weights"], samples["samples"], strict=True))
    assert frames[heaviest[-1]]["file"].endswith("work.py")
