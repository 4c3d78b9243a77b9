"""How skly compiles its kernels."""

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

Function = TypeVar("Function", bound=Callable[..., Any])

# Full fastmath would assume that nothing is NaN, and NaN marks a missing value.
FASTMATH = ("arcp", "contract", "nsz", "reassoc")
_OPTIONS = {"error_model": "numpy", "fastmath": set(FASTMATH), "no_cfunc_wrapper": True}
_caches: list[KernelCache | None] = []


class _Kernel(CPUDispatcher):
    """Vector instructions have no Python form, so NUMBA_DISABLE_JIT is left to the user's code."""

    def compile(self, signature: Any) -> Any:
        with global_compiler_lock:
            was_disabled, config.DISABLE_JIT = config.DISABLE_JIT, False
            try:
                return super().compile(signature)
            finally:
                config.DISABLE_JIT = was_disabled


def compiled(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code for later processes."""
    # Numba notices changes to the function's own file only, but names its cache by this.
    function.__qualname__ += f"_{_digest(Path(function.__code__.co_filename).parent)}"
    kernel = _Kernel(function, targetoptions={"nopython": True, "nogil": True, **_OPTIONS})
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
    return cast(Function, register_jitable(**_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """Like `jitable`, where at a batch of one row the call would cost as much as the work."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))


@cache
def _digest(folder: Path) -> str:
    """Fingerprint every kernel that those of one folder may call."""
    paths = sorted({*folder.rglob("*.py"), *Path(__file__).parent.glob("*.py")})
    sources = (path.read_bytes() for path in paths)
    kernels = b"".join(source for source in sources if b"compiling import" in source)
    return hashlib.sha256(kernels).hexdigest()[:12]
