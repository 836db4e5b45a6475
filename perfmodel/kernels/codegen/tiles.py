"""Instruction sets, and the register tiles that suit each.

This is plain data, so that a machine file is read without numba.
"""

from __future__ import annotations

from typing import NamedTuple

from perfmodel.kernels.codegen.dtypes import DType

LINE_BYTES = 64
EXTENSIONS = {
    "f16c": "conversions between float16 and float32",
    "pmaddwd": "dot products of int16 pairs",
    "vnni": "dot products of four int8",
    "bf16": "dot products of bfloat16 pairs",
}


class Isa(NamedTuple):
    """A vector instruction set.

    A tile's sums, one row of its vectors and one broadcast must fit the registers.
    """

    name: str
    vector_bytes: int
    registers: int
    tile_rows: int
    tile_vectors: int
    dot_columns: int  # rows of the weights that the dot kernel streams at once
    sweep_ahead: int = 256  # how many bytes ahead the streamed path prefetches the weights
    sweep_level: int = 2  # and into which cache
    dot_ahead: int = 1024  # how many bytes ahead the dot path prefetches the weights
    narrow_row_ahead: int = 0  # the same, for one or two rows of A on narrow weights
    dot_panel_l2s: float = 0.5  # how many times the size of L2 its panels of A may have
    is_zen: bool = False
    extensions: frozenset[str] = frozenset()  # those of `EXTENSIONS` that the kernels use
    is_emulated: bool = False  # whether the extensions are spelled out in plain operations

    def has_natively(self, extension: str) -> bool:
        """Whether code may hold the instructions of this extension."""
        return extension in self.extensions and not self.is_emulated

    def __str__(self) -> str:
        emulated = ["emulated"] if self.is_emulated else []
        return "_".join([self.name, *sorted(self.extensions), *emulated])

    def lanes(self, dtype: DType) -> int:
        """How many elements of this type a vector holds."""
        return self.vector_bytes // dtype.bytes

    def tile_columns(self, dtype: DType) -> int:
        """The width of a register tile whose sums have this type."""
        return self.tile_vectors * self.lanes(dtype)

    def for_zen(self) -> Isa:
        """As tuned on AMD's Zen 3. `gemm.plan` and `gemm.prefetching` tune for Zen 4 and 5.

        The streamed path gains up to half by prefetching further, into L1. The dot path gains by
        prefetching less far, and by reading A from L3 where it would else be sliced.
        """
        return self._replace(
            sweep_ahead=512,
            sweep_level=1,
            dot_ahead=384,
            narrow_row_ahead=384,
            dot_panel_l2s=4,
            is_zen=True,
        )


ISAS = {
    isa.name: isa
    for isa in (
        Isa("avx512", vector_bytes=64, registers=32, tile_rows=6, tile_vectors=4, dot_columns=8),
        Isa("avx2", vector_bytes=32, registers=16, tile_rows=6, tile_vectors=2, dot_columns=6),
        Isa("neon", vector_bytes=16, registers=32, tile_rows=6, tile_vectors=4, dot_columns=8),
        Isa("sse", vector_bytes=16, registers=16, tile_rows=4, tile_vectors=2, dot_columns=4),
    )
}
