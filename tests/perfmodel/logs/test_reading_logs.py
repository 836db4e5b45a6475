import gzip
import html
import json
import warnings

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import perfmodel as pm
from cochange.common import readers, tables
from cochange.common.errors import CochangeError, CochangeWarning
from cochange.common.notes import notes_of
from perfmodel.logs import records
from perfmodel.schema import CALLS, DETAILS

OLD_ZENDNN = (
    "[PROF:I][0.1] zendnn_primitive_execute,cpu,plugin_op:zentorch::mm,matmul,zendnn,undef,"
    "src_f32::blocked:ab:f0 "
    "wei_f32::blocked:ba:f0 dst_f32::blocked:ab:f0,attr-post-ops:eltwise_relu ,,{0}x8:8x4:{0}x4,"
    "1{0}.25,ms\n"
)


def each_line(template):
    return lambda text: "".join(template.format(line) + "\n" for line in text.splitlines()).encode()


SAVED = {
    "gzip": lambda text: gzip.compress(text.encode()),
    "crlf and bom": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "no last line end": lambda text: text.rstrip().encode(),
    "colour": each_line("\x1b[32m{}\x1b[0m"),
    "github actions": each_line("2024-05-01T10:00:00.1234567Z {}"),
    "docker compose": each_line("web-1  | {}"),
    "an unknown prefix": each_line("INFO, worker 3: {}  "),
    "other output": each_line("Epoch 1, loss=0.5, time=3ms\n{}\n 50%|██  | 1/2\r"),
    "docker json": lambda text: "".join(
        json.dumps({"log": s, "a": 1}) + "\n" for s in text.splitlines(True)
    ).encode(),
    "fence": lambda text: f"My log:\n```\n{text}```\n".encode(),
    "web page": lambda text: f"<pre>{html.escape(text).replace(' ', '&nbsp;')}</pre>".encode(),
}


@pytest.fixture(
    scope="module", params=["onednn_v1.log", "mkl_verbose.log", "zendnn_new.log", "old"]
)
def log(request, samples):
    if request.param == "old":
        return "".join(map(OLD_ZENDNN.format, range(1, 9)))
    return "".join((samples / request.param).read_text().splitlines(True)[:24])


@pytest.mark.parametrize("how", SAVED)
def test_a_log_as_people_save_it_reads_as_the_clean_one(read, log, how, tmp_path):
    (tmp_path / "saved.txt").write_bytes(SAVED[how](log))
    calls = pm.read_calls(tmp_path / "saved.txt")
    pd.testing.assert_frame_equal(calls, read(log))
    assert not any("Left out" in note for note in notes_of(calls))


def test_chunks_do_not_split_records(read, log, monkeypatch):
    whole = read(log)
    monkeypatch.setattr(readers, "PIECE_CHARACTERS", 100)
    pd.testing.assert_frame_equal(read(log), whole)


@given(cut=st.integers(2, 500))
def test_a_cut_off_log_never_gives_a_wrong_call(read, log, cut):
    whole = read(log)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", CochangeWarning)
        calls = read(log[:-cut], end="")
    pd.testing.assert_frame_equal(calls, whole.head(len(calls)), rtol=0.01, atol=0)


@given(
    place=st.floats(0, 1), length=st.integers(0, 30), junk=st.text(",:x=()[]*-9 ²\n", max_size=4)
)
def test_a_garbled_log_never_crashes(read, log, place, length, junk):
    start = int(place * len(log))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", CochangeWarning)
        assert len(read(log[:start] + junk + log[start + length :])) >= len(read(log)) - 2


def test_a_cut_off_last_line_is_shown(cli, tmp_path):
    (tmp_path / "cut.log").write_text(OLD_ZENDNN.format(1) + OLD_ZENDNN.format(2)[:-6])
    done = cli("perfmodel", "calls", tmp_path / "cut.log", "--format", "json")
    assert (done.status, len(json.loads(done.out))) == (0, 1)
    assert done.err.count("Left out 1 record") == 1 and "2x8:8x4:2x4,12." in done.err


def test_records_that_share_a_line_are_told_apart(read):
    with pytest.warns(CochangeWarning, match="1 record"):
        calls = read(
            OLD_ZENDNN.format(1).strip() + OLD_ZENDNN.format(2)[:80] + OLD_ZENDNN.format(3)
        )
    assert calls["m"].tolist() == [1, 3]


def test_two_libraries_in_one_log_keep_their_order(read, samples):
    mkl, onednn = (
        (samples / name).read_text().splitlines() for name in ["mkl_verbose.log", "onednn_v1.log"]
    )
    assert read(mkl[1], onednn[7], mkl[2])["library"].tolist() == ["mkl", "onednn", "mkl"]


def test_several_logs_are_joined(samples):
    calls = pm.read_calls(["example:zendnn", samples / "mkl_verbose.log"])
    assert calls["log"].value_counts().to_dict() == {"example:zendnn": 452, "mkl_verbose.log": 240}
    assert notes_of(calls)[0].startswith("mkl_verbose.log: ")
    twice = pm.read_calls(["example:zendnn"] * 2)
    assert pm.fit_roofline(twice, resamples=0).assess(twice).groupby("log")[
        "warm_up"
    ].sum().tolist() == [2, 2]


def test_the_columns_have_their_types():
    assert pm.read_calls("example:zendnn").dtypes.astype(str).to_dict() == CALLS | DETAILS


def test_a_compact_table_gives_the_same_results(samples, monkeypatch):
    plain = pm.read_calls(samples / "onednn_v1.log")
    compact = pm.read_calls(samples / "onednn_v1.log", compact=True)
    monkeypatch.setattr(records, "COMPACT_ABOVE", 10)
    pd.testing.assert_frame_equal(pm.read_calls(samples / "onednn_v1.log"), compact)
    assert compact["shape"].dtype == "category"
    pd.testing.assert_frame_equal(pm.find_losses(compact), pm.find_losses(plain))
    pd.testing.assert_frame_equal(pm.compare_calls(compact, plain), pm.compare_calls(plain, plain))


@pytest.mark.parametrize("form", ["csv", "tsv", "json", "markdown"])
def test_a_table_written_in_slices_is_the_same(cli, monkeypatch, form):
    whole = cli("perfmodel", "calls", "example:zendnn", "--format", form).out
    monkeypatch.setattr(tables, "ROWS_AT_A_TIME", 113)
    assert cli("perfmodel", "calls", "example:zendnn", "--format", form).out == whole


@pytest.mark.parametrize("command", ["calls", "fit", "findings"])
@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"Loading model\n[API:I][0.1] Memory create\n",
        bytes(range(256)) * 9,
        b"PAR1x",
        b'[{"a": 1',
    ],
)
def test_a_file_without_timings_gets_one_message(cli, tmp_path, command, content):
    (tmp_path / "run.log").write_bytes(content)
    done = cli("perfmodel", command, tmp_path / "run.log", "-o", tmp_path / "out.csv")
    assert (done.status, done.err.count("\n")) == (2, 1) and "run.log" in done.err
    assert not (tmp_path / "out.csv").exists()


def test_a_wrong_source_is_named(tmp_path):
    for source, message in [
        ("example:nope", "example:zendnn"),
        (tmp_path / "no", "does not exist"),
        ([], "No log"),
    ]:
        with pytest.raises(CochangeError, match=message):
            pm.read_calls(source)


def test_the_log_is_never_overwritten(cli, tmp_path):
    (path := tmp_path / "times.csv").write_text("m,n,k,ms\n1,2,3,4\n")
    assert cli("perfmodel", "calls", path, "-o", path).status == 2
    assert path.read_text() == "m,n,k,ms\n1,2,3,4\n"
