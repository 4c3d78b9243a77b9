"""skly and its peers, each as a function from a suite and a seed to a Forecast."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scores import LEVELS, Forecast, fill_from_last_season, seasonal_naive


def skly_together(suite, seed):
    """One fit on the whole suite."""
    return _from_table(_skly_forecast(suite.table(), suite.horizon, seed), suite)


def skly_alone(suite, seed):
    """A separate fit for each series."""
    tables = [_skly_forecast(series, suite.horizon, seed) for series in suite.series()]
    return _from_table(pd.concat(tables), suite)


def naive(suite, seed):
    return Forecast(seasonal_naive(suite))


def statistical(model_name, suite, seed):
    """One of statsforecast's automatic models, told the season."""
    from statsforecast import StatsForecast, models

    model = getattr(models, model_name)(season_length=suite.season, alias="forecast")
    table = StatsForecast([model], freq=1).forecast(
        suite.horizon, _peer_table(suite), level=list(LEVELS)
    )
    return _from_table(table.rename(columns=_bound_name), suite)


def lightgbm(difference, suite, seed):
    """One recursive model on standardised series, after no, a first or a seasonal difference."""
    from lightgbm import LGBMRegressor
    from mlforecast import MLForecast
    from mlforecast.target_transforms import Differences, LocalStandardScaler

    lag = {"none": 0, "first": 1, "seasonal": suite.season}[difference]
    model = MLForecast(
        {"forecast": LGBMRegressor(n_jobs=1, verbosity=-1, random_state=seed)},
        freq=1,
        lags=range(1, _lightgbm_lags(suite) + 1),
        target_transforms=[*([Differences([lag])] if lag else []), LocalStandardScaler()],
    )
    return _from_table(model.fit(_peer_table(suite), dropna=False).predict(suite.horizon), suite)


def nhits(suite, seed, steps=1000):
    """Two horizons of input and robust scaling. Short series are padded."""
    from neuralforecast import NeuralForecast
    from neuralforecast.models import NHITS

    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.ERROR)
    model = NHITS(
        h=suite.horizon,
        input_size=2 * suite.horizon,
        max_steps=steps,
        scaler_type="robust",
        start_padding_enabled=True,
        random_seed=seed + 1,
        alias="forecast",
        accelerator="cpu",
        logger=False,
        enable_checkpointing=False,
        enable_model_summary=False,
        enable_progress_bar=False,
    )
    forecaster = NeuralForecast([model], freq=1)
    forecaster.fit(_peer_table(suite))
    return _from_table(forecaster.predict(), suite)


def chronos(suite, seed):
    """Chronos-2 with its default settings. It is told no season, and takes gaps."""
    histories = [values.astype(np.float32) for values in suite.known]
    tails = [(1 - level / 100) / 2 for level in LEVELS]
    probabilities = [0.5, *(round(p, 6) for tail in tails for p in (tail, 1 - tail))]
    found, _ = load_chronos().predict_quantiles(histories, suite.horizon, probabilities)
    point, *bounds = np.moveaxis(np.concatenate(found), -1, 0)
    return Forecast(point, {level: bounds[2 * i : 2 * i + 2] for i, level in enumerate(LEVELS)})


@cache
def load_chronos():
    from chronos import BaseChronosPipeline

    return BaseChronosPipeline.from_pretrained("amazon/chronos-2")


class Entrant(NamedTuple):
    package: str
    forecast: Callable
    warm_up: Callable | None = None  # where `forecast` itself is slow even on a few series


ENTRANTS = {
    "skly-together": Entrant("skly", skly_together),
    "skly-alone": Entrant("skly", skly_alone),
    "seasonal-naive": Entrant("numpy", naive),
    "AutoETS": Entrant("statsforecast", partial(statistical, "AutoETS")),
    "AutoTheta": Entrant("statsforecast", partial(statistical, "AutoTheta")),
    "LightGBM": Entrant("mlforecast", partial(lightgbm, "none")),
    "LightGBM-diff": Entrant("mlforecast", partial(lightgbm, "first")),
    "LightGBM-seasonal-diff": Entrant("mlforecast", partial(lightgbm, "seasonal")),
    "NHITS": Entrant("neuralforecast", nhits, warm_up=partial(nhits, steps=1)),
    "Chronos-2": Entrant("chronos", chronos),
}


def _skly_forecast(data, horizon, seed):
    import skly

    return skly.Forecaster(horizon=horizon, random_state=seed).fit(data).predict(level=list(LEVELS))


def _lightgbm_lags(suite):
    """Two seasons or a horizon, and a whole week of hourly data."""
    return 168 if suite.frequency == "h" else max(2 * suite.season, suite.horizon)


def _peer_table(suite):
    """The peers refuse gaps, and are quickest on numbered steps."""
    filled = [fill_from_last_season(values, suite.season) for values in suite.known]
    return replace(suite, known=filled, frequency=None).table()


def _bound_name(column):
    return column.removeprefix("forecast-").replace("-", "_")


def _from_table(table, suite):
    """Read forecasts that are sorted by series and time."""

    def column(name):
        return table[name].to_numpy(float).reshape(suite.hidden.shape)

    levels = [level for level in LEVELS if f"lo_{level}" in table]
    bounds = {level: (column(f"lo_{level}"), column(f"hi_{level}")) for level in levels}
    return Forecast(column("forecast"), bounds)
