"""The passes and the optimisers against plain NumPy."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.neural_network import MLPRegressor

from skly._engine import ACTIVATIONS, Network, Samples, Trainer, new_memory, rules

FUNCTIONS = {
    "identity": lambda z: z,
    "relu": lambda z: np.maximum(z, 0),
    "tanh": np.tanh,
    "logistic": expit,
}
SLOPES = {
    "identity": np.ones_like,
    "relu": lambda h: 1.0 * (h > 0),
    "tanh": lambda h: 1 - h**2,
    "logistic": lambda h: h * (1 - h),
}


def numpy_passes(network, X, Y):
    names = [network.activation] * (len(network.sizes) - 2) + [network.output_activation]
    units = [X]
    for name, W, b in zip(names, network.coefs, network.intercepts, strict=True):
        units.append(FUNCTIONS[name](units[-1] @ W + b))
    delta, by_weights, by_biases = (units[-1] - Y) / len(X), [], []
    for layer in reversed(range(len(names))):
        delta = delta * SLOPES[names[layer]](units[layer + 1])
        by_weights.insert(0, units[layer].T @ delta)
        by_biases.insert(0, delta.sum(axis=0))
        delta = delta @ network.coefs[layer].T
    return units[-1], by_weights + by_biases


def trainer_of(network, **options):
    return Trainer(network, rules.squared_error(), new_memory(network, 0), **options)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-9), (np.float32, 1e-4)])
@given(
    sizes=st.lists(st.sampled_from([1, 2, 4, 5, 16, 17, 33, 50, 70, 130]), min_size=2, max_size=5),
    n_rows=st.sampled_from([1, 3, 6, 33, 301]),
    activation=st.sampled_from(ACTIVATIONS),
    output_activation=st.sampled_from(ACTIVATIONS),
)
@example(sizes=[20, 17, 100, 1], n_rows=33, activation="relu", output_activation="identity")
def test_outputs_and_gradients(dtype, tolerance, sizes, n_rows, activation, output_activation):
    rng = np.random.default_rng(0)
    network = Network.zeros(sizes, activation, output_activation, dtype).randomize(rng)
    X, Y = rng.normal(size=(n_rows, sizes[0])), rng.normal(size=(n_rows, sizes[-1]))
    outputs, gradients = numpy_passes(network, X, Y)
    expected = Network.zeros(sizes, dtype=dtype)
    for view, gradient in zip(expected.coefs + expected.intercepts, gradients, strict=True):
        view[:] = gradient

    *_, gradient = trainer_of(network).gradient(Samples.of(X, Y, dtype=dtype))

    assert_allclose(network.predict(X), outputs, atol=tolerance)
    assert_allclose(gradient, expected.parameters, atol=tolerance)  # the padding included


@pytest.mark.parametrize("name", ["tanh", "logistic"])
def test_activations_hold_over_the_whole_line(name):
    network = Network.zeros((1, 1), output_activation=name, dtype=np.float64)
    network.coefs[0][:] = 1
    z = np.r_[np.linspace(-50, 50, 10_001), -1e300, 1e300, np.nan][:, None]
    assert_allclose(network.predict(z), FUNCTIONS[name](z), rtol=0, atol=1e-12)


def test_a_prediction_does_not_depend_on_the_other_rows():
    rng = np.random.default_rng(0)
    network, X = Network.zeros((9, 70, 33, 2)).randomize(rng), rng.normal(size=(131, 9))
    assert_array_equal(network.predict(X), np.vstack([network.predict(x[None]) for x in X]))


@pytest.mark.parametrize("solver", ["adam", "sgd"])
def test_steps_are_those_of_scikit_learn(solver):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(250, 5)), rng.normal(size=250)
    options = {"solver": solver, "alpha": 0.5, "batch_size": 100, "momentum": 0.8}
    peer = MLPRegressor(hidden_layer_sizes=(7,), shuffle=False, nesterovs_momentum=False, **options)
    peer.set_params(random_state=0, learning_rate_init=0.01).partial_fit(X, y)
    del peer._optimizer  # start both without momentum
    network = Network.zeros((5, 7, 1), dtype=np.float64)
    ours, theirs = network.coefs + network.intercepts, peer.coefs_ + peer.intercepts_
    for view, values in zip(ours, theirs, strict=True):
        view[:] = values
    trainer = trainer_of(network, learning_rate=0.01, **options)

    for _ in range(3):
        peer.partial_fit(X, y)
        trainer.train(Samples.of(X, y[:, None], dtype=np.float64))

    assert_allclose(network.predict(X)[:, 0], peer.predict(X), atol=1e-9)


def test_windows_are_read_from_a_flat_buffer_by_offset():
    rng = np.random.default_rng(0)
    series, offsets = rng.normal(size=100).astype(np.float32), rng.permutation(90)[:40]
    windows = sliding_window_view(series, 8)
    views = Samples.of(windows[:, :6], windows[:, 6:])
    copies = Samples.of(windows[offsets, :6], windows[offsets, 6:])
    trainer = trainer_of(Network.zeros((6, 9, 2)).randomize(rng))

    assert np.shares_memory(views.inputs.buffer, series)
    assert_array_equal(trainer.gradient(views, offsets)[2], trainer.gradient(copies)[2])


def test_a_batch_may_span_compiled_calls(monkeypatch):
    def trained():
        rng = np.random.default_rng(0)
        network = Network.zeros((3, 9, 2), dtype=np.float64).randomize(rng)
        samples = Samples.of(rng.normal(size=(95, 3)), rng.normal(size=(95, 2)), dtype=np.float64)
        trainer_of(network, batch_size=40).train(samples)
        return network.parameters

    whole = trained()
    monkeypatch.setattr(Network, "rows_per_call", 25)
    assert_allclose(trained(), whole, atol=1e-12)


def test_shuffling_reaches_every_order_equally_often():
    trainer, counts = trainer_of(Network.zeros((1, 1))), {}
    for _ in range(6000):
        trainer.shuffle(rows := np.arange(3))
        counts[tuple(rows)] = counts.get(tuple(rows), 0) + 1
    assert len(counts) == 6
    assert all(900 < count < 1100 for count in counts.values())


def test_shapes_that_do_not_fit_never_reach_a_kernel():
    network = Network.zeros((3, 2))
    with pytest.raises(ValueError, match="3 inputs"):
        network.predict(np.zeros((1, 4)))
    with pytest.raises(ValueError, match="do not fit"):
        trainer_of(network).train(Samples.of(np.zeros((1, 3)), np.zeros((1, 1))))
    with pytest.raises(ValueError, match="do not fit"):
        Network((300, 2), "relu", "identity", network.parameters).predict(np.zeros((1, 300)))


def test_gated_layers_against_numpy_and_finite_differences():
    rng = np.random.default_rng(0)
    network = Network.zeros((5, 64, 32, 3), "gated", dtype=np.float64).randomize(rng)
    X, Y = rng.normal(size=(41, 5)), rng.normal(size=(41, 3))

    def outputs(of):
        units = X
        for W, b in zip(of.coefs[:-1], of.intercepts[:-1], strict=True):
            linear, gates = np.split(units @ W + b, 2, axis=1)
            units = np.hstack([linear * expit(gates), expit(gates)])
        return units @ of.coefs[-1] + of.intercepts[-1]

    def energy(shift):
        moved = network.copy()
        moved.parameters[:] += shift
        return ((outputs(moved) - Y) ** 2).sum() / 2 / len(X)

    *_, gradient = trainer_of(network).gradient(Samples.of(X, Y, dtype=np.float64))
    assert_allclose(network.predict(X), outputs(network), atol=1e-10)
    for shift in rng.normal(0, 1e-6, (5, len(gradient))):
        assert gradient @ shift == pytest.approx((energy(shift) - energy(-shift)) / 2, rel=1e-5)
    with pytest.raises(ValueError, match="multiples of 32"):
        Network.zeros((5, 48, 3), "gated")
