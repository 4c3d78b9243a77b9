import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LinearRegression, MultiTaskLasso, PoissonRegressor, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

import skly
from skly.models import Reduction

TIME = np.arange(252)
TRUTH = 100 + 0.5 * TIME + 10 * np.sin(2 * np.pi * TIME / 12)
HISTORY = TRUTH[:240] + np.random.default_rng(0).normal(0, 0.5, 240)


@pytest.mark.parametrize("strategy", [None, "direct", "recursive"])
@pytest.mark.parametrize(
    "regressor",
    [
        LinearRegression(),
        MultiTaskLasso(0.0002, max_iter=20_000),
        make_pipeline(StandardScaler(), SVR()),
        KNeighborsRegressor(),
        ExtraTreesRegressor(5),
        skly.BackpropMLPRegressor(hidden_layer_sizes=(16,), max_iter=30),
    ],
    ids=lambda regressor: type(regressor).__name__,
)
def test_any_regressor_follows_trend_and_season(forecast, regressor, strategy):
    points, bounds = forecast([HISTORY], 12, regressor=regressor, strategy=strategy)
    assert np.abs(points[0] - TRUTH[240:]).mean() < 1
    assert (bounds[..., 1] < points).all()
    assert (points < bounds[..., 2]).all()


def test_the_regressor_is_seeded_and_left_alone(forecast):
    regressor = make_pipeline(StandardScaler(), ExtraTreesRegressor(3))
    first, again, other = (
        forecast([HISTORY], 3, regressor=regressor, seed=seed)[0] for seed in (1, 1, 2)
    )
    assert_array_equal(first, again)
    assert (first != other).any()
    assert regressor[-1].random_state is None
    assert not hasattr(regressor[-1], "estimators_")


def test_intervals_cover_although_the_regressor_memorises(forecast):
    walks = np.random.default_rng(0).normal(size=(200, 66)).cumsum(axis=1)
    _, bounds = forecast(walks[:, :60], 6, regressor=KNeighborsRegressor(1), n_lags=4)
    inside = [
        (bounds[..., i] < walks[:, 60:]) & (walks[:, 60:] < bounds[..., 3 - i]) for i in (1, 0)
    ]
    assert_allclose(np.mean(inside, axis=(1, 2)), [0.8, 0.95], atol=0.04)


@pytest.mark.filterwarnings("ignore:1 regressor is not used")
@pytest.mark.parametrize("strategy", [None, "direct"])
@pytest.mark.parametrize("length", [4, 7, 10, 14, 20, 24, 30])
def test_a_regressor_that_needs_several_rows_copes_with_short_histories(forecast, length, strategy):
    points, _ = forecast(
        [HISTORY[:length]],
        5,
        regressor=KNeighborsRegressor(3 if strategy else 5),
        strategy=strategy,
    )
    assert np.isfinite(points).all()


@pytest.mark.parametrize(
    "regressor",
    [
        make_pipeline(StandardScaler(), MultiTaskLasso(0.001, max_iter=5000)),
        make_pipeline(SelectKBest(f_regression, k=20), Ridge()),
        GridSearchCV(make_pipeline(SelectKBest(f_regression, k=20), Ridge()), {}, cv=2),
        make_pipeline(StandardScaler(), PoissonRegressor(alpha=1e-3, max_iter=1000)),
        DecisionTreeRegressor(criterion="poisson"),
        TransformedTargetRegressor(Ridge(), func=np.log, inverse_func=np.exp, check_inverse=False),
    ],
    ids=["many outputs", "one output", "searched", "poisson", "poisson tree", "log of the target"],
)
def test_a_regressor_gets_its_targets_in_a_form_that_it_takes(forecast, regressor):
    points, _ = forecast([HISTORY], 12, regressor=regressor)
    assert np.abs(points[0] - TRUTH[240:]).mean() < 1.5


def test_a_regressor_on_too_few_values_is_not_ignored_in_silence():
    with pytest.warns(skly.DataNotice, match=r"Ridge.*regressor=\.\.\. needs series of 7"):
        skly.Forecaster(2, regressor=Ridge()).fit([3.0, 4, 6, 5, 7, 6])


def test_a_setting_in_the_datas_unit_is_refused():
    with pytest.raises(ValueError, match="tolerance and reward"):
        skly.Forecaster(2, regressor=skly.DBNSGARegressor(tolerance=0.1)).fit(HISTORY)


def test_a_regressor_on_short_walks_is_held_near_the_last_value(forecast):
    walks = 100 + np.random.default_rng(5).normal(size=(40, 36)).cumsum(axis=1)
    points = np.concatenate([forecast([walk[:30]], 6, regressor=Ridge())[0] for walk in walks])
    naive = np.abs(walks[:, 29:30] - walks[:, 30:]).mean()
    assert np.abs(points - walks[:, 30:]).mean() < 1.2 * naive


def test_a_regressor_that_proves_itself_on_a_short_series_keeps_its_say(forecast):
    truth = 20 + 5 * np.sin(0.9 * np.arange(46))
    points, _ = forecast([truth[:40]], 6, regressor=Ridge(1e-6), seasons=())
    assert_allclose(points[0], truth[40:], atol=1)


@pytest.mark.parametrize("strategy", ["direct", "recursive"])
def test_the_windows_hold_the_covariates_of_each_step(strategy):
    rng, days = np.random.default_rng(0), pd.date_range("2022-01-01", periods=504)
    X = pd.DataFrame(rng.integers(2, size=(504, 2)), days, ["a", "b"])
    X.iloc[-4:] = [[1, 0], [1, 1], [0, 1], [1, 1]]
    truth = 100 + 40.0 * X["a"] * X["b"]
    model = Reduction(GradientBoostingRegressor(n_estimators=40), n_lags=3, strategy=strategy)
    forecaster = skly.Forecaster(4, model=model, random_state=0)
    result = forecaster.fit(truth[:500] + rng.normal(size=500), X=X).predict()
    assert_allclose(result["forecast"], truth[500:], atol=4)


def test_a_recursion_reads_no_measured_covariate_past_its_origin():
    rng, days = np.random.default_rng(0), pd.date_range("2022-01-01", periods=400)
    X = pd.DataFrame({"orders": rng.normal(size=400)}, days)
    y = 100 + 15 * X["orders"].shift(1, fill_value=0).rename("y")
    model = Reduction(Ridge(), strategy="recursive")
    forecaster = skly.Forecaster(3, model=model, past_covariates=["orders"], random_state=0)
    folds = forecaster.backtest(y, X=X, n_origins=20, refit=False)
    errors = (folds["forecast"] - folds["actual"]).abs().to_numpy().reshape(20, 3).mean(axis=0)
    assert errors[0] < 6 < 8 < errors[1:].min()
