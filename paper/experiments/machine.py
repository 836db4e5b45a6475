"""All that is timed on one machine: its roofs, unseen shapes, a replay and the experiment."""

from __future__ import annotations

from typing import NamedTuple

import pandas as pd

from cochange.common.sources import data_folder
from cochange.common.tables import write_table
from perfmodel.machine.reading import read_machine
from perfmodel.machine.roofs import Machine

LOGGED_WEIGHTS = [(1024, 4096), (4096, 4096), (4096, 14336), (14336, 4096), (32000, 4096)]
"""n and k of the example log's m=1 calls."""

_FILES = {
    "shapes": "reference.gemm.csv",
    "replay": "reference.replay.csv",
    "repacking": "reference.repack.csv",
}


class Study(NamedTuple):
    """A machine and three tables of timings."""

    machine: Machine
    shapes: pd.DataFrame
    replay: pd.DataFrame
    repacking: pd.DataFrame


def measure_study(log: str = "example:zendnn") -> Study:
    """Time this machine, for about 90 seconds."""
    from experiments.repacking import time_repacking
    from experiments.validation import unseen_products
    from perfmodel.logs.reading import read_calls
    from perfmodel.machine.measuring import measure_machine
    from perfmodel.replay.calls import replay_calls
    from perfmodel.replay.timing import Workspace, memory_budget, time_products

    calls = read_calls(log)
    products = unseen_products()
    machine = measure_machine()
    threads = machine.threads
    space = Workspace(products, memory_budget(), threads)
    return Study(
        machine=machine,
        shapes=time_products(products, machine, space, rounds=9, threads=threads),
        replay=replay_calls(calls, machine, repeats=7),
        repacking=time_repacking(LOGGED_WEIGHTS),
    )


def saved_study() -> Study:
    """The study of the reference machine, from ``data/``."""
    tables = {name: pd.read_csv(data_folder() / file) for name, file in _FILES.items()}
    return Study(read_machine("example:reference"), **tables)


def save_as_reference(study: Study) -> None:
    """Replace the study in ``data/``, with times to four digits."""
    study.machine.save(data_folder() / "reference.machine.json")
    for name, file in _FILES.items():
        table = getattr(study, name)
        seconds = {
            column: table[column].map("{:.4g}".format).astype(float)
            for column in table.filter(like="seconds")
        }
        write_table(table.assign(**seconds), data_folder() / file)
