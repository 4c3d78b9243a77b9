"""Optimise a kernel and emit its machine code once, together with all its helpers.

numba would do both for each helper, and again for its copy in every caller above it. A process
that compiled would also run the helpers' own code, and one that read the cache the kernel's copy,
whose sums may be in another order.
"""

from typing import Any

from llvmlite import binding
from numba.core.codegen import JITCodeLibrary


class _Library(JITCodeLibrary):
    def add_llvm_module(self, module: Any) -> None:
        self._final_module.link_in(module)


class HelperLibrary(_Library):
    """Holds a helper's instructions as they came, for kernels to link."""

    def finalize(self) -> None:
        self._finalized = True


class KernelLibrary(_Library):
    def finalize(self) -> None:
        self._linking_libraries = _callers_first(self, {})[1:]
        super().finalize()

    def _optimize_final_module(self) -> None:
        module = self._final_module
        for function in module.functions:
            if function.linkage == binding.Linkage.linkonce_odr:
                function.linkage = "internal"
        tuning = binding.create_pipeline_tuning_options(speed_level=2)  # 3 gives no faster code
        tuning.loop_vectorization, tuning.slp_vectorization = True, False
        builder = binding.create_pass_builder(self.codegen._tm, tuning)
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(module, builder)


def _callers_first(library: Any, done: dict[Any, None]) -> list[Any]:
    """The linker takes from a library only what the earlier ones call."""
    if isinstance(library, _Library):
        for callee in library._linking_libraries:
            if callee not in done:
                _callers_first(callee, done)
    done[library] = None
    return list(reversed(done))
