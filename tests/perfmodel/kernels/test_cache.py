"""numba's disk cache must never give a kernel whose code has since changed."""

import ast
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import perfmodel
from cochange.common import compiling

PACKAGE = Path(perfmodel.__file__).parent
MESSAGES = ("compiling", "errors", "notes", "wording")

OWN_KERNEL = """
import numpy as np
from perfmodel.kernels import probes
from perfmodel.kernels.codegen.dtypes import FLOAT32
from perfmodel.kernels.codegen.native import micro_kernel
from perfmodel.kernels.codegen.policy import host_isa

@micro_kernel(probes.Loop)
def six_plus_two(code, loop):
    code.store(loop.result, code.add(code.constant(6.0), code.constant(2.0)))

kernel = six_plus_two.address(host_isa(), FLOAT32)
probe = probes._probe(kernel, np.zeros((1, 1), "float32"), 1, length=0, repeats=0, amount=0)
probe.run()
print(probe.result[0, 0])
"""


def test_an_edit_to_a_helper_or_to_the_kernel_itself_takes_effect(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "perfmodel", ignore=shutil.ignore_patterns("__pycache__"))
    script = tmp_path / "own_kernel.py"
    script.write_text(OWN_KERNEL)
    cache = tmp_path / "cache"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache), "PYTHONDONTWRITEBYTECODE": "1"}

    def result():
        return float(subprocess.check_output([sys.executable, script], env=environment))

    assert result() == 8
    assert list(cache.rglob("*six_plus_two*.nbc"))
    helper = tmp_path / "perfmodel/kernels/codegen/vectors.py"
    original = helper.read_bytes()
    helper.write_bytes(original.replace(b"builder.fadd(", b"builder.fmul("))
    assert result() == 12
    script.write_text(OWN_KERNEL.replace("6.0", "7.0"))
    assert result() == 14

    # The helper is edited after its import, so this process compiles code that no file holds.
    edit = f"open({str(helper)!r}, 'wb').write({(original + b'#')!r})"
    script.write_text(OWN_KERNEL.replace("@micro", f"{edit}\n@micro"))
    assert result() == 12
    assert result() == 8


def test_code_compiled_under_other_settings_is_kept_apart(monkeypatch):
    key = compiling.Sources(PACKAGE / "kernels")._make_key
    optimised = key("")
    monkeypatch.setattr("numba.config.OPT", 0)
    assert key("") not in (optimised, None)


FULL_DISK = """
import resource, signal, numpy as np, perfmodel as pm
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
for size in 8, 8, 8, 64:
    print(pm.gemm(np.ones((3, size, size), "float32"), np.ones((size, size), "float32")).max())
"""


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
def test_gemm_works_when_no_file_can_be_written(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "-c", FULL_DISK]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.stdout.split() == ["8.0", "8.0", "8.0", "64.0"], done.stderr
    assert done.stderr.count("cache cannot be used (File too large)") == 1


def test_a_slow_compilation_is_announced_and_a_quick_one_is_not(monkeypatch, capsys):
    with compiling.notice_if_slow("a quick one"):
        pass
    monkeypatch.setattr(compiling, "_SECONDS_BEFORE_NOTICE", 0)
    with compiling.notice_if_slow("a slow one"):
        for thread in threading.enumerate():
            if isinstance(thread, threading.Timer):
                thread.join()
    assert capsys.readouterr().err.startswith("Compiling a slow one.")


def test_every_file_under_kernels_counts(tmp_path):
    copy = shutil.copytree(PACKAGE / "kernels", tmp_path / "kernels")
    sources = list(copy.rglob("*.py"))
    seen = {compiling.Sources(copy).digest()}
    for source in sources:
        source.write_bytes(source.read_bytes() + b"#")
        seen.add(compiling.Sources(copy).digest())
    assert len(seen) == len(sources) + 1 > 20


@pytest.mark.parametrize("pattern", ["*.py", "codegen/*.py", "gemm/*.py"])
def test_cached_kernels_use_none_of_our_code_from_elsewhere(pattern):
    """Only the messages, which no kernel holds, come from outside the digest."""
    imported = set()
    for source in (PACKAGE / "kernels").glob(pattern):
        for node in ast.walk(ast.parse(source.read_bytes())):
            if isinstance(node, ast.ImportFrom):
                imported.add(node.module)
            elif isinstance(node, ast.Import):
                imported.update(alias.name for alias in node.names)
    ours = {name for name in imported if name.startswith(("cochange", "perfmodel"))}
    outside = {name for name in ours if not name.startswith("perfmodel.kernels")}
    assert ours and outside <= {f"cochange.common.{name}" for name in MESSAGES}
