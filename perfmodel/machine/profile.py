"""The profile of a machine, and the versioned JSON file that holds it."""

from __future__ import annotations

import json
import math
import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cochange.common.errors import CochangeError, counted, with_notes
from cochange.common.examples import PREFIX, example_path
from cochange.common.output import write_text
from cochange.common.summaries import facts_html, facts_text
from cochange.common.textfiles import read_text
from perfmodel.cost import dtype_name
from perfmodel.kernels.codegen.tiles import ISAS, ITEM_BYTES
from perfmodel.units import duration, rate

FORMAT = "perfmodel-machine"
VERSION = 1
COLUMNS = {  # one row for each quantity and number of threads
    "quantity": "str",  # peak, read, triad, overhead; and for the time model, the costs of our own kernels
    "dtype": "str",  # "" for a bandwidth or the overhead
    "level": "str",  # L1, L2, L3 or memory for a bandwidth, else ""
    "threads": "int64",
    "value": "float64",  # the best sample: the roof
    "median": "float64",  # what to expect
    "spread": "float64",  # the interquartile range over the median
    "unit": "str",
    "working_set": "int64",  # the bytes that all threads touched; 0 but for a bandwidth
}
PATHS = ("packed", "streamed", "dot")
_CACHES = ("L1", "L2", "L3")
_MOST_CHARACTERS = 2**20


@dataclass(frozen=True, eq=False, repr=False)
class Machine:
    """What `measure_machine` found. Wherever a method takes ``threads``, None stands for all.

    Attributes
    ----------
    cpu, isa
        The processor's name, and the vector instructions that were used: avx512, avx2, neon or sse.
    threads
        How many threads "all" was. One thread was measured too, and counts in between are interpolated.
    caches
        The bytes of each cache level that one core sees.
    table
        Every measurement, in seconds, bytes and FLOPs: its best ``value``, its ``median`` and its ``spread``.
    notes
        Why the figures may not be trusted.
    """

    cpu: str
    isa: str
    threads: int
    caches: dict[str, int]
    table: pd.DataFrame
    notes: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        """The machine in a few words, for a legend."""
        return machine_label(self.cpu, self.threads)

    def peak_flops(self, dtype: str = "float32", *, threads: int | None = None) -> float | None:
        """The best FLOP/s, or None for a dtype other than float32 and float64."""
        name = dtype_name(dtype if isinstance(dtype, str) else np.dtype(dtype).name)
        return (
            figure(self, "peak", threads, dtype=name)
            if name is not None and name in ITEM_BYTES
            else None
        )

    def bandwidth(
        self, level: str = "memory", *, kind: str = "read", threads: int | None = None
    ) -> float:
        """The best bytes per second from a level (L1, L2, L3 or memory), of one kind (read or triad)."""
        if kind not in ("read", "triad"):
            raise CochangeError(f"kind must be 'read' or 'triad', not {kind!r}.")
        if level not in (levels := [*self.caches, "memory"]):
            raise CochangeError(
                f"This profile has no level {level!r}. Choose from {', '.join(levels)}."
            )
        return figure(self, kind, threads, level=level)

    def level_holding(self, working_set: float, *, threads: int | None = None) -> str:
        """The nearest level in which this many bytes fit. Each thread has its own L1 and L2."""
        for level, size in self.caches.items():
            if working_set <= size * (1 if level == "L3" else threads or self.threads):
                return level
        return "memory"

    def overhead(self, *, threads: int | None = None) -> float:
        """The least seconds that a call takes, however little it does."""
        return figure(self, "overhead", threads)

    def roof_seconds(
        self, flops: Any, bytes: Any, dtype: str = "float32", *, threads: int | None = None
    ) -> Any:
        """The least time for work whose bytes come from memory, on numbers or arrays. NaN if the dtype has no peak."""
        computing = flops / (self.peak_flops(dtype, threads=threads) or math.nan)
        return self.overhead(threads=threads) + np.maximum(
            computing, bytes / self.bandwidth(threads=threads)
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the profile as JSON, for `read_machine` and ``--machine``."""
        facts = {
            "format": FORMAT,
            "version": VERSION,
            "cpu": self.cpu,
            "isa": self.isa,
            "threads": self.threads,
        }
        facts |= {
            "caches": self.caches,
            "notes": self.notes,
            "measurements": self.table.to_dict("records"),
        }
        write_text(path, json.dumps(facts, indent=1) + "\n")

    def _facts(self) -> list[tuple[str, str]]:
        facts = [
            (f"Peak, {dtype}", rate(figure(self, "peak", dtype=dtype), "FLOP/s"))
            for dtype in ITEM_BYTES
        ]
        for level in [*self.caches, "memory"]:
            read, triad = (
                rate(self.bandwidth(level, kind=kind), "B/s") for kind in ("read", "triad")
            )
            size = f" ({self.caches[level] // 1024:,} KiB)" if level in self.caches else ""
            facts.append((level.capitalize() + size, f"{read} read, {triad} triad"))
        facts += [
            ("Call overhead", duration(self.overhead())),
            ("Median spread", f"{self.table['spread'].median():.1%}"),
        ]
        return facts + [("Note", note) for note in self.notes]

    def __repr__(self) -> str:
        return facts_text(f"Machine: {self.label}, {self.isa}", self._facts())

    def _repr_html_(self) -> str:
        return facts_html(f"Machine: {self.label}, {self.isa}", self._facts())


def machine_label(cpu: str, threads: int) -> str:
    """A processor and a number of threads, without the trade marks."""
    name = " ".join(cpu.replace("(R)", "").replace("(TM)", "").replace(" Processor", "").split())
    return f"{name}, {counted(threads, 'thread')}"


def figure(
    machine: Machine,
    quantity: str,
    threads: int | None = None,
    *,
    dtype: str = "",
    level: str = "",
    of: str = "value",
) -> float:
    """One measured figure, best or median, interpolated between one thread and all."""
    if threads is not None and not 1 <= threads <= machine.threads:
        raise CochangeError(
            f"This profile covers 1 to {machine.threads} threads, not {threads}. Measure again."
        )
    table = machine.table
    rows = table[
        (table["quantity"] == quantity) & (table["dtype"] == dtype) & (table["level"] == level)
    ]
    rows = rows.sort_values("threads")
    return float(np.interp(threads or machine.threads, rows["threads"], rows[of]))


def measurements_table(rows: list[dict[str, Any]], notes: tuple[str, ...]) -> pd.DataFrame:
    """The profile's table."""
    return with_notes(pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS), *notes)


def read_machine(source: str | os.PathLike[str] | Machine) -> Machine:
    """Read a profile that `Machine.save` or the ``machine`` command wrote, or ``"example:reference"``."""
    if isinstance(source, Machine):
        return source
    name = os.fspath(source)
    text = read_text(
        example_path(name, ".machine.json") if name.startswith(PREFIX) else name,
        limit=_MOST_CHARACTERS,
    )
    remedy = "Make one with: python -m perfmodel machine -o profile.json"
    try:
        facts = json.loads(text)
    except (ValueError, RecursionError):
        raise CochangeError(
            f"{name} is not a machine profile: it is not JSON, or is cut off. {remedy}"
        ) from None
    if not isinstance(facts, dict) or facts.get("format") != FORMAT:
        raise CochangeError(f"{name} is not a machine profile. {remedy}")
    if facts.get("version") != VERSION:
        raise CochangeError(
            f"{name} is a profile of version {facts.get('version')!r}, and this release reads version {VERSION}. "
            "Upgrade cochange, or measure again."
        )
    try:
        return _checked(facts)
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise CochangeError(f"{name} is a damaged machine profile: {cause}. {remedy}") from None


def _require_number(name: str, value: Any, least: float = 1e-30, *, whole: bool = False) -> None:
    if (
        type(value) not in (int, float)
        or not least <= value < (2**62 if whole else 1e30)
        or (whole and value % 1)
    ):
        raise ValueError(f"{name} cannot be {value!r}")


def _checked(facts: dict[str, Any]) -> Machine:
    cpu, isa, threads, caches, notes = (
        facts[key] for key in ("cpu", "isa", "threads", "caches", "notes")
    )
    if not isinstance(notes, list) or not all(isinstance(text, str) for text in [cpu, isa, *notes]):
        raise ValueError("cpu, isa and each note must be text")
    if isa not in ISAS:
        raise ValueError(f"isa cannot be {isa!r}")
    _require_number("threads", threads, 1, whole=True)
    caches = {level: caches[level] for level in _CACHES if level in caches}
    for level, size in caches.items():
        _require_number(level, size, 1024, whole=True)
    rows = [{name: row[name] for name in COLUMNS} for row in facts["measurements"]]
    for row in rows:
        for name, least in {
            "value": 1e-30,
            "median": 1e-30,
            "spread": 0,
            "threads": 1,
            "working_set": 0,
        }.items():
            _require_number(
                f"{name} of {row['quantity']}", row[name], least, whole=COLUMNS[name] == "int64"
            )

    needed = [
        ("overhead", "", ""),
        ("cold_overhead", "", ""),
        ("pack", "", "memory"),
        ("transpose", "", "memory"),
    ]
    needed += [(quantity, dtype, "") for quantity in ("peak", *PATHS) for dtype in ITEM_BYTES]
    needed += [(kind, "", level) for kind in ("read", "triad") for level in [*caches, "memory"]]
    found = [(row["quantity"], row["dtype"], row["level"], row["threads"]) for row in rows]
    for key in needed:
        for count in sorted({1, int(threads)}):
            if (copies := found.count((*key, count))) != 1:
                what = " ".join(filter(None, key))
                raise ValueError(
                    f"it has {copies} measurements of {what} on {counted(count, 'thread')}"
                )
    sizes = {level: int(size) for level, size in caches.items()}
    return Machine(
        cpu, isa, int(threads), sizes, measurements_table(rows, tuple(notes)), tuple(notes)
    )
