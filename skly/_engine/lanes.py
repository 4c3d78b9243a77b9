"""SIMD vectors and raw pointers for numba.

Numba vectorises simple loops, but cannot keep a tile of a product in registers. `Lanes` is an
LLVM vector with ordinary arithmetic, which LLVM maps to AVX-512, AVX2 or NEON. A scalar that
meets it takes its precision, so a float64 literal never widens a float32 kernel.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from skly._engine.compiling import FASTMATH

LANE_BYTES = 64  # on every processor, so that padded weights mean the same everywhere
HAS_WIDE_REGISTERS = bool(binding.get_host_cpu_features().get("avx512f"))

_INT32 = ir.IntType(32)


class Lanes(types.Type):
    """The numba type of `count` numbers side by side."""

    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def lanes_at(pointer: Any) -> Lanes:
    return Lanes(pointer.dtype, LANE_BYTES * 8 // pointer.dtype.bitwidth)


def _splat(builder: Any, scalar: Any, count: int) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, count), None)
    first = builder.insert_element(empty, scalar, _INT32(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(_INT32, count)(None))


def as_lanes(context: Any, builder: Any, value: Any, given: Any, lanes: Lanes) -> Any:
    if isinstance(given, Lanes):
        return value
    return _splat(builder, context.cast(builder, value, given, lanes.dtype), lanes.count)


def _below(builder: Any, limit: Any, count: int) -> Any:
    """The mask of the lanes whose number is below `limit`."""
    numbers = ir.VectorType(_INT32, count)(list(range(count)))
    limits = _splat(builder, builder.trunc(limit, _INT32), count)
    return builder.icmp_signed("<", numbers, limits)


def _call_llvm(builder: Any, name: str, lanes: Lanes, result: Any, *args: Any) -> Any:
    name = name.format(f"v{lanes.count}f{lanes.dtype.bitwidth}")
    signature = ir.FunctionType(result, [arg.type for arg in args])
    function = cgutils.get_or_insert_function(builder.module, signature, name)
    return builder.call(function, args, fastmath=tuple(FASTMATH))


def _define(
    function: Callable[..., Any], instruction: Callable[..., Any], mask: bool = False
) -> None:
    """Teach numba a binary operator between lanes, or lanes and a scalar."""

    def result_type(left: Any, right: Any) -> Lanes | None:
        lanes = left if isinstance(left, Lanes) else right
        if not isinstance(lanes, Lanes):
            return None
        return Lanes(types.boolean, lanes.count) if mask else lanes

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = next(given for given in signature.args if isinstance(given, Lanes))
        pairs = zip(args, signature.args, strict=True)
        operands = [as_lanes(context, builder, value, given, lanes) for value, given in pairs]
        return instruction(builder, *operands, flags=tuple(FASTMATH))

    type_callable(function)(lambda context: result_type)
    for operands in [(Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)]:
        lower_builtin(function, *operands)(emit)


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, left, right, flags: builder.fcmp_ordered(symbol, left, right)


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.iadd, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
_define(operator.lt, _comparison("<"), mask=True)
_define(operator.gt, _comparison(">"), mask=True)


def primitive(definition: Callable[..., Any]) -> Any:
    """An intrinsic. Callers leave out its first parameter, which type checkers cannot know."""
    return intrinsic(prefer_literal=True)(definition)


@primitive
def address(_: Any, array: Any) -> Any:
    """Point at an array's first element. Unlike views, pointers cost no reference counting."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.make_array(array)(context, builder, args[0]).data

    return types.CPointer(array.dtype)(array), emit


@primitive
def advance(_: Any, pointer: Any, offset: Any) -> Any:
    """The pointer `offset` elements further on."""
    return pointer(pointer, types.intp), lambda c, builder, s, args: builder.gep(args[0], args[1:])


@primitive
def lane_count(_: Any, pointer: Any) -> Any:
    """How many of the pointer's numbers fill one vector."""
    count = lanes_at(pointer).count
    return types.intp(pointer), lambda context, *_: context.get_constant(types.intp, count)


@primitive
def zeros(_: Any, pointer: Any) -> Any:
    """Zero lanes in the pointer's precision."""
    lanes = lanes_at(pointer)
    return lanes(pointer), lambda context, *_: context.get_constant_null(lanes)


def vector_pointer(context: Any, builder: Any, args: Any, lanes: Lanes) -> Any:
    element = builder.gep(args[0], [args[1]])
    return builder.bitcast(element, context.get_value_type(lanes).as_pointer())


@primitive
def load(_: Any, pointer: Any, index: Any) -> Any:
    """The lanes from `pointer[index]` on."""
    lanes = lanes_at(pointer)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(vector_pointer(context, builder, args, lanes), align=4)

    return lanes(pointer, types.intp), emit


@primitive
def load_first(_: Any, pointer: Any, index: Any, count: Any) -> Any:
    """Like `load`, but touches no memory past `count` numbers; the other lanes are zero."""
    lanes = lanes_at(pointer)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        source = vector_pointer(context, builder, args, lanes)
        rest = context.get_constant_null(lanes)
        arguments = source, _INT32(4), _below(builder, args[2], lanes.count), rest
        return _call_llvm(builder, "llvm.masked.load.{}.p0", lanes, rest.type, *arguments)

    return lanes(pointer, types.intp, types.intp), emit


@primitive
def transpose_tile(_: Any, source: Any, step: Any, rows: Any, target: Any, target_step: Any) -> Any:
    """Write the transpose of a square of vectors. Source rows past `rows` count as zero."""
    lanes = lanes_at(source)
    half = lanes.count // 2
    zips = [
        [first + lane // 2 + lane % 2 * 2 * half for lane in range(2 * half)] for first in (0, half)
    ]

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        source, step, rows, target, target_step = args
        numbers, tile = list(map(step.type, range(lanes.count))), []
        for row in numbers:
            wanted = builder.icmp_signed("<", row, rows)
            at = source, builder.select(wanted, builder.mul(row, step), numbers[0])
            vector = builder.load(vector_pointer(context, builder, at, lanes), align=4)
            tile.append(builder.select(wanted, vector, vector.type(None)))
        masks = [ir.VectorType(_INT32, lanes.count)(places) for places in zips]
        for _ in range(half.bit_length()):  # this many perfect shuffles make a transpose
            pairs = zip(tile[:half], tile[half:], strict=True)
            tile = [builder.shuffle_vector(*pair, mask) for pair in pairs for mask in masks]
        for row, vector in zip(numbers, tile, strict=True):
            at = target, builder.mul(row, target_step)
            builder.store(vector, vector_pointer(context, builder, at, lanes), align=4)

    return types.void(source, types.intp, types.intp, target, types.intp), emit


@primitive
def store(_: Any, pointer: Any, index: Any, lanes: Any) -> Any:
    """Write lanes from `pointer[index]` on."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], vector_pointer(context, builder, args, lanes), align=4)

    return types.void(pointer, types.intp, lanes), emit


@primitive
def keep_first(_: Any, lanes: Any, count: Any) -> Any:
    """Zero all lanes but the first `count`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kept = _below(builder, args[1], lanes.count)
        return builder.select(kept, args[0], context.get_constant_null(lanes))

    return lanes(lanes, types.intp), emit


@primitive
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """`numpy.where` for lanes; one of the two choices may be a scalar."""
    lanes = chosen if isinstance(chosen, Lanes) else otherwise

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = as_lanes(context, builder, args[1], chosen, lanes)
        second = as_lanes(context, builder, args[2], otherwise, lanes)
        return builder.select(args[0], first, second)

    return lanes(mask, chosen, otherwise), emit


def _elementwise(name: str) -> Any:
    def definition(_: Any, lanes: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return _call_llvm(builder, name, lanes, args[0].type, args[0])

        return lanes(lanes), emit

    return primitive(definition)


sqrt = _elementwise("llvm.sqrt.{}")
magnitude = _elementwise("llvm.fabs.{}")


@primitive
def total(_: Any, lanes: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        zero = context.get_constant(lanes.dtype, 0.0)
        return _call_llvm(builder, "llvm.vector.reduce.fadd.{}", lanes, zero.type, zero, args[0])

    return lanes.dtype(lanes), emit
