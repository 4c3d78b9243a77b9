"""Bounded views of a panel's histories."""

import numpy as np
from numpy.typing import NDArray

from skly.forecasting.panel import Panel

Floats = NDArray[np.float64]


def tails(panel: Panel, length: int) -> Floats:
    """The last values of each history as a row, with NaN before its start."""
    positions = panel.ends[:, None] + np.arange(-length, 0)
    inside = positions >= panel.starts[:, None]
    return np.where(inside, panel.values.take(positions, mode="clip"), np.nan)


def spread_sample(panel: Panel, size: int) -> Panel:
    """At most ``size`` histories, taken evenly from the panel."""
    if len(panel) <= size:
        return panel
    return panel.take(np.linspace(0, len(panel) - 1, size).astype(np.int64))


def ratio(top: Floats, bottom: NDArray[np.number]) -> Floats:
    """Divide, with zero where the divisor is not positive."""
    return top / np.where(bottom > 0, bottom, np.inf)
