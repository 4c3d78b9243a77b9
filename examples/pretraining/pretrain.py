"""Make the shipped network again from a seed, on simulated series only.

python examples/pretraining/pretrain.py
"""

import argparse
from pathlib import Path

import numpy as np
from rich.progress import track
from simulation import simulate
from soap import Soap

from skly._engine import Network, Samples, Trainer, new_memory, rules
from skly.models.pretrained.features import describe
from skly.models.pretrained.samples import LEVELS, draw_views, jitter, targets_of
from skly.models.pretrained.slots import N_FEATURES
from skly.models.pretrained.weights import ACTIVATION, WEIGHTS_FILE, write_network

HIDDEN, ROWS, RATE, DECAY, BATCH = (192, 160, 128), 240_000_000, 2e-3, 0.02, 4096
# Batches are drawn from a pool, of which each round renews a part. A row is seen about three times.
POOL, ROWS_PER_ROUND, RENEWED = 4_000_000, 50 * BATCH, 70_000


def simulated_rows(rng, n_rows):
    """Features and targets from fresh series of mixed calendars."""
    features, targets = [], []
    while sum(map(len, targets)) < n_rows:
        periods, panel, steps, truths = simulate(rng, 1000)
        logged = draw_views(panel, periods, rng)
        seen = describe(panel, periods, steps, logged)
        wanted = targets_of(seen, truths, logged)
        features.append(seen.features[~np.isnan(wanted)])
        targets.append(wanted[~np.isnan(wanted)])
    return np.concatenate(features)[:n_rows], np.concatenate(targets)[:n_rows, None]


def descend(trainer, optimisers, samples, rate):
    """One step. A layer's biases count as one more row of its weights."""
    network = trainer.network
    means, _, flat = trainer.gradient(samples)
    gradient = Network(network.sizes, network.activation, network.output_activation, flat)
    layers = zip(network.coefs, network.intercepts, optimisers, strict=True)
    for layer, (weights, biases, optimiser) in enumerate(layers):
        both = np.vstack([gradient.coefs[layer], gradient.intercepts[layer]])
        step = rate * optimiser.direction(both)
        weights -= step[:-1] + rate * DECAY * weights
        biases -= step[-1]
    return means.energy


def pretrain(seed, n_rows=ROWS, hidden=HIDDEN):
    rng, simulation_rng = np.random.default_rng(seed).spawn(2)
    network = Network.zeros((N_FEATURES, *hidden, len(LEVELS)), ACTIVATION)
    network.randomize(rng, zero_output=True)
    trainer = Trainer(network, rules.pinball(LEVELS), new_memory(network, seed))
    optimisers = [Soap((len(weights) + 1, weights.shape[1])) for weights in network.coefs]
    size = min(POOL, n_rows)
    features, targets = np.empty((size, N_FEATURES), np.float32), np.empty((size, 1), np.float32)
    rounds, renewed, filled = max(n_rows // ROWS_PER_ROUND, 1), min(RENEWED, size), 0
    for done in track(range(rounds), "Pretraining"):
        for _ in range(1 if filled >= size else 2):
            places = np.arange(filled, filled + renewed) % size
            features[places], targets[places] = simulated_rows(simulation_rng, renewed)
            filled += renewed
        rate = RATE * min((done + 1) / 3, 1, 1.3 * (1 - (done + 0.5) / rounds))
        for rows in rng.integers(min(filled, size), size=(ROWS_PER_ROUND // BATCH, BATCH)):
            batch = features[rows]
            jitter(batch, rng)
            descend(trainer, optimisers, Samples.of(batch, targets[rows]), rate)
    return network


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rows", type=int, default=ROWS, help="how many rows to train on")
    parser.add_argument("--output", type=Path, default=WEIGHTS_FILE)
    options = parser.parse_args()
    write_network(pretrain(options.seed, options.rows), options.output)
