"""Simulate studies whose truth is known, and write data/studies/calibration.csv.

It is seeded, and takes a few minutes.
"""

import pandas as pd
from experiments.calibration import WORLDS, calibrate

from cochange.common.tables import write_table
from perfmodel.link.studies import FOLDER

NULLS = [(world, units, 0.0, 2000) for world in WORLDS for units in (10, 20, 54, 150)]
PLANTED = [
    (WORLDS[1], units, effect, 400)
    for units in (20, 54, 150)
    for effect in (0.2, 0.4, 0.6, 0.8, 0.95)
]

if __name__ == "__main__":
    rows = []
    for seed, (world, units, effect, trials) in enumerate(NULLS + PLANTED):
        setting = {"world": world, "units": units, "effect": effect, "trials": trials}
        rows.append(setting | calibrate(world, units, effect=effect, trials=trials, seed=seed))
    write_table(pd.DataFrame(rows).round(4), FOLDER / "calibration.csv")
