"""What `DynamicRegression` learns, against the noiseless truth."""

import numpy as np
import pandas as pd
import pytest
from dateutil.easter import easter
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

from skly import Forecaster
from skly.models import CovariateNetwork, DynamicRegression, Pretrained
from skly.models.regression.design import Design, Setup
from skly.models.regression.events import anchor_days
from skly.models.regression.filters import whiten
from skly.models.regression.sample import Sample
from skly.models.regression.screening import Screen
from skly.models.regression.stepwise import stepwise
from skly.models.regression.terms import Anchor

DAYS = pd.date_range("2021-01-04", periods=700)
FLAGS = pd.DataFrame(np.random.default_rng(0).random((700, 2)) < 0.3, DAYS, ["a", "b"]) * 1.0
SPEND = pd.Series(np.random.default_rng(1).normal(size=700), DAYS)
WEEK = pd.Series(np.array([1, 0.9, 0.9, 1, 1.1, 1.6, 0.5])[DAYS.day_of_week], DAYS)


def fitted(truth, X=None, horizon=28, noise=1.0, seed=2):
    y = truth + np.random.default_rng(seed).normal(0, noise, len(truth))
    model = DynamicRegression(Pretrained())
    return Forecaster(horizon, model=model, outliers=False, random_state=0).fit(y[:-horizon], X)


def error(truth, X=None, horizon=28):
    return (fitted(truth, X, horizon).predict()["forecast"] - truth[-horizon:]).abs().max()


@pytest.mark.parametrize(
    "truth",
    [
        100 + 30.0 * (FLAGS["a"] != FLAGS["b"]),
        100 + 30 * FLAGS["a"] * (DAYS.day_of_week == 2),
        100 * WEEK * (1 + 0.5 * FLAGS["a"]),
        100 * WEEK * (1 - FLAGS["a"]) + 50 * FLAGS["a"],
        100 + 20 * SPEND.shift(11, fill_value=0),
        100 + 20 * SPEND.ewm(alpha=0.3, adjust=False).mean(),
        100 + 20 * SPEND.clip(lower=0) * FLAGS["b"],
    ],
    ids=["either", "weekday", "factor", "floor", "late", "fading", "hinge"],
)
def test_shapes_of_effects(truth):
    assert error(truth.rename("y"), FLAGS.assign(spend=SPEND)) < 2.5


@pytest.mark.parametrize(
    "is_event",
    [
        lambda days: days.day == 15,
        lambda days: days.isin(pd.date_range(days[0], days[-1], freq="BME")),
        lambda days: (days.month == 11) & (days.day == 11),
        lambda days: (days.month == 11) & (days.day_of_week == 3) & ((days.day - 1) // 7 == 3),
    ],
    ids=["15th", "last working day", "11 November", "fourth Thursday"],
)
def test_dates_that_recur_need_no_covariate(is_event):
    days = pd.date_range("2019-06-01", "2023-12-05")
    assert error(pd.Series(100 + 50.0 * is_event(days), days), horizon=35) < 2.5


def test_an_event_seen_once_is_no_season():
    truth = pd.Series(100.0, pd.date_range("2021-01-01", "2022-12-31"))
    truth["2021-12-20":"2021-12-22"] = 900.0
    assert fitted(truth).model_.effects_ is None


def test_heavy_tails_and_shared_shocks_seldom_pass_for_dates():
    found = 0
    for seed in range(12):
        random = np.random.default_rng(seed)
        y = random.standard_t(2, (1100, 1)) + 0.3 * random.normal(size=(1100, 3))
        wide = pd.DataFrame(y, pd.date_range("2020-01-01", periods=1100), list("abc"))
        forecaster = Forecaster(model=DynamicRegression(Pretrained()), outliers=False).fit(wide)
        found += forecaster.model_.effects_ is not None
    assert found <= 2


def test_a_slip_does_not_move_the_effect():
    truth = 100 + 10 * FLAGS["a"].rename("y")
    slipped = truth.mask(truth.index.isin(DAYS[FLAGS["a"] > 0][[40, 150]]), 5000)
    forecaster = fitted(slipped, FLAGS)
    assert_allclose(forecaster.explain()["a"], 10 * FLAGS["a"][-28:], atol=0.5)
    noisy = slipped + np.random.default_rng(2).normal(0, 1, len(truth))
    forecast = Forecaster(28, random_state=0).fit(noisy[:-28], FLAGS).predict()["forecast"]
    assert_allclose(forecast, truth[-28:], atol=1)


def test_no_bend_is_offered_where_only_ties_lie_beyond_the_knot(panel_of):
    random = np.random.default_rng(8)
    snow = np.where(random.random(700) < 0.2, random.exponential(5, 700), 1e-6 * random.random(700))
    design = Design.of(Setup.fit(panel := panel_of([SPEND], [snow]), 700), panel, 700)
    screen = Screen(Sample(design, design.target, may_be_slow=True), [0], is_past=False)
    hinges = [one for one in screen.readings(screen.sample.residuals)[1] if one.side]
    assert min(design.evaluate(one).max() for one in hinges) > 0.1


def test_a_flag_that_has_always_meant_zero_gives_zero():
    X = pd.DataFrame({"open": np.random.default_rng(3).random(700) > 0.15}, DAYS)
    X.iloc[-29] = False  # so is the last known day
    y = X["open"] * (100 * WEEK + np.random.default_rng(4).normal(size=700))
    forecast, is_open = fitted(y.rename("y"), X, noise=0).predict(), X["open"][-28:]
    assert (forecast[~is_open] == 0).all().all()
    assert_allclose(forecast["forecast"][is_open], 100 * WEEK[-28:][is_open], atol=2)


def test_a_closed_weekday_stays_zero_under_a_promotion():
    is_open = DAYS.day_of_week < 6
    truth = is_open * (100 + 30 * FLAGS["a"].rename("y"))
    y = truth + is_open * np.random.default_rng(7).normal(size=700)
    forecast = fitted(y, FLAGS, noise=0).predict()
    assert (forecast[~is_open[-28:]] == 0).all().all()
    assert_allclose(forecast["forecast"], truth[-28:], atol=2)


def test_an_effect_that_the_holdout_contradicts_is_dropped():
    sign = np.where(np.arange(700) < 530, 1, -1)
    forecaster = fitted(100 + 10 * FLAGS["a"] + sign * 5 * SPEND, FLAGS.assign(spend=SPEND))
    parts = forecaster.explain()
    assert (parts["spend"] == 0).all()
    assert_allclose(parts["a"], 10 * FLAGS["a"][-28:], atol=1.5)


def test_the_covariate_network_learns_an_effect_beside_long_gaps():
    truth = 100 + 30 * FLAGS["a"].rename("y")
    y = pd.DataFrame({"whole": truth + SPEND, "broken": truth - SPEND})[:-7]
    y.iloc[1:500, 1] = np.nan
    forecaster = Forecaster(7, model=CovariateNetwork(), outliers=False, random_state=0)
    forecast = forecaster.fit(y, FLAGS).predict(ids=["whole"])
    assert np.abs(forecast["forecast"].to_numpy() - truth[-7:]).mean() < 4


def test_easter_agrees_with_dateutil():
    days = anchor_days(Anchor("easter"), -25_400, 47_400).astype("M8[D]").tolist()
    assert days == [easter(year) for year in range(1900, 2100)]


def test_prewhitening_is_exponential_smoothing_and_ignores_trend_free_seasons():
    rows, known = np.random.default_rng(5).normal(size=(1, 1, 60)), np.ones((1, 60), bool)
    centred = rows[0, 0] - rows[0, 0, :4].mean()
    errors = lfilter([1, -1], [1, -0.75], centred)
    assert_allclose(whiten(rows, known, 1, 0.25)[0, 0], errors - errors.mean(), atol=1e-12)
    seasonal = rows + np.tile([9, 0, 4], 20)
    assert_allclose(whiten(seasonal, known, 3, 0.25), whiten(rows, known, 3, 0.25), atol=1e-12)


def test_stepwise_regression_agrees_with_least_squares():
    random = np.random.default_rng(6)
    X = random.normal(size=(400, 6))
    X[:, 5] = X[:, 0] + X[:, 2] + random.normal(0, 0.5, 400)  # it enters first, and must leave
    y = 3 * X[:, 0] + 2 * X[:, 2] + random.normal(0, 0.3, 400)
    table, none = np.c_[X, y], np.zeros(6, bool)
    fit = stepwise(table.T @ table, np.zeros((6, 1)), 400, np.full(6, 10.0), none, 6)
    assert_array_equal(np.flatnonzero(fit.is_chosen), [0, 2])
    assert_allclose(fit.coefs, np.linalg.lstsq(X[:, [0, 2]], y)[0], rtol=1e-3)


@pytest.mark.filterwarnings("ignore")
def test_a_column_first_recorded_over_christmas_does_not_take_its_credit():
    random, weeks = np.random.default_rng(0), pd.date_range("2021-02-05", periods=124, freq="W-FRI")
    is_peak = weeks.month == 12
    truth = pd.Series(100.0 + 60 * is_peak, weeks)
    markdown = pd.Series(5.0 * is_peak + random.random(124), weeks)
    X = markdown.mask(weeks < "2022-11-01").mask(weeks > "2023-02-01", 5.0).to_frame("markdown")
    y = (truth + random.normal(0, 2, 124))[:104]
    forecast = Forecaster(20, random_state=0).fit(y, X).predict()["forecast"]
    assert_allclose(forecast, 100, atol=8)
