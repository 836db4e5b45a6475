import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from places import FORMATS

import perfmodel as pm
from cochange.common.errors import CochangeError
from perfmodel.kernels.codegen.policy import thread_count
from perfmodel.machine import measuring
from perfmodel.machine.model import Product, predict_seconds

SAMPLE = FORMATS / "machine-v1.json"  # synthetic, in round numbers
SAMPLE_2 = FORMATS / "machine-v2.json"  # measured, on two cores of a Zen 3


@pytest.fixture
def machine():
    return pm.read_machine(SAMPLE)


def test_version_1_reads(machine):
    assert machine.label == "Synthetic CPU, 4 threads"
    assert [machine.peak_flops(dtype) for dtype in ("float32", "f64", np.float64, "int8")] == [
        4e11,
        2e11,
        2e11,
        None,
    ]
    assert [machine.bandwidth(threads=threads) for threads in (1, 2, 4)] == [1e10, 2e10, 4e10]
    assert machine.bandwidth("L2", kind="triad") == 2e11
    assert [machine.level_holding(size) for size in (1e5, 1e6, 1e7, 1e9)] == [
        "L1",
        "L2",
        "L3",
        "memory",
    ]
    np.testing.assert_allclose(
        machine.roof_seconds(np.array([4e11, 0]), 4e7), [1 + 1e-5, 1e-3 + 1e-5]
    )
    assert np.isnan(machine.roof_seconds(1, 1, "bfloat16"))


@pytest.mark.parametrize(
    "options", [{"level": "L4"}, {"kind": "write"}, {"threads": 5}, {"threads": 0}]
)
def test_what_was_not_measured_is_refused(machine, options):
    with pytest.raises(CochangeError):
        machine.bandwidth(**options)


def test_version_1_is_saved_whole_as_version_2(machine, tmp_path):
    machine.save(tmp_path / "again.json")
    expected = json.loads(SAMPLE.read_text()) | {"version": 2, "extensions": []}
    assert json.loads((tmp_path / "again.json").read_text()) == expected
    again = pm.read_machine(tmp_path / "again.json")
    pd.testing.assert_frame_equal(again.table, machine.table)
    product = Product("float32", 1, 8, 2000, 2000)
    assert predict_seconds(again, product) == predict_seconds(machine, product)


def test_version_2_has_a_roof_for_each_type(tmp_path):
    machine = pm.read_machine(SAMPLE_2)
    assert (machine.isa, machine.extensions) == ("avx2", ("f16c", "pmaddwd"))
    stored = {
        row["dtype"]: row["value"]
        for row in json.loads(SAMPLE_2.read_text())["measurements"]
        if (row["quantity"], row["threads"]) == ("peak", 2)
    }
    asked = ["float32", "float64", "bf16", np.float16, "s8", "uint8", "int4"]
    assert list(map(machine.peak_flops, asked)) == [*stored.values(), stored["int8"], None]
    assert machine.roof_seconds(stored["int8"], 0, "int8") == pytest.approx(1, rel=1e-4)
    assert "Peak, bfloat16" in repr(machine)
    machine.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == SAMPLE_2.read_text()


def assert_refused(sample, damage, message, tmp_path):
    facts = json.loads(sample.read_text())
    damage(facts)
    (tmp_path / "m.json").write_text(json.dumps(facts))
    with pytest.raises(CochangeError, match=message):
        pm.read_machine(tmp_path / "m.json")


@pytest.mark.parametrize(
    "damage, message",
    [
        (lambda facts: facts.update(extensions=["mmx"]), "extensions cannot be"),
        (lambda facts: facts.pop("extensions"), "lacks 'extensions'"),
        (lambda facts: facts["measurements"].pop(), r"0 measurements of transpose float32\*int8"),
    ],
)
def test_a_damaged_version_2_is_refused(tmp_path, damage, message):
    assert_refused(SAMPLE_2, damage, message, tmp_path)


@pytest.mark.parametrize(
    "path, m, layout", [("dot", 1, "nk"), ("streamed", 12, "kn"), ("packed", 96, "nk")]
)
def test_the_model_passes_through_its_anchors(path, m, layout):
    machine = pm.read_machine(SAMPLE_2)
    anchor = machine.table.query(f"quantity == '{path}_{m}' and dtype == 'int8' and threads == 2")
    predicted = predict_seconds(machine, Product("int8", 1, m, 2000, 2000, layout))
    assert predicted == pytest.approx(anchor["median"].item())


def test_a_name_stays_text(machine):
    assert "<script>" not in replace(machine, cpu="<script>")._repr_html_()


@pytest.mark.parametrize(
    "damage, message",
    [
        (lambda facts: facts.update(version=3), "version 3"),
        (lambda facts: facts.pop("format"), "not a machine file"),
        (lambda facts: facts.pop("caches"), "lacks 'caches'"),
        (lambda facts: facts.update(threads=8), "0 measurements of overhead on 8 threads"),
        (lambda facts: facts.update(isa="mmx"), "isa"),
        (lambda facts: facts.update(measurements=3), "damaged"),
        (
            lambda facts: facts["measurements"].append(facts["measurements"][0]),
            "2 measurements of peak",
        ),
        *[
            (lambda facts, v=v: facts["measurements"][0].update(value=v), "value of peak")
            for v in (0, -1, "9", np.nan)
        ],
    ],
)
def test_a_damaged_file_is_refused(tmp_path, damage, message):
    assert_refused(SAMPLE, damage, message, tmp_path)


@pytest.mark.parametrize(
    "text", ["", '{"format": "perf', "[" * 100_000, "[]"], ids=["empty", "cut", "deep", "table"]
)
def test_other_files_are_refused(tmp_path, text):
    (tmp_path / "m.json").write_text(text)
    with pytest.raises(CochangeError, match="not a machine file"):
        pm.read_machine(tmp_path / "m.json")


def test_the_model_meets_the_roofs_at_both_ends(machine):
    gemv, square = (
        Product("float32", 1, 1, 16384, 16384),
        Product("float64", 1, 8192, 8192, 8192, "kn"),
    )
    assert predict_seconds(machine, gemv) == pytest.approx(gemv.bytes / 4e10, rel=0.02)
    assert predict_seconds(machine, gemv, threads=1) == pytest.approx(gemv.bytes / 1e10, rel=0.02)
    assert predict_seconds(machine, square) == pytest.approx(square.flops / 1.6e11, rel=0.02)
    assert predict_seconds(machine, Product("float32", 1, 2, 2, 2)) == pytest.approx(1e-5, rel=0.02)


def test_noise_and_busy_cores_are_told(machine):
    def notes(table):
        return " ".join(measuring.noise_notes(table.to_dict("records"), cores=4))

    assert notes(machine.table) == ""
    assert "too noisy to trust" in notes(machine.table.assign(spread=0.3))
    assert "only 1.0 times as fast" in notes(machine.table.assign(median=1.0))


def test_the_command_measures_and_saves_a_file(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(measuring.host, "free_memory", lambda: 2**23 * thread_count(2))
    monkeypatch.setattr(measuring, "_FEWEST_ROUNDS", 1)
    done = cli("perfmodel", "machine", "--seconds", 0, "--threads", 2, "-o", tmp_path / "here.json")
    assert done.status == 0 and "triad" in done.out
    assert "partly that of the cache" in done.err
    here = pm.read_machine(tmp_path / "here.json")
    assert set(here.table["threads"]) == {1, thread_count(2)}
    assert all(here.peak_flops(dtype) for dtype in ("bfloat16", "float16", "int8"))
    assert any("partly that of the cache" in note for note in here.notes)


def test_the_command_writes_a_table_and_keeps_the_roofs_in_the_cache(
    cli, machine, tmp_path, monkeypatch
):
    monkeypatch.setattr(pm, "measure_machine", lambda **_: machine)
    monkeypatch.setenv("COCHANGE_CACHE", str(tmp_path))
    assert cli("perfmodel", "machine", "-o", tmp_path / "roofs.csv").status == 0
    assert pd.read_csv(tmp_path / "roofs.csv")["value"].tolist() == machine.table["value"].tolist()
    (kept,) = tmp_path.glob("machines/*.json")
    assert pm.read_machine(kept).cpu == machine.cpu


def test_another_machine_never_replaces_the_kept_roofs(cli, machine, tmp_path, monkeypatch):
    monkeypatch.setenv("COCHANGE_CACHE", str(tmp_path))
    on_one_thread = replace(machine, threads=1, table=machine.table.query("threads == 1"))
    machines = [machine, on_one_thread, replace(machine, cpu="../B"), replace(machine, isa="sse")]
    for one in machines:
        monkeypatch.setattr(pm, "measure_machine", lambda one=one, **_: one)
        assert cli("perfmodel", "machine").status == 0
    kept = map(pm.read_machine, tmp_path.glob("machines/*.json"))
    assert {(one.label, one.isa) for one in kept} == {(one.label, one.isa) for one in machines}


@pytest.mark.parametrize(
    "arguments", [["--threads", "0"], ["--seconds", "nan"], ["--format", "parquet"], ["-o", "."]]
)
def test_bad_options_are_refused_before_measuring(cli, arguments, monkeypatch):
    monkeypatch.delattr(measuring, "all_measurements")
    done = cli("perfmodel", "machine", *arguments)
    assert (done.status, done.out) == (2, "")
