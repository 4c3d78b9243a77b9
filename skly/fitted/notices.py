"""Telling the user which values were set aside, and which forecasts were held at a bound."""

from dataclasses import replace

import numpy as np
import pandas as pd

from skly.data.arrays import Floats, Ints, owner_of
from skly.data.assembly import forecast_panels
from skly.data.covariates import CovariateStore
from skly.data.history import History
from skly.data.notices import notify, quoted
from skly.data.rows import Rows
from skly.data.steps.timeline import Timeline
from skly.fitted.model import FittedModel
from skly.models.histories import tails
from skly.models.traits import trailing_gaps


def find_outliers(
    model: FittedModel,
    timeline: Timeline,
    covariates: CovariateStore | None,
    origins: Ints,
    whole: bool = False,
) -> tuple[Ints, Ints]:
    """The series and the times of the values that are set aside, as seen from some rows."""
    if model.screen is None or not len(origins):
        return origins[:0], origins[:0]
    first, found = 0, []
    for panel in forecast_panels(timeline, covariates, origins, 1, model.skips_closures):
        panel = replace(panel, seasons=model.seasons).without_last(trailing_gaps(panel))
        if len((screened := model.screen.inspect(panel, whole)).ages):
            # A panel may leave closed steps out, so a value is found by the known ones after it.
            ends, known = panel.ends[screened.histories], np.flatnonzero(~np.isnan(panel.values))
            later = np.searchsorted(known, ends) - np.searchsorted(known, ends - 1 - screened.ages)
            found.append((origins[first + screened.histories], later))
        first += len(panel)
    if not found:
        return origins[:0], origins[:0]
    rows, later = map(np.concatenate, zip(*found, strict=True))
    known = np.flatnonzero(~np.isnan(timeline.values))
    positions = np.unique(known[np.searchsorted(known, timeline.position_of(rows) + 1) - later])
    series = owner_of(timeline.bounds, positions)
    return series, timeline.times(series, timeline.step_at(series, positions))[0]


def notify_of_outliers(rows: Rows, series: Ints, ticks: Ints) -> None:
    """The latest come first, since they weigh most on a forecast."""
    places = np.unique(np.column_stack([-ticks, series]), axis=0)
    notify(
        len(places),
        "value is set aside as a slip or a passing shock|values are set aside as slips or shocks",
        (rows.place(series, -tick) for tick, series in places),
        "The stored history keeps them. To use every value, pass outliers=False.",
    )


def notify_of_history(history: History, model: FittedModel, before: History | None = None) -> None:
    """After a fit, or of what an update has added to the history `before`."""
    rows = history.rows
    series = np.arange(len(rows.ids)) if before is None else _changed_series(before.rows, rows)
    series, ticks = _outliers(history, model, series)
    if before is not None and len(series):
        old = before.rows.ids.get_indexer(rows.ids[series])
        told = pd.MultiIndex.from_arrays(_outliers(before, model, np.unique(old[old >= 0])))
        is_new = ~pd.MultiIndex.from_arrays([old, ticks]).isin(told)
        series, ticks = series[is_new], ticks[is_new]
    notify_of_outliers(rows, series, ticks)


def notify_of_bounds(timeline: Timeline, origins: Ints, points: Floats, model: FittedModel) -> None:
    notify_of_held(timeline.rows, find_held(timeline, origins, points, model))


def find_held(timeline: Timeline, origins: Ints, points: Floats, model: FittedModel) -> Ints:
    """The series of the forecasts at a bound. Zero is no news for one that often rests there."""
    series, ends = owner_of(timeline.rows.bounds, origins), timeline.position_of(origins) + 1
    panel = replace(timeline.panel, starts=timeline.panel.starts[series], ends=ends)
    lows, highs = model.bounds.limits(panel)
    is_low = points.min(axis=1) <= lows
    at_zero = np.flatnonzero(is_low & (lows == 0))
    is_low[at_zero] = (tails(panel.take(at_zero), 100) == 0).sum(axis=1) < 2
    return np.asarray(series[is_low | (points.max(axis=1) >= highs)])


def notify_of_held(rows: Rows, series: Ints) -> None:
    notify(
        len(series),
        "forecast is held at a floor or a ceiling|forecasts are held at a floor or a ceiling",
        (quoted(rows.ids[one]) for one in series),
        "Set other limits with bounds=..., where None is no limit.",
    )


def _outliers(history: History, model: FittedModel, series: Ints) -> tuple[Ints, Ints]:
    if model.screen and not model.skips_closures and len(series):
        # Dates and covariates only excuse values, so few series need them laid out.
        bare = replace(history.timeline.panel.take(series), seasons=model.seasons)
        bare = bare.without_last(trailing_gaps(bare))
        series = series[np.unique(model.screen.inspect(bare, whole=True).histories)]
    origins = history.rows.lasts[series]
    return find_outliers(model, history.timeline, history.covariates, origins, whole=True)


def _changed_series(old: Rows, new: Rows) -> Ints:
    """Those whose length or sum differs, or that are new."""
    which = old.ids.get_indexer(new.ids)
    sums = [np.add.reduceat(np.nan_to_num(rows.values), rows.bounds[:-1]) for rows in (old, new)]
    return np.flatnonzero(
        (which < 0) | (old.lengths[which] != new.lengths) | (sums[0][which] != sums[1])
    )
