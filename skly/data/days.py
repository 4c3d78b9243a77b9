"""Where the steps of a panel lie in the civil calendar. Days count from 1970."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from skly.data.arrays import Floats, Ints
from skly.data.axis import DAY
from skly.data.panel import Panel

DAYS_PER_YEAR = 365.25
_DAYS_PER_MONTH = DAYS_PER_YEAR / 12
_LATE_IN_MONTH = 24  # days since its first: a month dated later than this is dated by its end


class Extent(NamedTuple):
    """How fine and how long a dated panel is, in days."""

    step: float
    span: float
    """Of its longest history."""

    @classmethod
    def of(cls, panel: Panel) -> Self | None:
        if panel.dates is None or not len(panel):
            return None
        longest = int(panel.lengths.argmax())
        first, end = np.array([panel.starts[longest], panel.ends[longest]])
        clock = panel.dates.clock.view(np.int64)[first + panel.dates.shifts[longest] :][
            : end - first
        ]
        if len(clock) < 2:
            return None
        return cls(float(np.median(np.diff(clock[-64:]))) / DAY, float(clock[-1] - clock[0]) / DAY)


def day_of(clock: NDArray[np.datetime64]) -> Ints:
    return clock.view(np.int64) // DAY


def time_of_day(clock: NDArray[np.datetime64]) -> Floats:
    """From 0 at midnight to 1."""
    return clock.view(np.int64) % DAY / DAY


def weekday_of(days: Ints) -> Ints:
    """From 0 on Monday."""
    return (days + 3) % 7


def month_of(days: Ints) -> Ints:
    return days.astype("M8[D]").astype("M8[M]").view(np.int64)


def first_day_of(months: Ints) -> Ints:
    return months.astype("M8[M]").astype("M8[D]").view(np.int64)


def time_of_year(days: Ints) -> Floats:
    """From 0 to 1. A date keeps its value within half a day, in leap years too."""
    return (days + 0.5) / 365.2425 % 1


def covered_days(days: Ints, step: float) -> tuple[Ints, Ints]:
    """The first day of the steps dated on `days`, and the day after their last.

    Weeks are taken to start on their date. Months may be dated by either end.
    """
    if step < _DAYS_PER_MONTH - 1.5:
        return days, days + max(round(step), 1)
    months, count = month_of(days), round(step / _DAYS_PER_MONTH)
    months = np.where(days - first_day_of(months) > _LATE_IN_MONTH, months + 1 - count, months)
    return first_day_of(months), first_day_of(months + count)
