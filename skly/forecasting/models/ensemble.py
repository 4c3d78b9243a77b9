"""A weighted mean of members' quantiles, in which no member can run away."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Protocol, Self, TypeVar

import numpy as np

from skly.forecasting.models.histories import Floats
from skly.forecasting.models.smoothing import Outlook, Smoothing
from skly.forecasting.panel import Panel

Item = TypeVar("Item")
Result = TypeVar("Result")

# How far a member may stray from plain smoothing, in its deviations and in the largest jump.
_DEVIATIONS, _JUMPS = 5.0, 1.5


class Member(Protocol):
    """A dataclass. The last value of each history that it forecasts is known."""

    def learn(self, panel: Panel) -> Self:
        """A member that has also learnt from this panel: first without the holdout, then all."""

    def forecast(self, panel: Panel, horizon: int) -> Floats:
        """Quantiles in the data's units, shaped (history, step, grid)."""


@dataclass(frozen=True)
class Ensemble:
    reference: Smoothing
    """Bounds the members, and stands in where there are none."""
    members: tuple[Member, ...]
    weights: Floats

    def forecast(self, panel: Panel, horizon: int) -> tuple[Floats, Outlook]:
        """The blended quantiles, and the reference's own forecast."""
        outlook = self.reference.outlook(panel, horizon)
        if not self.members:
            return outlook.quantiles(), outlook
        # Summing distances from the reference keeps a constant exact.
        centre = outlook.means[..., None]
        moves = sum(
            weight * (self.guarded(member, panel, outlook) - centre)
            for member, weight in zip(self.members, self.weights, strict=True)
        )
        return centre + moves, outlook

    def guarded(self, member: Member, panel: Panel, outlook: Outlook) -> Floats:
        """A member's forecast, held near the reference's.

        A history that the reference explains in full, such as a constant or a line, leaves no room.
        """
        if member == self.reference:
            return outlook.quantiles()
        with np.errstate(over="ignore", invalid="ignore"):
            grid = member.forecast(panel, outlook.means.shape[1])
        centre = outlook.means[..., None]
        room = (_DEVIATIONS * outlook.deviations + _JUMPS * outlook.jumps[:, None])[..., None]
        return np.clip(np.where(np.isnan(grid), centre, grid), centre - room, centre + room)


def spread_over_threads(
    work: Callable[[Item], Result], items: Sequence[Item], n_jobs: int
) -> list[Result]:
    """The results in the items' order."""
    if n_jobs == 1 or len(items) < 2:
        return [work(item) for item in items]
    with ThreadPoolExecutor(n_jobs) as pool:
        return list(pool.map(work, items))
