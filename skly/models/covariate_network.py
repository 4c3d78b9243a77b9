"""A small network that learns covariates' effects from scratch."""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from skly._engine import Network, Samples, Trainer, new_memory, rules
from skly.data.arrays import Ints, Mask
from skly.data.panel import Panel
from skly.models.histories import spread_sample, tails
from skly.models.inputs import Inputs
from skly.models.pretrained import FineTuned
from skly.models.pretrained.features import Description
from skly.models.pretrained.samples import LEVELS
from skly.models.pretrained.slots import N_FEATURES

_HIDDEN = (64, 48)
_MOST_SAMPLES, _SAMPLES_PER_VALUE = 100_000, 4
_EPOCHS, _RATE_CHANGES = 4, 16
_RATE, _SECOND_RATE = 3e-3, 2e-3
_ALPHA = 0.2
_NOISE, _NOISE_ROWS = 0.15, 512
_N_SIZES = 2
_LARGEST_LOG = 700.0


class CovariateNetwork(FineTuned):
    """A small network on `FineTuned`'s inputs and the values' own size, trained from scratch.

    It learns effects that depend on the level, such as a price that is steep only when high. It
    needs thousands of values, and suits an ensemble better than standing alone.

    Parameters
    ----------
    n_samples : int, default=None
        Training samples in each fit. None goes by the amount of data.
    random_state : int, default=None

    Attributes
    ----------
    network_ : Network
    inputs_ : Inputs
    """

    calibration_prior_sd = 0.3

    def __init__(self, n_samples: int | None = None, random_state: int | None = None) -> None:
        super().__init__(n_samples, random_state)

    def fit(self, panel: Panel, horizon: int) -> Self:
        """Start from random weights."""
        self.inputs_, self.n_fits_ = Inputs.fit(panel, horizon), 0
        values = tails(spread_sample(panel, 200), min(int(panel.lengths.max()), 20_000))
        self.centre_ = float(np.nanmedian(values))
        self.spread_ = float(np.nanmean(np.abs(values - self.centre_))) or 1.0
        sizes = N_FEATURES + len(self.inputs_.names) + _N_SIZES, *_HIDDEN, len(LEVELS)
        rng = np.random.default_rng(self.random_state)
        self.network_ = Network.zeros(sizes).randomize(rng, zero_output=True)
        return self.partial_fit(panel, horizon)

    def partial_fit(self, panel: Panel, horizon: int) -> Self:
        """Go on from the last fit."""
        network, rng = self.network_.copy(), self._generator()
        wanted = min(_SAMPLES_PER_VALUE * int(panel.lengths.sum()), _MOST_SAMPLES)
        self.limits_: NDArray[np.float32] | None = None
        samples = self._draw(panel, horizon, self.n_samples or wanted, rng)
        inputs, targets = samples.inputs.matrix, samples.targets.matrix
        rows = np.flatnonzero(~np.isnan(targets[:, 0]))
        if len(rows):  # the others may hold NaN, where a history had no value yet
            inputs, targets, rows = inputs[rows], targets[rows], np.arange(len(rows))
            self.limits_ = np.array([inputs.min(axis=0), inputs.max(axis=0)])

        trainer = Trainer(network, rules.pinball(LEVELS), new_memory(network, 0), alpha=_ALPHA)
        # Noise keeps the network from telling single days apart by their covariates.
        noise = _NOISE * rng.standard_normal((_NOISE_ROWS, inputs.shape[1]), np.float32)
        order = np.concatenate([rng.permutation(rows) for _ in range(_EPOCHS)])
        for part, chosen in enumerate(np.array_split(order, _RATE_CHANGES) if len(rows) else ()):
            rise, fall = (part + 1) / 2, 1 - part / _RATE_CHANGES
            trainer.learning_rate = (_SECOND_RATE if self.n_fits_ else _RATE) * min(rise, fall)
            noisy = inputs.take(chosen, axis=0)
            for first in range(0, len(noisy), _NOISE_ROWS):
                noisy[first : first + _NOISE_ROWS] += noise[: len(noisy) - first]
            trainer.train(Samples.of(noisy, targets[chosen]))
        self.network_, self.n_fits_ = network, self.n_fits_ + 1
        return self

    def _describe(self, panel: Panel, steps: Ints, logged: Mask) -> Description:
        seen, is_log = super()._describe(panel, steps, logged), logged[:, None]
        levels = np.where(is_log, np.exp(np.minimum(seen.base, _LARGEST_LOG)), seen.base)
        changes = seen.scale * np.where(is_log, levels, 1.0)
        sizes = (
            np.arcsinh((levels - self.centre_) / self.spread_),
            1.5 * np.log(changes / self.spread_ + 0.01) + 1,
        )
        features = np.concatenate([seen.features, np.stack(sizes, axis=-1)], -1, dtype=np.float32)
        if self.limits_ is not None:
            np.clip(features, *self.limits_, out=features)
        return seen._replace(features=features)
