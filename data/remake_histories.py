"""Remake the two example histories from your own clones of the repositories that data/README.md names.

python data/remake_histories.py FLEXFLOW ZENTORCH ZENDNN BLIS
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import cochange as cc

REVISIONS = {
    "flexflow": "9810a7d69db6",
    "zentorch": "v5.1",
    "ZenDNN": "v5.1",
    "blis": "AOCL-Weekly-250725",
}


def main(clones: list[str]) -> None:
    if len(clones) != len(REVISIONS):
        raise SystemExit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        for (name, revision), clone in zip(REVISIONS.items(), clones, strict=True):
            history = cc.mine(clone, rev=revision, merges=True)
            source = replace(
                history.provenance.sources[0], name=name
            )  # whatever the clone's folder is called
            provenance = replace(history.provenance, sources=(source,))
            history = replace(
                history, commits=history.commits.assign(repository=name), provenance=provenance
            )
            cc.save(history, Path(scratch, name))
        for example, names in {
            "flexflow": ["flexflow"],
            "zendnn": ["zentorch", "ZenDNN", "blis"],
        }.items():
            joined = cc.mine([Path(scratch, name) for name in names])
            cc.save(cc.anonymize(joined), Path(__file__).with_name(f"{example}.cochange"))


if __name__ == "__main__":
    main(sys.argv[1:])
