"""ZenDNN up to 5.1.

One call is one ``zendnn_primitive_execute`` line. ``zendnn_custom_op_execute`` wraps several calls
and create lines are set-up: neither counts.

A ``zenMatMul_gemm`` line, here called a *detail*, comes before its execute line, lies inside it,
and tells which route the call took. A detail is itself the call in two cases:

- the log has no execute line at all;
- it *stands alone*: version 4.2 may print no execute line around its algorithms 3 and 4. Such a
  detail is held back until the next line shows whether an execute line wraps it.
"""

from __future__ import annotations

import functools
import re
from array import array
from collections.abc import Iterator
from math import nan
from typing import NamedTuple

from cochange.common.notes import note
from perfmodel.logs import bulk
from perfmodel.logs.lines import DECIMAL, NUMBER, LineParser, decimal
from perfmodel.logs.primitives import Primitive, primitive_work, without_decimal_commas
from perfmodel.logs.products import operands, product
from perfmodel.logs.records import Records
from perfmodel.logs.work import Work, path_name

_EXECUTE = "zendnn_primitive_execute,"
_TIME = re.compile(NUMBER)
# When an execute line was printed, in seconds. Other kinds of line have clocks of their own.
_END = re.compile(r"\]\[(\d{1,12}[.,]\d{1,9})\] ?$", re.MULTILINE)
_END_CHARACTERS = 26
_DETAIL_TIME = re.compile(rf"({DECIMAL}) ?ms")
_ENGINE = re.compile(r"(?:,?\d+\.\d+,?)?([cg]pu)")  # a timestamp runs into the engine with no comma
_ROUNDING = 0.98  # a wrapping line's time may be printed a little under that of the line inside

Sizes = tuple[int | None, int | None, int | None]


class _Detail(NamedTuple):
    sizes: Sizes
    route: str
    stands_alone: bool


class _Call(NamedTuple):
    number: int
    seconds: float


@functools.lru_cache(maxsize=2**12)
def _detail(description: str) -> _Detail | None:
    keys = dict(re.findall(r"(\w{1,20})=([\w.-]+)", description))
    if not all(re.fullmatch(r"\d{1,18}", keys.get(size, "")) for size in "mnk"):
        return None
    algorithm = keys.get("algo_type", "")
    route = path_name(
        f"algo={algorithm}" if algorithm else "",
        transa=keys.get("transa") == "CblasTrans",
        transb=keys.get("transb") == "CblasTrans",
    )
    return _Detail(
        sizes=(int(keys["m"]), int(keys["n"]), int(keys["k"])),
        route=route,
        stands_alone=algorithm in ("3", "4") and "weight_caching" not in keys,
    )


def _ends(text: str) -> list[float]:
    """When each execute line of the text was printed. It is empty unless each line tells."""
    before_each = text.split(_EXECUTE.removesuffix(","))[:-1]
    tails = [before[-_END_CHARACTERS:] for before in before_each]
    ends = _END.findall("\n".join(tails))
    return list(map(decimal, ends)) if len(ends) == len(tails) else []


class Parser(LineParser):
    """Reads execute lines and details, or either kind alone."""

    marker = re.compile(r"zen(?:dnn_primitive_execute|MatMul_gemm\w* (?=auto_tuner|Layout))")
    hint = "zen"

    def __init__(self, records: Records) -> None:
        super().__init__(records)
        self._routes: dict[Sizes, str] = {}  # from the latest detail of each size
        self._sizes: dict[int, Sizes] = {}  # of each work that may have a detail
        self._has_executes = False
        self._ends: Iterator[float] = iter(())  # of the execute lines still to be taken
        # The previous line's work and time, if it was an execute line. A plain tuple is faster.
        self._last_execute: tuple[int, float] | None = None
        self._held_detail: _Call | None = None
        # The details before any execute line, which are the calls if none ever comes.
        self._early_numbers = array("i")
        self._early_seconds = array("d")

    def lines(self, text: str) -> Iterator[tuple[int, LineParser, str]]:
        self._ends = iter(_ends(text))
        return super().lines(text)

    def calls_at_once(self, text: str) -> bulk.Calls:
        try:
            calls = self._executes(text)
        except bulk.Irregular:
            self._ends = iter(_ends(text))
            raise
        self._has_executes = True
        self._last_execute = (int(calls.numbers[-1]), float(calls.seconds[-1]))
        return calls

    def _executes(self, text: str) -> bulk.Calls:
        """The calls of the densest kind of log, which has no details."""
        if self._routes or "zenMatMul" in text:
            raise bulk.Irregular
        prefixes, fields = bulk.cut(bulk.lines_with(text, _EXECUTE[:-1]), _EXECUTE)
        fields, units = bulk.cut(fields, ",", last=True)
        descriptions, times = bulk.cut(fields, ",", last=True)
        seconds = bulk.durations(times, bulk.mapped(units, {"ms": 1e3}.get))
        numbers = bulk.mapped(descriptions, lambda fields: self.number(_EXECUTE + fields))
        ends = bulk.floats(bulk.cut(bulk.cut(prefixes, "][", last=True)[1], "]")[0])
        return bulk.Calls(numbers, seconds, ends - seconds)

    def take(self, record: str) -> bool:
        if record.startswith(_EXECUTE):
            return self._take_execute(record)
        if record.startswith("zendnn"):  # an execute line that ends after its first word
            next(self._ends, nan)
            return False
        return self._take_detail(record)

    def _take_execute(self, record: str) -> bool:
        end = next(self._ends, nan)
        description, _, time = record.rpartition(",ms")[0].rpartition(",")
        if not description.startswith("c", len(_EXECUTE)):
            description = _without_timestamp(description)
        number = self.number(description) if time else None
        if number is None and time:  # perhaps the time has a decimal comma
            description, _, whole = description.rpartition(",")
            number, time = self.number(description), f"{whole}.{time}"
        if number is None or not _TIME.fullmatch(time):
            return False
        seconds = float(time) / 1e3
        sizes = self._sizes.get(number)
        if held := self._held_detail:
            if sizes == self._sizes[held.number] and seconds >= _ROUNDING * held.seconds:
                self._held_detail = None  # this line wraps it
            else:
                self._add_held_detail()
        if sizes in self._routes:
            number = self.number(description, self._routes[sizes])
        self._has_executes = True
        self._last_execute = None if number is None else (number, seconds)
        return self.add(number, seconds, end - seconds)

    def _take_detail(self, record: str) -> bool:
        description, _, rest = record.partition(" Time=")
        detail = _detail(description if rest else description.partition(" weight_address=")[0])
        if detail is None:
            return False
        self._routes[detail.sizes] = detail.route
        if detail.stands_alone or not self._has_executes:
            self._keep_as_possible_call(detail, description, rest)
        self._last_execute = None
        return True

    def _keep_as_possible_call(self, detail: _Detail, description: str, time_text: str) -> None:
        time = _DETAIL_TIME.match(time_text)
        number = self.number(description) if time else None
        if time is None or number is None:
            return
        seconds = decimal(time[1]) / 1e3
        self._add_held_detail()
        if not detail.stands_alone:
            self._early_numbers.append(number)
            self._early_seconds.append(seconds)
        elif not self._ran_the_last_execute(detail.sizes, seconds):
            self._held_detail = _Call(number, seconds)

    def _ran_the_last_execute(self, sizes: Sizes, seconds: float) -> bool:
        """Whether the previous line was this detail's own kernel, and so has counted the call."""
        if self._last_execute is None:
            return False
        inner_number, inner_seconds = self._last_execute
        inner = self.records.work(inner_number)
        return (
            "brg" in inner.implementation
            and (inner.m, inner.n, inner.k) == sizes
            and inner_seconds <= seconds
        )

    def _add_held_detail(self) -> None:
        if self._held_detail:
            self.add(*self._held_detail)
        self._held_detail = None

    def finish(self) -> None:
        self._add_held_detail()
        if self._has_executes or not self._early_numbers:
            return
        for number, seconds in zip(self._early_numbers, self._early_seconds, strict=True):
            self.add(number, seconds)
        note(
            "The log has no zendnn_primitive_execute line, so only its float32 GEMMs are read, "
            "without operator names. Set ZENDNN_PRIMITIVE_LOG_ENABLE=1 for every call."
        )

    def work(self, description: str, *marks: str) -> Work | None:
        if description.startswith(_EXECUTE):
            work = _execute_work(description)
        else:
            work = _detail_work(description)
        if work is None or work.kind != "matmul" or not work.implementation.startswith("zendnn"):
            return work
        if marks:
            return _on_route(work, route=marks[0])
        self._sizes[self.records.number(work)] = (work.m, work.n, work.k)
        return work


def _on_route(work: Work, route: str) -> Work:
    """A detail knows the transposes better than the layout tags do, but its int8 form has none."""
    implementation, *marks = work.code_path.split()
    if "trans" in route:
        marks = [mark for mark in marks if not mark.startswith("trans")]
    return work._replace(code_path=path_name(implementation, route, *marks))


def _without_timestamp(description: str) -> str:
    engine = _ENGINE.match(description, len(_EXECUTE))
    return _EXECUTE + description[engine.start(1) :] if engine else description


def _execute_work(description: str) -> Work | None:
    fields = without_decimal_commas(description).split(",")[1:]
    operator = ""
    if len(fields) > 1 and fields[1].startswith("plugin_op:"):
        operator = fields.pop(1).removeprefix("plugin_op:")
    if len(fields) > 1 and fields[1] == "embedding_bag":
        # Its line has the sizes of the result alone, and more fields than the rest.
        if fields[-1].isdecimal():  # the first half of a time with a decimal comma
            return None
        problem = next((field.partition(";")[0] for field in fields[5:] if ";" in field), "")
        fields = [*fields[:5], "", "", problem]
    if len(fields) != len(Primitive._fields) or not _ENGINE.fullmatch(fields[0]):
        return None
    work = primitive_work(Primitive(*fields), "zendnn")
    return work._replace(operator=operator) if work and operator else work


def _detail_work(description: str) -> Work | None:
    detail = _detail(description)
    if detail is None:
        return None
    left, right = operands(*detail.sizes)
    work = product("matmul", left, right, ["f32"] * 3)
    return work._replace(
        implementation="zendnn", code_path=path_name("zendnn", detail.route), library="zendnn"
    )
