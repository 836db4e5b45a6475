"""Mining and the report against git and PyDriller, as whole processes in turns. It needs POSIX.

python benchmarks/mining.py large CLONE...   cold mine and pairs, a warm report, peak memory
python benchmarks/mining.py cold CLONE...    cold mine and blame, and the peak memory of mine
python benchmarks/mining.py warm CLONE...    a warm report against warm hotspots
python benchmarks/mining.py small CLONE      a cold report, and --help
python benchmarks/mining.py growth           synthetic histories of 20,000 and 200,000 commits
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

import psutil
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


def peak_memory(*arguments: object) -> tuple[float, float]:
    """Seconds, and the most GB that the process and its gits hold. Shared pages count once."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(
        [*COCHANGE, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    while process.poll() is None:
        try:
            held = [member.memory_info() for member in (process, *process.children(recursive=True))]
        except psutil.Error:
            continue
        shared = [getattr(memory, "shared", 0) for memory in held]
        private = sum(memory.rss for memory in held) - sum(shared)
        peak = max(peak, private + max(shared))
        time.sleep(0.05)
    if process.returncode:
        raise SystemExit(f"cochange {arguments} failed")
    return time.perf_counter() - start, peak / 1e9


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


def cold(repo: Path, scratch: Path) -> None:
    print(repo)
    from_cache(scratch, None, "mine", repo, "-o", scratch / "h")()  # lets numba compile
    took = medians(
        {
            "git": command("git", "-C", finishing_log(repo, scratch), "log", "--numstat", "-M"),
            "cold mine": from_cache(scratch, None, "mine", repo, "-o", scratch / "h"),
            "cold blame": from_cache(scratch, None, "blame", repo),
        }
    )
    verdict("cold mine ÷ git log --numstat -M", took["cold mine"] / took["git"], at_most=0.8)
    verdict("cold blame ÷ git log --numstat -M", took["cold blame"] / took["git"], at_most=1.5)
    shutil.rmtree(scratch / "cache")
    os.environ["COCHANGE_CACHE"] = str(scratch / "cache")
    verdict("peak GB of cold mine", peak_memory("mine", repo, "-o", scratch / "h")[1], at_most=1.5)


def large(repo: Path, scratch: Path) -> None:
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
            "warm report": command(  # on the cache that the one before leaves
                *COCHANGE,
                "report",
                repo,
                "-o",
                scratch / "report",
                env={"COCHANGE_CACHE": str(scratch / "cache")},
            ),
            "git log --raw -M": command("git", "-C", whole, "log", "--raw", "-M"),
            "cold pairs": from_cache(scratch, None, "pairs", repo),
        }
    )
    verdict(
        "cold mine ÷ git log --numstat -M",
        took["cold mine"] / took["git log --numstat -M"],
        at_most=0.8,
    )
    verdict(
        "PyDriller ÷ cold mine", pydriller_seconds(repo, scratch) / took["cold mine"], at_least=20
    )
    verdict(
        "cold pairs ÷ git log --raw -M", took["cold pairs"] / took["git log --raw -M"], at_most=2.5
    )
    for name in ("warm report", "report after 10 new commits"):
        ratio = took[name] / took["git log --numstat -M"]
        verdict(f"{name} ÷ git log --numstat -M", ratio, at_most=0.15)
    shutil.rmtree(scratch / "cache")
    os.environ["COCHANGE_CACHE"] = str(scratch / "cache")
    verdict(
        "peak GB of a cold report",
        peak_memory("report", repo, "-o", scratch / "report")[1],
        at_most=1,
    )


def warm(repo: Path, scratch: Path) -> None:
    print(repo)
    env = {"COCHANGE_CACHE": str(scratch / "cache")}
    report = command(*COCHANGE, "report", repo, "-o", scratch / "report", env=env)
    report()
    hotspots = command(*COCHANGE, "hotspots", repo, env=env)
    took = medians({"hotspots": hotspots, "report": report}, rounds=2 * ROUNDS + 1)
    verdict("warm report ÷ warm hotspots", took["report"] / took["hotspots"], at_most=2)


def small(repo: Path, scratch: Path) -> None:
    took = medians(
        {
            "git log --numstat -M": command("git", "-C", repo, "log", "--numstat", "-M"),
            "cold report": from_cache(scratch, None, "report", repo, "-o", scratch / "report"),
            "imports": command(sys.executable, "-c", "import pandas, sklearn"),
            "--help": command(*COCHANGE, "--help"),
        },
        rounds=2 * ROUNDS + 1,
    )
    verdict(
        "cold report ÷ git log --numstat -M",
        took["cold report"] / took["git log --numstat -M"],
        at_most=7,
    )
    verdict("--help ÷ import pandas, sklearn", took["--help"] / took["imports"], at_most=0.3)


def synthetic_repository(folder: Path, commits: int) -> None:
    """One file for every 20 commits, in folders of 50.

    A commit edits a few neighbours, and each tenth is a merge.
    """
    rng = random.Random(0)
    git(folder.parent, "init", "--quiet", "--bare", "-b", "main", folder.name)
    stream = []
    for mark in range(1, commits + 1):
        who = rng.randrange(200)
        committer = f"synthetic{who} <{who}@example.org> {10**9 + 600 * mark} +0000"
        stream.append(f"commit refs/heads/main\nmark :{mark}\ncommitter {committer}\ndata 0\n")
        if mark % 10 == 0:
            stream.append(f"from :{mark - 2}\nmerge :{mark - 1}\n{stream[-2]}")
            continue
        first = rng.randrange(commits // 20)
        files = [first + step for step in rng.sample(range(8), rng.randint(1, 4))]
        stream.append(
            "".join(
                f"M 100644 inline p{n // 1000}/m{n // 50}/f{n}.py\ndata <<.\n{n}\n{mark}\n.\n"
                for n in files
            )
        )
    subprocess.run(
        ["git", "-C", folder, "fast-import", "--quiet"], input="".join(stream).encode(), check=True
    )


def growth(scratch: Path) -> None:
    costs = []
    for commits in (20_000, 200_000):
        synthetic_repository(scratch / str(commits), commits)
        costs.append(peak_memory("mine", scratch / str(commits), "--no-cache", "-o", scratch / "h"))
        print(f"  {commits:,} synthetic commits: {costs[-1][0]:.1f} s, {costs[-1][1]:.2f} GB")
    for name, before, after in zip(("time", "memory"), *costs, strict=True):
        print(f"{name} at ten times the size: {after / before:.1f} times (linear is 10)")


if __name__ == "__main__":
    job, *clones = sys.argv[1:] or [""]
    measures = {"large": large, "cold": cold, "warm": warm, "small": small}
    if job not in (*measures, "growth") or bool(clones) == (job == "growth"):
        raise SystemExit(__doc__)
    if job == "growth":
        with tempfile.TemporaryDirectory() as folder:
            growth(Path(folder))
    for clone in clones:
        with tempfile.TemporaryDirectory() as folder:
            measures[job](Path(clone).resolve(), Path(folder))
