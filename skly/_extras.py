"""Imports of optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import into an error that names the command which mends it."""
    try:
        yield
    except ImportError as error:
        raise ImportError(
            f"{purpose} needs the extra '{extra}'. "
            f'Install it from a clone of skly with: pip install ".[{extra}]"'
        ) from error
