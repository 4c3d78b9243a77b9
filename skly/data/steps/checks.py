"""What a timeline must satisfy, and what the user should hear about it."""

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from skly.data.arrays import Ints, Mask, owner_of, owners
from skly.data.axis import HOUR, MINUTE
from skly.data.notices import notify, quoted, some
from skly.data.rows import AGGREGATE, Rows
from skly.data.steps.timeline import Timeline, far_row_error

_LEAST_REGULAR_SHARE = 0.4  # of the gaps between rows that are exactly one step
_ON_PURPOSE = (
    'If rows are left out on purpose, say so with absent="zero", absent="missing" or '
    'absent="closed".'
)
_LEAST_SHARE_OF_EVENTS = 0.2  # the same, where stamps to the minute or finer may be mere events
_MOSTLY_COARSE = 0.2  # a series with fewer gaps of one step may have another spacing
_UNEVEN = 0.15  # how far the gaps of one spacing differ, as months do
_EVEN_BY_CHANCE = 1 / 3  # the most that random gaps hit their median
_SHORT = 4  # known values
_LONG = 30  # rows
_FAR, _VERY_FAR = 10, 100  # times the span of the other rows


def check_stored(rows: Rows) -> None:
    """Refuse loaded rows that contradict themselves."""
    sizes = (len(rows.ids) + 1, 0, len(rows), (len(rows),))
    found = (len(rows.bounds), rows.bounds[0], rows.bounds[-1], rows.values.shape)
    if found != sizes or (rows.lengths < 1).any():
        raise ValueError("its series and its rows do not agree")


def without_blank_series(rows: Rows) -> Rows:
    """Leave out the series without a value, unless that is all of them."""
    is_blank = np.isnan(rows.values)
    if not is_blank.any():
        return rows
    if is_blank.all():
        raise no_value_error(rows.ids)
    return leave_out(rows, rows.count(is_blank) == rows.lengths)


def leave_out(rows: Rows, is_empty: Mask) -> Rows:
    notify_of_empty_series(rows.ids[is_empty], "Give it values, or drop its rows.")
    return rows.take(np.flatnonzero(~is_empty)) if is_empty.any() else rows


def notify_of_empty_series(ids: pd.Index, advice: str) -> None:
    what = "series has no value and is left out|series have no value and are left out"
    notify(len(ids), what, map(quoted, ids), advice)


def no_value_error(ids: pd.Index) -> ValueError:
    return ValueError(
        f"The series {some(map(quoted, ids), len(ids))} is empty: it has no known value. "
        "Give it values."
    )


def check_timeline(timeline: Timeline) -> None:
    """Refuse rows that do not keep the calendar."""
    rows, calendar = timeline.rows, timeline.calendar
    stray = timeline.off_rows
    if not len(stray) and not calendar.repeats_hours(rows.axis):
        stray = timeline.crowded_rows
    if len(stray):
        raise ValueError(
            f"{rows.place_of(stray[0])} breaks the regular spacing of the other rows "
            f"({calendar}). Correct or drop that row, if it is the only one. {AGGREGATE}"
        )
    if timeline.positions is not None and calendar.absent == "auto":
        _check_far_rows(timeline, timeline.positions)


def check_regular(timeline: Timeline) -> None:
    """Refuse times that fit a calendar only because most of its steps are empty."""
    if timeline.positions is None:
        return
    gaps, counts = _gaps(timeline, timeline.positions)
    calendar, share = timeline.calendar, np.mean(gaps[counts] <= 1) if counts.any() else 1
    least, advice = _LEAST_REGULAR_SHARE, f"{AGGREGATE} {_ON_PURPOSE}"
    if calendar.absent != "auto":
        # A user who says what absent rows mean may have many, but stamps of events have no step.
        least, advice = 0.001 if calendar.is_finer_than(HOUR) else 0, AGGREGATE
        least = _LEAST_SHARE_OF_EVENTS if calendar.is_finer_than(2 * MINUTE) else least
    if share < least:
        row = np.argmax(counts & (gaps > 1))
        raise ValueError(
            f"The times have no regular spacing: only {share:.0%} of the rows follow the one "
            f"before by one step ({calendar}), and {timeline.rows.place_of(row)} by "
            f"{gaps[row]:,}. {advice}"
        )


def notify_of_rows(timeline: Timeline, since: Ints | None = None) -> None:
    """Tell of absent and unused rows, after each series' time in `since`."""
    if timeline.positions is None:
        return
    rows = timeline.rows
    since = rows.ticks[rows.bounds[:-1]] - 1 if since is None else since
    if timeline.calendar.absent == "auto":
        _, series, ticks = timeline.absent()
        series, ticks = series[ticks > since[series]], ticks[ticks > since[series]]
        notify(
            len(ticks),
            "row is absent and counts as missing|rows are absent and count as missing",
            map(rows.place, series, ticks),
            'Pass absent="zero" or absent="closed" if that is what they mean.',
        )
    unused = timeline.closed_rows[~np.isnan(rows.values[timeline.closed_rows])]
    unused = unused[rows.ticks[unused] > since[owner_of(rows.bounds, unused)]]
    notify(
        len(unused),
        "row falls on a closed time and is not used|rows fall on closed times and are not used",
        rows.places(unused),
        f"The calendar is {timeline.calendar}. Fit again once such rows are the rule.",
    )


def notify_of_short_series(timeline: Timeline, among: Mask | None = None) -> None:
    rows = timeline.rows
    is_short = np.add.reduceat(~np.isnan(timeline.values), timeline.bounds[:-1], dtype=int) < _SHORT
    short = np.flatnonzero(is_short if among is None else is_short & among)
    notify(
        len(short),
        f"series has fewer than {_SHORT} values|series have fewer than {_SHORT} values",
        (quoted(rows.ids[series]) for series in short),
        "Their forecasts rest on little; update adds rows as they come.",
    )


def _gaps(timeline: Timeline, positions: Ints) -> tuple[Ints, Mask]:
    """Each row's open steps since the one before, and whether it has one before it."""
    rows, is_open = timeline.rows, timeline.alignment.is_open
    if is_open is not None:
        series = owners(rows.bounds)
        weeks, step = np.divmod(timeline.step_at(series, positions), is_open.shape[1])
        so_far = np.cumsum(is_open, axis=1, dtype=np.int32)
        positions = weeks * so_far[series, -1] + so_far[series, step]
    counts = np.ones(len(rows), dtype=bool)
    counts[rows.bounds[:-1]] = False
    return np.diff(positions, prepend=0), counts


def _check_far_rows(timeline: Timeline, positions: Ints) -> None:
    """A mistyped time lies far from a long series, or very far from all rows."""
    rows, starts = timeline.rows, timeline.rows.bounds[:-1]
    gaps = np.diff(positions, prepend=0)
    widest = np.maximum.reduceat(gaps, starts)
    rest = np.diff(timeline.bounds) - widest
    is_lone = np.maximum(gaps[np.minimum(starts + 1, rows.lasts)], gaps[rows.lasts]) == widest
    is_lone &= rows.lengths >= _LONG
    far = np.flatnonzero(
        widest > np.where(is_lone, _FAR * rest, _VERY_FAR * max(rest.max(), _LONG))
    )
    if len(far):
        raise far_row_error(rows, far[0], positions)


def check_one_spacing(timeline: Timeline, is_row_counted: Mask | None = None) -> None:
    """A weekly series among daily ones is not a daily one that is mostly absent, blank or closed.

    The rows that count are by default those with a value.
    """
    rows, calendar = timeline.rows, timeline.calendar
    if len(rows.ids) < 2 or calendar.absent == "zero":
        return
    counted = ~np.isnan(rows.values) if is_row_counted is None else is_row_counted
    if timeline.positions is None and counted.all():
        return
    chosen = np.flatnonzero(counted)
    series, gaps = owners(rows.bounds)[chosen], np.diff(timeline.position_of(chosen))
    is_inner = series[1:] == series[:-1]
    series, gaps, n = series[1:][is_inner], gaps[is_inner], len(rows.ids)
    counts = np.bincount(series, minlength=n)
    is_fine = np.bincount(series, gaps <= 1, n) > _MOSTLY_COARSE * counts
    series, gaps = series[~is_fine[series]], gaps[~is_fine[series]]
    if not len(gaps):
        return
    usual = pd.Series(gaps).groupby(series).median().reindex(range(n)).to_numpy()
    slack = np.maximum(_UNEVEN * usual, usual >= 4)  # months have four weeks or five
    even = np.bincount(series, np.abs(gaps - usual[series]) <= slack[series], n)
    # Among many sparse series, a few look even by chance.
    chance = bdtrc(even - 1, counts, _EVEN_BY_CHANCE) * np.count_nonzero(usual > 1)
    short = np.bincount(series, gaps <= usual[series] / 2, n)
    is_even = (2 * even > counts) & (20 * short <= counts) & (chance < 0.01)
    if (is_open := timeline.alignment.is_open) is not None:
        is_even |= is_open.sum(axis=1) == 1
    finest = 1 if is_fine.any() else np.nanmin(usual)
    coarse = np.flatnonzero(is_even & (usual >= 1.5 * finest))
    if len(coarse):
        raise ValueError(
            f"The series {quoted(rows.ids[coarse[0]])} has a value only every "
            f"{usual[coarse[0]]:.0f} steps of the calendar ({calendar}). Use a forecaster for "
            "each spacing, or bring all series to the widest with freq=... and aggregate=... "
            'If the steps between are zeros, pass absent="zero".'
        )
