"""Telling the user what was done with awkward data."""

import inspect
import warnings
from collections.abc import Iterable
from itertools import islice


class DataNotice(UserWarning):
    """A warning that the data was accepted, but read in a way that is worth knowing.

    A call gives at most one notice of each kind, with a count and a few examples.

    Examples
    --------
    >>> import warnings
    >>> from skly import DataNotice
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("ignore", DataNotice)
    """


def notify(count: int, what: str, examples: Iterable[str], advice: str) -> None:
    """Warn of `count` things, if there are any. `what` reads 'singular|plural'."""
    if count:
        subject = what.split("|")[count > 1]
        message = f"{count:,} {subject} ({some(examples, count)}). {advice}"
        warnings.warn(message, DataNotice, stacklevel=_depth_of_user())


def some(examples: Iterable[str], count: int) -> str:
    """List the first few of `count` examples."""
    return ", ".join(islice(examples, 3)) + (", ..." if count > 3 else "")


def quoted(name: object) -> str:
    """A name, or the parts of a series' id, as messages show them."""
    return f'"{", ".join(map(str, name)) if isinstance(name, tuple) else name}"'


def _depth_of_user() -> int:
    depth, frame = 0, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("skly."):
        depth, frame = depth + 1, frame.f_back
    return depth
