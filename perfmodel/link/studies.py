"""The link tables of the three studies, from the data that ships in ``data/``."""

from __future__ import annotations

import pandas as pd

from cochange import mine
from cochange.common.sources import data_folder
from perfmodel.link.owners import link_owners
from perfmodel.link.sources.maps import read_map
from perfmodel.logs.reading import read_calls
from perfmodel.machine import read_machine
from perfmodel.roofline import fit_roofline

FOLDER = data_folder() / "studies"


def _judged(timings: pd.DataFrame, *, seconds: str, implementation: str) -> pd.DataFrame:
    """Timings that come with their ``roof_seconds``, as `Roofline.assess` would give them."""
    calls = read_calls(
        timings[["operator", "dtype", "flops", "bytes"]].assign(seconds=timings[seconds])
    )
    lost = (timings[seconds] - timings["roof_seconds"]).clip(lower=0).to_numpy()
    return calls.assign(implementation=implementation, seconds_lost=lost)


def zendnn_links() -> pd.DataFrame:
    """The logged GEMMs against the code that ran them."""
    return link_owners(read_calls("example:zendnn"), mine("example:zendnn"))


def numpy_timings() -> pd.DataFrame:
    """NumPy's operators, with ``efficiency`` against the roofs and ``speed_over_numba``."""
    table = pd.read_csv(FOLDER / "numpy.operators.csv", dtype={"numpy": "str", "numba": "str"})
    return table.assign(
        efficiency=(table["roof_seconds"] / table["seconds"]).clip(upper=1),
        speed_over_numba=table["numba_seconds"] / table["seconds"],
    )


def numpy_links() -> pd.DataFrame:
    """NumPy's operators against NumPy's history, with ``speed_over_numba`` and ``work`` added."""
    timings = numpy_timings()
    calls = _judged(timings, seconds="seconds", implementation="numpy")
    links = link_owners(calls, mine(FOLDER / "numpy.cochange"), map=FOLDER / "numpy.map.toml")
    facts = timings.set_index("operator")
    return links.assign(
        speed_over_numba=links["operator"].map(facts["speed_over_numba"]),
        work=links["operator"].map(facts["work"]),
    )


def flexflow_links() -> pd.DataFrame:
    """ZenDNN's logged GEMMs and our numba kernels, joined by kind to FlexFlow's files.

    FlexFlow's own code was not timed.
    """
    by_kind = read_map("example:flexflow")
    mapped: list[str] = []
    for rule in by_kind.rules:
        mapped.extend(rule.when["operator"])
    logged = read_calls("example:zendnn")
    others = _judged(numpy_timings(), seconds="numba_seconds", implementation="numba")
    parts = [
        fit_roofline(logged, resamples=0).assess(logged),
        _judged(_reference_gemms(), seconds="numba_seconds", implementation="numba"),
        others[others["operator"].isin(mapped)],
    ]
    return link_owners(pd.concat(parts, ignore_index=True), mine("example:flexflow"), map=by_kind)


def _reference_gemms() -> pd.DataFrame:
    """Our GEMM's timings on the reference machine, with the time that its roofs allow."""
    gemms = pd.read_csv(data_folder() / "reference.gemm.csv")
    machine = read_machine("example:reference")
    roofs = [
        machine.roof_seconds(row.flops, row.bytes, row.dtype, threads=row.threads)
        for row in gemms.itertuples()
    ]
    return gemms.assign(operator="gemm", roof_seconds=roofs)


def calibration() -> pd.DataFrame:
    """The rates that paper/calibrate_link.py measured, by synthetic setting."""
    return pd.read_csv(FOLDER / "calibration.csv")
