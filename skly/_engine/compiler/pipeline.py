"""The passes that a kernel goes through: numba's own, less those that kernels have no use for."""

from functools import cache
from types import ModuleType
from typing import Any

from numba.core import ir, typed_passes, untyped_passes
from numba.core.compiler import CompilerBase
from numba.core.compiler_machinery import FunctionPass, PassManager, register_pass
from numba.core.ir_utils import build_definitions

from skly._engine.compiler.linking import HelperLibrary, KernelLibrary
from skly._engine.compiler.lowering import LeanLower
from skly._engine.compiler.stand_ins import STAND_INS


@register_pass(mutates_CFG=False, analysis_only=False)
class _ResolveGlobals(FunctionPass):
    """Look up `np.empty` or `AT.level` now. numba would build the whole tuple at each mention."""

    _name = "skly_resolve_globals"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            holders: dict[str, Any] = {}
            for statement in block.find_insts(ir.Assign):
                value = statement.value
                if getattr(value, "op", None) == "getattr" and value.value.name in holders:
                    holder = holders.pop(value.value.name)
                    found = getattr(holder.value.value, value.attr)
                    statement.value = value = ir.Global(value.attr, found, value.loc)
                    holder.value = ir.Const(None, value.loc)
                if not isinstance(value, ir.Global):
                    continue
                if callable(value.value):
                    value.value = STAND_INS.get(value.value, value.value)
                elif isinstance(value.value, tuple | ModuleType) and statement.target.is_temp:
                    holders[statement.target.name] = statement
        state.func_ir._definitions = build_definitions(state.func_ir.blocks)
        return True


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "skly_lowering"
    lowering_class = LeanLower


@cache  # one for all kernels
class _RememberingContext:
    """Type inference asks about each `+` again and again, and numba tries every `+` it knows."""

    def __init__(self, context: Any) -> None:
        self._context = context
        self._resolve = cache(
            lambda function, args, named: context.resolve_function_type(function, args, dict(named))
        )
        for name in ("resolve_getattr", "resolve_setitem", "unify_pairs", "can_convert"):
            setattr(self, name, cache(getattr(context, name)))

    def resolve_function_type(self, function: Any, args: Any, keywords: Any) -> Any:
        return self._resolve(function, tuple(args), tuple(dict(keywords).items()))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)


_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    _ResolveGlobals,
    untyped_passes.DeadBranchPrune,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.IRLegalization,
    typed_passes.AnnotateTypes,
    _Lowering,
    typed_passes.NoPythonBackend,
)


class KernelCompiler(CompilerBase):
    _library_class: Any = KernelLibrary

    def define_pipelines(self) -> list[PassManager]:
        state = self.state
        state.typingctx = _RememberingContext(state.typingctx)
        state.library = self._library_class(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        passes = PassManager("skly")
        for each in _PASSES:
            passes.add_pass(each)
        passes.finalize()
        return [passes]


class HelperCompiler(KernelCompiler):
    _library_class = HelperLibrary

    def define_pipelines(self) -> list[PassManager]:
        # A helper has no machine code to enter. numba only wants some built-in to know it by.
        self.state.targetctx.get_executable = lambda *_: object().__sizeof__
        return super().define_pipelines()
