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
from cochange.git.repository import GitFailed, Objects
from cochange.git.snapshot import objects_of
from cochange.mining.identity.copies import preamble_lines

ENOUGH = 0.8  # of git's commits


def follow(objects: Objects, *arguments: str) -> bytes:
    """git's own answer. Where the clone lacks a blob, an empty one lets git go on."""
    while True:
        try:
            return objects.run("log", "--follow", "--no-merges", *arguments)
        except GitFailed as error:
            lacking = set(re.findall(rb"unable to read (\w+)", str(error).encode()))
            if lacking <= objects.missing:
                raise
            objects.stand_in_for(lacking)


def followed(objects: Objects, path: str, answers: Path | None) -> set[str]:
    """The commits that git finds for a file."""
    question = ["--format=%H", objects.revision, "--", path]
    if answers is None:
        return set(follow(objects, *question).decode().split())
    kept = answers / hashlib.sha256(f"{objects.revision}:{path}".encode()).hexdigest()
    if not kept.exists():
        answers.mkdir(parents=True, exist_ok=True)
        kept.write_bytes(follow(objects, *question))
    return set(kept.read_text().split())


def body(content: bytes) -> set[bytes]:
    """The distinct lines after the opening comments and imports."""
    return {line.strip() for line in content.split(b"\n")[preamble_lines(content) :]} - {b""}


def explain(history: cc.History, objects: Objects, file: int) -> str:
    """What git finds where our file begins."""
    own = history.changes[history.changes["file"] == file]
    if own.empty:
        return "no change of its own"
    commit, path = history.commits["hash"][own["commit"].iloc[0]], own["path"].iloc[0]
    raw = follow(objects, "-1", "--format=", "--raw", "--no-abbrev", commit, "--", path)
    _, _, old_blob, new_blob, status, *_ = raw.split()
    if status == b"A":
        return "an earlier file of that name"
    old, new = (body(objects.run("cat-file", "blob", blob)) for blob in (old_blob, new_blob))
    return f"a copy; beyond header and imports, {len(new & old)} of {len(new)} lines match"


def compare(
    history: cc.History, objects: Objects, sample: int, answers: Path | None
) -> pd.DataFrame:
    """For each sampled file: git's commits, and how many of them are its own, or inherited too."""
    code = history.files[history.files["alive"] & (roles(history) == "code")]
    files = list(zip(code["file"], code["path"], strict=True))
    random.Random(0).shuffle(files)
    hashes = history.commits["hash"].to_numpy()
    chosen = files[: sample or None]
    rows = []
    for file, path in chosen:
        theirs = followed(objects, path, answers)
        own = set(hashes[history.changes["commit"][history.changes["file"] == file]])
        inherited = set(hashes[history.inherited["commit"][history.inherited["file"] == file]])
        lacking = theirs - own - inherited
        is_missed = len(theirs - lacking) < ENOUGH * len(theirs)
        reason = explain(history, objects, file) if is_missed else ""
        rows.append((path, len(theirs), len(theirs & own), len(theirs - lacking), reason))
    print(
        f"{history.provenance.sources[0].location}: {len(rows)} of {len(files)} living code files"
    )
    return pd.DataFrame(rows, columns=["path", "git", "own", "with_inherited", "reason"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path)
    parser.add_argument("--sample", type=int, default=40)
    parser.add_argument("--answers", type=Path)
    arguments = parser.parse_args()
    for clone in arguments.clones:
        history = cc.mine(clone)
        with objects_of(history.provenance.sources[0]) as objects:
            table = compare(history, objects, arguments.sample, arguments.answers)
        kept = table["with_inherited"] >= ENOUGH * table["git"]
        if not kept.all():
            print(table[~kept].to_string(index=False))
        print(f"  by own commits alone: {(table['own'] >= ENOUGH * table['git']).mean():.3f}")
        verdict("share of files with 80% of git's commits", kept.mean(), at_least=0.95)
