"""Small float32 products, alone and in batches, against NumPy. The call is most of the time."""

import timeit
from statistics import median

import numpy as np
from gemm_setup import start
from turns import verdict

import perfmodel as pm

SIZES = [8, 12, 16, 24, 32, 48, 64]
BATCHES = [(), (16,), (1000,)]
ROUNDS = 15


def speed_up(a, b):
    """NumPy's time over ours, for turns of about a millisecond."""
    contenders = [lambda: a @ b, lambda: pm.gemm(a, b)]
    np.testing.assert_allclose(contenders[1](), contenders[0](), rtol=1e-5)
    calls = max(1, int(1e-3 / timeit.timeit(contenders[0], number=1)))
    turns = [[timeit.timeit(run, number=calls) for run in contenders] for _ in range(ROUNDS)]
    return median(theirs / ours for theirs, ours in turns)


def main():
    start()
    random = np.random.default_rng(0)
    print(f"{'× NumPy, at size':26}", *(f"{size:5}" for size in SIZES))
    rows = {}
    for batch in BATCHES:
        for form in "a @ b", "a @ b.T":
            ratios = []
            for size in SIZES:
                a, b = (random.random((*batch, size, size), "float32") for _ in "ab")
                ratios.append(speed_up(a, b if form == "a @ b" else b.mT))
            name = f"{form}, batch of {batch[0]}" if batch else form
            print(f"{name:26}", *(f"{ratio:5.2f}" for ratio in ratios))
            rows[name] = ratios
    for name, ratios in rows.items():
        verdict(f"{name}, the worst size", min(ratios), at_least=1)


if __name__ == "__main__":
    main()
