"""Simulate studies whose truth is known, and write data/studies/calibration.csv. Seeded, and a few minutes long."""

import pandas as pd

from cochange.common.tables import write_table
from perfmodel.studies.calibration import WORLDS, calibrate
from perfmodel.studies.ownership import FOLDER

NULLS = [(world, units, 0.0, 2000) for world in WORLDS for units in (10, 20, 54, 150)]
PLANTED = [
    (WORLDS[1], units, effect, 400)
    for units in (20, 54, 150)
    for effect in (0.2, 0.4, 0.6, 0.8, 0.95)
]

if __name__ == "__main__":
    rows = [
        {"world": world, "units": units, "effect": effect, "trials": trials}
        | calibrate(world, units, effect=effect, trials=trials, seed=seed)
        for seed, (world, units, effect, trials) in enumerate(NULLS + PLANTED)
    ]
    write_table(pd.DataFrame(rows).round(4), FOLDER / "calibration.csv")
