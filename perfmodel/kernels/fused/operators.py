"""What each elementwise operator of PyTorch and of XLA computes, in primitive steps.

An operator's arguments arrive as terms of the type that it computes in, or as None or a string.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from perfmodel.kernels.fused.program import Operand, Term

Rule = Callable[..., Term]
_MULTIPLIED_OUT = 8  # the largest whole exponent that becomes multiplications


def _primitive(function: str) -> Rule:
    return lambda x, *others: x.apply(function, *others)


exp = _primitive("exp")
expm1 = _primitive("expm1")
log = _primitive("log")
log1p = _primitive("log1p")
sqrt = _primitive("sqrt")
tanh = _primitive("tanh")
erfc = _primitive("erfc")
trunc = _primitive("trunc")
maximum = _primitive("maximum")
minimum = _primitive("minimum")
equal = _primitive("equal")
differs = _primitive("not_equal")


def _multiplied_out(x: Term, exponent: int) -> Term:
    """``x ** exponent`` by repeated squaring."""
    result = None
    while exponent:
        if exponent % 2:
            result = x if result is None else result * x
        exponent //= 2
        if exponent:
            x = x * x
    return x.like(1) if result is None else result


def power(x: Term, y: Term) -> Term:
    """A known small exponent needs no call."""
    exponent = y.constant
    if not x.is_float:
        if exponent is None or exponent % 1 != 0:
            raise NotImplementedError("with a variable exponent on integers")
        if exponent < 0:
            raise NotImplementedError("with a negative exponent on integers")
        return _multiplied_out(x, int(exponent))
    if exponent is None or exponent % 1 != 0 or abs(exponent) > _MULTIPLIED_OUT:
        return x.apply("power", y)
    product = _multiplied_out(x, abs(int(exponent)))
    return 1 / product if exponent < 0 else product


def _torch_power(x: Term, y: Term) -> Term:
    if y.constant == 0.5:
        return sqrt(x)
    if y.constant == -0.5:
        return 1 / sqrt(x)
    return power(x, y)


def _scaled(x: Term, factor: Term | None) -> Term:
    return x if factor is None or factor.constant == 1 else x * factor


def _truncated(x: Term, y: Term) -> Term:
    return trunc(x / y) if x.is_float else x.apply("quotient", y)


def _fmod(x: Term, y: Term) -> Term:
    return x.apply("fmod" if x.is_float else "residue", y)


def _overshoots(rest: Term, y: Term) -> Term:
    return differs(rest, 0) & ((rest < 0) ^ (y < 0))


def _remainder(x: Term, y: Term) -> Term:
    """With the divisor's sign."""
    rest = _fmod(x, y)
    return _overshoots(rest, y).choose(rest + y, rest)


def _floor_divide(x: Term, y: Term) -> Term:
    rest = _fmod(x, y)
    whole = ((x - rest) / y).apply("rint") if x.is_float else _truncated(x, y)
    whole = _overshoots(rest, y).choose(whole - 1, whole)
    return equal(y, 0).choose(x / y, whole) if x.is_float else whole


def _divide(x: Term, y: Term, mode: str | None = None) -> Term:
    if mode == "floor":
        return _floor_divide(x, y)
    if mode == "trunc":
        return _truncated(x, y)
    return x / y


def _clamp(x: Term, low: Operand | None = None, high: Operand | None = None) -> Term:
    x = x if low is None else maximum(x, low)
    return x if high is None else minimum(x, high)


def _sigmoid(x: Term) -> Term:
    return 1 / (1 + exp(-x))


def _gelu(x: Term, approximate: str = "none") -> Term:
    if approximate == "tanh":
        return 0.5 * x * (1 + tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * (x * x * x))))
    return 0.5 * x * erfc(x * -math.sqrt(0.5))


def _softplus(x: Term, beta: Operand = 1, threshold: Operand = 20) -> Term:
    return (x * beta > threshold).choose(x, log1p(exp(x * beta)) / beta)


def _elu(x: Term, alpha: Operand = 1, scale: Operand = 1, input_scale: Operand = 1) -> Term:
    return (x > 0).choose(x * scale, expm1(x * input_scale) * alpha * scale)


def _whole(function: str) -> Rule:
    return lambda x: x.apply(function) if x.is_float else x


def _is_infinite(x: Term) -> Term:
    return equal(abs(x), math.inf) if x.is_float else differs(x, x)


def _is_finite(x: Term) -> Term:
    return abs(x) < math.inf if x.is_float else equal(x, x)


def _nan_to_num(
    x: Term, nan: Operand | None = None, high: Operand | None = None, low: Operand | None = None
) -> Term:
    largest = float(np.finfo(x.dtype if x.is_float else "float32").max)
    nan = 0 if nan is None else nan
    high = largest if high is None else high
    low = -largest if low is None else low
    ends = (x > 0).choose(x.like(high), low)
    return differs(x, x).choose(x.like(nan), _is_infinite(x).choose(ends, x))


def _round_half_away_from_zero(x: Term) -> Term:
    whole = trunc(x)
    return (abs(x - whole) >= 0.5).choose(whole + x.like(1).apply("copysign", x), whole)


def _shift_right_arithmetic(x: Term, y: Term) -> Term:
    signed = x.dtype.removeprefix("u")
    return x.to(signed).apply("right_shift", y).to(x.dtype)


def _log_add_exp(x: Term, y: Term) -> Term:
    return equal(x, y).choose(x + math.log(2), maximum(x, y) + log1p(exp(-abs(x - y))))


def _shift_right_logical(x: Term, y: Term) -> Term:
    unsigned = x.dtype if x.dtype.startswith("u") else f"u{x.dtype}"
    return x.to(unsigned).apply("right_shift", y).to(x.dtype)


def _table(rules: dict[str, Rule | str]) -> dict[str, Rule]:
    """A key may hold several names, and a string stands for the primitive of that name."""
    return {
        name: _primitive(rule) if isinstance(rule, str) else rule
        for key, rule in rules.items()
        for name in key.split()
    }


def _same_names(names: str) -> dict[str, Rule | str]:
    """Operators that are called what their primitives are."""
    return {name: name for name in names.split()}


_SHARED: dict[str, Rule | str] = {
    **_same_names("sqrt log tanh tan sinh cosh erf erfc maximum minimum"),
    **{
        f"a{name} arc{name}": f"arc{name}"
        for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")
    },
    **{name: _whole(name) for name in ("floor", "ceil")},
    "abs absolute": "absolute",
    "rsqrt": lambda x: 1 / sqrt(x),
    "square": lambda x: x * x,
    "lgamma": "gammaln",
}
COMPARISONS = {
    "eq": "equal",
    "ne": "not_equal",
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
}

XLA = _table(
    {
        **_SHARED,
        **_same_names("add subtract multiply cbrt"),
        "sine": "sin",
        "cosine": "cos",
        "exponential": "exp",
        "exponential_minus_one": "expm1",
        "log_plus_one": "log1p",
        "negate": "negative",
        "round_nearest_even": "rint",
        "not": "invert",
        "and": "bitwise_and",
        "or": "bitwise_or",
        "xor": "bitwise_xor",
        "shift_left": "left_shift",
        "power": power,
        "remainder": _fmod,
        "logistic": _sigmoid,
        "is_finite": _is_finite,
        "is_inf": _is_infinite,
        "divide": lambda x, y: x / y if x.is_float else _truncated(x, y),
        "shift_right_arithmetic": _shift_right_arithmetic,
        "shift_right_logical": _shift_right_logical,
        "clamp": lambda low, x, high: _clamp(x, low, high),
        "select": lambda test, x, y: test.choose(x, y),
        "sign": lambda x: (x > 0).choose(x.like(1), (x < 0).choose(-1, x)),
        "round_nearest_afz": _round_half_away_from_zero,
        "convert copy": lambda x: x,
    }
)

ATEN = _table(
    {
        **_SHARED,
        **COMPARISONS,
        **_same_names("sin cos exp exp2 expm1 log2 log10 log1p hypot copysign"),
        **_same_names("greater greater_equal less less_equal not_equal"),
        **{f"bitwise_{name} __{name}__": f"bitwise_{name}" for name in ("and", "or", "xor")},
        "mul multiply": "multiply",
        "neg negative": "negative",
        "bitwise_not": "invert",
        "special_erf": "erf",
        "max clamp_min": "maximum",
        "min clamp_max": "minimum",
        "round": _whole("rint"),
        "trunc fix": _whole("trunc"),
        "bitwise_left_shift __lshift__": "left_shift",
        "bitwise_right_shift __rshift__": "right_shift",
        "div divide true_divide": _divide,
        "floor_divide floordiv": _floor_divide,
        "remainder": _remainder,
        "fmod": _fmod,
        "pow": _torch_power,
        "clamp clip hardtanh": _clamp,
        "sigmoid special_expit": _sigmoid,
        "gelu": _gelu,
        "softplus": _softplus,
        "elu": _elu,
        "nan_to_num": _nan_to_num,
        "logaddexp": _log_add_exp,
        "isinf": _is_infinite,
        "isfinite": _is_finite,
        "add": lambda x, y, alpha=None: x + _scaled(y, alpha),
        "sub subtract": lambda x, y, alpha=None: x - _scaled(y, alpha),
        "rsub": lambda x, y, alpha=None: y - _scaled(x, alpha),
        "addcmul": lambda x, y, z, value=None: x + _scaled(y, value) * z,
        "addcdiv": lambda x, y, z, value=None: x + _scaled(y, value) / z,
        "lerp": lambda x, y, w: (abs(w) < 0.5).choose(x + w * (y - x), y - (y - x) * (1 - w)),
        "reciprocal": lambda x: 1 / x,
        "frac": lambda x: x - trunc(x),
        "sign sgn": lambda x: (x > 0).choose(x.like(1), (x < 0).choose(x.like(-1), 0)),
        "fmax": lambda x, y: differs(x, x).choose(y, (y > x).choose(y, x)),
        "fmin": lambda x, y: differs(x, x).choose(y, (y < x).choose(y, x)),
        "isnan": lambda x: differs(x, x),
        "logical_and": lambda x, y: x.to("bool") & y.to("bool"),
        "logical_or": lambda x, y: x.to("bool") | y.to("bool"),
        "logical_xor": lambda x, y: x.to("bool") ^ y.to("bool"),
        "logical_not __not__": lambda x: equal(x, 0),
        "where": lambda test, x, y: test.choose(x, y),
        "masked_fill": lambda x, test, value: test.choose(value, x),
        "relu": lambda x: maximum(x, 0),
        "relu6": lambda x: _clamp(x, 0, 6),
        "leaky_relu": lambda x, slope=0.01: (x > 0).choose(x, x * slope),
        "threshold": lambda x, limit, value: (x <= limit).choose(value, x),
        "selu": lambda x: _elu(x, 1.6732632423543772, 1.0507009873554805),
        "celu": lambda x, alpha: _elu(x, alpha, 1, 1 / alpha),
        "silu": lambda x: x / (1 + exp(-x)),
        "mish": lambda x: x * tanh(log1p(exp(x))),
        "hardsigmoid": lambda x: _clamp(x + 3, 0, 6) / 6,
        "hardswish": lambda x: x * _clamp(x + 3, 0, 6) / 6,
        "log_sigmoid": lambda x: minimum(x, 0) - log1p(exp(-abs(x))),
        "xlogy": lambda x, y: (equal(x, 0) & equal(y, y)).choose(0, x * log(y)),
        "deg2rad": lambda x: x * (math.pi / 180),
        "rad2deg": lambda x: x * (180 / math.pi),
        "threshold_backward": lambda gradient, x, limit: (x <= limit).choose(0, gradient),
        "tanh_backward": lambda gradient, y: gradient * (1 - y * y),
        "sigmoid_backward": lambda gradient, y: gradient * (1 - y) * y,
    }
)
