"""Training by Adam or SGD, epoch after epoch, with a way back from divergence."""

from dataclasses import dataclass, replace

from skly._engine.loop import Memory
from skly._engine.monitor import Curves, Monitor, Stopping
from skly._engine.samples import Samples
from skly._engine.steps import Pace
from skly._engine.trainer import Trainer

# Energies as multiples of the untrained network's. A run may pass through a bad patch, but must
# not end in one.
_WORST_ON_THE_WAY, _WORST_AT_THE_END = 100.0, 1.25
_ATTEMPTS = 12


class DivergenceError(ValueError):
    """Training blew up at every learning rate that was tried."""


@dataclass
class Progress:
    """What a later call needs, beside the network, to go on where this one stopped."""

    memory: Memory
    pace: Pace
    untrained_energy: float = 0.0
    lowered_rate: float | None = None
    """The rate that the last call fell back to, if the one it began with diverged."""


def train_epochs(
    trainer: Trainer,
    samples: Samples,
    stopping: Stopping,
    progress: Progress,
    schedule: str = "constant",
    shuffle: bool = True,
    verbose: bool = False,
) -> Curves:
    """Train in place. A run that diverges begins again, at a tenth of the rate that failed."""
    initial_rate, parameters = trainer.learning_rate, trainer.network.parameters
    first_parameters, first_pace = parameters.copy(), progress.pace
    energy = trainer.evaluate(samples).energy
    progress.untrained_energy = progress.untrained_energy or energy
    progress.lowered_rate, yardstick = None, max(energy, progress.untrained_energy)
    if energy == 0:  # nothing is left to learn, and a rule that explores could only do harm
        stopping, initial_rate = stopping._replace(max_iter=1), 0.0
    for _ in range(_ATTEMPTS):
        trainer.memory, pace = (
            Memory(*(part.copy() for part in progress.memory)),
            replace(first_pace),
        )
        monitor = Monitor(trainer, samples, stopping, verbose)
        if _descend(monitor, pace, initial_rate, schedule, shuffle, yardstick):
            progress.memory, progress.pace = trainer.memory, pace
            return monitor.curves
        parameters[:] = first_parameters
        failed = trainer.learning_rate / initial_rate
        first_pace = replace(first_pace, most=failed / 4)
        if failed / 4 < first_pace.factor:
            first_pace.factor = failed / 10
            progress.lowered_rate = initial_rate * first_pace.factor
    raise DivergenceError(
        f"Training diverged at every learning rate from learning_rate_init={initial_rate:g} down "
        f'to {trainer.learning_rate:g}. Lower learning_rate_init, or use scaling="standard".'
    )


def _descend(
    monitor: Monitor, pace: Pace, rate: float, schedule: str, shuffle: bool, yardstick: float
) -> bool:
    """Returns whether the run stayed sound. Each comparison is false for NaN."""
    trainer, samples, rows = monitor.trainer, monitor.samples, monitor.rows
    for _ in range(monitor.stopping.max_iter):
        trainer.learning_rate = rate * pace.factor
        if shuffle:
            trainer.shuffle(rows)
        means = trainer.train(samples, rows)
        if not means.energy <= _WORST_ON_THE_WAY * yardstick:
            return False
        monitor.record(means)
        pace.after_epoch(schedule, means.energy, len(rows))
        if monitor.within_margin:
            break
        if monitor.stalled:
            if not pace.slow_down(schedule, trainer.learning_rate):
                break
            monitor.idle_epochs = 0
    monitor.finish()
    return trainer.evaluate(samples).energy <= _WORST_AT_THE_END * yardstick
