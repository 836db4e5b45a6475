"""A probe's rate is right only if it does all the work that it claims."""

import numpy as np
import pytest

from perfmodel.kernels import probes
from perfmodel.kernels.codegen.dtypes import PRECISIONS
from perfmodel.kernels.codegen.instructions import instruction_for
from perfmodel.kernels.codegen.policy import host_isa, thread_count


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_peak_probe_counts_its_multiply_adds(dtype):
    probe = probes.peak_probe(dtype, thread_count(), count=3)
    probe.run()
    assert set(probe.result.flat) == {0, 0.9375}  # 0.5, after s * 0.5 + 0.5 three times
    assert probe.amount == 2 * 3 * np.count_nonzero(probe.result)


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "int8"])
def test_a_narrow_peak_counts_each_element_of_a_word(dtype):
    probe = probes.peak_probe(dtype, 1, count=3)
    probe.run()
    group = instruction_for(PRECISIONS[dtype], host_isa()).group
    assert probe.amount == 2 * 3 * group * np.count_nonzero(probe.result)


@pytest.mark.parametrize("cuts", [1, 4])
def test_each_way_to_read_reads_every_byte(cuts):
    threads = thread_count()
    memory = (np.arange(threads * 2048) % 251).astype("float32")
    for probe in probes.read_probes(memory, threads, 8192, 3 * 8192, cuts=cuts):
        probe.run()
        probe.result[...] = 0
        probe.run()  # the second run does as much as the first
        assert probe.result.sum(dtype=float) == 3 * memory.sum(dtype=float)
        assert probe.amount == 3 * memory.nbytes


def test_the_triad_writes_every_element():
    memory = np.arange(thread_count() * 3 * 256, dtype="float32")
    a, b, c = memory.reshape(-1, 3, 256).swapaxes(0, 1)
    probe = probes.triad_probe(memory, thread_count(), 3 * 1024, 0)
    probe.run()
    np.testing.assert_array_equal(a, b + 3 * c)
    assert probe.amount == memory.nbytes


def test_a_probe_of_memory_is_prepared_by_a_run_that_touches_none(monkeypatch):
    reads, triad = probes.memory_probes(np.ones(2**14, "float32"), 1)
    shares = []
    monkeypatch.setattr(probes, "run", lambda _, job, __: shares.append(probes._Job(*job).shares))
    for probe in (reads[0], triad):
        probe.prepare()
        probe.run()
    assert shares == [0, 1, 0, 1]
