"""Forecasts from past origins, each from the values before it, with what then happened."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from skly.data.arrays import Floats, Ints
from skly.data.assembly import forecast_panels
from skly.data.history import History
from skly.data.panel import Panel
from skly.data.steps.sampling import hash_ids
from skly.fitted.model import FittedModel
from skly.totals.marginals import PROBABILITIES

_MOST_SERIES = 500
_MOST_FORECASTS, _MOST_TARGETS = 3000, 60_000
_FEWEST_ORIGINS, _MOST_ORIGINS = 8, 120
_REACH = 0.6  # of a history. Earlier origins have too little behind them to be like the last.


def sample_of(ids: pd.Index, horizon: int, seed: int) -> Ints:
    """The positions of the series whose past errors are measured, rising."""
    size = np.clip(2 * _MOST_TARGETS // (_FEWEST_ORIGINS * horizon), 2, _MOST_SERIES)
    return np.sort(np.argsort(hash_ids(ids, seed), kind="stable")[:size])


def panels_of(history: History, series: Ints, reach: int) -> Iterator[Panel]:
    """Whole histories, in batches. Closed steps stay in, so that the series keep in step."""
    origins = history.rows.lasts[series]
    return forecast_panels(history.timeline, history.covariates, origins, reach, False)


@dataclass(frozen=True)
class Origins:
    """Where to forecast from: the same numbers of steps before the end of every series."""

    backs: Ints
    horizon: int

    @classmethod
    def spread(cls, lengths: Ints, horizon: int) -> Self:
        """Evenly over the recent past, and no further apart than a horizon."""
        budget = min(_MOST_FORECASTS, _MOST_TARGETS // horizon)
        count = int(np.clip(budget // len(lengths), _FEWEST_ORIGINS, _MOST_ORIGINS))
        span = max(min(int(_REACH * np.median(lengths)), count * horizon), 1)
        nearest = min(horizon, (span + 1) // 2)
        backs = np.unique(np.linspace(nearest, span, count).round().astype(np.int64))
        return cls(backs, min(horizon, span))

    @property
    def trials(self) -> float:
        """How many whole horizons lie end to end in the steps that are forecast."""
        return float(self.backs[-1] / self.horizon)

    def forecast(
        self, panel: Panel, model: FittedModel, probabilities: Floats, n_jobs: int
    ) -> tuple[Floats, Floats, Floats]:
        """Actuals, means and quantiles, by series, origin and step. NaN where there is none."""
        shape = len(panel), len(self.backs), self.horizon
        actuals, means = np.full(shape, np.nan), np.full(shape, np.nan)
        quantiles = np.zeros((*shape, len(probabilities)))
        series, origin = np.nonzero(self.backs <= _REACH * panel.lengths[:, None])
        if len(series):
            backs, steps = self.backs[origin], np.arange(self.horizon)
            pasts = panel.take(series).without_last(backs)
            means[series, origin], quantiles[series, origin] = model.predict(
                pasts, self.horizon, probabilities, "mean", n_jobs
            )
            following = panel.values.take(pasts.ends[:, None] + steps, mode="clip")
            actuals[series, origin] = np.where(steps < backs[:, None], following, np.nan)
        return actuals, means, quantiles


@dataclass(frozen=True)
class PastForecasts:
    """By series, origin and step."""

    origins: Origins
    actuals: Floats
    means: Floats
    quantiles: Floats

    @classmethod
    def of(
        cls, history: History, series: Ints, model: FittedModel, horizon: int, n_jobs: int
    ) -> Self:
        origins = Origins.spread(history.timeline.panel.lengths[series], horizon)
        parts = [
            origins.forecast(panel, model, PROBABILITIES, n_jobs)
            for panel in panels_of(history, series, origins.horizon)
        ]
        return cls(origins, *map(np.concatenate, zip(*parts, strict=True)))

    def take(self, series: Ints) -> Self:
        parts = self.actuals, self.means, self.quantiles
        return type(self)(self.origins, *(each[series] for each in parts))
