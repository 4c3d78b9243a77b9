"""Training by Adam or SGD, epoch after epoch, with a way back from divergence."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skly._engine.loop import Memory
from skly._engine.matrices import aligned_zeros
from skly._engine.monitor import Curves, Monitor, Stopping
from skly._engine.samples import Samples
from skly._engine.steps import CAUTIOUS_RATE, Pace
from skly._engine.trainer import Trainer

# Energies as multiples of the untrained network's. A run may pass through a bad patch, but must
# not end in one.
_WORST_ON_THE_WAY, _WORST_AT_THE_END = 5.0, 1.5
_ATTEMPTS = 12
_SILENT_SHARE, _ROWS_HEARD = 0.01, 256  # of the targets' range, on so many evenly spaced rows


class Progress(NamedTuple):
    """What a later call needs, beside the network, to go on where this one stopped."""

    memory: Memory
    pace: Pace
    untrained_energy: float = 0.0


class Routine(NamedTuple):
    schedule: str = "constant"
    shuffle: bool = True
    verbose: bool = False


class Outcome(NamedTuple):
    curves: Curves
    progress: Progress
    lowered_rate: float | None
    """The rate that training fell back to, if the one that it began with diverged."""


def train_epochs(
    trainer: Trainer, samples: Samples, stopping: Stopping, routine: Routine, progress: Progress
) -> Outcome:
    """Train the network in place. A run that diverges begins again at a lower rate."""
    rate, parameters = trainer.learning_rate, trainer.network.parameters
    first_parameters, first_pace, lowered_rate = parameters.copy(), progress.pace, None
    trainer.memory = _copy(progress.memory)
    energy = trainer.evaluate(samples, stopping.training_rows(samples)).energy
    untrained = progress.untrained_energy or energy
    if energy == 0:  # nothing is left to learn, and a rule that explores could only do harm
        return Outcome(Curves([0.0], [], [0.0]), progress, None)
    for _ in range(_ATTEMPTS):
        monitor, pace = Monitor(trainer, samples, stopping, routine.verbose), replace(first_pace)
        failed_rate = _descend(monitor, routine, pace, rate, yardstick=max(energy, untrained))
        if failed_rate is None:
            progress = Progress(trainer.memory, pace, untrained)
            return Outcome(monitor.finish(), progress, lowered_rate)
        parameters[:], trainer.memory = first_parameters, _copy(progress.memory)
        first_pace = first_pace.short_of(failed_rate, rate)
        if first_pace.factor < progress.pace.factor:
            lowered_rate = rate * first_pace.factor
    raise ValueError(
        f"Training diverged at every learning rate from learning_rate_init={rate:g} down to "
        f'{trainer.learning_rate:g}. Lower learning_rate_init, or use scaling="standard".'
    )


def _copy(memory: Memory) -> Memory:
    copies = Memory(*(aligned_zeros(len(part), part.dtype) for part in memory))
    for copy, part in zip(copies, memory, strict=True):
        copy[:] = part
    return copies


def _descend(
    monitor: Monitor, routine: Routine, pace: Pace, rate: float, yardstick: float
) -> float | None:
    """Returns the rate to blame if the run diverged. Each comparison is false for NaN."""
    trainer, samples, rows = monitor.trainer, monitor.samples, monitor.rows
    first_parameters, highest_rate = trainer.network.parameters.copy(), 0.0
    for _ in range(monitor.stopping.max_iter):
        trainer.learning_rate = rate * pace.factor
        highest_rate = max(highest_rate, trainer.learning_rate)
        if routine.shuffle:
            trainer.shuffle(rows)
        means = trainer.train(samples, rows)
        if not means.energy <= _WORST_ON_THE_WAY * yardstick:
            return trainer.learning_rate
        monitor.record(means)
        pace.after_epoch(routine.schedule, means.energy, len(rows))
        if monitor.within_margin:
            break
        if monitor.stalled:
            if not pace.slow_down(routine.schedule, trainer.learning_rate):
                break
            monitor.idle_epochs = 0
    if not trainer.evaluate(samples, rows).energy <= _WORST_AT_THE_END * yardstick:
        return highest_rate
    # A slow start or a strong penalty leaves a network silent too, but without larger weights.
    swollen = np.linalg.norm(trainer.network.parameters) > 2 * np.linalg.norm(first_parameters)
    if highest_rate > CAUTIOUS_RATE and swollen and _is_silent(trainer, samples):
        return highest_rate
    return None


def _is_silent(trainer: Trainer, samples: Samples) -> bool:
    """Whether different rows all get one forecast, as when a layer is dead or saturated."""
    inputs, targets = (part.matrix[:: samples.n_rows // _ROWS_HEARD + 1] for part in samples[:2])
    outputs = trainer.network.predict(inputs)[:, :: trainer.rule.outputs_per_target]
    heard, wanted = np.ptp(outputs, axis=0), np.ptp(targets, axis=0)
    return bool(np.ptp(inputs, axis=0).any() and heard.max() < _SILENT_SHARE * wanted.max())
