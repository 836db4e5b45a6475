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
from cochange.common.examples import data_folder
from cochange.common.output import atomic_folder

WIDTHS = ("single", "double")
LIBRARIES = (
    "cochange",
    "numpy",
    "pandas",
    "scipy",
    "scikit-learn",
    "matplotlib",
    "fonttools",
    "graspologic-native",
)


def hashes(folder: Path, pattern: str = "**/*") -> dict[str, str]:
    files = (
        path for path in folder.glob(pattern) if path.is_file() and "__pycache__" not in path.parts
    )
    return dict(
        sorted(
            (p.relative_to(folder).as_posix(), hashlib.sha256(p.read_bytes()).hexdigest())
            for p in files
        )
    )


def main(target: str) -> None:
    matplotlib.use("agg")
    here = Path(__file__).resolve()
    with atomic_folder(target) as folder:
        for script in sorted(
            set(here.parent.glob("*.py")) - {here, *here.parent.glob("measure_*")}
        ):
            listed = runpy.run_path(str(script))
            for name, draw in listed.get("FIGURES", {}).items():
                for width in WIDTHS:
                    with cc.plot.style(width):
                        cc.plot.save(
                            draw(),
                            *(folder / f"{name}-{width}.{suffix}" for suffix in ("pdf", "svg")),
                        )
                    plt.close("all")
            for name, make in listed.get("TABLES", {}).items():
                cc.plot.save(make(), folder / f"{name}.tex")
        sources = (
            source
            for path in sorted(data_folder().glob("*.cochange"))
            for source in cc.mine(path).provenance.sources
        )
        manifest = {
            "format": 1,
            "inputs": hashes(data_folder()),
            "scripts": hashes(here.parent, "*.py"),
            "revisions": {source.name: source.revision for source in sources},
            "options": {"widths": WIDTHS}
            | {name.lower(): getattr(defaults, name) for name in dir(defaults) if name.isupper()},
            "versions": {"python": platform.python_version()}
            | {name: version(name) for name in LIBRARIES},
            "outputs": hashes(folder),
        }
        (folder / "manifest.json").write_text(
            json.dumps(manifest, indent=2) + "\n", encoding="utf-8", newline="\n"
        )
    print(f"Wrote {len(manifest['outputs'])} files and manifest.json to {target}")


if __name__ == "__main__":
    try:
        main(*sys.argv[1:2] or ["out/figures"])
    except cc.CochangeError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
