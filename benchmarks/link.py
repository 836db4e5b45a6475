"""The link's statistics against their targets, on fresh synthetic studies.

paper/calibrate_link.py is the long run.
"""

import sys
from pathlib import Path

from turns import verdict

sys.path.append(str(Path(__file__).resolve().parents[1] / "paper"))
from experiments.calibration import WORLDS, calibrate

UNITS = 54  # as in the NumPy study

if __name__ == "__main__":
    for seed, world in enumerate(WORLDS, start=100):
        rates = calibrate(world, UNITS, trials=2000, seed=seed)
        verdict(f"False positives of one controlled test, {world}", rates["single"], at_most=0.06)
        verdict(
            f"Studies with any false positive after correction, {world}",
            rates["controlled"],
            at_most=0.06,
        )
    planted = calibrate(WORLDS[1], UNITS, effect=0.8, trials=300)
    verdict("Power for a planted effect of 0.8", planted["controlled"], at_least=0.8)
