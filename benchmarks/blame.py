"""On how many lines we agree with ``git blame -w -M -C``, in a random sample of files.

python benchmarks/blame.py CLONE...    FILES sets the size of the sample
"""

import os
import re
import sys
from pathlib import Path
from tempfile import NamedTemporaryFile

import pandas as pd
from mining import git
from turns import verdict

import cochange as cc

FILES = int(os.environ.get("FILES", 60))
MOST_LINES = 3000  # git takes minutes for a longer file, which would also outweigh the others
_BLAMED = re.compile(r"(?ms)^([0-9a-f]{40,64}) \d+ \d+.*?^\t([^\n]*)")


def git_blame(repo: Path, path: str, ignored: str) -> list[tuple[str, str]]:
    """The commit and the text of each line."""
    flags = ("--porcelain", "-w", "-M", "-C", "--ignore-revs-file", ignored)
    return _BLAMED.findall(git(repo, "blame", *flags, "HEAD", "--", path))


def compared(repo: Path) -> pd.DataFrame:
    """For each line of the sample: path, line, hash (ours), git (its hash) and text."""
    history = cc.mine(repo, checked_in=False)
    files = history.files[history.files["alive"] & history.files["lines"].between(1, MOST_LINES)]
    paths = files["path"].sample(min(FILES, len(files)), random_state=0)
    ours = cc.blame_lines(history, {path: [range(1, MOST_LINES + 1)] for path in paths})
    with NamedTemporaryFile("w") as ignored:
        print(*history.commits["hash"][history.commits["ignored"]], sep="\n", file=ignored)
        ignored.flush()
        rows = [
            (path, line, *blamed)
            for path in paths
            for line, blamed in enumerate(git_blame(repo, path, ignored.name), 1)
        ]
    theirs = pd.DataFrame(rows, columns=["path", "line", "git", "text"])
    return theirs.merge(ours[["path", "line", "hash"]].drop_duplicates(), how="left")


if __name__ == "__main__":
    for clone in sys.argv[1:] or sys.exit(__doc__):
        lines = compared(Path(clone))
        differing = lines[lines["hash"] != lines["git"]]
        wordless = (~differing["text"].str.contains(r"\w")).sum()
        print(f"{clone}: {len(differing)} of {len(lines):,} lines differ, {wordless} with no word")
        verdict("% of lines that agree", 100 - 100 * len(differing) / len(lines), at_least=99)
