"""Reading a machine file of any version, and refusing a damaged one."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Sequence
from typing import Any, cast

from cochange.common.errors import CochangeError
from cochange.common.public import public
from cochange.common.sources import locate
from cochange.common.textfiles import read_text
from cochange.common.wording import counted
from perfmodel.kernels.codegen.tiles import EXTENSIONS, ISAS
from perfmodel.machine.roofs import (
    COLUMNS,
    FORMAT,
    NARROW_TYPES,
    ONE_ROW_PATHS,
    PATHS,
    VERSION,
    WIDE_TYPES,
    Machine,
    Row,
    measurements_table,
)

_CACHES = ("L1", "L2", "L3")
_MOST_CHARACTERS = 2**20
_TINY = 1e-30
_REMEDY = "Make one with: python -m perfmodel machine -o machine.json"
_LEAST_VALUES = {"value": _TINY, "median": _TINY, "spread": 0, "threads": 1, "working_set": 0}


@public
def read_machine(source: str | os.PathLike[str] | Machine) -> Machine:
    """Read a machine file.

    Parameters
    ----------
    source
        A file that `Machine.save` or the ``machine`` command wrote, in this release or an earlier
        one, or ``"example:reference"``. A `Machine` is returned as it is.

    Returns
    -------
    Machine
        Its roofs, in FLOP/s and bytes per second.

    Examples
    --------
    >>> import perfmodel as pm
    >>> machine = pm.read_machine("example:reference")
    >>> machine.threads, machine.peak_flops("float32") > machine.peak_flops("float64")
    (2, True)
    """
    if isinstance(source, Machine):
        return source
    path, name, _ = locate(source, example=".machine.json", advice=_REMEDY)
    return machine_in(read_text(path, limit=_MOST_CHARACTERS), name)


def machine_in(text: str, name: str) -> Machine:
    """The machine that a file's text describes."""
    try:
        facts = json.loads(text)
    except (ValueError, RecursionError):
        raise CochangeError(
            f"{name} is not a machine file: it is not JSON, or is cut off. {_REMEDY}"
        ) from None
    if not isinstance(facts, dict) or facts.get("format") != FORMAT:
        raise CochangeError(f"{name} is not a machine file. {_REMEDY}")
    if facts.get("version") not in range(1, VERSION + 1):
        raise CochangeError(
            f"{name} is a machine file of version {facts.get('version')!r}, "
            f"and this release reads versions 1 to {VERSION}. Upgrade cochange, or measure again."
        )
    try:
        return _checked(facts)
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise CochangeError(f"{name} is a damaged machine file: {cause}. {_REMEDY}") from None


def _require_number(name: str, value: object, *, least: float, whole: bool) -> None:
    if isinstance(value, (int, float)) and not isinstance(value, bool):
        limit = 2**62 if whole else 1 / _TINY
        if least <= value < limit and not (whole and value % 1):
            return
    raise ValueError(f"{name} cannot be {value!r}")


def _checked(facts: dict[str, Any]) -> Machine:
    """The machine that a file's JSON describes. Whatever is wrong with it raises an error."""
    cpu, isa, threads, caches, notes = (
        facts[key] for key in ("cpu", "isa", "threads", "caches", "notes")
    )
    if not isinstance(notes, list) or not all(isinstance(text, str) for text in [cpu, isa, *notes]):
        raise ValueError("cpu, isa and each note must be text")
    if isa not in ISAS:
        raise ValueError(f"isa cannot be {isa!r}")
    extensions = facts["extensions"] if facts["version"] > 1 else []
    if not isinstance(extensions, list) or not set(extensions) <= set(EXTENSIONS):
        raise ValueError(f"extensions cannot be {extensions!r}")
    _require_number("threads", threads, least=1, whole=True)
    levels = [level for level in _CACHES if level in caches]
    for level in levels:
        _require_number(level, caches[level], least=1024, whole=True)
    rows = [_checked_row(row) for row in facts["measurements"]]
    _require_complete(rows, levels, int(threads))
    return Machine(
        cpu=cpu,
        isa=isa,
        threads=int(threads),
        caches={level: int(caches[level]) for level in levels},
        table=measurements_table(rows, notes),
        notes=tuple(notes),
        extensions=tuple(extensions),
    )


def _checked_row(stored: dict[str, Any]) -> Row:
    row = {name: stored[name] for name in COLUMNS}
    for name, least in _LEAST_VALUES.items():
        what = f"{name} of {row['quantity']}"
        _require_number(what, row[name], least=least, whole=COLUMNS[name] == "int64")
    return cast(Row, row)


def _require_complete(rows: Sequence[Row], caches: Sequence[str], threads: int) -> None:
    """Each quantity must be there once for one thread, and once for all."""
    needed = [("overhead", "", ""), ("cold_overhead", "", "")]
    needed += [(quantity, "", "memory") for quantity in ("pack", "transpose")]
    needed += [(quantity, dtype, "") for quantity in ("peak", *PATHS) for dtype in WIDE_TYPES]
    for dtype in NARROW_TYPES:
        if any(row["dtype"] == dtype for row in rows):
            needed += [(quantity, dtype, "") for quantity in (*PATHS, *ONE_ROW_PATHS)]
            needed += [(quantity, dtype, "memory") for quantity in ("pack", "transpose")]
    needed += [(kind, "", level) for kind in ("read", "triad") for level in [*caches, "memory"]]
    found = Counter((row["quantity"], row["dtype"], row["level"], row["threads"]) for row in rows)
    for key in needed:
        for count in sorted({1, threads}):
            copies = found[*key, count]
            if copies != 1:
                what = " ".join(filter(None, key))
                raise ValueError(
                    f"it has {copies} measurements of {what} on {counted(count, 'thread')}"
                )
