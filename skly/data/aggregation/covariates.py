"""The covariates of a step: the mean of a number, and the commonest category."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from skly.data.aggregation.periods import Periods
from skly.data.arrays import Floats, Ints, bounds_of, owners
from skly.data.rows import RawRows, Rows, group_rows
from skly.data.tables.covariates import BLANK, Covariates, Labels


def combine_repeats(raw: RawRows, labels: tuple[Labels, ...]) -> Rows:
    """One row for each series and time."""
    order, firsts = group_rows(raw.series, raw.ticks)
    values = np.empty((len(firsts), len(labels)))
    for number, own in enumerate(labels):
        column = raw.values[order, number]
        values[:, number] = _means(column, firsts) if own is None else _modes(column, firsts, own)
    lengths = np.bincount(raw.series[order[firsts]], minlength=len(raw.ids))
    return Rows(raw.ids, bounds_of(lengths), raw.axis, raw.ticks[order[firsts]], values)


def by_period(table: Covariates, series: Rows, freq: Any) -> Covariates:
    """Dated as the steps of `series` are. Rows before the first step share one time before it."""
    if freq is None or not table.by_time:
        return table
    rows = table.rows
    periods = Periods.starting(series.axis, freq, int(series.ticks.min()), int(rows.ticks.max()))
    ticks = np.append(periods.labels, periods.labels[0] - 1)[periods.holding(rows.ticks)]
    raw = RawRows(rows.ids, owners(rows.bounds), rows.axis, ticks, rows.values)
    is_absent = table.is_absent
    if is_absent is not None:
        is_absent = np.logical_and.reduceat(is_absent, group_rows(raw.series, ticks)[1])
    return replace(table, rows=combine_repeats(raw, table.labels), is_absent=is_absent)


def _means(column: Floats, firsts: Ints) -> Floats:
    """As excesses over the least value, so that a constant stays exactly itself."""
    lows = np.fmin.reduceat(column, firsts)
    excesses = np.nan_to_num(column - np.repeat(lows, np.diff(firsts, append=len(column))))
    counts = np.add.reduceat(~np.isnan(column), firsts, dtype=np.int64)
    means: Floats = lows + np.add.reduceat(excesses, firsts) / counts.clip(1)
    return means


def _modes(codes: Floats, firsts: Ints, labels: tuple[str, ...]) -> Floats:
    """Of categories that are equally common, the earliest."""
    is_known = ~np.isnan(codes) & (codes != (labels.index(BLANK) if BLANK in labels else -1))
    groups = owners(np.append(firsts, len(codes)))[is_known]
    which, pairs = pd.factorize(groups * len(labels) + codes[is_known].astype(np.int64))
    groups, candidates = np.divmod(pairs, len(labels))
    order = np.lexsort((-np.bincount(which), groups))
    best = order[np.diff(groups[order], prepend=-1) > 0]
    modes = codes[firsts]
    modes[groups[best]] = candidates[best]
    return modes
