"""How the learning rate changes from one epoch to the next."""

import math
from dataclasses import dataclass, replace
from typing import Self

SCHEDULES = ("constant", "doubling", "invscaling", "adaptive")

_FALLS_BEFORE_DOUBLING = 3
_LEAST_ADAPTIVE_RATE = 1e-6
CAUTIOUS_RATE = 0.01  # a rate just short of divergence still kills units and learns little


@dataclass
class RateSchedule:
    """The learning rate as a multiple of its initial value, and what decides the next one."""

    factor: float = 1.0
    max_factor: float = 1e9
    """Doubling stops here, short of any rate that has diverged."""
    falls: int = 0
    energy: float = math.inf
    rows_seen: int = 0

    def after_epoch(self, schedule: str, energy: float, n_rows: int) -> None:
        if schedule == "doubling":
            self._double_or_halve(fell=energy <= self.energy)
        elif schedule == "invscaling":
            self.factor *= math.sqrt((self.rows_seen + 1) / (self.rows_seen + n_rows + 1))
        self.energy = energy
        self.rows_seen += n_rows

    def slow_down(self, schedule: str, rate: float) -> bool:
        """Answer a stall with a lower rate, if the schedule has one. Otherwise training ends."""
        if schedule != "adaptive" or rate <= _LEAST_ADAPTIVE_RATE:
            return False
        self.factor /= 5
        return True

    def short_of(self, failed_rate: float, initial_rate: float) -> Self:
        """A schedule that stays well below a rate at which training diverged."""
        factor, max_factor = self.factor, failed_rate / 4 / initial_rate
        if factor > max_factor:
            factor = min(failed_rate / 10, CAUTIOUS_RATE) / initial_rate
        return replace(self, factor=factor, max_factor=max_factor)

    def _double_or_halve(self, fell: bool) -> None:
        self.falls = self.falls + 1 if fell else 0
        if not fell:
            self.factor /= 2
        elif self.falls == _FALLS_BEFORE_DOUBLING:
            self.factor, self.falls = min(2 * self.factor, self.max_factor), 0
