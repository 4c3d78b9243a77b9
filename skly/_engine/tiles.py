"""Tiles: a few rows of a few vectors each, held row after row in a tuple, and so in registers.

Their size must be known when compiling, so it comes as the lengths of two tuples.
"""

from typing import Any

from numba import types

from skly._engine.compiling import FASTMATH
from skly._engine.lanes import as_lanes, lanes_at, primitive, vector_pointer


def _places(context: Any, builder: Any, args: Any, lanes: Any, rows: int, width: int) -> list[Any]:
    """Where a tile's vectors lie, given a pointer and the step from one row to the next."""
    pointer, step = args[:2]
    starts = [(pointer, builder.mul(step, step.type(row))) for row in range(rows)]
    firsts = [vector_pointer(context, builder, start, lanes) for start in starts]
    return [builder.gep(first, [step.type(vector)]) for first in firsts for vector in range(width)]


@primitive
def load_tile(_: Any, pointer: Any, step: Any, height: Any, width: Any) -> Any:
    tile = types.UniTuple(lanes_at(pointer), len(height) * len(width))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        places = _places(context, builder, args, tile.dtype, len(height), len(width))
        return context.make_tuple(builder, tile, [builder.load(at, align=4) for at in places])

    return tile(pointer, types.intp, height, width), emit


@primitive
def store_tile(_: Any, pointer: Any, step: Any, tile: Any, width: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        places = _places(context, builder, args, tile.dtype, len(tile) // len(width), len(width))
        for vector, at in enumerate(places):
            builder.store(builder.extract_value(args[2], vector), at, align=4)

    return types.void(pointer, types.intp, tile, width), emit


@primitive
def add_outer(_: Any, tile: Any, column: Any, step: Any, row: Any) -> Any:
    """tile[i] + column[i * step] * row, for each row i of the tile."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums: list[Any] = []
        for i in map(args[2].type, range(len(tile) // len(row))):
            number = builder.load(builder.gep(args[1], [builder.mul(args[2], i)]))
            factor = as_lanes(context, builder, number, column.dtype, tile.dtype)
            for j in range(len(row)):
                product = builder.fmul(factor, builder.extract_value(args[3], j), flags=FASTMATH)
                so_far = builder.extract_value(args[0], len(sums))
                sums.append(builder.fadd(so_far, product, flags=FASTMATH))
        return context.make_tuple(builder, tile, sums)

    return tile(tile, column, types.intp, row), emit
