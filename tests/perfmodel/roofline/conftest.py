import numpy as np
import pandas as pd
import pytest

import perfmodel as pm


@pytest.fixture(scope="session")
def synthetic():
    """A table of made-up float32 products on a machine with known roofs."""

    def make(
        shapes,
        repeats=1,
        *,
        overhead=2e-5,
        bandwidth=5e10,
        peak=8e11,
        noise=0.03,
        outliers=0,
        seed=0,
        **columns,
    ):
        random = np.random.default_rng(seed)
        m, n, k = np.tile(np.array(shapes), (repeats, 1)).T
        seconds = overhead + np.maximum(
            4 * (m * k + k * n + m * n) / bandwidth, 2 * m * n * k / peak
        )
        seconds *= random.lognormal(0, noise, len(m))
        seconds *= np.where(random.random(len(m)) < outliers, random.uniform(1.5, 10, len(m)), 1)
        return pd.DataFrame({"m": m, "n": n, "k": k, "seconds": seconds, **columns})

    return make


@pytest.fixture(scope="session")
def grid():
    """Shapes from overhead-bound through memory-bound to compute-bound."""
    return [
        (m, size, size)
        for m in (1, 2, 4, 8, 16, 64, 256, 1024)
        for size in (64, 256, 1024, 2048, 4096)
    ]


@pytest.fixture(scope="session")
def zendnn():
    return pm.read_calls("example:zendnn")
