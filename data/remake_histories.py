"""Remake the two example histories from your clones of the repositories that README.md names.

python data/remake_histories.py FLEXFLOW ZENTORCH ZENDNN BLIS
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import cochange as cc
from cochange.faults.finding import with_causes
from cochange.reshape.imports import with_imports

REVISIONS = {
    "flexflow": "9810a7d69db6",
    "zentorch": "v5.1",
    "ZenDNN": "v5.1",
    "blis": "AOCL-Weekly-250725",
}
EXAMPLES = {"flexflow": ["flexflow"], "zendnn": ["zentorch", "ZenDNN", "blis"]}


def renamed(history: cc.History, name: str) -> cc.History:
    """The history under this name, whatever the clone's folder is called."""
    source = replace(history.provenance.sources[0], name=name)
    provenance = replace(history.provenance, sources=(source,))
    commits = history.commits.assign(repository=name)
    return replace(history, commits=commits, provenance=provenance)


def main(clones: list[str]) -> None:
    if len(clones) != len(REVISIONS):
        raise SystemExit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        for (name, revision), clone in zip(REVISIONS.items(), clones, strict=True):
            history = with_causes(cc.mine(clone, rev=revision, merges=True))
            if name == "flexflow":  # for the demo's hidden dependencies
                history = with_imports(history)
            cc.save(renamed(history, name), Path(scratch, name))
        for example, names in EXAMPLES.items():
            joined = cc.mine([Path(scratch, name) for name in names])
            cc.save(cc.anonymize(joined), Path(__file__).with_name(f"{example}.cochange"))


if __name__ == "__main__":
    main(sys.argv[1:])
