"""exp and log of eight doubles, correct to rounding."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tastemix.simd.matrices import LANES
from tastemix.simd.vector import BITS, DOUBLES, instruction

_ROUNDER = 1.5 * 2**52  # adding it leaves the nearest integer in a double's last bits
_LOG2_HIGH = float(np.float32(math.log(2)))  # short enough that its multiples are exact
_LOG2_LOW = -1.904654299957768e-09


def _on_doubles(build: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    def typer(_: Any, vector: Any) -> Any:
        return vector(vector), lambda context, builder, signature, values: build(builder, values[0])

    return instruction(typer)


def _doubles(value: float) -> Any:
    return DOUBLES([value] * LANES)


def _polynomial(builder: Any, x: Any, coefficients: list[float]) -> Any:
    """Estrin's scheme, whose chains of dependent steps are shorter than Horner's."""
    terms = list(map(_doubles, coefficients))
    while len(terms) > 1:
        pairs = zip(terms[::2], terms[1::2], strict=False)
        joined = [_multiply_add(builder, high, x, low) for low, high in pairs]
        terms, x = joined + terms[2 * len(joined) :], builder.fmul(x, x)
    return terms[0]


def _multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return builder.fadd(builder.fmul(a, b, flags=["contract"]), c, flags=["contract"])


@_on_doubles
def exp(builder: Any, x: Any) -> Any:
    """e^x for x up to 709, as 2^n e^r with |r| <= log(2) / 2. Below -700 it is zero."""
    shifted = builder.fadd(builder.fmul(x, _doubles(1 / math.log(2))), _doubles(_ROUNDER))
    n = builder.fsub(shifted, _doubles(_ROUNDER))
    r = _multiply_add(builder, n, _doubles(-_LOG2_HIGH), x)
    r = _multiply_add(builder, n, _doubles(-_LOG2_LOW), r)
    series = _polynomial(builder, r, [1 / math.factorial(k) for k in range(13)])
    exponent = builder.shl(builder.bitcast(shifted, BITS), BITS([52] * LANES))
    value = builder.bitcast(builder.add(builder.bitcast(series, BITS), exponent), DOUBLES)
    return builder.select(builder.fcmp_ordered("<", x, _doubles(-700.0)), _doubles(0.0), value)


@_on_doubles
def log(builder: Any, x: Any) -> Any:
    """log(x) for normal x > 0, as n log(2) + 2 artanh((m - 1) / (m + 1)) with m near 1."""
    bits, root_half = builder.bitcast(x, BITS), int(np.float64(math.sqrt(0.5)).view(np.int64))
    n = builder.ashr(builder.sub(bits, BITS([root_half] * LANES)), BITS([52] * LANES))
    m = builder.bitcast(builder.sub(bits, builder.shl(n, BITS([52] * LANES))), DOUBLES)
    z = builder.fdiv(builder.fsub(m, _doubles(1.0)), builder.fadd(m, _doubles(1.0)))
    series = _polynomial(builder, builder.fmul(z, z), [2 / (2 * k + 1) for k in range(10)])
    whole = builder.sitofp(n, DOUBLES)
    return _multiply_add(builder, whole, _doubles(math.log(2)), builder.fmul(z, series))
