"""How kernels are compiled and run: the instruction set, the disk cache, and how many threads."""

from __future__ import annotations

import functools
from pathlib import Path

import numba
import numpy as np
from numba.core.registry import cpu_target

from cochange.common.compiling import Sources
from cochange.common.errors import CochangeError
from cochange.common.wording import option
from perfmodel.kernels.codegen.tiles import ISAS, Isa
from perfmodel.kernels.host import usable_cpus

cached = Sources(Path(__file__).parents[1]).cached
_CPUS_WITH_F16C = ("haswell", "broadwell", "skylake", "znver", "x86-64-v3")
_usable_cpus = functools.cache(usable_cpus)


@functools.cache
def host_isa() -> Isa:
    """The widest instruction set that numba compiles for.

    NUMBA_CPU_NAME and NUMBA_CPU_FEATURES can narrow it.
    """
    return isa_of(*cpu_target.target_context.codegen().magic_tuple())


def isa_of(triple: str, cpu: str, feature_list: str) -> Isa:
    """The instruction set of an LLVM target."""
    if triple.startswith(("aarch64", "arm64")):
        return ISAS["neon"]._replace(extensions=frozenset({"f16c"}))
    features = set(feature_list.split(","))
    if "+avx512f" in features:
        isa = ISAS["avx512"]
        present = {
            "f16c": True,
            "pmaddwd": "+avx512bw" in features,
            "vnni": "+avx512vnni" in features,
            "bf16": "+avx512bf16" in features,
        }
    elif "+avx2" in features:
        isa = ISAS["avx2"]
        implies_f16c = cpu.startswith(_CPUS_WITH_F16C) and "-f16c" not in features
        present = {
            "f16c": "+f16c" in features or implies_f16c,
            "pmaddwd": True,
            "vnni": "+avxvnni" in features,
        }
    else:
        isa = ISAS["sse"]
        present = {"pmaddwd": triple.startswith("x86_64")}
    isa = isa._replace(extensions=frozenset(name for name in present if present[name]))
    return isa.for_zen() if cpu.startswith("znver") else isa


def thread_count(threads: int | None = None) -> int:
    """The threads to run on: as many as asked for, but no more than this process may use."""
    most = min(_usable_cpus(), numba.config.NUMBA_NUM_THREADS)
    if threads is None:
        return most
    is_whole = isinstance(threads, (int, np.integer)) and not isinstance(threads, bool)
    if not is_whole or threads < 1:
        raise CochangeError(
            f"{option('threads')} must be a whole number, 1 or more, not {threads!r}."
        )
    return min(int(threads), most)
