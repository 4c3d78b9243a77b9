"""Columns that barely vary, and very many of them."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.preprocessing import StandardScaler

import skly

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 2))
Y = 3 * X[:, 0] + np.abs(X[:, 1]) + RNG.normal(0, 0.1, 300)
PATTERNS = {
    "noise": RNG.uniform(-1, 1, 300),
    "one row": np.arange(300) == 7,
    "two values": RNG.random(300) < 0.5,
    "drift": np.linspace(0, 1, 300),
    "follows the target": Y / np.abs(Y).max(),
}


@settings(max_examples=150)
@given(
    kind=st.sampled_from(
        [
            skly.BackpropMLPRegressor,
            skly.LyapunovMLPRegressor,
            skly.DBNBackpropRegressor,
            skly.DBNSGARegressor,
        ]
    ),
    level=st.sampled_from([0.19, -9.99, 1e-12, 3e15]),
    digit=st.integers(7, 17),
    pattern=st.sampled_from(list(PATTERNS)),
    dtype=st.sampled_from([np.float32, np.float64]),
    widened=st.booleans(),
    linear_base=st.booleans(),
    scaling=st.sampled_from(["standard", "minmax"]),
    change=st.sampled_from([0, 1.05, -1e6]),
)
def test_no_last_digits_of_a_column_send_a_forecast_far_outside_the_data(
    kind, level, digit, pattern, dtype, widened, linear_base, scaling, change
):
    rows = np.c_[X, level * (1 + 10.0**-digit * PATTERNS[pattern])].astype(dtype)
    rows = rows.astype(np.float64) if widened else rows
    model = kind(max_iter=3, linear_base=linear_base, scaling=scaling, random_state=0).fit(rows, Y)
    rows[:, 2] = change * level
    assert np.abs(model.predict(rows) - Y.mean()).max() < 6 * np.ptp(Y)


@pytest.mark.parametrize("linear_base", [True, False])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_ratio_that_was_constant_changes_no_forecast(network, dtype, linear_base):
    net = RNG.uniform(10, 100, 300).astype(dtype)
    rows = np.c_[X.astype(dtype), net * dtype(0.19) / net]
    model = network(max_iter=5, linear_base=linear_base, random_state=0).fit(rows, Y)
    assert np.ptp(rows[:, 2]) > 0
    assert_allclose(model.predict(rows + np.r_[0, 0, 5]), model.predict(rows), atol=1e-5)


def test_what_is_left_of_a_difference_that_should_be_zero_is_not_followed(network):
    gross = np.random.default_rng(1).uniform(10, 100, 300)
    rows = np.c_[X, gross - 0.19 * gross - 0.81 * gross]
    model = network(max_iter=5, random_state=0).fit(rows, Y)
    assert np.abs(model.predict(rows + np.r_[0, 0, 0.01]) - model.predict(rows)).max() < 1


def test_a_column_with_a_small_but_clear_effect_is_followed_far():
    y = 100 * X[:, 0] + 0.1 * X[:, 1] + 0.01 * PATTERNS["noise"]
    model = skly.BackpropMLPRegressor(max_iter=1).fit(X, y)
    assert model.predict([[0, 1000]]) == pytest.approx(100, rel=0.02)


def test_a_column_that_begins_to_vary_is_learnt():
    model = skly.BackpropMLPRegressor(random_state=0, warm_start=True).fit(X * [0, 1], Y)
    assert model.fit(X, Y).score(X, Y) > 0.95


def test_a_change_beyond_the_last_digits_does_not_swamp_later_training(network):
    rows = np.c_[X, 0.19 + 1e-10 * PATTERNS["noise"]]
    model = network(random_state=0).partial_fit(rows, Y)
    rows[:, 2] = 0.2
    assert model.partial_fit(rows, Y).score(rows, Y) > 0.9


def test_a_wide_table_gets_its_ridge_in_memory_of_its_own_size():
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(30, 2))
    rows = factors @ rng.normal(size=(2, 5000)) + rng.normal(size=(30, 5000))
    y = factors[:, 0] + rng.normal(size=30)
    model = skly.BackpropMLPRegressor((4,), max_iter=1).fit(X, Y)  # compiling takes memory too
    tracemalloc.start()
    base = model.fit(rows, y).base_
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    scaled = StandardScaler().fit_transform(rows)
    eigenvalues = np.linalg.eigvalsh(scaled @ scaled.T)
    penalties = np.logspace(-12, 2, 43) * eigenvalues[-1]
    penalties = [
        each for each in penalties if (eigenvalues / (eigenvalues + each)).sum() < 29 / 1.4
    ]
    expected = Ridge(RidgeCV(penalties).fit(scaled, y).alpha_).fit(scaled, y).predict(scaled)
    assert_allclose(base.predict(rows), expected, atol=1e-6)
    assert peak < 20 * rows.nbytes
