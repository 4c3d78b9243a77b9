"""Networks that learn a series' next change from its last few, where a linear model cannot.

They work on windows of values, a row each, scaled so that the changes have a spread near 1.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from skly._engine import Network, Samples, Trainer, new_memory, rules
from skly.data.arrays import Floats

_LAG_COUNTS = (4, 8, 16, 32)
WIDTH = max(_LAG_COUNTS) + 2  # the values that span the most changes, and the value after them
_LEAST_GAIN = 0.15  # of the linear model's squared error
_GLANCE, _STUDY = 60_000, 500_000  # the windows that a network sees
_HIDDEN, _BATCH, _RATE = (64, 32), 32, 5e-3
_PENALTY = 30.0  # times the noise's variance, so that exact dynamics are learnt closely


@dataclass(frozen=True)
class Dynamics:
    networks: tuple[Network, ...]
    n_lags: int
    level_spread: float
    largest_change: float

    @classmethod
    def learn(
        cls,
        windows: Floats,
        n_lags: int,
        noise: float,
        rng: np.random.Generator,
        n_networks: int = 1,
        draws: int = _STUDY,
    ) -> Self:
        """`noise` is the best guess so far at the root mean squared error one step ahead."""
        spread, changes = float(windows.std()), np.diff(windows[:, -2:])
        inputs = _inputs(windows[:, :-1], n_lags, spread)
        samples = Samples.of(inputs, changes, np.ones_like(changes))
        penalty = _PENALTY * noise**2 * _BATCH / len(windows)
        networks = tuple(_train(samples, n_lags, penalty, draws, rng) for _ in range(n_networks))
        return cls(networks, n_lags, spread, float(np.abs(changes).max()))

    def predict(self, windows: Floats) -> Floats:
        """The value that follows each window, which runs along the last axis."""
        inputs = _inputs(windows, self.n_lags, self.level_spread).reshape(-1, self.n_lags + 1)
        changes = sum(network.predict(inputs) for network in self.networks) / len(self.networks)
        changes = np.clip(changes, -self.largest_change, self.largest_change)
        return np.asarray(windows[..., -1] + changes.reshape(windows.shape[:-1]))

    def errors(self, windows: Floats) -> Floats:
        """How far the last value of each window lies above its forecast."""
        return windows[..., -1] - self.predict(windows[..., :-1])

    def noise(self, windows: Floats) -> float:
        return math.sqrt(np.mean(self.errors(windows) ** 2))


def find_dynamics(taught: Floats, held: Floats, rng: np.random.Generator) -> Dynamics | None:
    """A network with the best count of lags, if it clearly beats a linear model on `held`."""
    linear = _linear_noise(taught, held)
    glances = [Dynamics.learn(taught, n, linear, rng, draws=_GLANCE) for n in _LAG_COUNTS]
    best = min(glances, key=lambda dynamics: dynamics.noise(held))
    noise = best.noise(held)
    if noise**2 >= (1 - _LEAST_GAIN) * linear**2:
        return None
    return Dynamics.learn(taught, best.n_lags, noise, rng)


def _inputs(windows: Floats, n_lags: int, level_spread: float) -> NDArray[np.float32]:
    changes, level = np.diff(windows[..., -n_lags - 1 :]), windows[..., -1:] / level_spread
    return np.concatenate([changes, level], axis=-1, dtype=np.float32)


def _train(
    samples: Samples, n_lags: int, penalty: float, draws: int, rng: np.random.Generator
) -> Network:
    network = Network.zeros((n_lags + 1, *_HIDDEN, 1)).randomize(rng, zero_output=True)
    memory, rows = new_memory(network, int(rng.integers(2**63))), np.arange(samples.n_rows)
    trainer = Trainer(network, rules.squared_error(), memory, alpha=penalty, batch_size=_BATCH)
    for progress in np.linspace(0, 1, -(-draws // len(rows)), endpoint=False):
        trainer.learning_rate = _RATE * (1 + math.cos(math.pi * progress)) / 2
        trainer.shuffle(rows)
        trainer.train(samples, rows)
    return network


def _linear_noise(taught: Floats, held: Floats) -> float:
    known, new = (
        np.pad(windows, [(0, 0), (1, 0)], constant_values=1) for windows in (taught, held)
    )
    weights = np.linalg.lstsq(known[:, :-1], known[:, -1])[0]
    return math.sqrt(np.mean((new[:, :-1] @ weights - new[:, -1]) ** 2))
