"""A model with the calendar it was trained on: timelines in, dated forecasts out."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from skly.data.arrays import Floats, Ints
from skly.data.assembly import forecast_panels, training_panel
from skly.data.calendars import Calendar
from skly.data.features import Features
from skly.data.limits import MAX_RESULT_NUMBERS
from skly.data.steps.closures import can_skip_closures
from skly.data.steps.timeline import Timeline
from skly.models import Model, fit_model
from skly.models.settings import Settings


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
        skips = features is None and can_skip_closures(timeline, settings.seasons)
        panel = training_panel(timeline, features, settings.horizon, skips)
        settings = replace(settings, calendar_seasons=panel.calendar_seasons)
        return cls(timeline.calendar, fit_model(panel, settings), skips)

    def forecast(
        self, timeline: Timeline, features: Features | None, origins: Ints, request: Request
    ) -> Forecasts:
        """Forecast from some rows, in rising order, each as if it were the last of its series."""
        ticks, ahead = timeline.future(origins, request.horizon)
        reach = request.horizon if self.skips_closures else int(ahead.max())
        parts = [
            self.model.forecast(panel, reach, request.probabilities, n_jobs=request.n_jobs)
            for panel in forecast_panels(timeline, features, origins, reach, self.skips_closures)
        ]
        point, bounds = (
            parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
        )
        if not self.skips_closures and (ahead != np.arange(1, request.horizon + 1)).any():
            chosen = np.arange(len(origins))[:, None], ahead - 1
            point, bounds = point[chosen], bounds[chosen]
        return Forecasts(ticks, point, bounds)
