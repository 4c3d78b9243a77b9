"""Training by Adam or SGD, epoch after epoch, with a way back from divergence."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skly._engine.loop import Memory
from skly._engine.matrices import aligned_zeros
from skly._engine.monitor import Curves, Monitor, Stopping
from skly._engine.network import Network
from skly._engine.policy import Policy
from skly._engine.samples import Samples, Strided
from skly._engine.steps import CAUTIOUS_RATE, RateSchedule
from skly._engine.trainer import Trainer

# Energies as multiples of the untrained network's. A run may pass through a bad patch, but must
# not end in one.
_WORST_ON_THE_WAY, _WORST_AT_THE_END = 5.0, 1.5
_ATTEMPTS = 12
_DEAD_SHARE = 0.01  # of the targets' range
_ROWS_PROBED = 256


class TrainingState(NamedTuple):
    """What a later call needs, beside the network, to go on where this one stopped."""

    memory: Memory
    schedule: RateSchedule
    untrained_energy: float = 0.0


class EpochOptions(NamedTuple):
    schedule: str = "constant"
    shuffle: bool = True
    verbose: bool = False


class Outcome(NamedTuple):
    curves: Curves
    state: TrainingState
    lowered_rate: float | None
    """The rate that training fell back to, if the one that it began with diverged."""


def train_epochs(
    trainer: Trainer,
    samples: Samples,
    stopping: Stopping,
    options: EpochOptions,
    state: TrainingState,
) -> Outcome:
    """Train the network in place. A run that diverges begins again at a lower rate."""
    rate, first_schedule, lowered_rate = trainer.learning_rate, state.schedule, None
    trainer.memory = _copy(state.memory)
    energy = trainer.evaluate(samples, stopping.training_rows(samples)).energy
    untrained = state.untrained_energy or energy
    if energy == 0 and stopping.unit is None:  # a rule that explores could only do harm
        return Outcome(Curves([0.0], [], [0.0]), state, None)
    start = _Start(trainer.network.copy(), max(energy, untrained), trainer, samples)
    for _ in range(_ATTEMPTS):
        monitor = Monitor(trainer, samples, stopping, options.verbose)
        schedule = replace(first_schedule)
        failed_rate = _descend(monitor, options, schedule, rate, start)
        if failed_rate is None:
            state = TrainingState(trainer.memory, schedule, untrained)
            return Outcome(monitor.finish(), state, lowered_rate)
        trainer.network.parameters[:] = start.network.parameters
        trainer.memory = _copy(state.memory)
        first_schedule = first_schedule.short_of(failed_rate, rate)
        if first_schedule.factor < state.schedule.factor:
            lowered_rate = rate * first_schedule.factor
    raise ValueError(
        f"Training diverged at every learning rate from learning_rate_init={rate:g} down to "
        f'{trainer.learning_rate:g}. Lower learning_rate_init, or use scaling="standard".'
    )


def _copy(memory: Memory) -> Memory:
    copies = Memory(*(aligned_zeros(len(part), part.dtype) for part in memory))
    for copy, part in zip(copies, memory, strict=True):
        copy[:] = part
    return copies


@dataclass(frozen=True, eq=False)
class _Start:
    """Where a run began, against which it is checked for divergence. NaN counts as diverged."""

    network: Network
    energy: float
    trainer: Trainer
    samples: Samples

    def has_diverged(self, energy: float, worst: float) -> bool:
        if not isinstance(self.trainer.rule, Policy):
            return not energy <= worst * self.energy
        if energy <= self.energy:
            return False
        # A reward may be bounded or negative, so `worst` limits how far a loser's forecasts move.
        moves = self._forecasts(self.trainer.network) - self._forecasts(self.network)
        spread = _probe(self.samples.targets).std(axis=0).max() or 1.0
        return not np.abs(moves).mean() <= worst * spread

    def has_dead_layer(self) -> bool:
        """Whether different rows all get one forecast, as when a layer is dead or saturated."""
        # A slow start or a strong penalty does that too, but without larger weights.
        norms = [np.linalg.norm(each.parameters) for each in (self.trainer.network, self.network)]
        if norms[0] <= 2 * norms[1] or not np.ptp(_probe(self.samples.inputs), axis=0).any():
            return False
        ranges = np.ptp(self._forecasts(self.trainer.network), axis=0)
        return bool(ranges.max() < _DEAD_SHARE * np.ptp(_probe(self.samples.targets), axis=0).max())

    def _forecasts(self, network: Network) -> NDArray[Any]:
        outputs = network.predict(_probe(self.samples.inputs))
        return outputs[:, :: self.trainer.rule.outputs_per_target]


def _probe(table: Strided) -> NDArray[Any]:
    return table.matrix[:: table.rows // _ROWS_PROBED + 1]


def _descend(
    monitor: Monitor, options: EpochOptions, schedule: RateSchedule, rate: float, start: _Start
) -> float | None:
    """Returns the rate to blame if the run diverged."""
    trainer, samples, rows, highest_rate = monitor.trainer, monitor.samples, monitor.rows, 0.0
    for _ in range(monitor.stopping.max_iter):
        trainer.learning_rate = rate * schedule.factor
        highest_rate = max(highest_rate, trainer.learning_rate)
        if options.shuffle:
            trainer.shuffle(rows)
        means = trainer.train(samples, rows)
        if start.has_diverged(means.energy, _WORST_ON_THE_WAY):
            return trainer.learning_rate
        monitor.record(means)
        schedule.after_epoch(options.schedule, means.energy, len(rows))
        if monitor.within_margin:
            break
        if monitor.stalled:
            if not schedule.slow_down(options.schedule, trainer.learning_rate):
                break
            monitor.epochs_without_progress = 0
    if start.has_diverged(trainer.evaluate(samples, rows).energy, _WORST_AT_THE_END):
        return highest_rate
    if highest_rate > CAUTIOUS_RATE and start.has_dead_layer():
        return highest_rate
    return None
