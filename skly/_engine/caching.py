"""numba's cache of machine code, made so that no state of its files can stop a run."""

import pickle
import zlib
from typing import Any

from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.serialize import dumps


class _Checksummed(CompileResultCacheImpl):
    """Damaged machine code would crash the process. zlib's checksum makes that an exception."""

    def reduce(self, result: Any) -> bytes:
        return zlib.compress(dumps(super().reduce(result)), level=0)

    def rebuild(self, context: Any, payload: bytes) -> Any:
        return super().rebuild(context, pickle.loads(zlib.decompress(payload)))


class KernelCache(FunctionCache):
    """Takes what it cannot read as missing, and leaves unsaved what it cannot write."""

    _impl_class = _Checksummed
    is_writable = True

    def load_overload(self, argument_types: Any, context: Any) -> Any:
        try:
            result = super().load_overload(argument_types, context)
        except Exception:  # unpickling a damaged file can raise anything
            self._try_to(self.flush)
            return None
        # After a failed save, the index can point to the code for other types.
        return result if result and result.signature.args == tuple(argument_types) else None

    def save_overload(self, argument_types: Any, result: Any) -> None:
        self._try_to(super().save_overload, argument_types, result)

    def _try_to(self, write: Any, *arguments: Any) -> None:
        try:
            write(*arguments)
        except Exception:  # saving reads the index first
            self.is_writable = False
