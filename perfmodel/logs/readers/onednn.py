"""oneDNN's verbose mode, from MKL-DNN 0.x to version 3.

The fields are: marker, [version], [timestamp], [component], operation, [engine], primitive,
implementation, propagation, tensors, [attributes], auxiliary, problem, milliseconds. Only ``exec``
is a call.

Backward passes are operators of their own, such as ``convolution_backward_weights``. Post-ops, the
steps fused onto a result, count on every primitive. In a grouped product each row meets one
expert's weights, and its shape ends in ``grouped``. Graph and ukernel lines are left out, as are
``exec:external`` lines, which time a part of a call. Bytes ignore padding, scales and workspaces.
MKL-DNN 0.x names no types, so its calls are taken as float32 unless the kernel's name says
otherwise.

oneDNN prints nothing after the time, so a last line with no line end is left out if its time has no
decimal point or under three digits, and is otherwise kept with a note.
"""

from __future__ import annotations

import re
from math import nan

import pyarrow.compute as pc

from perfmodel.logs import bulk
from perfmodel.logs.lines import NUMBER, Ending, LineParser, decimal
from perfmodel.logs.primitives import Primitive, primitive_work, without_decimal_commas
from perfmodel.logs.work import Work

_HEAD = re.compile(
    r"_verbose,(?:v\d+,)?(?:(\d+[.,]\d+),)?(?:(primitive|graph|ukernel|common),)?([\w:]+),"
)
# What may follow the time: the end of the line, or of a JSON string, a table cell or a code span
# around it.
_TIME = re.compile(rf"""({NUMBER})(?:\s*$|\\[nr]|\s*["'`|]|(?:one|mkl)dnn$|dnnl$)""")
_ENGINE = re.compile(r"(?:[cg]pu(?::\d+)?2?){1,2}|undef")
_NOT_CALLS = ("create", "exec:", "info", "error", "warn", "debuginfo")
_INSTRUCTION_SET = re.compile(r",cpu,isa:([^,\\]{1,200})")
_THREADS = re.compile(r",cpu,runtime:\w+,nthr:(\d{1,5})")
_VERSION = re.compile(r" (v\d+\.\d+(?:\.\d+)?) \((?:commit|Git Hash) ([0-9a-f]{7,40})?")
_EXTERNAL_PART = re.compile(r"[^,]*,[\d.,eE+-]+\s*$")
_LAST_FIELD = re.compile(r",([\d.]{1,30})$")
_PRINTED_DIGITS = 6  # times are printed with %g, which also drops trailing zeros
_LEAST_DIGITS = 3


def _work(description: str) -> Work | None:
    fields = [field.strip() for field in description.split(",")]
    if not _ENGINE.fullmatch(fields[0]):
        fields.insert(0, "cpu")
    if len(fields) == len(Primitive._fields) - 1 and re.match(r"[a-z]*\d", fields[-1]):
        fields.insert(5, "")  # up to 1.0 there is no field for attributes
    if len(fields) != len(Primitive._fields):
        return None
    return primitive_work(Primitive(*fields), "onednn")


class Parser(LineParser):
    """Reads ``ONEDNN_VERBOSE=1``."""

    marker = re.compile(r"_verbose,(?:(?<=dnn_verbose,)|(?<=dnnl_verbose,))")
    hint = "_verbose,"
    openings = ("onednn_v", "mkldnn_v", "dnnl_v")

    def take(self, record: str) -> bool:
        head = _HEAD.match(record)
        if head is None:
            return False
        timestamp, component, operation = head.groups()
        if operation not in ("exec", "exec:external"):
            if operation == "info":
                self._take_info(record)
            return operation.startswith(_NOT_CALLS)
        if component in ("graph", "ukernel"):
            self.note_once(
                f"oneDNN's {component} lines are not counted: their time overlaps that of "
                "primitives."
            )
            return True
        if operation == "exec:external" and _EXTERNAL_PART.match(record, head.end()):
            self.note_once(
                "oneDNN's exec:external lines are not counted: each is a part of the call after it."
            )
            return True
        fields = record[head.end() :].partition("\\n")[0]  # in a JSON string, that ends the line
        description, _, last_field = fields.rpartition(",")
        time = _TIME.match(last_field)
        if time is None:
            return False
        start = decimal(timestamp) / 1e3 if timestamp else nan
        if "." not in time[1]:
            # A whole number may be the decimals of "1,25": so it is if the fields before both fit.
            shorter, _, whole = description.rpartition(",")
            if whole.isdecimal() and (number := self.number(shorter)) is not None:
                return self.add(number, float(f"{whole}.{time[1]}") / 1e3, start)
        return self.add(self.number(description), float(time[1]) / 1e3, start)

    def calls_at_once(self, text: str) -> bulk.Calls:
        lines = bulk.lines_with(text, self.hint)
        is_call = pc.match_substring_regex(lines, ",primitive,exec,")
        heads, fields = bulk.cut(lines.filter(is_call), ",primitive,exec,")
        others = "\n".join(lines.filter(pc.invert(is_call)).to_pylist())
        descriptions, times = bulk.cut(fields, ",", last=True)
        if ",exec," in others or ",exec:external," in others:
            raise bulk.Irregular
        # A decimal comma, or a second record on the line, leaves fields that do not fit.
        numbers = bulk.mapped(descriptions, self.number)
        seconds = bulk.durations(times, 1e3)
        starts = None
        stamps = bulk.cut(heads, "dnn_verbose,")[1]
        if stamps.unique().to_pylist() != ["v1"]:
            versions, stamps = bulk.cut(stamps, ",")
            bulk.mapped(versions, {"v1": 1}.get)
            starts = bulk.floats(stamps) / 1e3
        for _, _, line in self.lines(others):
            self.read(line)
        return bulk.Calls(numbers, seconds, starts)

    def _take_info(self, record: str) -> None:
        if instruction_set := _INSTRUCTION_SET.search(record):
            self.records.hardware = instruction_set[1].strip()
        elif threads := _THREADS.search(record):
            self.records.size["threads"] = int(threads[1])
        elif version := _VERSION.search(record):
            self.records.revisions["onednn"] = version[2] or version[1]

    def ending(self, line: str) -> Ending:
        """Nothing follows the time, so only its digits can show that it was cut."""
        if not (self.occurs_in(line) and ",exec," in line):
            return Ending.WHOLE
        time = _LAST_FIELD.search(line)
        if time is None:
            return Ending.WHOLE
        digits = len(time[1].replace(".", "").lstrip("0"))
        if "." not in time[1] or digits < _LEAST_DIGITS:
            return Ending.CUT_OFF
        return Ending.DOUBTFUL if digits < _PRINTED_DIGITS else Ending.WHOLE

    def work(self, description: str, *marks: str) -> Work | None:
        return _work(without_decimal_commas(description)) or _work(description)
