"""How much of each file's past we keep, against ``git log --follow --no-merges``.

python benchmarks/lineage.py CLONE... [--sample 40] [--answers FOLDER]

git takes up to a second for each file, so the script draws a seeded sample of the living code
files; ``--sample 0`` takes all. ``--answers`` keeps git's answers for later runs.
"""

import argparse
import hashlib
import random
import re
from pathlib import Path

import pandas as pd
from turns import verdict

import cochange as cc
from cochange.classify.roles import roles
from cochange.mining.git.repository import GitFailed, Objects
from cochange.mining.git.snapshot import objects_of

ENOUGH = 0.8  # of git's commits
FOLLOW = ("log", "--follow", "--no-merges", "--format=%H")
SHORT_LINES = 15
REUSED = "git follows the name to another file"
SHORT = f"git follows a copy of at most {SHORT_LINES} lines"


def follow(objects: Objects, path: str) -> bytes:
    """git's own answer. Where the clone lacks a blob, an empty one lets git go on."""
    while True:
        try:
            return objects.run(*FOLLOW, objects.revision, "--", path)
        except GitFailed as error:
            lacking = set(re.findall(rb"unable to read (\w+)", str(error).encode()))
            if lacking <= objects.missing:
                raise
            objects.stand_in_for(lacking)


def followed(objects: Objects, path: str, answers: Path | None) -> set[str]:
    """The commits that git finds for a file."""
    if answers is None:
        return set(follow(objects, path).decode().split())
    kept = answers / hashlib.sha256(f"{objects.revision}:{path}".encode()).hexdigest()
    if not kept.exists():
        answers.mkdir(parents=True, exist_ok=True)
        kept.write_bytes(follow(objects, path))
    return set(kept.read_text().split())


def explain(history: cc.History, file: int, lacking: set[str]) -> str:
    """Why git finds commits that we do not, where the tables can tell."""
    changes = history.changes
    own = changes[changes["file"] == file]
    at_its_names = changes[changes["path"].isin(own["path"]) & (changes["file"] != file)]
    if lacking & set(history.commits["hash"][at_its_names["commit"]]):
        return REUSED
    first_sizes = own["added"].head(1).dropna()
    return SHORT if (first_sizes <= SHORT_LINES).any() else "other"


def compare(clone: Path, sample: int, answers: Path | None) -> pd.DataFrame:
    """For each sampled file: git's commits, and how many of them are its own, or inherited too."""
    history = cc.mine(clone)
    code = history.files[history.files["alive"] & (roles(history) == "code")]
    files = list(zip(code["file"], code["path"], strict=True))
    random.Random(0).shuffle(files)
    hashes = history.commits["hash"].to_numpy()
    chosen = files[: sample or None]
    with objects_of(history.provenance.sources[0]) as objects:
        by_git = [followed(objects, path, answers) for _, path in chosen]
    rows = []
    for (file, path), theirs in zip(chosen, by_git, strict=True):
        own = set(hashes[history.changes["commit"][history.changes["file"] == file]])
        inherited = set(hashes[history.inherited["commit"][history.inherited["file"] == file]])
        lacking = theirs - own - inherited
        reason = explain(history, file, lacking) if lacking else ""
        rows.append((path, len(theirs), len(theirs & own), len(theirs - lacking), reason))
    print(f"{clone}: {len(rows)} of {len(files)} living code files")
    return pd.DataFrame(rows, columns=["path", "git", "own", "with_inherited", "reason"])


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
        explained = kept | table["reason"].isin([REUSED, SHORT])
        print(f"  if git is taken to be wrong on names and short copies: {explained.mean():.3f}")
        verdict("share of files with 80% of git's commits", kept.mean(), at_least=0.95)
