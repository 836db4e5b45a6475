import pytest
from places import FORMATS

from cochange.common.notes import notes_of
from perfmodel.logs.products import product
from perfmodel.logs.records import Records
from perfmodel.machine.savings import COLUMNS, estimate_savings

MEASURED = FORMATS / "machine-v2.json"


def log(*products, device="cpu"):
    """A synthetic log, with one second for each product."""
    records = Records()
    for m, side, dtype in products:
        work = product("mm", (m, side), (side, side), [dtype] * 3)
        records.add(work._replace(code_path="x transb"), 1.0)
    return records.table().assign(device=device)


def test_one_row_waits_for_memory_so_it_saves_what_it_no_longer_reads():
    table = estimate_savings(log((1, 8192, "f32"), (1, 16, "f32")), MEASURED).set_index("change")
    bytes_saved = {
        "16 requests at once": 15 / 16,
        "4 requests at once": 3 / 4,
        "int8": 3 / 4,
        "int8 weights": 3 / 4,
        "bfloat16": 1 / 2,
    }
    assert table["saved_seconds"].to_dict() == pytest.approx(bytes_saved, abs=0.1)
    assert (table["calls"] == 1).all()  # the small product has no weights to speak of
    assert (table["saved_share"] == table["saved_seconds"] / 2).all()


def test_many_rows_gain_nothing_from_a_type_that_is_widened():
    table = estimate_savings(log((2048, 2048, "f32")), MEASURED).set_index("change")
    assert set(table["kind"]) == {"type"}
    assert abs(table.loc["bfloat16", "saved_seconds"]) < 0.15 < table.loc["int8", "saved_seconds"]


def test_no_change_is_offered_that_the_log_has_made():
    assert set(estimate_savings(log((64, 1024, "bf16")), MEASURED)["change"]) == {
        "int8",
        "int8 weights",
    }
    assert set(estimate_savings(log((1, 1024, "s8")), MEASURED)["kind"]) == {"batch"}


def test_a_version_1_file_gives_batches_only_and_says_so():
    table = estimate_savings(log((1, 4096, "f32")), FORMATS / "machine-v1.json")
    assert set(table["kind"]) == {"batch"}
    assert "Measure again" in notes_of(table)[0]


def test_calls_on_a_gpu_give_an_empty_table_and_a_note():
    table = estimate_savings(log((1, 4096, "f32"), device="gpu"), MEASURED)
    assert table.empty and list(table) == list(COLUMNS)
    assert "Left out 1 call (1 s in the log): not on the CPU." in notes_of(table)
    assert "no product with weights, on the CPU" in notes_of(table)[-1]


def test_the_findings_promise_no_saving_on_warm_up(cli, tmp_path):
    rows = ["m,n,k,time_ms", "1,4096,4096,900", *["1,4096,4096,10"] * 10]  # synthetic
    (tmp_path / "run.csv").write_text("\n".join(rows))
    done = cli("perfmodel", "findings", tmp_path / "run.csv", "--machine", "example:zen3")
    assert "10 products with weights take 100 ms." in done.out
