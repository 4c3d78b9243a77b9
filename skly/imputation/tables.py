"""Deciding which steps are gaps, and having them filled."""

from dataclasses import replace
from typing import Any

import numpy as np

from skly.data.arrays import Ints, Mask, owner_of
from skly.data.axis import DAY
from skly.data.history import History
from skly.data.options import DataOptions
from skly.data.rows import Rows
from skly.data.steps.timeline import Timeline
from skly.data.tables.filling import write_filled
from skly.data.tables.reading import read_keys, read_rows
from skly.imputation import fill_panel
from skly.models.settings import Settings


def fill_table(data: Any, options: DataOptions, settings: Settings) -> Any:
    keys = read_keys(data, options.columns)
    table = read_rows(keys, options.columns)
    filled = _filled_rows(History.of(table, None, options).checked().timeline, settings)
    return write_filled(data, keys, table.rows, filled)


def _filled_rows(given: Timeline, settings: Settings) -> Rows:
    rows = given.completed()
    timeline = given if rows is given.rows else Timeline.lay(rows, given.calendar, given.alignment)
    gaps = _gap_rows(timeline)
    if len(gaps):
        panel = replace(timeline.panel, starts=timeline.bounds[:-1])
        filled = fill_panel(replace(panel, calendar_seasons=timeline.calendar.seasons), settings)
        rows = replace(rows, values=rows.values.copy())
        rows.values[gaps] = filled[timeline.position_of(gaps)]
    return rows


def _gap_rows(timeline: Timeline) -> Ints:
    """The rows without a value, other than those at closed times."""
    rows, calendar = timeline.rows, timeline.calendar
    blanks = np.setdiff1d(np.flatnonzero(np.isnan(rows.values)), timeline.closed_rows, True)
    if not len(blanks):
        return blanks
    series, positions = owner_of(rows.bounds, blanks), timeline.position_of(blanks)
    is_open = timeline.times(series, timeline.step_at(series, positions))[1]
    if calendar.absent == "auto" and calendar.longest_closure and _blanks_mark_holidays(timeline):
        is_open &= ~timeline.is_holiday(series, positions)
    return blanks[is_open]


def _blanks_mark_holidays(timeline: Timeline) -> bool:
    """Some sources keep a blank row for each holiday. New Year and Christmas give them away."""
    rows = timeline.rows
    dates = (timeline.calendar.wall(rows.axis, rows.ticks) // DAY).astype("M8[D]")
    is_blank = np.isnan(rows.values)
    for days_to_new_year in (0, 7):
        later = dates + np.timedelta64(days_to_new_year, "D")
        is_feast: Mask = later == later.astype("M8[Y]")
        if is_feast.any() and is_blank[is_feast].all():
            return True
    return False
