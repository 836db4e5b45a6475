"""ONNX Runtime's profile: a Chrome trace with one ``…_kernel_time`` event for each run of a node.

The event names the operator, the execution provider, and the types of the inputs and results.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from cochange.common.notes import note
from cochange.common.readers import Input, Reader
from cochange.common.wording import counted
from perfmodel.cost.values import MISFIT
from perfmodel.logs.readers.onnxruntime.work import node_work
from perfmodel.logs.readers.trace_events import Json, trace_events
from perfmodel.logs.records import Records
from perfmodel.logs.work import Work
from perfmodel.units import duration

_EVENT = re.compile(r'"cat"\s*:\s*"(?:Session|Node)"')
_KERNEL_TIME = "_kernel_time"
_SET_UP = ("model_loading_uri", "model_loading_array", "session_initialization")
_WRAPPERS = ("If", "Loop", "Scan", "BeamSearch", "GreedySearch", "Sampling")
_GPU_PROVIDER = re.compile("CUDA|Tensor[Rr][Tt]|ROCM|MIGraphX|Dml|WebGpu")


class _Call(NamedTuple):
    start: float  # both in microseconds
    length: float
    number: int


def _module(node: str) -> str:
    """PyTorch's exporter names a node ``/encoder/fc/MatMul``. Optimisers add ``/…Fusion``."""
    if not node.startswith("/"):
        return ""
    parts = node.strip("/").split("/")
    end = next((place for place, part in enumerate(parts) if "Fusion" in part), len(parts))
    return ".".join(parts[: max(end - 1, 0)])


def _work(node: str, args: dict[str, Json]) -> Work:
    provider = str(args.get("provider", ""))
    work = node_work(args["op_name"], args.get("input_type_shape"), args.get("output_type_shape"))
    work = work._replace(
        implementation=provider,
        code_path=f"{work.operator} {provider}".strip(),
        library="onnxruntime",
        module=_module(node),
    )
    if work.weight_dtype == "int4":
        note("The profile does not tell the width of MatMulNBits' weights: taken as 4 bits.")
    if not _GPU_PROVIDER.match(provider):
        return work
    note("On a GPU a node's time is that of launching its work, so it is given no cost.")
    return work._replace(matrix_flops=None, flops=None, bytes=None, device="gpu")


def _read(log: Input, records: Records) -> None:
    calls = []
    numbers: dict[str, int] = {}
    set_up_microseconds = 0.0
    wrappers = 0
    for event in trace_events(log.pieces(), records):
        name = str(event.get("name"))
        try:
            if name in _SET_UP:
                set_up_microseconds += float(event["dur"])
            if not name.endswith(_KERNEL_TIME):
                continue
            args = event["args"]
            if args["op_name"] in _WRAPPERS:
                wrappers += 1
                continue
            key = repr((name, args.get("input_type_shape"), args.get("output_type_shape")))
            if key not in numbers:
                numbers[key] = records.number(_work(name.removesuffix(_KERNEL_TIME), args))
            calls.append(_Call(float(event["ts"]), float(event["dur"]), numbers[key]))
        except (*MISFIT, AttributeError):
            records.unreadable(repr(event))
    calls.sort(key=lambda call: call.start)
    for call in calls:
        records.add_numbered(call.number, call.length / 1e6, (call.start - calls[0].start) / 1e6)
    if set_up_microseconds:
        spent = duration(set_up_microseconds / 1e6)
        note(f"{spent} of loading the model and setting up the session is left out.")
    if wrappers:
        note(
            f"Left out {counted(wrappers, 'run')} of If, Loop and the like, whose time is "
            "that of the nodes inside."
        )


def _recognises(log: Input) -> bool:
    return '"ph"' in log.head and _EVENT.search(log.head) is not None


READER = Reader(
    name="a profile of ONNX Runtime",
    recognises=_recognises,
    read=_read,
    how_to_record="enable_profiling",
)
