"""Time this machine, and write data/reference.*: its profile, unseen shapes, the replay and the repacking experiment.

Run it on a quiet machine. It takes about 90 seconds.
"""

import perfmodel as pm
from cochange.examples import data_folder
from cochange.tables import write_table
from perfmodel.replay.repacking import time_repacking
from perfmodel.replay.timing import Workspace, memory_budget, time_products
from perfmodel.replay.validation import prediction_errors, unseen_products


def main() -> None:
    machine = pm.measure_machine()
    products = unseen_products()
    space = Workspace(products, memory_budget(), machine.threads)
    shapes = time_products(products, machine, space, rounds=9, threads=machine.threads)
    replay = pm.replay_calls("example:zendnn", machine, repeats=7)
    decode = replay[(replay["m"] == 1) & (replay["batch"] == 1) & (replay["layout"] == "nk")]
    repacking = time_repacking(sorted(set(zip(decode["n"], decode["k"], strict=True))))

    machine.save(data_folder() / "reference.machine.json")
    for name, table in {"gemm": shapes, "replay": replay, "repack": repacking}.items():
        seconds = {column: table[column].map("{:.4g}".format).astype(float) for column in table.filter(like="seconds")}
        write_table(table.assign(**seconds), data_folder() / f"reference.{name}.csv")
    print(machine, f"Median error on {len(shapes)} unseen shapes: {prediction_errors(shapes).median():.1%}", sep="\n")


if __name__ == "__main__":
    main()
