"""Array types and the few operations on stretches of a flat array that all tables need."""

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


def bounds_of(lengths: Ints) -> Ints:
    """Where stretches that lie end to end begin, and where the last one ends."""
    bounds = np.zeros(len(lengths) + 1, dtype=np.int64)
    np.cumsum(lengths, out=bounds[1:])
    return bounds


def owners(bounds: Ints) -> Ints:
    """The stretch that each position belongs to."""
    return np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))


def owner_of(bounds: Ints, positions: Ints) -> Ints:
    return np.searchsorted(bounds, positions, side="right") - 1


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """`arange(start, start + length)` for each stretch, end to end."""
    bounds = bounds_of(lengths)
    positions = np.repeat(starts - bounds[:-1], lengths)
    positions += np.arange(bounds[-1])
    return positions


def last_few(bounds: Ints, count: int) -> Ints:
    """The last positions of each stretch, a row each. A short stretch repeats its first."""
    positions: Ints = np.maximum(bounds[1:, None] - np.arange(count, 0, -1), bounds[:-1, None])
    return positions


def inner_differences(values: Ints, bounds: Ints) -> Ints:
    """The differences between neighbours of the same stretch."""
    differences = np.diff(values)
    return np.delete(differences, bounds[1:-1] - 1) if len(bounds) > 2 else differences


def runs(mask: Mask) -> tuple[Ints, Ints]:
    """The starts and ends of the runs of True."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return edges[::2], edges[1::2]
