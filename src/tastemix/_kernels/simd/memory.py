"""Moving vectors between matrices and registers."""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from tastemix._kernels.jit import inline
from tastemix._kernels.simd.matrices import LANES
from tastemix._kernels.simd.vector import (
    BITS,
    DOUBLES,
    Vector,
    VectorType,
    call,
    instruction,
    lane_sum,
    shuffle,
    splat,
)
from tastemix.arrays import Floats


def address(context: Any, builder: Any, kinds: Any, values: Any, reach: int = 0) -> Any:
    """A pointer to the vector at matrix[row, column].

    When bounds checks are on, all of its lanes must lie in the row, or the first `reach` of them.
    """
    vector = VectorType(kinds[0].dtype)
    matrix = context.make_array(kinds[0])(context, builder, values[0])
    row, column = (context.cast(builder, values[i], kinds[i], types.intp) for i in (1, 2))
    width = builder.extract_value(matrix.shape, 1)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, row, builder.extract_value(matrix.shape, 0))
        for lane in (0, (reach or vector.lanes) - 1):
            cgutils.do_boundscheck(context, builder, builder.add(column, column.type(lane)), width)
    element = builder.gep(matrix.data, [builder.add(builder.mul(row, width), column)])
    return builder.bitcast(element, context.get_value_type(vector).as_pointer())


@instruction
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """The vector that starts at matrix[row, column]. The matrix is C-contiguous."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(address(context, builder, signature.args, values), align=4)

    if matrix.layout != "C":
        return None
    return VectorType(matrix.dtype)(matrix, row, column), generate


@instruction
def store(_: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    """Write a vector from matrix[row, column] onwards."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[3], address(context, builder, signature.args, values), align=4)

    if matrix.layout != "C" or vector != VectorType(matrix.dtype):
        return None
    return types.void(matrix, row, column, vector), generate


@instruction
def prefetch(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Start bringing the vector at matrix[row, column] into the cache."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        fetch_ahead(builder, address(context, builder, signature.args, values))

    return types.void(matrix, row, column), generate


@instruction
def rarely(_: Any, condition: Any) -> Any:
    """The condition, marked as seldom true, so that its branch gets no say over the registers."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        with cgutils.if_unlikely(builder, values[0]):  # LLVM joins this to the caller's branch
            call(builder, "llvm.sideeffect", ir.VoidType(), [])
        return values[0]

    return types.boolean(condition), generate


def fetch_ahead(builder: Any, pointer: Any) -> None:
    """Emit a prefetch for reading, to the second level of the cache."""
    call(builder, "llvm.prefetch.p0", ir.VoidType(), [pointer, *map(ir.IntType(32), (0, 2, 1))])


@instruction
def load_before(_: Any, matrix: Any, row: Any, column: Any, stop: Any, fill: Any) -> Any:
    """`load` for doubles, with the lanes of `fill` from column `stop` onwards."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        place = address(context, builder, signature.args, values, reach=1)
        first, end = (
            context.cast(builder, values[i], signature.args[i], types.intp) for i in (2, 3)
        )
        count = builder.insert_element(
            BITS(ir.Undefined), builder.sub(end, first), ir.IntType(32)(0)
        )
        mask = builder.icmp_signed(
            "<", BITS(list(range(LANES))), shuffle(builder, count, [0] * LANES)
        )
        arguments = [place, ir.IntType(32)(8), mask, values[4]]
        return call(builder, "llvm.masked.load.v8f64.p0", DOUBLES, arguments)

    return fill(matrix, row, column, stop, fill), generate


@instruction
def transpose(
    _: Any, source: Any, row: Any, column: Any, target: Any, down: Any, across: Any
) -> Any:
    """Write the 8 x 8 doubles from source[row, column], transposed, from target[down, across].

    Past the source's last row, that row is read again. Past the target's, nothing is left.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rows = [
            builder.load(one, align=8) for one in _block(context, builder, signature.args, values)
        ]
        rows = transposed(builder, rows)
        addresses = _block(context, builder, signature.args[3:], values[3:])
        for vector, place in zip(rows[::-1], addresses[::-1], strict=True):
            builder.store(vector, place, align=8)

    return types.void(source, row, column, target, down, across), generate


def transposed(builder: Any, rows: list[Any]) -> list[Any]:
    """Transpose each square of lanes in these vectors, whose number is a power of two."""
    lanes = rows[0].type.count
    for power in range(len(rows).bit_length() - 1):
        bit = 1 << power  # swap this bit of each number's row with that of its lane
        upper = [lane - bit + lanes if lane & bit else lane for lane in range(lanes)]
        rows = [
            shuffle(builder, rows[i & ~bit], [lane + (i & bit) for lane in upper], rows[i | bit])
            for i in range(len(rows))
        ]
    return rows


def _block(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    """Pointers to the vector at matrix[row, column] and the seven below it, or the last row's."""
    shape = context.make_array(kinds[0])(context, builder, values[0]).shape
    first = context.cast(builder, values[1], kinds[1], types.intp)
    last = builder.sub(builder.extract_value(shape, 0), first.type(1))
    rows = (builder.add(first, first.type(step)) for step in range(LANES))
    rows = (builder.select(builder.icmp_signed("<", row, last), row, last) for row in rows)
    kinds = kinds[0], types.intp, kinds[2]
    return [address(context, builder, kinds, (values[0], row, values[2])) for row in rows]


@instruction
def at(_: Any, array: Any, index: Any) -> Any:
    """array[index] as a plain integer, without Python's test for a negative index."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        get = context.get_function(operator.getitem, array.dtype(array, types.uintp))
        value = get(builder, [values[0], context.cast(builder, values[1], index, types.uintp)])
        return context.cast(builder, value, array.dtype, types.intp)

    return types.intp(array, index), generate


@inline
def add_to(matrix: Floats, row: int, column: int, vector: Vector) -> None:
    """Add a vector to the one at matrix[row, column]."""
    store(matrix, row, column, load(matrix, row, column) + vector)


@inline
def along(row: Floats, columns: Floats, lane: int) -> Vector:
    """The product of a row with one vector of columns."""
    total = splat(0.0)
    for term in range(len(row)):
        total += row[term] * load(columns, term, lane)
    return total


@inline
def dot(rows: Floats, row: int, other: Floats, length: int) -> float:
    """The product of rows[row] and other[0], over the whole vectors that hold `length` numbers."""
    total = splat(0.0)
    for lane in range(0, length, LANES):
        total += load(rows, row, lane) * load(other, 0, lane)
    product: float = lane_sum(total)
    return product
