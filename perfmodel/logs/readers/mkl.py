"""oneMKL's verbose mode: ``MKL_VERBOSE SGEMM(N,N,2048,1,2048,…) 984.59us CNR:OFF …``.

MKL is column-major, so ``C = A·B`` is stored as the row-major ``Cᵀ = Bᵀ·Aᵀ``. The table shows the
latter, which is the product that a caller such as PyTorch or NumPy asked for.
"""

from __future__ import annotations

import re
from typing import NamedTuple

import pyarrow.compute as pc

from perfmodel.cost.dtypes import is_complex
from perfmodel.cost.formulas import elements, fft_flops, tensor_bytes, total
from perfmodel.logs import bulk
from perfmodel.logs.lines import DECIMAL, LineParser, decimal
from perfmodel.logs.products import known_dtype, operands, product
from perfmodel.logs.work import Work, path_name
from perfmodel.units import SECONDS_IN

_CALL = re.compile(rf"MKL_VERBOSE:? +([\w:]+\(.*\)) +({DECIMAL}) ?([mµun]?s)\b")
_DESCRIPTION = re.compile(r"[\w:]+\([^ ]*")
_IN_A_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_POINTER = re.compile(r"\b0x[0-9a-fA-F]+|\b[0-9A-F]{16}\b|\(nil\)")
_BANNER = re.compile(r"MKL_VERBOSE:? +(?:Intel|oneMKL|Detected|GPU)")
_PROCESSOR = re.compile(r"architecture (.{1,400}?), (?:Lnx|Win|Mac|OSX) ([\d.]+GHz)")
_THREADS = re.compile(r" NThr:(\d{1,5})\b")
_START_OF_A_CALL = re.compile(r"MKL_VERBOSE:? +(?:[A-Z][A-Z0-9_]*(?:\(|$)|oneapi::|$)")
_TYPES = {"S": "f32", "D": "f64", "C": "c64", "Z": "c128", "H": "f16"}
_MIXED = re.compile(r"GEMM_(BF16|F16|[SU]8|S16)(BF16|F16|[SU]8|S16)([FS]32)(\w*)")
# Precision, real or complex, direction, placement; each axis, perhaps with strides; the batch.
_FFT = re.compile(r"([sd])([rc])[fb][io](\d{1,18}(?::-?\d+)*(?:x\d{1,18}(?::-?\d+)*)*)(.*)")
_FFT_BATCH = re.compile(r"(?:[*v](\d{1,18})(?::-?\d+)*)?")
_GEMM_VARIANTS = ("", "3M", "_COMPUTE", "_BATCH_STRIDED")
_TRANSPOSED = ("T", "C")
# For each element of a vector routine: how often one is read or written, and the operations.
_VECTOR_PASSES = {"AXPY": 3, "AXPBY": 3, "SCAL": 2, "COPY": 2, "SWAP": 4, "NRM2": 1, "ASUM": 1}
_VECTOR_FLOPS = {"AXPY": 2, "AXPBY": 3, "SCAL": 1, "COPY": 0, "SWAP": 0, "NRM2": 2, "ASUM": 1}
_COMPLEX_VECTOR_FLOPS = _VECTOR_FLOPS | {"AXPY": 8, "AXPBY": 14, "SCAL": 6, "NRM2": 4, "ASUM": 2}


class _Call(NamedTuple):
    """A routine's name and arguments, with the one-letter ones and the whole numbers picked out."""

    name: str
    arguments: list[str]
    flags: list[str]
    sizes: list[int]


def _parsed(description: str) -> _Call:
    name, _, listed = description.removesuffix(")").partition("(")
    arguments = [argument.strip() for argument in listed.split(",")]
    flags = [text.upper() for text in arguments if len(text) == 1 and text.isalpha()]
    sizes = [int(text) for text in arguments if re.fullmatch(r"-?\d{1,18}", text)]
    return _Call(name, arguments, flags, sizes)


def _gemm(call: _Call, variant: str, dtypes: list[str]) -> Work | None:
    """``variant`` is what follows GEMM in the name, and ``dtypes`` are those of A, B and C."""
    if variant not in _GEMM_VARIANTS or len(call.flags) < 2 or len(call.sizes) < 3:
        return None
    n, m, k = call.sizes[:3]  # as row-major: B is the left operand, and A the right
    left_count = right_count = 1
    if variant == "_BATCH_STRIDED":
        if len(call.sizes) != 10:
            return None
        # Each matrix has a leading dimension and a stride. One with a stride of 0 is shared.
        _, stride_a, _, stride_b, _, _, batch = call.sizes[3:]
        if stride_a:
            right_count = batch
        if stride_b or not stride_a:
            left_count = batch
    left, right = operands(m, n, k, left=left_count, right=right_count)
    dtype_a, dtype_b, dtype_c = dtypes
    work = product(call.name, left, right, [dtype_b, dtype_a, dtype_c])
    if variant == "3M" and work.flops:  # three real products in place of four
        work = work._replace(matrix_flops=work.flops * 3 // 4, flops=work.flops * 3 // 4)
    flag_a, flag_b = call.flags[:2]
    path = path_name(call.name, transa=flag_b in _TRANSPOSED, transb=flag_a in _TRANSPOSED)
    return work._replace(code_path=path)


def _vector_routine(name: str, routine: str, length: int, dtype: str) -> Work:
    passes = _VECTOR_PASSES[routine]
    flops = _COMPLEX_VECTOR_FLOPS if is_complex(dtype) else _VECTOR_FLOPS
    return Work(
        operator=name,
        kind="reduction" if passes == 1 else "elementwise",
        dtype=known_dtype(dtype),
        shape=str(length),
        matrix_flops=0,
        flops=flops[routine] * length,
        bytes=tensor_bytes((passes, length), dtype),
    )


def _costed(call: _Call, routine: str, dtype: str) -> Work | None:
    """The work of a routine of one type. ``routine`` lacks the letter of that type."""
    name, _, flags, sizes = call
    dtypes = [dtype, dtype, dtype]
    if routine.startswith("GEMM"):
        return _gemm(call, routine.removeprefix("GEMM"), dtypes)
    if routine == "GEMV" and flags and len(sizes) >= 2:
        rows, columns = sizes[:2]
        is_transposed = flags[0] in _TRANSPOSED
        k, n = (rows, columns) if is_transposed else (columns, rows)
        work = product(name, (1, k), (k, n), dtypes)
        return work._replace(code_path=path_name(name, transb=is_transposed))
    if routine in ("DOT", "DOTU", "DOTC") and sizes:
        return product(name, (1, sizes[0]), (sizes[0], 1), dtypes)
    if routine == "GER" and len(sizes) >= 2:
        return product(name, (sizes[1], 1), (1, sizes[0]), dtypes)
    if routine in _VECTOR_PASSES and sizes:
        return _vector_routine(name, routine, sizes[0], dtype)
    return None


def _fft(call: _Call) -> Work:
    """``srfo100x200*3`` is 3 forward transforms of 100 × 200 real float32 points, out of place."""
    work = Work(call.name, "fft", dtype="", shape=call.arguments[0], matrix_flops=0)
    found = _FFT.fullmatch(call.arguments[0])
    repeats = _FFT_BATCH.fullmatch(found[4]) if found else None
    if found is None or repeats is None:
        return work
    real, complex_ = ("f32", "c64") if found[1] == "s" else ("f64", "c128")
    batch = int(repeats[1] or 1)
    axes = [int(axis.partition(":")[0]) for axis in found[3].split("x")]
    signal = (batch, *axes)
    if found[2] == "r":  # half of the spectrum mirrors the rest, and is not stored
        dtype, spectrum = real, (*signal[:-1], axes[-1] // 2 + 1)
    else:
        dtype, spectrum = complex_, signal
    return work._replace(
        dtype=known_dtype(dtype),
        flops=fft_flops(elements(signal), elements(axes)),
        bytes=total([tensor_bytes(signal, dtype), tensor_bytes(spectrum, complex_)]),
    )


def _uncosted(call: _Call, routine: str, dtype: str) -> Work:
    if routine == "FFT":
        return _fft(call)
    if "_PACK" in routine:
        kind = "reorder"
    elif re.search("GEM[MV]", routine):
        kind = "matmul"
    else:
        kind = "other"
    shape = "x".join(map(str, call.sizes)) or "?"
    return Work(call.name, kind, known_dtype(dtype), shape)


class Parser(LineParser):
    """Reads ``MKL_VERBOSE=1``."""

    marker = re.compile(r"MKL_VERBOSE:? ")
    hint = "MKL_VERBOSE"
    openings = ("MKL_V",)

    def take(self, record: str) -> bool:
        if _BANNER.match(record):
            if processor := _PROCESSOR.search(record):
                self.records.hardware = f"{processor[1].partition(' with ')[0]}, {processor[2]}"
            return True
        call = _CALL.match(record)
        if call is None:  # prose that mentions the variable is no record
            return not _START_OF_A_CALL.match(record)
        self._count_threads(record)
        description, time, unit = call.groups()
        device = "gpu" if "GPU" in record[call.end() :] else "cpu"
        number = self.number(_POINTER.sub("*", description), device)
        return self.add(number, decimal(time) * SECONDS_IN[unit])

    def _count_threads(self, text: str) -> None:
        """Keep the most that any call could use."""
        for count in set(_THREADS.findall(text)):
            self.records.size["threads"] = max(int(count), self.records.size.get("threads", 1))

    def _cpu_number(self, unclosed: str) -> int | None:
        is_plain = _DESCRIPTION.fullmatch(unclosed)
        return self.number(_POINTER.sub("*", f"{unclosed})"), "cpu") if is_plain else None

    def calls_at_once(self, text: str) -> bulk.Calls:
        records = bulk.cut(bulk.lines_with(text, self.hint), "MKL_VERBOSE ")[1]
        is_banner = pc.match_substring_regex(records, "^(?:Intel|oneMKL)")
        if "GPU" in text or len(records) != text.count(self.hint):
            raise bulk.Irregular
        descriptions, rest = bulk.cut(records.filter(pc.invert(is_banner)), ") ")
        times = bulk.cut(rest, " ")[0]
        units = bulk.mapped(pc.ascii_ltrim(times, "0123456789."), _IN_A_SECOND.get)
        seconds = bulk.durations(pc.ascii_rtrim(times, "muns"), units)
        numbers = bulk.mapped(descriptions, self._cpu_number)
        for banner in records.filter(is_banner).to_pylist():
            self.take(f"MKL_VERBOSE {banner}")
        self._count_threads(text)
        return bulk.Calls(numbers, seconds)

    def work(self, description: str, *marks: str) -> Work | None:
        (device,) = marks
        call = _parsed(description)
        routine = call.name.upper().removeprefix("CBLAS_").removesuffix("_64")
        if mixed := _MIXED.fullmatch(routine):
            dtypes = [spelling.lower() for spelling in mixed.groups()[:3]]
            dtype = dtypes[1]
            work = _gemm(call, mixed[4], dtypes)
        else:
            dtype = _TYPES.get(routine[:1], "")
            work = _costed(call, routine[1:], dtype) if dtype else None
        if work is None:
            work = _uncosted(call, routine, dtype)
        return work._replace(implementation=call.name, library="mkl", device=device)
