"""Kernels for processors that may not be this one: compiled for them, and read as assembly."""

import platform

import llvmlite.binding as llvm
import pytest
from llvmlite import ir

from perfmodel.kernels.codegen.dtypes import PRECISIONS
from perfmodel.kernels.codegen.instructions import instruction_for
from perfmodel.kernels.codegen.policy import isa_of
from perfmodel.kernels.codegen.vectors import I64, Code
from perfmodel.kernels.gemm import dot, tile

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs LLVM's x86 target")

TRIPLE = "x86_64-unknown-linux-gnu"
AVX2 = "+avx,+avx2,+fma"
AVX512 = AVX2 + ",+avx512f,+avx512bw,+avx512vl"


def assembly(kernel, cpu, features, sums, **options):
    module = ir.Module()
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), [I64]), "kernel")
    builder = ir.IRBuilder(function.append_basic_block())
    kernel.emit(Code(builder, isa_of(TRIPLE, cpu, features), sums), function.args[0], **options)
    builder.ret_void()
    target = llvm.Target.from_triple(TRIPLE).create_target_machine(cpu, features)
    parsed = llvm.parse_assembly(str(module))
    parsed.verify()
    return target.emit_assembly(parsed)


@pytest.mark.parametrize(
    "cpu, features, dtype, mnemonic, register",
    [
        ("cascadelake", AVX512 + ",+avx512vnni", "int8", "vpdpbusd", "zmm"),
        ("alderlake", AVX2 + ",+avxvnni", "int8", "{vex}\tvpdpbusd", "ymm"),
        ("znver4", AVX512 + ",+avx512bf16", "bfloat16", "vdpbf16ps", "zmm"),
        ("skylake-avx512", AVX512, "int8", "vpmaddwd", "zmm"),
        ("skylake-avx512", AVX512, "bfloat16", "vfmadd", "zmm"),
        ("haswell", AVX2, "int8", "vpmaddwd", "ymm"),
        ("haswell", AVX2, "float16", "vcvtph2ps", "ymm"),
        ("x86-64", "", "float16", "mulps", "xmm"),
    ],
)
def test_each_processor_gets_its_own_instruction(cpu, features, dtype, mnemonic, register):
    precision = PRECISIONS[dtype]
    instruction = instruction_for(precision, isa_of(TRIPLE, cpu, features))
    tiles = tile.TileForm(instruction, height=1, vectors=2, source=precision.b, stream_into=1)
    dots = dot.DotForm(instruction, precision.b, height=8, width=2, ahead=0, stagger=0)
    for kernel, form in (tile.multiply_tile, tiles), (dot.multiply_rows, dots):
        code = assembly(kernel, cpu, features, precision.sums, form=form)
        assert any(mnemonic in line and register in line for line in code.splitlines())
        assert "call" not in code  # numba links no library that could convert a float16
