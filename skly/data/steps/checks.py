"""What a timeline must satisfy, and what the user should hear about it."""

import numpy as np

from skly.data.arrays import Ints, Mask, owner_of
from skly.data.notices import notify, quoted, some
from skly.data.rows import Rows
from skly.data.steps.timeline import RESAMPLE, Timeline, far_row_error

_LEAST_REGULAR_SHARE = 0.4  # of the gaps between rows that are exactly one step
_ON_PURPOSE = (
    'If rows are left out on purpose, say so with absent="zero", absent="missing" or '
    'absent="closed".'
)
_SHORT = 4  # known values
_LONG = 30  # rows
_FAR, _VERY_FAR = 10, 100  # times the span of the other rows


def check_stored(rows: Rows) -> None:
    """Refuse loaded rows that contradict themselves."""
    sizes = (len(rows.ids) + 1, 0, len(rows), (len(rows),))
    found = (len(rows.bounds), rows.bounds[0], rows.bounds[-1], rows.values.shape)
    if found != sizes or (rows.lengths < 1).any():
        raise ValueError("its series and its rows do not agree")


def check_timeline(timeline: Timeline) -> None:
    """Refuse rows that do not keep the calendar, and series without a value."""
    rows, calendar = timeline.rows, timeline.calendar
    stray = timeline.off_rows
    if not len(stray) and not calendar.repeats_hours(rows.axis):
        stray = timeline.crowded_rows
    if len(stray):
        raise ValueError(
            f"{rows.place_of(stray[0])} breaks the regular spacing of the other rows "
            f"({calendar}). Correct or drop that row, if it is the only one. {RESAMPLE}"
        )
    empty = rows.ids[timeline.panel.lengths == 0] if not timeline.panel.lengths.all() else ()
    if len(empty):
        raise ValueError(
            f"The series {some(map(quoted, empty), len(empty))} is empty: it has no known value "
            "on the calendar. Give it values, or leave it out."
        )
    if timeline.positions is not None and calendar.absent == "auto":
        _check_far_rows(timeline, timeline.positions)
        _check_one_spacing(timeline, timeline.positions)


def check_regular(timeline: Timeline) -> None:
    """Refuse times that fit a calendar only because most of its steps are empty."""
    if timeline.positions is None:
        return
    gaps, counts = _gaps(timeline, timeline.positions)
    calendar, share = timeline.calendar, np.mean(gaps[counts] <= 1) if counts.any() else 1
    least, advice = _LEAST_REGULAR_SHARE, f"{RESAMPLE} {_ON_PURPOSE}"
    if calendar.absent != "auto":
        # A user who says what absent rows mean may have many, but stamps of events have no step.
        least, advice = 0.001 if calendar.is_finer_than_hours else 0, RESAMPLE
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
    """Each row's steps since the one before, and whether that says anything of regularity."""
    rows, is_open = timeline.rows, timeline.alignment.is_open
    counts = np.ones(len(rows), dtype=bool)
    if is_open is not None:
        counts = np.repeat(is_open.all(axis=1), rows.lengths)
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


def _check_one_spacing(timeline: Timeline, positions: Ints) -> None:
    """A quarterly series among monthly ones is not a monthly one with absent rows."""
    rows = timeline.rows
    gaps, counts = _gaps(timeline, positions)
    least = np.minimum.reduceat(np.where(counts, gaps, gaps.max()), rows.bounds[:-1])
    most = np.maximum.reduceat(np.where(counts, gaps, 0), rows.bounds[:-1])
    other = np.flatnonzero((rows.count(counts) >= 5) & (least > 1) & (most <= 1.15 * least))
    if len(other):
        raise ValueError(
            f"The series {quoted(rows.ids[other[0]])} has a row only every {least[other[0]]} "
            f"steps of the calendar ({timeline.calendar}). Use a forecaster for each spacing, or "
            "resample all series to one."
        )
