"""How skly compiles its kernels."""

import gc
import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import config
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.extending import register_jitable

from skly._engine.caching import KernelCache
from skly._engine.compiler.pipeline import HelperCompiler, KernelCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

# Full fastmath would assume that nothing is NaN, and NaN marks a missing value.
FASTMATH = ("arcp", "contract", "nsz", "reassoc")
_OPTIONS = {"error_model": "numpy", "fastmath": set(FASTMATH), "no_cfunc_wrapper": True}
HELPER_OPTIONS = {**_OPTIONS, "pipeline_class": HelperCompiler}
_caches: list[KernelCache | None] = []


class _Kernel(CPUDispatcher):
    """Vector instructions have no Python form, so NUMBA_DISABLE_JIT is left to the user's code."""

    def compile(self, signature: Any) -> Any:
        with global_compiler_lock:
            was_disabled, config.DISABLE_JIT = config.DISABLE_JIT, False
            was_collecting = gc.isenabled()
            gc.disable()  # compiling makes millions of objects, and the collector visits them often
            try:
                return super().compile(signature)
            finally:
                config.DISABLE_JIT = was_disabled
                if was_collecting:
                    gc.enable()


def compiled(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code for later processes."""
    # Numba notices changes to the function's own file only, but names its cache by this.
    function.__qualname__ += f"_{_digest(Path(function.__code__.co_filename).parent)}"
    options = {"nopython": True, "nogil": True, **_OPTIONS}
    kernel = _Kernel(function, targetoptions=options, pipeline_class=KernelCompiler)
    kernel_cache = None
    with suppress(RuntimeError):  # where no folder is writable, each process compiles for itself
        kernel._cache = kernel_cache = KernelCache(function)
    _caches.append(kernel_cache)
    return cast(Function, kernel)


def can_cache() -> bool:
    """Whether later processes will find what is being compiled, as far as is known by now."""
    return all(kernel_cache and kernel_cache.is_writable for kernel_cache in _caches)


def jitable(function: Function) -> Function:
    """Let compiled functions in its folder, or above it, call this one."""
    return cast(Function, register_jitable(**HELPER_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """Like `jitable`, where at a batch of one row the call would cost as much as the work."""
    return cast(Function, register_jitable(forceinline=True, **HELPER_OPTIONS)(function))


@cache
def _digest(folder: Path) -> str:
    """Fingerprint the kernels that those of one folder may call, and how they are compiled."""
    paths = sorted({*folder.rglob("*.py"), *Path(__file__).parent.rglob("*.py")})
    sources = (path.read_bytes() for path in paths)
    kernels = b"".join(text for text in sources if b"compiling import" in text or b"numba" in text)
    return hashlib.sha256(kernels).hexdigest()[:12]
