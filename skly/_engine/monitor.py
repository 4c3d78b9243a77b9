"""Watch a training run: record its curves, keep its best weights, and say when to stop."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skly._engine.samples import Samples
from skly._engine.trainer import Means, Trainer

_STRETCHES = 4


class Stopping(NamedTuple):
    max_iter: int
    tol: float = 0.0
    """An epoch makes progress if it lowers the best energy by more than this share of it."""
    patience: float = math.inf
    """Epochs in a row that may pass without progress."""
    n_held: int = 0
    """So many last rows are not trained on. They judge progress and choose the weights."""
    error_margin: float | None = None
    least_gain: float | None = None
    """If given, the starting weights stay unless training lowers the held energy by this share."""

    def training_rows(self, samples: Samples) -> NDArray[np.int64]:
        return np.arange(samples.n_rows - self.n_held, dtype=np.int64)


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
        self.rows = self.stopping.training_rows(self.samples)
        held = np.arange(len(self.rows), self.samples.n_rows, dtype=np.int64)
        self._stretches = np.array_split(held, min(_STRETCHES, len(held))) if len(held) else []
        self.curves = Curves([], [], [])
        self.idle_epochs = 0
        self.within_margin = False
        self._best_parameters = self.trainer.network.parameters.copy()
        self._best = self._to_beat = math.inf
        if self.stopping.n_held and self.stopping.least_gain is not None:
            self._best = self._held_energy()
            self._to_beat = self._best * (1 - self.stopping.least_gain)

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
        self._best = min(self._best, judged)
        if judged < self._to_beat:
            self._to_beat = judged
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
        """The geometric mean over a few stretches, so that one wild event cannot decide alone."""
        energies = [self.trainer.evaluate(self.samples, rows).energy for rows in self._stretches]
        floor = 1e-4 * sum(energies)  # nor can one stretch without error
        return float(math.prod((energy + floor) ** (1 / len(energies)) for energy in energies))

    def _largest_error(self) -> float:
        inputs, targets = (part.matrix[: len(self.rows)] for part in self.samples[:2])
        outputs = self.trainer.network.predict(inputs)[:, :: self.trainer.rule.outputs_per_target]
        return float(np.abs(outputs - targets).max())
