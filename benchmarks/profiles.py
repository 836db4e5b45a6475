"""How fast, and in how much memory, the text of perf script is read.

    python benchmarks/profiles.py [MEGABYTES]

The input is synthetic, in perf's own layout, and 1,000 MB by default. It is a hard case: 20,000
functions, a different period in each sample, and few stacks that are alike.
"""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from turns import verdict

FUNCTIONS = 20_000
TRUNKS = 2_000
READ = """
import resource, sys, perfmodel as pm
pm.link_profile(sys.argv[1])
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
"""


def frame_lines(chance: random.Random) -> list[str]:
    """Five addresses in each function."""
    lines = []
    for number in range(FUNCTIONS):
        for offset in chance.sample(range(4096), 5):
            symbol = f"solver::Stage{number // 20}::step_{number % 20}+{offset:#x}"
            lines.append(f"\t{number * 4096 + offset:16x} {symbol} (/opt/solver/libsolver.so)\n")
    return lines


def write(path: Path, megabytes: int, *, with_stacks: bool) -> None:
    chance = random.Random(0)
    lines = frame_lines(chance)
    trunks = ["".join(chance.choices(lines, k=chance.randint(5, 30))) for _ in range(TRUNKS)]
    with path.open("w") as file:
        written, clock = 0, 1000.0
        while written < megabytes * 1e6:
            clock += 0.00025
            heading = f"solver 4242 [003] {clock:12.6f}: {chance.randrange(10**6):10} cycles:P: "
            if with_stacks:
                leaves = "".join(chance.choices(lines, k=3))
                written += file.write(f"{heading}\n{leaves}{chance.choice(trunks)}\n")
            else:
                written += file.write(f"          {heading} {chance.choice(lines)[1:]}")


def measure(name: str, megabytes: int, *, with_stacks: bool) -> None:
    """Time a whole process, from its start to the table by function."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "perf.txt")
        write(path, megabytes, with_stacks=with_stacks)
        start = time.perf_counter()
        peak = subprocess.check_output([sys.executable, "-c", READ, path])
        seconds = time.perf_counter() - start
    verdict(f"MB/s, {megabytes} MB {name}", megabytes / seconds, at_least=50)
    print(f"Peak memory: {float(peak):.0f} MB")


if __name__ == "__main__":
    size = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    measure("with call stacks", size, with_stacks=True)
    measure("without call stacks", size, with_stacks=False)
