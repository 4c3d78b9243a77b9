"""Watch a training run: record its curves, keep its best weights, and say when to stop."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skly._engine.samples import Samples
from skly._engine.trainer import Means, Trainer


class Stopping(NamedTuple):
    max_iter: int
    tol: float = 0.0
    """An epoch makes progress if it lowers the best energy by more than this share of it."""
    patience: float = math.inf
    """Epochs in a row that may pass without progress."""
    n_held: int = 0
    """So many last rows are not trained on. They judge progress and choose the weights."""
    error_margin: float | None = None


class Curves(NamedTuple):
    """A value per epoch."""

    energy: list[float]
    held_energy: list[float]
    watched: list[float]


@dataclass(eq=False)
class Monitor:
    trainer: Trainer
    samples: Samples
    stopping: Stopping
    verbose: bool = False

    def __post_init__(self) -> None:
        n_rows = self.samples.n_rows
        self.rows = np.arange(n_rows - self.stopping.n_held, dtype=np.int64)
        self._held = np.arange(len(self.rows), n_rows, dtype=np.int64)
        self.curves = Curves([], [], [])
        self.idle_epochs = 0
        self.within_margin = False
        # The weights at the start compete too, so training never makes the held rows worse.
        self._best_parameters = self.trainer.network.parameters.copy()
        self._best = self._held_energy() if self.stopping.n_held else math.inf

    @property
    def stalled(self) -> bool:
        return self.idle_epochs > self.stopping.patience

    def record(self, means: Means) -> None:
        judged = means.energy
        self.curves.energy.append(means.energy)
        self.curves.watched.append(means.watched)
        if self.stopping.n_held:
            judged = self._held_energy()
            self.curves.held_energy.append(judged)
        progress = judged < self._best * (1 - self.stopping.tol)
        self.idle_epochs = 0 if progress else self.idle_epochs + 1
        if judged < self._best:
            self._best = judged
            self._best_parameters[:] = self.trainer.network.parameters
        if self.stopping.error_margin is not None:
            self.within_margin = self._largest_error() <= self.stopping.error_margin
        if self.verbose:
            held = f", validation loss = {judged:.6g}" if self.stopping.n_held else ""
            print(f"Iteration {len(self.curves.energy)}, loss = {means.energy:.6g}{held}")

    def finish(self) -> Curves:
        if self.stopping.n_held and not self.within_margin:
            self.trainer.network.parameters[:] = self._best_parameters
        return self.curves

    def _held_energy(self) -> float:
        return self.trainer.evaluate(self.samples, self._held).energy

    def _largest_error(self) -> float:
        inputs, targets = (part.matrix[: len(self.rows)] for part in self.samples[:2])
        outputs = self.trainer.network.predict(inputs)[:, :: self.trainer.rule.outputs_per_target]
        return float(np.abs(outputs - targets).max())
