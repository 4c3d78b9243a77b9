"""Covariates that are constant within each series, and so tell series apart."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from skly._rounding import is_rounding
from skly.data.arrays import Floats, Ints
from skly.data.panel import Panel
from skly.models.histories import known_mean


@dataclass(frozen=True)
class Statics:
    columns: Ints
    centres: Floats
    scales: Floats

    @classmethod
    def find(cls, panel: Panel) -> Self:
        columns = panel.columns_of("static")
        rows = panel.static_covariates.T
        centres = known_mean(rows)
        scales = np.sqrt(known_mean((rows - centres[:, None]) ** 2))
        varies = ~is_rounding(scales, np.abs(centres))
        return cls(columns[varies], centres[varies], scales[varies])

    def read(self, panel: Panel) -> Floats:
        """A standardised row per history. What is unknown counts as the mean."""
        if not len(self.columns):
            return np.empty((len(panel), 0))
        rows = (panel.covariates[panel.ends - 1][:, self.columns] - self.centres) / self.scales
        return np.clip(np.nan_to_num(rows), -3.0, 3.0)


def moving_columns(panel: Panel) -> NDArray[np.bool_]:
    """Which covariates change within some history of a packed panel."""
    highest = np.fmax.reduceat(panel.covariates, panel.starts)
    return np.asarray((highest > np.fmin.reduceat(panel.covariates, panel.starts)).any(axis=0))
