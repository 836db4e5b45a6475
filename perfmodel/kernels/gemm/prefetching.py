"""How far ahead the skinny paths ask for the weights, and into which cache, as measured."""

from __future__ import annotations

from perfmodel.kernels.codegen.tiles import LINE_BYTES
from perfmodel.kernels.gemm.problem import Problem, Resources, is_busy_widening, rounded_up

FEWEST_DOT_STREAMS = 3

_FEWEST_DOT_ROWS_TO_PREFETCH = 3  # with fewer, the hardware's prefetcher mostly does better
_ZEN4_AHEAD = 192  # into L1, where prefetching as far as on Zen 5 loses a tenth or more
_ZEN4_AHEAD_IN_L2, _ZEN4_STAGGER = 3072, 576
_ZEN4_SWEEP_AHEAD = 2048
_ZEN4_LIGHT_LINE = 4  # vectors of products for a line of weights; more hold up the loads
_ZEN4_NEAR_BYTES = 2**22  # smaller weights may lie in L2, and then lose a fifth by that prefetch
_ZEN5_BYTES_AHEAD = 10240  # over all streams: about what one core can have on its way from memory
_ZEN5_AHEAD_OF_FEW = 2048  # for each stream; a few are no faster with more
_ZEN5_STAGGER = 192  # streams that are prefetched in step lose up to a tenth


def dot_prefetch(
    problem: Problem, resources: Resources, height: int, width: int
) -> tuple[int, int, int]:
    """A plan's ahead, stagger and level."""
    precision = problem.precision
    if resources.is_like_zen5:
        is_few = width <= FEWEST_DOT_STREAMS
        ahead = _ZEN5_AHEAD_OF_FEW if is_few else rounded_up(_ZEN5_BYTES_AHEAD // width, LINE_BYTES)
        return ahead, _ZEN5_STAGGER, 1
    if resources.is_like_zen4:
        vectors = height * LINE_BYTES // precision.b.bytes // resources.isa.lanes(precision.sums)
        is_busy = vectors > _ZEN4_LIGHT_LINE if height > 1 else is_busy_widening(problem, resources)
        if is_busy and problem.weight_bytes > _ZEN4_NEAR_BYTES:
            return _ZEN4_AHEAD_IN_L2, _ZEN4_STAGGER, 2
        return _ZEN4_AHEAD, 0, 1
    if height >= _FEWEST_DOT_ROWS_TO_PREFETCH:
        return resources.isa.dot_ahead, 0, 1
    return (0 if precision.b == precision.sums else resources.isa.narrow_row_ahead), 0, 1


def sweep_prefetch(
    problem: Problem, resources: Resources, height: int, columns: int
) -> tuple[int, int]:
    """A plan's ahead and level.

    Zen 4 gains a fifth in L2, but loses as much with several strips, or short rows of narrow types.
    """
    precision = problem.precision
    row_bytes = columns * precision.b.bytes
    is_long_or_wide = row_bytes >= 2 * _ZEN4_SWEEP_AHEAD or precision.b == precision.sums
    gains = problem.m <= height and is_long_or_wide
    if resources.is_like_zen4 and gains and problem.weight_bytes > _ZEN4_NEAR_BYTES:
        return min(_ZEN4_SWEEP_AHEAD, row_bytes), 2
    return resources.isa.sweep_ahead, resources.isa.sweep_level
