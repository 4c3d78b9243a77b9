"""What a fitted forecaster tells besides `predict`: quantiles, times and in-sample forecasts."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from skly.data.arrays import owner_of, ranges
from skly.data.axis import to_ticks
from skly.data.history import History
from skly.data.limits import MAX_LEVELS
from skly.data.tables.writing import write_table
from skly.fitted.model import FittedModel
from skly.fitted.request import Request

_NO_QUANTILES = np.empty(0)


def future_times(history: History, ids: Any, request: Request) -> Any:
    rows, series = history.rows, history.series_of(ids)
    request.check_size(len(series))
    ticks = history.timeline.future(rows.lasts[series], request.horizon)[0]
    return write_table(history.style, rows.axis, rows.ids[series], ticks, {})


def predict_quantiles(
    history: History, model: FittedModel, probabilities: Any, X: Any, ids: Any, request: Request
) -> Any:
    wanted = _checked_probabilities(probabilities)
    rows, series, (horizon, _, n_jobs) = history.rows, history.series_of(ids), request
    request.check_size(len(series) * len(wanted))
    origins = rows.lasts[series]
    history = history.planned(X, origins, horizon)
    ticks, _, quantiles = model.forecast_at(
        history.timeline, history.covariates, origins, horizon, wanted, "median", n_jobs
    )
    columns = {f"q_{each}": quantiles[..., n].ravel() for n, each in enumerate(wanted)}
    return write_table(history.style, rows.axis, rows.ids[series], ticks, columns)


def predict_in_sample(
    history: History, model: FittedModel, n_steps: int | None, ids: Any, n_jobs: int
) -> Any:
    """Forecast the last steps of some series, each from the step before it."""
    rows, series = history.timeline.completed(), history.series_of(ids)
    counts = np.minimum(rows.lengths[series], n_steps or len(rows))
    steps = ranges(rows.bounds[series + 1] - counts, counts)
    timeline, owners = history.lay(rows, history.rows), owner_of(rows.bounds, steps)
    has_past = steps > rows.bounds[owners]
    has_past &= timeline.position_of(steps - 1) >= timeline.panel.starts[owners]
    forecasts = np.full(len(steps), np.nan)
    if has_past.any():
        these = steps[has_past]
        points = model.forecast_at(
            timeline, history.covariates, these - 1, 1, _NO_QUANTILES, n_jobs=n_jobs
        ).point
        forecasts[has_past] = np.where(np.isin(these, timeline.closed_rows), np.nan, points[:, 0])
    columns = {"actual": rows.values[steps], "forecast": forecasts}
    return write_table(history.style, rows.axis, rows.ids[owners], rows.ticks[steps, None], columns)


def until(history: History, time: Any) -> History:
    """The rows up to a time, of the series that had a value by then."""
    rows = history.rows
    axis, ticks = to_ticks(pd.Index([time]), "time=...")
    rows.axis.joined(axis, "time=...")
    if not len(rows.known_at(ticks[0])):
        raise ValueError(
            f"No series has a value by {rows.axis.label(ticks[0])}. Give a later time."
        )
    return history.until(int(ticks[0]))


def _checked_probabilities(given: Any) -> Any:
    probabilities = list(given) if pd.api.types.is_list_like(given) else [given]
    for each in probabilities:
        if not isinstance(each, Real) or not 0 < float(each) < 1:
            raise ValueError(f"probabilities={each!r} does not lie between 0 and 1, as 0.95 does.")
    if not 0 < len(probabilities) <= 2 * MAX_LEVELS + 1:
        raise ValueError(f"Ask for 1 to {2 * MAX_LEVELS + 1} probabilities.")
    return np.unique(np.array(probabilities, np.float64))
