"""Which operator launched each of a device's kernels."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from perfmodel.logs.readers.torch_trace.events import Kernel, Trace
from perfmodel.logs.readers.torch_trace.nesting import NO_PARENT, Nesting


class Launches(NamedTuple):
    """Events are given by their place in the `Nesting`."""

    kernels_of: dict[int, list[Kernel]]
    lacking: set[int]  # the operators that launched a kernel which is missing from the trace
    orphans: list[tuple[Kernel, int | None]]  # with no operator; and the call that launched each


def launches_in(trace: Trace, nesting: Nesting) -> Launches:
    """Give each kernel to the operator that launched it."""
    launches = Launches(defaultdict(list), set(), [])
    if not trace.device_events:
        return launches
    events, parents = nesting.events, nesting.parents.data
    in_file_order = np.argsort(nesting.places_in_file)

    def by_id(chosen: np.ndarray) -> dict[int, int]:
        places = in_file_order[chosen[in_file_order]]
        return dict(zip(events.ids[places].tolist(), places.tolist(), strict=True))

    is_runtime_call = trace.which(events, lambda one: one.is_runtime_call)
    by_correlation, by_external_id = by_id(is_runtime_call), by_id(~is_runtime_call)
    is_operator = [*trace.which(events, lambda one: one.operator).tolist(), False]  # for NO_PARENT
    for external_id, correlation, _, kernel in trace.device_events:
        launch = by_correlation.get(hash(correlation))
        # The launch's place in time comes first: some versions give a kernel a wrong id.
        launcher = NO_PARENT if correlation is None or launch is None else parents[launch]
        if launcher == NO_PARENT and external_id:
            launcher = by_external_id.get(hash(external_id), NO_PARENT)
        if is_operator[launcher]:
            launches.kernels_of[launcher].append(kernel)
        else:
            launches.orphans.append((kernel, launch))

    if any(event.correlation is not None for event in trace.device_events):
        recorded = {hash(event.correlation) for event in trace.device_events}
        kernel_launches = by_id(trace.which(events, lambda one: one.launches_kernel))
        for correlation, launch in kernel_launches.items():
            if is_operator[parents[launch]] and correlation not in recorded:
                launches.lacking.add(parents[launch])
    return launches
