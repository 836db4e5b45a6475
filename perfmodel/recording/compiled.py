"""Module names and costs for a model under ``torch.compile``, from a run of its eager code.

Compiled code calls the same products in the same order, and between them runs generated kernels,
which leave no events. A product gets the module of its eager twin. The time between two products
gets the module and the work of the eager operators between their twins.
"""

from __future__ import annotations

import bisect
from collections import defaultdict

import numpy as np
import pandas as pd

from cochange.common.notes import note
from perfmodel.cost.values import MATRIX_KINDS
from perfmodel.logs.readers.torch_trace.events import COMPILED
from perfmodel.logs.recorded import CPU_SECONDS
from perfmodel.recording.profiling import Profiled

_REGION = "torch.compile"
_FASTEST = 0.25  # of its largest eager operator's time; in less, a kernel has not run yet


def _twins(calls: pd.DataFrame, eager: pd.DataFrame) -> dict[int, int]:
    """For each compiled product's row, that of the first unused eager one with the same work."""
    unused = defaultdict(list)
    for row, work in eager["matrix_flops"][eager["kind"].isin(MATRIX_KINDS)].dropna().items():
        unused[work].append(row)
    products = calls["matrix_flops"][calls["kind"].isin(MATRIX_KINDS)].dropna()
    return {row: unused[work].pop(0) for row, work in products.items() if unused[work]}


def _gaps(run: Profiled, twins: dict[int, int]) -> dict[int, float]:
    """The seconds in compiled code and in no operator, by the row of the product that follows."""
    starts, products = run.calls["start"].to_numpy(), [*sorted(twins), len(run.calls)]
    gaps: dict[int, float] = defaultdict(float)
    open_events: list[tuple[float, bool]] = []  # when each ends, and whether it is compiled code
    now = 0.0

    def advance(until: float) -> None:
        nonlocal now
        if open_events and open_events[-1][1] and until > now:
            row = int(np.searchsorted(starts, now))
            gaps[products[bisect.bisect_left(products, row)]] += until - now
        now = max(now, until)

    for event in [*run.events, {"name": "", "start": np.inf, "end": np.inf}]:
        while open_events and open_events[-1][0] <= event["start"]:
            advance(open_events[-1][0])
            open_events.pop()
        advance(event["start"])
        open_events.append((event["end"], bool(COMPILED.match(event["name"]))))
    return gaps


def _kernel(stands_for: pd.DataFrame) -> dict[str, object]:
    """The work of fused operators. However well fused, they move what the largest one does."""
    largest = stands_for.loc[stands_for["bytes"].idxmax()]
    return {
        "kind": "fused",
        "dtype": largest["dtype"],
        "shape": largest["shape"],
        "module": stands_for.groupby("module")[CPU_SECONDS].sum().idxmax(),
        "flops": stands_for["flops"].sum(),
        "bytes": largest["bytes"],
    }


def with_eager_names(calls: pd.DataFrame, run: Profiled, eager: pd.DataFrame) -> pd.DataFrame:
    """``calls``, with modules, and with the time of the generated kernels shared out."""
    twins = _twins(calls, eager)
    modules = pd.Series({row: eager.at[twin, "module"] for row, twin in twins.items()}, dtype="str")
    calls = calls.assign(module=modules.reindex(calls.index).bfill().ffill().fillna(""))
    is_region = calls["operator"] == _REGION
    gaps = _gaps(run, twins)
    region = calls[is_region].iloc[0].to_dict() | {"matrix_flops": 0, "flops": 0, "bytes": 0}
    times = calls.loc[is_region, ["seconds", CPU_SECONDS]].sum() / (sum(gaps.values()) or 1)

    # What the compiled code still calls as an operator is in no generated kernel.
    still_called = pd.MultiIndex.from_frame(calls[["operator", "shape"]])
    is_called = pd.MultiIndex.from_frame(eager[["operator", "shape"]]).isin(still_called)
    fused = eager[
        ~is_called & ~eager["kind"].isin(MATRIX_KINDS) & (eager["bytes"] > 0).fillna(False)
    ]
    added, places, done = [], [], 0
    for row, gap in sorted(gaps.items()):
        until = max(done, twins.get(row, len(eager)))
        stands_for = fused.loc[done:until]
        last = min(row, len(calls) - 1)
        kernel = region | {"kind": "dispatch", **calls.loc[last, ["module", "phase", "start"]]}
        if len(stands_for) and gap >= _FASTEST * stands_for[CPU_SECONDS].max():
            kernel |= _kernel(stands_for)
            done = until
        added.append(kernel | (gap * times).to_dict())
        places.append(row - 0.5)
    # The lookup of the tokens, which is fused too, tells where a pass starts.
    lookups = eager[(eager["operator"] == "aten::embedding") & ~is_called]
    row_of_twin = pd.Series({twin: row for row, twin in twins.items()}, dtype=float)
    following = row_of_twin.reindex(eager.index).bfill().fillna(len(calls))
    lookups = lookups.set_axis(following[lookups.index] - 0.75).assign(
        kind="dispatch", flops=0, bytes=0, seconds=0.0, start=np.nan, **{CPU_SECONDS: 0.0}
    )
    note(
        "The kernels that torch.compile generates leave no events. Their time is that between "
        "products, and their module and least work are those of the eager operators there."
    )
    kernels = pd.DataFrame(added, index=places, columns=calls.columns)
    joined = pd.concat([calls[~is_region], kernels, lookups]).sort_index(kind="stable")
    return joined.astype(calls.dtypes).reset_index(drop=True)
