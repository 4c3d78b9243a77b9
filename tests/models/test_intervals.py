"""Bounds, tails, the spread of histories that have hardly moved, and the mean."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skly import DataNotice, Forecaster
from skly.data.panel import Panel
from skly.fitted.bounds import Bounds
from skly.models import Ensemble, LagNetwork, Naive, Pretrained

pytestmark = pytest.mark.filterwarnings("error")
DAYS = pd.date_range("2021-01-04", periods=2500)


def covered(result, truth, level):
    return np.mean((result[f"lo_{level}"] <= truth) & (truth <= result[f"hi_{level}"]))


@pytest.mark.parametrize(
    ("values", "limits"),
    [
        ([0.5, 3.2, 1.1], (0, np.inf)),
        ([0.5, -0.1, 1.1], (-np.inf, np.inf)),
        ([97.5, 100, 99, 100, np.nan, 98.2, 100, 100, 96, 100], (0, 100)),
        ([97, 99, 100, 100, 100, 100, 100, 100], (0, np.inf)),
        ([2, 3, 1, 3, 0, 3, 2, 3, 1, 3], (0, np.inf)),
        ([99, 100, 99, 100, 99, 99, 100, 99, 100, 99], (0, np.inf)),
    ],
    ids=["positive", "signed", "ceiling", "flat run", "small count", "no pile-up"],
)
def test_limits_are_read_from_the_history(values, limits):
    panel = Panel.from_lengths(np.array(values, float), np.array([len(values)]))
    assert tuple(np.ravel(Bounds().limits(panel))) == limits


def test_the_limits_at_an_origin_come_from_its_past_alone():
    values = np.minimum(np.random.default_rng(0).normal(98, 3, 60).round(1), 100)
    values[50] = -1
    whole = Panel.from_lengths(values, np.array([60]))
    backs = np.r_[59:-1:-1, 30, 55]
    together = np.transpose(Bounds().limits(whole.take(0 * backs).without_last(backs)))
    alone = [np.ravel(Bounds().limits(whole.without_last(back))) for back in backs]
    assert_array_equal(together, alone)
    assert len(np.unique(together, axis=0)) == 3


def test_a_forecast_held_at_zero_says_so():
    line = 62.5 - np.arange(75)
    with pytest.warns(DataNotice, match="bounds="):
        assert Forecaster(15).fit(line[:60]).predict().min().min() == 0
    assert_allclose(
        Forecaster(15, bounds=(None, None)).fit(line[:60]).predict()["forecast"], line[60:]
    )


def test_a_backtest_names_the_series_that_are_held():
    table = pd.DataFrame({"low": 50.0, "high": 150.0}, DAYS[:30])
    with pytest.warns(DataNotice, match=r'1 forecast is held .*\("high"\)'):
        Forecaster(2, model=Naive(), bounds=(0, 100)).backtest(table, n_origins=3)


def test_given_bounds_hold_the_bands_without_a_notice():
    shares = 90 + np.random.default_rng(0).normal(size=60).cumsum()
    result = Forecaster(30, model=Naive(), bounds=(88, 100)).fit(shares).predict()
    assert (result["lo_95"].min(), result["hi_95"].max()) == (88, 100)


@pytest.mark.parametrize("bounds", [None, 0, (1, 1), (2, 1), (0, "1"), (0, 1, 2), (np.nan, 1), "0"])
def test_wrong_bounds_are_refused(bounds):
    with pytest.raises(ValueError, match="bounds="):
        Forecaster(bounds=bounds).fit([1.0, 2, 3])


@pytest.mark.parametrize("has_spikes", [False, True])
def test_alerts_follow_the_errors_that_arrive(has_spikes):
    rng = np.random.default_rng(0)
    values = 500 + rng.normal(size=2500).cumsum()
    spikes = (rng.random(2000) < 0.012) * rng.exponential(12, 2000)
    values[500:] += has_spikes * spikes
    forecaster = Forecaster(1, model=Naive(), outliers=False)
    folds = forecaster.backtest(values, n_origins=2000, refit=False, level=[99, 99.9])[500:]
    above = [(folds["actual"] > folds[f"hi_{level}"]).mean() for level in (99, 99.9)]
    assert 0.001 < above[0] < 0.01
    assert above[1] < 0.003


def test_bands_hold_far_past_the_length_of_a_drifting_walk():
    rng = np.random.default_rng(0)
    walks = (rng.normal(size=(330, 100)) + rng.normal(0, 0.5, 100)).cumsum(axis=0)
    forecaster = Forecaster(300, model=Pretrained(), outliers=False, bounds=(None, None))
    result = forecaster.fit(pd.DataFrame(walks[:30], DAYS[:30])).predict()
    is_far = np.tile(np.arange(300) >= 150, 100)
    assert 0.65 < covered(result[is_far], walks[30:].T.ravel()[is_far], 80) < 0.95


def test_new_and_unmoving_items_take_their_spread_from_the_others():
    rng = np.random.default_rng(0)
    sales = rng.lognormal(3, 1, 300) * rng.lognormal(0, 0.3, (67, 300))
    known = pd.DataFrame(sales[:60].copy(), DAYS[:60])
    known.iloc[:-1, 200:], known.iloc[:, 0] = np.nan, 20.0
    with pytest.warns(DataNotice, match="fewer than"):
        result = Forecaster(7, model=Pretrained(), outliers=False).fit(known).predict()
    assert 0.87 < covered(result[1400:], sales[60:, 200:].T.ravel(), 95) < 0.99
    assert (result["hi_80"][:7] > 25).all()


def test_prices_that_rarely_move_have_tails():
    rng = np.random.default_rng(1)
    prices = np.exp(((rng.random((36, 300)) < 0.03) * rng.normal(0.05, 0.05, (36, 300))).cumsum(0))
    known = pd.DataFrame(prices[:24], pd.date_range("2020", periods=24, freq="MS"))
    result = Forecaster(12, model=Pretrained()).fit(known).predict(level=99)
    assert covered(result, prices[24:].T.ravel(), 99) > 0.96


@pytest.mark.parametrize(
    "draw", [lambda rng: rng.poisson(0.4, 140), lambda rng: rng.lognormal(4, 0.8, 140)]
)
def test_the_mean_is_unbiased(forecast, draw):
    histories = [draw(np.random.default_rng(seed)) for seed in range(40)]
    means = [forecast([history], 28, point="mean")[0] for history in histories]
    assert np.mean(means) == pytest.approx(np.mean(histories), rel=0.04)


@pytest.mark.parametrize(("n_sparse", "point"), [(1, "median"), (6, "mean")])
def test_a_table_has_one_statistic(n_sparse, point):
    rng = np.random.default_rng(0)
    sales = rng.lognormal(3, 0.8, (80, 20))
    sales[:, :n_sparse] = rng.poisson(0.4, (80, n_sparse))
    table = pd.DataFrame(sales, DAYS[:80])
    auto = Forecaster(3, model=Pretrained(), outliers=False)
    asked = Forecaster(3, model=Pretrained(), outliers=False, point=point)
    assert auto.fit(table).point_ == point
    assert auto.predict().equals(asked.fit(table).predict())


def test_a_day_that_never_sells_has_a_mean_of_zero(forecast):
    rng = np.random.default_rng(0)
    sales = rng.poisson(rng.gamma(0.4, 40, 140)) * (np.arange(140) % 7 != 5)
    points = forecast([sales], 28, calendar_seasons=(7,))[0].reshape(4, 7)
    assert points[:, 5].max() < 0.02 * points.mean()
    assert points.mean() == pytest.approx(sales.mean(), rel=0.15)


def test_a_lag_network_that_learns_shared_shocks_by_heart_is_widened():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(100 + rng.normal(0, 5, (200, 1)) + rng.normal(0, 1, (200, 20)))
    panel = Panel.from_lengths(table.to_numpy().T.ravel(), np.full(20, 200))
    model = Ensemble([LagNetwork(56, random_state=0)]).fit(panel, 14)
    width = np.diff(model.predict_quantiles(panel, 14, [0.1, 0.9])).mean()
    assert width == pytest.approx(2.563 * 26**0.5, rel=0.35)
    assert model.members_[0].widening_ > 1.5
