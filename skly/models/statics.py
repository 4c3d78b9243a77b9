"""Covariates that are constant within each series, and so tell series apart."""

import numpy as np
from numpy.typing import NDArray

from skly.data.panel import Panel


def moving_columns(panel: Panel) -> NDArray[np.bool_]:
    """Which covariates change within some history of a packed panel."""
    highest = np.fmax.reduceat(panel.covariates, panel.starts)
    return np.asarray((highest > np.fmin.reduceat(panel.covariates, panel.starts)).any(axis=0))
