"""From a timeline and its covariates to the panels that models train on and forecast from."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from skly.data.arrays import Ints, bounds_of, owner_of, owners, ranges
from skly.data.axis import DAY
from skly.data.covariates import CovariateStore
from skly.data.holidays import Holidays
from skly.data.limits import MAX_COVARIATE_NUMBERS
from skly.data.panel import Dates, Panel
from skly.data.steps.closures import open_positions
from skly.data.steps.timeline import Timeline

_BATCH_NUMBERS = 20_000_000  # laid out at once for forecasting


def training_panel(
    timeline: Timeline, covariates: CovariateStore | None, horizon: int, skips_closures: bool
) -> Panel:
    """The whole history of each series that has a value, with dates for `horizon` more steps."""
    series = np.flatnonzero(timeline.panel.lengths > 0)
    origins = timeline.rows.lasts[series]
    panel = _assemble(timeline, covariates, origins, horizon, skips_closures)
    # Training must not depend on whether X already reaches into the future.
    panel.covariates[ranges(panel.ends, np.full(len(panel), horizon if panel.columns else 0))] = (
        np.nan
    )
    return panel


def forecast_panels(
    timeline: Timeline,
    covariates: CovariateStore | None,
    origins: Ints,
    reach: int,
    skips_closures: bool,
) -> Iterator[Panel]:
    """The histories that end at some rows, in batches, with `reach` steps of future each."""
    series = owner_of(timeline.rows.bounds, origins)
    sizes = np.diff(timeline.bounds)[series] + reach
    if not skips_closures:
        sizes *= len(covariates.columns) if covariates else 0
        sizes[1:][np.diff(series) == 0] = 0  # the origins of a series share its covariates
    batches = np.cumsum(sizes) // _BATCH_NUMBERS
    for part in np.split(origins, np.flatnonzero(np.diff(batches)) + 1):
        yield _assemble(timeline, covariates, part, reach, skips_closures)


def _assemble(
    timeline: Timeline,
    covariates: CovariateStore | None,
    origins: Ints,
    reach: int,
    skips_closures: bool,
) -> Panel:
    series = owner_of(timeline.rows.bounds, origins)
    panel = replace(
        timeline.panel,
        starts=timeline.panel.starts[series],
        ends=timeline.position_of(origins) + 1,
        calendar_seasons=() if skips_closures else timeline.calendar.seasons,
        dates=_dates(timeline, series, reach) if timeline.calendar.is_dated else None,
    )
    if skips_closures:
        return _without_closures(panel, timeline, origins, reach)
    if covariates is None or not covariates.encodings:
        return panel
    return _with_covariates(panel, timeline, covariates, series, reach)


def _dates(timeline: Timeline, series: Ints, reach: int) -> Dates:
    """One run of slots for each group of series that share anchors and holidays, and overlap."""
    anchors, first_steps = timeline.alignment.anchors[series], timeline.first_steps[series]
    regions, groups = timeline.alignment.regions, np.zeros(len(series), dtype=np.int64)
    keys = anchors if regions is None else np.column_stack([anchors, regions.of_series[series]])
    if (keys != keys[0]).any():
        groups = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
    lengths = np.diff(timeline.bounds)[series] + reach
    order = np.lexsort((first_steps, groups))
    lows, highs = first_steps[order], (first_steps + lengths)[order]
    reached = pd.Series(highs).groupby(groups[order]).cummax().to_numpy()
    is_new = np.append(True, (np.diff(groups[order]) != 0) | (lows[1:] > reached[:-1]))
    heads = np.flatnonzero(is_new)
    sizes = np.maximum.reduceat(highs, heads) - lows[heads]
    bounds = bounds_of(sizes)

    calendar, owner = timeline.calendar, order[heads][owners(bounds)]
    clock = calendar.spacing.stamps(ranges(lows[heads], sizes), anchors[owner])
    if not calendar.is_local:
        clock = timeline.rows.axis.to_wall(clock)
    first_slots = np.empty(len(series), dtype=np.int64)
    first_slots[order] = lows + (bounds[:-1] - lows[heads])[np.cumsum(is_new) - 1]
    dates = Dates(clock.view("M8[us]"), first_slots - timeline.bounds[series])
    if regions is None:
        return dates
    holidays = Holidays.of(regions.codes, clock.min() // DAY, clock.max() // DAY)
    return dates._replace(holidays=holidays, regions=regions.of_series[series[owner]])


def _without_closures(panel: Panel, timeline: Timeline, origins: Ints, reach: int) -> Panel:
    """Drop the closed steps. Each history gets its own slots, as it cannot know later closures."""
    kept, starts, ends = open_positions(panel, timeline.calendar.longest_closure)
    values, dates = panel.values[kept], panel.dates
    if dates is not None:
        lengths = np.maximum(ends - starts, 0)
        bounds = bounds_of(lengths + reach)
        clock = np.empty(bounds[-1], dtype=dates.clock.dtype)
        slots = kept[ranges(starts, lengths)] + np.repeat(dates.shifts, lengths)
        clock[ranges(bounds[:-1], lengths)] = dates.clock[slots]
        future = timeline.rows.axis.to_wall(timeline.future(origins, reach)[0])
        clock[bounds[1:, None] + np.arange(-reach, 0)] = future.view(clock.dtype)
        if dates.holidays is not None:
            regions = dates.regions[panel.ends - 1 + dates.shifts]
            dates = dates._replace(regions=np.repeat(regions, lengths + reach))
        dates = dates._replace(clock=clock, shifts=bounds[1:] - reach - ends)
    covariates = np.empty((len(values), 0))
    return replace(
        panel, values=values, starts=starts, ends=ends, covariates=covariates, dates=dates
    )


def _with_covariates(
    panel: Panel, timeline: Timeline, covariates: CovariateStore, series: Ints, reach: int
) -> Panel:
    """Copy the histories to a buffer that has covariates, and `reach` more steps after each."""
    distinct, which = np.unique(series, return_inverse=True)
    starts, lengths = timeline.bounds[distinct], np.diff(timeline.bounds)[distinct]
    bounds = bounds_of(lengths + reach)
    if bounds[-1] * (width := len(covariates.columns)) > MAX_COVARIATE_NUMBERS:
        raise ValueError(
            f"{bounds[-1]:,} steps of {width:,} covariate columns pass the limit of "
            f"{MAX_COVARIATE_NUMBERS:,} numbers. Use fewer covariates, categories or rows."
        )
    moves = bounds[:-1] - starts
    values = np.full(bounds[-1], np.nan)
    values[ranges(bounds[:-1], lengths)] = timeline.values[ranges(starts, lengths)]

    owner = distinct[owners(bounds)]
    steps = ranges(timeline.first_steps[distinct], lengths + reach)
    ticks = timeline.times(owner, steps)[0]
    # A row that a holiday has moved is matched at its own time, not at its step's.
    rows = timeline.rows
    own = ranges(rows.bounds[distinct], rows.lengths[distinct])
    is_used = ~np.isin(own, np.append(timeline.closed_rows, timeline.crowded_rows))
    at = timeline.position_of(own) + np.repeat(moves, rows.lengths[distinct])
    ticks[at[is_used]] = rows.ticks[own[is_used]]

    moves, dates = moves[which], panel.dates
    return replace(
        panel,
        values=values,
        starts=panel.starts + moves,
        ends=panel.ends + moves,
        covariates=covariates.expand(covariates.look_up(rows.ids, owner, ticks)),
        columns=covariates.columns,
        dates=dates and dates._replace(shifts=dates.shifts - moves),
    )
