"""Inputs from the clock, the calendar and the holidays."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skly.data.arrays import Floats, Ints
from skly.data.days import (
    DAYS_PER_YEAR,
    Extent,
    covered_days,
    day_of,
    first_day_of,
    month_of,
    time_of_day,
    time_of_year,
    weekday_of,
)
from skly.data.holidays import Holidays
from skly.data.panel import Dates, Panel

Named = Iterator[tuple[str, NDArray[Any]]]

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_FLAG = 2.0  # a rare flag of 1 would be learnt slowly
_NEARBY = ((0, 0), (-1, -1), (1, 1), (-4, -2), (2, 4))


@dataclass(frozen=True)
class DateInputs:
    """A cycle is an input once the histories have repeated it. Else it would only count time."""

    extent: Extent | None
    seasons: tuple[int, ...]
    names: tuple[str, ...] = ()

    @classmethod
    def fit(cls, panel: Panel) -> Self:
        inputs = cls(Extent.of(panel), panel.seasons)
        groups = inputs._groups(panel.take(slice(1)), np.zeros((1, 1), np.int64))
        return replace(inputs, names=tuple(name for named, _ in groups for name, _ in named))

    def write(self, panel: Panel, steps: Ints, out: NDArray[np.float32]) -> None:
        first = 0
        for named, which in self._groups(panel, steps):
            if columns := [column for _, column in named]:
                table = np.column_stack(columns).astype(np.float32)
                out[..., first : first + len(columns)] = table.take(which, axis=0)
                first += len(columns)

    def _groups(self, panel: Panel, steps: Ints) -> Iterator[tuple[Named, Ints]]:
        """Columns with a row for each distinct time or day, and the row of each step."""
        dates, extent = panel.dates, self.extent
        if dates is None or extent is None:
            return
        origins = (panel.ends + dates.shifts - 1)[:, None]
        clock = dates.clock.take(origins + steps, mode="clip")
        if extent.step < 1 and extent.span >= 3:
            times, which = _distinct(time_of_day(clock))
            yield _harmonics("day", times, (1, 2, 3)), which
        if extent.step <= 7:
            days, which = _distinct(day_of(clock))
            yield _calendar(days, extent), which
        if dates.holidays is not None:
            yield _holidays(dates, origins + steps, extent.step, "", _NEARBY)
            # A holiday among the values that the forecast starts from has moved those too.
            last = np.broadcast_to(origins, steps.shape)
            yield _holidays(dates, last, extent.step, " at the origin", _NEARBY[:1])
            for period in self.seasons[:2]:
                earlier = origins + steps % -period
                is_seen = earlier >= (panel.starts + dates.shifts)[:, None]
                earlier = np.where(is_seen, earlier, last)
                yield _holidays(
                    dates, earlier, extent.step, f" a season of {period} ago", _NEARBY[:1]
                )


def _distinct(values: NDArray[Any]) -> tuple[NDArray[Any], Ints]:
    which, distinct = pd.factorize(values.ravel())
    return distinct, which.reshape(values.shape)


def _harmonics(cycle: str, shares: Floats, orders: tuple[int, ...]) -> Named:
    for order in orders:
        yield f"{cycle} sine {order}", np.sin(2 * np.pi * order * shares)
        yield f"{cycle} cosine {order}", np.cos(2 * np.pi * order * shares)


def _calendar(days: Ints, extent: Extent) -> Named:
    if extent.step <= 1 and extent.span >= 21:
        weekdays = weekday_of(days)
        for number, name in enumerate(_WEEKDAYS):
            yield name, (weekdays == number) - 1 / 7
    if extent.span >= DAYS_PER_YEAR / 2:
        months = month_of(days)
        since, until = days - first_day_of(months), first_day_of(months + 1) - 1 - days
        yield "day of the month", (since - until) / 30
        yield "start of the month", _FLAG * 0.5**since
        yield "end of the month", _FLAG * 0.5**until
    if extent.span >= 1.2 * DAYS_PER_YEAR:
        shares = time_of_year(days)
        # Few years of fine steps would let a learner memorise single days.
        is_repeated = extent.step >= 1 and extent.span >= 1.9 * DAYS_PER_YEAR
        yield from _harmonics("year", shares, (1, 2, 3, 4, 6, 12) if is_repeated else (1, 2))
        yield "start of the year", _FLAG * np.exp(-shares * DAYS_PER_YEAR / 5)
        yield "end of the year", _FLAG * np.exp((shares - 1) * DAYS_PER_YEAR / 7)


def _holidays(
    dates: Dates, slots: Ints, step: float, when: str, reaches: tuple[tuple[int, int], ...]
) -> tuple[Named, Ints]:
    """Counts of holidays from some days to some days after each slot, or steps if longer."""
    assert dates.holidays is not None
    slots, which = _distinct(np.clip(slots, 0, len(dates.clock) - 1))
    starts, ends = covered_days(day_of(dates.clock[slots]), step)
    return _counts(dates.holidays, dates.regions[slots], starts, ends, when, reaches), which


def _counts(
    holidays: Holidays,
    regions: Ints,
    starts: Ints,
    ends: Ints,
    when: str,
    reaches: tuple[tuple[int, int], ...],
) -> Named:
    for first, last in reaches:
        lengths = ends - starts
        counts = holidays.count_between(regions, starts + first * lengths, ends + last * lengths)
        name = "holidays" + (f" from {first:+} to {last:+}" if first else when)
        yield name, 2 * _FLAG * counts / (1 + counts)
