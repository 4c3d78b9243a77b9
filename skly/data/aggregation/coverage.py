"""Whether the rows cover their first and last periods whole. Nine days of June are no low June."""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from skly.data.aggregation.periods import Periods, offset_of, usual_length
from skly.data.arrays import Floats, Ints, Mask
from skly.data.axis import DAY, HOUR, MINUTE, SECOND, Axis
from skly.data.notices import notify

_EVIDENCE = 60  # periods at an end whose rows show the usually active times
_UNLIKELY = 0.1  # that none of the seldom active times would have a row
_SHARPER = 0.03  # by which a longer cycle must tell the active times better
_FAR, _STRAY = 3, 0.02  # times the span of the other rows; share of the distinct times


def distinct_stamps(ticks: Ints, freq: Any) -> Ints:
    """The times in short: rounded down as far as `Coverage` allows, with the exact extremes."""
    if freq is None or not len(ticks):
        return np.sort(pd.unique(ticks))
    grain = min(_unit(freq), 15 * MINUTE)  # every zone's hours begin on a quarter of UTC's
    rounded = np.maximum(pd.unique(ticks // grain) * grain, ticks.min())
    return np.unique(np.append(rounded, ticks.max()))


class Coverage(NamedTuple):
    """The periods of a whole table, of which those from `start` to before `end` are used."""

    periods: Periods
    start: int
    end: int
    stamps: Ints

    @classmethod
    def of(cls, axis: Axis, stamps: Ints, freq: Any, drops_partial: bool) -> Self:
        """`stamps` are the `distinct_stamps` of the rows with a value."""
        if freq is None:
            return cls(Periods.at(stamps), 0, len(stamps), stamps)
        _check_times(axis, stamps, freq)
        periods = Periods.covering(axis, freq, int(stamps[0]), int(stamps[-1]))
        start, end = 0, len(periods.labels)
        if drops_partial:
            start += _is_partial(axis, stamps, periods.edges[: _EVIDENCE + 1], _unit(freq), False)
            end -= _is_partial(axis, stamps, periods.edges[-_EVIDENCE - 1 :], _unit(freq), True)
        if start >= end:
            raise ValueError(
                f"The rows, from {axis.label(stamps[0])} to {axis.label(stamps[-1])}, cover no "
                "period whole. Give more rows, or choose a shorter freq=..."
            )
        return cls(periods, start, end, stamps)

    def announce(self, axis: Axis, with_first: bool = True) -> None:
        labels, stamps, partial = self.periods.labels, self.stamps, []
        if self.start and with_first:
            partial.append(f"{axis.label(labels[0])} has rows from {axis.label(stamps[0])}")
        is_open = self.end < len(labels)
        if is_open:
            partial.append(f"{axis.label(labels[-1])} has rows until {axis.label(stamps[-1])}")
        notify(
            len(partial),
            "period is only partly covered|periods are only partly covered",
            partial,
            "Such a period is not learnt from"
            + (", and the last is the first step of the forecast." if is_open else "."),
        )

    def share_before(self, ticks: Ints) -> Floats:
        """How much of its period's active time, in the whole table, lies before each time."""
        period, edges = self.periods.holding(ticks), self.periods.edges
        start, end = (np.searchsorted(self.stamps, edges[period + side]) for side in (0, 1))
        at = np.searchsorted(self.stamps, ticks, side="right") - 1
        shares: Floats = (at - start).clip(0) / np.maximum(end - start, 1)
        return shares


def _unit(freq: Any) -> int:
    """What a period's activity is counted in: days for months, hours for days."""
    length = usual_length(offset_of(freq))
    return next((unit for unit in (DAY, HOUR, MINUTE, SECOND) if 2 * unit <= length), length)


def _check_times(axis: Axis, stamps: Ints, freq: Any) -> None:
    length = usual_length(offset_of(freq))
    if not axis.is_dated or (axis.kind == "date" and length < DAY):
        lacking = "time of day" if axis.is_dated else "date"
        raise ValueError(
            f"freq={freq!r} cannot cut times that have no {lacking}, such as "
            f"{axis.label(stamps[0])}. Give other times, or another freq=..."
        )
    # One mistyped year would otherwise add decades of zeros to every series.
    gaps = np.diff(stamps, append=stamps[-1])
    widest = int(gaps.argmax())
    rest = max(stamps[-1] - stamps[0] - gaps[widest], 10 * length)
    is_early = 2 * widest < len(stamps) - 1
    n_stray = widest + 1 if is_early else len(stamps) - widest - 1
    if gaps[widest] > max(_FAR * rest, 366 * DAY) and n_stray <= max(_STRAY * len(stamps), 2):
        raise ValueError(
            f"The time {axis.label(stamps[widest + (not is_early)])} lies {gaps[widest] // DAY:,} "
            "days from the other rows. Correct it if it is mistyped, or drop the rows on that side "
            "of the gap."
        )


def _is_partial(axis: Axis, stamps: Ints, edges: Ints, unit: int, at_end: bool) -> bool:
    """Whether the rows stop short of times that usually have some, at one end of these periods."""
    active = axis.to_wall(stamps[slice(*np.searchsorted(stamps, edges[[0, -1]]))]) // unit
    edges = axis.to_wall(edges) // unit
    units = np.arange(edges[0], edges[-1])
    is_outside = units > active.max() if at_end else units < active.min()
    if not is_outside.any():
        return False
    period, has_rows = np.searchsorted(edges, units, side="right"), np.isin(units, active)
    is_seen = (units >= active.min()) & (units <= active.max())
    if unit < DAY:  # closed days say nothing of the opening hours
        is_seen &= np.isin(period, period[has_rows])
    rates = _activity(_cycles(units, unit), has_rows, is_seen)[is_outside]
    return bool(rates.max() >= 0.5 or np.prod(1 - rates) < _UNLIKELY)


def _cycles(units: Ints, unit: int) -> list[Ints]:
    """Each unit's place in the cycles that activity may follow, the likeliest first."""
    if unit != DAY:
        return [units % 24, units % (7 * 24)] if unit == HOUR else [units % 60]
    dates = units.astype("M8[D]")
    months = dates.astype("M8[M]")
    is_month_end = (dates + np.timedelta64(1, "D")).astype("M8[M]") != months
    day = np.where(is_month_end, 30, (dates - months).view(np.int64))
    return [units % 7, *(months.view(np.int64) % stride * 31 + day for stride in (1, 3, 12))]


def _activity(cycles: list[Ints], has_rows: Mask, is_seen: Mask) -> Floats:
    """Each unit's chance of a row, by the cycle that tells it best in leave-one-out."""
    best, rates = -1.0, np.empty(0)
    for places in cycles:
        counts, chances = (np.bincount(places, mask)[places] for mask in (has_rows, is_seen))
        score = ((counts - 1) / np.maximum(chances - 1, 1))[has_rows].mean()
        if score > best + _SHARPER:
            best = score
            rates = np.where(chances > 0, counts / chances.clip(1), has_rows[is_seen].mean())
    return rates
