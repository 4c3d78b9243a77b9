"""From a model's quantiles to the intervals that a user gets. The median never moves."""

from dataclasses import dataclass

import numpy as np

from skly.data.arrays import Floats
from skly.data.panel import Panel
from skly.fitted.calibration import Calibration
from skly.fitted.spread import PooledSpread, widen_past_length
from skly.fitted.tails import follow_errors
from skly.models.traits import traits_of

_DOUBT = 0.15  # the chance that a history's last values were misjudged
_OFTEN_ZERO = 0.1
_UNTESTED_POWER = 0.02


@dataclass(frozen=True)
class Intervals:
    calibration: Calibration
    spread: PooledSpread
    horizon: int
    """The fitted one. Nothing has tested later steps, so they get a slowly growing margin."""

    def adjust(
        self, quantiles: Floats, probabilities: Floats, panel: Panel, others: Floats
    ) -> Floats:
        """Quantiles at rising probabilities that hold the grid, shaped (series, step, probability).

        `others` says how far each history's forecast would move if its last values were misjudged.
        """
        lower, middle, upper = np.searchsorted(probabilities, (0.1, 0.5, 0.9))
        median, traits = quantiles[..., middle, None], traits_of(panel)
        sides = np.sign(probabilities - 0.5)
        distances = np.maximum(sides * self.calibration.apply(quantiles - median, probabilities), 0)
        if not panel.seasons and not panel.columns:  # nothing makes a later step more certain
            np.maximum.accumulate(distances, axis=1, out=distances)
        beyond = np.arange(self.horizon + 1, distances.shape[1] + 1) / self.horizon
        distances[:, self.horizon :] *= beyond[:, None] ** _UNTESTED_POWER
        widen_past_length(distances, panel.lengths, distances[..., lower] + distances[..., upper])
        offsets = sides * distances
        self.spread.widen(offsets, panel, traits, probabilities)
        widths = offsets[..., upper] - offsets[..., lower]
        offsets = follow_errors(offsets, panel, probabilities, widths[:, 0])

        doubted = np.flatnonzero(others)
        is_outer = others[doubted, None] * sides * (np.abs(probabilities - 0.5) > 0.5 - _DOUBT) > 0
        offsets[doubted] += (others[doubted, None] * is_outer)[:, None]
        quantiles = median + np.sort(offsets, axis=-1)

        # A series that often rests at zero needs lower bounds of zero, and not of nearly zero.
        resting = np.flatnonzero(traits.zero_shares > _OFTEN_ZERO)
        lows = quantiles[resting, :, :middle]
        is_slight = (lows > 0) & (lows < widths[resting, :, None] / 2)
        quantiles[resting, :, :middle] = np.where(is_slight, 0.0, lows)
        return np.asarray(quantiles)
