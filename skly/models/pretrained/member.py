"""The pretrained network as a model: as shipped, and fine-tuned."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from skly._engine import Network, Samples, Trainer, new_memory, rules
from skly.data.arrays import Floats, Ints
from skly.data.panel import Panel
from skly.models.contract import Probabilities
from skly.models.histories import fit_lines, known_mean, ratio, tails
from skly.models.pretrained.features import N_FEATURES, context_length, describe
from skly.models.pretrained.lessons import is_positive, joined, lesson
from skly.models.pretrained.summary import SPANS
from skly.models.pretrained.weights import shipped_network
from skly.models.quantiles import GRID, at_probabilities

_ROWS_AT_ONCE = 2**14
_VALUES_AT_ONCE, _VALUES_IN_ALL = 2**20, 2**25
_RATE_CHANGES = 12
_MOST_SAMPLES = 250_000


class Pretrained(BaseEstimator):
    """The shipped network, which has seen only simulated series. It trains nothing."""

    calibration_prior_sd = 0.07

    def fit(self, panel: Panel, horizon: int) -> Self:
        """There is nothing to learn."""
        return self

    def predict_quantiles(self, panel: Panel, horizon: int, probabilities: Probabilities) -> Floats:
        """Quantiles shaped (series, step, probability)."""
        parts = panel.in_parts(_ROWS_AT_ONCE // horizon + 1)
        grids = [self._blend_views(_pasts(part), panel.seasons, horizon) for part in parts]
        return at_probabilities(np.concatenate(grids), probabilities)

    def _network(self) -> Network:
        return shipped_network()

    def _blend_views(self, pasts: Floats, seasons: tuple[int, ...], horizon: int) -> Floats:
        """Forecast values and logarithms, and lean to whichever makes the history likelier."""
        steps = np.broadcast_to(np.arange(1, horizon + 1), (len(pasts), horizon))
        lifts = _lifts(pasts)
        pasts = pasts + lifts
        grid, change = self._quantiles(pasts, seasons, steps, logged=False)
        positive = is_positive(pasts) & (change > 0)
        if positive.any():
            logs = np.log(pasts[positive])
            log_grid, log_change = self._quantiles(logs, seasons, steps[positive], logged=True)
            recent = logs[:, -SPANS[-1] :]
            worse = ratio(log_change * np.exp(known_mean(recent)), change[positive])
            odds = np.clip(worse, 0.5, 2) ** (0.7 * np.sqrt((~np.isnan(recent)).sum(axis=1)))
            share = np.minimum(1 / (1 + odds), 0.7)[:, None, None]
            ceiling = np.nanmax(logs, axis=1)[:, None, None] + 5
            grid[positive] += share * (np.exp(np.minimum(log_grid, ceiling)) - grid[positive])
        return grid - lifts[..., None]

    def _quantiles(
        self, pasts: Floats, seasons: tuple[int, ...], steps: Ints, logged: bool
    ) -> tuple[Floats, Floats]:
        """In one view: the quantiles, and each history's usual change in one step."""
        seen = describe(pasts, seasons, steps, logged)
        outputs = np.sort(self._network().predict(seen.features.reshape(-1, N_FEATURES)), axis=1)
        moves = seen.scale[..., None] * outputs.reshape(*steps.shape, len(GRID))
        return seen.base[..., None] + moves, seen.scale[:, 0]


class FineTuned(Pretrained):
    """A copy of the shipped network, trained further on the panel.

    Parameters
    ----------
    n_samples : int, default=None
        Training samples in each fit. None goes by the amount of data and the horizon.
    random_state : int, default=None
    """

    def __init__(self, n_samples: int | None = None, random_state: int | None = None) -> None:
        self.n_samples = n_samples
        self.random_state = random_state

    def fit(self, panel: Panel, horizon: int) -> Self:
        """Start from the shipped weights."""
        self.network_, self.n_fits_ = shipped_network(), 0
        return self.partial_fit(panel, horizon)

    def partial_fit(self, panel: Panel, horizon: int) -> Self:
        """Go on from the last fit."""
        seed = None if self.random_state is None else [self.random_state, self.n_fits_]
        network, rng = self.network_.copy(), np.random.default_rng(seed)
        wanted = 0.6 * panel.lengths.sum() * np.clip(horizon / 14, 1, 4)
        # Long seasons make each origin dear to describe.
        affordable = _VALUES_IN_ALL // _context(panel) * _steps_per_origin(horizon)
        n_samples = self.n_samples or int(min(wanted, _MOST_SAMPLES, affordable))
        trainer = Trainer(network, rules.pinball(GRID), new_memory(network, 0))
        trainer.batch_size = int(np.clip(n_samples // 200, 64, 256))
        # More samples justify moving further from what was shipped.
        rate = float(np.clip(2.5e-6 * n_samples**0.5, 2.5e-4, 1.2e-3))
        for part in range(_RATE_CHANGES):
            samples = self._draw(panel, horizon, n_samples // _RATE_CHANGES, rng)
            rise, fall = (part + 1) / 2, 1 - part / _RATE_CHANGES
            trainer.learning_rate = rate * min(rise, fall)
            if samples.n_rows:
                trainer.train(samples, rng.permutation(samples.n_rows))
        self.network_, self.n_fits_ = network, self.n_fits_ + 1
        return self

    def _network(self) -> Network:
        return self.network_

    def _draw(self, panel: Panel, horizon: int, n_rows: int, rng: np.random.Generator) -> Samples:
        """Series evenly, origins from their last two thirds, and a few steps from each."""
        per_origin = _steps_per_origin(horizon)
        series = panel.take(rng.integers(len(panel), size=n_rows // per_origin + 1))
        room = series.lengths - np.maximum(series.lengths // 3, min(panel.seasons, default=1) + 3)
        back = 1 + (np.maximum(room, 0) * rng.random(len(series))).astype(np.int64)
        origins = series.without_last(np.minimum(back, series.lengths - 1))
        reach = np.minimum(series.ends - origins.ends, horizon)[:, None]
        steps = 1 + (reach * rng.random((len(series), per_origin))).astype(np.int64)
        truths = panel.values.take(origins.ends[:, None] + steps - 1, mode="clip")
        truths[(reach[:, 0] == 0) | np.isnan(panel.values[origins.ends - 1])] = np.nan
        size = max(_VALUES_AT_ONCE // context_length(panel.seasons), 1)
        parts = [slice(first, first + size) for first in range(0, len(series), size)]
        return joined(
            [
                lesson(_pasts(origins.take(part)), panel.seasons, steps[part], truths[part], rng)
                for part in parts
            ]
        )


def _steps_per_origin(horizon: int) -> int:
    return int(np.clip(horizon // 4, min(horizon, 3), 12))


def _pasts(panel: Panel) -> Floats:
    return tails(panel, _context(panel))


def _context(panel: Panel) -> int:
    # Sums over the last SPANS[-1] values must not depend on the other histories' lengths.
    longest = max(int(panel.lengths.max()), SPANS[-1])
    return min(context_length(panel.seasons), longest)


def _lifts(pasts: Floats) -> Floats:
    """What to add to histories that run straight at zero, where the network would stop them."""
    rows = pasts[:, -SPANS[-1] :]
    sizes = known_mean(np.abs(rows))[:, None]
    levels, slopes, residuals = fit_lines(ratio(rows, sizes))
    falls = -slopes * (~np.isnan(rows)).sum(axis=1) * np.sign(known_mean(rows))
    straight = falls > 12 * np.sqrt(known_mean(residuals**2))
    return np.asarray(100 * sizes * (straight & (np.abs(levels) < falls / 5))[:, None])
