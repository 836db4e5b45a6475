"""The NumPy study's operators, each with the file that holds its inner loop on x86 with AVX-512.

``work`` says who does the work: "loop" for a compiled loop in that file, "delegated" where the file
hands it to another project (SVML, x86-simd-sort, OpenBLAS, the C library), and "python" where the
file composes other operators.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import numpy_loops as loops

# Two inputs and a result stay in the L2 cache, where the code sets the pace and not the memory.
INPUT_BYTES = 2**18

_random = np.random.default_rng(0)


def reals(dtype="float64", low=0.1, high=4.0):
    return _random.uniform(low, high, INPUT_BYTES // np.dtype(dtype).itemsize).astype(dtype)


def integers(dtype, high=100):
    return _random.integers(1, high, INPUT_BYTES // np.dtype(dtype).itemsize).astype(dtype)


class Operator(NamedTuple):
    name: str
    path: str
    function: str
    inputs: tuple
    numpy: Callable
    numba: Callable | None = None  # None: numba compiles the same expression with its own loops
    kind: str = "elementwise"
    work: str = "loop"
    flops: int | None = None  # None: one for each element of the first input, n log2 n for a sort
    agree: Callable = np.asarray  # what must be equal in the two results


def umath(name):
    return f"numpy/_core/src/umath/{name}"


def simd(name, suffix="c.src"):
    return umath(f"loops_{name}.dispatch.{suffix}")


def core(name):
    return f"numpy/_core/src/multiarray/{name}"


def sorts(name):
    return f"numpy/_core/src/npysort/{name}.cpp"


def middle(result):
    return result[len(result) // 2]


x, y, x32, signed = reals(), reals(), reals("float32"), reals(low=-4)
i32, j32, i64 = integers("int32"), integers("int32"), integers("int64")
u16, u8 = integers("uint16", 60_000), integers("uint8")
p, q = integers("uint8", 3) == 1, integers("uint8", 3) == 1
mask, index, grid = p[: len(x)], integers("int64", len(x)), np.sort(x)[::32].copy()
z = (x + 1j * y)[: len(x) // 2].copy()
square = x32.reshape(256, 256)
whole = i64[: 96 * 96].reshape(96, 96)
small = x[: 9 * 3600].reshape(-1, 3, 3)
rows, other_rows, taps = x[:-2].reshape(-1, 3), y[:-2].reshape(-1, 3), y[:5].copy()
seconds, days = integers("int64", 10**9), integers("int64", 20_000)
words, other_words = (integers("uint8", 3).reshape(-1, 16) + 64 for _ in range(2))
gaps = np.where(mask, x, np.nan)
MATH, LIB = "numpy/_core/src/npymath/", "numpy/lib/"

# fmt: off
OPERATORS = [
    Operator("add", simd("arithm_fp"), "DOUBLE_add", (x, y), lambda a, b: a + b),
    Operator("multiply", simd("arithm_fp"), "DOUBLE_multiply", (x, y), lambda a, b: a * b),
    Operator("divide", simd("arithm_fp"), "DOUBLE_divide", (x, y), lambda a, b: a / b),
    Operator("floor_divide int32", simd("arithmetic"), "INT_divide",
             (i32, np.int32(7)), lambda a, b: a // b),
    Operator("add int32", simd("autovec"), "INT_add", (i32, j32), lambda a, b: a + b),
    Operator("bitwise_and", simd("autovec"), "INT_bitwise_and", (i32, j32), lambda a, b: a & b),
    Operator("less", simd("comparison"), "DOUBLE_less", (x, y), lambda a, b: a < b),
    Operator("equal int32", simd("comparison"), "INT_equal", (i32, j32), lambda a, b: a == b),
    Operator("exp", simd("exponent_log"), "FLOAT_exp", (x32,), lambda a: np.exp(a)),
    Operator("log", simd("exponent_log"), "FLOAT_log", (x32,), lambda a: np.log(a)),
    Operator("tanh", simd("hyperbolic", "cpp.src"), "FLOAT_tanh", (x32,), lambda a: np.tanh(a)),
    Operator("logical_and", simd("logical", "cpp"), "BOOL_logical_and",
             (p, q), lambda a, b: np.logical_and(a, b)),
    Operator("maximum", simd("minmax"), "DOUBLE_maximum", (x, y), lambda a, b: np.maximum(a, b)),
    Operator("min", simd("minmax"), "DOUBLE_minimum", (x,), lambda a: a.min(), kind="reduction"),
    Operator("remainder int32", simd("modulo"), "INT_remainder", (i32, j32), lambda a, b: a % b),
    Operator("sin", simd("trigonometric", "cpp"), "FLOAT_sin", (x32,), lambda a: np.sin(a)),
    Operator("cos", simd("trigonometric", "cpp"), "FLOAT_cos", (x32,), lambda a: np.cos(a)),
    Operator("arctan", simd("umath_fp"), "DOUBLE_arctan",
             (x,), lambda a: np.arctan(a), work="delegated"),
    Operator("log1p", simd("umath_fp"), "DOUBLE_log1p",
             (x,), lambda a: np.log1p(a), work="delegated"),
    Operator("negative", simd("unary"), "DOUBLE_negative", (x,), lambda a: -a),
    Operator("absolute complex", simd("unary_complex"), "CDOUBLE_absolute",
             (z,), lambda a: np.abs(a)),
    Operator("sqrt", simd("unary_fp"), "DOUBLE_sqrt", (x,), lambda a: np.sqrt(a)),
    Operator("floor", simd("unary_fp"), "DOUBLE_floor", (x,), lambda a: np.floor(a)),
    Operator("isnan", simd("unary_fp_le"), "DOUBLE_isnan", (gaps,), lambda a: np.isnan(a)),
    Operator("sign", umath("loops.c.src"), "DOUBLE_sign", (signed,), lambda a: np.sign(a)),
    Operator("conjugate", umath("loops.c.src"), "CDOUBLE_conjugate",
             (z,), lambda a: np.conjugate(a)),
    Operator("sum", umath("loops_utils.h.src"), "DOUBLE_pairwise_sum",
             (x,), lambda a: a.sum(), kind="reduction"),
    Operator("clip", umath("clip.cpp"), "DOUBLE_clip", (x,), lambda a: np.clip(a, 1.0, 2.0)),
    Operator("matmul int64", umath("matmul.c.src"), "LONG_matmul_inner_noblas",
             (whole, whole.copy()), np.matmul, numba=loops.matmul, kind="matmul", flops=2 * 96**3),
    Operator("matmul", umath("matmul.c.src"), "FLOAT_matmul_inner_matrixmatrix",
             (square, square.copy()), np.matmul, numba=loops.matmul, kind="matmul",
             work="delegated", flops=2 * 256**3),
    Operator("dot", "numpy/_core/src/common/cblasfuncs.c", "cblas_matrixproduct",
             (square, square.copy()), np.dot, numba=loops.matmul, kind="matmul", work="delegated",
             flops=2 * 256**3),
    Operator("equal bytes", umath("string_ufuncs.cpp"), "string_comparison_loop",
             (words, other_words), lambda a, b: a.view("S16")[:, 0] == b.view("S16")[:, 0],
             numba=loops.equal_rows),
    Operator("gcd", MATH + "npy_math_internal.h.src", "npy_gcd",
             (i32, j32), lambda a, b: np.gcd(a, b)),
    Operator("spacing", MATH + "ieee754.c.src", "npy_spacing",
             (x,), lambda a: np.spacing(a),
             numba=lambda a: (a.view(np.int64) + 1).view(np.float64) - a),
    Operator("argmax", core("argfunc.dispatch.c.src"), "DOUBLE_argmax",
             (x,), lambda a: a.argmax(), kind="reduction"),
    Operator("bincount", core("compiled_base.c"), "arr_bincount",
             (i64,), lambda a: np.bincount(a), kind="reduction"),
    Operator("interp", core("compiled_base.c"), "arr_interp",
             (y, grid, grid**2), lambda a, b, c: np.interp(a, b, c)),
    Operator("packbits", core("compiled_base.c"), "pack_bits",
             (p,), np.packbits, numba=loops.pack_bits),
    Operator("take", core("item_selection.c"), "PyArray_TakeFrom",
             (x, index), lambda a, b: a.take(b), kind="gather"),
    Operator("nonzero", core("item_selection.c"), "PyArray_Nonzero",
             (p,), lambda a: a.nonzero()[0], kind="gather"),
    Operator("boolean index", core("mapping.c"), "array_boolean_subscript",
             (x, mask), lambda a, b: a[b], kind="gather"),
    Operator("astype", core("lowlevel_strided_loops.c.src"),
             "_aligned_contig_cast_double_to_float",
             (x,), lambda a: a.astype(np.float32)),
    Operator("transposed copy", core("lowlevel_strided_loops.c.src"),
             "_aligned_strided_to_contig_size4",
             (square,), lambda a: a.T.copy(), kind="gather"),
    Operator("where", core("multiarraymodule.c"), "PyArray_Where",
             (x, y, mask), lambda a, b, c: np.where(c, a, b)),
    Operator("einsum", core("einsum_sumprod.c.src"),
             "double_sum_of_products_contig_contig_outstride0_two",
             (x, y), lambda a, b: np.einsum("i,i", a, b), numba=loops.inner, kind="reduction",
             flops=2 * len(x)),
    Operator("correlate", core("arraytypes.c.src"), "small_correlate",
             (x, taps), np.correlate, numba=loops.correlate, kind="convolution", flops=10 * len(x)),
    Operator("dot int64", core("arraytypes.c.src"), "LONG_dot",
             (i64, index), np.dot, numba=loops.inner, kind="reduction", flops=2 * len(x)),
    Operator("seconds to days", core("dtype_transfer.c"), "_strided_to_strided_datetime_cast",
             (seconds,), lambda a: a.view("M8[s]").astype("M8[D]").view("int64"),
             numba=lambda a: a // 86_400),
    Operator("days to years", core("datetime.c"), "NpyDatetime_ConvertDatetime64ToDatetimeStruct",
             (days,), lambda a: a.view("M8[D]").astype("M8[Y]").view("int64"),
             numba=lambda a: (4 * a + 2) // 1461),
    Operator("is_busday", core("datetime_busday.c"), "is_business_day",
             (days,), lambda a: np.is_busday(a.view("M8[D]")), numba=lambda a: (a + 3) % 7 < 5),
    Operator("unique_values", core("unique.cpp"), "unique_numeric",
             (i64,), np.unique_values, numba=loops.distinct, kind="reduction", agree=np.sort),
    Operator("searchsorted", sorts("binsearch"), "binsearch",
             (y, grid), lambda a, b: np.searchsorted(b, a), kind="sort"),
    Operator("stable sort uint16", sorts("radixsort"), "radixsort0",
             (u16,), lambda a: np.sort(a, kind="stable"), numba=loops.counting_sort, kind="sort"),
    Operator("stable sort", sorts("timsort"), "timsort_",
             (x,), lambda a: np.sort(a, kind="stable"), numba=loops.stable_sort, kind="sort"),
    Operator("sort uint8", sorts("quicksort"), "quicksort_",
             (u8,), np.sort, numba=loops.counting_sort, kind="sort"),
    Operator("partition uint8", sorts("selection"), "introselect_",
             (u8,), lambda a: np.partition(a, len(a) // 2), kind="selection", agree=middle),
    Operator("sort", sorts("x86_simd_qsort.dispatch"), "QSort",
             (x,), lambda a: np.sort(a), kind="sort", work="delegated"),
    Operator("partition", sorts("x86_simd_qsort.dispatch"), "QSelect",
             (x,), lambda a: np.partition(a, len(a) // 2), kind="selection", work="delegated",
             agree=middle),
    Operator("argsort", sorts("x86_simd_argsort.dispatch"), "ArgQSort",
             (x,), lambda a: np.argsort(a), kind="sort", work="delegated"),
    Operator("sort uint16", sorts("x86_simd_qsort_16bit.dispatch"), "QSort",
             (u16,), np.sort, numba=loops.counting_sort, kind="sort", work="delegated"),
    Operator("det", "numpy/linalg/umath_linalg.cpp", "det",
             (small,), np.linalg.det, numba=loops.determinants, kind="reduction", work="delegated",
             flops=14 * len(small)),
    Operator("var", "numpy/_core/_methods.py", "_var",
             (x,), lambda a: a.var(), kind="reduction", work="python", flops=4 * len(x)),
    Operator("cross", "numpy/_core/numeric.py", "cross",
             (rows, other_rows), lambda a, b: np.cross(a, b), work="python", flops=3 * rows.size),
    Operator("norm", "numpy/linalg/_linalg.py", "norm",
             (rows,), lambda a: np.linalg.norm(a, axis=1), numba=loops.norms, kind="reduction",
             work="python", flops=2 * rows.size),
    Operator("diff", LIB + "_function_base_impl.py", "diff",
             (x,), lambda a: np.diff(a), work="python"),
    Operator("histogram", LIB + "_histograms_impl.py", "histogram",
             (x,), lambda a: np.histogram(a, 64)[0], kind="reduction", work="python"),
    Operator("isin", LIB + "_arraysetops_impl.py", "_isin",
             (index, i64[:64].copy()), np.isin, numba=loops.members, kind="gather", work="python"),
    Operator("nansum", LIB + "_nanfunctions_impl.py", "nansum",
             (gaps,), lambda a: np.nansum(a), kind="reduction", work="python"),
    Operator("nan_to_num", LIB + "_type_check_impl.py", "nan_to_num",
             (gaps,), lambda a: np.nan_to_num(a), work="python"),
    Operator("polyval", LIB + "_polynomial_impl.py", "polyval",
             (x, taps), lambda a, b: np.polyval(b, a), numba=loops.polynomial, work="python",
             flops=10 * len(x)),
    Operator("pad", LIB + "_arraypad_impl.py", "pad",
             (x,), lambda a: np.pad(a, 8), numba=loops.padded, kind="gather", work="python"),
]
# fmt: on
