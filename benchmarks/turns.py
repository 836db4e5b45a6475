"""Timing contenders in turns, so that a drift in the machine's speed falls on all alike."""

from __future__ import annotations

import os
import subprocess
import time
from collections.abc import Callable, Mapping

from cochange.common.textfiles import to_text


def in_turns(
    contenders: Mapping[str, Callable[[], object]], *, rounds: int = 3, pause: float = 0.0
) -> dict[str, list[float]]:
    """Each contender's seconds in each round. ``pause`` lets the last one's threads fall asleep."""
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, run in contenders.items():
            time.sleep(pause)
            start = time.perf_counter()
            run()
            seconds[name].append(time.perf_counter() - start)
    return seconds


def command(*arguments: object, env: Mapping[str, str] | None = None) -> Callable[[], None]:
    """A contender that is a whole process. Its output is dropped; a failure stops the benchmark.

    Python may keep its bytecode, which an installed package has from the start.
    """

    def run() -> None:
        done = subprocess.run(
            list(map(str, arguments)),
            env={**os.environ, "PYTHONDONTWRITEBYTECODE": "", **(env or {})},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )
        if done.returncode:
            raise SystemExit(f"{' '.join(map(str, arguments))} failed:\n{to_text(done.stderr)}")

    return run


def verdict(
    job: str, figure: float, *, at_most: float | None = None, at_least: float | None = None
) -> None:
    """Print a measured figure beside its target."""
    met = (at_most is None or figure <= at_most) and (at_least is None or figure >= at_least)
    target = f"≤ {at_most:g}" if at_most is not None else f"≥ {at_least:g}"
    print(f"{job}: {figure:.3g} (target {target}) {'met' if met else 'MISSED'}", flush=True)
