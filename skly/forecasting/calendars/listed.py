"""Calendars that are simplest to spell out: twice a month, or a rare pandas frequency."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from skly.forecasting.arrays import Ints
from skly.forecasting.axis import DAY
from skly.forecasting.calendars.grid import Grid, Located
from skly.forecasting.calendars.months import day_in_month


@dataclass(frozen=True)
class Listed(Grid):
    """Step ``i`` is at ``times[i]``, in every series."""

    times: Ints
    phrase: str
    per_year: int = 0

    @classmethod
    def fit_half_months(cls, wall: Ints) -> Self | None:
        """Find two days of the month, such as the 15th and the last, that hold all the times."""
        distinct = np.unique(wall)
        dates = (distinct // DAY).astype("M8[D]")
        days = (dates - dates.astype("M8[M]")).view(np.int64) + 1
        first, second = int(days.min()), 31 if days.max() >= 30 else int(days.max())
        months = np.arange(-12 * 170, 12 * 330)[:, None]  # 1800 to 2300
        times = day_in_month(months, np.array([first, second])).ravel() * DAY + wall[0] % DAY
        if not 13 <= second - first <= 17 or not np.isin(distinct, times).all():
            return None
        return cls(times, "twice a month", 24)

    def __str__(self) -> str:
        return self.phrase

    @property
    def seasons(self) -> tuple[int, ...]:
        return (self.per_year,) if self.per_year > 1 else ()

    def anchors(self, wall: Ints, bounds: Ints) -> Ints:
        return np.zeros((len(bounds) - 1, 1), dtype=np.int64)

    def locate(self, wall: Ints, anchors: Ints) -> Located:
        steps = np.searchsorted(self.times[1:], wall, side="right")
        is_off = self.times[steps] != wall
        return Located(steps, is_off, np.zeros_like(is_off))

    def stamps(self, steps: Ints, anchors: Ints) -> Ints:
        if steps.max() >= len(self.times):
            raise ValueError(
                f"The calendar ({self}) ends {steps.max() - len(self.times) + 1:,} steps too "
                "early. Ask for a shorter horizon, or fit again on the latest rows."
            )
        return self.times[steps]
