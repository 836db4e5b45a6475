"""What the columns of a table mean. A header is a list of keys such as ``time_ms``."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from cochange.common.errors import CochangeError
from perfmodel.cost.dtypes import dtype_name
from perfmodel.logs.readers.tables import times

Rows = Sequence[tuple[int, Sequence[str]]]
"""Each row's line number and cells."""

COUNTS = ("batch", "m", "n", "k", "matrix_flops", "flops", "bytes")
PRODUCT_SIZES = frozenset({"m", "n", "k"})
REMEDY = (
    "Name the columns m, n, k (or flops and bytes), and the time with its unit, such as time_ms."
)

_OTHER_NAMES = {
    "operator": "op op_name operation name layer function routine",
    "kind": "",
    "implementation": "impl kernel algorithm algo backend",
    "code_path": "",
    "dtype": "data_type datatype a_type src_dtype input_dtype in_dtype precision dt type",
    "shape": "shapes problem dims mnk mxnxk m_x_n_x_k",
    "batch": "b batch_size batch_count batches",
    "m": "",
    "n": "",
    "k": "",
    "matrix_flops": "",
    "flops": "flop flop_count",
    "bytes": "bytes_moved",
    "library": "",
    "device": "",
    "weight_dtype": "b_type wei_dtype",
    "result_dtype": "d_type c_type dst_dtype output_dtype out_dtype",
    "phase": "",
    "module": "",
    "transa": "trans_a",
    "transb": "trans_b",
}
_OTHER_SIZES = frozenset({"shape", "flops", "bytes"})
_ROWS_SAMPLED = 100


class Columns(NamedTuple):
    """Where a table keeps its times, and each other thing that is understood."""

    header: list[str]
    places: dict[str, int]
    time_place: int
    time_key: str
    time_unit: float | None  # in seconds, if the header names it
    has_unreadable_unit: bool
    runs_place: int | None  # of the count by which to divide a total time
    start_place: int | None
    start_unit: float


def is_header(keys: list[str]) -> bool:
    """Whether a row names both a time and a size."""
    has_size = bool(_places(keys).keys() & (PRODUCT_SIZES | _OTHER_SIZES))
    return has_size and bool(times.time_columns(keys))


def names_sizes(keys: list[str]) -> bool:
    """Whether a row is a header, if perhaps of a table without times."""
    places = _places(keys).keys()
    return places >= PRODUCT_SIZES or bool(places & _OTHER_SIZES) or is_header(keys)


def find_columns(titles: Sequence[str], rows: Rows, name: str) -> Columns:
    """The meaning of a header that `is_header` accepts. One that is unclear is refused."""
    header = [times.column_key(title) for title in titles]
    sample = [cells for _, cells in rows[:_ROWS_SAMPLED]]
    with_units = [
        key
        for place, key in enumerate(header)
        if any(times.split_unit(cells[place]).unit for cells in sample)
    ]
    time_keys = times.time_columns(header, with_units)
    if len(time_keys) > 1:
        raise CochangeError(
            f"{name} has several columns of times: {', '.join(time_keys)}. Keep one, or name it "
            "seconds."
        )
    places = _places(header)
    for place in places.values():
        if header.count(header[place]) > 1:
            raise CochangeError(f"{name} has two columns named {header[place]}. Remove one.")
    missing = sorted(PRODUCT_SIZES - places.keys())
    if missing and not places.keys() & _OTHER_SIZES:
        raise CochangeError(f"{name} has no column {' or '.join(missing)}. {REMEDY}")
    _settle_dtype(places, header, sample)
    (time_key,) = time_keys
    time_place = header.index(time_key)
    is_unreadable = times.has_unreadable_unit(titles[time_place])
    runs_key = times.runs_column(header, time_key)
    start_key = next((key for key in header if _is_start(key, header)), "")
    return Columns(
        header=header,
        places=places,
        time_place=time_place,
        time_key=time_key,
        time_unit=None if is_unreadable else times.unit_of(time_key),
        has_unreadable_unit=is_unreadable,
        runs_place=header.index(runs_key) if runs_key else None,
        start_place=header.index(start_key) if start_key else None,
        start_unit=times.unit_of(start_key) or 1.0,
    )


def _settle_dtype(places: dict[str, int], header: list[str], sample: list[Sequence[str]]) -> None:
    """``type`` is as often the operator's, and a column of any name can hold the element types."""
    if "dtype" in places and header[places["dtype"]] in ("type", "dt"):
        place = places.pop("dtype")
        if any(dtype_name(cells[place]) for cells in sample):
            places["dtype"] = place
        elif header[place] == "type":
            places.setdefault("operator", place)
    for place, key in enumerate(header):
        is_free = place not in places.values() and not key.startswith(("compute", "acc", "scale"))
        if is_free and sample and all(dtype_name(cells[place]) for cells in sample):
            places.setdefault("dtype", place)


def _is_start(key: str, header: list[str]) -> bool:
    """``start`` with a unit; or without, beside ``seconds`` as in a saved calls table."""
    if key == "start":
        return "seconds" in header
    return key.startswith("start_") and times.unit_of(key) is not None


def _places(header: Sequence[str]) -> dict[str, int]:
    places = {}
    for name, other_names in _OTHER_NAMES.items():
        present = [key for key in (name, *other_names.split()) if key in header]
        if present:
            places[name] = header.index(present[0])
    return places
