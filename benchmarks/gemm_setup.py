"""What the gemm benchmarks share: their shapes, and a word on whose kernels run.

The kernels were tuned on the default shapes. ``--unseen`` takes others, on which nothing was tuned.

A set OPENBLAS_CORETYPE or OPENBLAS_L2_SIZE can halve NumPy's speed, so unset both. To hold us,
NumPy and PyTorch to AVX2 on a processor that has more (ONNX Runtime has no such setting):

    NUMBA_CPU_NAME=znver3 NUMBA_CPU_FEATURES=+avx,+avx2,+fma,+f16c OPENBLAS_CORETYPE=Haswell \\
    ATEN_CPU_CAPABILITY=avx2 ONEDNN_MAX_CPU_ISA=AVX2 MKL_ENABLE_INSTRUCTIONS=AVX2 \\
    FBGEMM_ENABLE_INSTRUCTIONS=AVX2 python benchmarks/gemm.py
"""

import sys

from threadpoolctl import threadpool_info, threadpool_limits

from perfmodel.kernels.codegen.policy import host_isa, thread_count

THREADS = thread_count()
if "--unseen" in sys.argv:
    WEIGHTS = [(2560, 2560), (9216, 2304), (3584, 11264), (8192, 1792), (12288, 4608)]
    SQUARES = [544, 928, 1180, 1600, 2240]
else:
    WEIGHTS = [(1024, 4096), (4096, 4096), (14336, 4096), (4096, 14336)]  # the example log's n×k
    SQUARES = [512, 768, 1024, 1536, 2048]


def chosen(names):
    """Those that the command line names, or else all."""
    return [word for word in sys.argv[1:] if word != "--unseen"] or list(names)


def start():
    """Give NumPy as many threads as we have, and say which kernels will run."""
    threadpool_limits(THREADS, user_api="blas")
    pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
    blas = ", ".join(sorted({pool.get("architecture", pool["internal_api"]) for pool in pools}))
    kernels = f"Kernels: ours for {host_isa()}; NumPy's for {blas}"
    if torch := sys.modules.get("torch"):
        kernels += f"; PyTorch's for {torch.backends.cpu.get_cpu_capability()}"
    print(kernels)
