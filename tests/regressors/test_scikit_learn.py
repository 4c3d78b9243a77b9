"""The networks as members of scikit-learn and sktime."""

import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import ParameterSampler, RandomizedSearchCV, TimeSeriesSplit
from sklearn.pipeline import Pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import skly

HOLDOUT = "a repeated row changes the holdout, the batches and the draws"


@parametrize_with_checks(
    [
        skly.BackpropMLPRegressor(max_iter=20),
        skly.LyapunovMLPRegressor(max_iter=20),
        skly.DBNBackpropRegressor(max_iter=20),
        skly.DBNSGARegressor(max_iter=20),
        skly.DBNSGARegressor(max_iter=7, tolerance=0.5, rbm_max_iter=1),
        skly.LyapunovMLPRegressor(max_iter=7, radius="shared"),
        skly.LyapunovMLPRegressor(max_iter=10, radius="shared", solver="lbfgs"),
    ],
    expected_failed_checks=lambda _: {"check_sample_weight_equivalence_on_dense_data": HOLDOUT},
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_a_search_over_lags_and_settings_has_no_missing_score(network):
    prices = pd.Series(100 + np.random.default_rng(0).normal(size=250).cumsum())
    X, Y = skly.LagWindow(n_lags=30, horizon=10).make_pairs(prices)
    search = RandomizedSearchCV(
        Pipeline([("lags", skly.LagWindow()), ("net", network(max_iter=20, random_state=0))]),
        {"lags__n_lags": [5, 10, 20, 30], **skly.search_space(network(), prefix="net__")},
        n_iter=5,
        scoring={"theil": skly.theil_scorer, "r": skly.correlation_scorer, "e1": skly.e1_scorer},
        refit="theil",
        cv=TimeSeriesSplit(3, gap=9),
        random_state=0,
    ).fit(X, Y)
    assert np.isfinite([search.cv_results_[f"mean_test_{name}"] for name in search.scoring]).all()
    assert search.predict(skly.LagWindow(30).last_window(prices)).shape == (1, 10)


def test_the_belief_networks_search_the_papers_space():
    draws = pd.DataFrame(
        ParameterSampler(skly.search_space(skly.DBNSGARegressor()), 200, random_state=0)
    )
    assert set(draws["rbm_layer_sizes"].map(len)) == {0, 1, 2, 3}
    assert set(draws["rbm_layer_sizes"].sum()) == set(range(2, 21))
    rates = [*draws["rbm_learning_rate"].sum(), *draws["gamma"], *draws["learning_rate_init"]]
    assert_allclose(np.log10([min(rates), max(rates)]), [-5, -1], atol=0.05)
    assert_allclose([draws["beta"].min(), draws["beta"].max()], [0.5, 2], atol=0.05)


@pytest.mark.parametrize(
    ("model", "idle"),
    [
        (skly.DBNSGARegressor(tolerance=1), {"beta", "gamma"}),
        (skly.DBNSGARegressor(reward=np.minimum), {"beta", "gamma"}),
        (skly.DBNBackpropRegressor(rbm_max_iter=0), {"rbm_learning_rate"}),
        (skly.LyapunovMLPRegressor(solver="lbfgs"), {"learning_rate_init"}),
    ],
)
def test_a_search_draws_only_what_has_an_effect(model, idle):
    assert skly.search_space(type(model)()).keys() - skly.search_space(model).keys() == idle


@pytest.mark.parametrize("strategy", ["recursive", "direct", "multioutput"])
def test_sktime_reducers_forecast_the_last_airline_year(network, strategy):
    from sktime.datasets import load_airline
    from sktime.forecasting.compose import make_reduction

    passengers = load_airline()
    reducer = make_reduction(network(random_state=0), window_length=24, strategy=strategy)
    forecast = reducer.fit(passengers[:-12], fh=np.arange(1, 13)).predict()
    assert (forecast / passengers[-12:] - 1).abs().mean() < 0.1


def test_an_unpickled_model_shows_and_trains_its_true_weights(network, curved):
    model = network(random_state=0).partial_fit(*curved)
    twin = pickle.loads(pickle.dumps(model))
    for each in (model, twin):
        each.partial_fit(*curved)
    assert_array_equal(twin.coefs_[0], model.coefs_[0])
    twin.intercepts_[-1] += 1
    assert_allclose(twin.predict(curved[0]) - model.predict(curved[0]), twin.units_.targets.unit[0])


def test_a_read_only_model_goes_on_training(curved, tmp_path):
    model = skly.DBNSGARegressor(random_state=0).partial_fit(*curved)
    joblib.dump(model, tmp_path / "model")
    twin = joblib.load(tmp_path / "model", mmap_mode="r").partial_fit(*curved)
    assert_array_equal(twin.predict(curved[0]), model.partial_fit(*curved).predict(curved[0]))


def test_columns_in_another_order_are_refused(curved):
    X = pd.DataFrame(curved[0], columns=["a", "b", "c"])
    model = skly.BackpropMLPRegressor(max_iter=1).fit(X, curved[1])
    with pytest.raises(ValueError, match="same order"):
        model.predict(X[["b", "a", "c"]])


@pytest.mark.parametrize("shape", [(), (1,), (3,)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_forecasts_have_the_targets_shape_and_weights_the_inputs_type(network, shape, dtype):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(20, 2)).astype(dtype), rng.normal(size=(20, *shape))
    model = network(max_iter=2).fit(X, y)
    assert model.predict(X).shape == model.base_.predict(X).shape == y.shape
    assert model.coefs_[0].dtype == dtype


def test_a_forecast_does_not_depend_on_the_other_rows_or_their_layout(curved):
    model = skly.BackpropMLPRegressor(max_iter=20, random_state=0).fit(*curved)
    many = np.asfortranarray(np.tile(curved[0], (300, 1)))
    assert_allclose(model.predict(many), np.tile(model.predict(curved[0]), 300), atol=1e-12)


def test_one_seed_gives_one_result_and_the_global_state_is_left_alone(network, curved):
    def forecasts(seed):
        model = network(max_iter=3, linear_base=False, random_state=seed)
        return model.fit(*curved).predict(curved[0]).tobytes()

    state = pickle.dumps(np.random.get_state())  # noqa: NPY002
    assert forecasts(1) == forecasts(1) != forecasts(2)
    assert forecasts(None) != forecasts(None)
    assert pickle.dumps(np.random.get_state()) == state  # noqa: NPY002
