"""The phases of a run, inferred from the order of its calls where the log names none.

- **load**: the weight reorders before the first product, if there are more than it could need.
- **forward** and **backward**: in a log with backward primitives, each primitive's direction.
- **prefill** and **decode**: a transformer's layers run on many rows (the prompt), and then the
  same weights on a few (one token for each sequence).

A call that fits none of these keeps an empty phase.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from perfmodel.cost.values import MATRIX_KINDS
from perfmodel.logs.work import Work

INFERRED = ("", "load", "forward", "backward", "prefill", "decode")
_NONE, _LOAD, _FORWARD, _BACKWARD, _PREFILL, _DECODE = range(len(INFERRED))
_OPERANDS = 2  # the reorders that the first product may need in every step
_LEAST_LOADED = 4
_LEAST_LAYER_SHAPES = 3  # attention's projection, and the feed-forward's way up and down
_LEAST_PASS_PRODUCTS = 8
_MOST_SEQUENCES = 256
_LEAST_PROMPT_TOKENS = 4


def _loading_calls(distinct_work: Sequence[Work], work_of_call: np.ndarray) -> int:
    """How many calls at the start of the log prepare weights."""
    is_product = np.array([work.kind in MATRIX_KINDS for work in distinct_work])[work_of_call]
    first_product = int(is_product.argmax())
    is_reorder = np.array([work.kind == "reorder" for work in distinct_work])
    reorders = np.flatnonzero(is_reorder[work_of_call[:first_product]]).tolist()
    later = work_of_call[first_product:]
    for _ in range(_OPERANDS):
        if reorders and work_of_call[reorders[-1]] in later:
            reorders.pop()
    return reorders[-1] + 1 if len(reorders) >= _LEAST_LOADED else 0


def _layer_rows(distinct_work: Sequence[Work]) -> np.ndarray:
    """For each work, its rows if it is a product with a transformer layer's weights, else 0.

    Those weights are met with more than one count of rows, and share the model's width.
    """
    rows_of: dict[tuple[int, int], set[int]] = {}
    for work in distinct_work:
        if work.kind == "matmul" and work.batch == 1 and work.m and work.n and work.k:
            rows_of.setdefault((work.n, work.k), set()).add(work.m)
    shared = {shape for shape, rows in rows_of.items() if len(rows) > 1}
    # The way up is twice as wide where it is fused with its gate.
    ways_down = [(n, k) for n, k in shared if k > n and {(k, n), (2 * k, n)} & shared]
    width, inner = max(ways_down, default=(0, 0))
    layer = {
        (n, k) for n, k in shared if (k == width and n <= 2 * inner) or (n, k) == (width, inner)
    }
    if len(layer) < _LEAST_LAYER_SHAPES:
        layer = set()
    return np.array(
        [
            work.m or 0 if work.batch == 1 and (work.n, work.k) in layer else 0
            for work in distinct_work
        ]
    )


def _pass_start(
    distinct_work: Sequence[Work], work_of_call: np.ndarray, first: int, later: int
) -> int:
    """Where a later pass starts, given the first layer product of the log and of that pass.

    What leads up to both alike, such as the rotary embedding, belongs to the pass.
    """
    lead = 0
    while lead < min(first, later - first - 1):
        ours, theirs = (distinct_work[work_of_call[place - lead - 1]] for place in (first, later))
        if ours.operator != theirs.operator:
            break
        lead += 1
    return later - lead


def _generation(distinct_work: Sequence[Work], work_of_call: np.ndarray) -> np.ndarray | None:
    """Each call's phase, if the log is one of generating text."""
    rows_of_work = _layer_rows(distinct_work)
    if not rows_of_work.any():
        return None
    positions = np.flatnonzero((rows_of_work > 0)[work_of_call])
    rows = rows_of_work[work_of_call[positions]]
    firsts = np.flatnonzero(np.diff(rows, prepend=0))  # of each stretch with one count of rows
    if len(firsts) < 2 or np.diff(firsts).min() < _LEAST_PASS_PRODUCTS:
        return None
    rows, sequences = rows[firsts], rows.min()
    decodes = rows == sequences
    prompts = rows[~decodes]
    if decodes[0] or sequences > _MOST_SEQUENCES or (prompts % sequences).any():
        return None
    if prompts.min() < _LEAST_PROMPT_TOKENS * sequences:
        return None
    starts = [
        _pass_start(distinct_work, work_of_call, positions[0], at) for at in positions[firsts[1:]]
    ]
    lengths = np.diff(np.maximum.accumulate([0, *starts, len(work_of_call)]))
    return np.repeat(np.where(decodes, _DECODE, _PREFILL).astype(np.int8), lengths)


def _direction(work: Work) -> int:
    if "backward" in work.operator:
        return _BACKWARD
    # A matmul primitive and a reorder have no direction, and serve both.
    has_direction = work.operator not in ("matmul", "binary", "sum", "concat", "reorder")
    return _FORWARD if has_direction and work.library == "onednn" else _NONE


def infer_phases(distinct_work: Sequence[Work], work_of_call: np.ndarray) -> np.ndarray:
    """For each call, the position of its phase in `INFERRED`."""
    directions = np.array([_direction(work) for work in distinct_work], np.int8)
    phases = directions[work_of_call] if _BACKWARD in directions else None
    if phases is None:
        phases = _generation(distinct_work, work_of_call)
    if phases is None:
        phases = np.zeros(len(work_of_call), np.int8)
    phases[: _loading_calls(distinct_work, work_of_call)] = _LOAD
    return phases
