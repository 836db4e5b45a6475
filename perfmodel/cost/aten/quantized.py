"""Products with quantised weights.

Weight-only operators take their weights as a tensor of packed bytes. Those of the ``quantized``
namespace hide them in an object, so the width of the result must tell their shape. That is not
enough for a convolution, whose window and groups stay unknown.
"""

from __future__ import annotations

from perfmodel.cost.aten.arguments import Arguments, Product
from perfmodel.cost.formulas import Shape, elements, matmul_flops
from perfmodel.cost.values import known, names, tensor

HIDDEN_WEIGHTS = {"quantized_linear": "int8", "quantized_linear_fp16": "float16"}
_INT4 = names("_weight_int4pack_mm _weight_int4pack_mm_for_cpu")
LINEAR = _INT4 | names("_weight_int8pack_mm _dyn_quant_matmul_4bit qlinear_pointwise")
LINEAR |= frozenset(HIDDEN_WEIGHTS)


def _outputs_and_dtype(
    name: str, args: Arguments, result: Shape | None
) -> tuple[int | None, str | None]:
    """The columns of the result, and the element type of the weights."""
    if name in HIDDEN_WEIGHTS:
        return known(result)[-1], HIDDEN_WEIGHTS[name]
    if name in _INT4:  # a scale and a zero for each group of each column
        return known(args[3].shape)[1], "int4"
    if name == "_dyn_quant_matmul_4bit":
        return args[4].integer, "int4"
    if name == "qlinear_pointwise":  # oneDNN's packed weights are inputs × outputs
        return known(args[3].shape)[-1], args[3].dtype
    return known(args[1].shape)[0], args[1].dtype


def linear(name: str, args: Arguments, result: Shape | None) -> Product:
    """An integer multiply-add counts as 2 FLOPs, and scaling as none."""
    *rows, depth = known(args[0].shape)
    columns, dtype = _outputs_and_dtype(name, args, result)
    sizes = (1, elements(rows), columns, depth)
    hidden = tensor((columns, depth), dtype) if name in HIDDEN_WEIGHTS else None
    return Product(
        shapes=[(*rows, columns)],
        matrix_flops=matmul_flops(*sizes),
        sizes=sizes,
        weight_dtype=dtype,
        hidden_weights=hidden,
    )
