"""oneDNN's verbose mode, from MKL-DNN 0.x to version 3.

The fields are: marker, [version], [timestamp], [component], operation, [engine], primitive, implementation,
propagation, tensors, [attributes], auxiliary, problem, milliseconds. Only ``exec`` is a call.
"""

from __future__ import annotations

import re

from perfmodel.logs.lines import NUMBER, LineReader
from perfmodel.logs.primitives import Primitive, primitive_work
from perfmodel.logs.records import Work

_HEAD = re.compile(
    r"_verbose,(?:v\d+,)?(?:\d+\.\d+,)?(?:(primitive|graph|ukernel|common),)?([\w:]+),"
)
# What may follow the time: the end of the line, or of a JSON string, a table cell or a code span around it.
_TIME = re.compile(rf"""({NUMBER})(?:\s*$|\\[nr]|\s*["'`|]|(?:one|mkl)dnn$|dnnl$)""")
_ENGINE = re.compile(r"(?:[cg]pu(?::\d+)?2?){1,2}|undef")
_NOT_CALLS = ("create", "exec:", "info", "error", "warn", "debuginfo")


class OneDnn(LineReader):
    """Reads ``ONEDNN_VERBOSE=1``."""

    marker = re.compile(r"_verbose,(?:(?<=dnn_verbose,)|(?<=dnnl_verbose,))")
    hint = "_verbose,"

    def take(self, record: str) -> bool:
        head = _HEAD.match(record)
        if head is None:
            return False
        component, operation = head.groups()
        if operation not in ("exec", "exec:external"):
            if operation == "info" and (isa := re.search(r",cpu,isa:([^,\\]{1,200})", record)):
                self.records.hardware = isa[1].strip()
            return operation.startswith(_NOT_CALLS)
        if component in ("graph", "ukernel"):
            self.records.note(
                f"oneDNN's {component} lines are not counted: their time overlaps that of primitives."
            )
            return True
        description, _, last = record[head.end() :].partition("\\n")[0].rpartition(",")
        time = _TIME.match(last)
        return time is not None and self.add(self.number(description), float(time[1]) / 1e3)

    def work(self, description: str, *marks: str) -> Work | None:
        fields = [field.strip() for field in description.split(",")]
        if not _ENGINE.fullmatch(fields[0]):
            fields.insert(0, "cpu")
        if len(fields) == len(Primitive._fields) - 1 and re.match(r"[a-z]*\d", fields[-1]):
            fields.insert(5, "")  # up to 1.0 there is no field for attributes
        return (
            primitive_work(Primitive(*fields), "onednn")
            if len(fields) == len(Primitive._fields)
            else None
        )
