"""Deciding which steps are gaps, and having them filled."""

from dataclasses import replace
from typing import Any

import numpy as np

from skly.data.arrays import Ints, Mask, owner_of
from skly.data.axis import DAY
from skly.data.history import History
from skly.data.holidays import check_region
from skly.data.notices import notify, quoted
from skly.data.options import DataOptions
from skly.data.rows import Rows
from skly.data.steps.checks import (
    check_one_spacing,
    check_regular,
    check_timeline,
    notify_of_rows,
    without_blank_series,
)
from skly.data.steps.jitter import steps_of
from skly.data.steps.regular import keys_of, regular_covariates, regular_table
from skly.data.steps.timeline import Timeline
from skly.data.tables.covariates import Covariates
from skly.data.tables.filling import write_aggregated, write_filled
from skly.data.tables.style import ParsedTable
from skly.data.tables.view import as_pandas, has_column_levels
from skly.imputation import fill_panel
from skly.models.settings import Settings


def fill_table(data: Any, options: DataOptions, settings: Settings) -> Any:
    keys = keys_of(data, options)
    table = regular_table(keys, options)
    known = table._replace(rows=without_blank_series(table.rows))
    codes = _holiday_codes(data, known, options)
    timeline = History.of(known, codes, options._replace(past_covariates=())).timeline
    every_row = np.ones(len(timeline.rows), dtype=bool)  # a blank one asks for a fill
    check_one_spacing(timeline, every_row)
    if options.freq is None:
        check_regular(timeline)
    check_timeline(timeline)
    notify_of_rows(timeline)
    _notify_of_absent_holidays(timeline)
    filled = _filled_rows(timeline, settings)
    if options.aggregates:
        return write_aggregated(data, keys, table.style, filled)
    if known.rows is not table.rows:
        filled = table.rows.merged(filled)[0]
    if table.logger_step:
        keys = keys._replace(ticks=steps_of(table.rows, keys.series, keys.ticks, table.logger_step))
    return write_filled(data, keys, table.rows, filled)


def _holiday_codes(data: Any, table: ParsedTable, options: DataOptions) -> Covariates | None:
    """There is no X here, so a column of codes is read from the table itself."""
    name = options.holidays
    if name is None or name in table.style.id_names:
        return None
    if not has_column_levels(data):
        frame = as_pandas(data, options.columns, "The data", is_target=False).frame
        if name in frame and name not in table.rows.ids:
            return regular_covariates(data, table, options, None, (name,))
    check_region(name, f"holidays={quoted(name)}", ", and no column of the table to fill")
    return None


def _notify_of_absent_holidays(timeline: Timeline) -> None:
    if timeline.calendar.absent == "auto" and timeline.calendar.longest_closure:
        _, series, ticks = timeline.absent(with_holidays=True)
        is_new = ~timeline.completed().find(series, ticks)[1]
        notify(
            int(is_new.sum()),
            "absent row is taken for a holiday|absent rows are taken for holidays",
            map(timeline.rows.place, series[is_new], ticks[is_new]),
            'Pass absent="missing" to add and fill such rows.',
        )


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
    blanks = np.flatnonzero(np.isnan(rows.values))
    if not len(blanks):
        return blanks
    series, positions = owner_of(rows.bounds, blanks), timeline.position_of(blanks)
    is_open = timeline.times(series, timeline.step_at(series, positions))[1]
    is_open &= ~np.isin(blanks, timeline.closed_rows)
    notify(
        int((~is_open).sum()),
        "blank is at a closed time and stays|blanks are at closed times and stay",
        rows.places(blanks[~is_open]),
        f"The calendar is {calendar}. To fill them too, give the values as a plain array.",
    )
    if calendar.absent == "auto" and calendar.longest_closure and _blanks_mark_holidays(timeline):
        is_holiday = is_open & timeline.is_holiday(series, positions)
        notify(
            int(is_holiday.sum()),
            "blank is taken for a holiday and stays|blanks are taken for holidays and stay",
            rows.places(blanks[is_holiday]),
            'New Year or Christmas is blank too. Pass absent="missing" to fill them all.',
        )
        is_open &= ~is_holiday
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
