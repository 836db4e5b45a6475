"""FLOPs and bytes of an operator, for timing logs and IR alike. Unknown is None, never 0."""

from perfmodel.cost.dtypes import dtype_bits, dtype_name

__all__ = ["dtype_bits", "dtype_name"]
