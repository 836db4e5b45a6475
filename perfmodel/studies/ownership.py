"""The link tables of the three studies, from the data that ships in ``data/``."""

from __future__ import annotations

import pandas as pd

from cochange import mine
from cochange.common.examples import data_folder
from perfmodel.link.owners import link_owners
from perfmodel.link.sources.maps import read_map
from perfmodel.logs.reading import read_calls
from perfmodel.machine import read_machine
from perfmodel.roofline import fit_roofline

FOLDER = data_folder() / "studies"


def _judged(timings: pd.DataFrame, seconds: str, roof: str, implementation: str) -> pd.DataFrame:
    """Timings that come with their own roofs, as `Roofline.assess` would give them."""
    calls = read_calls(
        timings[["operator", "dtype", "flops", "bytes"]].assign(seconds=timings[seconds])
    )
    lost = (timings[seconds] - timings[roof]).clip(lower=0).to_numpy()
    return calls.assign(implementation=implementation, seconds_lost=lost)


def zendnn_links() -> pd.DataFrame:
    """The logged GEMMs against the code that ran them."""
    return link_owners(read_calls("example:zendnn"), mine("example:zendnn"))


def numpy_timings() -> pd.DataFrame:
    """NumPy's operators, with their ``efficiency`` against the machine's roofs and their ``speed_over_numba``."""
    table = pd.read_csv(FOLDER / "numpy.operators.csv", dtype={"numpy": "str", "numba": "str"})
    return table.assign(
        efficiency=(table["roof_seconds"] / table["seconds"]).clip(upper=1),
        speed_over_numba=table["numba_seconds"] / table["seconds"],
    )


def numpy_links() -> pd.DataFrame:
    """NumPy's operators against NumPy's history, with the columns ``speed_over_numba`` and ``work`` added."""
    timings = numpy_timings()
    calls = _judged(timings, "seconds", "roof_seconds", "numpy")
    links = link_owners(calls, mine(FOLDER / "numpy.cochange"), map=FOLDER / "numpy.map.toml")
    facts = timings.set_index("operator")
    return links.assign(
        **{name: links["operator"].map(facts[name]) for name in ("speed_over_numba", "work")}
    )


def flexflow_links() -> pd.DataFrame:
    """ZenDNN's logged GEMMs and our numba kernels, joined by kind to FlexFlow's files, which were not timed."""
    by_kind = read_map("example:flexflow")
    logged = read_calls("example:zendnn")
    gemms = pd.read_csv(data_folder() / "reference.gemm.csv")
    machine = read_machine("example:reference")
    roofs = [
        machine.roof_seconds(row.flops, row.bytes, row.dtype, threads=row.threads)
        for row in gemms.itertuples()
    ]
    gemms = gemms.assign(operator="gemm", roof_seconds=roofs)
    others = _judged(numpy_timings(), "numba_seconds", "roof_seconds", "numba")
    others = others[
        others["operator"].isin([name for rule in by_kind.rules for name in rule.when["operator"]])
    ]
    parts = [
        fit_roofline(logged).assess(logged),
        _judged(gemms, "numba_seconds", "roof_seconds", "numba"),
        others,
    ]
    return link_owners(pd.concat(parts, ignore_index=True), mine("example:flexflow"), map=by_kind)


def calibration() -> pd.DataFrame:
    """The rates that `calibration.calibrate` gave in a long run, one row for each synthetic setting."""
    return pd.read_csv(FOLDER / "calibration.csv")
