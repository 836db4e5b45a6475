import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import perfmodel as pm
from cochange.common.errors import CochangeError, CochangeWarning
from cochange.common.notes import notes_of

CLEAN = "m,n,k,time_ms\n8,4096,1024,0.552\n1,4096,14336,1234.5"


@pytest.mark.parametrize(
    "text",
    [
        "M;N;K;Time (ms)\n8;4096;1024;0,552\n1;4096;14336;1234,5",
        "Run of Monday\n\nM;N;K;TIME [MS]\n8;4.096;1.024;0,552\n1;4.096;14.336;1.234,5",
        'm,n,k,Duration (µs)\n8,"4,096","1,024",552\n1,"4,096","14,336","1,234,500"',
        "m\tn\tk\tseconds\n8.0\t4 096\t1024\t5.52E-04\n1\t4096\t14336\t1.2345",
        "k,n,m,time\n1024,4096,8,552 us\n14336,4096,1,1.2345s",
        "| m | n | k | ms |\n|---|---|---|---:|\n| 8 | 4096 | 1024 | 0.552 |\n| 1 | 4096 | 14336 "
        "| 1234.5 |",
        "```csv\n" + CLEAN + "\n```",
        "\n".join(f"2024-05-01T10:00:00.1234567Z {line}" for line in CLEAN.split("\n")),
        "shape,latency_ms,GB/s\n8x1024:1024x4096,0.552,30\n1x14336:14336x4096,1234.5,2",
        "m,n,k,min_ms,median_ms,std_ms\n8,4096,1024,0.1,0.552,1\n# a comment\n1,4096,14336,1,"
        "1234.5,1",
    ],
)
def test_a_table_as_people_save_it_reads_as_the_clean_one(read, text):
    calls = read(text)
    pd.testing.assert_frame_equal(calls, read(CLEAN))
    assert calls["matrix_flops"].tolist() == [2 * 8 * 4096 * 1024, 2 * 4096 * 14336]
    assert calls["seconds"].tolist() == pytest.approx([0.000552, 1.2345])
    assert not any("Left out" in note for note in notes_of(calls))


@given(
    st.lists(st.integers(1, 10**9), min_size=1, max_size=5),
    st.sampled_from([".,", ",.", ", ", ".'"]),
)
def test_any_locale_gives_the_same_numbers(read, hundredths, marks):
    cells = [f"{value / 100:,.2f}".translate(str.maketrans(".,", marks)) for value in hundredths]
    calls = read("m;n;k;ms", *(f"1;2;3;{cell}" for cell in cells))
    assert calls["seconds"].tolist() == pytest.approx([value / 1e5 for value in hundredths])


def test_sizes_tell_what_a_point_in_a_time_means(read):
    assert read("m;n;k;us", "1;4.096;8;6.424")["seconds"].tolist() == pytest.approx([6424e-6])
    assert read("m,n,k,us", "1,4096,8,6.424")["seconds"].tolist() == pytest.approx([6.424e-6])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("m,n,k,time\n1,2,3,4", "no unit. Name it time_ms"),
        ("m,n,time_ms\n1,2,3", "no column k"),
        ("m,n,k,cpu_ms,gpu_ms\n1,2,3,4,5", "several columns of times: cpu_ms, gpu_ms"),
        ('m,n,k,ms\n1,2,3,"1,234"', "line 2, the time 1,234 may have decimals or thousands"),
        ("m,n,k,M,ms\n1,2,3,4,5", "two columns named m"),
        ("m,n,k,ms", "no timings"),
    ],
)
def test_what_is_ambiguous_is_refused(read, text, message):
    with pytest.raises(CochangeError, match=message):
        read(text)


@pytest.mark.parametrize(
    "row", ["1,2,3,-4", "1,2,3,nan", "1,2,3,0,5", "1.5,2,3,4", "#DIV/0!,2,3,4", "1,2"]
)
def test_a_bad_row_is_counted_and_shown(read, row):
    with pytest.warns(CochangeWarning, match="Left out 1 record.*line 4"):
        assert len(read(CLEAN, row)) == 2


def test_a_data_frame_is_read_and_left_unchanged():
    frame = pd.DataFrame({"Op": "fc", "dtype": "bf16", "B": [1, 3], "M": 2, "N": 4.0, "K": 8})
    frame["took"] = pd.to_timedelta([1, 2], unit="ms")
    before = frame.copy()
    calls = pm.read_calls(frame.set_index("Op"))
    assert calls[["operator", "dtype", "flops", "bytes", "seconds"]].to_numpy().tolist() == [
        ["fc", "bfloat16", 128, 112, 0.001],
        ["fc", "bfloat16", 384, 336, 0.002],
    ]
    pd.testing.assert_frame_equal(frame, before)
    with pytest.raises(CochangeError, match="has the columns a, b"):
        pm.read_calls(pd.DataFrame({"a": [1], "b": [2]}))


def test_costs_can_be_given_in_place_of_shapes(read):
    calls = read("name,flops,bytes,time_us", "add,100,1200,3", "add,1e3,12000,4")
    assert calls["flops"].tolist() == [100, 1000] and calls["shape"].nunique() == 2
    assert calls["matrix_flops"].isna().all()


@pytest.mark.parametrize("suffix", ["csv", "tsv", "json", "md", "parquet"])
@pytest.mark.parametrize("log", ["mkl_verbose.log", "onednn_v1.log"])
def test_a_saved_calls_table_reads_back(cli, samples, tmp_path, log, suffix):
    saved = tmp_path / f"calls.{suffix}"
    assert cli("perfmodel", "calls", samples / log, "-o", saved).status == 0
    pd.testing.assert_frame_equal(
        pm.read_calls(saved), pm.read_calls(samples / log), rtol=1e-12, atol=0
    )


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("latency,tokens/s", "1.5 ms,1212"),
        ("latency,tokens_s", "1.5 ms,1212"),
        ("fwd_ms,widgets/sec,s", "1.5,1212,128"),
        ("ms/iter,it/s", "1.5,666"),
        ("time/ms,time_steps,Time (%)", "1.5,20,99"),
        ("total_ms,calls", "15,10"),
    ],
)
def test_the_time_is_never_a_rate_or_a_count(read, header, row):
    assert read(f"m,n,k,{header}", f"8,64,64,{row}")["seconds"].tolist() == pytest.approx([0.0015])


@pytest.mark.parametrize(
    ("title", "message"),
    [
        ("Time (?s)", "is unreadable"),
        ("Time (\ufffds)", "is unreadable"),
        ("Time (10^-3 s)", "is unreadable"),
        ("Time (Âµs)", "has no unit"),
        ("tokens/s", "has the columns m, n, k, tokens/s"),
    ],
)
def test_a_unit_is_never_guessed(read, title, message):
    with pytest.raises(CochangeError, match=message):
        read(f"m,n,k,{title}", "8,64,64,1.5")


@pytest.mark.parametrize("stated", ["1073741824000", "1073.7", "2147483648"])
def test_flops_that_are_a_rate_give_way_to_the_sizes(read, stated):
    calls = read("m,n,k,FLOPS,time_ms", f"1024,1024,1024,{stated},2.0")
    assert calls["flops"].tolist() == [2 * 1024**3]


def test_each_table_of_a_file_has_its_own_header(read):
    first, row = "m,n,k,time_ms", "8,64,32,1.5"
    others = ["", "k,n,m,time_us", "32,64,8,1500", first, row, "m,n,k,gflops", "8,64,32,77"]
    calls = read(first, row, first, row, *others)
    assert calls["seconds"].tolist() == pytest.approx([0.0015] * 4)
    assert set(calls["shape"]) == {"8x32:32x64"}
    assert "Left out the table of 1 row that starts in line 10" in " ".join(notes_of(calls))


@pytest.mark.parametrize(
    "lines",
    [
        ["op,m,n,k,ms", "a,8,4,4,1.5", "b,16,4,4,2.5", "Average,12,4,4,2.0", "Sum,24,8,8,4.0"],
        ["m,n,k,ms", "8,4,4,1.5", "16,4,4,2.5", "Total:,,,4", "mean,,,2"],
        ["op,bytes,ms", "sum,8,1.5", "mean,16,2.5", "Mean,12,2", "Sum,24,4"],
    ],
)
def test_summary_rows_are_left_out_and_named(read, lines):
    calls = read(*lines)
    assert calls["seconds"].tolist() == [0.0015, 0.0025]
    assert "Left out 2 summary rows" in " ".join(notes_of(calls))


@pytest.mark.parametrize(
    ("header", "row", "dtype", "size"),
    [
        ("a_type,b_type,d_type,compute_type", "f16_r,f16_r,f16_r,f32_r", "float16", 220_000),
        ("a_type,b_type,c_type", "bf16_r,i8_r,f32_r", "bfloat16", 200_000),
        ("format", "fp16", "float16", 220_000),
    ],
)
def test_element_types_under_other_names(read, header, row, dtype, size):
    calls = read(f"m,n,k,us,{header}", f"100,200,300,10,{row}")
    assert calls[["dtype", "bytes"]].to_numpy().tolist() == [[dtype, size]]


def test_a_last_row_of_sums_is_no_call_even_without_a_label(tmp_path):
    rows = "m,n,k,time_ms\n1,64,64,1\n1,64,64,1\n2,64,64,2\n"
    (tmp_path / "sums.csv").write_text(rows + "4,192,192,4\n")
    calls = pm.read_calls(tmp_path / "sums.csv")
    assert len(calls) == 3 and "the sums in line 5" in " ".join(calls.attrs["notes"])
    (tmp_path / "doubling.csv").write_text(rows + "4,64,64,4\n")
    assert len(pm.read_calls(tmp_path / "doubling.csv")) == 4
