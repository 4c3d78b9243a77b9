"""Calendars that are simplest to spell out: half months, 52/53-week years, rare frequencies."""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from skly.data.arrays import Ints
from skly.data.axis import DAY
from skly.data.calendars.months import day_in_month
from skly.data.calendars.spacing import Located, Spacing

_MONTHS = np.arange(-12 * 170, 12 * 330)  # 1800 to 2300
# A fiscal year ends on the weekday nearest to a month's end, or on its last; the next starts a
# day later. That is the first such weekday from this many days before the month's last day.
_DAYS_BEFORE_MONTH_END = (3, 6, 2, 5)


@dataclass(frozen=True)
class Listed(Spacing):
    """Step ``i`` is at ``times[i]``, in every series."""

    times: Ints
    phrase: str
    periods: tuple[int, ...] = ()

    @classmethod
    def of_frequency(cls, times: Ints, name: str) -> Self:
        """Steps within days repeat with their times of day, and longer ones with the year."""
        period = round(365.25 * DAY * (len(times) - 1) / (times[-1] - times[0]))
        if np.median(np.diff(times)) < DAY:
            period = int(np.argmax(times[1:] % DAY == times[0] % DAY)) + 1
        return cls(times, f"the frequency {name}", (period,))

    @classmethod
    def fit_half_months(cls, wall: Ints) -> Self | None:
        """Find two days of the month, such as the 15th and the last, that hold all the times."""
        distinct = np.unique(wall)
        dates = (distinct // DAY).astype("M8[D]")
        days = (dates - dates.astype("M8[M]")).view(np.int64) + 1
        first, second = int(days.min()), 31 if days.max() >= 30 else int(days.max())
        times = day_in_month(_MONTHS[:, None], np.array([first, second])).ravel()
        times = times * DAY + wall[0] % DAY
        if not 13 <= second - first <= 17 or not np.isin(distinct, times).all():
            return None
        return cls(times, "twice a month", (24,))

    @classmethod
    def fit_fiscal_periods(cls, wall: Ints, usual_gap: int) -> Self | None:
        """Find years of 52 or 53 weeks whose periods, such as 4-4-5 months, hold all the times."""
        days, month_ends = np.unique(wall) // DAY, day_in_month(_MONTHS, 31)
        counts = (12, 13) if usual_gap <= 35 * DAY else (round(364 * DAY / usual_gap),)
        # The extra week is in the last period, or in the first if periods count back from the end.
        for counts_back, early, month in product((0, 1), _DAYS_BEFORE_MONTH_END, range(12)):
            ends = month_ends[month::12] - early
            ends += (days[0] - ends) % 7
            year = np.searchsorted(ends[1:-1], days - counts_back, side="right") + counts_back
            offsets = np.unique(days - ends[year])
            if len(offsets) in counts and len(offsets) < len(days) and np.ptp(offsets) < 364:
                times = (ends[:, None] + offsets).ravel() * DAY + wall[0] % DAY
                return cls(times, "fiscal periods of whole weeks", (len(offsets),))
        return None

    def __str__(self) -> str:
        return self.phrase

    @property
    def seasons(self) -> tuple[int, ...]:
        return tuple(period for period in self.periods if period > 1)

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
