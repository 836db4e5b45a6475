"""What the columns of a table mean. A header is a list of keys such as ``time_ms``."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from cochange.common.errors import CochangeError
from perfmodel.cost import dtype_name
from perfmodel.units import SECONDS_IN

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
    "dtype": "data_type datatype precision type",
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
    "phase": "",
    "module": "",
    "transa": "trans_a",
    "transb": "trans_b",
}
_OTHER_SIZES = frozenset({"shape", "flops", "bytes"})
_TIME_WORDS = frozenset({"time", "duration", "latency", "elapsed", "runtime", "dur"})
_MEDIAN_WORDS = frozenset({"median", "p50"})
_PLAIN_WORDS = _TIME_WORDS | {"t", "mean", "avg"}
_NOT_A_TIME = re.compile(
    r"(?:^|_)(?:per|[kmgt]?(?:b|ib|bytes|flops?|ops)|std\w*|var|err\w*|start|end|\w*stamp)(?:_|$)"
)
_ROWS_SAMPLED = 100


class Columns(NamedTuple):
    """Where a table keeps its times, and each other thing that is understood."""

    places: dict[str, int]
    time_place: int
    time_key: str
    time_unit: float | None  # in seconds, if the header names it
    start_place: int | None
    start_unit: float


def is_header(keys: list[str]) -> bool:
    """Whether a row names both a time and a size."""
    has_size = bool(_places(keys).keys() & (PRODUCT_SIZES | _OTHER_SIZES))
    return has_size and bool(_time_columns(keys))


def find_columns(header: list[str], rows: Rows, name: str) -> Columns:
    """The meaning of a header that `is_header` accepts. One that is unclear is refused."""
    time_keys = _time_columns(header)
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
    if "dtype" in places and header[places["dtype"]] == "type":  # as often the type of operator
        place = places.pop("dtype")
        holds_dtypes = any(dtype_name(cells[place]) for _, cells in rows[:_ROWS_SAMPLED])
        places.setdefault("dtype" if holds_dtypes else "operator", place)
    (time_key,) = time_keys
    start_key = next((key for key in header if _is_start(key, header)), "")
    return Columns(
        places=places,
        time_place=header.index(time_key),
        time_key=time_key,
        time_unit=_unit(time_key),
        start_place=header.index(start_key) if start_key else None,
        start_unit=_unit(start_key) or 1.0,
    )


def _is_start(key: str, header: list[str]) -> bool:
    """``start`` with a unit; or without, beside ``seconds`` as in a saved calls table."""
    if key == "start":
        return "seconds" in header
    return key.startswith("start_") and _unit(key) is not None


def _places(header: Sequence[str]) -> dict[str, int]:
    places = {}
    for name, other_names in _OTHER_NAMES.items():
        present = [key for key in (name, *other_names.split()) if key in header]
        if present:
            places[name] = header.index(present[0])
    return places


def _unit(key: str) -> float | None:
    return next((SECONDS_IN[word] for word in reversed(key.split("_")) if word in SECONDS_IN), None)


def _may_be_a_time(key: str) -> bool:
    if _NOT_A_TIME.search(key.removesuffix("_per_call")):
        return False
    return _unit(key) is not None or not _TIME_WORDS.isdisjoint(key.split("_"))


def _time_rank(key: str) -> tuple[bool, int]:
    """Lower is likelier: one with a unit; then ``seconds``, a median, a plain time, any other."""
    words = set(key.split("_")) - SECONDS_IN.keys() - {"in"}
    if key == "seconds":
        preference = 0
    elif words & _MEDIAN_WORDS:
        preference = 1
    elif words <= _PLAIN_WORDS:
        preference = 2
    else:
        preference = 3
    return _unit(key) is None, preference


def _time_columns(header: Sequence[str]) -> list[str]:
    """The likeliest column to hold a call's time. Several only if they are as likely."""
    candidates = [key for key in header if _may_be_a_time(key)]
    best = min(map(_time_rank, candidates), default=None)
    return [key for key in candidates if _time_rank(key) == best]
