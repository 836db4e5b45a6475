"""Lines that are taken over from an earlier run, against a cold one. On synthetic repositories."""

import random
from dataclasses import fields

import numpy as np
import pytest
from random_repos import random_repo
from repos import assert_same

import cochange as cc
from cochange.mining.details import line_history
from cochange.mining.lines import resuming, tracing


@pytest.fixture(autouse=True)
def known(tmp_path, monkeypatch):
    """How many commits each run took over."""
    monkeypatch.setenv("COCHANGE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(resuming, "_COMMITS_PER_FINGERPRINT", 2)
    counts, real = [], tracing._without_spacing
    monkeypatch.setattr(
        tracing, "_without_spacing", lambda *given: counts.append(given[-1]) or real(*given)
    )
    return counts


def assert_as_cold(repo, rev="HEAD"):
    warm, cold = cc.mine(repo, rev=rev), cc.mine(repo, rev=rev, cache=False)
    assert_same(warm, cold)
    ours, theirs = (line_history(one.provenance.sources[0]) for one in (warm, cold))
    for field in fields(ours):
        values = getattr(ours, field.name), getattr(theirs, field.name)
        np.testing.assert_array_equal(*values, field.name, strict=True)


@pytest.mark.parametrize("seed", range(2))
def test_any_revision_after_any_other(tmp_path, seed, known):
    repo = random_repo(tmp_path / "repo", seed)
    for rev in random.Random(seed).sample(repo.git("rev-list", "HEAD").split(), 4):
        assert_as_cold(repo, rev)
    assert any(known)


def test_only_the_new_commits_are_worked_out(repo, known):
    repo.import_commits([["a.py", "b.py"]] * 6)
    cc.mine(repo, rev="HEAD~2")
    assert_as_cold(repo)
    assert known[:2] == [0, 4]


def test_nothing_is_taken_over_from_beyond_a_blob_that_has_since_arrived(repo, known):
    for _ in range(6):
        repo.commit("a.py")
    blob = repo.git("rev-parse", "HEAD~3:a.py")
    file = repo.path / ".git" / "objects" / blob[:2] / blob[2:]
    file.rename(file.with_suffix(".away"))
    cc.mine(repo)
    file.with_suffix(".away").rename(file)
    assert_as_cold(repo)
    assert known[:2] == [0, 2]
