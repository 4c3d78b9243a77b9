"""Default settings on raw series."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import TimeSeriesSplit, cross_val_score

import skly

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def mean_theil(model, series):
    X, y = skly.LagWindow(20).make_pairs(np.asarray(series, dtype=float))
    scores = cross_val_score(model, X, y, scoring=skly.theil_scorer, cv=TimeSeriesSplit(5))
    return -scores.mean()


def test_prices_are_forecast_about_as_well_as_by_their_last_value(network):
    from arch.data import sp500

    assert 0.97 < mean_theil(network(random_state=0), sp500.load()["Adj Close"]) <= 1.03


@pytest.mark.parametrize(("name", "length", "most"), [("cats", 980, 0.83), ("laser", 1000, 0.35)])
def test_competition_series(network, data_folder, name, length, most):
    series = pd.read_csv(data_folder / f"{name}.csv")["y"][:length]
    assert mean_theil(network(random_state=0), series) <= most


def test_sunspots_are_forecast_as_well_as_by_ridge(network):
    from statsmodels.datasets import sunspots

    series = sunspots.load_pandas().data["SUNACTIVITY"]
    assert mean_theil(network(random_state=0), series) < 1.05 * mean_theil(RidgeCV(), series)


@pytest.mark.parametrize(("factor", "level"), [(1e-9, 0), (1e12, 0), (1, 1e9)])
def test_the_unit_and_the_level_do_not_matter(network, factor, level):
    series, noise = [0.3], np.random.default_rng(0).normal(0, 0.02, 400)
    while len(series) < 400:
        series.append(3.9 * series[-1] * (1 - series[-1]))

    def theil(values):
        X, y = skly.LagWindow(3).make_pairs(values)
        model = network(max_iter=200, random_state=0).fit(X[:300], y[:300])
        return -skly.theil_scorer(model, X[300:], y[300:])

    assert theil((series + noise) * factor + level) < 1.1 * theil(series + noise) < 0.3


def test_a_trend_continues_beyond_the_training_range(network):
    time = np.arange(900)
    series = 0.5 * time + 3 * np.sin(time / 2) + np.random.default_rng(0).normal(0, 0.2, 900)
    X, y = skly.LagWindow(20).make_pairs(series)
    assert_allclose(network(random_state=0).fit(X[:300], y[:300]).predict(X), y, atol=1.2)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("linear_base", [True, False])
@pytest.mark.parametrize("value", [0, 0.1, -3e12])
def test_a_constant_series_gives_its_constant(network, value, linear_base):
    X, y = skly.LagWindow(4).make_pairs(np.full(40, value))
    assert_array_equal(network(linear_base=linear_base).fit(X, y).predict(X), y)
