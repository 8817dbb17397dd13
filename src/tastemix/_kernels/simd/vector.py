"""The vector type and its arithmetic."""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from tastemix._kernels.simd.matrices import LANES

Vector: TypeAlias = Any
DOUBLES, BITS = ir.VectorType(ir.DoubleType(), LANES), ir.VectorType(ir.IntType(64), LANES)


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.lanes = 512 // dtype.bitwidth
        super().__init__(f"vector({dtype})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: VectorType) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def instruction(typer: Callable[..., Any]) -> Callable[..., Any]:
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
            value = shuffle(builder, first, [0] * vector.lanes)
        operands.append(value)
    return operands


def _vector_among(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, VectorType)), None)


def shuffle(builder: Any, value: Any, order: list[int], other: Any = None) -> Any:
    """These lanes of `value`. The lanes of `other` are numbered on from its last."""
    lanes = ir.VectorType(ir.IntType(32), len(order))(order)
    return builder.shuffle_vector(value, other or value, lanes)


@instruction
def splat(_: Any, number: Any) -> Any:
    """A vector of this float, in its own precision."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = signature.return_type
        return _operands(context, builder, vector(vector, number), [None, values[0]])[1]

    return VectorType(number)(number), generate


def call(builder: Any, name: str, result: Any, arguments: list[Any]) -> Any:
    """Call one of LLVM's own functions."""
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


@instruction
def sqrt(_: Any, vector: Any) -> Any:
    """The square root of each lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        name = f"llvm.sqrt.v{vector.lanes}f{vector.dtype.bitwidth}"
        return call(builder, name, values[0].type, list(values))

    return vector(vector), generate


def _lanewise(build: Callable[[Any, Any, Any], Any]) -> Callable[..., Any]:
    def typer(_: Any, a: Any, b: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return build(builder, *_operands(context, builder, signature, values))

        return _vector_among(a, b)(a, b), generate

    return instruction(typer)


@instruction
def lane_sum(_: Any, vector: Any) -> Any:
    """The sum of the lanes, taken in pairs."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = values[0]
        while (half := value.type.count // 2) > 0:
            low, high = list(range(half)), list(range(half, 2 * half))
            value = builder.fadd(shuffle(builder, value, low), shuffle(builder, value, high))
        return builder.extract_element(value, ir.IntType(32)(0))

    return vector.dtype(vector), generate


def _define(name: str, *operators: Callable[..., Any]) -> None:
    """Make operators emit one instruction. An `overload` would compile a function for each."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = _operands(context, builder, signature, values)
        return getattr(builder, name)(*operands, flags=["contract"])

    for symbol in operators:
        type_callable(symbol)(lambda _: lambda a, b: _vector_among(a, b))
        lower_builtin(symbol, VectorType, VectorType)(generate)
        lower_builtin(symbol, VectorType, types.Number)(generate)
        lower_builtin(symbol, types.Number, VectorType)(generate)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul, operator.imul)
_define("fdiv", operator.truediv, operator.itruediv)
maximum = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
minimum = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))


@instruction
def any_below(_: Any, a: Any, b: Any) -> Any:
    """Whether a < b in some lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        below = builder.fcmp_ordered("<", *_operands(context, builder, signature, values))
        bits = ir.IntType(below.type.count)
        return builder.icmp_unsigned("!=", builder.bitcast(below, bits), bits(0))

    return types.boolean(a, b), generate


@instruction
def where_below(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where a < b, and `otherwise` in the rest."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left, right, yes, no = _operands(context, builder, signature, values)
        return builder.select(builder.fcmp_ordered("<", left, right), yes, no)

    return _vector_among(a, b)(a, b, then, otherwise), generate
