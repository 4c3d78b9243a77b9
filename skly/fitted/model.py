"""The fitted model: any model, with the layer that every model gets around it."""

import logging
import sys
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from skly.data.arrays import Floats, Ints
from skly.data.assembly import forecast_panels, training_panel
from skly.data.features import Features
from skly.data.panel import Panel
from skly.data.steps.closures import can_skip_closures
from skly.data.steps.timeline import Timeline
from skly.fitted.request import Forecasts, Request
from skly.models import contract
from skly.models.baselines import mean_rate
from skly.models.calibration import Calibration
from skly.models.composite import fit_with_holdout, leaves
from skly.models.default import choose_model
from skly.models.histories import packed
from skly.models.quantiles import MEDIAN, with_grid
from skly.models.rules import describe
from skly.models.seasons import choose_seasons
from skly.models.settings import Settings
from skly.models.threads import spread_over_threads

Point = Literal["median", "mean"]
_MOST_VALUES = 2_000_000  # to train on
_FLOATS_PER_CHUNK = 2**20


@dataclass(frozen=True)
class FittedModel:
    """All that training learns. It holds nothing per series, so any worker can use it."""

    model: Any
    """What follows the contract of `skly.models.Model`."""
    horizon: int
    seasons: tuple[int, ...]
    n_lags: int
    strategy: str
    point: Point
    calibration: Calibration
    skips_closures: bool = False

    @classmethod
    def train(cls, timeline: Timeline, features: Features | None, settings: Settings) -> Self:
        skips = features is None and can_skip_closures(timeline, settings.seasons)
        panel = training_panel(timeline, features, settings.horizon, skips)
        return replace(cls.fit(panel, settings), skips_closures=skips)

    @classmethod
    def fit(cls, panel: Panel, settings: Settings) -> Self:
        """Choose the seasons, fit the model without and then with a holdout, and calibrate on it.

        Examples
        --------
        >>> panel = Panel.from_lengths(np.arange(1.0, 15.0), np.array([14]))
        >>> points, quantiles = FittedModel.fit(panel, Settings(3)).predict(panel, 3, [0.1, 0.9])
        >>> points.round(2)
        array([[15., 16., 17.]])
        """
        panel = _recent_values(panel, settings.horizon)
        panel = replace(panel, seasons=choose_seasons(panel, settings.seasons))
        seasons = list(panel.seasons) or "none"
        _report(settings, f"Learning from {len(panel):,} series; seasons: {seasons}")
        model = choose_model(panel, settings)
        trial = fit_with_holdout(model, panel, settings.horizon)
        _report(settings, "Calibrating the intervals")
        parts = list(leaves(model))
        calibration = Calibration.untested(panel.lengths.mean())
        if trial:
            prior_sd = sum(
                share * getattr(one, "calibration_prior_sd", 0.3) for one, share in parts
            )
            calibration = Calibration.fit(*trial, prior_sd)
        lags = [one.n_lags_ for one, _ in parts if hasattr(one, "n_lags_")]
        n_lags = settings.n_lags or max(lags, default=int(panel.lengths.max()))
        recursive = any(getattr(one, "strategy", None) == "recursive" for one, _ in parts)
        strategy = settings.strategy or ("recursive" if recursive else "direct")
        intermittent = describe(panel, panel.seasons).intermittent
        point = settings.point or ("mean" if intermittent.mean() >= 0.1 else "median")
        return cls(model, settings.horizon, panel.seasons, n_lags, strategy, point, calibration)

    def forecast(
        self, timeline: Timeline, features: Features | None, origins: Ints, request: Request
    ) -> Forecasts:
        """The points and intervals that a user asked for."""
        horizon, _, n_jobs = request
        wanted = request.probabilities
        return self.forecast_at(timeline, features, origins, horizon, wanted, n_jobs=n_jobs)

    def forecast_at(
        self,
        timeline: Timeline,
        features: Features | None,
        origins: Ints,
        horizon: int,
        probabilities: contract.Probabilities,
        point: Point | None = None,
        n_jobs: int = 1,
    ) -> Forecasts:
        """`predict` from some rows, in rising order, each as if it were the last of its series."""
        ticks, ahead = timeline.future(origins, horizon)
        reach = horizon if self.skips_closures else int(ahead.max())
        parts = [
            self.predict(panel, reach, probabilities, point, n_jobs)
            for panel in forecast_panels(timeline, features, origins, reach, self.skips_closures)
        ]
        points, quantiles = (
            parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
        )
        if not self.skips_closures and (ahead != np.arange(1, horizon + 1)).any():
            chosen = np.arange(len(origins))[:, None], ahead - 1
            points, quantiles = points[chosen], quantiles[chosen]
        return Forecasts(ticks, points, quantiles)

    def predict(
        self,
        panel: Panel,
        horizon: int,
        probabilities: contract.Probabilities,
        point: Point | None = None,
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
        point : {"median", "mean"}, default=None
            Another statistic than the fitted one.
        n_jobs : int
            The number of threads. It does not change the result.

        Returns
        -------
        points : ndarray of shape (series, step)
        quantiles : ndarray of shape (series, step, probability)
        """
        panel, wanted = replace(panel, seasons=self.seasons), np.asarray(probabilities, np.float64)
        points = np.empty((len(panel), horizon))
        quantiles = np.empty((len(panel), horizon, len(wanted)))
        with_mean = (point or self.point) == "mean"

        def fill(chunk: tuple[Ints, int]) -> None:
            rows, gap = chunk
            known = panel.take(rows).without_last(gap)
            both = self._predict_known(known, gap + horizon, wanted, with_mean)
            points[rows], quantiles[rows] = (part[:, gap:] for part in both)

        spread_over_threads(fill, _chunks(panel, horizon, len(wanted)), n_jobs)
        return points, quantiles

    def _predict_known(
        self, panel: Panel, horizon: int, wanted: Floats, with_mean: bool
    ) -> tuple[Floats, Floats]:
        """From histories that end on a known value."""
        asked, own, grid = with_grid(wanted)
        quantiles, mean = contract.predict(self.model, panel, horizon, asked, with_mean)
        median, traits = quantiles[..., grid][..., MEDIAN, None], describe(panel, self.seasons)
        offsets = self.calibration.apply(quantiles - median, asked)
        if not self.seasons and not panel.columns:
            offsets = np.sign(offsets) * np.maximum.accumulate(np.abs(offsets), axis=1)
        points = median[..., 0] if mean is None else mean.copy()
        sparse = traits.intermittent & (traits.zero_shares > 0.5)
        if with_mean and sparse.any():
            period = max([1, *(one for one in self.seasons if one % self.seasons[0] == 0)])
            points[sparse] = mean_rate(panel.take(sparse), horizon, period)
        floors = np.where(traits.floored, 0.0, -np.inf)[:, None]
        quantiles = np.sort(median + offsets, axis=-1)[..., own]
        return np.maximum(points, floors), np.maximum(quantiles, floors[..., None])


def _report(settings: Settings, stage: str) -> None:
    logging.getLogger("skly").info(stage)
    if settings.verbose:
        print(stage, file=sys.stderr, flush=True)


def _recent_values(panel: Panel, horizon: int) -> Panel:
    """A copy of bounded size, without the missing values at the ends."""
    panel = panel.without_last(describe(panel).gaps)
    width = panel.covariates.shape[1]
    budget = _MOST_VALUES // (1 + width // 4)
    lengths = np.sort(panel.lengths)
    # The longest cut that fits: short series leave their share to the long ones.
    shares = (budget - np.cumsum(lengths) + lengths) // np.arange(len(panel), 0, -1)
    return packed(panel, max(int(shares.max()), 64), room=horizon if width else 0)


def _chunks(panel: Panel, horizon: int, n_probabilities: int) -> list[tuple[Ints, int]]:
    """Groups of bounded size, each of histories that end on the same number of missing values."""
    gaps, columns = describe(panel).gaps, 1 + 4 * panel.covariates.shape[1]
    reach = min(int(panel.lengths.max(initial=0)), max(4096, 4 * max(panel.seasons, default=1)))
    chunks = []
    for gap in np.unique(gaps).tolist():
        rows, per_step = np.flatnonzero(gaps == gap), 24 + 2 * n_probabilities + columns
        size = _FLOATS_PER_CHUNK // (reach * columns + (horizon + gap) * per_step) + 1
        chunks += [(rows[first : first + size], gap) for first in range(0, len(rows), size)]
    return chunks
