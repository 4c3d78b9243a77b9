"""Reducing the rows of each series and period to one value, at once or in parts."""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from skly.data.aggregation.periods import Periods
from skly.data.arrays import Floats, Ints, Mask
from skly.data.axis import Axis
from skly.data.notices import quoted
from skly.data.rows import RawRows

AGGREGATES = ("sum", "mean", "count", "last", "min", "max")
_NEVER = np.iinfo(np.int64)


class Bins(NamedTuple):
    """Groups of rows, each within one series and period. Reduced bins can be reduced again."""

    ids: pd.Index
    axis: Axis
    series: Ints
    firsts: Ints
    lasts: Ints
    """The times of each bin's first and last values."""
    counts: Floats
    values: Floats
    """NaN in a bin whose rows are all blank."""

    @classmethod
    def of(cls, raw: RawRows) -> Self:
        """A bin for each row."""
        ones = np.broadcast_to(1.0, len(raw.ticks))
        return cls(raw.ids, raw.axis, raw.series, raw.ticks, raw.ticks, ones, raw.values)

    def take(self, which: Mask) -> Self:
        columns: list[Any] = [column[which] for column in self[2:]]
        return type(self)(self.ids, self.axis, *columns)

    def reduced(self, periods: Periods, aggregate: str | None) -> Self:
        """One bin per series and period, sorted. Without `aggregate` its values must agree."""
        n_periods, period = len(periods.labels), periods.holding(self.lasts)
        given = self
        if (is_outside := (period < 0) | (period >= n_periods)).any():
            given, period = self.take(~is_outside), period[~is_outside]
        which, keys = _numbered(given.series * n_periods + period, len(self.ids) * n_periods)
        if (is_blank := np.isnan(given.values)).any():
            given, which = given.take(~is_blank), which[~is_blank]

        series, period = np.divmod(keys, n_periods)
        counts = np.bincount(which, given.counts, len(keys)).astype(np.float64)
        firsts, lasts = np.full(len(keys), _NEVER.max), periods.edges[period]
        np.minimum.at(firsts, which, given.firsts)
        np.maximum.at(lasts, which, given.lasts)
        values = given._reduce(which, counts, lasts, aggregate or "min")
        if aggregate is None:
            highs = given._reduce(which, counts, lasts, "max")
            for at in np.flatnonzero(values < highs)[:1]:
                raise ValueError(
                    f"{self.axis.label(periods.labels[period[at]])} in "
                    f"{quoted(self.ids[series[at]])} has rows with different values, such as "
                    f"{values[at]:.15g} and {highs[at]:.15g}. Say how to combine them: "
                    f'aggregate="sum", or {", ".join(AGGREGATES[1:])}.'
                )
        return type(self)(self.ids, self.axis, series, firsts, lasts, counts, values)

    def _reduce(self, which: Ints, counts: Floats, lasts: Ints, aggregate: str) -> Floats:
        values = np.full(len(counts), np.nan)
        if aggregate in ("sum", "count"):  # each row that is counted has the value 1
            np.copyto(values, np.bincount(which, self.values, len(counts)), where=counts > 0)
        elif aggregate == "mean":
            sums = np.bincount(which, self.values * self.counts, len(counts))
            np.divide(sums, counts, out=values, where=counts > 0)
        elif aggregate == "last":  # of rows at one time, the one furthest down the table
            latest, chosen = np.flatnonzero(self.lasts == lasts[which]), np.zeros(len(counts), int)
            np.maximum.at(chosen, which[latest], latest)
            values[counts > 0] = self.values[chosen[counts > 0]]
        else:
            (np.fmin if aggregate == "min" else np.fmax).at(values, which, self.values)
        return values


def _numbered(keys: Ints, n_possible: int) -> tuple[Ints, Ints]:
    """Each key's position among the distinct ones, and those. Counting beats hashing if it fits."""
    if n_possible > 4 * len(keys):
        return pd.factorize(keys, sort=True)  # type: ignore[no-any-return]
    is_used = np.bincount(keys, minlength=n_possible) > 0
    return (np.cumsum(is_used) - 1)[keys], np.flatnonzero(is_used)
