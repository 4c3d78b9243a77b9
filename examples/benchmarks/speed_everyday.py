"""Fit, predict and backtest on one series, beside skforecast, mlforecast and sktime.

Every library forecasts 20 steps recursively from 20 lags, with 32 hidden units and the same
epochs. The peers give no intervals. The backtest fits once and forecasts from consecutive origins.
The series has 980 generated points: with the epochs fixed, its values do not change the work.
"""

from functools import partial

import numpy as np
import pandas as pd
from networks import Job
from reporting import print_table
from timing import installed, race, versus

import skly

LENGTH, N_LAGS, HORIZON = 980, 20, 20
STEPS = np.arange(1, HORIZON + 1)
SKLY_SETTINGS = {"n_lags": N_LAGS, "season": 1, "strategy": "recursive", "random_state": 0}


def run(quick):
    epochs, n_origins, rounds = (1, 2, 1) if quick else (200, 500, 5)
    job = Job((N_LAGS, 32, 1), batch=200, rows=LENGTH - N_LAGS, epochs=epochs)
    rng = np.random.default_rng(0)
    series = pd.Series(np.sin(np.arange(LENGTH) / 5) + rng.normal(scale=0.2, size=LENGTH), name="y")
    libraries = {"skly": skly_calls, "skly, with bands": partial(skly_calls, level=[80, 95])}
    libraries |= installed(
        {"skforecast": skforecast_calls, "mlforecast": mlforecast_calls, "sktime": sktime_calls}
    )
    if "sktime" in libraries:
        libraries["skly in sktime"] = adapter_calls
    calls = {name: make_calls(series, job, n_origins) for name, make_calls in libraries.items()}
    rows = []
    for call in ("fit", "predict", "backtest"):
        # One round of a backtest is thousands of calls that the rounds before have warmed up.
        times = race(
            {name: calls[name][call] for name in calls}, 1 if call == "backtest" else rounds
        )
        rows.append({"Call": call, **versus(times)})
    print_table(f"{LENGTH} points, {epochs} epochs, a backtest from {n_origins} origins", rows)


def skly_calls(series, job, n_origins, level=None):
    """The network keeps its linear base, as a user's would."""
    model = skly.Forecaster(
        horizon=HORIZON, regressor=job.skly_network(linear_base=True), **SKLY_SETTINGS
    )
    backtest = partial(
        model.backtest, series, n_origins=n_origins, step=1, refit=False, level=level
    )
    predict = partial(model.predict, level=level)
    return {"fit": partial(model.fit, series), "predict": predict, "backtest": backtest}


def skforecast_calls(series, job, n_origins):
    from skforecast.model_selection import TimeSeriesFold, backtesting_forecaster
    from skforecast.recursive import ForecasterRecursive

    model = ForecasterRecursive(job.sklearn_network(), lags=N_LAGS)
    folds = TimeSeriesFold(
        HORIZON, first_origin(n_origins), fold_stride=1, allow_incomplete_fold=False, verbose=False
    )
    settings = {"n_jobs": 1, "show_progress": False}
    return {
        "fit": partial(model.fit, series),
        "predict": partial(model.predict, HORIZON),
        "backtest": partial(
            backtesting_forecaster, model, series, folds, "mean_squared_error", **settings
        ),
    }


def mlforecast_calls(series, job, n_origins):
    from mlforecast import MLForecast

    table = pd.DataFrame({"unique_id": 0, "ds": series.index, "y": series})
    model = MLForecast(job.sklearn_network(), freq=1, lags=range(1, N_LAGS + 1))
    settings = {"step_size": 1, "refit": False, "as_numpy": True}
    return {
        "fit": partial(model.fit, table, as_numpy=True),
        "predict": partial(model.predict, HORIZON),
        "backtest": partial(model.cross_validation, table, n_origins, HORIZON, **settings),
    }


def sktime_calls(series, job, n_origins):
    from sktime.forecasting.compose import make_reduction

    model = make_reduction(job.sklearn_network(), strategy="recursive", window_length=N_LAGS)
    return _calls_in_sktime(model, series, n_origins)


def adapter_calls(series, job, n_origins):
    from skly.sktime import SklyForecaster

    model = SklyForecaster(regressor=job.skly_network(linear_base=True), **SKLY_SETTINGS)
    return _calls_in_sktime(model, series, n_origins)


def first_origin(n_origins):
    """How many values the backtest's one fit sees."""
    return LENGTH - HORIZON - n_origins + 1


def _calls_in_sktime(model, series, n_origins):
    def backtest():
        """A bare loop, which is quicker than sktime's `evaluate`."""
        start = first_origin(n_origins)
        fitted = model.clone().fit(series[:start], fh=STEPS)
        forecasts = [fitted.predict()]
        for row in range(start, start + n_origins - 1):
            forecasts.append(fitted.update(series[row : row + 1], update_params=False).predict())
        return forecasts

    return {
        "fit": partial(model.fit, series, fh=STEPS),
        "predict": model.predict,
        "backtest": backtest,
    }
