"""The last known values, set aside to weigh members and to calibrate intervals."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from skly.data.arrays import Floats, Ints
from skly.data.panel import Panel
from skly.models.histories import known_mean, ratio, tails
from skly.models.quantiles import GRID, MEDIAN, offsets_of
from skly.models.traits import traits_of

_MOST_TARGETS = 40_000
_MOST_ORIGINS = 3000
_WANTED_TRIALS = 400
_LEAST_TRIALS = 3
# The holdout's say against the prior weights, per independent trial.
_EVIDENCE = 0.45
# One stretch of time says only so much of the next, however many forecasts it holds.
_MOST_TRIALS = 60
# Series of one panel share their shocks, so however many there are, they say as much as these.
_INDEPENDENT_SERIES = 10


@dataclass(frozen=True)
class Holdout:
    past: Panel
    """What members may learn from."""
    origins: Panel
    """Histories that end within the part set aside."""
    actuals: Floats
    """What followed each, or NaN."""
    scales: Floats
    spans: Ints
    """How many steps were set aside in each series that has origins."""

    @classmethod
    def cut(cls, panel: Panel, horizon: int, fewest: int | None = None) -> Self | None:
        """None if it would have under `fewest` values: by default, too few to tell much."""
        lengths = panel.lengths
        wanted = horizon * max(_WANTED_TRIALS // len(panel), 3)
        spans = np.minimum(np.clip(lengths // 5, horizon, wanted), lengths // 3)
        spans[lengths < 9] = 0
        horizon = min(horizon, int(spans.max()))
        if spans.sum() < (fewest or max(_LEAST_TRIALS * min(horizon, 16), 16)):
            return None
        series, back = _origins(spans, horizon)
        origins = panel.take(series).without_last(back)
        usable = ~np.isnan(panel.values[origins.ends - 1])
        if not usable.any():
            return None
        series, back, origins = series[usable], back[usable], origins.take(usable)
        actuals = panel.values.take(origins.ends[:, None] + np.arange(horizon), mode="clip")
        actuals[np.arange(horizon) >= back[:, None]] = np.nan
        scales = _naive_errors(origins, horizon, min(panel.seasons, default=1))
        actuals[scales == 0] = np.nan
        if np.isnan(actuals).all():
            return None
        return cls(panel.without_last(spans), origins, actuals, scales, spans[np.unique(series)])

    @property
    def horizon(self) -> int:
        return int(self.actuals.shape[1])

    def trials(self, steps: float) -> float:
        """Roughly how many independent forecasts of this many steps the holdout judges."""
        count = len(self.spans)
        per_series = min(np.maximum(self.spans / steps, 1).mean(), len(self.origins) / count)
        return float(per_series * count / (1 + (count - 1) / _INDEPENDENT_SERIES))

    def on_values(self, values: Floats) -> Self:
        """The same cut of a panel whose buffer holds other values, as after a transformation."""
        past, origins = replace(self.past, values=values), replace(self.origins, values=values)
        actuals = np.where(np.isnan(self.actuals), np.nan, self.ahead(values))
        scales = _naive_errors(origins, self.horizon, min(past.seasons, default=1))
        return replace(self, past=past, origins=origins, actuals=actuals, scales=scales)

    def ahead(self, buffer: Floats) -> Floats:
        """What an array with an entry for each of the panel's values holds after each origin."""
        return buffer.take(self.origins.ends[:, None] + np.arange(self.horizon), mode="clip")

    def needed_factors(self, grid: Floats) -> Floats:
        """On each interval of the grid, widest first, for it to reach the truth; NaN for none.

        Sparse series have none, since their bounds lie on zero whatever the factor.
        """
        misses, offsets = (self.actuals - grid[..., MEDIAN])[..., None], offsets_of(grid)
        misses[traits_of(self.origins).zero_shares > 0.25] = np.nan
        arms = np.where(misses > 0, offsets[..., :MEDIAN:-1], -offsets[..., :MEDIAN])
        return np.where(arms > 0, ratio(np.abs(misses), arms), np.nan)

    def errors(self, grid: Floats) -> Floats:
        """Scaled quantiles less the truth, a row for each known target."""
        scaled = ratio(grid - self.actuals[..., None], self.scales[:, None, None])
        return np.asarray(scaled[~np.isnan(self.actuals)])

    def weigh(self, grids: list[Floats], priors: Floats) -> Floats:
        """Minimise evidence x log(pinball loss) plus the weights' divergence from the priors."""
        weights = priors
        if len(grids) == 1:
            return weights
        errors = np.stack([self.errors(grid) for grid in grids]).astype(np.float32)
        levels = np.tile(np.array(GRID, np.float32), errors.shape[1])
        errors = errors.reshape(len(grids), -1)
        evidence = _EVIDENCE * min(self.trials(self.horizon / 2), _MOST_TRIALS)
        tilt, pace = np.zeros(len(grids)), min(0.5, 10 / evidence)
        for _ in range(int(np.clip(evidence / 4, 8, 40))):
            blend = weights.astype(np.float32) @ errors
            slopes = errors @ ((blend > 0) - levels)
            slopes = slopes / max(float(weights @ slopes), 1e-12) - 1
            tilt += np.clip(pace * (-evidence * slopes - tilt), -0.7, 0.7)
            weights = priors * np.exp(tilt - tilt.max())
            weights /= weights.sum()
        # Rounding hides the last digits, where a change of unit shows.
        weights = np.round(weights, 3)
        return np.asarray(weights / weights.sum())


def _origins(spans: Ints, horizon: int) -> tuple[Ints, Ints]:
    """Series, and how far before their ends to forecast from: evenly spread, and bounded."""
    budget = max(min(_MOST_TARGETS // horizon, _MOST_ORIGINS), 8)
    series = np.flatnonzero(spans)
    series = series[:: -(-len(series) // budget)]
    shortest = np.maximum(np.minimum(spans[series], horizon) // 2, 1)
    room = spans[series] - shortest + 1
    counts = np.minimum(-(-room // max(horizon // 6, 1)), min(budget // len(series), 400))
    places = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    series = np.repeat(series, counts)
    return series, spans[series] - places * np.repeat(room, counts) // np.repeat(counts, counts)


def _naive_errors(origins: Panel, horizon: int, period: int) -> Floats:
    """The mean absolute change over a season, or over part of the horizon if there is none."""
    longest = int(origins.lengths.max())
    lag = period if 1 < period <= min(longest // 2, 200) else max(min(horizon, longest) // 4, 1)
    rows = tails(origins, min(longest, 400 + lag))
    single = known_mean(np.abs(np.diff(rows)))
    return np.maximum(known_mean(np.abs(rows[:, lag:] - rows[:, :-lag])), 0.02 * single)
