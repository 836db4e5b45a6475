"""Profiling the command at two revisions: Python through `watcher`, and native code through perf.

A profiler slows what it watches, and the machine drifts. So each profile is scaled to the time that
the rounds measured without one, and only tells how that time is divided.
"""

from __future__ import annotations

import math
import re
import shlex
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cochange.common.notes import collected
from perfmodel.checking.edits import last_name
from perfmodel.checking.sides import Calls, Recorded
from perfmodel.checking.verdict import Measured
from perfmodel.profiles.profile import Profile
from perfmodel.profiles.reading import read_profile
from perfmodel.profiles.stacks import Stacks
from perfmodel.running.checkouts import Checkouts, Reading
from perfmodel.running.comparing import RISK, ratio_of
from perfmodel.running.processes import RunFailed, as_words

_SAMPLES = (600, 6000)  # the fewest and the most that are aimed at, on the slower side
_STANDARD_ERRORS = 5  # by which the added samples should stand out
_MOST_RUNS = 10
_PYTHON_RATE = 800
_PERF_RATES = (20, 4000)
_BUSY = 1.05  # a command waits if it takes over this many times its CPU time
_PATIENCE = 10  # a profiled run may take this many times the timeout

Pair = tuple[float, float]


class Cost(NamedTuple):
    """The seconds of the whole command, before and after."""

    seconds: Pair
    cpu: Pair

    @property
    def is_waiting(self) -> bool:
        """Whether the time grew off the processor. Ratios tell that on a busy machine too."""
        if not self.cpu[0]:
            return True
        (before, after), (cpu_before, cpu_after) = self
        return after > _BUSY * cpu_after and after / before > max(cpu_after / cpu_before, 1) ** 2

    @property
    def samples(self) -> float:
        """How many it takes to see the added time."""
        before, after = self.seconds
        added_share = max(1 - before / after, 0.01)
        return float(np.clip(2 * (_STANDARD_ERRORS / added_share) ** 2, *_SAMPLES))


def cost_of(rounds: list[list[Reading]]) -> Cost:
    """From the rounds of two revisions."""

    def typical(values: list[list[float]]) -> Pair:
        before, after = np.array(values).T
        if not (before.all() and after.all()):
            return 0.0, 0.0
        median = float(np.median(before))
        return median, median * ratio_of(after, before, risk=RISK).estimate

    seconds = typical([[one["seconds"] for one in pair] for pair in rounds])
    return Cost(seconds, typical([[one["cpu"] for one in pair] for pair in rounds]))


def record_python(checkouts: Checkouts, commits: tuple[str, str], cost: Cost) -> list[Recorded]:
    """Stacks and counts of calls for both revisions; nothing if no Python could be watched."""
    timeout = _timeout(checkouts)
    runs = _runs(cost, _PYTHON_RATE * cost.seconds[1])
    folders: dict[str, list[Path]] = {commit: [] for commit in commits}
    for commit in commits * runs:
        folders[commit].append(checkouts.watch(commit, "samples", timeout))
        if not _files(folders[commit], "cpu"):
            return []

    def read(ending: str) -> list[Profile]:
        with collected():  # the notes are advice on recording
            return [read_profile(_files(folders[commit], ending)) for commit in commits]

    profiles, seconds = read("cpu"), cost.cpu
    is_waiting = cost.is_waiting and checkouts.recipe.measure not in ("cpu", "instructions")
    if is_waiting or profiles[1].weight < runs * cost.cpu[1] / 2:  # or runs other programs
        profiles, seconds = read("wall"), cost.seconds
    counts: list[list[Path]] = [[], []]
    if not checkouts.recipe.results:  # a harness repeats each benchmark a varying number of times
        with suppress(RunFailed):  # the command may use a profiler of its own
            counts = [_files([checkouts.watch(one, "calls", timeout)], "calls") for one in commits]
    return [
        Recorded(_scaled(profile, whole), Calls(files) if all(counts) else None)
        for profile, whole, files in zip(profiles, seconds, counts, strict=True)
    ]


def record_native(checkouts: Checkouts, commits: tuple[str, str], cost: Cost) -> list[Recorded]:
    """Stacks for both revisions, which perf unwinds without needing frame pointers."""
    cpu = cost.cpu[1] or cost.seconds[1]
    rate = round(np.clip(cost.samples / cpu, *_PERF_RATES))
    record = ["perf", "record", "--quiet", "--no-buildid", "--no-buildid-cache", "-e", "cpu-clock"]
    record += ["-F", str(rate), "--call-graph", "dwarf,16384"]
    texts: dict[str, list[Path]] = {commit: [] for commit in commits}
    for commit in commits * _runs(cost, rate * cpu):
        data = checkouts.empty_folder(commit) / "perf.data"
        command = [*record, "-o", str(data), "--", *as_words(checkouts.recipe.command)]
        checkouts.run(commit, command, timeout=_timeout(checkouts))
        text = data.with_suffix(".txt")
        paths = [shlex.quote(str(path)) for path in (data, text)]
        checkouts.run(commit, "DEBUGINFOD_URLS= perf script -i {} > {}".format(*paths))
        data.unlink()
        if text.stat().st_size:
            texts[commit].append(text)
    if not texts[commits[1]]:
        return []
    with collected():
        profiles = [read_profile(texts[commit] or texts[commits[1]]) for commit in commits]
    # A run too short for one sample takes the other's shape, which at its size changes nothing.
    return [Recorded(_scaled(*pair)) for pair in zip(profiles, cost.cpu, strict=True)]


def of_one_benchmark(sides: list[Recorded], benchmark: Measured) -> list[Recorded]:
    """The stacks under the benchmark's own function, scaled to one of its iterations.

    A harness repeats a benchmark for a fixed time, so whole profiles would show no added time.
    """
    words = set(re.findall(r"\w+", re.split(r"[\[<]", benchmark.name.rpartition("::")[2])[0]))
    parts = [_under(side.profile, words) for side in sides]
    if not all(part.weight for part in parts):
        parts = [side.profile for side in sides]
    seconds = benchmark.before, benchmark.after
    return [Recorded(_scaled(*pair)) for pair in zip(parts, seconds, strict=True)]


def _under(profile: Profile, names: set[str]) -> Profile:
    is_named = np.array([last_name(frame.function) in names for frame in profile.frames])
    stacks = Stacks()
    for batch in profile.batches():
        holds_one = np.logical_or.reduceat(is_named[batch.frames], batch.starts)
        if holds_one.any():
            stacks.add_batch(batch.only(holds_one))
    recording = replace(profile.recordings[0], stacks=stacks, seconds_per_weight=1.0)
    return replace(profile, recordings=(recording,))


def _scaled(profile: Profile, seconds: float) -> Profile:
    factor = seconds / profile.weight
    recordings = tuple(
        replace(one, seconds_per_weight=(one.seconds_per_weight or 1) * factor)
        for one in profile.recordings
    )
    return replace(profile, recordings=recordings)


def _runs(cost: Cost, samples_of_a_run: float) -> int:
    return min(math.ceil(round(cost.samples / samples_of_a_run, 1)) or 1, _MOST_RUNS)


def _timeout(checkouts: Checkouts) -> float | None:
    return checkouts.recipe.timeout and _PATIENCE * checkouts.recipe.timeout


def _files(folders: list[Path], ending: str) -> list[Path]:
    return [file for folder in folders for file in sorted(folder.glob(f"*.{ending}"))]
