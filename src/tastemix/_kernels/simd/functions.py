"""exp and log of a vector, correct to rounding."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir

from tastemix._kernels.simd.vector import instruction


class _Precision(NamedTuple):
    fraction: int  # the bits below the exponent
    log2: tuple[float, float]  # in two parts, the first so short that its multiples are exact
    exp_terms: int
    log_terms: int
    lowest: float  # below which exp is zero


_BY_BITS = {
    64: _Precision(52, (0.6931471824645996, -1.904654299957768e-09), 13, 10, -700.0),
    32: _Precision(23, (0.693359375, -2.1219444005469057e-04), 8, 5, -85.0),
}


def _on_vectors(build: Callable[[Any, Any, Any, _Precision], Any]) -> Callable[..., Any]:
    """`build` also gets the type of integers as wide as the vector's numbers."""

    def typer(_: Any, vector: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            integers = ir.VectorType(ir.IntType(vector.dtype.bitwidth), vector.lanes)
            return build(builder, values[0], integers, _BY_BITS[vector.dtype.bitwidth])

        return vector(vector), generate

    return instruction(typer)


def _polynomial(builder: Any, x: Any, coefficients: list[float]) -> Any:
    """Estrin's scheme, whose chains of dependent steps are shorter than Horner's."""
    terms = list(map(x.type, coefficients))
    while len(terms) > 1:
        pairs = zip(terms[::2], terms[1::2], strict=False)
        joined = [_multiply_add(builder, high, x, low) for low, high in pairs]
        terms, x = joined + terms[2 * len(joined) :], builder.fmul(x, x)
    return terms[0]


def _multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return builder.fadd(builder.fmul(a, b, flags=["contract"]), c, flags=["contract"])


@_on_vectors
def exp(builder: Any, x: Any, integers: Any, precision: _Precision) -> Any:
    """e^x short of overflow, as 2^n e^r with |r| <= log(2) / 2."""
    floats = x.type
    rounder = floats(1.5 * 2**precision.fraction)  # adding it leaves n in the last bits
    shifted = builder.fadd(builder.fmul(x, floats(1 / math.log(2))), rounder)
    n, r = builder.fsub(shifted, rounder), x
    for part in precision.log2:
        r = _multiply_add(builder, n, floats(-part), r)
    series = _polynomial(builder, r, [1 / math.factorial(k) for k in range(precision.exp_terms)])
    exponent = builder.shl(builder.bitcast(shifted, integers), integers(precision.fraction))
    value = builder.bitcast(builder.add(builder.bitcast(series, integers), exponent), floats)
    too_low = builder.fcmp_ordered("<", x, floats(precision.lowest))
    return builder.select(too_low, floats(0.0), value)


@_on_vectors
def log(builder: Any, x: Any, integers: Any, precision: _Precision) -> Any:
    """log(x) for normal x > 0, as n log(2) + 2 artanh((m - 1) / (m + 1)) with m near 1."""
    floats, bits, fraction = x.type, builder.bitcast(x, integers), integers(precision.fraction)
    root_half = builder.bitcast(floats(math.sqrt(0.5)), integers)
    n = builder.ashr(builder.sub(bits, root_half), fraction)
    m = builder.bitcast(builder.sub(bits, builder.shl(n, fraction)), floats)
    z = builder.fdiv(builder.fsub(m, floats(1.0)), builder.fadd(m, floats(1.0)))
    odd = [2 / (2 * k + 1) for k in range(precision.log_terms)]
    series = _polynomial(builder, builder.fmul(z, z), odd)
    whole = builder.sitofp(n, floats)
    return _multiply_add(builder, whole, floats(math.log(2)), builder.fmul(z, series))
