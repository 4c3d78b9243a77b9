"""Which total each series and step belongs to, and which totals the horizon covers only in part."""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from skly.data.aggregation.periods import Periods
from skly.data.arrays import Ints, Mask, bounds_of
from skly.data.axis import Axis
from skly.data.notices import notify, quoted
from skly.totals.joint import Times


class Layout(NamedTuple):
    """The totals, in the order of their groups and times."""

    places: Ints
    """The total of each series and step."""
    groups: Ints
    ticks: Ints
    """Each total's group and first time."""
    is_partial: Mask

    @classmethod
    def of(cls, times: Times, groups: Ints, over: Any, axis: Axis, is_by_series: bool) -> Self:
        periods, before, after = _periods(times, over, axis, is_by_series)
        keys = groups[:, None] * (int(np.ptp(periods)) + 1) + (periods - periods.min())
        _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
        owners, numbers = groups[firsts // keys.shape[1]], periods.ravel()[firsts]
        ticks = _extremes(np.minimum, places.ravel(), times.ticks.ravel())
        began, ends = _extremes(np.maximum, groups, before), _extremes(np.minimum, groups, after)
        is_partial = (numbers <= began[owners]) | (numbers >= ends[owners])
        if over is None:
            is_partial = _extremes(np.maximum, groups, times.before) >= ticks
        return cls(places.reshape(keys.shape), owners, ticks, is_partial)

    @property
    def bounds(self) -> Ints:
        """Where each group's totals begin."""
        return bounds_of(np.bincount(self.groups))

    def notify(self, names: pd.Index | None, times: Times, axis: Axis, is_by_series: bool) -> None:
        partial = np.flatnonzero(self.is_partial)
        places = (
            f"from {axis.label(self.ticks[each])}"
            + ("" if names is None else f" in {quoted(names[self.groups[each]])}")
            for each in partial[:3]
        )
        advice = (
            "Only the steps within the horizon are summed. Add those that have happened, or "
            "raise horizon=..."
        )
        if not is_by_series and np.ptp(times.before):
            advice = (
                "The series end at different times, and each counts for its own horizon alone. "
                "Update them to one time, or leave out those that have ended with ids=..."
            )
        what = "total covers its period only in part|totals cover their periods only in part"
        notify(len(partial), what, places, advice)


def _periods(times: Times, over: Any, axis: Axis, is_by_series: bool) -> Times:
    """Rising numbers of the periods that the times lie in."""
    count, horizon = times.ticks.shape
    if over is None or (isinstance(over, int) and is_by_series):
        numbers = np.arange(-1, horizon + 1) // (over or horizon)
        before, after = np.full(count, numbers[0]), np.full(count, numbers[-1])
        return Times(np.tile(numbers[1:-1], (count, 1)), before, after)
    if isinstance(over, int):
        # Count along the times of all series, from the first that lies in the future of all.
        steps = np.unique(times.ticks)
        first = np.searchsorted(steps, times.before.max(), side="right")
        before = np.searchsorted(steps, times.before, side="right") - 1
        ranks = np.searchsorted(steps, times.ticks), before, np.searchsorted(steps, times.after)
        return Times(*((each - first) // over for each in ranks))
    if not axis.is_dated:
        raise ValueError(f"over={over!r} needs dates, but the times are {axis}. Give a count.")
    calendar = Periods.covering(axis, over, int(times.before.min()), int(times.after.max()))
    periods = Times(*map(calendar.holding, times))
    if (np.diff(np.column_stack([periods.before, periods.ticks, periods.after])) > 1).all():
        raise ValueError(f"over={over!r} is shorter than a step. Give a longer unit, or a count.")
    return periods


def _extremes(which: np.ufunc, owners: Ints, values: Ints) -> Ints:
    """The least or the greatest of each owner's values."""
    found = np.empty(owners.max() + 1, dtype=np.int64)
    found[owners] = values
    which.at(found, owners, values)
    return found
