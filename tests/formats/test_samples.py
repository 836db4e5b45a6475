"""What a release stored opens whole. The other samples are tested beside their readers."""

import shutil

import pandas as pd
import pytest
from places import FORMATS

import cochange as cc
import perfmodel as pm


@pytest.mark.parametrize("suffix", ["csv", "json", "parquet"])
def test_a_results_table_of_version_1(suffix):
    results = pm.read_results(FORMATS / f"results-v1.{suffix}")
    assert results[["commit", "benchmark", "environment", "version"]].values.tolist() == [
        ["aaaaaaa1", "synthetic.sort", "linux", "v1"],
        ["aaaaaaa1", "synthetic.sum(10, 2)", "linux", "v1"],
        ["bbbbbbb2", "synthetic.sort", "linux", "v2"],
    ]
    assert results["seconds"].tolist() == [0.5, 0.25, 0.75]
    assert results["time"].dt.day.tolist() == [1, 1, 2]


@pytest.mark.parametrize("suffix", ["csv", "json", "parquet"])
def test_a_results_table_of_version_2(suffix):
    results = pm.read_results(FORMATS / f"results-v2.{suffix}")
    assert results["benchmark"].tolist() == ["synthetic.peak", "synthetic.sort", "synthetic.sort"]
    assert results["unit"].tolist() == ["bytes", "seconds", "seconds"]
    assert results["value"].fillna(-1).tolist() == [4096, 0.5, -1]
    assert results["seconds"].fillna(-1).tolist() == [-1, 0.5, -1]
    assert results["failed"].tolist() == [False, False, True]
    about = results.loc[1, ["samples", "spread", "loops", "harness", "machine", "software"]]
    assert about.tolist() == [10, 0.125, 1000, "timer=clock", "cpu=Synthetic", "python=3.11"]


def test_a_results_table_of_version_3():
    results = pm.read_results(FORMATS / "results-v3.csv")
    assert results["benchmark"].tolist() == ["synthetic.peak", "synthetic.sort", "synthetic.sort"]
    assert results["run_started"].dt.year.tolist() == [2021] * 3


def test_settings_of_version_1(repo):
    ada = "Ada Lovelace <ada@example.org>"
    repo.import_commits(
        [
            *[["src/a.py", "src/b.py", "lib/v.py"]] * 5,
            (["src/a.py"], ada, "Ship 2"),
            (["src/a.py"], "Release Service <deploy@example.org>"),
            (["src/a.py"], ada, "WIP"),
            (["src/a.py"], "An Importer <importer@example.org>"),
            (["yarn.lock"], ada),
        ]
    )
    history = cc.configure(cc.mine(repo), FORMATS / "cochange-v1.toml")
    assert cc.commits(history)["kind"].tolist() == ["automated", "release", *["change"] * 5]
    assert cc.files(history).set_index("path").loc["lib/v.py", "role"] == "vendored"
    accepted = cc.pairs(history).query("accepted")
    assert accepted[["file_a", "file_b"]].values.tolist() == [["src/a.py", "src/b.py"]]


def test_a_corpus_folder_of_version_1(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(FORMATS / "corpus-v1", "corpus")
    shutil.copy(FORMATS / "history-v3.cochange", ".")
    stored = pd.read_csv("corpus/summary.csv")
    history = cc.mine(f"corpus/{stored['file'][0]}")
    assert history.changes.equals(cc.mine("history-v3.cochange").changes)
    resumed = cc.mine_corpus(["history-v3.cochange"], "corpus", jobs=1)
    columns = ["source", "status", "commits", "files", "authors", "revision", "file"]
    assert resumed[columns].values.tolist() == stored[columns].values.tolist()
