"""Figures and tables of the three ownership studies, and of the tests' calibration.

Run it to print the results.

FlexFlow's own kernels were not timed. The timings of the ZenDNN log and of our numba kernels are
joined to its file for the same kind of work, which shows who would know such an operator, and
nothing of its speed there.

The study of NumPy ran on a 2-core Intel Xeon (Ice Lake), and measure_numpy.py repeats it:

- File: The one that holds the inner loop on x86 with AVX-512, checked against the hottest symbols
  under ``perf``. Ten operators are Python compositions and nine hand the work to another project;
  they go to the file that does that.
- Timing: One thread, inputs of 256 KiB that stay in the L2 cache, the best of 15 short rounds taken
  in turns.
- ``efficiency``: The time that the machine's L2 bandwidth and peak allow, over NumPy's time.
- ``speed_over_numba``: The time of a numba kernel for the same job, checked to give the same
  answer, over NumPy's time.

A roofline asks the same of a sort as of an addition, so ``efficiency`` partly measures how hard the
job is. ``speed_over_numba`` removes that, and depends on the quality of the numba kernel instead.
"""

from functools import cache

import pandas as pd

import cochange as cc
import perfmodel as pm
from cochange.common.figures.colours import COLOURS, GREY
from cochange.common.figures.paper import axes_for
from perfmodel.link import studies
from perfmodel.link.ranking import by_file

zendnn = cache(studies.zendnn_links)
flexflow = cache(studies.flexflow_links)
numpy = cache(studies.numpy_links)
OWNERSHIP = ["owner_share", "authors", "fragmentation", "active_share"]


@cache
def numpy_result(outcome="efficiency", loops_only=False):
    links = numpy()
    return pm.correlate(links[links["work"] == "loop"] if loops_only else links, outcome=outcome)


def power():
    table = studies.calibration().query("world == 'size drives both'")
    ax = axes_for(None)
    planted_sizes = table.loc[table["effect"] > 0, "units"]
    by_size = table[table["units"].isin(planted_sizes)].sort_values("effect").groupby("units")
    for (units, rows), colour, marker in zip(by_size, COLOURS, "os^", strict=False):
        found = 100 * rows["controlled"]
        ax.plot(rows["rho"].abs(), found, marker=marker, ms=3, color=colour, label=f"{units} units")
    ax.axhline(80, color=GREY, lw=0.6, ls="--")
    ax.set(
        xlabel="Planted correlation with fragmentation (|ρ|)",
        ylabel="Synthetic studies that find it (%)",
    )
    ax.legend(loc="lower right")
    return ax


def numpy_tests():
    parts = {}
    for outcome in ("efficiency", "speed_over_numba"):
        parts[outcome, "all"] = numpy_result(outcome).tests
        parts[outcome, "own loops"] = numpy_result(outcome, loops_only=True).tests
    table = pd.concat(parts, names=["outcome", "operators"]).droplevel(-1).reset_index()
    return table.drop(columns="significant")


FIGURES = {
    "zendnn-ownership-roofline": lambda: pm.plot.ownership_roofline(
        pm.read_calls("example:zendnn"), zendnn()
    ),
    "zendnn-lost-time-graph": lambda: pm.plot.lost_time_graph(zendnn(), cc.mine("example:zendnn")),
    "flexflow-join-by-kind": lambda: pm.plot.correlation(pm.correlate(flexflow())),
    "numpy-efficiency-correlations": lambda: pm.plot.correlation(numpy_result()),
    "numpy-speed-over-numba-correlations": lambda: pm.plot.correlation(
        numpy_result("speed_over_numba")
    ),
    "numpy-efficiency-by-fragmentation": lambda: pm.plot.correlation(
        numpy_result(), measure="fragmentation"
    ),
    "ownership-test-power": power,
}
TABLES = {
    "zendnn-files": lambda: by_file(zendnn())[["path", "seconds", "seconds_lost", *OWNERSHIP]],
    "flexflow-join-by-kind": lambda: (
        pm.correlate(flexflow())
        .units[["files", "efficiency", *OWNERSHIP]]
        .rename(columns={"files": "files, joined by kind and not timed"})
    ),
    "numpy-correlations": numpy_tests,
    "numpy-operators": lambda: numpy()[
        ["operator", "work", "efficiency", "speed_over_numba", *OWNERSHIP]
    ],
    "ownership-test-calibration": studies.calibration,
}

if __name__ == "__main__":
    for name, table in TABLES.items():
        print(name, table().round(3).to_string(index=False), sep="\n", end="\n\n")
