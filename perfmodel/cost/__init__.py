"""FLOPs and bytes of an operator, for timing logs and IR alike. Unknown is None, never 0."""

from perfmodel.cost.dtypes import dtype_bits, dtype_name
from perfmodel.cost.formulas import (
    Shape,
    broadcast_shapes,
    convolution_flops,
    elements,
    fft_flops,
    matmul_flops,
    matmul_sizes,
    tensor_bytes,
    total,
)

__all__ = [
    "Shape",
    "broadcast_shapes",
    "convolution_flops",
    "dtype_bits",
    "dtype_name",
    "elements",
    "fft_flops",
    "matmul_flops",
    "matmul_sizes",
    "tensor_bytes",
    "total",
]
