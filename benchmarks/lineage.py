"""How much of each file's past we keep, against ``git log --follow --no-merges``.

python benchmarks/lineage.py CLONE... [--sample 40] [--answers FOLDER]

git takes up to a second for each file, so the script draws a seeded sample of the living code
files; ``--sample 0`` takes all. ``--answers`` keeps git's answers for later runs.
"""

import argparse
import hashlib
import random
import subprocess
from pathlib import Path

import pandas as pd
from turns import verdict

import cochange as cc
from cochange.classify.roles import roles

ENOUGH = 0.8  # of git's commits


def followed(clone: Path, revision: str, path: str, answers: Path | None) -> set[str]:
    """The commits that git finds for a file."""
    name = hashlib.sha256(f"{revision}:{path}".encode()).hexdigest()
    if answers and (answers / name).exists():
        return set((answers / name).read_text().split())
    command = ["log", "--follow", "--no-merges", "--format=%H", revision, "--", path]
    printed = subprocess.run(["git", "-C", clone, *command], capture_output=True, text=True)
    if printed.returncode:
        raise SystemExit(f"git log --follow failed on {path}: {printed.stderr}")
    if answers:
        answers.mkdir(parents=True, exist_ok=True)
        (answers / name).write_text(printed.stdout)
    return set(printed.stdout.split())


def compare(clone: Path, sample: int, answers: Path | None) -> pd.DataFrame:
    """For each sampled file: git's commits, and how many of them are its own, or inherited too."""
    history = cc.mine(clone)
    revision = history.provenance.sources[0].revision
    code = history.files[history.files["alive"] & (roles(history) == "code")]
    files = list(zip(code["file"], code["path"], strict=True))
    random.Random(0).shuffle(files)
    hashes = history.commits["hash"].to_numpy()
    rows = []
    for file, path in files[: sample or None]:
        theirs = followed(clone, revision, path, answers)
        own = set(hashes[history.changes["commit"][history.changes["file"] == file]])
        inherited = set(hashes[history.inherited["commit"][history.inherited["file"] == file]])
        rows.append((path, len(theirs), len(theirs & own), len(theirs & (own | inherited))))
    print(f"{clone}: {len(rows)} of {len(files)} living code files")
    return pd.DataFrame(rows, columns=["path", "git", "own", "with_inherited"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path)
    parser.add_argument("--sample", type=int, default=40)
    parser.add_argument("--answers", type=Path)
    arguments = parser.parse_args()
    for clone in arguments.clones:
        table = compare(clone, arguments.sample, arguments.answers)
        kept = table["with_inherited"] >= ENOUGH * table["git"]
        if not kept.all():
            print(table[~kept].to_string(index=False))
        print(f"  by own commits alone: {(table['own'] >= ENOUGH * table['git']).mean():.3f}")
        verdict("share of files with 80% of git's commits", kept.mean(), at_least=0.95)
