"""What a reader fills in.

A log repeats a few kinds of work many times, so each distinct `Work` is kept once, and a call is
stored as that work's number, its time and its start: 20 bytes.
"""

from __future__ import annotations

from array import array
from math import nan

import numpy as np
import pandas as pd

from cochange.common.wording import counted
from perfmodel.cost.formulas import MAX_COUNT
from perfmodel.logs.phases import INFERRED, infer_phases
from perfmodel.logs.work import Work
from perfmodel.schema import CALLS, DETAILS

MAX_SECONDS = 1e7
COMPACT_ABOVE = 1_000_000
"""With more calls than this the text columns are categorical, which takes a third of the memory."""
_QUOTED_CHARACTERS = 200
_NANOSECOND_DIGITS = 9


def _is_count(value: object) -> bool:
    return isinstance(value, int | np.integer) and 0 <= int(value) <= MAX_COUNT


def _with_code_path(work: Work) -> Work:
    if work.code_path:
        return work
    return work._replace(code_path=work.implementation or work.operator)


class Records:
    """The calls of one log so far, and what could not be read."""

    def __init__(self, *, compact: bool = False) -> None:
        self._compact = compact  # however few the calls are
        self.hardware = ""
        self.size: dict[str, int] = {}  # its threads or multiprocessors, if the log tells
        self.recorded: pd.DataFrame | None = (
            None  # a saved table of `record`'s, which is kept whole
        )
        self.revisions: dict[str, str] = {}  # the commit or tag that each library says it is
        self.has_own_phases = False  # whether the reader has settled them, even as all unknown
        self._numbers: dict[Work, int] = {}
        self._distinct: list[Work] = []
        self._work_of_call = array("i")
        self._seconds = array("d")
        self._starts = array("d")
        self._unreadable = 0
        self._first_unreadable = ""

    def __len__(self) -> int:
        return len(self._seconds)

    def number(self, work: Work) -> int:
        """The index of this work, which a reader may keep and give to `add_numbered`."""
        number = self._numbers.setdefault(work, len(self._distinct))
        if number == len(self._distinct):
            self._distinct.append(work)
        return number

    def work(self, number: int) -> Work:
        """The work that has this `number`."""
        return self._distinct[number]

    def add_numbered(self, number: int, seconds: float, start: float = nan) -> None:
        """Record one call of the work that has this `number`."""
        if 0 <= seconds <= MAX_SECONDS:
            self._work_of_call.append(number)
            self._seconds.append(seconds)
            self._starts.append(start)
        else:
            self.unreadable(f"a time of {seconds:g} s")

    def add_many(self, numbers: np.ndarray, seconds: np.ndarray, starts: np.ndarray) -> None:
        """Record calls at once. Their times are float64."""
        is_time = (seconds >= 0) & (seconds <= MAX_SECONDS)
        if not is_time.all():
            for wrong in seconds[~is_time]:
                self.unreadable(f"a time of {wrong:g} s")
            numbers, seconds, starts = numbers[is_time], seconds[is_time], starts[is_time]
        self._work_of_call.frombytes(numbers.astype(np.intc).tobytes())
        self._seconds.frombytes(seconds.tobytes())
        self._starts.frombytes(starts.tobytes())

    def add(self, work: Work, seconds: float, start: float = nan) -> None:
        """Record one call."""
        self.add_numbered(self.number(work), seconds, start)

    def unreadable(self, record: str) -> None:
        """Count a record that was left out."""
        self._unreadable += 1
        if self._unreadable == 1:
            record = record.strip()
            if len(record) > _QUOTED_CHARACTERS:
                record = record[:_QUOTED_CHARACTERS] + "…"
            self._first_unreadable = record

    def unreadable_note(self) -> str:
        """A sentence on the records that were left out, or "" if there are none."""
        if not self._unreadable:
            return ""
        return (
            f"Left out {counted(self._unreadable, 'record')} that could not be read (cut off, "
            f"garbled or incomplete). The first: {self._first_unreadable}"
        )

    def _column(self, name: str, values: list[object], positions: np.ndarray) -> object:
        """The column that has, for each call, the one of ``values`` at its position."""
        dtype = (CALLS | DETAILS)[name]
        if dtype == "Int64":
            values = [value if _is_count(value) else None for value in values]
        distinct = pd.array(values, dtype=dtype)
        if dtype == "str" and (self._compact or len(self) > COMPACT_ABOVE):
            distinct = distinct.astype("category")
        return distinct.take(positions)

    def table(self) -> pd.DataFrame:
        """The calls table. It shares the records' memory, so no call can be added afterwards."""
        distinct_work = [_with_code_path(work) for work in self._distinct]
        work_of_call = np.frombuffer(self._work_of_call, dtype=np.intc)
        starts = np.frombuffer(self._starts)
        columns: dict[str, object] = {
            "seconds": np.frombuffer(self._seconds),
            "start": starts.round(_NANOSECOND_DIGITS, out=starts),
        }
        for position, name in enumerate(Work._fields):
            columns[name] = self._column(
                name, [work[position] for work in distinct_work], work_of_call
            )
        if len(self) and not self.has_own_phases:
            phases = infer_phases(distinct_work, work_of_call)
            columns["phase"] = self._column("phase", list(INFERRED), phases)
        return pd.DataFrame({name: columns[name] for name in CALLS | DETAILS}, copy=False)
