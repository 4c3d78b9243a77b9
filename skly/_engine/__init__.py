"""Compiled training: arrays in, arrays out.

>>> import numpy as np
>>> rng = np.random.default_rng(0)
>>> X = rng.normal(size=(512, 3))
>>> network = Network.zeros((3, 16, 1)).randomize(rng)
>>> trainer = Trainer(network, rules.squared_error(), new_memory(network, seed=0), batch_size=8)
>>> samples = Samples.of(X, np.abs(X[:, :1]))
>>> energies = [trainer.train(samples).energy for _ in range(50)]
>>> energies[-1] < energies[0] / 50
True
"""

from skly._engine import rules
from skly._engine.activations import ACTIVATIONS
from skly._engine.layout import RADIUS
from skly._engine.loop import Memory
from skly._engine.network import Network
from skly._engine.policy import Policy
from skly._engine.rules import Rule
from skly._engine.samples import Samples
from skly._engine.trainer import Means, Trainer, new_memory

__all__ = [
    "ACTIVATIONS",
    "RADIUS",
    "Means",
    "Memory",
    "Network",
    "Policy",
    "Rule",
    "Samples",
    "Trainer",
    "new_memory",
    "rules",
]
