"""The loops run as plain Python on small inputs and compiled on large ones, with one result."""

import subprocess
import sys
from dataclasses import fields

import numba
import numpy as np
import pandas as pd
import pytest
from random_repos import random_repo
from repos import assert_same, text

import cochange as cc
from cochange.common import compiling
from cochange.mining.details import _uncached_lines
from cochange.mining.lines import tracing

CODE = (
    "import os\n\n\ndef f(x):\n    if x and x > 1.2:  # é\n        return 'a'\n    return [x]\n",
    'import os\n\n\ndef f(x):\n\tif x and x > 1.2:\n\t\treturn "a"\n\n\treturn [\n\t\tx,\n\t]\n',
    'import re\n\n\ndef f(x):\n\tif x and x > 1.3:\n\t\treturn "a"\n\n\treturn [x]',
)


pytestmark = pytest.mark.filterwarnings("ignore::cochange.common.errors.CochangeWarning")


def assert_both_ways_agree(repo, monkeypatch):
    def mined(elements):
        monkeypatch.setattr(compiling, "_elements_left", elements)
        history = cc.mine(repo, cache=False)
        (lines,) = _uncached_lines.values()
        return history, lines, cc.causes(history)

    plain, plain_lines, plain_causes = mined(10**9)
    compiled, compiled_lines, compiled_causes = mined(0)
    assert_same(plain, compiled)
    pd.testing.assert_frame_equal(plain_causes, compiled_causes)
    for field in fields(plain_lines):
        ours, theirs = getattr(plain_lines, field.name), getattr(compiled_lines, field.name)
        np.testing.assert_array_equal(ours, theirs, field.name, strict=True)


def test_both_ways_agree_on_a_random_history(tmp_path, monkeypatch):
    assert_both_ways_agree(random_repo(tmp_path / "repo", seed=0), monkeypatch)


def test_both_ways_agree_on_code_that_is_restyled(repo, monkeypatch):
    for code in CODE:
        files = {"a.py": code * 40, "b.c": f"/* {code} */ if (a && b) c ? d : e;\n"}
        repo.commit(files=files, message="Fix a crash")
    assert_both_ways_agree(repo, monkeypatch)


def loaded_by_mining(repo):
    program = (
        "import sys, cochange as cc; cc.blame(sys.argv[1]); cc.experts(sys.argv[1], 'a.py');"
        "print(*sorted({'numba', 'numba.np.linalg'} & {*sys.modules}))"
    )
    return subprocess.check_output([sys.executable, "-c", program, repo], text=True).split()


def test_numba_is_loaded_only_for_many_new_lines_and_its_compiler_not_even_then(repo):
    repo.commit("a.py")
    assert loaded_by_mining(repo) == []
    repo.commit(files={"a.py": text("long", 10_000)})
    cc.mine(repo, cache=False)  # fills numba's cache
    assert (loaded_by_mining(repo), loaded_by_mining(repo)) == (["numba"], [])


def test_the_rehearsal_has_the_types_of_real_work(repo, monkeypatch):
    """Or each loop would be compiled twice."""
    for code in CODE:
        repo.commit(files={"a.py": code})
    rehearsed = {}

    def rehearse(rehearsal):
        rehearsal()
        rehearsed.update(compiling._ran_uncompiled)

    monkeypatch.setattr(compiling, "_elements_left", 10**9)
    monkeypatch.setattr(compiling, "_ran_uncompiled", {})
    monkeypatch.setattr(tracing, "_MANY_COMMITS", 1)
    monkeypatch.setattr(tracing, "compile_ahead", rehearse)
    cc.mine(repo, cache=False)
    assert len(rehearsed) == 6
    for function, arguments in rehearsed.items():
        assert numba.typeof(arguments) == numba.typeof(compiling._ran_uncompiled[function])
