"""What a window holds besides its lags: dates, holidays and covariates."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from skly._rounding import is_constant
from skly.data.arrays import Floats, Ints, ranges
from skly.data.days import DAYS_PER_YEAR
from skly.data.panel import Panel
from skly.models.character import count_known
from skly.models.histories import known_mean, packed, spread_sample
from skly.models.inputs import Inputs
from skly.models.lags.windows import Singles

_VALUES_PER_INPUT = 8  # the fewest, below which only static covariates are used
_TURN_OF_YEAR, _FEWEST_YEARS = ("start of the year", "end of the year"), 3
_MOST_LATER = 256
_SAMPLE, _BOUND = 200, 5.0


@dataclass(frozen=True)
class WindowInputs:
    """All inputs of a block's first step, then the known covariates of each later one."""

    inputs: Inputs
    used: Ints
    """Which of those inputs."""
    later: Ints
    """The columns that are read at the later steps, each with its centre and scale."""
    centres: Floats
    scales: Floats
    steps: int

    @classmethod
    def fit(cls, panel: Panel, steps: int) -> Self:
        inputs, room = Inputs.fit(panel, steps), count_known(panel) // _VALUES_PER_INPUT
        used, later = np.arange(len(inputs.names)), panel.columns_of("known")
        if inputs.dates.extent and inputs.dates.extent.span < _FEWEST_YEARS * DAYS_PER_YEAR:
            # A few days that have come once or twice would get any weight from a plain regression.
            used = np.setdiff1d(used, np.flatnonzero(np.isin(inputs.dates.names, _TURN_OF_YEAR)))
        if len(used) > room:
            is_static = np.isin(inputs.covariates.table.columns, panel.columns_of("static"))
            used = len(inputs.dates.names) + np.flatnonzero(is_static)
        if not 0 < len(later) * (steps - 1) <= min(_MOST_LATER, room - len(used)):
            return cls(inputs, used, later[:0], np.empty(0), np.empty(0), steps)
        sample = spread_sample(panel, _SAMPLE)
        rows = panel.covariates[ranges(sample.starts, sample.lengths)[:, None], later].T
        varies = ~is_constant(rows, axis=1) & ~np.isnan(rows).all(axis=1)
        centres = known_mean(rows[varies])
        scales = np.sqrt(known_mean((rows[varies] - centres[:, None]) ** 2))
        return cls(inputs, used, later[varies], centres, scales, steps)

    @property
    def width(self) -> int:
        return len(self.used) + len(self.later) * (self.steps - 1)

    def pack(self, panel: Panel, length: int, horizon: int) -> Panel:
        """The histories' last values, with room for whole blocks. Nothing unknown then is kept."""
        if not self.width:
            panel = replace(panel, covariates=panel.covariates[:, :0], columns=())
        room = -(-max(horizon, 1) // self.steps) * self.steps + self.steps * bool(panel.columns)
        panel = packed(panel, length, room)
        future = panel.ends[:, None] + np.arange(room)
        panel.covariates[future[:, horizon:]] = np.nan
        panel.covariates[future[..., None], panel.columns_of("past")] = np.nan
        return panel

    def rows(self, panel: Panel, series: Ints, origins: Ints) -> Singles:
        """For the blocks that start at some places of a panel from `pack`."""
        if not self.width:
            return np.empty((len(series), 0), np.float32)
        histories = replace(panel.take(series), ends=origins)
        first = self.inputs.rows(histories, np.ones((len(series), 1), np.int64), self.steps + 1)
        places = origins[:, None, None] + np.arange(1, self.steps)[:, None]
        later = np.nan_to_num((panel.covariates[places, self.later] - self.centres) / self.scales)
        later = np.clip(later, -_BOUND, _BOUND).reshape(len(series), -1).astype(np.float32)
        return np.hstack([first[:, 0, self.used], later])
