"""Bridge a history's gaps and tame its spikes, so that neither distorts a summary of it."""

import math

from skly._engine.compiling import jitable
from skly._engine.scalars import median_of_three
from skly.data.arrays import Floats

_SPIKE = 5.0  # usual changes


@jitable
def fill_from_before(y: Floats, period: int) -> None:
    """Give each gap the value of a season or a step before. The first value is known."""
    for t in range(1, len(y)):
        if math.isnan(y[t]):
            y[t] = y[t - period] if t >= period else y[t - 1]


@jitable
def interpolate(z: Floats, values: Floats) -> None:
    """Draw straight lines through `z` where `values` are missing. Both ends are known."""
    before = 0
    for t in range(1, len(z)):
        if not math.isnan(values[t]):
            for gap in range(before + 1, t):
                z[gap] = z[before] + (z[t] - z[before]) * (gap - before) / (t - before)
            before = t


@jitable
def tame(z: Floats, out: Floats) -> float:
    """A Hampel filter that winsorises. Returns the largest cut, in units of its limit."""
    n, limit = len(z), math.inf
    for _ in range(2):
        total = 0.0
        for t in range(1, n):
            total += min(abs(z[t] - z[t - 1]), limit)
        limit = _SPIKE * total / max(n - 1, 1)
    for t in range(n):
        out[t] = z[t]
    if n < 8 or not limit > 0:
        return 0.0
    largest = 0.0
    for t in range(n):
        middle = min(max(t, 1), n - 2)
        # At the end of a curve that steepens, the change before is the better yardstick.
        room = max(limit, 2 * abs(z[n - 3] - z[n - 4])) if t == n - 1 else limit
        median = median_of_three(z[middle - 1], z[middle], z[middle + 1])
        out[t] = min(max(z[t], median - room), median + room)
        largest = max(largest, abs(out[t] - z[t]))
    return largest / limit
