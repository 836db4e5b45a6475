import numpy as np

from perfmodel.kernels.codegen.native import fetch_add
from perfmodel.kernels.pool import run


def count_share(job, share):
    fetch_add(job + 8 * share, 1)


def test_each_share_runs_once_and_before_the_call_returns():
    for shares in np.random.default_rng(0).integers(1, 6, 5000).tolist():
        counts = np.zeros(6, np.int64)
        run(count_share, counts, shares)
        assert counts.tolist() == [1] * shares + [0] * (6 - shares)
