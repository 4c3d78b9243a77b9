"""A member that learns from lag windows, and forecasts a block of steps at a time."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, Self

import numpy as np

from skly.data.arrays import Floats, Ints
from skly.data.panel import Panel
from skly.models.histories import packed, without_covariates
from skly.models.quantiles import GRID, offsets_of, widened
from skly.models.statics import Statics
from skly.models.windows import Singles, Source, View, Windows

_STEADY_REACH = 4096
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
class Lessons:
    """The training windows of a panel, cut on demand so that memory stays bounded."""

    member: "LagMember"
    source: Source
    facts: Floats

    def __post_init__(self) -> None:
        # Forecasts start from long histories, so the earliest origins teach little.
        lengths = self.source.panel.lengths
        least = np.minimum(np.maximum(lengths // 4, 2), self.member.view.lookback)
        self.counts = np.maximum(lengths - least, 0)
        self.available = int(self.counts.sum())
        self.capacity = _FLOATS_PER_DRAW // (self.member.view.lookback + 3 * self.member.steps)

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
        windows = Windows.blank(self.facts[series], self.member.view.lookback, self.member.steps)
        self.source.cut(self.source.panel.take(series), origins, windows)
        ages = self.source.panel.ends[series] - origins
        return Draw(windows.inputs, windows.targets, windows.weights, rows, ages)


class Learner(Protocol):
    def learn(self, lessons: Lessons) -> Self:
        """A new learner that has also seen these."""

    def predict(self, inputs: Singles) -> Floats:
        """For each window, step after step: ordered quantiles at the grid, or one figure."""


@dataclass(frozen=True)
class LagMember:
    view: View
    learner: Learner
    steps: int
    """The length of a block. Longer forecasts feed the medians back."""
    statics: Statics

    def learn(self, panel: Panel) -> Self:
        recent = packed(without_covariates(panel), int(panel.lengths.max()))
        lessons = Lessons(self, Source.of(self.view, recent), self.statics.read(panel))
        return replace(self, learner=self.learner.learn(lessons))

    def forecast(self, panel: Panel, horizon: int) -> Floats:
        blocks = -(-horizon // self.steps)
        reach = max(self.view.reach, _STEADY_REACH if self.view.steady else 0)
        recent = packed(without_covariates(panel), reach, room=blocks * self.steps)
        source, facts = Source.of(self.view, recent), self.statics.read(panel)
        windows = Windows.blank(facts, self.view.lookback, self.steps)
        for start in range(0, horizon, self.steps):
            origins = recent.ends + start
            source.cut(recent, origins, windows)
            grid = source.extend(origins, windows, self.learner.predict(windows.inputs))
            if start == 0:
                offsets = offsets_of(np.broadcast_to(grid, (*grid.shape[:2], len(GRID))))
        medians = source.panel.values[recent.ends[:, None] + np.arange(horizon)]
        grid = medians[..., None] + widened(offsets, horizon)
        return np.asarray(source.centres[:, None, None] + source.scales[:, None, None] * grid)
