"""From numba's typed statements to LLVM instructions, with short cuts for the commonest.

Each instruction costs time to build, to print, to parse and to optimise away. numba's general
forms go through the stack and count references, at about four times the instructions.
"""

import operator
from functools import cache
from typing import Any

from llvmlite.ir import MDValue
from numba import types
from numba.core import cgutils, ir
from numba.core.datamodel import default_manager
from numba.core.ir_utils import get_definition, guard
from numba.core.lowering import Lower

_VIEWS = {"getattr", "getitem", "static_getitem", "build_tuple", "exhaust_iter", "cast", "null"}
_VIEWS |= {"getiter", "iternext", "pair_first"}


@cache
def _is_counted(numba_type: Any) -> bool:
    return bool(default_manager[numba_type].contains_nrt_meminfo())


def _is_element(array: Any, index: Any) -> bool:
    indices = index if isinstance(index, types.BaseTuple) else (index,)
    is_whole = isinstance(array, types.Array) and len(indices) == array.ndim
    return is_whole and all(isinstance(each, types.Integer) for each in indices)


def _is_stretch(array: Any, index: Any) -> bool:
    is_line = isinstance(array, types.Array) and array.ndim == 1 and array.layout == "C"
    return is_line and index == types.slice2_type


def _without_runtime_unrolling(module: Any) -> Any:
    """Hints for a jump back. Unrolled loops of unknown length are long, and run no faster."""
    hint = module.add_metadata(["llvm.loop.unroll.runtime.disable"])
    hints = MDValue(module, (), name=str(len(module.metadata)))
    hints.operands = (hints, hint)  # LLVM wants the list to name itself first
    return hints


class LeanLower(Lower):
    def init(self) -> None:
        super().init()
        self.context.enable_nrt = not self._only_borrows()
        for block in self.blocks.values():
            block.body = [each for each in block.body if not self._is_idle(each)]
        self._loop_hints = _without_runtime_unrolling(self.module)

    def post_block(self, block: Any) -> None:
        super().post_block(block)
        if any(self.blkmap[target].is_terminated for target in block.terminator.get_targets()):
            self.builder.block.terminator.set_metadata("llvm.loop", self._loop_hints)

    def _is_idle(self, statement: Any) -> bool:
        """Deleting a variable matters only if that gives up a reference."""
        if not isinstance(statement, ir.Del):
            return False
        return not (self.context.enable_nrt and _is_counted(self.typeof(statement.value)))

    def _only_borrows(self) -> bool:
        """Whether all its arrays are views of the arguments, which the caller keeps alive."""
        statements = (each for block in self.blocks.values() for each in block.body)
        return not (_is_counted(self.fndesc.restype) or any(map(self._may_allocate, statements)))

    def _may_allocate(self, statement: Any) -> bool:
        if isinstance(statement, ir.SetItem | ir.StaticSetItem):  # an array may be copied first
            return any(map(_is_counted, self.fndesc.calltypes[statement].args[1:]))
        if isinstance(statement, ir.Assign) and isinstance(statement.value, ir.Expr):
            is_counted = _is_counted(self.typeof(statement.target.name))
            return is_counted and not self._is_view(statement.value)
        return False

    def _is_view(self, expr: Any) -> bool:
        if expr.op == "call":
            return isinstance(self.typeof(expr.func.name), types.NamedTupleClass)
        if expr.op == "getitem":
            return not _is_counted(self.typeof(expr.index.name))
        return expr.op in _VIEWS

    def incref(self, numba_type: Any, value: Any) -> None:
        if _is_counted(numba_type):
            super().incref(numba_type, value)

    def decref(self, numba_type: Any, value: Any) -> None:
        if _is_counted(numba_type):
            super().decref(numba_type, value)

    def alloca(self, name: str, numba_type: Any) -> Any:
        return cgutils.alloca_once(self.builder, self.context.get_value_type(numba_type))

    def lower_expr(self, result: Any, expr: Any) -> Any:
        if expr.op == "getiter" and result == types.range_iter64_type:
            call = guard(get_definition, self.func_ir, expr.value)
            if getattr(call, "op", None) == "call" and len(call.args) in (1, 2):
                return self._begin_range(self.loadvar(expr.value.name), result)
        if expr.op == "iternext" and self.typeof(expr.value.name) == types.range_iter64_type:
            return self._next_in_range(self.loadvar(expr.value.name), result)
        return super().lower_expr(result, expr)

    def _begin_range(self, bounds: Any, iterator: Any) -> Any:
        """Of a range whose step is 1."""
        builder = self.builder
        start, stop, step = cgutils.unpack_tuple(builder, bounds, 3)
        place = cgutils.alloca_once_value(builder, start)
        left = cgutils.alloca_once_value(builder, builder.sub(stop, start, flags=["nsw"]))
        return self.context.make_tuple(builder, iterator, (place, stop, step, left))

    def _next_in_range(self, iterator: Any, pair: Any) -> Any:
        builder = self.builder
        place, _, step, left = cgutils.unpack_tuple(builder, iterator, 4)
        number, count = builder.load(place), builder.load(left)
        builder.store(builder.add(number, step, flags=["nsw"]), place)
        builder.store(builder.sub(count, count.type(1), flags=["nsw"]), left)
        is_valid = builder.icmp_signed(">", count, count.type(0))
        return self.context.make_tuple(builder, pair, (number, is_valid))

    def lower_binop(self, result: Any, expr: Any, function: Any) -> Any:
        signature = self.fndesc.calltypes[expr]
        if function is operator.pow or not all(t in types.number_domain for t in signature.args):
            return super().lower_binop(result, expr, function)
        operands = list(map(self._cast_var, (expr.lhs, expr.rhs), signature.args))
        value = self.context.get_function(function, signature)(self.builder, operands)
        return self.context.cast(self.builder, value, signature.return_type, result)

    def lower_getitem(self, result: Any, expr: Any, array: Any, index: Any, signature: Any) -> Any:
        if _is_stretch(*signature.args) and self.typeof(array.name) == result:
            return self._stretch(self.loadvar(array.name), self.loadvar(index.name), result)
        if not _is_element(self.typeof(array.name), self.typeof(index.name)):
            return super().lower_getitem(result, expr, array, index, signature)
        dtype = signature.return_type
        value = self.context.unpack_value(self.builder, dtype, self._address(array, index))
        return self.context.cast(self.builder, value, dtype, result)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        if not _is_element(self.typeof(array.name), self.typeof(index.name)):
            return super().lower_setitem(array, index, value, signature)
        dtype = signature.args[0].dtype
        number = self._cast_var(value, dtype)
        return self.context.pack_value(self.builder, dtype, number, self._address(array, index))

    def _stretch(self, array: Any, bounds: Any, array_type: Any) -> Any:
        """`array[start:stop]`."""
        builder, model = self.builder, default_manager[array_type]
        length = builder.extract_value(model.get(builder, array, "shape"), 0)
        zero = length.type(0)

        def clipped(place: Any, least: Any) -> Any:
            from_end = builder.icmp_signed("<", place, zero)
            place = builder.select(from_end, builder.add(place, length), place)
            place = builder.select(builder.icmp_signed("<", place, least), least, place)
            return builder.select(builder.icmp_signed(">", place, length), length, place)

        start = clipped(builder.extract_value(bounds, 0), zero)
        count = builder.sub(clipped(builder.extract_value(bounds, 1), start), start)
        data = builder.gep(model.get(builder, array, "data"), [start])
        fields = {"data": data, "nitems": count, "shape": cgutils.pack_array(builder, [count])}
        for name, value in fields.items():
            array = model.set(builder, array, value, name)
        self.incref(array_type, array)
        return array

    def _address(self, array: Any, index: Any) -> Any:
        builder, array_type = self.builder, self.typeof(array.name)
        model, fields = default_manager[array_type], self.loadvar(array.name)
        if isinstance(self.typeof(index.name), types.BaseTuple):
            both = self._cast_var(index, types.UniTuple(types.intp, array_type.ndim))
            indices = cgutils.unpack_tuple(builder, both)
        else:
            indices = [self._cast_var(index, types.intp)]
        data, shape = model.get(builder, fields, "data"), model.get(builder, fields, "shape")
        shape, strides = cgutils.unpack_tuple(builder, shape), None
        if array_type.layout == "A":
            strides = cgutils.unpack_tuple(builder, model.get(builder, fields, "strides"))
        place = data, shape, strides, array_type.layout, indices
        checked = self.context.enable_boundscheck
        return cgutils.get_item_pointer2(self.context, builder, *place, True, checked)
