"""The plans that are tuned to each generation of Zen."""

import numpy as np
import pytest
from matrices import matrix, silu

from perfmodel.kernels.codegen.dtypes import PRECISIONS
from perfmodel.kernels.codegen.tiles import ISAS
from perfmodel.kernels.gemm import matmul, preparing
from perfmodel.kernels.gemm.plan import plan_product
from perfmodel.kernels.gemm.problem import Problem

CACHES = {  # of each generation of Zen
    3: {"L1": 32 * 2**10, "L2": 2**19},
    4: {"L1": 32 * 2**10, "L2": 2**20},
    5: {"L1": 48 * 2**10, "L2": 2**20},
}


@pytest.mark.parametrize(
    "zen, layout, m, n, level",
    [
        (4, "nk", 4, 4096, 2),
        (4, "nk", 2, 4096, 1),  # little arithmetic
        (4, "nk", 4, 128, 1),  # the weights may lie in L2
        (4, "kn", 4, 4096, 2),
        (4, "kn", 20, 4096, 1),  # several strips
        (3, "nk", 4, 4096, 1),
        (5, "nk", 4, 4096, 1),
        (5, "kn", 4, 4096, 1),
    ],
)
def test_only_zen_4_prefetches_large_weights_into_l2(zen, layout, m, n, level):
    problem, own = Problem(1, m, n, 4096, layout, PRECISIONS["float32"]), CACHES[zen]
    isa = ISAS["avx2"].for_zen()
    plan = plan_product(problem, isa=isa, threads=2, l1_bytes=own["L1"], l2_bytes=own["L2"])
    assert plan.level == level


@pytest.mark.parametrize("zen", [4, 5])
def test_zen_4_widens_one_row_just_once_for_int8_weights(zen):
    problem, own = Problem(1, 1, 4096, 4096, "nk", PRECISIONS["bfloat16*int8"]), CACHES[zen]
    isa = ISAS["avx512"].for_zen()
    plan = plan_product(problem, isa=isa, threads=2, l1_bytes=own["L1"], l2_bytes=own["L2"])
    assert (plan.has_lone_row, plan.level) == ((False, 2) if zen == 4 else (True, 1))


@pytest.mark.parametrize(
    "isa, zen, m, n",
    [
        ("avx2", 3, 1, 9001),
        ("avx512", 4, 1, 9002),
        ("avx2", 4, 4, 9001),  # padded to six rows
        ("avx512", 5, 1, 9001),  # a lone row
        ("avx2", 5, 2, 9001),
        ("avx2", 5, 3, 371),
        ("avx2", 5, 3, 4001),  # padded to four rows
        ("avx2", 5, 5, 9001),  # two bands
        ("avx2", 5, 7, 9001),
        ("avx512", 5, 403, 371),  # the last blocks are cut across their rows
    ],
)
def test_each_zen_on_any_processor(monkeypatch, isa, zen, m, n):
    monkeypatch.setattr(preparing, "cache_size", CACHES[zen].get)
    a, b = matrix((m, 1101), "float32"), matrix((1101, n), "float32", "columns", seed=1)
    for threads in 1, 2, 3, 7:  # they join blocks from Zen 4 on
        c = np.full((m, n), np.nan, "float32")
        matmul.multiply(a, b, c, a @ b, threads, ISAS[isa].for_zen())
        np.testing.assert_allclose(c, silu(a @ b) * (a @ b), rtol=1e-6, atol=1e-30)
