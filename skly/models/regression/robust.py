"""What keeps a slip or a spike from moving the coefficients."""

import numpy as np

from skly.data.arrays import Floats, Mask
from skly.models.histories import ratio

_HUBER = 2.0
_SLIP = 7.0
_NORMAL_SPREAD = np.sqrt(np.pi / 2)  # the standard deviation over the mean absolute value


def spreads_of(residuals: Floats, known: Mask) -> Floats:
    """Each row's standard deviation, from absolute values that are capped twice."""
    sizes, counts = np.abs(residuals), known.sum(axis=1, keepdims=True)
    spreads = _NORMAL_SPREAD * ratio(sizes.sum(axis=1, keepdims=True), counts)
    for _ in range(2):
        capped = np.minimum(sizes, 4 * spreads).sum(axis=1, keepdims=True)
        spreads = _NORMAL_SPREAD * ratio(capped, counts)
    return np.asarray(spreads)


def huber_weights(residuals: Floats, spreads: Floats) -> Floats:
    return np.asarray(1 / np.maximum(ratio(np.abs(residuals), _HUBER * spreads), 1.0))


def slips_in(residuals: Floats, spreads: Floats) -> Mask:
    """The residuals that are gross, and not just the trace of a larger one."""
    sizes = np.abs(residuals)
    is_slip = sizes > np.maximum(_SLIP * spreads, 0.6 * sizes.max(axis=1, keepdims=True))
    return np.asarray(is_slip)
