"""numba kernels. None calls a BLAS."""
