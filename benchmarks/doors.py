"""Every command and its function, beside its floor, with the worst ratios first. It needs POSIX.

    python benchmarks/doors.py FOLDER repository=CLONE log=FILE,CLONE synthetic-trace=400 machine=

An input is KIND=PATH, with its repository after a comma. The kinds are repository, log, profile,
results, graph and machine. synthetic-NAME=SIZE makes one: zendnn, zendnn-verbose, onednn, mkl,
trace, perf, perf-flat or csv, in MB; hlo, in operators; commits; or spin, a workload for check and
bisect, in milliseconds. --synthetic adds one of each kind at its usual size and at ten times that.

FOLDER keeps the inputs, caches and times.csv. A run adds what that file lacks and prints all of it,
so it can be stopped and resumed. Throw away the first run after installing, which also compiles.

A command runs cold, with an empty cache, and then warm, if it cached anything. Its function is
called twice in a new process: the first call is cold and includes the imports, and the second is
warm. Every floor includes starting Python with pandas, and a second call, which is spared that, is
charged it too.
"""

from __future__ import annotations

import argparse
import csv
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median
from string import Formatter

import psutil
from door_cases import AIMS, CASES, FLOORS, MOST_GIGABYTES, WARM_FLOORS, Case
from mining import finishing_log, git
from turns import verdict

SYNTHETIC = {  # the kind of each, and its file's suffix
    **dict.fromkeys(["zendnn", "zendnn-verbose", "onednn", "mkl"], ("log", ".log")),
    **dict.fromkeys(["perf", "perf-flat"], ("profile", ".txt")),
    "trace": ("log", ".json"),
    "csv": ("results", ".csv"),
    "hlo": ("graph", ".hlo"),
    "commits": ("repository", ""),
    "spin": ("workload", ""),
}
USUAL_SIZES = {
    "zendnn": 10,
    "trace": 40,
    "perf": 10,
    "csv": 20,
    "hlo": 10_000,
    "commits": 2_000,
    "spin": 20,
}
COLUMNS = ["kind", "input", "case", "door", "seconds", "gigabytes", "floors"]
ANSWERS = (0, 1, 3)  # the exit statuses of a command that did its work
SOURCE_FILE = re.compile(r".*\.(py|c|cc|cpp|java|go|rs|js|ts|rb|php)")

CALL_TWICE = """
import sys, time, warnings
warnings.simplefilter("ignore")
for turn in range(2):
    start = time.perf_counter()
    import cochange as cc, perfmodel as pm
    globals().update({names!r})
    out += str(turn)
    {function}
    print(time.perf_counter() - start)
"""
PROGRAMS = {
    "python": sys.executable,
    # The least that any reader in Python does. It prints its time, without that of the imports.
    "read": """
import gc, json, pathlib, sys, time, pandas
gc.disable()  # or most of json.load's time goes into searching for cycles
start, source = time.perf_counter(), pathlib.Path(sys.argv[1])  # example:NAME takes no time
for path in filter(pathlib.Path.is_file, [source, *source.rglob("*")]):
    with path.open(encoding="utf-8", errors="replace") as file:
        if path.suffix in (".json", ".cpuprofile"):
            json.load(file)
        elif path.suffix == ".csv":
            pandas.read_csv(file)
        else:
            sum(1 for _ in file)
print(time.perf_counter() - start)
""",
    # Reading a log, and NumPy on its five costliest shapes: five turns for each of two libraries.
    "multiply": """
import sys, numpy as np, perfmodel as pm
seconds = pm.read_calls(sys.argv[1]).groupby(["m", "n", "k"])["seconds"].sum()
for m, n, k in seconds.nlargest(5).index:
    a, b = np.ones((m, k), "f4"), np.ones((k, n), "f4")
    for _ in range(10):
        a @ b
""",
    # The bare workload, ten times for each revision, as hyperfine would run it.
    "repeat": """
import subprocess, sys
program = subprocess.check_output(["git", "-C", sys.argv[1], "show", "HEAD~8:work.py"])
for _ in range(10 * int(sys.argv[2])):
    subprocess.run([sys.executable, "-c", program], check=True)
""",
}


def held_bytes(process: psutil.Process) -> int:
    """The memory of a process and its children. On Linux, the pages that they share count once."""
    held = [member.memory_full_info() for member in (process, *process.children(recursive=True))]
    return sum(getattr(memory, "pss", memory.rss) for memory in held)


def measured(words: list[str], cache: Path, *, times_itself: bool) -> tuple[list[float], float]:
    """A process's seconds, or those that it prints, and its peak GB, as sampled."""
    env = os.environ | {"COCHANGE_CACHE": str(cache), "PYTHONDONTWRITEBYTECODE": ""}
    peak, ended = 0, threading.Event()

    def watch() -> None:
        nonlocal peak
        while not ended.wait(0.2):
            with suppress(psutil.Error):
                peak = max(peak, held_bytes(process))

    start = time.perf_counter()
    stdout = subprocess.PIPE if times_itself else subprocess.DEVNULL
    process = psutil.Popen(words, env=env, stdout=stdout, stderr=subprocess.PIPE, text=True)
    threading.Thread(target=watch, daemon=True).start()
    printed, errors = process.communicate()
    seconds = time.perf_counter() - start
    ended.set()
    if process.returncode not in ANSWERS or "Traceback" in errors:
        raise ChildProcessError(errors[-500:])
    return list(map(float, printed.split())) if times_itself else [seconds], peak / 1e9


def label(source: str) -> str:
    """A short name without the folders above it. A folder is known by its parent too."""
    path = Path(source or "this machine")
    return f"{path.parent.name}/{path.name}" if path.is_dir() else path.name


def made_from(repo: Path, folder: Path) -> dict[str, str]:
    """What the cases need of a repository. It is only read."""
    whole, log, owners, listed = (folder / name for name in ("whole", "log", "owners", "list"))
    present = git(repo, "ls-tree", "-r", "--name-only", "HEAD").splitlines()
    if not listed.exists():
        shutil.rmtree(whole, ignore_errors=True)
        finishing_log(repo, folder)
        flags = ("--numstat", "--date=short", "--format=--%h--%ad--%aN", "--no-renames")
        log.write_text(git(whole, "log", *flags), encoding="utf-8")
        folders = sorted({path.rpartition("/")[0] for path in present} - {""})[:100]
        owners.write_text("".join(f"/{name}/ @synthetic\n" for name in folders), encoding="utf-8")
        listed.write_text(f"{repo}\n", encoding="utf-8")
    edits = Counter(line.rpartition("\t")[2] for line in log.read_text("utf-8").splitlines())
    a, b, *_ = sorted(filter(SOURCE_FILE.fullmatch, present), key=edits.__getitem__, reverse=True)
    paths = {"whole": whole, "log": log, "owners": owners, "list": listed, "a": a, "b": b}
    return {name: str(path) for name, path in paths.items()}


class Input:
    """One argument: its kind, its label, a folder of its own, and the names that cases use."""

    def __init__(self, argument: str, top: Path) -> None:
        self.kind, _, given = argument.partition("=")
        source, _, repo = given.partition(",")
        generator = self.kind.removeprefix("synthetic-")
        self.label = f"{self.kind}-{source}" if generator in SYNTHETIC else label(source)
        self.folder = top / re.sub(r"\W", "-", f"{self.kind} {self.label}")
        self.folder.mkdir(parents=True, exist_ok=True)
        if generator in SYNTHETIC:
            self.kind, suffix = SYNTHETIC[generator]
            source = self._synthetic(generator, source, self.folder / f"input{suffix}")
        self.names = {"source": source} | ({"repo": repo} if repo else {})
        clone = Path(source if self.kind == "repository" else repo or os.devnull)
        if clone.is_dir():
            self.names |= made_from(clone.resolve(), self.folder)

    def _synthetic(self, generator: str, size: str, path: Path) -> str:
        if not path.exists():
            with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
                script, begun = Path(__file__).with_name("synthetic.py"), Path(scratch, "input")
                subprocess.run([sys.executable, script, generator, size, begun], check=True)
                begun.rename(path)
        return str(path)

    def has_all(self, template: str) -> bool:
        wanted = {name for _, name, _, _ in Formatter().parse(template) if name}
        return wanted <= {*self.names, *PROGRAMS, "out"}

    def words(self, template: str, **more: str) -> list[str]:
        return [word.format(**self.names, **PROGRAMS, **more) for word in shlex.split(template)]


class Times:
    """The rows of times.csv."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.exists():
            path.write_text(",".join(COLUMNS) + "\n")
        with path.open(newline="") as file:
            self.rows = list(csv.DictReader(file))

    def add(self, *values: object) -> None:
        self.rows.append(dict(zip(COLUMNS, map(str, values), strict=True)))
        with self.path.open("a", newline="") as file:
            csv.writer(file, lineterminator="\n").writerow(values)

    def of(self, kind: str, input: str, case: str, door: str, column="seconds") -> list[float]:
        key = (kind, input, case, door)
        return [float(row[column]) for row in self.rows if tuple(row.values())[:4] == key]


Timed = tuple[str, float, float]  # a door, its seconds and its peak GB
Way = Callable[[Input, Case, Path, Path], Iterator[Timed]]


def time_floors(input: Input, floors: list[str], times: Times, rounds: int) -> None:
    for name in floors:
        key = (input.kind, input.label, name, "floor")
        while len(times.of(*key)) < (max(rounds, 3) if name == "start" else rounds):
            words, times_itself = input.words(FLOORS[name]), "{read}" in FLOORS[name]
            [seconds], peak = measured(words, input.folder / "unused", times_itself=times_itself)
            times.add(*key, f"{seconds:.3f}", f"{peak:.2f}", "")


def command_rows(input: Input, case: Case, cache: Path, outputs: Path) -> Iterator[Timed]:
    """A command's first run, and a warm one if that cached anything."""
    for door in ("cold", "warm"):
        if door == "cold" or any(cache.iterdir()):
            words = [sys.executable, "-m", *input.words(case.command, out=str(outputs / door))]
            [seconds], peak = measured(words, cache, times_itself=False)
            yield door, seconds, peak
    if case.name == "mine":
        shutil.rmtree(input.folder / "mined", ignore_errors=True)
        shutil.copytree(cache, input.folder / "mined", copy_function=os.link)


def function_rows(input: Input, case: Case, cache: Path, outputs: Path) -> Iterator[Timed]:
    names = input.names | {"out": str(outputs / "function")}
    program = CALL_TWICE.format(names=names, function=case.function)
    (first, second), peak = measured([sys.executable, "-c", program], cache, times_itself=True)
    yield from [("first call", first, peak), ("second call", second, peak)]


def time_case(
    input: Input, case: Case, rows_of: Way, times: Times, options: argparse.Namespace
) -> None:
    """One round of a case's command or function, after any of its floors that are still missing."""
    cold = [name for name in case.floors if input.has_all(FLOORS[name])]
    warm = [WARM_FLOORS.get(name, name) for name in cold]
    time_floors(input, cold + warm, times, options.rounds)
    mined, cache, outputs = (input.folder / name for name in ("mined", "cache", "outputs"))
    for folder in (cache, outputs):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
    if is_mined := options.after_mining and case.name != "mine" and mined.exists():
        shutil.copytree(mined, cache, copy_function=os.link, dirs_exist_ok=True)
    rows = list(rows_of(input, case, cache, outputs))
    for (door, seconds, peak), floors in zip(
        rows, [warm if is_mined else cold, warm], strict=False
    ):
        door = "after mining" if is_mined and door == "cold" else door
        figures = (f"{seconds:.3f}", f"{peak:.2f}", "+".join(floors))
        times.add(input.kind, input.label, case.name, door, *figures)


def pending(input: Input, times: Times, options: argparse.Namespace) -> Iterator[tuple[Case, Way]]:
    """The commands and functions that were asked for, and of which times.csv lacks a round."""
    for turn, case in product(range(options.rounds), CASES[input.kind]):
        if not (re.fullmatch(options.only, case.name) and input.has_all(case.command)):
            continue
        done = partial(times.of, input.kind, input.label, case.name)
        if not options.no_commands and len(done("cold") + done("after mining")) <= turn:
            yield case, command_rows
        if case.function and not options.no_functions and len(done("first call")) <= turn:
            yield case, function_rows


def measure(options: argparse.Namespace, times: Times) -> None:
    end = time.monotonic() + options.seconds
    for argument in options.inputs:
        input = Input(argument, options.folder)
        for case, rows_of in pending(input, times, options):
            if time.monotonic() > end:
                print("Out of time. Run the same line again for the rest.", file=sys.stderr)
                return
            try:
                time_case(input, case, rows_of, times, options)
            except ChildProcessError as error:
                print(f"FAILED: {case.name} on {input.label}: {error}", file=sys.stderr)


def show(times: Times, top: int | None) -> None:
    """Each door's median over its floor, the worst first, and then the aims."""
    doors = {tuple(row.values())[:4]: row["floors"] for row in times.rows if row["floors"]}
    lines = []
    for key, floors in doors.items():
        kind, input, case, door = key
        seconds, peak = median(times.of(*key)), max(times.of(*key, "gigabytes"))
        floor = sum(median(times.of(kind, input, name, "floor")) for name in floors.split("+"))
        if door == "second call":
            seconds += median(times.of(kind, input, "start", "floor") or [0])
        lines.append((seconds / floor, seconds, floor, peak, case, door, input, floors))
    print("ratio  seconds   floor     GB  case            door          input (floor)")
    for line in sorted(lines, reverse=True)[:top]:
        print("{:5.1f} {:8.2f} {:7.2f} {:6.2f}  {:15} {:13} {} ({})".format(*line))

    for kind, input in dict.fromkeys(key[:2] for key in doors):
        for _, ours, other, aim in (aim for aim in AIMS if aim[0] == kind):
            above, below = (
                times.of(kind, input, case, door)
                or times.of(kind, input, case, "cold" if door == "warm" else door)  # no cache
                for case, door in (ours, other)
            )
            # Under a second of a bare pass, a ratio would only measure our starting up.
            if above and below and (other[1] != "floor" or median(below) >= 1):
                job = f"{input}: {', '.join(ours)} ÷ {', '.join(other)}"
                verdict(job, median(above) / median(below), at_most=aim)
        if kind in MOST_GIGABYTES:
            peak, case = max((line[3], line[4]) for line in lines if line[6] == input)
            verdict(f"{input}: peak GB, in {case}", peak, at_most=MOST_GIGABYTES[kind])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=lambda given: Path(given).resolve())
    parser.add_argument("inputs", nargs="*")
    parser.add_argument("--only", default=".*", help="a regular expression of the cases to run")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=1e9, help="begin no case after so long")
    parser.add_argument("--synthetic", action="store_true", help="add the synthetic inputs")
    parser.add_argument("--no-functions", action="store_true", help="time only the commands")
    parser.add_argument("--no-commands", action="store_true", help="time only the functions")
    parser.add_argument(
        "--after-mining", action="store_true", help="start from the cache that mine left, not cold"
    )
    parser.add_argument("--top", type=int, help="print only so many ratios")
    options = parser.parse_intermixed_args()
    if options.synthetic:
        sizes = ((name, size * scale) for scale in (1, 10) for name, size in USUAL_SIZES.items())
        options.inputs += [f"synthetic-{name}={size}" for name, size in sizes]
    options.folder.mkdir(parents=True, exist_ok=True)
    times = Times(options.folder / "times.csv")
    measure(options, times)
    show(times, options.top)


if __name__ == "__main__":
    main()
