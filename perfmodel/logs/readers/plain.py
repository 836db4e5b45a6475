"""A plain table of shapes and times, from a CSV file or a DataFrame. The unit of time is in the header."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence

import pandas as pd

from cochange.common.errors import CochangeError, counted
from cochange.common.tables import undefused
from cochange.common.textfiles import header_key, split_table
from perfmodel.cost import dtype_name
from perfmodel.logs.numerals import (
    decimal_mark,
    is_ambiguous,
    mark_from_counts,
    number,
    whole_number,
)
from perfmodel.logs.products import known_dtype, operands, product
from perfmodel.logs.records import Records, Work, path_name
from perfmodel.units import SECONDS_IN

Rows = Sequence[tuple[int, Sequence[str]]]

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
    "transa": "trans_a",
    "transb": "trans_b",
}
_COUNTS = ("batch", "m", "n", "k", "matrix_flops", "flops", "bytes")
_TIME_WORDS = (
    "median",
    "p50",
    "time",
    "duration",
    "latency",
    "elapsed",
    "runtime",
    "dur",
    "t",
    "mean",
    "avg",
)
_NOT_A_TIME = re.compile(
    r"(?:^|_)(?:per|[kmgt]?(?:b|ib|bytes|flops?|ops)|std\w*|var|err\w*|start|end|\w*stamp)(?:_|$)"
)
_MISSING = ("", "-", "na", "n/a", "nan", "null", "none", "<na>", "#n/a", "?")
_WITH_UNIT = re.compile(r"(.*?[\d.,]) ?([a-zµμ]{1,12})")
_REMEDY = (
    "Name the columns m, n, k (or flops and bytes), and the time with its unit, such as time_ms."
)


def _places(header: Sequence[str]) -> dict[str, int]:
    found = {}
    for name, others in _OTHER_NAMES.items():
        if spelling := next((s for s in [name, *others.split()] if s in header), None):
            found[name] = header.index(spelling)
    return found


def _unit(key: str) -> float | None:
    return next((SECONDS_IN[word] for word in reversed(key.split("_")) if word in SECONDS_IN), None)


def _time_columns(header: Sequence[str]) -> list[str]:
    """The columns that may hold a call's time, the likeliest first. Several only if they are as likely."""

    def rank(key: str) -> tuple[bool, int]:
        words = [word for word in key.split("_") if word not in SECONDS_IN and word != "in"]
        if "median" in words or "p50" in words:
            return _unit(key) is None, 0
        usual = all(word in _TIME_WORDS for word in words)
        return _unit(key) is None, -1 if key == "seconds" else 1 if usual else 2

    timed = [key for key in header if _unit(key) or set(key.split("_")) & set(_TIME_WORDS[2:8])]
    timed = [key for key in timed if not _NOT_A_TIME.search(key.removesuffix("_per_call"))]
    return [key for key in timed if rank(key) == min(map(rank, timed))]


def _is_header(keys: list[str]) -> bool:
    named = _places(keys).keys()
    return bool(_time_columns(keys)) and bool(named & {"m", "n", "k", "shape", "flops", "bytes"})


def _from_shape(shape: str) -> list[tuple[int | None, ...]]:
    """The operands that ``8x64:64x32`` or ``MxNxK`` names."""
    text = re.sub(r"[×X*]", "x", shape.partition(" +")[0].replace(" ", "")).replace("@", ":")
    if not re.fullmatch(r"\d{1,18}(?:x\d{1,18})+(?::\d{1,18}(?:x\d{1,18})+){0,2}", text):
        return []
    shapes: list[tuple[int | None, ...]] = [
        tuple(map(int, part.split("x"))) for part in text.split(":")
    ]
    if len(shapes) > 1:
        return shapes[:2]
    return operands(*shapes[0]) if len(shapes[0]) == 3 else []


def _work(cells: dict[str, str], mark: str, complete: bool) -> Work | None:
    """A row's work. Where the table is ``complete``, an empty cost is an unknown one and is not worked out."""
    counts = {name: whole_number(cells[name], mark) for name in _COUNTS if name in cells}
    if None in counts.values():
        return None
    dtype, kind = (
        known_dtype(cells.get("dtype", "" if complete else "float32")),
        cells.get("kind", "").lower(),
    )
    shapes = []
    if {"m", "n", "k"} <= counts.keys():
        shapes = operands(
            counts["m"], counts["n"], counts["k"], counts.get("batch", 1), counts.get("batch", 1)
        )
    elif (
        kind in ("", "matmul")
        and "flops" not in counts
        and (shapes := _from_shape(cells.get("shape", "")))
    ):
        shapes = [
            (counts["batch"], *shape) if len(shape) == 2 and "batch" in counts else shape
            for shape in shapes
        ]
    if shapes and not complete:
        result = "int32" if dtype in ("int8", "uint8") else dtype
        work = product("matmul", shapes[0], shapes[1], [dtype, dtype, result])
    elif (
        complete
        or counts.keys() & {"flops", "bytes"}
        or ("shape" in cells and not counts.keys() & {"m", "n", "k"})
    ):
        work = Work(
            kind or "call",
            "other",
            dtype,
            " ".join(f"{name}={count}" for name, count in counts.items()),
        )
    else:
        return None
    given: dict = {name: cell for name, cell in cells.items() if name in Work._fields} | counts
    work = work._replace(**given)._replace(dtype=dtype, kind=kind or work.kind)
    transa, transb = (
        cells.get(side, "").lower() in ("t", "c", "1", "true", "yes")
        for side in ("transa", "transb")
    )
    route = path_name(work.implementation or work.operator, transa=transa, transb=transb)
    return work._replace(
        code_path=work.code_path or route, device=re.sub(r"^cuda", "gpu", work.device.lower())
    )


def _split_unit(cell: str) -> tuple[str, float | None]:
    typed = _WITH_UNIT.fullmatch(cell.lower()) if cell[-1:].isalpha() else None
    return (typed[1], SECONDS_IN[typed[2]]) if typed and typed[2] in SECONDS_IN else (cell, None)


def _mark(times: list[str], rows: Rows, counts: list[int], name: str, usual: str) -> str:
    mark = decimal_mark(times) or mark_from_counts(
        cells[place] for _, cells in rows[:1000] for place in counts
    )
    mark = mark or decimal_mark(cell for _, cells in rows[:1000] for cell in cells)
    unclear = next((place for place, time in enumerate(times) if is_ambiguous(time)), None)
    if mark or unclear is None:
        return mark or "."
    if usual in times[unclear]:
        return usual
    raise CochangeError(
        f"In {name}, line {rows[unclear][0]}, the time {times[unclear]} may have decimals or thousands, and no other "
        "number tells which. Save the times with a decimal point and no separator of thousands."
    )


def _read_rows(header: list[str], rows: Rows, records: Records, name: str, usual_mark: str) -> None:
    places, (time_key, *rivals) = _places(header), _time_columns(header)
    if rivals:
        raise CochangeError(
            f"{name} has several columns of times: {', '.join([time_key, *rivals])}. Keep one, or name it seconds."
        )
    if twice := [header[place] for place in places.values() if header.count(header[place]) > 1]:
        raise CochangeError(f"{name} has two columns named {twice[0]}. Remove one.")
    if not ({"m", "n", "k"} <= places.keys() or places.keys() & {"shape", "flops", "bytes"}):
        raise CochangeError(
            f"{name} has no column {' or '.join(sorted({'m', 'n', 'k'} - places.keys()))}. {_REMEDY}"
        )
    time_place, header_unit = header.index(time_key), _unit(time_key)
    if "dtype" in places and header[places["dtype"]] == "type":  # as often the type of operator
        column = places.pop("dtype")
        places.setdefault(
            "dtype" if any(dtype_name(cells[column]) for _, cells in rows[:100]) else "operator",
            column,
        )
    times = [_split_unit(cells[time_place]) for _, cells in rows]
    if rows and header_unit is None and not any(unit for _, unit in times):
        raise CochangeError(
            f"The column {time_key} of {name} has no unit. Name it {time_key}_ms, _us, _ns or _s."
        )
    mark = _mark(
        [time for time, _ in times],
        rows,
        [places[c] for c in _COUNTS if c in places],
        name,
        usual_mark,
    )
    complete = places.keys() >= {"kind", "matrix_flops", "flops", "bytes"}

    @functools.cache
    def work_number(*cells: str) -> int | None:
        named = zip(places, map(undefused, cells), strict=True)
        given = {
            column: cell
            for column, cell in named
            if cell.lower() not in _MISSING or column + cell == "shape?"
        }
        if given.get("operator", "").lower().rstrip(":") in ("total", "totals", "grand total"):
            return None
        if "dtype" not in given and not complete:
            records.note(f"Calls for which {name} gives no dtype are taken as float32.")
        work = _work(given, mark, complete)
        if work and work.kind == "matmul" and not dtype_name(work.dtype) and not complete:
            records.note(
                f"The dtype {work.dtype} is not known, so the bytes of its calls are unknown."
            )
        return work and records.number(work)

    for (line, cells), (time, unit) in zip(rows, times, strict=True):
        value, scale = number(time, mark), unit or header_unit
        work = (
            None
            if any(cells[len(header) :])
            else work_number(*(cells[place] for place in places.values()))
        )
        if value is not None and scale is not None and work is not None:
            records.add_numbered(work, float(value) * scale)
        elif not re.fullmatch(
            r"[-:=| ]*|```\w*|#(?![A-Z/0]+[!?]|N/A).*", "".join(cells)
        ):  # rules, fences, comments
            records.unreadable(f"line {line}: {', '.join(cells)}")
    if unused := [
        key
        for place, key in enumerate(header)
        if key and place not in (time_place, *places.values())
    ]:
        records.note(
            f"The time is {time_key}. Ignored {counted(len(unused), 'column')}: {', '.join(unused[:20])}."
        )


def header_of(head: str) -> list[str]:
    """The header of a table of shapes and times with which a text starts, after any title. Empty if there is none."""
    return split_table("\n".join(head.split("\n", 200)[:200]).replace('"', ""), _is_header)[0]


def read_csv(text: str, records: Records, name: str) -> None:
    """Read a table whose cells are set apart by commas, semicolons, tabs or bars."""
    header, rows = split_table(text, _is_header)
    if not header:
        raise CochangeError(f"The header of {name} cannot be read. Check its quotes.")
    semicolons = bool(rows) and text.count(";") >= len(rows)
    _read_rows(header, rows, records, name, "," if semicolons else ".")


def read_frame(frame: pd.DataFrame, records: Records, name: str) -> None:
    """Read a DataFrame with the same columns as a CSV file. A column of timedeltas needs no unit."""
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    header, columns = [], []
    for title, column in frame.items():
        spans = column.dtype.kind == "m"
        header.append("seconds" if spans else header_key(str(title)))
        values = column / pd.Timedelta(seconds=1) if spans else column
        columns.append(values.astype("str").fillna("").str.strip().tolist())
    if not _is_header(header):
        raise CochangeError(
            f"{name} has the columns {', '.join(header[:20]) or '(none)'}. {_REMEDY}"
        )
    _read_rows(header, list(enumerate(zip(*columns, strict=True), start=1)), records, name, ".")
