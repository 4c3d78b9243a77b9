"""A fitted model: from histories to forecasts with quantiles."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from skly.data.arrays import Floats, Ints, Mask
from skly.data.panel import Panel
from skly.models.baseline import mean_rate
from skly.models.calibration import Calibration
from skly.models.effects import Effects
from skly.models.ensemble import Ensemble, spread_over_threads
from skly.models.quantiles import (
    MEDIAN,
    NORMAL_SCORES,
    at_probabilities,
    mean_of,
    never_narrowing,
    wider_past,
)
from skly.models.rules import Traits, describe

_FLOATS_PER_CHUNK = 2**20
_LONGEST_GAP = 1024


@dataclass(frozen=True)
class Model:
    """What `fit_model` learnt. It holds nothing per series."""

    seasons: tuple[int, ...]
    strategy: str
    n_lags: int
    horizon: int
    point: str | None
    ensemble: Ensemble
    calibration: Calibration
    effects: Effects | None

    def forecast(
        self,
        panel: Panel,
        horizon: int,
        probabilities: Sequence[float] | Floats,
        n_jobs: int = 1,
    ) -> tuple[Floats, Floats]:
        """Forecast each history from its own values and covariates alone.

        Parameters
        ----------
        panel : Panel
            Histories with at least one known value each.
        horizon : int
            The number of steps, which may exceed the fitted one.
        probabilities : sequence of float
            Each strictly between 0 and 1.
        n_jobs : int
            The number of threads. It does not change the result.

        Returns
        -------
        points : ndarray of shape (histories, horizon)
        quantiles : ndarray of shape (histories, horizon, probabilities)
        """
        levels, traits = np.asarray(probabilities, np.float64), describe(panel, self.seasons)
        traits = self._without_jumps(panel, traits)
        points = np.empty((len(panel), horizon))
        quantiles = np.empty((len(panel), horizon, len(levels)))

        def fill(chunk: tuple[Ints, int]) -> None:
            rows, lead = chunk
            own = Traits._make(trait[rows] for trait in traits)
            known = panel.take(rows).without_last(own.gaps)
            both = self._forecast_known(known, lead, horizon, own, levels)
            if lead:
                both = both[np.arange(len(rows))[:, None], own.gaps[:, None] + np.arange(horizon)]
            points[rows], quantiles[rows] = both[..., 0], both[..., 1:]

        spread_over_threads(fill, self._chunks(panel, traits.gaps, horizon), n_jobs)
        return points, quantiles

    def _without_jumps(self, panel: Panel, traits: Traits) -> Traits:
        """Hide a lone wild last value from the members, who would split the difference."""
        if self.effects or self.ensemble.points_only or not traits.jumps.any():
            return traits._replace(jumps=np.zeros(len(panel)))
        skipped = traits.gaps + (traits.jumps != 0)
        return traits._replace(gaps=skipped + describe(panel.without_last(skipped)).gaps)

    def _chunks(self, panel: Panel, gaps: Ints, horizon: int) -> list[tuple[Ints, int]]:
        """Groups of bounded size, each with the extra steps that span its histories' last gaps."""
        leads = (2 ** np.ceil(np.log2(gaps + 1))).astype(np.int64) - 1
        reach = min(int(panel.lengths.max(initial=0)), max(4096, 4 * max(self.seasons, default=1)))
        columns = 1 + panel.covariates.shape[1]
        if self.effects:
            reach, columns = max(reach, self.effects.span), columns + len(self.effects.terms)
        chunks = []
        for lead in np.unique(leads).tolist():
            rows = np.flatnonzero(leads == lead)
            size = _FLOATS_PER_CHUNK // (reach * columns + (horizon + lead) * (32 + columns)) + 1
            chunks += [(rows[first : first + size], lead) for first in range(0, len(rows), size)]
        return chunks

    def _forecast_known(
        self, panel: Panel, lead: int, horizon: int, traits: Traits, levels: Floats
    ) -> Floats:
        """The point, then the quantiles, of histories that end on a known value."""
        horizon += lead
        stretch, shift = np.ones((len(panel), 1, 1)), (traits.jumps * traits.lasting)[:, None, None]
        if self.effects:
            panel, stretch, shift = self.effects.remove(panel, horizon)
        floors = np.where(traits.floored, 0.0, -np.inf)[:, None, None]
        grid = self._ensemble(lead).forecast(panel, horizon)
        if not len(levels) and not self._wants_mean(traits).any():
            return np.maximum(grid[..., MEDIAN, None] * stretch + shift, floors)
        grid = self.calibration.apply(grid)
        if not self.seasons:
            grid = never_narrowing(grid)
        grid = wider_past(grid, self.horizon)
        point = self._point(panel, np.maximum(grid, (floors - shift) / stretch), traits)
        point, grid = np.maximum(point[..., None] * stretch + shift, floors), grid * stretch + shift
        quantiles = np.maximum(at_probabilities(_with_other_outcomes(grid, traits), levels), floors)
        # A mean may lie beyond a bound, but a bound that excludes its forecast helps nobody.
        quantiles = np.where(levels < 0.5, np.minimum(quantiles, point), quantiles)
        quantiles = np.where(levels > 0.5, np.maximum(quantiles, point), quantiles)
        return np.concatenate([point, quantiles], axis=-1)

    def _ensemble(self, lead: int) -> Ensemble:
        """After a very long gap the last lags say nothing more, so the first member is enough."""
        if lead < _LONGEST_GAP:
            return self.ensemble
        return replace(self.ensemble, members=self.ensemble.members[:1], weights=np.ones(1))

    def _wants_mean(self, traits: Traits) -> Mask:
        # A regressor's prediction is whatever its own loss made it.
        if self.ensemble.points_only or self.point == "median":
            return np.zeros_like(traits.floored)
        return traits.intermittent | (self.point == "mean")

    def _point(self, panel: Panel, grid: Floats, traits: Traits) -> Floats:
        points, means = grid[..., MEDIAN].copy(), self._wants_mean(traits)
        if not means.any():
            return points
        points[means] = mean_of(grid[means])
        # Where most values are zero, the mean lies in a tail that the grid does not resolve.
        sparse = traits.intermittent & (traits.zero_shares > 0.5)
        period = max([1, *(one for one in self.seasons if one % self.seasons[0] == 0)])
        points[sparse] = mean_rate(panel.take(sparse), grid.shape[1], period)
        return points


def _with_other_outcomes(grid: Floats, traits: Traits) -> Floats:
    """Let the bounds take in what the members cannot: an exact zero, and a jump misjudged."""
    if traits.jumps.any():
        other = np.where(traits.lasting, -traits.jumps, traits.jumps)[:, None, None]
        grid = grid + other * (other * NORMAL_SCORES > np.abs(other))
    if (resting := traits.zero_shares > 0.1).any():
        slight = (grid > 0) & (grid < (grid[..., -2] - grid[..., 1])[..., None] / 2)
        grid = np.where(resting[:, None, None] & slight & (NORMAL_SCORES < 0), 0.0, grid)
    return grid
