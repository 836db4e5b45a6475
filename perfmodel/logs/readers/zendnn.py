"""ZenDNN up to 5.1.

One call is one ``zendnn_primitive_execute`` line. The ``zenMatMul_gemm`` line before it lies inside it, and tells
which route the call took. ``zendnn_custom_op_execute`` wraps several calls and create lines are set-up: neither counts.
"""

from __future__ import annotations

import functools
import re
from array import array
from typing import NamedTuple

from perfmodel.logs.lines import NUMBER, LineReader
from perfmodel.logs.primitives import Primitive, primitive_work
from perfmodel.logs.products import operands, product
from perfmodel.logs.records import Records, Work, path_name

_EXECUTE = "zendnn_primitive_execute,"
_TIME = re.compile(NUMBER)
_WHOLE_EXECUTE = re.compile(rf"({_EXECUTE}c.*),({NUMBER}),ms")
_DETAIL_TIME = re.compile(rf"({NUMBER}) ?ms")
_ENGINE = re.compile(r"(?:,?\d+\.\d+,?)?([cg]pu)")  # a timestamp runs into the engine with no comma

Sizes = tuple[int | None, int | None, int | None]


class _Detail(NamedTuple):
    sizes: Sizes
    route: str
    stands_alone: bool  # 4.2 prints no execute line around its algorithms 3 and 4


@functools.lru_cache(maxsize=2**12)
def _detail(description: str) -> _Detail | None:
    keys = dict(re.findall(r"(\w{1,20})=([\w.-]+)", description))
    if not all(re.fullmatch(r"\d{1,18}", keys.get(size, "")) for size in "mnk"):
        return None
    algorithm = keys.get("algo_type", "")
    transa, transb = (keys.get(side) == "CblasTrans" for side in ("transa", "transb"))
    return _Detail(
        (int(keys["m"]), int(keys["n"]), int(keys["k"])),
        path_name(algorithm and f"algo={algorithm}", transa=transa, transb=transb),
        algorithm in ("3", "4") and "weight_caching" not in keys,
    )


class ZenDnn(LineReader):
    """Reads ``ZENDNN_LOG_OPTS=PROF:4`` with ``ZENDNN_PRIMITIVE_LOG_ENABLE=1``, or either kind of line alone."""

    marker = re.compile(r"zen(?:dnn_primitive_execute|MatMul_gemm\w* (?=auto_tuner|Layout))")
    hint = "zen"

    def __init__(self, records: Records) -> None:
        super().__init__(records)
        self._routes: dict[Sizes, str] = {}
        self._sizes: dict[int, Sizes] = {}  # of each work that may have a detail line
        self._last: tuple[int, float] | None = (
            None  # the call of the previous line, if that was an execute line
        )
        self._held: tuple[int, float] | None = (
            None  # a detail line that is a call unless an execute line wraps it
        )
        self._executes = False
        self._unwrapped = (
            array("i"),
            array("d"),
        )  # detail lines, kept until the first execute line

    def read_all(self, text: str) -> None:
        """Execute lines alone are the densest kind of log, and need no state: their calls are added together."""
        found = [] if self._routes or "zenMatMul" in text else _WHOLE_EXECUTE.findall(text)
        numbers = [self.number(description) for description, _ in found]
        if not found or None in numbers or len(found) != text.count(_EXECUTE[:-1]):
            super().read_all(text)
            return
        self._executes = True
        for number, (_, time) in zip(numbers, found, strict=True):
            self.records.add_numbered(number or 0, float(time) / 1e3)
        self._last = numbers[-1] or 0, float(found[-1][1]) / 1e3

    def take(self, record: str) -> bool:
        if not record.startswith(_EXECUTE):
            return not record.startswith("zendnn") and self._take_detail(record)
        description, _, time = record.rpartition(",ms")[0].rpartition(",")
        if not description.startswith("c", len(_EXECUTE)):
            description = _unstamped(description)
        number = self.number(description) if time else None
        if number is None or not _TIME.fullmatch(time):
            return False
        seconds = float(time) / 1e3
        sizes = self._sizes.get(number)
        if self._held:
            wraps = sizes == self._sizes[self._held[0]] and seconds >= 0.98 * self._held[1]
            self._release(counts=not wraps)
        if sizes in self._routes:
            number = self.number(description, self._routes[sizes])
        self._executes = True
        self._last = None if number is None else (number, seconds)
        return self.add(number, seconds)

    def _take_detail(self, record: str) -> bool:
        description, _, rest = record.partition(" Time=")
        detail = _detail(description if rest else description.partition(" weight_address=")[0])
        if detail is None:
            return False
        self._routes[detail.sizes] = detail.route
        last, self._last = self._last, None
        time = _DETAIL_TIME.match(rest) if detail.stands_alone or not self._executes else None
        if time and (number := self.number(description)) is not None:
            seconds = float(time[1]) / 1e3
            self._release(counts=True)
            if not detail.stands_alone:
                self._unwrapped[0].append(number)
                self._unwrapped[1].append(seconds)
            elif not (last and self._is_inside(*last, detail.sizes, seconds)):
                self._held = number, seconds
        return True

    def _is_inside(self, number: int, seconds: float, sizes: Sizes, outer_seconds: float) -> bool:
        """Whether an execute line is the kernel that a stand-alone detail line ran, and so has counted the call."""
        inner = self.records.work(number)
        return (
            "brg" in inner.implementation
            and (inner.m, inner.n, inner.k) == sizes
            and seconds <= outer_seconds
        )

    def _release(self, *, counts: bool) -> None:
        if self._held and counts:
            self.add(*self._held)
        self._held = None

    def finish(self) -> None:
        self._release(counts=True)
        if not self._executes and self._unwrapped[0]:
            for call in zip(*self._unwrapped, strict=True):
                self.add(*call)
            self.records.note(
                "The log has no zendnn_primitive_execute line, so only its float32 GEMMs are read, without operator "
                "names. Set ZENDNN_PRIMITIVE_LOG_ENABLE=1 for every call."
            )

    def work(self, description: str, *marks: str) -> Work | None:
        work = (
            _executed(description) if description.startswith(_EXECUTE) else _detailed(description)
        )
        if work is None or work.kind != "matmul" or not work.implementation.startswith("zendnn"):
            return work
        if marks:  # the detail line knows the transposes better than the layout tags do; its int8 form has none
            kept = [
                mark
                for mark in work.code_path.split()
                if not mark.startswith("trans") or "trans" not in marks[0]
            ]
            return work._replace(code_path=path_name(kept[0], *marks, *kept[1:]))
        self._sizes[self.records.number(work)] = work.m, work.n, work.k
        return work


def _unstamped(description: str) -> str:
    engine = _ENGINE.match(description, len(_EXECUTE))
    return _EXECUTE + description[engine.start(1) :] if engine else description


def _executed(description: str) -> Work | None:
    fields = description.split(",")[1:]
    operator = (
        fields.pop(1).removeprefix("plugin_op:")
        if fields[1:] and fields[1].startswith("plugin_op:")
        else ""
    )
    if fields[1:2] == [
        "embedding_bag"
    ]:  # its line has the sizes of the result alone, and more fields than the rest
        fields = [
            *fields[:5],
            "",
            "",
            next((field.partition(";")[0] for field in fields[5:] if ";" in field), ""),
        ]
    if len(fields) != len(Primitive._fields) or not _ENGINE.fullmatch(fields[0]):
        return None
    work = primitive_work(Primitive(*fields), "zendnn")
    return work._replace(operator=operator) if work and operator else work


def _detailed(description: str) -> Work | None:
    detail = _detail(description)
    if detail is None:
        return None
    left, right = operands(*detail.sizes)
    work = product("matmul", left, right, ["f32"] * 3)
    return work._replace(
        implementation="zendnn", code_path=path_name("zendnn", detail.route), library="zendnn"
    )
