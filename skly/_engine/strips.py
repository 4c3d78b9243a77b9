"""Strips: tuples of vectors that lie side by side in a row, and stay in registers."""

from typing import Any

from numba import types

from skly._engine.compiling import FASTMATH
from skly._engine.lanes import as_lanes, lanes_at, primitive, vector_pointer


def _places(context: Any, builder: Any, args: Any, strip: Any) -> list[Any]:
    first = vector_pointer(context, builder, args, strip.dtype)
    return [builder.gep(first, [args[1].type(vector)]) for vector in range(strip.count)]


@primitive
def load_strip(_: Any, pointer: Any, index: Any, width: Any) -> Any:
    """From `pointer[index]` on, as many vectors as the tuple `width` is long."""
    strip = types.UniTuple(lanes_at(pointer), len(width))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vectors = [builder.load(at, align=4) for at in _places(context, builder, args, strip)]
        return context.make_tuple(builder, strip, vectors)

    return strip(pointer, types.intp, width), emit


@primitive
def store_strip(_: Any, pointer: Any, index: Any, strip: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for vector, at in enumerate(_places(context, builder, args, strip)):
            builder.store(builder.extract_value(args[2], vector), at, align=4)

    return types.void(pointer, types.intp, strip), emit


@primitive
def add_scaled(_: Any, sums: Any, scalar: Any, strip: Any) -> Any:
    """sums + scalar * strip."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        factor, vectors = as_lanes(context, builder, args[1], scalar, strip.dtype), []
        for vector in range(strip.count):
            product = builder.fmul(factor, builder.extract_value(args[2], vector), flags=FASTMATH)
            so_far = builder.extract_value(args[0], vector)
            vectors.append(builder.fadd(so_far, product, flags=FASTMATH))
        return context.make_tuple(builder, strip, vectors)

    return strip(sums, scalar, strip), emit
