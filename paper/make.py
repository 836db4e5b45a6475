"""Remake every figure and table from data/: python paper/make.py FOLDER

Each other module here, except the measure_* scripts, lists its FIGURES and TABLES by name.
"""

import hashlib
import json
import platform
import runpy
import sys
from importlib.metadata import version
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt

import cochange as cc
from cochange.common import defaults
from cochange.common.output import atomic_folder
from cochange.common.sources import data_folder

WIDTHS = ("single", "double")
LIBRARIES = (
    "cochange",
    "numpy",
    "pandas",
    "scipy",
    "scikit-learn",
    "statsmodels",
    "matplotlib",
    "fonttools",
    "graspologic-native",
)
HERE = Path(__file__).resolve()


def hashes(folder: Path, pattern: str = "**/*") -> dict[str, str]:
    """The SHA-256 of each file, by its path within the folder."""
    found = {}
    for path in folder.glob(pattern):
        if path.is_file() and "__pycache__" not in path.parts:
            name = path.relative_to(folder).as_posix()
            found[name] = hashlib.sha256(path.read_bytes()).hexdigest()
    return dict(sorted(found.items()))


def make_outputs(script: Path, folder: Path) -> None:
    """Save the figures and tables that a script lists."""
    listed = runpy.run_path(str(script))
    for name, draw in listed.get("FIGURES", {}).items():
        for width in WIDTHS:
            with cc.plot.style(width):
                stem = f"{name}-{width}"
                cc.plot.save(draw(), folder / f"{stem}.pdf", folder / f"{stem}.svg")
            plt.close("all")
    for name, make in listed.get("TABLES", {}).items():
        cc.plot.save(make(), folder / f"{name}.tex")


def manifest_of(folder: Path) -> dict:
    """What the outputs in a folder were made from."""
    revisions = {}
    for path in sorted(data_folder().glob("*.cochange")):
        for source in cc.mine(path).provenance.sources:
            revisions[source.name] = source.revision
    options = {name.lower(): getattr(defaults, name) for name in dir(defaults) if name.isupper()}
    versions = {name: version(name) for name in LIBRARIES}
    return {
        "format": 1,
        "inputs": hashes(data_folder()),
        "scripts": hashes(HERE.parent, "**/*.py"),
        "revisions": revisions,
        "options": {"widths": WIDTHS, **options},
        "versions": {"python": platform.python_version(), **versions},
        "outputs": hashes(folder),
    }


def main(target: str = "out/figures") -> None:
    matplotlib.use("agg")
    with atomic_folder(target) as folder:
        for script in sorted(HERE.parent.glob("*.py")):
            if script != HERE and not script.name.startswith("measure_"):
                make_outputs(script, folder)
        manifest = manifest_of(folder)
        text = json.dumps(manifest, indent=2) + "\n"
        (folder / "manifest.json").write_text(text, encoding="utf-8", newline="\n")
    print(f"Wrote {len(manifest['outputs'])} files and manifest.json to {target}")


if __name__ == "__main__":
    try:
        main(*sys.argv[1:2])
    except cc.CochangeError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
