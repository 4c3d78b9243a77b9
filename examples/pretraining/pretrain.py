"""Make the shipped network again from a seed, on simulated series only.

python examples/pretraining/pretrain.py
"""

import argparse
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from rich.progress import track
from simulation import simulate

from skly._engine import Network, Trainer, new_memory, rules
from skly.models.pretrained.features import N_FEATURES, context_length
from skly.models.pretrained.lessons import joined, lesson
from skly.models.pretrained.weights import WEIGHTS_FILE, write_network
from skly.models.quantiles import GRID

HIDDEN, ROWS, RATE, BATCH = (256, 192, 192), 120_000_000, 1.5e-3, 512
ROWS_PER_ROUND = 200_000


def simulated_rows(rng, n_rows):
    """Fresh series of mixed calendars, with a few future steps of each."""
    lessons = []
    while sum(len(targets) for _, targets in lessons) < n_rows:
        seasons, pasts, futures = simulate(rng, 64)
        pasts = pasts[:, -context_length(seasons) :]
        draws = rng.random((len(pasts), 6 if pasts.shape[1] < 400 else 12))
        steps = 1 + (futures.shape[1] * draws**1.3).astype(np.int64)
        truths = np.take_along_axis(futures, steps - 1, axis=1)
        lessons.append(lesson(pasts, seasons, steps, truths, rng))
    return joined(lessons)


def pretrain(seed, n_rows=ROWS, hidden=HIDDEN):
    rng, simulation_rng = np.random.default_rng(seed).spawn(2)
    network = Network.zeros((N_FEATURES, *hidden, len(GRID))).randomize(rng, zero_output=True)
    trainer = Trainer(network, rules.pinball(GRID), new_memory(network, seed), batch_size=BATCH)
    size = min(ROWS_PER_ROUND, n_rows)
    rounds = n_rows // size
    with ThreadPoolExecutor(1) as simulator:  # simulates the next round while this one trains
        coming = simulator.submit(simulated_rows, simulation_rng, size)
        for done in track(range(rounds), "Pretraining"):
            samples, coming = (
                coming.result(),
                simulator.submit(simulated_rows, simulation_rng, size),
            )
            trainer.learning_rate = RATE * min(1, 1.5 * (1 - (done + 0.5) / rounds)) ** 1.5
            trainer.train(samples, rng.permutation(samples.n_rows))
    return network


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rows", type=int, default=ROWS, help="how many rows to train on")
    parser.add_argument("--output", type=Path, default=WEIGHTS_FILE)
    options = parser.parse_args()
    write_network(pretrain(options.seed, options.rows), options.output)
