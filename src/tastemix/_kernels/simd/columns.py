"""Working on sixteen rows of a single-precision table at once, with a row in each lane.

The rows are those that `rows[at]` names. In a transposed copy, column c is the vector at
copy[down, c x SINGLE_LANES].
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from tastemix._kernels.jit import inline
from tastemix._kernels.simd.matrices import COLUMNS, SINGLE_LANES
from tastemix._kernels.simd.memory import address, fetch_ahead, transposed
from tastemix._kernels.simd.vector import instruction, shuffle
from tastemix.arrays import Floats, Ints


def _gathering(width: int) -> Any:
    def typer(_: Any, table: Any, rows: Any, at: Any, column: Any, copy: Any, down: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            pieces = _pieces(context, builder, signature.args, values, width)
            vectors = [builder.load(piece, align=4) for piece in pieces]
            while len(vectors) > width:  # vector i ends with the pieces of lanes i, i + width, ...
                both = list(range(2 * vectors[0].type.count))
                lower = (i for i in range(len(vectors)) if not i & width)
                vectors = [shuffle(builder, vectors[i], both, vectors[i + width]) for i in lower]
            places = _columns(context, builder, signature.args, values, width)
            for vector, place in zip(transposed(builder, vectors), places, strict=True):
                builder.store(vector, place, align=4)

        return types.void(table, rows, at, column, copy, down), generate

    return instruction(typer)


def _scattering(width: int) -> Any:
    def typer(_: Any, table: Any, rows: Any, at: Any, column: Any, copy: Any, down: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            places = _columns(context, builder, signature.args, values, width)
            vectors = transposed(builder, [builder.load(place, align=4) for place in places])
            for lane, piece in enumerate(_pieces(context, builder, signature.args, values, width)):
                first = lane - lane % width
                part = shuffle(builder, vectors[lane % width], list(range(first, first + width)))
                builder.store(builder.fadd(builder.load(piece, align=4), part), piece, align=4)

        return types.void(table, rows, at, column, copy, down), generate

    return instruction(typer)


_gather_square, _gather_few = _gathering(SINGLE_LANES), _gathering(COLUMNS)
_scatter_square, _scatter_few = _scattering(SINGLE_LANES), _scattering(COLUMNS)


@inline
def gather(table: Floats, rows: Ints, at: int, ahead: int, copy: Floats, down: int) -> None:
    """Make the transposed copy, and start to fetch the rows that `rows[ahead]` names."""
    squares = table.shape[1] - table.shape[1] % SINGLE_LANES
    for column in range(0, squares, SINGLE_LANES):
        _prefetch(table, rows, ahead, column)
        _gather_square(table, rows, at, column, copy, down)
    for column in range(squares, table.shape[1], COLUMNS):
        _gather_few(table, rows, at, column, copy, down)


@inline
def scatter(table: Floats, rows: Ints, at: int, ahead: int, copy: Floats, down: int) -> None:
    """The reverse of `gather`, which adds to the table. A row may be named several times."""
    squares = table.shape[1] - table.shape[1] % SINGLE_LANES
    for column in range(0, squares, SINGLE_LANES):
        _prefetch(table, rows, ahead, column)
        _scatter_square(table, rows, at, column, copy, down)
    for column in range(squares, table.shape[1], COLUMNS):
        _scatter_few(table, rows, at, column, copy, down)


@instruction
def sums_within(_: Any, vector: Any, span: Any) -> Any:
    """In every lane, the sum of its run of `span` lanes. The span is a power of two."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        total = cgutils.alloca_once_value(builder, values[0])
        for power in range(vector.lanes.bit_length() - 1):
            bit = 1 << power
            with builder.if_then(builder.icmp_signed(">", values[1], values[1].type(bit))):
                value, partners = builder.load(total), [i ^ bit for i in range(vector.lanes)]
                builder.store(builder.fadd(value, shuffle(builder, value, partners)), total)
        return builder.load(total)

    return vector(vector, span), generate


@instruction
def _prefetch(_: Any, table: Any, rows: Any, at: Any, column: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        for piece in _pieces(context, builder, signature.args, values, 1):
            fetch_ahead(builder, piece)

    return types.void(table, rows, at, column), generate


def _pieces(context: Any, builder: Any, kinds: Any, values: Any, width: int) -> list[Any]:
    """For each lane, a pointer to `width` numbers from table[rows[at, lane], column]."""
    pieces, index = [], kinds[1].dtype
    for lane in range(SINGLE_LANES):
        where = *values[1:3], context.get_constant(types.intp, lane)
        place = address(context, builder, (*kinds[1:3], types.intp), where, 1)
        row = builder.load(builder.bitcast(place, context.get_value_type(index).as_pointer()))
        where = values[0], row, values[3]
        piece = address(context, builder, (kinds[0], index, kinds[3]), where, width)
        pieces.append(builder.bitcast(piece, ir.VectorType(ir.FloatType(), width).as_pointer()))
    return pieces


def _columns(context: Any, builder: Any, kinds: Any, values: Any, width: int) -> list[Any]:
    """Pointers to the copy's vectors for `width` columns."""
    first = context.cast(builder, values[3], kinds[3], types.intp)
    columns = (builder.add(first, first.type(step)) for step in range(width))
    starts = (builder.mul(column, first.type(SINGLE_LANES)) for column in columns)
    return [address(context, builder, (*kinds[4:], types.intp), (*values[4:], s)) for s in starts]
