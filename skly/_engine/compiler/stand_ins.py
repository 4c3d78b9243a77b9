"""Stand-ins for common functions that numba would compile anew for each mix of argument types."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np import arrayobj


def _extreme(symbol: str) -> Any:
    """`min` or `max` of numbers. As in Python, a NaN wins only in the first place."""

    def definition(typing_context: Any, *numbers: Any) -> Any:
        result = typing_context.unify_types(*map(types.unliteral, numbers))
        if not isinstance(result, types.Integer | types.Float):
            return None

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            if isinstance(result, types.Float):
                compare = builder.fcmp_ordered
            else:
                compare = builder.icmp_signed if result.signed else builder.icmp_unsigned
            best, *others = cgutils.unpack_tuple(builder, args[0])
            for other in others:
                best = builder.select(compare(symbol, other, best), other, best)
            return best

        return result(types.StarArgTuple((result,) * len(numbers))), emit

    return intrinsic(definition)


def _allocator(zeroed: bool) -> Any:
    def definition(_: Any, shape: Any, dtype: Any = None) -> Any:
        is_default = dtype is None or isinstance(dtype, types.NoneType | types.Omitted)
        element = types.float64 if is_default else arrayobj.ty_parse_dtype(dtype)
        result = types.Array(element, arrayobj.ty_parse_shape(shape), "C")

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            lengths = arrayobj._parse_shape(context, builder, shape, args[0])
            array = arrayobj._empty_nd_impl(context, builder, result, lengths)
            if zeroed:
                cgutils.memset(builder, array.data, builder.mul(array.itemsize, array.nitems), 0)
            return array._getvalue()

        return result(shape, types.none if is_default else dtype), emit

    return intrinsic(definition)


STAND_INS: dict[Callable[..., Any], Any] = {
    min: _extreme("<"),
    max: _extreme(">"),
    np.empty: _allocator(zeroed=False),
    np.zeros: _allocator(zeroed=True),
}
