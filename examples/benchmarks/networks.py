"""One training job, the same Adam steps in float32, as each library is quickest at it."""

import os
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from sklearn.neural_network import MLPRegressor

import skly

RATE = 1e-3
XLA_FLAGS = (
    "--xla_cpu_multi_thread_eigen=false "
    # Compiles a small loop as one kernel, which about doubles JAX's speed at a batch of one.
    "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=100000000"
)


@dataclass(frozen=True)
class Job:
    sizes: tuple[int, ...]  # inputs, hidden layers, outputs
    batch: int
    rows: int  # a whole number of batches
    epochs: int

    def __str__(self):
        return f"{'-'.join(map(str, self.sizes))}, {self.batch}"

    @property
    def flops(self):
        """Three products a layer, but the inputs need no gradient."""
        weights = [n_in * n_out for n_in, n_out in pairwise(self.sizes)]
        return 2 * (3 * sum(weights) - weights[0]) * self.rows * self.epochs

    def data(self):
        rng = np.random.default_rng(0)
        X = rng.normal(size=(self.rows, self.sizes[0]))
        Y = np.sin(X @ rng.normal(size=(self.sizes[0], self.sizes[-1])) / self.sizes[0] ** 0.5)
        return X.astype(np.float32), Y.astype(np.float32).squeeze()

    def settings(self):
        """Parameters that mean the same to skly and scikit-learn. Nothing stops early."""
        return {
            "hidden_layer_sizes": self.sizes[1:-1],
            "activation": "relu",
            "solver": "adam",
            "learning_rate": "constant",
            "learning_rate_init": RATE,
            "alpha": 0.0,
            "batch_size": self.batch,
            "max_iter": self.epochs,
            "n_iter_no_change": self.epochs,
            "tol": 0.0,
            "shuffle": True,
            "early_stopping": False,
            "random_state": 0,
        }

    def skly_network(self, kind=skly.BackpropMLPRegressor, **changes):
        return kind(**{**self.settings(), "linear_base": False, **changes})

    def sklearn_network(self):
        return MLPRegressor(**self.settings())


def fit_call(network, job):
    """The public `fit`, checked to run every epoch."""
    X, y = job.data()

    def fit():
        if network.fit(X, y).n_iter_ != job.epochs:
            raise RuntimeError(f"{network} ran {network.n_iter_} epochs, not {job.epochs}")

    return fit


def jax_call(job):
    """The whole fit as one compiled scan. NumPy shuffles, as it does so faster than JAX."""
    os.environ["XLA_FLAGS"] = XLA_FLAGS
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_cpu_enable_async_dispatch", False)
    X, Y, start = jax.device_put(_start(job))

    def loss(layers, x, y):
        for weights, bias in layers[:-1]:
            x = jax.nn.relu(x @ weights + bias)
        weights, bias = layers[-1]
        return jnp.mean((x @ weights + bias - y) ** 2) / 2

    @jax.jit
    def train(layers, X, Y, batches, rates):
        def step(state, inputs):
            (layers, means, squares), (rows, rate) = state, inputs
            x, y = (
                data.at[rows].get(mode="promise_in_bounds", wrap_negative_indices=False)
                for data in (X, Y)
            )
            gradients = jax.grad(loss)(layers, x, y)
            means = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, means, gradients)
            squares = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, squares, gradients)
            layers = jax.tree.map(
                lambda w, m, v: w - rate * m / (jnp.sqrt(v) + 1e-8), layers, means, squares
            )
            return (layers, means, squares), None

        zeros = jax.tree.map(jnp.zeros_like, layers)
        return jax.lax.scan(step, (layers, zeros, zeros), (batches, rates))[0][0]

    steps = np.arange(1, job.epochs * job.rows // job.batch + 1)
    rates = jnp.asarray(RATE * np.sqrt(1 - 0.999**steps) / (1 - 0.9**steps), jnp.float32)
    return lambda: jax.block_until_ready(train(start, X, Y, _batches(job).astype(np.int32), rates))


def torch_call(job):
    """A bare eager loop with the fused Adam: no modules and no data loader."""
    import torch
    from torch.nn.functional import mse_loss

    X, Y, start = _start(job)
    X, Y = torch.from_numpy(X), torch.from_numpy(Y)

    def train():
        layers = [[torch.tensor(array, requires_grad=True) for array in layer] for layer in start]
        adam = torch.optim.Adam([array for layer in layers for array in layer], RATE, fused=True)
        for rows in torch.from_numpy(_batches(job)):
            x = X[rows]
            for weights, bias in layers[:-1]:
                x = torch.addmm(bias, x, weights).relu_()
            weights, bias = layers[-1]
            adam.zero_grad()
            mse_loss(torch.addmm(bias, x, weights), Y[rows]).backward()
            adam.step()
        return layers

    return train


def _start(job):
    """The data, and Glorot's initial weights."""
    rng = np.random.default_rng(0)
    layers = []
    for n_in, n_out in pairwise(job.sizes):
        weights = rng.uniform(-1, 1, (n_in, n_out)) * (6 / (n_in + n_out)) ** 0.5
        layers.append((weights.astype(np.float32), np.zeros(n_out, np.float32)))
    X, y = job.data()
    return X, y.reshape(job.rows, -1), layers


def _batches(job):
    rng = np.random.default_rng(0)
    return np.array([rng.permutation(job.rows) for _ in range(job.epochs)]).reshape(-1, job.batch)
