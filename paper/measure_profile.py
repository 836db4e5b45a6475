"""Record the example profile with py-spy, and write data/numpy.speedscope.json.

    python paper/measure_profile.py [NUMPY_CLONE]

With a clone of numpy/numpy, data/numpy.cochange is remade too: the anonymized history of NumPy's
Python sources, at the tag of the NumPy that is installed.
"""

import json
import re
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from measure_numpy import commits_to_keep

import cochange as cc
from cochange.common.sources import data_folder
from cochange.derived import subset

PROGRAM = """\
import numpy as np


def describe(values):
    np.histogram(values, bins=64)
    np.nanmean(values)
    np.gradient(values)
    np.isin(values[:2000], values[:200])
    np.ma.masked_less(values, 0).std()


values = np.random.default_rng(0).normal(size=100_000)
for _ in range(300):
    describe(values)
"""
FOLDERS = ["numpy/lib/*.py", "numpy/_core/*.py", "numpy/ma/*.py"]


def record() -> None:
    """Profile the program, and keep of each path only what does not depend on the machine."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "describe.py").write_text(PROGRAM)
        command = ["py-spy", "record", "-f", "speedscope", "-o", "out.json", "--"]
        subprocess.run([*command, sys.executable, "describe.py"], cwd=folder, check=False)
        document = json.loads(Path(folder, "out.json").read_text())
    for frame in document["shared"]["frames"]:
        file = frame["file"].removeprefix(f"{folder}/")
        frame["file"] = re.sub(r".*/(?=lib/python3)", "/usr/", file)
    text = json.dumps(document, separators=(",", ":"))
    (data_folder() / "numpy.speedscope.json").write_text(text + "\n")


def remake_history(clone: str) -> None:
    history = cc.select(cc.mine(clone, rev=f"v{np.__version__}"), include=FOLDERS)
    source = replace(history.provenance.sources[0], name="numpy")
    history = replace(
        history,
        commits=history.commits.assign(repository="numpy", hash=history.commits["hash"].str[:12]),
        provenance=replace(history.provenance, sources=(source,)),
    )
    history = subset(history, files=history.files["alive"].to_numpy())
    step = "Kept those files' commits, and the last commit of each of their authors."
    history = subset(history, commits=commits_to_keep(history), step=step)
    if history.changes["added"].notna().all():  # any note on missing contents is of other files
        history = replace(history, provenance=replace(history.provenance, notes=()))
    cc.save(cc.anonymize(history), data_folder() / "numpy.cochange")


if __name__ == "__main__":
    record()
    if len(sys.argv) > 1:
        remake_history(sys.argv[1])
