"""From the rows of a user's table to one row per step: sorted, aggregated or freed of jitter."""

from dataclasses import replace
from typing import Any

import numpy as np

from skly.data.aggregation.covariates import combine_repeats
from skly.data.aggregation.series import aggregate
from skly.data.calendars import Calendar
from skly.data.ids import match_series
from skly.data.options import DataOptions
from skly.data.rows import Rows
from skly.data.steps.jitter import (
    find_logger_step,
    find_slight_jitter,
    notify_of_moves,
    snap_to_steps,
)
from skly.data.tables.covariates import Covariates, read_covariates
from skly.data.tables.reading import Keys, read_keys, read_raw_rows, table_of
from skly.data.tables.style import ParsedTable, TableStyle


def keys_of(y: Any, options: DataOptions, like: TableStyle | None = None) -> Keys:
    return read_keys(y, options.columns, like, counts_rows=options.aggregate == "count")


def regular_table(keys: Keys, options: DataOptions) -> ParsedTable:
    raw = read_raw_rows(keys)
    if options.aggregates:
        table = table_of(keys, options.columns, aggregate(raw, options))
        return table._replace(raw=raw, freq=table.freq if options.freq is None else None)
    table = table_of(keys, options.columns, raw.sorted())
    if table.freq is not None or not (step := find_logger_step(table.rows)):
        return table
    rows = snap_to_steps(table.rows, step)
    notify_of_moves(table.rows, rows, step)
    return table._replace(rows=rows, logger_step=step)


def later_rows(new: Rows, stored: Rows, calendar: Calendar, logger_step: int) -> Rows:
    """The rows of an update, on the steps of the stored ones if their stamps jitter."""
    own = stored.ids.get_indexer(new.ids)
    latest = stored.ticks[stored.lasts][own]
    step = logger_step or find_slight_jitter(new, latest, calendar.spacing)
    if not step:
        return new
    snapped = snap_to_steps(new, step, latest, own >= 0)
    notify_of_moves(new, snapped, step)
    return snapped


def regular_covariates(
    X: Any,
    table: ParsedTable,
    options: DataOptions,
    first_tick: int | None,
    only: tuple[str, ...] | None = None,
) -> Covariates:
    """The rows of `X`, one per time. Those of a logger go to the steps of their series."""
    series, combine = table.rows, combine_repeats if options.aggregates else None
    given = read_covariates(X, options.columns, table.style, series, first_tick, only, combine)
    if not table.logger_step or not given.by_time:
        return given
    own = np.zeros(len(given.rows.ids), dtype=np.int64)
    if given.by_id:
        matches = match_series(given.rows.ids, series.ids)
        own[matches[matches >= 0]] = np.flatnonzero(matches >= 0)
    rows = snap_to_steps(given.rows, table.logger_step, series.ticks[series.lasts][own])
    return replace(given, rows=rows)
