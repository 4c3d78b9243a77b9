"""The fitted model: any model, with the layer that every model gets around it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, Self

import numpy as np

from skly._progress import say
from skly.data.arrays import Floats, Ints
from skly.data.assembly import forecast_panels, training_panel
from skly.data.covariates import CovariateStore
from skly.data.panel import Panel
from skly.data.steps.closures import can_skip_closures
from skly.data.steps.timeline import Timeline
from skly.fitted.bounds import Bounds
from skly.fitted.calibration import Calibration
from skly.fitted.intervals import Intervals
from skly.fitted.outliers import Screen, since_launch
from skly.fitted.request import Forecasts, Request, include_points
from skly.fitted.spread import PooledSpread
from skly.models import contract
from skly.models.composite import fit_with_holdout, leaves
from skly.models.default import choose_model
from skly.models.histories import packed, with_moderate_sizes
from skly.models.quantiles import with_grid
from skly.models.seasons import choose_seasons
from skly.models.settings import Settings
from skly.models.threads import spread_over_threads
from skly.models.traits import trailing_gaps, traits_of

Point = Literal["median", "mean"]
_MOST_VALUES = 2_000_000  # to train on
_LONGEST_CONTEXT = 2**14  # to forecast from, or eight seasons
_FLOATS_PER_CHUNK = 2**20
_INTERMITTENT_SHARE = 0.1  # of the series, from which on the point is the mean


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
    screen: Screen | None
    """None if no value is set aside."""
    intervals: Intervals
    bounds: Bounds
    skips_closures: bool = False

    @classmethod
    def train(
        cls, timeline: Timeline, covariates: CovariateStore | None, settings: Settings
    ) -> Self:
        skips = not (covariates and covariates.names) and can_skip_closures(
            timeline, settings.seasons
        )
        panel = training_panel(timeline, covariates, settings.horizon, skips)
        return replace(cls.fit(panel, settings), skips_closures=skips)

    @classmethod
    def fit(cls, panel: Panel, settings: Settings) -> Self:
        """Find seasons and outliers, fit without and then with a holdout, and calibrate on it.

        Examples
        --------
        >>> panel = Panel.from_lengths(np.arange(1.0, 15.0), np.array([14]))
        >>> points, quantiles = FittedModel.fit(panel, Settings(3)).predict(panel, 3, [0.1, 0.9])
        >>> points.round(2)
        array([[15., 16., 17.]])
        """
        horizon = settings.horizon
        panel = _recent_values(panel, horizon)
        panel = replace(panel, seasons=choose_seasons(panel, settings.seasons))
        screen = Screen.fit(panel) if settings.outliers else None
        if screen and (kept := screen.for_training(panel, horizon)) is not panel:
            panel = kept.without_last(trailing_gaps(kept))
            panel = replace(panel, seasons=choose_seasons(panel, settings.seasons))
        seasons = list(panel.seasons) or "none"
        _report(settings, f"Learning from {len(panel):,} series; seasons: {seasons}")
        moderate = with_moderate_sizes(panel, horizon)[0]
        model = choose_model(moderate, settings)
        trial = fit_with_holdout(model, moderate, horizon)

        _report(settings, "Calibrating the intervals")
        calibration = Calibration.untested(panel.lengths.mean())
        if trial:
            calibration = Calibration.fit(*trial, _calibration_prior_sd(model))
        intervals = Intervals(calibration, PooledSpread.fit(panel, horizon), horizon)
        is_intermittent = traits_of(panel).intermittent.mean() >= _INTERMITTENT_SHARE
        point = settings.point or ("mean" if is_intermittent else "median")
        choices = horizon, panel.seasons, *_lags_and_strategy(model, panel, settings), point
        return cls(model, *choices, screen, intervals, Bounds(settings.bounds))

    def forecast(
        self, timeline: Timeline, covariates: CovariateStore | None, origins: Ints, request: Request
    ) -> Forecasts:
        """The points and intervals that a user asked for."""
        horizon, _, n_jobs = request
        wanted = request.probabilities
        forecasts = self.forecast_at(timeline, covariates, origins, horizon, wanted, n_jobs=n_jobs)
        if self.point == "mean":
            include_points(forecasts.bounds, forecasts.point)
        return forecasts

    def forecast_at(
        self,
        timeline: Timeline,
        covariates: CovariateStore | None,
        origins: Ints,
        horizon: int,
        probabilities: contract.Probabilities,
        point: Point | None = None,
        n_jobs: int = 1,
    ) -> Forecasts:
        """`predict` from some rows, in rising order, each as if it were the last of its series."""
        predict = partial(self.predict, probabilities=probabilities, point=point, n_jobs=n_jobs)
        return self.forecast_with(predict, timeline, covariates, origins, horizon)

    def forecast_with(
        self,
        predict: Callable[[Panel, int], tuple[Floats, Floats]],
        timeline: Timeline,
        covariates: CovariateStore | None,
        origins: Ints,
        horizon: int,
    ) -> Forecasts:
        """`forecast_at`, by any function of a panel and its number of future steps."""
        ticks, ahead = timeline.future(origins, horizon)
        reach = horizon if self.skips_closures else int(ahead.max())
        parts = [
            predict(panel, reach)
            for panel in forecast_panels(timeline, covariates, origins, reach, self.skips_closures)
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
            known, others = _recent(panel.take(rows).without_last(gap)), np.zeros(len(rows))
            if self.screen:
                screened = self.screen.inspect(known)
                known, others = since_launch(screened.apply(known, gap + horizon)), screened.others
            set_aside = trailing_gaps(known)
            for more in np.unique(set_aside).tolist():
                part, lead = set_aside == more, gap + more
                histories = known.take(part).without_last(more)
                both = self._predict_known(
                    histories, lead + horizon, wanted, with_mean, others[part]
                )
                points[rows[part]], quantiles[rows[part]] = (each[:, lead:] for each in both)

        spread_over_threads(fill, _chunks(panel, horizon, len(wanted)), n_jobs)
        lows, highs = (limit[:, None] for limit in self.bounds.limits(panel))
        np.clip(quantiles, lows[..., None], highs[..., None], out=quantiles)
        return np.clip(points, lows, highs, out=points), quantiles

    def _predict_known(
        self, panel: Panel, horizon: int, wanted: Floats, with_mean: bool, others: Floats
    ) -> tuple[Floats, Floats]:
        """From histories that end on a known value."""
        asked, own, _ = with_grid(wanted)
        moderate, units = with_moderate_sizes(panel, horizon)
        quantiles, mean = contract.predict(self.model, moderate, horizon, asked, with_mean)
        if moderate is not panel:
            quantiles = quantiles * units[:, None, None]
            mean = None if mean is None else mean * units[:, None]
        median = quantiles[..., np.searchsorted(asked, 0.5)]
        if len(wanted):
            quantiles = self.intervals.adjust(quantiles, asked, panel, others)
        return median if mean is None else mean, quantiles[..., own]


def _calibration_prior_sd(model: Any) -> float:
    """How far off the logarithm of a model's widths may be. skly's own models say so."""
    return sum(share * getattr(one, "calibration_prior_sd", 0.3) for one, share in leaves(model))


def _lags_and_strategy(model: Any, panel: Panel, settings: Settings) -> tuple[int, str]:
    parts = [one for one, _ in leaves(model)]
    lags = [one.n_lags_ for one in parts if hasattr(one, "n_lags_")]
    is_recursive = any(getattr(one, "strategy", None) == "recursive" for one in parts)
    strategy = settings.strategy or ("recursive" if is_recursive else "direct")
    return settings.n_lags or max(lags, default=int(panel.lengths.max())), strategy


def _recent(panel: Panel) -> Panel:
    context = max(_LONGEST_CONTEXT, 8 * max(panel.seasons, default=1))
    return replace(panel, starts=np.maximum(panel.starts, panel.ends - context))


def _report(settings: Settings, stage: str) -> None:
    if settings.verbose:
        say(stage)


def _recent_values(panel: Panel, horizon: int) -> Panel:
    """A copy of bounded size, without the missing values at the ends."""
    panel = panel.without_last(trailing_gaps(panel))
    width = panel.covariates.shape[1]
    budget = _MOST_VALUES // (1 + width // 4)
    lengths = np.sort(panel.lengths)
    # The longest cut that fits: short series leave their share to the long ones.
    shares = (budget - np.cumsum(lengths) + lengths) // np.arange(len(panel), 0, -1)
    return packed(panel, max(int(shares.max()), 64), room=horizon if width else 0)


def _chunks(panel: Panel, horizon: int, n_probabilities: int) -> list[tuple[Ints, int]]:
    """Groups of bounded size, each of histories that end on the same number of missing values."""
    gaps, width = trailing_gaps(panel), panel.covariates.shape[1]
    columns = 1 + min(4 * width, 24 + width // 4)  # models expand only a few of many covariates
    reach = min(int(panel.lengths.max(initial=0)), max(4096, 4 * max(panel.seasons, default=1)))
    chunks = []
    for gap in np.unique(gaps).tolist():
        rows, per_step = np.flatnonzero(gaps == gap), 24 + 2 * n_probabilities + columns
        size = _FLOATS_PER_CHUNK // (reach * columns + (horizon + gap) * per_step) + 1
        chunks += [(rows[first : first + size], gap) for first in range(0, len(rows), size)]
    return chunks
