"""The rows of a table, checked and sorted by series and time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from skly.data.arrays import Floats, Ints, Mask, bounds_of, owner_of, ranges
from skly.data.axis import DAY, HOUR, Axis
from skly.data.ids import join_ids
from skly.data.notices import notify, quoted

LOCALIZE = (
    "If a clock change repeats that hour, give the times their zone, as in "
    "tz_localize('Europe/Paris', ambiguous='infer')."
)
AGGREGATE = (
    'To combine rows into steps, pass freq="day" and aggregate="sum", or another unit (hour, week, '
    "month) and way (mean, count, last)."
)
_BATCH = 1 << 16


@dataclass(frozen=True)
class Rows:
    """Series ``i`` is called ``ids[i]`` and has the rows ``bounds[i]:bounds[i + 1]``.

    Every series has a row, and no time comes twice in a series.
    """

    ids: pd.Index
    bounds: Ints
    axis: Axis
    ticks: Ints
    values: Floats
    """One per row, or for covariates several; NaN where missing."""

    def __len__(self) -> int:
        return len(self.ticks)

    @property
    def lengths(self) -> Ints:
        return np.diff(self.bounds)

    @property
    def lasts(self) -> Ints:
        return self.bounds[1:] - 1

    def place(self, series: int, tick: int) -> str:
        return self.axis.place(self.ids[series], tick)

    def places(self, rows: Ints) -> Iterator[str]:
        return map(self.place, owner_of(self.bounds, rows[:3]), self.ticks[rows[:3]])

    def place_of(self, row: Any) -> str:
        return next(self.places(np.array([row])))

    def take(self, series: Ints, lengths: Ints | None = None) -> Self:
        """Some of the series, or only their first rows."""
        lengths = self.lengths[series] if lengths is None else lengths
        rows = ranges(self.bounds[series], lengths)
        ids, bounds = self.ids[series], bounds_of(lengths)
        return type(self)(ids, bounds, self.axis, self.ticks[rows], self.values[rows])

    def until(self, series: Ints, ticks: Ints) -> Self:
        """Some of the series, each up to a time that is not before its first row."""
        return self.take(series, self.find(series, ticks)[0] + 1 - self.bounds[series])

    def known_at(self, tick: int) -> Self:
        """The rows up to a time, of the series that had a value by then."""
        is_past = self.ticks <= tick
        series = np.flatnonzero(self.count(is_past & ~np.isnan(self.values)))
        return self.take(series, self.count(is_past)[series])

    def count(self, mask: Mask) -> Ints:
        """How many rows of each series are marked."""
        return np.add.reduceat(mask, self.bounds[:-1], dtype=np.int64)

    def find(self, series: Ints, ticks: Ints) -> tuple[Ints, Mask]:
        """Each series' latest row at or before a time (-1 if none), and whether it is at it."""
        rows = self._first_after(series, ticks)
        rows -= 1
        rows[(series < 0) | (rows < self.bounds[series])] = -1
        return rows, (rows >= 0) & (self.ticks[rows] == ticks)

    def values_at(self, series: Ints, ticks: Ints) -> Floats:
        rows, exact = self.find(series, ticks)
        values = self.values[rows]
        values[~exact] = np.nan
        return values

    def differing_from(self, old: Self) -> Ints:
        """The rows whose value the old ones give otherwise, by more than rounding."""
        before = old.values_at(np.repeat(old.ids.get_indexer(self.ids), self.lengths), self.ticks)
        return np.flatnonzero(np.abs(self.values - before) > 1e-9 * np.abs(before))

    def merged(self, new: Self) -> tuple[Self, Ints]:
        """Add rows, whose known values win. Also return the rows whose value changed."""
        own, theirs, ids = join_ids(self.ids, new.ids)
        lengths = np.zeros(len(ids), dtype=np.int64)
        lengths[own] = self.lengths
        old = replace(self, ids=ids, bounds=bounds_of(lengths))
        series = np.repeat(theirs, new.lengths)
        rows, is_known = old.find(series, new.ticks)
        at = np.maximum(rows + 1, old.bounds[series])[~is_known]
        merged = type(self)(
            ids,
            bounds_of(lengths + np.bincount(series[~is_known], minlength=len(ids))),
            self.axis.joined(new.axis, "the new rows"),
            np.insert(self.ticks, at, new.ticks[~is_known]),
            np.insert(self.values, at, new.values[~is_known], axis=0),
        )
        rows = rows[is_known] + np.searchsorted(at, rows[is_known], side="right")
        before, fresh = merged.values[rows], new.values[is_known]
        merged.values[rows] = np.where(np.isnan(fresh), before, fresh)
        return merged, rows[np.nonzero(np.abs(before - fresh) > 0)[0]]

    def _first_after(self, series: Ints, ticks: Ints) -> Ints:
        """A binary search for each time among the rows of its own series, a batch at once."""
        if len(self.ids) == 1:
            return np.searchsorted(self.ticks, ticks, side="right")
        found = self.bounds[series]
        for start in range(0, len(found), _BATCH):
            part = slice(start, start + _BATCH)
            rows, ends = found[part], self.bounds[series[part] + 1]
            for power in reversed(range(int((ends - rows).max()).bit_length())):
                further = rows + (1 << power)
                is_before = self.ticks.take(further - 1, mode="clip") <= ticks[part]
                np.copyto(rows, further, where=is_before & (further <= ends))
        return found


@dataclass(frozen=True)
class RawRows:
    """Rows as they came: in any order, and perhaps several for one time."""

    ids: pd.Index
    series: Ints
    """Positions among the `ids`."""
    axis: Axis
    ticks: Ints
    values: Floats

    def place_of(self, row: Any) -> str:
        return self.axis.place(self.ids[self.series[row]], self.ticks[row])

    def take(self, rows: Mask) -> Self:
        return replace(
            self, series=self.series[rows], ticks=self.ticks[rows], values=self.values[rows]
        )

    def sorted(self) -> Rows:
        return sort_rows(self.ids, self.series, self.axis, self.ticks, self.values)


def sort_rows(
    ids: pd.Index,
    series: Ints,
    axis: Axis,
    ticks: Ints,
    values: Floats,
    columns: Sequence[str] = (),
) -> Rows:
    """Sort rows and count a repeated time once. Covariates name their `columns`."""
    same_series = series[1:] == series[:-1]
    in_order = (series[1:] >= series[:-1]).all()
    bounds = bounds_of(np.bincount(series, minlength=len(ids)))
    if in_order and not (same_series & (ticks[1:] <= ticks[:-1])).any():
        return Rows(ids, bounds, axis, ticks, values)
    order = np.argsort(_pair_keys(series, ticks), kind="stable")
    rows = Rows(ids, bounds, axis, ticks[order], values[order])
    is_first = np.ones(len(rows), dtype=bool)
    is_first[1:] = rows.ticks[1:] != rows.ticks[:-1]
    is_first[bounds[:-1]] = True
    return rows if is_first.all() else _without_repeats(rows, is_first, columns)


def group_rows(series: Ints, ticks: Ints) -> tuple[Ints, Ints]:
    """The order that sorts rows by series and time, and where in it each such pair begins."""
    keys = _pair_keys(series, ticks)
    order = np.argsort(keys, kind="stable")
    return order, np.flatnonzero(np.diff(keys[order], prepend=-1))


def _without_repeats(rows: Rows, is_first: Mask, columns: Sequence[str]) -> Rows:
    firsts = np.flatnonzero(is_first)
    low, high = np.fmin.reduceat(rows.values, firsts), np.fmax.reduceat(rows.values, firsts)
    if (low < high).any():
        at = tuple(np.argwhere(low < high)[0])
        place = rows.place_of(firsts[at[0]])
        is_naive = rows.axis.kind == "datetime" and rows.axis.zone is None
        is_small_hour = is_naive and HOUR <= rows.ticks[firsts[at[0]]] % DAY < 4 * HOUR
        zone_advice = f" {LOCALIZE}" if is_small_hour else ""
        if columns:
            raise ValueError(
                f"X has two rows for {place} that differ in {quoted(columns[at[1]])}. "
                f"Keep one row per time and series.{zone_advice}"
            )
        raise ValueError(
            f"{place} appears twice, as {low[at]:.15g} and {high[at]:.15g}. Keep one row per "
            f"time, or pass id_col=... if the table holds several series. {AGGREGATE}{zone_advice}"
        )
    if not columns:
        repeats = np.flatnonzero(~is_first)
        what = "row repeats an earlier one|rows repeat earlier ones"
        notify(len(repeats), what, rows.places(repeats), "Each time counts once.")
    bounds = bounds_of(rows.count(is_first))
    return replace(rows, bounds=bounds, ticks=rows.ticks[firsts], values=low)


def _pair_keys(series: Ints, ticks: Ints) -> Ints:
    """One integer per row that sorts as (series, tick) does."""
    low = int(ticks.min())
    span = int(ticks.max()) - low + 1
    if span * (int(series.max()) + 2) < 2**63:
        keys: Ints = ticks - low
    else:
        keys, distinct = pd.factorize(ticks, sort=True)
        span = len(distinct)
    keys += series * span
    return keys
