"""The one sequence of every fit and forecast, which backtests, Dask and sktime share.

Down: table, `History`, `Timeline`, `Panel`, model. Up: quantiles, table.
"""

from typing import Any

from skly._progress import stage
from skly.data.history import History
from skly.data.tables.writing import forecast_columns, write_table
from skly.fitted.model import FittedModel
from skly.fitted.notices import notify_of_bounds, notify_of_history
from skly.fitted.request import Request
from skly.models.settings import Settings


def train(history: History, settings: Settings) -> FittedModel:
    with stage("Training"):
        return FittedModel.train(history.training_timeline, history.covariates, settings)


def fit(history: History, settings: Settings) -> FittedModel:
    """`train`, and tell of the values that are set aside."""
    model = train(history, settings)
    notify_of_history(history, model)
    return model


def predict(history: History, model: FittedModel, X: Any, ids: Any, request: Request) -> Any:
    """Forecast from the last row of each series, as a table in the user's style."""
    rows, series = history.rows, history.series_of(ids)
    origins = rows.lasts[series]
    request.check_size(len(origins))
    history = history.planned(X, origins, request.horizon)
    with stage("Forecasting"):
        ticks, point, bounds = model.forecast(
            history.timeline, history.covariates, origins, request
        )
    notify_of_bounds(history.timeline, origins, point, model)
    names = rows.ids if ids is None else rows.ids[series]
    columns = forecast_columns(point, bounds, request.levels)
    return write_table(history.style, rows.axis, names, ticks, columns)
