"""Mining against PyDriller, and a report after a pull. doors.py has the other times of mining.

python benchmarks/mining.py CLONE...
"""

import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from turns import command, in_turns, verdict

ROUNDS = int(os.environ.get("ROUNDS", 3))
SAMPLE = 1000  # commits that PyDriller reads
RUN = 10  # of which so many are consecutive
COCHANGE = (sys.executable, "-m", "cochange")


def git(repo: Path, *arguments: str) -> str:
    return subprocess.run(
        ["git", "-C", repo, *arguments], check=True, capture_output=True
    ).stdout.decode(errors="replace")


def from_cache(scratch: Path, start: Path | None, *arguments: object) -> Callable[[], None]:
    """A command that finds the cache as ``start`` holds it, or empty. The copying is timed too."""

    def run() -> None:
        shutil.rmtree(scratch / "cache", ignore_errors=True)
        if start:
            shutil.copytree(start, scratch / "cache", copy_function=os.link)
        command(*COCHANGE, *arguments, env={"COCHANGE_CACHE": str(scratch / "cache")})()

    return run


def medians(contenders: dict[str, Callable[[], object]], rounds: int = ROUNDS) -> dict[str, float]:
    seconds = in_turns(contenders, rounds=rounds)
    for name, times in seconds.items():
        print(f"  {name}: {median(times):.2f} s ({min(times):.2f} to {max(times):.2f})")
    return {name: median(times) for name, times in seconds.items()}


def pydriller_seconds(repo: Path, scratch: Path) -> float:
    """PyDriller's time to read what we mine, scaled up from short runs all over the history."""
    from pydriller import Git

    git(repo, "clone", "--quiet", "--shared", "--no-checkout", ".", str(scratch / "clone"))
    hashes = git(repo, "rev-list", "HEAD").split()
    starts = random.Random(0).sample(range(len(hashes) - RUN), SAMPLE // RUN)
    sample = [name for start in starts for name in hashes[start : start + RUN]]
    opened, start = Git(str(scratch / "clone")), time.perf_counter()
    for name in sample:
        commit = opened.get_commit(name)
        _ = commit.author, commit.author_date, commit.msg
        _ = [
            (file.new_path, file.added_lines, file.deleted_lines) for file in commit.modified_files
        ]
    return (time.perf_counter() - start) * len(hashes) / len(sample)


def finishing_log(repo: Path, scratch: Path) -> Path:
    """A clone that shares the objects, in which an empty blob stands in for each missing one."""
    clone = scratch / "whole"
    git(repo, "clone", "--quiet", "--bare", "--shared", ".", str(clone))
    empty = git(clone, "hash-object", "-w", os.devnull).strip()
    for line in git(clone, "rev-list", "--objects", "--missing=print", "HEAD").splitlines():
        if line.startswith("?"):
            git(clone, "update-ref", f"refs/replace/{line[1:]}", empty)
    return clone


def measure(repo: Path, scratch: Path) -> None:
    print(f"{repo.name}, {git(repo, 'rev-list', '--count', 'HEAD').strip()} commits")
    whole = finishing_log(repo, scratch)
    behind = scratch / "behind"
    command(
        *COCHANGE,
        "mine",
        f"{repo}#HEAD~10",
        "-o",
        scratch / "h",
        env={"COCHANGE_CACHE": str(behind)},
    )()
    took = medians(
        {
            "git log --numstat -M": command("git", "-C", whole, "log", "--numstat", "-M"),
            "cold mine": from_cache(scratch, None, "mine", repo, "-o", scratch / "h"),
            "report after 10 new commits": from_cache(
                scratch, behind, "report", repo, "-o", scratch / "report"
            ),
        }
    )
    verdict(
        "PyDriller ÷ cold mine", pydriller_seconds(repo, scratch) / took["cold mine"], at_least=20
    )
    ratio = took["report after 10 new commits"] / took["git log --numstat -M"]
    verdict("report after 10 new commits ÷ git log --numstat -M", ratio, at_most=0.15)


if __name__ == "__main__":
    for clone in sys.argv[1:] or sys.exit(__doc__):
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(clone).resolve(), Path(folder))
