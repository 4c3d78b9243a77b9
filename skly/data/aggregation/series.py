"""From the raw rows of the target to its steps, and from an update's raw rows to all of them."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from skly.data.aggregation.bins import Bins
from skly.data.aggregation.coverage import Coverage, distinct_stamps
from skly.data.arrays import Ints, Mask, bounds_of, ranges
from skly.data.axis import DAY, Axis
from skly.data.ids import join_ids
from skly.data.limits import MAX_ABSENT_STEPS
from skly.data.notices import notify
from skly.data.options import DataOptions
from skly.data.rows import RawRows, Rows
from skly.data.steps.checks import no_value_error, notify_of_empty_series

_MANY_MISSED_AT_END, _LONG_WEEKEND = 30, 4 * DAY
_BY_CHANCE = 0.01  # that any series of a table falls silent for so long
_MOST_REPLACED, _FEW_REPLACED = 4, 10  # stored rows for each new one, and besides
_MANY_MISSED = 5  # rows that a series would have had earlier in its first period


def aggregate(raw: RawRows, options: DataOptions, is_update: bool = False) -> Rows:
    """One row per series and period that the table covers whole."""
    stamps = stamps_of(raw, options)
    if not len(stamps):
        raise no_value_error(raw.ids)
    coverage = Coverage.of(raw.axis, stamps, options.freq, options.aggregate is not None)
    bins = Bins.of(raw).reduced(coverage.periods, options.aggregate)
    coverage.announce(raw.axis, with_first=not is_update)
    if options.aggregate == "sum" and not is_update:
        notify_of_blanks(raw)
    return rows_of(bins, coverage, options, is_update)


def stamps_of(raw: RawRows, options: DataOptions) -> Ints:
    is_blank = np.isnan(raw.values)
    return distinct_stamps(raw.ticks[~is_blank] if is_blank.any() else raw.ticks, options.freq)


def notify_of_blanks(raw: RawRows) -> None:
    blanks = np.flatnonzero(np.isnan(raw.values))
    notify(
        len(blanks),
        "blank value adds nothing to its sum|blank values add nothing to their sums",
        map(raw.place_of, blanks),
        "A step with only blanks is missing.",
    )


def rows_of(bins: Bins, coverage: Coverage, options: DataOptions, is_quiet: bool = False) -> Rows:
    """The reduced bins in whole periods, with zeros between and after them if `absent` says so."""
    labels, period = coverage.periods.labels, coverage.periods.holding(bins.lasts)
    is_kept = (period >= coverage.start) & (period < coverage.end)
    if options.freq is not None and options.aggregate in ("sum", "count"):
        late = _late_starts(bins, period, coverage)
        notify(
            0 if is_quiet else len(late),
            "series starts within a period|series start within a period",
            (bins.axis.place(bins.ids[bins.series[at]], bins.firsts[at]) for at in late),
            "That period is not learnt from.",
        )
        is_kept[late] = False
    has_value = np.bincount(bins.series, is_kept & (bins.counts > 0), len(bins.ids)) > 0
    notify_of_empty_series(bins.ids[~has_value], "It has none in a period that is covered whole.")
    is_kept &= has_value[bins.series]
    ids, axis, values = bins.ids[has_value], _axis_of_labels(bins.axis, options), bins.values
    lengths = np.bincount(bins.series[is_kept], minlength=len(bins.ids))[has_value]
    bounds, period = bounds_of(lengths), period[is_kept]
    if options.absent != "zero" or options.freq is None:
        return Rows(ids, bounds, axis, labels[period], values[is_kept])

    # An item that has not sold of late has not ended, so every series reaches the table's end.
    _notify_of_early_ends(bins, coverage)
    starts = period[bounds[:-1]]
    spans = coverage.end - starts
    if spans.sum() - len(period) > MAX_ABSENT_STEPS:
        raise ValueError(
            f"{len(ids):,} series would have {spans.sum():,} steps, nearly all without a row. "
            "Choose a longer freq=..., or fewer columns in id_col=..."
        )
    bounds, filled = bounds_of(spans), np.zeros(spans.sum())
    filled[period + np.repeat(bounds[:-1] - starts, lengths)] = values[is_kept]
    return Rows(ids, bounds, axis, labels[ranges(starts, spans)], filled)


def _axis_of_labels(axis: Axis, options: DataOptions) -> Axis:
    if options.freq is None:
        return axis
    return Axis("datetime") if axis.kind == "period" else replace(axis, nanoseconds=0)


def _late_starts(bins: Bins, period: Ints, coverage: Coverage) -> Ints:
    """The first bins of busy series that begin well into a period, as a new shop does."""
    known = np.flatnonzero(bins.counts > 0)
    series = bins.series[known]
    heads = np.flatnonzero((np.diff(series, prepend=-1) > 0)[:-1] & (np.diff(series) == 0))
    first, second = known[heads], known[heads + 1]
    share, usual = coverage.share_before(bins.firsts[first]), bins.counts[second]
    is_late = (share * usual >= _MANY_MISSED) & (bins.counts[first] < (1 - share / 2) * usual)
    is_late &= (period[first] >= coverage.start) & (period[second] < coverage.end)
    return first[is_late & (share > 0.1)]


def _notify_of_early_ends(bins: Bins, coverage: Coverage) -> None:
    """A shop that falls silent may be missing from the export, and its zeros be wrong.

    It is named if it misses many rows, or more steps in a row than its empty ones explain.
    """
    known = bins.take(bins.counts > 0)
    if not len(known.series):
        return
    heads = np.flatnonzero(np.diff(known.series, prepend=-1))
    firsts, lasts = known.firsts[heads], np.maximum.reduceat(known.lasts, heads)
    silence = coverage.periods.edges[coverage.end] - lasts
    rates = np.add.reduceat(known.counts, heads) / np.maximum(lasts - firsts, _LONG_WEEKEND)
    is_silent = coverage.stamps[-1] - lasts > _LONG_WEEKEND
    first_steps, last_steps = map(coverage.periods.holding, (firsts, lasts))
    spans, n_active = last_steps - first_steps + 1, np.diff(heads, append=len(known.series))
    empty_share = (spans - n_active + 1) / (spans + 2)  # Laplace's rule of succession
    chance = empty_share ** (coverage.end - 1 - last_steps).clip(0) * len(heads)
    is_busy = is_silent & (rates * silence >= _MANY_MISSED_AT_END)
    early = np.flatnonzero(is_busy | (chance < _BY_CHANCE))
    notify(
        len(early),
        "busy series stops before the others|busy series stop before the others",
        (bins.axis.place(bins.ids[known.series[heads[at]]], lasts[at]) for at in early),
        'Its later steps count as zero. If its rows are only missing, pass absent="missing".',
    )


class Spans(NamedTuple):
    """The time from each series' first value to its last. It is empty for one without any."""

    ids: pd.Index
    firsts: Ints
    lasts: Ints

    @classmethod
    def of(cls, raw: RawRows) -> Self:
        limits, is_known = np.iinfo(np.int64), ~np.isnan(raw.values)
        firsts, lasts = np.full(len(raw.ids), limits.max), np.full(len(raw.ids), limits.min)
        np.minimum.at(firsts, raw.series[is_known], raw.ticks[is_known])
        np.maximum.at(lasts, raw.series[is_known], raw.ticks[is_known])
        return cls(raw.ids, firsts, lasts)

    def hold(self, raw: RawRows) -> Mask:
        """Which rows lie within the span of their series."""
        span = self.ids.get_indexer(raw.ids)[raw.series]
        is_within: Mask = (raw.ticks >= self.firsts[span]) & (raw.ticks <= self.lasts[span])
        is_within &= span >= 0
        return is_within


def with_newer_rows(stored: RawRows, new: RawRows) -> RawRows:
    """In each series, the new rows replace the stored ones within their span of time."""
    spans = Spans.of(new)
    is_replaced = spans.hold(stored)
    is_later = spans._replace(firsts=spans.firsts.clip(max=spans.lasts) + 1).hold(stored)
    _refuse_stray_rows(stored.take(is_later), new.take(Spans.of(stored).hold(new)))
    _notify_of_lost_rows(stored.take(is_replaced & ~np.isnan(stored.values)), new)
    kept = stored.take(~is_replaced)
    own, theirs, ids = join_ids(kept.ids, new.ids)
    return RawRows(
        ids,
        np.concatenate([own[kept.series], theirs[new.series]]),
        kept.axis.joined(new.axis, "the new rows"),
        np.concatenate([kept.ticks, new.ticks]),
        np.concatenate([kept.values, new.values]),
    )


def _refuse_stray_rows(replaced: RawRows, new: RawRows) -> None:
    """A few late or corrected rows are no new export of all the time between them."""
    counts = np.bincount(replaced.series, minlength=len(replaced.ids))
    in_new = replaced.ids.get_indexer(new.ids)[new.series]
    successors = np.bincount(in_new, minlength=len(replaced.ids))
    is_thinned = counts > _MOST_REPLACED * successors + _FEW_REPLACED
    if is_thinned.any():
        series = is_thinned.argmax()
        first = replaced.place_of(int((replaced.series == series).argmax()))
        raise ValueError(
            f"The new rows replace all within their span of time, so {counts[series]:,} stored "
            f"rows, such as {first}, would give way to {successors[series]:,}. With a late or "
            "corrected row, send all the rows since its time, or fit again on the whole export."
        )


def _notify_of_lost_rows(replaced: RawRows, new: RawRows) -> None:
    """A late row, or the rest of a day, would otherwise displace its neighbours without a word."""
    if not len(replaced.ticks):
        return
    old_keys = _row_hashes(replaced, new.ids.get_indexer(replaced.ids)[replaced.series])
    which, keys = pd.factorize(np.append(old_keys, _row_hashes(new, new.series)))
    which, again = which[: len(old_keys)], which[len(old_keys) :]
    missed = (
        np.bincount(which, minlength=len(keys)) - np.bincount(again, minlength=len(keys))
    ).clip(0)
    notify(
        int(missed.sum()),
        "stored row is not among the new ones|stored rows are not among the new ones",
        map(replaced.place_of, np.flatnonzero(missed[which])),
        "The new rows replace all within their span of time. To keep such rows, send them again.",
    )


def _row_hashes(raw: RawRows, series: Ints) -> Ints:
    table = pd.DataFrame({"series": series, "tick": raw.ticks, "value": raw.values}, copy=False)
    hashes: Ints = pd.util.hash_pandas_object(table, index=False).to_numpy().view(np.int64)
    return hashes
