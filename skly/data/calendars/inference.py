"""Finding the calendar that a table's rows keep."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from skly.data.arrays import Ints, Mask, bounds_of, inner_differences
from skly.data.axis import DAY, HOUR, MINUTE, WEEK, Axis, is_fixed_length, to_ticks
from skly.data.calendars.calendar import Absent, Calendar
from skly.data.calendars.even import MONDAY, Even
from skly.data.calendars.listed import Listed
from skly.data.calendars.months import Months
from skly.data.calendars.opening import MAX_CELLS, read_opening
from skly.data.calendars.spacing import Spacing
from skly.data.rows import Rows

_LISTED_STEPS, _LISTED_DAYS = 2000, 200 * 365  # how far a rare frequency is spelt out
_LEAST_EXACT_SHARE = 0.6  # of the rows, where holidays have moved the others
_PLAIN_FREQUENCIES = (
    *(pd.offsets.Tick, pd.offsets.Day, pd.offsets.Week),
    *(pd.offsets.MonthBegin, pd.offsets.QuarterBegin, pd.offsets.YearBegin),
    *(pd.offsets.MonthEnd, pd.offsets.QuarterEnd, pd.offsets.YearEnd),
)


def infer_calendar(rows: Rows, freq: Any, absent: Absent) -> Calendar:
    """Find the calendar of some rows. `freq` is that of their index, if it has one."""
    if not rows.axis.is_dated:
        gaps = inner_differences(rows.ticks, rows.bounds)
        step = _common_step(*_tally(gaps)) if len(gaps) else 1
        return Calendar(Even(step, origin=0), absent, is_dated=False)
    if isinstance(freq, pd.offsets.BusinessDay) and freq.n == 1:
        return _business_days(freq, absent)
    if freq is not None:
        rows = _continued(rows, freq)
    wall = rows.axis.to_wall(rows.ticks)
    if freq is not None and not _is_inferable(freq, rows):
        return Calendar(Listed.of_frequency(wall, freq.freqstr), absent)
    if (rows.lengths < 2).all():
        raise ValueError(
            f"One row, {rows.place_of(0)}, shows no spacing. Give at least two, or set the "
            "index's freq."
        )
    is_local = _follows_local_clock(rows, wall, freq)
    wall = wall if is_local else rows.ticks
    spacing = _infer_spacing(wall, rows.bounds)
    calendar = Calendar(spacing, absent, is_local=is_local, holidays=_holidays(freq))
    if (
        isinstance(spacing, Even)
        and spacing.slots_per_day
        and (absent != "zero" or freq is not None)
    ):
        return _with_opening_times(calendar, spacing, wall, rows)
    return calendar


def calendar_of_periods(rows: Rows, freq: Any, absent: Absent) -> Calendar:
    """The calendar of rows that are dated by `freq`, however few of its steps have one."""
    axis, ticks = rows.axis, np.array([rows.ticks.max()])
    if not is_fixed_length(freq):
        axis, ends = Axis("datetime"), rows.axis.to_wall(np.append(rows.ticks.min(), ticks))
        ticks = pd.date_range(*axis.index(ends), freq=freq, unit="us").asi8
    steps = Rows(rows.ids[:1], np.array([0, len(ticks)]), axis, ticks, np.zeros(len(ticks)))
    calendar = infer_calendar(steps, freq, absent)
    spacing = calendar.spacing
    if not isinstance(spacing, Even) or not spacing.slots_per_day or spacing.open_slots is not None:
        return calendar
    if absent == "zero":
        return replace(calendar, usual_opening=None)
    return _with_opening_times(calendar, spacing, calendar.wall(rows.axis, rows.ticks), rows)


def with_clock_of(rows: Rows, calendar: Calendar) -> Calendar:
    """Let the rows after a first clock change tell which clock their hours keep."""
    spacing = calendar.spacing
    is_hours = (
        isinstance(spacing, Even) and spacing.open_slots is None and HOUR <= spacing.step < DAY
    )
    if not is_hours or not rows.axis.changes_clock:
        return calendar
    local, real = _divisors(rows, rows.axis.to_wall(rows.ticks))
    return calendar if local == real else replace(calendar, is_local=local > real)


def _is_inferable(freq: Any, rows: Rows) -> bool:
    if isinstance(freq, pd.offsets.BusinessHour):
        # pandas carries the rest of a broken hour over to the next day, whose stamps then differ.
        return freq.n == 1 and len({time.minute for time in (*freq.start, *freq.end)}) == 1
    return isinstance(freq, _PLAIN_FREQUENCIES) or rows.axis.kind == "period"


def _holidays(freq: Any) -> Ints:
    return np.array(getattr(freq, "holidays", None) or (), dtype="M8[D]").view(np.int64)


def _business_days(freq: Any, absent: Absent) -> Calendar:
    is_custom = isinstance(freq, pd.offsets.CustomBusinessDay)
    is_open = np.array((freq.calendar if is_custom else np.busdaycalendar()).weekmask)
    spacing = Even(DAY, HOUR, open_slots=None if is_open.all() else np.flatnonzero(is_open))
    return Calendar(spacing, absent, usual_opening=is_open, holidays=_holidays(freq))


def _continued(rows: Rows, freq: Any) -> Rows:
    """The first series' times, continued by their frequency until they show all of its rule."""
    ticks = rows.ticks[: rows.bounds[1]]
    if not _is_inferable(freq, rows):
        extra = _LISTED_STEPS
    else:
        extra = (600 if isinstance(freq, pd.offsets.BusinessHour) else 13) - len(ticks)
    if extra <= 0:
        return rows
    last = rows.axis.index(ticks[-1:])[0]
    if rows.axis.kind == "period":
        if (rows.lengths > 1).any():
            return rows  # periods have a frequency even where their rows skip some
        times = pd.period_range(last, periods=extra + 1)
    else:
        last = last.as_unit("us")
        extra = min(extra, _LISTED_DAYS // max((last + 2 * freq - (last + freq)).days, 1))
        times = pd.date_range(last, periods=extra + 1, freq=freq, unit="us")
    ticks = np.concatenate([ticks, to_ticks(times, "the index")[1][1:]])
    return Rows(rows.ids[:1], np.array([0, len(ticks)]), rows.axis, ticks, np.zeros(len(ticks)))


def _follows_local_clock(rows: Rows, wall: Ints, freq: Any) -> bool:
    """Not if only real time runs evenly, or if steps are too short for a daily pattern."""
    if not rows.axis.changes_clock:
        return True
    local, real = _divisors(rows, wall)
    if local == real and HOUR % local:
        # No clock change has told yet. pandas counts hours in real time, and so do UTC's stamps.
        if is_fixed_length(freq):
            return False
        if local % DAY:
            return DAY % local == 0 and not rows.ticks[-1] % real == 0 < wall[-1] % real
    return local >= max(real, MINUTE)


def _divisors(rows: Rows, wall: Ints) -> tuple[int, int]:
    """What divides all gaps on the local clock, and what in real time."""
    local, real = (np.gcd.reduce(inner_differences(t, rows.bounds)) for t in (wall, rows.ticks))
    return int(local), int(real)


def _infer_spacing(wall: Ints, bounds: Ints) -> Spacing:
    gaps, counts = _tally(inner_differences(wall, bounds))
    if gaps[0] >= 24 * DAY and (months := _infer_months(wall, bounds, gaps, counts)):
        return months
    may_be_halves = 12 * DAY < gaps[0] < 18 * DAY and (gaps % gaps[0]).any()
    if may_be_halves and (halves := Listed.fit_half_months(wall)):
        return halves
    usual = int(gaps[counts.argmax()])
    slack = 3 * DAY if usual % WEEK == 0 else 4 * HOUR if usual % DAY == 0 else 0
    misses = np.minimum(gaps % usual, -gaps % usual)
    if 0 < misses.max() <= slack and counts[misses == 0].sum() >= _LEAST_EXACT_SHARE * counts.sum():
        centre = (wall[-1] - MONDAY) % usual + MONDAY
        return Even(usual, slack, int(centre) - usual // 2)
    step = _common_step(gaps, counts)
    # A holiday may yet move a weekly row by a day, and a clock change any row by an hour.
    return Even(step, DAY if step % WEEK == 0 else HOUR if step % DAY == 0 else 0)


def _infer_months(wall: Ints, bounds: Ints, gaps: Ints, counts: Ints) -> Spacing | None:
    """An exact rule, else fiscal periods, else a rule that holidays break now and then."""
    is_even = len(gaps) == 1 and counts[0] > 1
    found: Spacing | None = Months.fit(wall, bounds, is_even, 1.0)
    has_leap_weeks = 0 < gaps[-1] - gaps[0] <= 2 * WEEK and not ((wall - wall[0]) % WEEK).any()
    if not found and has_leap_weeks:
        found = Listed.fit_fiscal_periods(wall, int(gaps[0]))
    return found or Months.fit(wall, bounds, is_even, _LEAST_EXACT_SHARE)


def _tally(gaps: Ints) -> tuple[Ints, Ints]:
    """The distinct gaps, rising, and their counts. A repeated hour's are left out."""
    if gaps[0] > 0 and (gaps == gaps[0]).all():
        return gaps[:1], np.array([len(gaps)])
    return np.unique(gaps[gaps > 0] if gaps.max() > 0 else [HOUR], return_counts=True)


def _common_step(gaps: Ints, counts: Ints) -> int:
    """The usual gap if nearly all are multiples of it, so that a stray row can be named."""
    usual = gaps[counts.argmax()]
    is_usual = counts[gaps % usual == 0].sum() >= 0.9 * counts.sum()
    return int(usual if is_usual else np.gcd.reduce(gaps))


def _with_opening_times(calendar: Calendar, spacing: Even, wall: Ints, rows: Rows) -> Calendar:
    """Leave out the weekdays and the hours at which every series is closed."""
    per_day = spacing.slots_per_day
    lengths = rows.lengths[: max(MAX_CELLS // (7 * per_day), 1)]
    bounds = bounds_of(lengths)
    wall, is_known = wall[: bounds[-1]], ~np.isnan(rows.values[: bounds[-1]])
    if is_known.all() and inner_differences(wall, bounds).max(initial=0) <= spacing.step:
        return replace(calendar, usual_opening=np.ones(7 * per_day, dtype=bool))
    slots = spacing.slots(wall, np.repeat(spacing.anchors(wall, bounds), lengths, axis=0))
    opening = read_opening(slots, bounds, is_known, per_day)
    voters = opening.is_sure if opening.is_sure.any() else lengths == lengths.max()
    usual: Mask = opening.is_open[voters].mean(axis=0) >= 0.5
    usual = usual if usual.any() else opening.is_open[voters].max(axis=0)
    ever = opening.or_else(usual).max(axis=0).reshape(7, per_day)
    # Every open day gets the same hours, or the daily pattern would slip.
    open_slots = np.flatnonzero(np.outer(ever.any(axis=1), ever.any(axis=0)))
    spacing = spacing if len(open_slots) == ever.size else replace(spacing, open_slots=open_slots)
    return replace(calendar, spacing=spacing, usual_opening=usual)
