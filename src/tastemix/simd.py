"""A 64-byte vector for Numba kernels: 8 doubles or 16 singles, in LLVM's portable vector types.

LLVM maps it to whatever the processor has. Arithmetic operators work lane by lane, and a plain
number on either side stands for itself in every lane.
"""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from tastemix.arrays import Floats
from tastemix.jit import inline

Vector: TypeAlias = Any
LANES = 8
SINGLE_LANES = 16


def padded(columns: int, lanes: int = LANES) -> int:
    """Round up to whole vectors."""
    return -(-columns // lanes) * lanes


def empty(rows: int, columns: int, dtype: type[np.floating[Any]] = np.float64) -> Floats:
    """A matrix that starts on a cache line, so that no vector in it straddles two."""
    size = rows * columns * np.dtype(dtype).itemsize
    memory = np.empty(size + 64, np.uint8)
    return np.ndarray((rows, columns), dtype, memory, -memory.ctypes.data % 64)


def zeros(rows: int, columns: int, dtype: type[np.floating[Any]] = np.float64) -> Floats:
    """`empty`, filled with zeros."""
    matrix = empty(rows, columns, dtype)
    matrix.fill(0)
    return matrix


def in_lanes(rows: Floats, fill: float = 0.0) -> Floats:
    """Transpose (lanes, n) to (n, whole vectors), with `fill` in the spare lanes."""
    table = empty(rows.shape[1], padded(len(rows)))
    table[:, : len(rows)] = rows.T
    table[:, len(rows) :] = fill
    return table


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.lanes = 512 // dtype.bitwidth
        super().__init__(f"vector({dtype})")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _VectorType) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _intrinsic(typer: Callable[..., Any]) -> Callable[..., Any]:
    compiled: Callable[..., Any] = intrinsic(typer)
    return compiled


def _operands(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """The arguments as vectors, with numbers copied into every lane."""
    vector = _vector_among(*signature.args)
    shape = context.get_value_type(vector)
    operands = []
    for value, kind in zip(values, signature.args, strict=True):
        if kind != vector:
            number = context.cast(builder, value, kind, vector.dtype)
            first = builder.insert_element(shape(ir.Undefined), number, ir.IntType(32)(0))
            value = _shuffle(builder, first, [0] * vector.lanes)
        operands.append(value)
    return operands


def _vector_among(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, _VectorType)), None)


def _shuffle(builder: Any, value: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(value, value, ir.VectorType(ir.IntType(32), len(order))(order))


def _address(context: Any, builder: Any, signature: Any, values: Any, whole: bool = True) -> Any:
    """A pointer to the vector at matrix[row, column], checked when bounds checks are on."""
    kind, vector = signature.args[0], _VectorType(signature.args[0].dtype)
    matrix = context.make_array(kind)(context, builder, values[0])
    row, column = (context.cast(builder, values[i], signature.args[i], types.intp) for i in (1, 2))
    width = builder.extract_value(matrix.shape, 1)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, row, builder.extract_value(matrix.shape, 0))
        for lane in (0, vector.lanes - 1) if whole else (0,):
            cgutils.do_boundscheck(context, builder, builder.add(column, column.type(lane)), width)
    element = builder.gep(matrix.data, [builder.add(builder.mul(row, width), column)])
    return builder.bitcast(element, context.get_value_type(vector).as_pointer())


@_intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """The vector that starts at matrix[row, column]. The matrix is C-contiguous."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    if matrix.layout != "C":
        return None
    return _VectorType(matrix.dtype)(matrix, row, column), generate


@_intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    """Write a vector from matrix[row, column] onwards."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[3], _address(context, builder, signature, values), align=4)

    if matrix.layout != "C" or vector != _VectorType(matrix.dtype):
        return None
    return types.void(matrix, row, column, vector), generate


@_intrinsic
def prefetch(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Start bringing the vector at matrix[row, column] into the cache."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arguments = [_address(context, builder, signature, values), *map(ir.IntType(32), (0, 2, 1))]
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), arguments)

    return types.void(matrix, row, column), generate


def _call(builder: Any, name: str, result: Any, arguments: list[Any]) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _masked(context: Any, builder: Any, signature: Any, values: Any, verb: str) -> Any:
    """LLVM's masked load or store, over the lanes before column `values[3]`."""
    address = _address(context, builder, signature, values, whole=False)
    column, stop = (context.cast(builder, values[i], signature.args[i], types.intp) for i in (2, 3))
    count = builder.insert_element(
        _BITS(ir.Undefined), builder.sub(stop, column), ir.IntType(32)(0)
    )
    mask = builder.icmp_signed(
        "<", _BITS(list(range(LANES))), _shuffle(builder, count, [0] * LANES)
    )
    where = [address, ir.IntType(32)(8), mask]
    arguments = [*where, values[4]] if verb == "load" else [values[4], *where]
    result = _DOUBLES if verb == "load" else ir.VoidType()
    return _call(builder, f"llvm.masked.{verb}.v8f64.p0", result, arguments)


@_intrinsic
def load_before(_: Any, matrix: Any, row: Any, column: Any, stop: Any, fill: Any) -> Any:
    """`load` for doubles, with the lanes of `fill` from column `stop` onwards."""
    return fill(matrix, row, column, stop, fill), partial(_masked, verb="load")


@_intrinsic
def store_before(_: Any, matrix: Any, row: Any, column: Any, stop: Any, vector: Any) -> Any:
    """`store` for doubles, which leaves column `stop` and later ones alone."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        _masked(context, builder, signature, values, "store")

    return types.void(matrix, row, column, stop, vector), generate


@_intrinsic
def at(_: Any, array: Any, index: Any) -> Any:
    """array[index] as a plain integer, without Python's test for a negative index."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        get = context.get_function(operator.getitem, array.dtype(array, types.uintp))
        value = get(builder, [values[0], context.cast(builder, values[1], index, types.uintp)])
        return context.cast(builder, value, array.dtype, types.intp)

    return types.intp(array, index), generate


@_intrinsic
def splat(_: Any, number: Any) -> Any:
    """A vector of this float, in its own precision."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = signature.return_type
        return _operands(context, builder, vector(vector, number), [None, values[0]])[1]

    return _VectorType(number)(number), generate


def _lanewise(build: Callable[[Any, Any, Any], Any]) -> Callable[..., Any]:
    def typer(_: Any, a: Any, b: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return build(builder, *_operands(context, builder, signature, values))

        return _vector_among(a, b)(a, b), generate

    return _intrinsic(typer)


def _across_lanes(build: Callable[[Any, Any, Any], Any]) -> Callable[..., Any]:
    def typer(_: Any, vector: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            value = values[0]
            while (half := value.type.count // 2) > 0:
                low, high = list(range(half)), list(range(half, 2 * half))
                value = build(
                    builder, _shuffle(builder, value, low), _shuffle(builder, value, high)
                )
            return builder.extract_element(value, ir.IntType(32)(0))

        return vector.dtype(vector), generate

    return _intrinsic(typer)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _define(name: str, *operators: Callable[..., Any]) -> None:
    apply = _lanewise(lambda builder, a, b: getattr(builder, name)(a, b, flags=["contract"]))
    for symbol in operators:
        overload(symbol, inline="never", jit_options={"forceinline": True})(
            lambda a, b: (lambda a, b: apply(a, b)) if _vector_among(a, b) else None
        )


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul, operator.imul)
_define("fdiv", operator.truediv, operator.itruediv)
maximum = _lanewise(_larger)
minimum = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
lane_sum = _across_lanes(lambda builder, a, b: builder.fadd(a, b))
lane_max = _across_lanes(_larger)


@_intrinsic
def any_below(_: Any, a: Any, b: Any) -> Any:
    """Whether a < b in some lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        below = builder.fcmp_ordered("<", *_operands(context, builder, signature, values))
        bits = ir.IntType(below.type.count)
        return builder.icmp_unsigned("!=", builder.bitcast(below, bits), bits(0))

    return types.boolean(a, b), generate


@_intrinsic
def where_below(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where a < b, and `otherwise` in the rest."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left, right, yes, no = _operands(context, builder, signature, values)
        return builder.select(builder.fcmp_ordered("<", left, right), yes, no)

    return _vector_among(a, b)(a, b, then, otherwise), generate


def _on_doubles(build: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    def typer(_: Any, vector: Any) -> Any:
        return vector(vector), lambda context, builder, signature, values: build(builder, values[0])

    return _intrinsic(typer)


_DOUBLES, _BITS = ir.VectorType(ir.DoubleType(), LANES), ir.VectorType(ir.IntType(64), LANES)
_ROUNDER = 1.5 * 2**52  # adding it leaves the nearest integer in a double's last bits
_LOG2_HIGH = float(np.float32(math.log(2)))  # short enough that its multiples are exact
_LOG2_LOW = -1.904654299957768e-09


def _doubles(value: float) -> Any:
    return _DOUBLES([value] * LANES)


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
    exponent = builder.shl(builder.bitcast(shifted, _BITS), _BITS([52] * LANES))
    value = builder.bitcast(builder.add(builder.bitcast(series, _BITS), exponent), _DOUBLES)
    return builder.select(builder.fcmp_ordered("<", x, _doubles(-700.0)), _doubles(0.0), value)


@_on_doubles
def log(builder: Any, x: Any) -> Any:
    """log(x) for normal x > 0, as n log(2) + 2 artanh((m - 1) / (m + 1)) with m near 1."""
    bits, root_half = builder.bitcast(x, _BITS), int(np.float64(math.sqrt(0.5)).view(np.int64))
    n = builder.ashr(builder.sub(bits, _BITS([root_half] * LANES)), _BITS([52] * LANES))
    m = builder.bitcast(builder.sub(bits, builder.shl(n, _BITS([52] * LANES))), _DOUBLES)
    z = builder.fdiv(builder.fsub(m, _doubles(1.0)), builder.fadd(m, _doubles(1.0)))
    series = _polynomial(builder, builder.fmul(z, z), [2 / (2 * k + 1) for k in range(10)])
    whole = builder.sitofp(n, _DOUBLES)
    return _multiply_add(builder, whole, _doubles(math.log(2)), builder.fmul(z, series))


@inline
def add_to(matrix: Floats, row: int, column: int, vector: Vector) -> None:
    """Add a vector to the one at matrix[row, column]."""
    store(matrix, row, column, load(matrix, row, column) + vector)
