"""exp, log, sin, tanh, erf and their relatives on whole vectors, within a few units in the last place.

LLVM would call the C library for each lane, which then takes most of a kernel's time. Each function here reduces its
argument to a short range, and sums a series there. The coefficients are computed, not tabulated.
"""

from __future__ import annotations

import functools
import math
from decimal import Context
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from perfmodel.kernels.codegen.lanes import Lanes

_LN2 = Fraction(Context(prec=50).ln(2))
_PI = Fraction("3.14159265358979323846264338327950288419716939937510582097494459")
_LARGEST_ANGLE = 2.0**19  # up to here, multiples of the 33-bit parts of π/2 are exact
_ERFC_CENTRE, _ERFC_END = 3.0, 28.0


class _Format(NamedTuple):
    """A floating-point type, and how many terms each series needs in it."""

    integer: str
    fraction_bits: int
    bias: int
    exp_terms: int
    log_terms: int
    sine_terms: int
    erf_terms: int
    erfc_terms: int


_FORMATS = {
    "float32": _Format("int32", 23, 127, 6, 4, 5, 7, 11),
    "float64": _Format("int64", 52, 1023, 12, 10, 8, 13, 25),
}


def _parts(number: Fraction, bits: int, count: int) -> list[float]:
    """Floats that sum to the number. All but the last end in zeros, so that small multiples of them are exact."""
    parts = []
    for _ in range(count - 1):
        fraction, exponent = math.frexp(number)
        parts.append(math.ldexp(round(fraction * 2**bits), exponent - bits))
        number -= Fraction(parts[-1])
    return [*parts, float(number)]


def _ln2_parts(x: Lanes) -> list[float]:
    return _parts(_LN2, 40 if x.dtype == "float64" else 15, 2)


def _nearest(x: Lanes, factor: float) -> tuple[Lanes, Lanes]:
    """``x * factor`` rounded, as a float and as an integer. Adding a large number leaves it in the low bits."""
    form = _FORMATS[x.dtype]
    large = x.like(1.5 * 2.0**form.fraction_bits)
    shifted = x.times_plus(factor, large)
    return shifted - large, shifted.view(form.integer) - large.view(form.integer)


def _two_to(power: Lanes, dtype: str) -> Lanes:
    form = _FORMATS[dtype]
    return ((power + form.bias) << form.fraction_bits).view(dtype)


def _between(x: Lanes, low: float, high: float) -> Lanes:
    x = (x < low).choose(low, x)
    return (x > high).choose(high, x)


def _exponential(x: Lanes) -> tuple[Lanes, Lanes]:
    """n and p with exp(x) = 2**n * (1 + p)."""
    multiple, power = _nearest(x, 1 / math.log(2))
    for part in _ln2_parts(x):
        x = multiple.times_plus(-part, x)
    series = x.polynomial([1 / math.factorial(k + 2) for k in range(_FORMATS[x.dtype].exp_terms)])
    return power, (x * x).times_plus(series, x)


def exp(x: Lanes) -> Lanes:
    """The power of two goes on in two halves, so that overflow and subnormal results come out right."""
    form = _FORMATS[x.dtype]
    limit = (form.bias + form.fraction_bits + 3) * math.log(2)
    power, excess = _exponential(_between(x, -limit, limit))
    half = power >> 1
    return (1 + excess) * _two_to(half, x.dtype) * _two_to(power - half, x.dtype)


def _modest_expm1(x: Lanes) -> Lanes:
    power, excess = _exponential(_between(x, -50, 50))
    scale = _two_to(power, x.dtype)
    return scale.times_plus(excess, scale - 1)


def expm1(x: Lanes) -> Lanes:
    """exp(x) - 1."""
    large = x > 50
    return large.branch(
        lambda: large.choose(exp(x), _modest_expm1(x)), lambda: _modest_expm1(x)
    ).intrinsic("copysign", x)


def tanh(x: Lanes) -> Lanes:
    """From expm1, so that it stays accurate near 0."""
    grown = _modest_expm1(2 * abs(x))
    return (grown / (grown + 2)).intrinsic("copysign", x)


def log(x: Lanes) -> Lanes:
    """With x = 2**e * (1 + f) and s = f / (2 + f): e ln 2 + 2 atanh(s)."""
    form = _FORMATS[x.dtype]
    subnormal = x < 2.0 ** (1 - form.bias)
    bits = subnormal.choose(x * 2.0**form.fraction_bits, x).view(form.integer)
    power = (bits - x.like(math.sqrt(0.5)).view(form.integer)) >> form.fraction_bits
    f = (bits - (power << form.fraction_bits)).view(x.dtype) - 1
    large = x.like(1.5 * 2.0**form.fraction_bits)
    e = (power + large.view(form.integer)).view(x.dtype) - subnormal.choose(
        large + form.fraction_bits, large
    )
    s = f / (2 + f)
    square = s * s
    tail = square * square.polynomial([2 / (2 * k + 3) for k in range(form.log_terms)])
    high, low = _ln2_parts(x)
    result = e.times_plus(
        high, f - s.times_plus(f - tail, e * -low)
    )  # 2s = f - sf, which leaves f itself exact
    result = (x < math.inf).choose(result, x)
    return (x <= 0).choose((x < 0).choose(x.like(math.nan), -math.inf), result)


def log1p(x: Lanes) -> Lanes:
    """log(1 + x), corrected by what the sum lost in rounding."""
    total = 1 + x
    lost = ((total > 0) & (total < math.inf)).choose((x - (total - 1)) / total, 0)
    return (log(total) + lost).intrinsic("copysign", x)


def _near_sine(x: Lanes, quarter_turns: int) -> Lanes:
    terms = range(_FORMATS[x.dtype].sine_terms)
    angle = x.to("float64")
    multiple, quadrant = _nearest(angle, 2 / math.pi)
    for part in _parts(_PI / 2, 33, 3):
        angle = multiple.times_plus(-part, angle)
    angle, quadrant = angle.to(x.dtype), quadrant.to(_FORMATS[x.dtype].integer) + quarter_turns
    square = angle * angle
    odd = (angle * square).times_plus(
        square.polynomial([-((-1) ** k) / math.factorial(2 * k + 3) for k in terms]), angle
    )
    even = square.times_plus(
        square.polynomial([-((-1) ** k) / math.factorial(2 * k + 2) for k in terms]), 1
    )
    result = (quadrant & 1).to("bool").choose(even, odd)
    return (quadrant & 2).to("bool").choose(-result, result)


def sin(x: Lanes) -> Lanes:
    """The C library takes over for a vector that holds a very large angle."""
    result = (abs(x) > _LARGEST_ANGLE).branch(lambda: x.each("sin"), lambda: _near_sine(x, 0))
    return x.to("bool").choose(result, x)


def cos(x: Lanes) -> Lanes:
    """The sine, a quarter turn on."""
    return (abs(x) > _LARGEST_ANGLE).branch(lambda: x.each("cos"), lambda: _near_sine(x, 1))


@functools.cache
def _erfc_coefficients(terms: int) -> list[float]:
    """Of (x + c) exp(x²) erfc(x), which is nearly flat, in t = (x - c) / (x + c)."""
    from scipy.special import erfcx

    def flat(t: Any) -> Any:
        x = _ERFC_CENTRE * (1 + t) / (1 - t)
        return (x + _ERFC_CENTRE) * erfcx(x)

    return np.polynomial.chebyshev.cheb2poly(
        np.polynomial.chebyshev.chebinterpolate(flat, terms - 1)
    ).tolist()


def _positive_erfc(x: Lanes) -> Lanes:
    x = (x > _ERFC_END).choose(_ERFC_END, x)
    inverse = 1 / (x + _ERFC_CENTRE)
    scaled = ((x - _ERFC_CENTRE) * inverse).polynomial(
        _erfc_coefficients(_FORMATS[x.dtype].erfc_terms)
    ) * inverse
    # The rounding of x² would cost x² units in the last place, so the square is taken of x's upper half of bits.
    form = _FORMATS[x.dtype]
    upper = (x.view(form.integer) & -(2 ** (form.fraction_bits // 2 + 1))).view(x.dtype)
    rest = (upper - x) * (upper + x)
    return (
        scaled * rest.polynomial([1 / math.factorial(k) for k in range(6)]) * exp(-(upper * upper))
    )


def erfc(x: Lanes) -> Lanes:
    """1 - erf(x), accurate far into the tail."""
    tail = _positive_erfc(abs(x))
    return (x < 0).choose(2 - tail, tail)


def erf(x: Lanes) -> Lanes:
    """Its Taylor series near 0, and `erfc` beyond."""
    terms = range(_FORMATS[x.dtype].erf_terms)
    near = x * (x * x).polynomial(
        [2 / math.sqrt(math.pi) * (-1) ** k / (math.factorial(k) * (2 * k + 1)) for k in terms]
    )
    return (abs(x) < 0.6).choose(near, (1 - _positive_erfc(abs(x))).intrinsic("copysign", x))


def power(x: Lanes, y: Lanes) -> Lanes:
    """Single precision goes through a double-precision logarithm. The rest is left to the C library."""
    if x.dtype == "float64":
        return x.each("pow", y)
    ordinary = (x > 0) & (x < math.inf) & (abs(y) < math.inf)
    return (~ordinary).branch(
        lambda: x.each("pow", y), lambda: exp(y.to("float64") * log(x.to("float64"))).to(x.dtype)
    )


def round_to_bfloat16(x: Lanes) -> Lanes:
    """The nearest float32 whose lower 16 bits are 0, ties to even."""
    bits = x.view("int32")
    return x.compare("!=", x).choose(
        x, ((bits + 0x7FFF + (bits >> 16 & 1)) & -0x10000).view("float32")
    )


def round_to_float16(x: Lanes) -> Lanes:
    """The nearest float32 that is a float16. Adding 2**13 times its power of two drops the surplus bits."""
    size = abs(x)
    large = _between((size.view("int32") & 0x7F800000).view("float32"), 2.0**-14, 2.0**16) * 2.0**13
    rounded = (size + large) - large
    return (rounded > 65504).choose(math.inf, rounded).intrinsic("copysign", x)
