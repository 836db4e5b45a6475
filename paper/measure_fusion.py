"""Time the example graph unfused and fused, and write data/reference.fusion.csv.

Run it on the reference machine.
"""

import pandas as pd

import perfmodel as pm
from cochange.common.sources import data_folder
from cochange.common.tables import write_table

if __name__ == "__main__":
    seconds = pm.compile_graph("example:options").measure(repeats=7)
    table = pd.DataFrame(
        {"graph": "example:options", "run": list(seconds), "seconds": list(seconds.values())}
    )
    write_table(table.round({"seconds": 6}), data_folder() / "reference.fusion.csv")
    print(table.to_string(index=False))
