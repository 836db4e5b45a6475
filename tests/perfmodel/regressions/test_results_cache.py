"""The cache of results gives what reading the files would. All results here are synthetic."""

import json
import os

import pandas as pd
import pytest

import perfmodel as pm
from perfmodel.regressions import cache, reading

COMMIT = "a1" * 20
HEADER = "commit,benchmark,seconds\n"


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("COCHANGE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "MIN_ROWS", 1)
    return tmp_path / "cache"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def edit_unseen(path, old, new):
    """Change the bytes, and keep the size and the time."""
    before = path.stat()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size


def from_the_cache(source, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(reading, "_read_files", None)
        return pm.read_results(source)


def test_many_results_under_any_folder_name_follow_an_edit(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MIN_ROWS", 50_000)
    rows = "".join(f"{COMMIT},b{number},1.5\n" for number in range(50_000))
    table = write(tmp_path / "res" / "env" / "all.csv", HEADER + rows)
    write(tmp_path / "res" / "stray.txt", "Nothing")
    first = pm.read_results(tmp_path / "res")
    second = from_the_cache(tmp_path / "res", monkeypatch)
    pd.testing.assert_frame_equal(second, first)
    assert second.attrs == first.attrs
    assert first.attrs["notes"] == ("1 file held no results that we know: res/stray.txt.",)
    edit_unseen(table, "1.5", "2.5")
    assert set(pm.read_results(tmp_path / "res")["seconds"]) == {2.5}


def test_files_that_are_read_beside_the_given_one_count(tmp_path):
    run = {"commit_hash": COMMIT, "results": {"a": 1.0, "b": 2.0}}
    given = write(tmp_path / "asv" / "machine" / "run.json", run)
    assert len(pm.read_results(given)) == 2
    suite = write(tmp_path / "asv" / "benchmarks.json", {"b": {"unit": "objects"}})
    assert len(pm.read_results(given)) == 1
    edit_unseen(suite, "objects", "seconds")
    assert len(pm.read_results(given)) == 2

    index = {"revision_to_hash": {"1": COMMIT}, "benchmarks": {"a": {}}}
    given = write(tmp_path / "site" / "index.json", index)
    series = write(tmp_path / "site" / "graphs" / "machine-m" / "a.json", [[1, 1.5]])
    assert pm.read_results(given)["seconds"].tolist() == [1.5]
    edit_unseen(series, "1.5", "2.5")
    assert pm.read_results(given)["seconds"].tolist() == [2.5]


def test_a_flipped_bit_is_never_served(tmp_path, cache_folder):
    table = write(tmp_path / "all.csv", f"{HEADER}{COMMIT},a,1.5\n")
    expected = pm.read_results(table)
    for twentieth in range(20):
        [kept] = (cache_folder / "results").iterdir()
        content = bytearray(kept.read_bytes())
        content[len(content) * twentieth // 20] ^= 1
        kept.write_bytes(content)
        pd.testing.assert_frame_equal(pm.read_results(table), expected)


def test_no_file_of_a_folder_is_overwritten_with_or_without_the_cache(tmp_path, cli):
    text = HEADER + "".join(f"{number:07x},a,1.5\n" for number in range(0xA000001, 0xA00001F))
    table = write(tmp_path / "res" / "base.csv", text)
    for _ in range(2):
        status = cli("perfmodel", "regressions", table.parent, "-o", table).status
        assert status == 2 and table.read_text() == text


def test_notes_hold_no_folder_above_the_given_one(tmp_path):
    folder = tmp_path / "res"
    write(folder / "all.csv", f"{HEADER}{COMMIT},a,1.5\n")
    write(folder / "run-abcdef1.log", "No timings")
    (folder / "cut.json.gz").write_bytes(b"\x1f\x8b\x08")
    write(folder / "site" / "index.json", {"revision_to_hash": {}, "benchmarks": {"a": {}}})
    write(folder / "site" / "graphs" / "m" / "a.json", "[[1,")
    said = " ".join(pm.read_results(folder).attrs["notes"])
    assert str(tmp_path) not in said
    for name in ("res/run-abcdef1.log", "res/cut.json.gz", "res/site/graphs/m/a.json"):
        assert name in said
