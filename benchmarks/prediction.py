"""The speed of ``check`` against ``git log --raw -M``, and of repeated suggestions.

    python benchmarks/prediction.py NUMPY_CLONE

The clone is only read.
The quality of the suggestions is measured by paper/measure_prediction.py.
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from turns import command, in_turns, verdict

import cochange as cc


def main(clone: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch, "numpy")
        subprocess.run(["git", "clone", "--quiet", "--shared", clone, work], check=True)
        edited = ["numpy/_core/fromnumeric.py", "numpy/lib/_npyio_impl.py"]
        for path in edited:
            with (work / path).open("a", encoding="utf-8") as file:
                file.write("# edited\n")
        cache = {"COCHANGE_CACHE": str(Path(scratch, "cache"))}

        def check(*options: str):
            return command(sys.executable, "-m", "cochange", "check", work, *options, env=cache)

        unseen = iter(range(1, 100))
        contenders = {
            "git": command("git", "-C", work, "log", "--raw", "-M"),
            "check, warm cache": check(),
            "check, warm cache but a base it has not seen": lambda: check(
                "--base", f"HEAD~{next(unseen)}"
            )(),
            "the same with --reviewers 0": lambda: check(
                "--base", f"HEAD~{next(unseen)}", "--reviewers", "0"
            )(),
        }
        contenders["check, warm cache"]()
        seconds = {name: median(times) for name, times in in_turns(contenders, rounds=3).items()}
        git = seconds.pop("git")
        for name, taken in seconds.items():
            verdict(
                f"{name} ({taken:.2f} s) ÷ git log --raw -M ({git:.2f} s)", taken / git, at_most=1.5
            )
        history = cc.mine(work, lines=False, cache=False)
    first, *later = in_turns({"suggest": lambda: cc.suggest(history, edited)}, rounds=11)["suggest"]
    print(
        f"suggest: {first * 1e3:.0f} ms the first time, "
        f"{median(later) * 1e3:.1f} ms each later time"
    )


if __name__ == "__main__":
    main(*sys.argv[1:] or sys.exit(__doc__))
