import pytest

import perfmodel as pm

P = "0x7ffeea354bd0"


def line(call, time="1.5ms"):
    return f"MKL_VERBOSE {call.replace('*', P)} {time} CNR:OFF Dyn:0 FastMM:1 TID:0  NThr:1"


def test_the_sample_has_its_known_totals(samples):
    calls = pm.read_calls(samples / "mkl_verbose.log")
    assert (len(calls), calls["matrix_flops"].sum()) == (240, 35_549_839_360)
    assert calls["matrix_flops"].isna().equals(calls["operator"].str.endswith("_BATCH"))
    assert calls["matrix_flops"].isna().sum() == 30


@pytest.mark.parametrize("prefix", ["", "GPU: none\n"])  # which is read line by line
def test_the_threads_are_the_most_that_a_call_could_use(tmp_path, prefix):
    call = line("SDOT(100,*,1,*,1)")
    (tmp_path / "run.log").write_text(f"{prefix}{call}\n{call}6\n{call}\n")
    assert pm.read_calls(tmp_path / "run.log").attrs["threads"] == 16


@pytest.mark.parametrize(
    ("call", "sizes", "moved", "path"),
    [
        ("SGEMM(T,N,80,48,32,*,*,32,*,32,*,*,80)", [1, 48, 80, 32], 4 * 7936, "SGEMM transb"),
        ("DGEMV(t,32,48,*,*,32,*,1,*,*,1)", [1, 1, 48, 32], 8 * 1616, "DGEMV transb"),
        ("SGEMV(N,32,48,*,*,32,*,1,*,*,1)", [1, 1, 32, 48], 4 * 1616, "SGEMV"),
        ("SDOT(100,*,1,*,1)", [1, 1, 1, 100], 4 * 201, "SDOT"),
        (
            "GEMM_BF16BF16F32(N,N,4,2,8,*,*,4,*,8,*,*,4)",
            [1, 2, 4, 8],
            2 * 48 + 4 * 8,
            "GEMM_BF16BF16F32",
        ),
        (
            "SGEMM_BATCH_STRIDED(N,N,4,2,8,*,*,4,32,*,8,16,*,*,4,8,5)",
            [5, 2, 4, 8],
            20 * 56,
            "SGEMM_BATCH_STRIDED",
        ),
    ],
)
def test_products_are_shown_row_major(read, call, sizes, moved, path):
    row = read(line(call)).iloc[0]
    assert row[["batch", "m", "n", "k", "bytes", "code_path"]].tolist() == [*sizes, moved, path]


def test_the_unit_varies_by_line(read):
    calls = read(*(line("SDOT(1,*,1,*,1)", time) for time in ["2.5s", "3ms", "984.59us", "250ns"]))
    assert calls["seconds"].tolist() == pytest.approx([2.5, 3e-3, 984.59e-6, 250e-9])


def test_other_routines_keep_their_time_and_get_no_made_up_cost(read):
    calls = read(
        line("SPOTRF(L,32,*,32,0)"),
        line("FFT(srfo64*8:64:64,tLim:2,desc:0x1)"),
        line("SAXPY(10,*,*,1,*,1)"),
    )
    assert calls["seconds"].sum() == pytest.approx(0.0045)
    assert calls["bytes"].fillna(-1).tolist() == [-1, -1, 120]
