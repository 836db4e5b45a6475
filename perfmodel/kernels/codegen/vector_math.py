"""exp, log, sin, tanh, erf and their relatives on vectors, within a few units in the last place.

LLVM would call the C library for each lane, which then takes most of a kernel's time. Each function
here reduces its argument to a short range, and sums a series there. The coefficients are computed,
not tabulated.
"""

from __future__ import annotations

import functools
import math
from decimal import Context
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from perfmodel.kernels.codegen.lanes import Lanes

_LN2 = Fraction(Context(prec=50).ln(2))
_PI = Fraction("3.14159265358979323846264338327950288419716939937510582097494459")
_LARGEST_ANGLE = 2.0**19  # up to here, multiples of the 33-bit parts of π/2 are exact
_ERFC_CENTRE = 3.0
_ERFC_END = 28.0  # beyond it, erfc underflows
_ERF_SERIES_END = 0.6
_MODEST = 50  # exp of this is far from overflow, and exp of its negative vanishes beside 1
_LARGEST_FLOAT16 = 65504
_FLOAT32_EXPONENT = 0x7F800000


class _Format(NamedTuple):
    """A floating-point type, and how many terms each series needs in it."""

    integer: str
    fraction_bits: int
    bias: int
    ln2_high_bits: int  # so few that the product with any exponent is exact
    exp_terms: int
    log_terms: int
    sine_terms: int
    erf_terms: int
    erfc_terms: int


_FORMATS = {
    "float32": _Format(
        integer="int32",
        fraction_bits=23,
        bias=127,
        ln2_high_bits=15,
        exp_terms=6,
        log_terms=4,
        sine_terms=5,
        erf_terms=7,
        erfc_terms=11,
    ),
    "float64": _Format(
        integer="int64",
        fraction_bits=52,
        bias=1023,
        ln2_high_bits=40,
        exp_terms=12,
        log_terms=10,
        sine_terms=8,
        erf_terms=13,
        erfc_terms=25,
    ),
}


def _parts(number: Fraction, bits: int, count: int) -> list[float]:
    """Floats that sum to the number. All but the last are short, so small multiples are exact."""
    parts = []
    for _ in range(count - 1):
        fraction, exponent = math.frexp(number)
        parts.append(math.ldexp(round(fraction * 2**bits), exponent - bits))
        number -= Fraction(parts[-1])
    return [*parts, float(number)]


def _ln2_parts(x: Lanes) -> list[float]:
    return _parts(_LN2, bits=_FORMATS[x.dtype].ln2_high_bits, count=2)


def _rounder(x: Lanes) -> Lanes:
    """A number so large that adding it rounds to a whole, which is then in the sum's low bits."""
    return x.like(1.5 * 2.0 ** _FORMATS[x.dtype].fraction_bits)


def _nearest(x: Lanes, factor: float) -> tuple[Lanes, Lanes]:
    """``x * factor`` rounded, as a float and as an integer."""
    form = _FORMATS[x.dtype]
    large = _rounder(x)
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
    """The power of two goes on in two halves, so that overflow and subnormals come out right."""
    form = _FORMATS[x.dtype]
    limit = (form.bias + form.fraction_bits + 3) * math.log(2)
    power, excess = _exponential(_between(x, -limit, limit))
    half = power >> 1
    return (1 + excess) * _two_to(half, x.dtype) * _two_to(power - half, x.dtype)


def _modest_expm1(x: Lanes) -> Lanes:
    power, excess = _exponential(_between(x, -_MODEST, _MODEST))
    scale = _two_to(power, x.dtype)
    return scale.times_plus(excess, scale - 1)


def expm1(x: Lanes) -> Lanes:
    """exp(x) - 1."""
    large = x > _MODEST
    result = large.branch(
        if_any=lambda: large.choose(exp(x), _modest_expm1(x)),
        if_none=lambda: _modest_expm1(x),
    )
    return result.with_sign_of(x)


def tanh(x: Lanes) -> Lanes:
    """From expm1, so that it stays accurate near 0."""
    grown = _modest_expm1(2 * abs(x))
    return (grown / (grown + 2)).with_sign_of(x)


def _exponent_and_excess(x: Lanes) -> tuple[Lanes, Lanes]:
    """e and f with x = 2**e * (1 + f), where 1 + f lies between √½ and √2."""
    form = _FORMATS[x.dtype]
    subnormal = x < 2.0 ** (1 - form.bias)
    bits = subnormal.choose(x * 2.0**form.fraction_bits, x).view(form.integer)
    power = (bits - x.like(math.sqrt(0.5)).view(form.integer)) >> form.fraction_bits
    excess = (bits - (power << form.fraction_bits)).view(x.dtype) - 1
    large = _rounder(x)
    shifted_power = (power + large.view(form.integer)).view(x.dtype)
    return shifted_power - subnormal.choose(large + form.fraction_bits, large), excess


def log(x: Lanes) -> Lanes:
    """With x = 2**e * (1 + f) and s = f / (2 + f): e ln 2 + 2 atanh(s)."""
    form = _FORMATS[x.dtype]
    e, f = _exponent_and_excess(x)
    s = f / (2 + f)
    square = s * s
    tail = square * square.polynomial([2 / (2 * k + 3) for k in range(form.log_terms)])
    high, low = _ln2_parts(x)
    # 2s = f - sf, which leaves f itself exact.
    result = e.times_plus(high, f - s.times_plus(f - tail, e * -low))
    result = (x < math.inf).choose(result, x)
    return (x <= 0).choose((x < 0).choose(x.like(math.nan), -math.inf), result)


def log1p(x: Lanes) -> Lanes:
    """log(1 + x), corrected by what the sum lost in rounding."""
    total = 1 + x
    lost = ((total > 0) & (total < math.inf)).choose((x - (total - 1)) / total, 0)
    return (log(total) + lost).with_sign_of(x)


def _near_sine(x: Lanes, quarter_turns: int) -> Lanes:
    """sin(x + quarter_turns × π/2), for angles up to `_LARGEST_ANGLE`."""
    form = _FORMATS[x.dtype]
    angle = x.to("float64")
    multiple, quadrant = _nearest(angle, 2 / math.pi)
    for part in _parts(_PI / 2, bits=33, count=3):
        angle = multiple.times_plus(-part, angle)
    angle = angle.to(x.dtype)
    quadrant = quadrant.to(form.integer) + quarter_turns

    signs = [-((-1) ** k) for k in range(form.sine_terms)]
    sine_series = [sign / math.factorial(2 * k + 3) for k, sign in enumerate(signs)]
    cosine_series = [sign / math.factorial(2 * k + 2) for k, sign in enumerate(signs)]
    square = angle * angle
    sine = (angle * square).times_plus(square.polynomial(sine_series), angle)
    cosine = square.times_plus(square.polynomial(cosine_series), 1)
    result = (quadrant & 1).to("bool").choose(cosine, sine)
    return (quadrant & 2).to("bool").choose(-result, result)


def sin(x: Lanes) -> Lanes:
    """The C library takes over for a vector that holds a very large angle."""
    too_large = abs(x) > _LARGEST_ANGLE
    result = too_large.branch(if_any=lambda: x.each("sin"), if_none=lambda: _near_sine(x, 0))
    return x.to("bool").choose(result, x)  # a zero keeps its sign


def cos(x: Lanes) -> Lanes:
    """The sine, a quarter turn on."""
    too_large = abs(x) > _LARGEST_ANGLE
    return too_large.branch(if_any=lambda: x.each("cos"), if_none=lambda: _near_sine(x, 1))


@functools.cache
def _erfc_coefficients(terms: int) -> list[float]:
    """Of (x + c) exp(x²) erfc(x), which is nearly flat, in t = (x - c) / (x + c)."""
    from scipy.special import erfcx

    def flat(t: np.ndarray) -> np.ndarray:
        x = _ERFC_CENTRE * (1 + t) / (1 - t)
        return (x + _ERFC_CENTRE) * erfcx(x)

    chebyshev = np.polynomial.chebyshev
    series = chebyshev.chebinterpolate(flat, terms - 1)  # type: ignore[type-var, arg-type]
    return chebyshev.cheb2poly(np.asarray(series, float)).tolist()


def _positive_erfc(x: Lanes) -> Lanes:
    form = _FORMATS[x.dtype]
    x = (x > _ERFC_END).choose(_ERFC_END, x)
    inverse = 1 / (x + _ERFC_CENTRE)
    t = (x - _ERFC_CENTRE) * inverse
    scaled = t.polynomial(_erfc_coefficients(form.erfc_terms)) * inverse
    # Rounding x² would cost x² units in the last place. The upper half of x's bits squares
    # exactly, so exp(-x²) is taken as exp(-upper²) × exp(upper² - x²).
    upper = (x.view(form.integer) & -(2 ** (form.fraction_bits // 2 + 1))).view(x.dtype)
    rest = (upper - x) * (upper + x)
    exp_of_rest = rest.polynomial([1 / math.factorial(k) for k in range(6)])
    return scaled * exp_of_rest * exp(-(upper * upper))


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
    return (abs(x) < _ERF_SERIES_END).choose(near, (1 - _positive_erfc(abs(x))).with_sign_of(x))


def power(x: Lanes, y: Lanes) -> Lanes:
    """float32 goes through a float64 logarithm. The rest is left to the C library."""
    if x.dtype == "float64":
        return x.each("pow", y)
    ordinary = (x > 0) & (x < math.inf) & (abs(y) < math.inf)
    return (~ordinary).branch(
        if_any=lambda: x.each("pow", y),
        if_none=lambda: exp(y.to("float64") * log(x.to("float64"))).to(x.dtype),
    )


def round_to_bfloat16(x: Lanes) -> Lanes:
    """The nearest float32 whose lower 16 bits are 0, ties to even."""
    bits = x.view("int32")
    lowest_kept_bit = (bits >> 16) & 1
    rounded = (bits + 0x7FFF + lowest_kept_bit) & -0x10000
    return x.is_nan().choose(x, rounded.view("float32"))


def round_to_float16(x: Lanes) -> Lanes:
    """The nearest float32 that is a float16."""
    size = abs(x)
    power_of_two = (size.view("int32") & _FLOAT32_EXPONENT).view("float32")
    # float32 has 13 more bits of fraction, which adding this pushes out.
    large = _between(power_of_two, 2.0**-14, 2.0**16) * 2.0**13
    rounded = (size + large) - large
    return (rounded > _LARGEST_FLOAT16).choose(math.inf, rounded).with_sign_of(x)
