"""What is asked of a fitted model, and what comes back."""

from typing import NamedTuple

import numpy as np

from skly.data.arrays import Floats, Ints
from skly.data.limits import MAX_RESULT_NUMBERS


class Request(NamedTuple):
    horizon: int
    levels: tuple[float, ...]
    n_jobs: int

    @property
    def probabilities(self) -> Floats:
        halves = np.array(self.levels, dtype=np.float64) / 200
        return np.concatenate([0.5 - halves[::-1], 0.5 + halves])

    def check_size(self, n_forecasts: int) -> None:
        size = n_forecasts * self.horizon * (1 + 2 * len(self.levels))
        if size > MAX_RESULT_NUMBERS:
            raise ValueError(
                f"{n_forecasts:,} forecasts of {self.horizon:,} steps would be {size:,} numbers, "
                f"and the limit is {MAX_RESULT_NUMBERS:,}. Ask for fewer series, origins, steps "
                "or levels."
            )


class Forecasts(NamedTuple):
    """A row per origin and a column per future time."""

    ticks: Ints
    point: Floats
    bounds: Floats


def include_points(bounds: Floats, points: Floats) -> None:
    """Widen intervals in place. A mean may lie past a quantile, but its band should hold it."""
    lower, upper = np.split(bounds, 2, axis=-1)
    np.minimum(lower, points[..., None], out=lower)
    np.maximum(upper, points[..., None], out=upper)
