"""The pretrained network as a member of the ensemble."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from skly._engine import Network, Samples, Trainer, new_memory, rules
from skly.data.arrays import Floats, Ints
from skly.data.panel import Panel
from skly.models.histories import fit_lines, known_mean, ratio, tails
from skly.models.pretrained.features import N_FEATURES, context_length, describe
from skly.models.pretrained.lessons import is_positive, joined, lesson
from skly.models.pretrained.summary import SPANS
from skly.models.quantiles import GRID

_ROWS_AT_ONCE = 2**14
_VALUES_AT_ONCE, _VALUES_IN_ALL = 2**20, 2**25
_RATE_CHANGES = 12


@dataclass(frozen=True)
class Pretrained:
    network: Network
    seasons: tuple[int, ...]
    horizon: int = 1
    n_lessons: int = 0
    """How many rows it trains on each time it learns; with none it stays as shipped."""
    seed: int = 0

    def learn(self, panel: Panel) -> Self:
        if not self.n_lessons:
            return self
        network, rng = self.network.copy(), np.random.default_rng(self.seed)
        # Long seasons make each origin dear to describe.
        affordable = _VALUES_IN_ALL // self._context(panel) * self._steps_per_origin
        n_lessons = min(self.n_lessons, affordable)
        batch_size = int(np.clip(n_lessons // 200, 64, 256))
        trainer = Trainer(network, rules.pinball(GRID), new_memory(network, 0))
        trainer.batch_size = batch_size
        # More lessons justify moving further from what was shipped.
        rate = float(np.clip(2.5e-6 * n_lessons**0.5, 2.5e-4, 1.2e-3))
        for part in range(_RATE_CHANGES):
            samples = self._draw(panel, n_lessons // _RATE_CHANGES, rng)
            rise, fall = (part + 1) / 2, 1 - part / _RATE_CHANGES
            trainer.learning_rate = rate * min(rise, fall)
            if samples.n_rows:
                trainer.train(samples, rng.permutation(samples.n_rows))
        return replace(self, network=network, seed=self.seed + 2**32)

    def forecast(self, panel: Panel, horizon: int) -> Floats:
        parts = panel.in_parts(_ROWS_AT_ONCE // horizon + 1)
        return np.concatenate([self._blend_views(self._pasts(part), horizon) for part in parts])

    @property
    def _steps_per_origin(self) -> int:
        return int(np.clip(self.horizon // 4, min(self.horizon, 3), 12))

    def _pasts(self, panel: Panel) -> Floats:
        return tails(panel, self._context(panel))

    def _context(self, panel: Panel) -> int:
        # Sums over the last SPANS[-1] values must not depend on the other histories' lengths.
        longest = max(int(panel.lengths.max()), SPANS[-1])
        return min(context_length(self.seasons), longest)

    def _draw(self, panel: Panel, n_rows: int, rng: np.random.Generator) -> Samples:
        """Series evenly, origins from their last two thirds, and a few steps from each."""
        per_origin = self._steps_per_origin
        series = panel.take(rng.integers(len(panel), size=n_rows // per_origin + 1))
        room = series.lengths - np.maximum(series.lengths // 3, min(self.seasons, default=1) + 3)
        back = 1 + (np.maximum(room, 0) * rng.random(len(series))).astype(np.int64)
        origins = series.without_last(np.minimum(back, series.lengths - 1))
        reach = np.minimum(series.ends - origins.ends, self.horizon)[:, None]
        steps = 1 + (reach * rng.random((len(series), per_origin))).astype(np.int64)
        truths = panel.values.take(origins.ends[:, None] + steps - 1, mode="clip")
        truths[(reach[:, 0] == 0) | np.isnan(panel.values[origins.ends - 1])] = np.nan
        size = max(_VALUES_AT_ONCE // context_length(self.seasons), 1)
        parts = [slice(first, first + size) for first in range(0, len(series), size)]
        return joined(
            [
                lesson(
                    self._pasts(origins.take(part)), self.seasons, steps[part], truths[part], rng
                )
                for part in parts
            ]
        )

    def _blend_views(self, pasts: Floats, horizon: int) -> Floats:
        """Forecast values and logarithms, and lean to whichever makes the history likelier."""
        steps = np.broadcast_to(np.arange(1, horizon + 1), (len(pasts), horizon))
        lifts = _lifts(pasts)
        pasts = pasts + lifts
        grid, change = self._quantiles(pasts, steps, logged=False)
        positive = is_positive(pasts) & (change > 0)
        if positive.any():
            logs = np.log(pasts[positive])
            log_grid, log_change = self._quantiles(logs, steps[positive], logged=True)
            recent = logs[:, -SPANS[-1] :]
            worse = ratio(log_change * np.exp(known_mean(recent)), change[positive])
            odds = np.clip(worse, 0.5, 2) ** (0.7 * np.sqrt((~np.isnan(recent)).sum(axis=1)))
            share = np.minimum(1 / (1 + odds), 0.7)[:, None, None]
            ceiling = np.nanmax(logs, axis=1)[:, None, None] + 5
            grid[positive] += share * (np.exp(np.minimum(log_grid, ceiling)) - grid[positive])
        return grid - lifts[..., None]

    def _quantiles(self, pasts: Floats, steps: Ints, logged: bool) -> tuple[Floats, Floats]:
        """In one view: the quantiles, and each history's usual change in one step."""
        seen = describe(pasts, self.seasons, steps, logged)
        outputs = np.sort(self.network.predict(seen.features.reshape(-1, N_FEATURES)), axis=1)
        moves = seen.scale[..., None] * outputs.reshape(*steps.shape, len(GRID))
        return seen.base[..., None] + moves, seen.scale[:, 0]


def _lifts(pasts: Floats) -> Floats:
    """What to add to histories that run straight at zero, where the network would stop them."""
    rows = pasts[:, -SPANS[-1] :]
    sizes = known_mean(np.abs(rows))[:, None]
    levels, slopes, residuals = fit_lines(ratio(rows, sizes))
    falls = -slopes * (~np.isnan(rows)).sum(axis=1) * np.sign(known_mean(rows))
    straight = falls > 12 * np.sqrt(known_mean(residuals**2))
    return np.asarray(100 * sizes * (straight & (np.abs(levels) < falls / 5))[:, None])
