"""Closed days are no step at all, unless a pattern needs their place held."""

import numpy as np
from scipy.special import fdtrc

from skly.data.arrays import Ints, owner_of, owners, ranges, runs
from skly.data.axis import DAY
from skly.data.holidays import HolidayClosures, Holidays, is_market, occasion
from skly.data.panel import Panel
from skly.data.steps.timeline import Timeline

_SIGNIFICANCE = 0.01
_FEW_VALUES = 0.2  # of the steps; a short session has more


def can_skip_closures(timeline: Timeline, seasons: tuple[int, ...] | None) -> bool:
    """Whether there are closed steps, and no season would slip without them."""
    calendar = timeline.calendar
    if not calendar.longest_closure or not np.isnan(timeline.values).any():
        return False
    day, week = calendar.steps_per_day, calendar.steps_per_week
    if seasons is not None:
        # With 21 or 252 trading days, the user counts open days, not weekdays.
        return not any(day != 1 or season % week == 0 for season in seasons)
    cycles = calendar.seasons or ()
    return not any(_may_repeat(timeline, cycle) for cycle in cycles if day != 1 or cycle == week)


def find_holiday_closures(timeline: Timeline) -> HolidayClosures | None:
    """On a trading calendar, the holidays that had next to no values. New ones go with the most."""
    calendar, regions = timeline.calendar, timeline.alignment.regions
    if regions is None or not calendar.longest_closure or not calendar.steps_per_day:
        return None
    series = owners(timeline.bounds)
    ticks, is_open = timeline.times(series, timeline.step_at(series, np.arange(len(series))))
    days = calendar.wall(timeline.rows.axis, ticks) // DAY
    holidays = Holidays.of(regions.codes, days.min(), days.max())
    places = regions.of_series[series]
    chosen = np.flatnonzero(is_open & (holidays.count_between(places, days, days + 1) > 0))
    places, days, has_value = places[chosen], days[chosen], ~np.isnan(timeline.values[chosen])
    closes = {
        occasion(name): has_value[is_on].mean() < _FEW_VALUES
        for name in holidays.names
        if (is_on := holidays.named(name).count_between(places, days, days + 1) > 0).any()
    }
    is_usual = (
        np.mean(list(closes.values())) > 0.5 if closes else any(map(is_market, regions.codes))
    )
    return HolidayClosures(bool(is_usual), tuple(k for k, v in closes.items() if v != is_usual))


def open_positions(panel: Panel, longest: int) -> tuple[Ints, Ints, Ints]:
    """The positions outside runs of at most `longest` missing values, and the histories' starts
    and ends among them.
    """
    starts, ends = runs(np.isnan(panel.values))
    if not len(starts):
        return np.arange(len(panel.values)), panel.starts, panel.ends
    # A history that ends inside a run cannot know how long that run will be.
    run = np.maximum(owner_of(starts, panel.ends - 1), 0)
    so_far = panel.ends - starts[run]
    ends_closed = (so_far > 0) & (so_far <= longest) & (panel.ends <= ends[run])
    history_ends = np.where(ends_closed, starts[run], panel.ends)
    is_short = ends - starts <= longest
    closed = ranges(starts[is_short], (ends - starts)[is_short])
    return (
        np.delete(np.arange(len(panel.values)), closed),
        panel.starts - np.searchsorted(closed, panel.starts),
        history_ends - np.searchsorted(closed, history_ends),
    )


def _may_repeat(timeline: Timeline, cycle: int) -> bool:
    """An F test, series by series, of whether the changes differ by their place in the cycle."""
    n, spans = len(timeline.first_steps), np.diff(timeline.bounds)
    if spans.max() < 2 * cycle:
        return cycle == (timeline.calendar.seasons or (0,))[0]
    if n * cycle > 10 * len(timeline.values):
        return True
    changes = np.diff(timeline.values, prepend=np.nan)
    changes[timeline.bounds[:-1]] = np.nan
    positions = np.flatnonzero(~np.isnan(changes))
    series = owners(timeline.bounds)[positions]
    changes = changes[positions]
    sizes = np.maximum(np.bincount(series, minlength=n), 1)
    floor = 1e-12 * np.bincount(series, changes**2, n) + np.finfo(float).tiny
    changes -= (np.bincount(series, changes, n) / sizes)[series]
    cells = series * cycle + positions % cycle
    counts = np.bincount(cells, minlength=n * cycle).reshape(n, cycle)
    sums = np.bincount(cells, changes, n * cycle).reshape(n, cycle)
    between = (sums**2 / np.maximum(counts, 1)).sum(axis=1)
    within = np.maximum(np.bincount(series, changes**2, n) - between, floor)
    groups = np.maximum((counts > 0).sum(axis=1), 2)
    free = np.maximum(sizes - groups, 1)
    chance = fdtrc(groups - 1, free, between / (groups - 1) * free / within)
    return bool(chance.min() * n < _SIGNIFICANCE)
