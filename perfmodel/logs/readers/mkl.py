"""oneMKL's verbose mode: ``MKL_VERBOSE SGEMM(N,N,2048,1,2048,…) 984.59us CNR:OFF …``.

MKL is column-major, so ``C = A·B`` is stored as the row-major ``Cᵀ = Bᵀ·Aᵀ``. The table shows the latter, which is
the product that a caller such as PyTorch or NumPy asked for.
"""

from __future__ import annotations

import re

from perfmodel.cost import tensor_bytes
from perfmodel.logs.lines import NUMBER, LineReader
from perfmodel.logs.products import known_dtype, operands, product
from perfmodel.logs.records import Work, path_name
from perfmodel.units import SECONDS_IN

_CALL = re.compile(rf"MKL_VERBOSE:? +([\w:]+\(.*\)) +({NUMBER}) ?([mµun]?s)\b")
_POINTER = re.compile(r"0x[0-9a-fA-F]+|\b[0-9A-F]{16}\b|\(nil\)")
_BANNER = re.compile(r"MKL_VERBOSE:? +(?:Intel|oneMKL|Detected|GPU)")
_TYPES = {"S": "f32", "D": "f64", "C": "c64", "Z": "c128", "H": "f16"}
_MIXED = re.compile(r"GEMM_(BF16|F16|[SU]8|S16)(BF16|F16|[SU]8|S16)([FS]32)(\w*)")
_VECTOR_PASSES = {"AXPY": 3, "AXPBY": 3, "SCAL": 2, "COPY": 2, "SWAP": 4, "NRM2": 1, "ASUM": 1}
_VECTOR_FLOPS = {"AXPY": 2, "AXPBY": 3, "SCAL": 1, "COPY": 0, "SWAP": 0, "NRM2": 2, "ASUM": 1}


def _gemm(
    name: str, variant: str, flags: list[str], sizes: list[int], dtypes: list[str]
) -> Work | None:
    """``variant`` is what follows GEMM in the name."""
    if variant not in ("", "3M", "_COMPUTE", "_BATCH_STRIDED") or len(flags) < 2 or len(sizes) < 3:
        return None
    batch = sizes[-1] if variant == "_BATCH_STRIDED" else 1
    counts = [batch, batch]
    if variant == "_BATCH_STRIDED":
        if (
            len(sizes) != 10
        ):  # m, n, k, then a leading dimension and a stride for each matrix, then the batch
            return None
        counts = [batch if sizes[6] or not sizes[4] else 1, batch if sizes[4] else 1]
    left, right = operands(sizes[1], sizes[0], sizes[2], *counts)
    work = product(name, left, right, [dtypes[1], dtypes[0], dtypes[2]])
    return work._replace(
        code_path=path_name(name, transa=flags[1] in "TC", transb=flags[0] in "TC")
    )


def _sized(name: str, routine: str, flags: list[str], sizes: list[int], dtype: str) -> Work | None:
    if routine.startswith("GEMM"):
        return _gemm(name, routine.removeprefix("GEMM"), flags, sizes, [dtype] * 3)
    if routine == "GEMV" and flags and len(sizes) >= 2:
        k, n = sizes[:2] if flags[0] in "TC" else sizes[1::-1]
        work = product(name, (1, k), (k, n), [dtype] * 3)
        return work._replace(code_path=path_name(name, transb=flags[0] in "TC"))
    if routine in ("DOT", "DOTU", "DOTC") and sizes:
        return product(name, (1, sizes[0]), (sizes[0], 1), [dtype] * 3)
    if routine == "GER" and len(sizes) >= 2:
        return product(name, (sizes[1], 1), (1, sizes[0]), [dtype] * 3)
    if routine in _VECTOR_PASSES and sizes:
        kind = "reduction" if _VECTOR_PASSES[routine] == 1 else "elementwise"
        moved, flops = (
            tensor_bytes((_VECTOR_PASSES[routine], sizes[0]), dtype),
            _VECTOR_FLOPS[routine] * sizes[0],
        )
        return Work(
            name, kind, known_dtype(dtype), str(sizes[0]), matrix_flops=0, flops=flops, bytes=moved
        )
    return None


class Mkl(LineReader):
    """Reads ``MKL_VERBOSE=1``."""

    marker = re.compile(r"MKL_VERBOSE:? ")
    hint = "MKL_VERBOSE"

    def take(self, record: str) -> bool:
        if _BANNER.match(record):
            if processor := re.search(
                r"architecture (.{1,400}?), (?:Lnx|Win|Mac|OSX) ([\d.]+GHz)", record
            ):
                self.records.hardware = f"{processor[1].partition(' with ')[0]}, {processor[2]}"
            return True
        call = _CALL.match(record)
        if call is None:  # prose that mentions the variable is no record
            return not re.match(r"MKL_VERBOSE:? +(?:[A-Z][A-Z0-9_]*(?:\(|$)|oneapi::|$)", record)
        number = self.number(
            _POINTER.sub("*", call[1]), "gpu" if "GPU" in record[call.end() :] else "cpu"
        )
        return self.add(number, float(call[2]) * SECONDS_IN[call[3]])

    def work(self, description: str, *marks: str) -> Work | None:
        name, _, listed = description[:-1].partition("(")
        arguments = [argument.strip() for argument in listed.split(",")]
        flags = [
            argument.upper() for argument in arguments if len(argument) == 1 and argument.isalpha()
        ]
        sizes = [int(argument) for argument in arguments if re.fullmatch(r"-?\d{1,18}", argument)]
        routine = name.upper().removeprefix("CBLAS_").removesuffix("_64")
        dtype = _TYPES.get(routine[:1], "")
        if mixed := _MIXED.fullmatch(routine):
            dtype = mixed[2].lower()
            work = _gemm(
                name, mixed[4], flags, sizes, [part.lower() for part in mixed.groups()[:3]]
            )
        else:
            work = _sized(name, routine[1:], flags, sizes, dtype) if dtype else None
        if work is None:
            kind = (
                "reorder"
                if "_PACK" in routine
                else "matmul"
                if re.search("GEM[MV]", routine)
                else "other"
            )
            shape = arguments[0] if routine == "FFT" else "x".join(map(str, sizes)) or "?"
            work = Work(
                name, kind, known_dtype(dtype), shape, matrix_flops=0 if routine == "FFT" else None
            )
        return work._replace(implementation=name, library="mkl", device=marks[0])
