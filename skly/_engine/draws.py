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
def stratified_normals(stream: Any, out: Any, count: int) -> None:
    """A standard normal draw from each of `count` equally likely slices, in mirrored pairs.

    The slices start at a random one, so the draws in one place of two calls are independent.
    """
    bits = random_bits(stream)
    within = bits >> np.uint64(64 - _NORMAL_BITS)
    at: Any = np.int64((bits & np.uint64(0xFFFFFFFF)) * np.uint64(count) >> np.uint64(32))
    width = 1 / count
    for k in range((count + 1) // 2):
        z = _NORMAL_QUANTILES[int((k * 2**_NORMAL_BITS + np.float64(within) + 0.5) * width)]
        out[at] = z
        at = at + 1 if at + 1 < count else 0
        if 2 * k + 1 < count:
            out[at] = -z
            at = at + 1 if at + 1 < count else 0


@compiled
def shuffle(rows: NDArray[np.int64], stream: NDArray[np.uint64]) -> None:
    """Fisher and Yates's shuffle, in place, of fewer than 2**32 rows."""
    for i in range(len(rows) - 1, 0, -1):
        j = (random_bits(stream) >> np.uint64(32)) * np.uint64(i + 1) >> np.uint64(32)
        rows[i], rows[j] = rows[j], rows[i]
