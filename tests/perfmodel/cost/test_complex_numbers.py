"""Complex arithmetic counts as the real operations that it takes. The inputs are synthetic."""

import pandas as pd
import pytest

import perfmodel as pm

MULTIPLY_ADDS = 8 * 32 * 64


def mkl(tmp_path, call):
    (tmp_path / "run.log").write_text(f"MKL_VERBOSE {call} 10.00us CNR:OFF\n")
    return pm.read_calls(tmp_path / "run.log").iloc[0]


@pytest.mark.parametrize(
    ("routine", "each"), [("SGEMM", 2), ("CGEMM", 8), ("ZGEMM", 8), ("ZGEMM3M", 6)]
)
def test_mkl_products(tmp_path, routine, each):
    call = mkl(tmp_path, f"{routine}(N,N,32,8,64,0x1,0x2,32,0x3,64,0x4,0x5,32)")
    assert call["flops"] == call["matrix_flops"] == each * MULTIPLY_ADDS


def test_mkl_vector_routines(tmp_path):
    assert mkl(tmp_path, "ZAXPY(100,0x1,0x2,1,0x3,1)")["flops"] == 800
    assert mkl(tmp_path, "CDOTC(0x9,100,0x2,1,0x3,1)")["flops"] == 800


def test_a_table_is_counted_once_however_often_it_is_saved(tmp_path):
    rows = {"m": 8, "n": 32, "k": 64, "dtype": ["complex64", "c128", "f32"], "time_ms": 1}
    calls = pm.read_calls(pd.DataFrame(rows))
    calls.to_csv(tmp_path / "saved.csv", index=False)
    for table in (calls, pm.read_calls(tmp_path / "saved.csv")):
        assert (table["flops"] / MULTIPLY_ADDS).tolist() == [8, 8, 2]


@pytest.mark.parametrize(
    ("result", "call", "flops"),
    [
        ("c64[8, 32]", "linear.default(x, w, b)", 8 * MULTIPLY_ADDS + 2 * 8 * 32),
        ("c64[8, 64]", "add.Tensor(x, x)", 2 * 8 * 64),
        ("c64[8, 64]", "mul.Tensor(x, x)", 6 * 8 * 64),
        ("c64[8, 64]", "mul.Tensor(x, real)", 2 * 8 * 64),
        ("c64[8, 64]", "div.Tensor(real, x)", 11 * 8 * 64),
        ("c64[]", "sum.default(x)", 2 * 8 * 64),
        ("c64[8, 64]", "_fft_c2c.default(x, [1], 0, True)", 5 * 8 * 64 * 6),
    ],
)
def test_pytorch(result, call, flops):
    inputs = 'x: "c64[8, 64]", w: "c64[32, 64]", b: "c64[32]", real: "f32[8, 64]"'
    body = f'    y: "{result}" = torch.ops.aten.{call}\n    return (y,)'
    assert pm.cost_graph(f"def forward(self, {inputs}):\n{body}")["flops"].tolist() == [flops]


def test_xla():
    graph = """HloModule m
ENTRY main {
  x = c64[8,64] parameter(0)
  w = c64[64,32] parameter(1)
  y = c64[8,32] dot(x, w), lhs_contracting_dims={1}, rhs_contracting_dims={0}
  ROOT z = c64[8,32] multiply(y, y)
}"""
    assert pm.cost_graph(graph)["flops"].tolist() == [8 * MULTIPLY_ADDS, 6 * 8 * 32]
