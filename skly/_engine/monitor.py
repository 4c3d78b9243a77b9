"""Watch a training run: record its curves, keep its best weights, and say when to stop."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skly._engine.network import Network
from skly._engine.samples import Samples
from skly._engine.trainer import Means, Trainer

_VALIDATION_BLOCKS = 4


class Stopping(NamedTuple):
    max_iter: int
    tol: float = 0.0
    """An epoch makes progress if it lowers the best energy by more than this share of it."""
    patience: float = math.inf
    """Epochs in a row that may pass without progress."""
    n_validation: int = 0
    """So many last rows are not trained on. They judge progress and choose the weights."""
    error_margin: float | None = None
    min_gain: float | None = None
    """If given, the first weights stay unless the validation energy falls by this share."""
    unit: float | None = None
    """If given, `tol` and `min_gain` are shares of this, and energies may be negative."""
    averaging: float = 0.0
    """The decay of a moving average of the epochs' weights, which is validated in their place."""

    def lowered(self, energy: float, share: float) -> float:
        return energy * (1 - share) if self.unit is None else energy - share * self.unit

    def with_gain_times(self, factor: float) -> "Stopping":
        return self._replace(min_gain=self.min_gain and factor * self.min_gain)

    def is_within_margin(self, network: Network, samples: Samples) -> bool:
        if self.error_margin is None:
            return False
        inputs, targets = (
            part.matrix[: samples.n_rows - self.n_validation] for part in samples[:2]
        )
        outputs = network.predict(inputs)[:, :: network.sizes[-1] // targets.shape[1]]
        return bool(np.abs(outputs - targets).max() <= self.error_margin)

    def training_rows(self, samples: Samples) -> NDArray[np.int64]:
        return np.arange(samples.n_rows - self.n_validation, dtype=np.int64)

    def validation_rows(self, samples: Samples) -> NDArray[np.int64]:
        return np.arange(samples.n_rows - self.n_validation, samples.n_rows, dtype=np.int64)


class Curves(NamedTuple):
    """A value per epoch."""

    energy: list[float]
    validation_energy: list[float]
    statistic: list[float]

    def followed_by(self, later: "Curves") -> "Curves":
        return Curves(*(first + second for first, second in zip(self, later, strict=True)))


@dataclass(eq=False)
class Monitor:
    trainer: Trainer
    samples: Samples
    stopping: Stopping
    verbose: bool = False

    def __post_init__(self) -> None:
        self.rows = self.stopping.training_rows(self.samples)
        held = self.stopping.validation_rows(self.samples)
        n_blocks = min(_VALIDATION_BLOCKS, len(held)) if self.stopping.unit is None else 1
        self._validation_blocks = np.array_split(held, n_blocks or 1)
        self.curves = Curves([], [], [])
        self.epochs_without_progress = 0
        self.within_margin = False
        self._best_parameters = self.trainer.network.parameters.copy()
        self._average = self._best_parameters.copy()
        self._best = self._to_beat = math.inf
        if self.stopping.n_validation and self.stopping.min_gain is not None:
            self._best = self._validation_energy()
            self._to_beat = self.stopping.lowered(self._best, self.stopping.min_gain)

    @property
    def stalled(self) -> bool:
        return self.epochs_without_progress > self.stopping.patience

    def record(self, means: Means) -> None:
        judged, candidate = means.energy, self.trainer.network.parameters
        self.curves.energy.append(means.energy)
        self.curves.statistic.append(means.statistic)
        if self.stopping.n_validation:
            if decay := self.stopping.averaging:
                candidate = self._average = decay * self._average + (1 - decay) * candidate
            judged = self._validation_energy_of(candidate)
            self.curves.validation_energy.append(judged)
        progress = judged < self.stopping.lowered(self._best, self.stopping.tol)
        self.epochs_without_progress = 0 if progress else self.epochs_without_progress + 1
        self._best = min(self._best, judged)
        if judged < self._to_beat:
            self._to_beat = judged
            self._best_parameters[:] = candidate
        self.within_margin = self.stopping.is_within_margin(self.trainer.network, self.samples)
        if self.verbose:
            held = f", validation loss = {judged:.6g}" if self.stopping.n_validation else ""
            print(f"Iteration {len(self.curves.energy)}, loss = {means.energy:.6g}{held}")

    def finish(self) -> Curves:
        if self.stopping.n_validation and not self.within_margin:
            self.trainer.network.parameters[:] = self._best_parameters
        return self.curves

    def _validation_energy_of(self, candidate: NDArray[Any]) -> float:
        parameters = self.trainer.network.parameters
        if candidate is parameters:
            return self._validation_energy()
        trained, parameters[:] = parameters.copy(), candidate
        energy = self._validation_energy()
        parameters[:] = trained
        return energy

    def _validation_energy(self) -> float:
        """The geometric mean over a few blocks, so that one wild event cannot decide alone."""
        energies = [
            self.trainer.evaluate(self.samples, rows).energy for rows in self._validation_blocks
        ]
        if len(energies) == 1:
            return energies[0]
        floor = 1e-4 * sum(energies)  # nor can one block without error
        return float(math.prod((energy + floor) ** (1 / len(energies)) for energy in energies))
