"""Instruction sets, and the register tiles that suit each. Plain data: a saved profile is read without numba."""

from __future__ import annotations

from typing import NamedTuple

ITEM_BYTES = {"float32": 4, "float64": 8}
LINE_BYTES = 64


class Isa(NamedTuple):
    """A vector instruction set. A tile's sums, one row of its vectors and one broadcast must fit the registers."""

    name: str
    vector_bytes: int
    registers: int
    tile_rows: int
    tile_vectors: int
    dot_columns: int  # rows of the weights that the dot kernel streams at once
    sweep_ahead: int = 256  # how many bytes ahead the streamed path prefetches the weights
    sweep_level: int = 2  # and into which cache

    def for_zen(self) -> Isa:
        """As tuned on AMD's Zen 5, where the streamed path gains up to half by prefetching further, and into L1."""
        return self._replace(sweep_ahead=512, sweep_level=1)


ISAS = {
    isa.name: isa
    for isa in (
        Isa("avx512", 64, 32, tile_rows=6, tile_vectors=4, dot_columns=8),
        Isa("avx2", 32, 16, tile_rows=6, tile_vectors=2, dot_columns=6),
        Isa("neon", 16, 32, tile_rows=6, tile_vectors=4, dot_columns=8),
        Isa("sse", 16, 16, tile_rows=4, tile_vectors=2, dot_columns=4),
    )
}
