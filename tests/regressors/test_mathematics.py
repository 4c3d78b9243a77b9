"""The fitted models against independent solutions."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog, minimize
from scipy.special import expit, huber, logsumexp
from scipy.stats import chi2
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.preprocessing import StandardScaler, minmax_scale

import skly
from skly._engine.rbm import RBM, train_rbm
from skly.regressors import dbn


def log_likelihood(rbm, data):
    def unnormalised(rows):
        hidden = np.logaddexp(0, rows @ rbm.weights + rbm.hidden_biases).sum(axis=1)
        return rows @ rbm.visible_biases + hidden

    states = np.array(list(product([0.0, 1.0], repeat=data.shape[1])))
    return unnormalised(data).mean() - logsumexp(unnormalised(states))


def test_a_tiny_rbms_exact_likelihood_rises():
    rng = np.random.default_rng(0)
    data = np.repeat(rng.random((400, 2)) < 0.5, 3, axis=1) ^ (rng.random((400, 6)) < 0.03)
    start = RBM(0.1 * rng.normal(size=(6, 4)), np.zeros(6), np.zeros(4))
    scores = [log_likelihood(train_rbm(start, data, 0.1, n, 10, rng), data) for n in (0, 10, 30)]
    assert scores == sorted(scores)
    assert scores[-1] > 6 * np.log(0.5) + 1  # no model of independent bits gets near


@pytest.mark.parametrize("n_visible", [3, 19])
def test_contrastive_divergence_steps_by_its_exact_expectation(n_visible):
    rng = np.random.default_rng(0)
    W, a, b = start = RBM(*(rng.normal(size=s) for s in [(n_visible, 3), n_visible, 3]))
    v0 = rng.random(n_visible)
    h0, expected = expit(v0 @ W + b), [0, 0, 0]
    for state in np.array(list(product([0, 1], repeat=3))):
        v1 = expit(W @ state + a)
        h1, chance = expit(v1 @ W + b), np.where(state, h0, 1 - h0).prod()
        steps = np.outer(v0, h0) - np.outer(v1, h1), v0 - v1, h0 - h1
        expected = [total + chance * step for total, step in zip(expected, steps, strict=True)]
    trained = train_rbm(start, np.tile(v0, (20_000, 1)), 0.5, 1, 20_000, rng)
    for after, before, step in zip(trained, start, expected, strict=True):
        assert_allclose((after - before) / 0.5, step, atol=0.02)


@pytest.mark.parametrize("activation", ["logistic", "tanh"])
def test_the_lower_layers_begin_as_the_trained_rbms(activation, curved, monkeypatch):
    machines = []
    monkeypatch.setattr(dbn, "train_rbm", lambda *a: machines.append(train_rbm(*a)) or machines[-1])
    X, y = curved
    model = skly.DBNBackpropRegressor(
        activation=activation, rbm_layer_sizes=(7, 5), learning_rate_init=1e-30, random_state=0
    ).partial_fit(X, y)
    features, units = minmax_scale(X), StandardScaler().fit_transform(X)
    for rbm, weights, biases in zip(machines, model.coefs_, model.intercepts_, strict=False):
        features = expit(features @ rbm.weights + rbm.hidden_biases)
        units = (expit if activation == "logistic" else np.tanh)(units @ weights + biases)
    assert features.shape == (400, 5)
    assert_allclose(units, features if activation == "logistic" else 2 * features - 1, atol=1e-5)


def test_each_rbm_gets_its_own_rate(curved, monkeypatch):
    rates = []
    monkeypatch.setattr(dbn, "train_rbm", lambda rbm, _, rate, *__: rates.append(rate) or rbm)
    model = skly.DBNBackpropRegressor(rbm_layer_sizes=(4, 3), rbm_learning_rate=(0.1, 0.2, 0.3))
    model.partial_fit(*curved)
    assert rates == [0.1, 0.2]


@pytest.mark.parametrize("model", [skly.DBNBackpropRegressor, skly.DBNSGARegressor])
def test_a_belief_network_alone_learns_what_ridge_cannot(model, curved):
    X, y = curved
    errors = [
        skly.metrics.e1(y[300:], each.fit(X[:300], y[:300]).predict(X[300:]))
        for each in (model(linear_base=False, random_state=0), RidgeCV())
    ]
    assert errors[0] < errors[1] / 2


@pytest.mark.parametrize("linear_base", [True, False])
@pytest.mark.parametrize(("n_rows", "n_features"), [(60, 2), (200, 5), (500, 10)])
def test_a_shared_radius_reaches_the_minimax_fit(n_rows, n_features, linear_base):
    rng = np.random.default_rng(n_rows)
    X = rng.normal(size=(n_rows, n_features))
    y = X @ rng.normal(size=n_features) + rng.uniform(-1, 1, n_rows)
    ones = np.ones((n_rows, 1))
    bounds = np.block([[X, ones, -ones], [-X, -ones, -ones]])
    least = linprog(np.eye(n_features + 2)[-1], bounds, np.r_[y, -y], bounds=(None, None)).fun
    model = skly.LyapunovMLPRegressor(
        radius="shared",
        solver="lbfgs",
        hidden_layer_sizes=(),
        nu=1e-6,
        alpha=0,
        early_stopping=False,
        linear_base=linear_base,
        random_state=0,
    ).fit(X, y)
    assert np.abs(model.predict(X) - y).max() == pytest.approx(least, rel=0.01)
    assert model.radius_curve_[-1] * model.units_.targets.unit[0] == pytest.approx(least, rel=0.01)


def test_a_radius_for_each_window_gives_hubers_fit():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 2))
    y = X @ [1, -2] + rng.exponential(size=200) ** 2
    best = minimize(lambda w: huber(0.3, X @ w[:2] + w[2] - y).mean(), np.zeros(3)).x
    model = skly.LyapunovMLPRegressor((), nu=0.6, k=2, solver="lbfgs", alpha=0, tol=1e-8)
    model.set_params(scaling=None, early_stopping=False).fit(X, y)
    assert_allclose(model.predict(X), X @ best[:2] + best[2], atol=1e-3)
    radii = np.maximum(np.abs(model.predict(X) - y) - 0.3, 0)
    assert model.radius_curve_[-1] == pytest.approx(radii.mean())


@pytest.mark.parametrize("model", [skly.BackpropMLPRegressor, skly.LyapunovMLPRegressor])
def test_a_weight_gives_the_steps_of_repeated_rows(model, curved):
    (X, y), counts = curved, np.arange(400) % 4
    options = {"solver": "sgd", "batch_size": 999, "alpha": 1.0, "learning_rate_init": 0.1}
    model = model(max_iter=5, early_stopping=False, linear_base=False, random_state=0)
    weighted = model.set_params(**options).fit(X, y, counts).predict(X)
    repeated = model.fit(X.repeat(counts, axis=0), y.repeat(counts)).predict(X)
    assert_allclose(weighted, repeated, atol=1e-9)


def test_rows_without_weight_change_nothing(network, curved):
    X, y = curved
    model = network(max_iter=5, linear_base=False, random_state=0)
    spoiled = np.r_[y[:300], np.full(100, 1e6)]
    weighted = model.fit(X, spoiled, np.arange(400) < 300).predict(X)
    assert_allclose(weighted, model.fit(X[:300], y[:300]).predict(X))


@pytest.mark.parametrize("weights", [np.ones(80), 1.0 + np.arange(80) % 5])
def test_the_base_is_the_ridge_that_leaving_one_out_chooses(weights):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 12)).cumsum(axis=1)
    Y = np.c_[X[:, 3] + 0.01 * rng.normal(size=80), X[:, 0] + 4 * rng.normal(size=80)]
    scaled = StandardScaler().fit_transform(X, sample_weight=weights)
    penalties = np.logspace(-12, 2, 43) * np.linalg.norm(scaled * weights[:, None] ** 0.5, 2) ** 2
    chosen = RidgeCV(penalties, alpha_per_target=True).fit(scaled, Y, weights).alpha_
    # At a tiny penalty, an older RidgeCV's own coefficients lose digits.
    expected = Ridge(chosen).fit(scaled, Y, weights).predict(scaled)
    base = skly.BackpropMLPRegressor(max_iter=1).fit(X, Y, weights).base_
    assert_allclose(base.predict(X), expected, atol=1e-4)


@pytest.mark.parametrize("linear_base", [True, False])
@pytest.mark.parametrize(
    ("loss", "quantile", "share"), [("quantile", 0.9, 0.9), ("absolute_error", 0.9, 0.5)]
)
def test_a_quantile_leaves_its_share_of_rows_below(loss, quantile, share, linear_base):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 2))
    y = X[:, 0] + rng.exponential(size=3000)
    model = skly.BackpropMLPRegressor((8,), loss=loss, quantile=quantile, random_state=0)
    model.set_params(linear_base=linear_base).fit(X[:1500], y[:1500])
    assert (y < model.predict(X))[1500:].mean() == pytest.approx(share, abs=0.04)


@pytest.mark.parametrize("side", [-1, 1])
def test_the_policy_moves_to_the_rows_that_weigh_more(side):
    X, y = np.zeros((400, 1)), np.tile([-1.0, 1.0], 200)
    model = skly.DBNSGARegressor(scaling=None, linear_base=False, max_iter=60, random_state=0)
    model.set_params(early_stopping=False).fit(X, y, np.where(y == side, 20, 1))
    assert model.predict(X[:1])[0] == pytest.approx(side, abs=0.3)


@pytest.mark.parametrize("beta", [0.1, 2])
def test_each_output_is_rewarded_as_often_as_its_own_gaussian_miss_is_small(beta):
    X, noise = np.random.default_rng(0).normal(size=(2, 4000, 2))
    model = skly.DBNSGARegressor((), rbm_layer_sizes=(), beta=beta, scaling=None, random_state=0)
    rewards = model.partial_fit(X, noise * [1, 30]).reward_curve_
    assert rewards == pytest.approx([2 * chi2.cdf(beta, 1) - 1], abs=0.04)


def test_the_baseline_is_the_mean_reward_unless_given_and_gamma_counts(curved):
    def losses(**options):
        model = skly.DBNSGARegressor(beta=1.5, max_iter=3, random_state=0, **options)
        return model.fit(*curved).loss_curve_

    automatic = pytest.approx(losses())
    assert losses(baseline=2 * chi2.cdf(1.5, 1) - 1) == automatic
    assert losses(baseline=0) != automatic
    assert losses(gamma=0) != automatic


def test_a_small_beta_resists_outliers(curved):
    X, y = curved
    spoiled = y + 8 * (np.arange(400) % 10 == 0)
    errors = [
        skly.metrics.e1(y, model.set_params(linear_base=False).fit(X, spoiled).predict(X))
        for model in (
            skly.DBNSGARegressor(beta=0.05, random_state=0),
            skly.DBNBackpropRegressor(random_state=0),
        )
    ]
    assert errors[0] < errors[1] / 2


def test_exploration_narrows_as_the_error_falls():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 2))
    y = X[:, 0] + 0.02 * rng.normal(size=1000)
    model = skly.DBNSGARegressor(linear_base=False, random_state=0).fit(X, y)
    assert np.std(model.predict(X) - X[:, 0]) < 0.02
