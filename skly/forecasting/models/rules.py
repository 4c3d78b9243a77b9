"""What a history's own values say about the forecasts that it may have."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skly._engine.compiling import compiled
from skly.forecasting.models.histories import Floats, Integers
from skly.forecasting.panel import Panel

_SIGN_REACH, _ZERO_REACH = 10_000, 400


class Traits(NamedTuple):
    gaps: Integers
    """How many values are missing at the end."""
    floored: NDArray[np.bool_]
    """Never negative, and whole numbers or touching zero."""
    zero_shares: Floats
    """Of the recent values since the first that was not zero."""

    @property
    def intermittent(self) -> NDArray[np.bool_]:
        return self.floored & (self.zero_shares > 0.25)


def describe(panel: Panel) -> Traits:
    count = len(panel)
    traits = Traits(np.zeros(count, np.int64), np.zeros(count, np.bool_), np.zeros(count))
    values = panel.values.view()
    values.flags.writeable = False  # one compiled form for writable and read-only input
    _describe(values, np.array(panel.starts), np.array(panel.ends), traits)
    return traits


@compiled
def _describe(values: Floats, starts: Integers, ends: Integers, out: Traits) -> None:
    for i in range(len(starts)):
        end = ends[i]
        while end > starts[i] and math.isnan(values[end - 1]):
            end -= 1
        out.gaps[i] = ends[i] - end
        whole, negative, zeros, count = True, False, 0, 0
        for at in range(end - 1, max(starts[i], end - _SIGN_REACH) - 1, -1):
            value = values[at]
            if value < 0:
                negative = True
                break
            if value >= 0:
                whole &= value == np.floor(value)
                zeros, count = zeros + (value == 0), count + 1
                if value > 0 and count <= _ZERO_REACH:
                    out.zero_shares[i] = zeros / count
        out.floored[i] = not negative and (whole or zeros > 0)
