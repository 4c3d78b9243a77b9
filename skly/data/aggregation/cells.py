"""Reducing the rows of each series and period to one value, at once or in parts."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from skly.data.aggregation.periods import Periods
from skly.data.arrays import Floats, Ints
from skly.data.axis import Axis
from skly.data.notices import quoted
from skly.data.rows import RawRows

AGGREGATES = ("sum", "mean", "count", "last", "min", "max")
_NEVER = np.iinfo(np.int64)


class Cells(NamedTuple):
    """Groups of rows, each within one series and period. Reduced cells can be reduced again."""

    ids: pd.Index
    axis: Axis
    series: Ints
    firsts: Ints
    lasts: Ints
    """The times of each cell's first and last values."""
    counts: Floats
    values: Floats
    """NaN in a cell whose rows are all blank."""

    @classmethod
    def of(cls, raw: RawRows) -> Self:
        """A cell for each row."""
        ones = np.broadcast_to(1.0, len(raw.ticks))
        return cls(raw.ids, raw.axis, raw.series, raw.ticks, raw.ticks, ones, raw.values)

    def take(self, which: np.ndarray) -> Self:
        return type(self)(self.ids, self.axis, *(column[which] for column in self[2:]))

    def reduced(self, periods: Periods, aggregate: str | None) -> Self:
        """One cell per series and period, sorted. Without `aggregate` its values must agree."""
        n_periods, period = len(periods.labels), periods.holding(self.lasts)
        given = self
        if (is_outside := (period < 0) | (period >= n_periods)).any():
            given, period = self.take(~is_outside), period[~is_outside]
        cell, keys = pd.factorize(given.series * n_periods + period, sort=True)
        if (is_blank := np.isnan(given.values)).any():
            given, cell = given.take(~is_blank), cell[~is_blank]

        series, period = np.divmod(keys, n_periods)
        counts = np.bincount(cell, given.counts, len(keys))
        firsts, lasts = np.full(len(keys), _NEVER.max), periods.edges[period]
        np.minimum.at(firsts, cell, given.firsts)
        np.maximum.at(lasts, cell, given.lasts)
        values = given._reduce(cell, counts, lasts, aggregate or "min")
        if aggregate is None:
            highs = given._reduce(cell, counts, lasts, "max")
            for at in np.flatnonzero(values < highs)[:1]:
                raise ValueError(
                    f"{self.axis.label(periods.labels[period[at]])} in "
                    f"{quoted(self.ids[series[at]])} has rows with different values, such as "
                    f"{values[at]:.15g} and {highs[at]:.15g}. Say how to combine them: "
                    f'aggregate="sum", or {", ".join(AGGREGATES[1:])}.'
                )
        return type(self)(self.ids, self.axis, series, firsts, lasts, counts, values)

    def _reduce(self, cell: Ints, counts: Floats, lasts: Ints, aggregate: str) -> Floats:
        values = np.full(len(counts), np.nan)
        if aggregate in ("sum", "count"):  # each row that is counted has the value 1
            np.copyto(values, np.bincount(cell, self.values, len(counts)), where=counts > 0)
        elif aggregate == "mean":
            sums = np.bincount(cell, self.values * self.counts, len(counts))
            np.divide(sums, counts, out=values, where=counts > 0)
        elif aggregate == "last":  # of rows at one time, the one furthest down the table
            latest, chosen = np.flatnonzero(self.lasts == lasts[cell]), np.zeros(len(counts), int)
            np.maximum.at(chosen, cell[latest], latest)
            values[counts > 0] = self.values[chosen[counts > 0]]
        else:
            (np.fmin if aggregate == "min" else np.fmax).at(values, cell, self.values)
        return values
