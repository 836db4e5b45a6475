"""A machine's measured roofs. They are saved as versioned JSON, which `reading` reads."""

from __future__ import annotations

import functools
import json
import math
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypedDict, TypeVar

import numpy as np
import pandas as pd

from cochange.common.errors import CochangeError
from cochange.common.output import write_text
from cochange.common.summaries import facts_html, facts_text
from cochange.common.wording import counted
from perfmodel.cost import dtype_name
from perfmodel.kernels.codegen.dtypes import DTYPES
from perfmodel.kernels.codegen.tiles import ISAS, Isa
from perfmodel.units import duration, rate

FORMAT = "perfmodel-machine"
VERSION = 2  # version 1 has only float32 and float64, and no extensions
COLUMNS = {
    "quantity": "str",
    "dtype": "str",
    "level": "str",
    "threads": "int64",
    "value": "float64",
    "median": "float64",
    "spread": "float64",
    "unit": "str",
    "working_set": "int64",
}
PATHS = ("packed", "streamed", "dot")
ONE_ROW_PATHS = ("streamed_row", "dot_row")
PROBED_ROWS = {"streamed": 24, "dot": 16}  # the m at which these paths are measured
ANCHOR_ROWS = {"dot": (1, 16), "streamed": (1, 6, 12, 36), "packed": (96,)}
"""For each path, the m of its anchors: whole products on square weights that are in memory."""
ANCHOR_SIDE = 2000
WIDE_TYPES = ("float32", "float64")
NARROW_TYPES = ("bfloat16", "float16", "int8", "float32*int8")

Amount = TypeVar("Amount", float, np.ndarray, pd.Series)


class Row(TypedDict):
    """One quantity on one number of threads."""

    quantity: str  # peak, read, triad, overhead; and for the time model, the costs of our kernels
    dtype: str  # "" for a bandwidth or the overhead
    level: str  # L1, L2, L3 or memory for a bandwidth, else ""
    threads: int
    value: float  # the best sample: the roof
    median: float  # what to expect
    spread: float  # the interquartile range over the median
    unit: str
    working_set: int  # the bytes that all threads touched; 0 but for a bandwidth


@dataclass(frozen=True, eq=False, repr=False)
class Machine:
    """What `measure_machine` found. Wherever a method takes ``threads``, None stands for all.

    Attributes
    ----------
    cpu, isa
        The processor's name, and the vector instructions used: avx512, avx2, neon or sse.
    threads
        How many threads "all" was. One thread was measured too, and counts in between are
        interpolated.
    caches
        The bytes of each cache level that one core sees.
    table
        Every measurement, in seconds, bytes and FLOPs: its best ``value``, its ``median`` and its
        ``spread``. Beside the roofs, it times each path of `gemm` in the cache (``packed``,
        ``streamed``, ``dot``, and with one row ``streamed_row`` and ``dot_row``), and the least
        call (``overhead``, and ``cold_overhead`` with the interpreter pushed out of L2).
    notes
        Why the figures may not be trusted. They are saved with them, and go with every result
        that uses them.
    extensions
        The conversion and dot-product instructions that were used: f16c, pmaddwd, vnni, bf16.
    """

    cpu: str
    isa: str
    threads: int
    caches: dict[str, int]
    table: pd.DataFrame
    notes: tuple[str, ...] = ()
    extensions: tuple[str, ...] = ()

    @functools.cached_property
    def _rows(self) -> dict[tuple[str, str, str], list[Row]]:
        """The table's rows for each quantity, dtype and level, to look up quickly."""
        rows = defaultdict(list)
        for row in self.table.sort_values("threads").to_dict("records"):
            rows[row["quantity"], row["dtype"], row["level"]].append(row)
        return dict(rows)

    @property
    def label(self) -> str:
        """The machine in a few words, for a legend."""
        return machine_label(self.cpu, self.threads)

    def peak_flops(self, dtype: str = "float32", *, threads: int | None = None) -> float | None:
        """The best FLOP/s, or None for a dtype whose roof was not measured.

        For int8, and so for uint8, a multiply-add counts as 2 FLOPs too.
        """
        name = dtype_name(dtype if isinstance(dtype, str) else np.dtype(dtype).name)
        if name == "uint8":
            name = "int8"
        if name is None or not has_figure(self, "peak", name):
            return None
        return figure(self, "peak", threads, dtype=name)

    def bandwidth(
        self, level: str = "memory", *, kind: str = "read", threads: int | None = None
    ) -> float:
        """The best bytes per second from L1, L2, L3 or memory, of one kind: read or triad."""
        if kind not in ("read", "triad"):
            raise CochangeError(f"kind must be 'read' or 'triad', not {kind!r}.")
        levels = [*self.caches, "memory"]
        if level not in levels:
            raise CochangeError(
                f"This machine has no level {level!r}. Choose from {', '.join(levels)}."
            )
        return figure(self, kind, threads, level=level)

    def level_holding(self, working_set: float, *, threads: int | None = None) -> str:
        """The nearest level in which this many bytes fit. Each thread has its own L1 and L2."""
        for level, size in self.caches.items():
            copies = 1 if level == "L3" else threads or self.threads
            if working_set <= copies * size:
                return level
        return "memory"

    def overhead(self, *, threads: int | None = None) -> float:
        """The least seconds that a call takes, however little it does."""
        return figure(self, "overhead", threads)

    def roof_seconds(
        self, flops: Amount, bytes: Amount, dtype: str = "float32", *, threads: int | None = None
    ) -> Amount:
        """The least time for work whose bytes come from memory. NaN if the dtype has no peak."""
        computing = flops / (self.peak_flops(dtype, threads=threads) or math.nan)
        reading = bytes / self.bandwidth(threads=threads)
        return self.overhead(threads=threads) + np.maximum(computing, reading)

    def lacks(self, dtype: str) -> bool:
        """Whether the processor is known to have no instructions that multiply in this type.

        Only x86 is known, and a file of version 1 tells nothing. It may have float16 only if it has
        bfloat16 too.
        """
        needed = {"bfloat16": "bf16", "float16": "bf16", "int8": "vnni"}.get(dtype)
        is_known = self.isa != "neon" and has_figure(self, "peak", "int8")
        return is_known and needed is not None and needed not in self.extensions

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a machine file, for `read_machine` and the commands."""
        write_text(path, self._text())

    def _text(self) -> str:
        facts = {
            "format": FORMAT,
            "version": VERSION,
            "cpu": self.cpu,
            "isa": self.isa,
            "extensions": self.extensions,
            "threads": self.threads,
            "caches": self.caches,
            "notes": self.notes,
            "measurements": self.table.to_dict("records"),
        }
        return json.dumps(facts, indent=1) + "\n"

    def _facts(self) -> list[tuple[str, str]]:
        facts = [
            (f"Peak, {dtype}", rate(figure(self, "peak", dtype=dtype), "FLOP/s"))
            for dtype in DTYPES
            if has_figure(self, "peak", dtype)
        ]
        for level in [*self.caches, "memory"]:
            read = rate(self.bandwidth(level, kind="read"), "B/s")
            triad = rate(self.bandwidth(level, kind="triad"), "B/s")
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


def file_text(machine: Machine) -> str:
    """What `Machine.save` writes."""
    return machine._text()


def on_threads(machine: Machine, threads: int | None) -> Machine:
    """The roofs of a run that used only so many of the machine's threads."""
    if not threads or threads >= machine.threads:
        return machine
    rows: list[Row] = []
    for (quantity, dtype, level), (single, *_) in machine._rows.items():
        rows.append(single)
        if threads > 1:
            measured = functools.partial(
                figure, machine, quantity, threads, dtype=dtype, level=level
            )
            value, median = measured(of="value"), measured(of="median")
            rows.append({**single, "threads": threads, "value": value, "median": median})
    return replace(machine, threads=threads, table=measurements_table(rows, machine.notes))


def instruction_set(machine: Machine) -> Isa:
    """What the kernels were compiled for."""
    isa = ISAS[machine.isa]._replace(extensions=frozenset(machine.extensions))
    return isa.for_zen() if machine.cpu.startswith("AMD") else isa


def has_figure(machine: Machine, quantity: str, dtype: str, level: str = "") -> bool:
    """Whether this was measured. A file of version 1 lacks the narrow types."""
    return (quantity, dtype, level) in machine._rows


def figure(
    machine: Machine,
    quantity: str,
    threads: int | None = None,
    *,
    dtype: str = "",
    level: str = "",
    of: Literal["value", "median"] = "value",
) -> float:
    """One measured figure, best or median, interpolated between one thread and all."""
    if threads is not None and not 1 <= threads <= machine.threads:
        raise CochangeError(
            f"These roofs cover 1 to {machine.threads} threads, not {threads}. Measure again."
        )
    rows = machine._rows[quantity, dtype, level]
    counts = [row["threads"] for row in rows]
    return float(np.interp(threads or machine.threads, counts, [row[of] for row in rows]))


def measurements_table(rows: Sequence[Row], notes: Sequence[str]) -> pd.DataFrame:
    """`Machine.table`, which carries the machine's notes too."""
    table = pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)
    table.attrs["notes"] = tuple(notes)
    return table
