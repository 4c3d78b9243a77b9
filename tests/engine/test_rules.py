"""Each learning rule against its definition."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize_scalar
from scipy.stats import norm

from skly._engine import RADIUS, Network, Policy, Samples, Trainer, draws, new_memory, rules
from skly._engine.compiling import compiled

NU, K, QUANTILES = 0.6, 1.5, np.array([0.1, 0.5, 0.8])
BETA, BASELINE, FLOOR, MEMORY = 1.1, 0.2, 0.3, 10.0


def squared_energy(outputs, Y, radius):
    return ((outputs - Y) ** 2).sum(axis=1) / 2


def pinball_energy(outputs, Y, radius):
    misses = Y[:, :, None] - outputs.reshape(*Y.shape, -1)
    return 2 * np.maximum(QUANTILES * misses, (QUANTILES - 1) * misses).sum(axis=(1, 2))


def shared_energy(outputs, Y, radius):
    return NU * radius + K / 2 * (np.maximum(np.abs(outputs - Y) - radius, 0) ** 2).sum(axis=-1)


def window_energy(outputs, Y, radius):
    def least(row, wanted):
        def energy(radius):
            return shared_energy(row, wanted, radius)

        found = minimize_scalar(energy, bounds=(0, 20), options={"xatol": 1e-10})
        return min(found.fun, energy(0))

    return np.array([least(*pair) for pair in zip(outputs, Y, strict=True)])


ENERGIES = {
    "squared": (rules.squared_error(), squared_energy),
    "pinball": (rules.pinball(QUANTILES), pinball_energy),
    "shared": (rules.lyapunov(NU, K, shared=True), shared_energy),
    "window": (rules.lyapunov(NU, K, shared=False), window_energy),
}
each_energy = pytest.mark.parametrize(("rule", "energy"), ENERGIES.values(), ids=ENERGIES)


def problem(rule, n_targets, n_rows=12, **options):
    rng = np.random.default_rng(1)
    sizes = (3, 5, n_targets * rule.outputs_per_target)
    network = Network.zeros(sizes, "tanh", dtype=np.float64).randomize(rng)
    network.parameters[RADIUS] = 0.4
    X, Y = rng.normal(size=(n_rows, 3)), rng.normal(size=(n_rows, n_targets))
    return Trainer(network, rule, new_memory(network, 7), **options), X, Y


def samples(X, Y, weights=None):
    return Samples.of(X, Y, weights, np.float64)


@each_energy
@pytest.mark.parametrize("n_targets", [1, 6])
def test_gradient_is_the_finite_difference(rule, energy, n_targets):
    trainer, X, Y = problem(rule, n_targets, alpha=0.3)
    network, rng = trainer.network, np.random.default_rng(2)

    def objective(change):
        moved = replace(network, parameters=network.parameters + change)
        penalty = 0.3 / 2 * sum((W**2).sum() for W in moved.coefs) / len(X)
        return energy(moved.predict(X), Y, moved.parameters[RADIUS]).mean() + penalty

    means, penalty, gradient = trainer.gradient(samples(X, Y))

    assert means.energy + penalty == pytest.approx(objective(0))
    for _ in range(4):
        change = 1e-5 * rng.normal(size=len(gradient)) * (network.parameters != 0)
        difference = (objective(change) - objective(-change)) / 2
        assert gradient @ change == pytest.approx(difference, rel=1e-4)


@each_energy
def test_a_weight_gives_the_gradient_of_repeated_rows(rule, energy):
    trainer, X, Y = problem(rule, 3)
    counts = np.arange(len(X)) % 4
    weighted = trainer.gradient(samples(X, Y, counts[:, None] / counts.mean()))[2]
    repeated = trainer.gradient(samples(X.repeat(counts, axis=0), Y.repeat(counts, axis=0)))[2]
    assert_allclose(weighted, repeated, atol=1e-12)


@each_energy
def test_a_missing_target_is_left_out(rule, energy):
    trainer, X, Y = problem(rule, 3)
    Y[:, 0] = np.nan
    outputs = trainer.network.predict(X)[:, rule.outputs_per_target :]
    means, _, gradient = trainer.gradient(samples(X, Y))
    assert means.energy == pytest.approx(energy(outputs, Y[:, 1:], 0.4).mean())
    assert np.isfinite(gradient).all()


def test_the_shared_radius_stays_at_or_above_zero():
    rule = rules.lyapunov(nu=100, k=1, shared=True)
    trainer, X, Y = problem(rule, 1, solver="sgd", learning_rate=0.1)
    trainer.train(samples(X, Y))
    assert trainer.network.parameters[RADIUS] == 0


@compiled
def normal_draws(stream, count, per_call):
    z = np.empty((count, per_call))
    for row in z:
        draws.stratified_normals(stream, row, per_call)
    return z


@pytest.mark.parametrize("per_call", [1, 2, 3, 8])
def test_draws_are_standard_normal(per_call):
    z = normal_draws(draws.new_stream(0), 100_000, per_call)[:, -1]
    assert_allclose([z.mean(), z.std(), (z[1:] * z[:-1]).mean()], [0, 1, 0], atol=0.01)
    assert (z > 1.96).mean() == pytest.approx(0.025, abs=0.002)


def transcribed_ascent(network, X, y, gamma, rate, batch_size):
    """The paper's recursion, row by row, with the weights held still within a batch."""
    weights = [array.copy() for array in network.coefs + network.intercepts]
    trace, change = [0 * w for w in weights], [0 * w for w in weights]
    mse = mu_mse = 0.0
    for t, z in enumerate(normal_draws(draws.new_stream(7), len(X), 1)[:, 0]):
        W1, W2, b1, b2 = weights
        hidden = np.tanh(X[t] @ W1 + b1)
        mu, s = hidden @ W2 + b2
        mu_mse += ((y[t] - mu) ** 2 - mu_mse) / min(t + 1, MEMORY)
        sigma = np.hypot(s, FLOOR * mu_mse**0.5)
        a = mu + sigma * z
        mse += ((y[t] - a) ** 2 - mse) / min(t + 1, MEMORY)
        reward = 1 if (y[t] - a) ** 2 <= BETA * mse else -1
        top = np.array([(a - mu) / sigma**2, ((a - mu) ** 2 - sigma**2) / sigma**3 * s / sigma])
        below = (W2 @ top) * (1 - hidden**2)
        eligibility = [np.outer(X[t], below), np.outer(hidden, top), below, top]
        trace = [e + gamma * D for e, D in zip(eligibility, trace, strict=True)]
        change = [c + (reward - BASELINE) * D for c, D in zip(change, trace, strict=True)]
        if (t + 1) % batch_size == 0:
            weights = [w + rate * c / batch_size for w, c in zip(weights, change, strict=True)]
            change = [0 * w for w in weights]
    return weights


@pytest.mark.parametrize("gamma", [0, 0.08, 0.9])
@pytest.mark.parametrize("batch_size", [1, 5, 50])
def test_gradient_ascent_is_the_papers_recursion(gamma, batch_size):
    rule = Policy(
        floor_share=FLOOR, beta=BETA, gamma=float(gamma), baseline=BASELINE, window=MEMORY
    )
    options = {"solver": "sgd", "learning_rate": 0.003, "batch_size": batch_size}
    trainer, X, Y = problem(rule, 1, n_rows=150, **options)
    network = trainer.network
    expected = transcribed_ascent(network, X, Y[:, 0], gamma, 0.003, batch_size)

    trainer.train(samples(X[:50], Y[:50]))  # the trace outlives a call
    trainer.train(samples(X[50:], Y[50:]))

    for ours, theirs in zip(network.coefs + network.intercepts, expected, strict=True):
        assert_allclose(ours, theirs, atol=1e-8)


@pytest.mark.parametrize(
    "rule", [ENERGIES["shared"][0], Policy(4, floor_share=0.1, beta=1.0, gamma=0.5)]
)
def test_evaluating_changes_nothing(rule):
    (plain, X, Y), (watched, *_) = problem(rule, 1), problem(rule, 1)
    for _ in range(2):
        watched.evaluate(samples(X, Y))
        watched.train(samples(X, Y))
        plain.train(samples(X, Y))
    assert_array_equal(watched.network.parameters, plain.network.parameters)


@pytest.mark.parametrize("n_targets", [1, 3])
def test_a_callers_reward_gives_the_gradient_of_its_expectation(n_targets):
    policy = Policy(n_guesses=4000, least_sigma=0.4)
    trainer, X, Y = problem(policy, n_targets, n_rows=150)  # more than one block
    trainer.reward = lambda rows, guesses: np.abs(guesses - Y[rows, :, None]) <= 0.5
    network, rng = trainer.network, np.random.default_rng(2)

    def miss(change):
        outputs = replace(network, parameters=network.parameters + change).predict(X)
        guesses = norm(outputs[:, ::2], np.hypot(outputs[:, 1::2], 0.4))
        return -(guesses.cdf(Y + 0.5) - guesses.cdf(Y - 0.5)).sum(axis=1).mean()

    means, _, gradient = trainer.gradient(samples(X, Y))

    assert means.energy == pytest.approx(miss(0), rel=1e-2)
    for _ in range(4):
        change = 1e-5 * rng.normal(size=len(gradient)) * (network.parameters != 0)
        assert gradient @ change == pytest.approx((miss(change) - miss(-change)) / 2, abs=2e-8)
