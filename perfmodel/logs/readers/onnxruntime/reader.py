"""ONNX Runtime's profile: a Chrome trace with one ``…_kernel_time`` event for each run of a node.

The event names the operator, the execution provider, and the types of the inputs and results.

Loading the model is left out, and so are ``If`` and ``Loop``, whose nodes are calls of their own.
"""

from __future__ import annotations

import functools
import itertools
import re
from array import array
from dataclasses import dataclass

import msgspec
import numpy as np

from cochange.common.notes import note
from cochange.common.readers import Input, Reader
from cochange.common.wording import counted
from perfmodel.cost.values import MISFIT
from perfmodel.logs.readers.onnxruntime.work import node_work, without_padding
from perfmodel.logs.readers.trace_events import (
    NULL,
    Json,
    leave_out,
    trace_events,
    trace_pieces,
    values_of,
)
from perfmodel.logs.records import Records
from perfmodel.logs.work import Work
from perfmodel.units import duration

_EVENT = re.compile(r'"cat"\s*:\s*"(?:Session|Node)"')
_KERNEL_TIME = "_kernel_time"
_BLOCKED = "_nchwc"  # in the name of a node whose channels are rounded up to whole blocks
_SET_UP = ("model_loading_uri", "model_loading_array", "session_initialization")
_WRAPPERS = ("If", "Loop", "Scan", "BeamSearch", "GreedySearch", "Sampling")
_GPU_PROVIDER = re.compile("CUDA|Tensor[Rr][Tt]|ROCM|MIGraphX|Dml|WebGpu")


class _Args(msgspec.Struct, gc=False, frozen=True, omit_defaults=True):
    op_name: str | None = None
    provider: Json = ""
    input_type_shape: msgspec.Raw = NULL
    output_type_shape: msgspec.Raw = NULL


class _Event(msgspec.Struct, gc=False, omit_defaults=True):
    name: Json = ""
    ts: Json = None  # both in microseconds
    dur: Json = None
    args: _Args = _Args()


@dataclass(slots=True)
class _Node:
    """A node with some shapes. Its work has a ``number`` from its first run on."""

    args: dict[str, Json]
    number: int = -1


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
    nodes: dict[str, _Node] = {}

    @functools.cache
    def node_of(name: str, operator: str, provider: Json, shapes: bytes) -> _Node:
        inputs, outputs = values_of(shapes)
        args = {"input_type_shape": inputs, "output_type_shape": outputs}
        node = _Node(args | {"op_name": operator, "provider": provider})
        return nodes.setdefault(repr((name, args)), node)  # however its text is spaced

    works: list[Work] = []
    calls, starts, lengths = array("i"), array("d"), array("d")
    blocked_result = None  # of the node before, if that was a new blocked convolution
    set_up_microseconds = 0.0
    wrappers = 0
    for event in itertools.chain.from_iterable(trace_events(trace_pieces(log), records, _Event)):
        name, args = str(event.name), event.args
        try:
            if name in _SET_UP:
                set_up_microseconds += float(event.dur)
            if not name.endswith(_KERNEL_TIME):
                continue
            if args.op_name in _WRAPPERS:
                wrappers += 1
                continue
            if args.op_name is None:
                raise KeyError("op_name")
            shapes = b",".join((args.input_type_shape, args.output_type_shape))
            node = node_of(name, args.op_name, args.provider, shapes)
            follows_it = blocked_result and blocked_result == node.args["input_type_shape"]
            if follows_it and args.op_name == "ReorderOutput":
                works[calls[-1]] = without_padding(works[calls[-1]], node.args)
            blocked_result = None
            start, length = float(event.ts), float(event.dur)
            if node.number < 0:
                works.append(_work(name.removesuffix(_KERNEL_TIME), node.args))
                node.number = len(works) - 1
                if _BLOCKED in name and works[-1].kind == "convolution":
                    blocked_result = node.args["output_type_shape"]
                    note(
                        "ONNX Runtime pads a blocked convolution's channels to a multiple of 8 or "
                        "16. Its cost includes them, but for the FLOPs of those that the next "
                        "node drops."
                    )
            calls.append(node.number)
            starts.append(start)
            lengths.append(length)
        except (*MISFIT, AttributeError):
            leave_out(event, records)
    if calls:
        order = np.argsort(starts, kind="stable")
        numbers = np.array([records.number(work) for work in works])[np.array(calls)[order]]
        since_first = np.array(starts)[order] - starts[order[0]]
        records.add_many(numbers, np.array(lengths)[order] / 1e6, since_first / 1e6)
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
