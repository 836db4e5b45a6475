"""The element type that a PyTorch operator gives."""

from __future__ import annotations

from collections.abc import Sequence

from perfmodel.cost.aten import names as ops
from perfmodel.cost.aten.arguments import Arguments
from perfmodel.cost.dtypes import dtype_bits
from perfmodel.cost.values import Value, names, tensors

SCALAR_TYPES: dict[int | None, str] = {  # by their numbers in c10::ScalarType
    **dict(enumerate(["uint8", "int8", "int16", "int32", "int64"])),
    5: "float16",
    6: "float32",
    7: "float64",
    9: "complex64",
    10: "complex128",
    11: "bool",
    12: "int8",  # these three are quantised
    13: "uint8",
    14: "int32",
    15: "bfloat16",
    23: "float8_e5m2",
    24: "float8_e4m3fn",
}
_DTYPE_POSITION = {
    **dict.fromkeys(names("_to_copy convert_element_type zeros ones empty rand randn"), 1),
    **dict.fromkeys(names("zeros_like ones_like empty_like scalar_tensor"), 1),
    **dict.fromkeys(names("full full_like new_zeros new_ones softmax log_softmax"), 2),
    "new_full": 3,
    "sum": -1,
    "mean": -1,
}
_FIXED_DTYPES = {
    **dict.fromkeys(ops.TO_BOOL | names("any all isin"), "bool"),
    **dict.fromkeys(names("argmax argmin argsort count_nonzero one_hot multinomial"), "int64"),
    "_int_mm": "int32",
    "dequantize": "float32",
}
_COMPLEX_OF = {"float16": "complex32", "float32": "complex64", "float64": "complex128"}
_REAL_OF = {complex_: real for real, complex_ in _COMPLEX_OF.items()}
_BOOL, _INTEGER, _FLOAT, _COMPLEX = range(4)


def _category(dtype: str) -> int:
    if dtype == "bool":
        return _BOOL
    if "int" in dtype:
        return _INTEGER
    return _COMPLEX if "complex" in dtype else _FLOAT


def _wider(first: str, second: str) -> str:
    if _category(first) != _category(second):
        return max(first, second, key=_category)
    if {first, second} == {"float16", "bfloat16"}:
        return "float32"
    if {first, second} == {"uint8", "int8"}:
        return "int16"
    return max(first, second, key=lambda dtype: dtype_bits(dtype) or 0)


def promoted(values: Sequence[Value]) -> str | None:
    """PyTorch's type promotion.

    A number, or a tensor without axes, decides only if it is of a higher category than the rest.
    """
    widest: dict[str, str | None] = {"with axes": None, "without axes": None, "number": None}
    for value in values:
        dtype = value.dtype
        if value.form == "scalar":
            group = "number"
            dtype = "float32" if dtype == "float64" else dtype or "int64"
        elif value.form == "tensor":
            group = "without axes" if value.shape == () else "with axes"
        else:
            continue
        if dtype is None:
            return None
        widest[group] = _wider(widest[group] or dtype, dtype)
    return max((dtype for dtype in widest.values() if dtype), key=_category, default=None)


def is_elementwise(name: str, args: Arguments) -> bool:
    """``max`` and ``min`` are elementwise when given two tensors."""
    if name in ("max", "min"):
        return len(args) > 1 and args[1].form == "tensor"
    return name in ops.ELEMENTWISE


def _elementwise_dtype(name: str, args: Arguments) -> str | None:
    if name == "where":
        dtype = promoted(args[1:])
    elif name in ("masked_fill", "dropout"):
        dtype = promoted(args[:1])
    else:
        dtype = promoted(args[:2])
    rounds = name == "div" and len(args) > 2 and args[2].constant in ("floor", "trunc")
    if dtype and name in ops.TO_FLOAT and _category(dtype) < _FLOAT and not rounds:
        return "float32"
    return dtype


def _cast_dtype(args: Arguments) -> str | None:
    if args[1].form == "tensor":
        return args[1].dtype
    has_device_first = args[1].form == "other" and len(args) > 5
    chosen = args[2] if has_device_first else args[1]
    return args[0].dtype if chosen.form == "none" else SCALAR_TYPES.get(chosen.integer)


def result_dtype(name: str, args: Arguments) -> str | None:
    """The element type of the first result."""
    if name in _FIXED_DTYPES:
        return _FIXED_DTYPES[name]
    if name.startswith("quantize_per"):
        return SCALAR_TYPES.get(args[1 if name.endswith("dynamic") else -1].integer)
    if name in ("_fft_r2c", "complex", "polar"):
        return _COMPLEX_OF.get(args[0].dtype or "")
    if name in ("_fft_c2r", "angle", "abs") and args[0].dtype in _REAL_OF:
        return _REAL_OF[args[0].dtype]
    if is_elementwise(name, args):
        return _elementwise_dtype(name, args)
    if name in ("to", "type_as"):
        return _cast_dtype(args)
    position = _DTYPE_POSITION.get(name)
    if position and len(args) > abs(position) and args[position].form == "scalar":
        return SCALAR_TYPES.get(args[position].integer)
    if name == "arange":
        return args[-1].dtype if args[-1].form == "tensor" else promoted(args[:-4])
    if name in ("cat", "stack") and args[0].items:
        return promoted(args[0].items)
    first = next(tensors(args), None)
    if name in ("sum", "prod", "cumsum", "cumprod") and first and first.dtype:
        return "int64" if _category(first.dtype) < _FLOAT else first.dtype
    return first.dtype if first else "float32"
