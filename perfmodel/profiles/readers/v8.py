"""The .cpuprofile of Node, Deno and Chrome: a tree of calls, and which node each sample found.

A sample lasts until the next one. The last is taken to last as long as is usual.
"""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from cochange.common.errors import CochangeError
from cochange.common.notes import note
from cochange.common.readers import Input, Reader
from perfmodel.profiles.frames import UNKNOWN, Frame, script_frame
from perfmodel.profiles.profile import Recording
from perfmodel.profiles.readers.documents import Json, read_document, require_shallow
from perfmodel.profiles.stacks import FrameNumbers, Stacks
from perfmodel.units import duration

_START = re.compile(r'\s*\{[^{\[]*"(?:nodes|head)"\s*:')
_MICROSECOND = 1e-6


def _recognises(file: Input) -> bool:
    return bool(_START.match(file.head)) and '"(root)"' in file.head


def _recording(document: Json, numbers: FrameNumbers) -> Recording:
    places, parents = _tree(document)
    ids, nodes = np.unique(document["samples"], return_inverse=True)
    if len(nodes) < 2:
        raise CochangeError("It holds hardly any samples. Record for longer.")
    if "timeDeltas" in document:
        times = np.cumsum(document["timeDeltas"], dtype=float)
    else:
        times = np.array(document["timestamps"][: len(nodes)], dtype=float)
    order = np.argsort(times, kind="stable")  # V8 can write samples out of order
    gaps = np.diff(times[order])
    if len(times) != len(nodes) or not np.isfinite(gaps).all():
        raise ValueError("its samples and their times do not match")
    seconds = np.bincount(nodes[order], np.append(gaps, np.median(gaps))) * _MICROSECOND

    stacks = Stacks()
    for node, weight, samples in zip(ids.tolist(), seconds, np.bincount(nodes), strict=True):
        if places[node].function == "(idle)":
            note(f"Left out {duration(weight)} in which the program was idle.")
            continue
        stack = []
        while node in parents:
            stack.append(numbers[places[node]])
            require_shallow(stack)
            node = parents[node]
        stacks.add(tuple(stack) or (numbers[Frame(UNKNOWN)],), float(weight), int(samples))
    if not stacks.weight:
        raise CochangeError("The program was idle throughout. Record while it works.")
    return Recording("cpuprofile", stacks, seconds_per_weight=1.0, has_lines=False)


def _tree(document: Json) -> tuple[dict[int, Frame], dict[int, int]]:
    """Each node's frame and its parent. Older files nest their nodes, under ``head``."""
    places, parents = {}, {}
    nodes: list[Any] = list(document.get("nodes") or [document["head"]])
    for node in nodes:
        call = node.get("callFrame", node)
        line = int(call.get("lineNumber", -1)) + ("callFrame" in node)  # which counts from 0
        places[node["id"]] = script_frame(str(call["functionName"]), str(call.get("url", "")), line)
        if "parent" in node:
            parents[node["id"]] = node["parent"]
        for child in node.get("children", ()):
            if isinstance(child, dict):
                nodes.append(child)
            parents[child["id"] if isinstance(child, dict) else child] = node["id"]
    return places, parents


READER = Reader(
    name="a .cpuprofile",
    recognises=_recognises,
    read=lambda file, numbers: read_document(file, numbers, _recording, kind="V8"),
    how_to_record="node --cpu-prof",
)
