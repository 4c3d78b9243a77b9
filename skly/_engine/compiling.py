"""How skly compiles its kernels, and where it keeps them."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Full fastmath would assume that nothing is NaN, and NaN marks a missing value.
FASTMATH = ("arcp", "contract", "nsz", "reassoc")
_OPTIONS = {"error_model": "numpy", "fastmath": set(FASTMATH), "no_cfunc_wrapper": True}


def compiled(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code for later processes."""
    # Numba notices changes to the function's own file only, but names its cache by this.
    function.__qualname__ += f"_{_digest(Path(function.__code__.co_filename).parent)}"
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # where no folder is writable, each process compiles for itself
        dispatcher.enable_caching()
    return cast(Function, dispatcher)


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
