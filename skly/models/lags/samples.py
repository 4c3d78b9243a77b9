"""The training windows of a panel, cut on demand so that memory stays bounded."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skly.data.arrays import Floats, Ints
from skly.models.lags.inputs import WindowInputs
from skly.models.lags.windows import Singles, Source, Windows

_FLOATS_PER_DRAW = 2**23


class Draw(NamedTuple):
    """Distinct windows, series by series, and which of them each draw gave."""

    inputs: Singles
    targets: Singles
    weights: Floats
    rows: Ints
    ages: Ints
    """How far each window's first target lies before the end of its history."""


@dataclass
class WindowSampler:
    source: Source
    extra: WindowInputs

    def __post_init__(self) -> None:
        # Forecasts start from long histories, so the earliest origins teach little.
        lengths, lookback = self.source.panel.lengths, self.source.view.lookback
        self.counts = np.maximum(lengths - np.minimum(np.maximum(lengths // 4, 2), lookback), 0)
        self.available = int(self.counts.sum())
        self.capacity = _FLOATS_PER_DRAW // (lookback + self.extra.width + 3 * self.extra.steps)

    def draw(self, count: int, rng: np.random.Generator) -> Draw:
        """Draw series evenly, then origins with a leaning to the recent."""
        series = rng.choice(np.flatnonzero(self.counts), count)
        back = (self.counts[series] * rng.random(count) ** 1.3).astype(np.int64)
        origins = self.source.panel.ends[series] - 1 - back
        origins, firsts, rows = np.unique(origins, return_index=True, return_inverse=True)
        return self._cut(series[firsts], origins, rows)

    def everything(self, limit: int, rng: np.random.Generator) -> Draw:
        """Each window once, or as many draws as the limit allows."""
        limit = min(limit, self.capacity)
        if self.available > limit:
            return self.draw(limit, rng)
        series, rows = (
            np.repeat(np.arange(len(self.counts)), self.counts),
            np.arange(self.available),
        )
        origins = (self.source.panel.ends - np.cumsum(self.counts))[series] + rows
        return self._cut(series, origins, rows)

    def _cut(self, series: Ints, origins: Ints, rows: Ints) -> Draw:
        extra = self.extra.rows(self.source.panel, series, origins)
        windows = Windows.blank(extra, self.source.view.lookback, self.extra.steps)
        self.source.cut(self.source.panel.take(series), origins, windows)
        ages = self.source.panel.ends[series] - origins
        return Draw(windows.inputs, windows.targets, windows.weights, rows, ages)
