import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression, MultiTaskLasso
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

import skly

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


@pytest.mark.parametrize("length", [4, 7, 10, 14, 20, 30])
def test_a_regressor_that_needs_several_rows_copes_with_short_histories(forecast, length):
    points, _ = forecast([HISTORY[:length]], 5, regressor=KNeighborsRegressor())
    assert np.isfinite(points).all()
