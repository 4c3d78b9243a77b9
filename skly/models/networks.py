"""Networks that learn every step's quantiles under the pinball loss."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from skly._engine import Network, Samples, Trainer, new_memory, rules
from skly.data.arrays import Floats
from skly.models.lags import Lessons
from skly.models.quantiles import GRID, NORMAL_SCORES
from skly.models.windows import Singles

_RATE, _RATE_CHANGES = 5e-3, 16


@dataclass(frozen=True)
class Committee:
    """Networks of one shape whose outputs are averaged. Learning again goes on from them."""

    hidden: tuple[int, ...]
    draws: int
    """How many windows a network sees each time it learns."""
    batch_size: int
    alpha: float
    seed: int
    size: int = 1
    """How many networks there are in the end. The first time, which may be a trial, one learns."""
    networks: tuple[Network, ...] = ()

    def learn(self, lessons: Lessons) -> Self:
        rng = np.random.default_rng([self.seed, len(self.networks)])
        # Where all windows fit in memory, one draw serves the whole training.
        parts = 1 if lessons.available <= lessons.capacity else -(-self.draws // lessons.capacity)
        trainers: list[Trainer] = []
        for part in range(parts):
            draw = lessons.draw(self.draws // parts, rng)
            weights = draw.weights / max(draw.weights.mean(), 1e-9) / draw.targets.shape[1]
            samples = Samples.of(draw.inputs, draw.targets, weights[:, None])
            trainers = trainers or self._trainers(draw.inputs.shape[1], draw.targets.shape[1], rng)
            batches = -(-len(draw.rows) // self.batch_size)
            stride = self.batch_size * -(-batches // _RATE_CHANGES)
            for trainer in trainers:
                for first in range(0, len(draw.rows), stride):
                    progress = (part + first / len(draw.rows)) / parts
                    trainer.learning_rate = _RATE * (1 + math.cos(math.pi * progress)) / 2
                    trainer.train(samples, draw.rows[first : first + stride])
                trainer.shuffle(draw.rows)
        return replace(self, networks=tuple(trainer.network for trainer in trainers))

    def predict(self, inputs: Singles) -> Floats:
        total = sum(network.predict(inputs).astype(np.float64) for network in self.networks)
        return np.sort(np.reshape(total, (len(inputs), -1, len(GRID))) / len(self.networks))

    def _trainers(self, inputs: int, steps: int, rng: np.random.Generator) -> list[Trainer]:
        networks = [network.copy() for network in self.networks]
        while len(networks) < (self.size if self.networks else 1):
            network = Network.zeros((inputs, *self.hidden, steps * len(GRID)))
            network.randomize(rng, zero_output=True)
            network.intercepts[-1][:] = np.tile(NORMAL_SCORES, steps) / 2
            networks.append(network)
        rule, alpha = rules.pinball(GRID), self.alpha * self.batch_size
        return [
            Trainer(network, rule, new_memory(network, 0), alpha=alpha, batch_size=self.batch_size)
            for network in networks
        ]
