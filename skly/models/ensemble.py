"""A weighted mean of members' quantiles, in which no member can run away."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, Self, TypeVar

import numpy as np
from joblib import Parallel, delayed

from skly.data.arrays import Floats
from skly.data.panel import Panel
from skly.models.baseline import Baseline, held
from skly.models.quantiles import MEDIAN

Item = TypeVar("Item")
Result = TypeVar("Result")


class Member(Protocol):
    """A dataclass. The last value of each history that it forecasts is known."""

    def learn(self, panel: Panel) -> Self:
        """A member that has also learnt from this panel: first without the holdout, then all."""

    def forecast(self, panel: Panel, horizon: int) -> Floats:
        """Quantiles in the data's units, shaped (history, step, grid)."""


@dataclass(frozen=True)
class Ensemble:
    seasons: tuple[int, ...]
    members: tuple[Member, ...]
    """The first is the most dependable, and the others are held near it."""
    weights: Floats
    points_only: bool = False
    """Whether the members give no spread. They get the baseline's, which calibration sizes."""

    def forecast(self, panel: Panel, horizon: int) -> Floats:
        return self.blend(self.forecast_each(panel, horizon))

    def forecast_each(self, panel: Panel, horizon: int) -> list[Floats]:
        """A history that the baseline explains in full leaves the members no room."""
        baseline = Baseline.of(panel, horizon, self.seasons)
        spread = baseline.offsets() if self.points_only else 0.0
        with np.errstate(over="ignore", invalid="ignore"):
            first, *others = (
                baseline.hold(member.forecast(panel, horizon) + spread) for member in self.members
            )
        room = first[..., -1] - first[..., 0] + baseline.largest
        return [first, *(held(grid, first[..., MEDIAN], room) for grid in others)]

    def blend(self, grids: Sequence[Floats]) -> Floats:
        """Adding up distances from the first keeps a constant exact."""
        pairs = zip(self.weights[1:], grids[1:], strict=True)
        return grids[0] + sum(weight * (grid - grids[0]) for weight, grid in pairs)


def spread_over_threads(
    work: Callable[[Item], Result], items: Sequence[Item], n_jobs: int
) -> list[Result]:
    """The results in the items' order."""
    if n_jobs == 1 or len(items) < 2:
        return [work(item) for item in items]
    return list(Parallel(n_jobs, backend="threading")(delayed(work)(item) for item in items))
