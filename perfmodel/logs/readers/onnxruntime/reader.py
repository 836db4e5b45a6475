"""ONNX Runtime's profile: a Chrome trace with one ``…_kernel_time`` event for each run of a node.

The event names the operator, the execution provider, and the types of the inputs and results.

Loading the model is left out, and so are ``If`` and ``Loop``, whose nodes are calls of their own.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from cochange.common.notes import note
from cochange.common.readers import Input, Reader
from cochange.common.wording import counted
from perfmodel.cost.values import MISFIT
from perfmodel.logs.readers.onnxruntime.work import node_work, without_padding
from perfmodel.logs.readers.trace_events import Json, trace_events
from perfmodel.logs.records import Records
from perfmodel.logs.work import Work
from perfmodel.units import duration

_EVENT = re.compile(r'"cat"\s*:\s*"(?:Session|Node)"')
_KERNEL_TIME = "_kernel_time"
_BLOCKED = "_nchwc"  # in the name of a node whose channels are rounded up to whole blocks
_SET_UP = ("model_loading_uri", "model_loading_array", "session_initialization")
_WRAPPERS = ("If", "Loop", "Scan", "BeamSearch", "GreedySearch", "Sampling")
_GPU_PROVIDER = re.compile("CUDA|Tensor[Rr][Tt]|ROCM|MIGraphX|Dml|WebGpu")


class _Call(NamedTuple):
    start: float  # both in microseconds
    length: float
    key: str  # of its node and shapes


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
    calls: list[_Call] = []
    works: dict[str, Work] = {}
    blocked_result = (
        None  # of the node before, if that was a blocked convolution not seen until then
    )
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
            if args["op_name"] == "ReorderOutput" and blocked_result == args.get(
                "input_type_shape", 0
            ):
                works[calls[-1].key] = without_padding(works[calls[-1].key], args)
            blocked_result = None
            call = _Call(float(event["ts"]), float(event["dur"]), key)
            if key not in works:
                works[key] = _work(name.removesuffix(_KERNEL_TIME), args)
                if _BLOCKED in name and works[key].kind == "convolution":
                    blocked_result = args.get("output_type_shape")
                    note(
                        "ONNX Runtime pads a blocked convolution's channels to a multiple of 8 or "
                        "16. Its cost includes them, but for the FLOPs of those that the next "
                        "node drops."
                    )
            calls.append(call)
        except (*MISFIT, AttributeError):
            records.unreadable(repr(event))
    calls.sort(key=lambda call: call.start)
    numbers = {key: records.number(work) for key, work in works.items()}
    for start, length, key in calls:
        records.add_numbered(numbers[key], length / 1e6, (start - calls[0].start) / 1e6)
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
