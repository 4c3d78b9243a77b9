"""Random draws inside kernels, where NumPy's would cost as much as a small network's step.

A stream is one uint64, in an array or behind a pointer, that each draw advances.
"""

from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skly._engine.compiling import compiled, jitable

_NORMAL_BITS = 11
_NORMAL_QUANTILES = np.array(
    [NormalDist().inv_cdf((i + 0.5) / 2**_NORMAL_BITS) for i in range(2**_NORMAL_BITS)]
)


def new_stream(seed: int) -> NDArray[np.uint64]:
    return np.array([seed], dtype=np.uint64)


@jitable
def random_bits(stream: Any) -> Any:
    """64 bits from SplitMix64 (Steele, Lea and Flood)."""
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = stream[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@jitable
def normal(stream: Any) -> Any:
    """One of 2,048 equally likely quantiles of the standard normal distribution."""
    return _NORMAL_QUANTILES[random_bits(stream) >> np.uint64(64 - _NORMAL_BITS)]


@compiled
def shuffle(rows: NDArray[np.int64], stream: NDArray[np.uint64]) -> None:
    """Fisher and Yates's shuffle, in place, of fewer than 2**32 rows."""
    for i in range(len(rows) - 1, 0, -1):
        j = (random_bits(stream) >> np.uint64(32)) * np.uint64(i + 1) >> np.uint64(32)
        rows[i], rows[j] = rows[j], rows[i]
