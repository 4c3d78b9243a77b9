"""A model with the calendar it was trained on: timelines in, dated forecasts out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from skly.data.arrays import Floats, Ints, bounds_of, owner_of, owners, ranges
from skly.data.calendars import Calendar
from skly.data.features import Features
from skly.data.limits import MAX_COVARIATE_NUMBERS, MAX_RESULT_NUMBERS
from skly.data.panel import Panel
from skly.data.steps.closures import can_skip_closures, without_closures
from skly.data.steps.timeline import Timeline
from skly.models import Model, fit_model
from skly.models.settings import Settings

_BATCH_NUMBERS = 20_000_000  # of covariates, laid out at once for forecasting


class Request(NamedTuple):
    horizon: int
    levels: tuple[float, ...]
    n_jobs: int

    @property
    def probabilities(self) -> Floats:
        halves = np.array(self.levels, dtype=np.float64) / 200
        return np.concatenate([0.5 - halves[::-1], 0.5 + halves])

    def check_size(self, n_forecasts: int) -> None:
        size = n_forecasts * self.horizon * (1 + 2 * len(self.levels))
        if size > MAX_RESULT_NUMBERS:
            raise ValueError(
                f"{n_forecasts:,} forecasts of {self.horizon:,} steps would be {size:,} numbers, "
                f"and the limit is {MAX_RESULT_NUMBERS:,}. Ask for fewer series, origins, steps "
                "or levels."
            )


class Forecasts(NamedTuple):
    """A row per origin and a column per future time."""

    ticks: Ints
    point: Floats
    bounds: Floats


@dataclass(frozen=True)
class Trained:
    """All that training learns. It holds nothing per series."""

    calendar: Calendar
    model: Model
    skips_closures: bool

    @classmethod
    def train(cls, timeline: Timeline, features: Features | None, settings: Settings) -> Self:
        calendar, panel = timeline.calendar, timeline.panel
        skips = features is None and can_skip_closures(timeline, settings.seasons)
        if skips:
            panel = without_closures(panel, calendar.longest_closure)
        elif features is not None:
            panel = _with_covariates(timeline, features, np.arange(len(panel)), panel.ends, 0)
        settings = replace(settings, calendar_seasons=() if skips else calendar.seasons)
        return cls(calendar, fit_model(panel.take(panel.lengths > 0), settings), skips)

    def forecast(
        self, timeline: Timeline, features: Features | None, origins: Ints, request: Request
    ) -> Forecasts:
        """Forecast from some rows, in rising order, each as if it were the last of its series."""
        ticks, ahead = timeline.future(origins, request.horizon)
        series = owner_of(timeline.rows.bounds, origins)
        ends = timeline.position_of(origins) + 1
        reach = request.horizon if self.skips_closures else int(ahead.max())
        parts = [
            self.model.forecast(panel, reach, request.probabilities, n_jobs=request.n_jobs)
            for panel in self._panels(timeline, features, series, ends, reach)
        ]
        point, bounds = (
            parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
        )
        if not self.skips_closures and (ahead != np.arange(1, request.horizon + 1)).any():
            chosen = np.arange(len(origins))[:, None], ahead - 1
            point, bounds = point[chosen], bounds[chosen]
        return Forecasts(ticks, point, bounds)

    def _panels(
        self, timeline: Timeline, features: Features | None, series: Ints, ends: Ints, reach: int
    ) -> Iterator[Panel]:
        if features is None:
            panel = replace(timeline.panel, starts=timeline.panel.starts[series], ends=ends)
            longest = self.calendar.longest_closure
            yield without_closures(panel, longest) if self.skips_closures else panel
            return
        sizes = (np.diff(timeline.bounds)[series] + reach) * features.width
        sizes[1:][np.diff(series) == 0] = 0  # the origins of a series share its covariates
        batches = np.cumsum(sizes) // _BATCH_NUMBERS
        for part in np.split(np.arange(len(series)), np.flatnonzero(np.diff(batches)) + 1):
            yield _with_covariates(timeline, features, series[part], ends[part], reach)


def _with_covariates(
    timeline: Timeline, features: Features, series: Ints, ends: Ints, reach: int
) -> Panel:
    """Copy some histories to a buffer that has covariates, and `reach` more steps after each."""
    distinct, which = np.unique(series, return_inverse=True)
    starts, lengths = timeline.bounds[distinct], np.diff(timeline.bounds)[distinct]
    bounds = bounds_of(lengths + reach)
    if bounds[-1] * features.width > MAX_COVARIATE_NUMBERS:
        raise ValueError(
            f"{bounds[-1]:,} steps of {features.width:,} covariate columns pass the limit of "
            f"{MAX_COVARIATE_NUMBERS:,} numbers. Use fewer covariates, categories or rows."
        )
    moves = bounds[:-1] - starts
    values = np.full(bounds[-1], np.nan)
    values[ranges(bounds[:-1], lengths)] = timeline.values[ranges(starts, lengths)]

    owner = distinct[owners(bounds)]
    steps = ranges(timeline.first_steps[distinct], lengths + reach)
    ticks = timeline.times(owner, steps)[0]
    # A row that a holiday has moved is matched at its own time, not at its step's.
    rows = timeline.rows
    own = ranges(rows.bounds[distinct], rows.lengths[distinct])
    is_used = ~np.isin(own, np.append(timeline.closed_rows, timeline.crowded_rows))
    at = timeline.position_of(own) + np.repeat(moves, rows.lengths[distinct])
    ticks[at[is_used]] = rows.ticks[own[is_used]]

    covariates = features.expand(features.look_up(rows.ids, owner, ticks))
    return Panel(
        values, timeline.panel.starts[series] + moves[which], ends + moves[which], covariates
    )
