"""The shipped network, trained further on the user's own series."""

from functools import partial
from typing import Self

import numpy as np

from skly._engine import Network, Samples, Trainer, new_memory, rules
from skly.data.arrays import Ints, Mask
from skly.data.panel import Panel
from skly.models.inputs import Inputs
from skly.models.pretrained.features import Description, context_length, describe
from skly.models.pretrained.model import Pretrained, periods_of
from skly.models.pretrained.samples import LEVELS, draw_views, jitter, targets_of
from skly.models.pretrained.slots import N_FEATURES
from skly.models.pretrained.weights import shipped_network
from skly.models.threads import one_ahead

_RATE_CHANGES = 12
_SAMPLES_PER_VALUE, _MOST_SAMPLES = 0.6, 160_000
_MOST_VALUES_READ = 80_000_000  # each origin's history is described anew
_SECOND_SHARE = 0.5  # a second fit has only the holdout left to learn
_RATE_PER_ORIGIN, _LEAST_RATE, _MOST_RATE = 3e-8, 1.5e-4, 9e-4
_FEW_ORIGINS = 500


class FineTuned(Pretrained):
    """A copy of the shipped network that trains on the panel, and sees its dates and covariates.

    Those enter with weights of zero, so training starts from the shipped network's forecast.

    Parameters
    ----------
    n_samples : int, default=None
        Training samples in each fit. None goes by the amount of data and the horizon.
    random_state : int, default=None
    n_jobs : int, default=None
        With more than one, a second thread draws the samples while the first trains.

    Attributes
    ----------
    network_ : Network
    inputs_ : Inputs
        Its ``names`` are those of the added inputs.
    """

    _shrinks_to_processes = False  # training shows it what kind of series these are
    _temperature = 1.0  # as in training. A clear case then needs one view, at half the cost

    def __init__(
        self,
        n_samples: int | None = None,
        random_state: int | None = None,
        *,
        n_jobs: int | None = None,
    ) -> None:
        self.n_samples = n_samples
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, panel: Panel, horizon: int) -> Self:
        """Start from the shipped weights."""
        self.inputs_, self.n_fits_ = Inputs.fit(panel, horizon), 0
        self.network_ = _widened(shipped_network(), len(self.inputs_.names))
        return self.partial_fit(panel, horizon)

    def partial_fit(self, panel: Panel, horizon: int) -> Self:
        """Go on from the last fit."""
        network, rng = self.network_.copy(), self._generator()
        per_origin = _steps_per_origin(panel, horizon)
        wanted = _SAMPLES_PER_VALUE * panel.lengths.sum() * np.clip(horizon / 14, 1, 4)
        wanted = min(wanted, _MOST_SAMPLES, _MOST_VALUES_READ / _n_read(panel) * per_origin)
        n_samples = self.n_samples or int(wanted * (_SECOND_SHARE if self.n_fits_ else 1))
        trainer = Trainer(network, rules.pinball(LEVELS), new_memory(network, 0))
        trainer.batch_size = int(np.clip(n_samples // 200, 64, 256))
        # More origins justify moving further from what was shipped, and so do covariates.
        n_origins = n_samples / per_origin
        rate = float(np.clip(_RATE_PER_ORIGIN * n_origins, _LEAST_RATE, _MOST_RATE))
        rate = _MOST_RATE if panel.columns and n_origins > _FEW_ORIGINS else rate
        draw = partial(self._draw, panel, horizon, n_samples // _RATE_CHANGES)
        for part, samples in enumerate(one_ahead(draw, rng.spawn(_RATE_CHANGES), self.n_jobs)):
            rise, fall = (part + 1) / 2, 1 - part / _RATE_CHANGES
            trainer.learning_rate = rate * min(rise, fall)
            trainer.train(samples, rng.permutation(samples.n_rows))
        self.network_, self.n_fits_ = network, self.n_fits_ + 1
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "network_")

    def _generator(self) -> np.random.Generator:
        """Each fit has draws of its own."""
        seed = None if self.random_state is None else [self.random_state, self.n_fits_]
        return np.random.default_rng(seed)

    def _network(self) -> Network:
        return self.network_

    def _describe(self, panel: Panel, steps: Ints, logged: Mask) -> Description:
        seen = describe(panel, periods_of(panel), steps, logged, len(self.inputs_.names))
        seen.features[..., N_FEATURES:] = self.inputs_.rows(panel, steps)
        return seen

    def _draw(self, panel: Panel, horizon: int, n_rows: int, rng: np.random.Generator) -> Samples:
        """Series evenly, origins from their last two thirds, and a few steps from each."""
        periods = periods_of(panel)
        per_origin = _steps_per_origin(panel, horizon)
        series = panel.take(rng.integers(len(panel), size=n_rows // per_origin + 1))
        room = series.lengths - np.maximum(series.lengths // 3, min(panel.seasons, default=1) + 3)
        back = 1 + (np.maximum(room, 0) * rng.random(len(series))).astype(np.int64)
        origins = series.without_last(np.minimum(back, series.lengths - 1))
        reach = np.minimum(series.ends - origins.ends, horizon)[:, None]
        steps = 1 + (reach * rng.random((len(series), per_origin))).astype(np.int64)
        truths = panel.values.take(origins.ends[:, None] + steps - 1, mode="clip")
        truths[(reach[:, 0] == 0) | np.isnan(panel.values[origins.ends - 1])] = np.nan
        logged = draw_views(origins, periods, rng)
        seen = self._describe(origins, steps, logged)
        targets = targets_of(seen, truths, logged)
        jitter(seen.features, rng)
        return Samples.of(seen.features.reshape(steps.size, -1), targets.reshape(-1, 1))


def _n_read(panel: Panel) -> int:
    return min(context_length(periods_of(panel)), int(panel.lengths.max()))


def _steps_per_origin(panel: Panel, horizon: int) -> int:
    """A long history is dear to describe, so it gives more steps."""
    return int(np.clip(_n_read(panel) // 60, min(horizon, 4), min(horizon, 64)))


def _widened(network: Network, n_more: int) -> Network:
    """A copy with more inputs, which have no effect yet."""
    wide = Network.zeros((network.sizes[0] + n_more, *network.sizes[1:]), network.activation)
    for new, old in zip(
        wide.coefs + wide.intercepts, network.coefs + network.intercepts, strict=True
    ):
        new[: len(old)] = old
    return wide
