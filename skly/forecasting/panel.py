"""The one form in which series travel between the tables and the models."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Panel:
    """Evenly spaced histories, each the stretch ``values[start:end]`` of one flat buffer.

    Stretches may overlap, so a holdout or a backtest's origins are other ``ends`` on the same
    buffer, with no copy. Whatever forecasts a history reads no value at or after its end.
    """

    values: NDArray[np.float64]
    """One per step, NaN where missing."""
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]
    covariates: NDArray[np.float64]
    """A row per value and a numeric column per feature, perhaps none; NaN where unknown.

    To forecast, the rows from ``end`` to ``end + horizon`` hold the future. Without columns
    the buffer need not reach past ``end``.
    """

    @classmethod
    def from_lengths(
        cls,
        values: NDArray[np.float64],
        lengths: NDArray[np.int64],
        covariates: NDArray[np.float64] | None = None,
    ) -> Self:
        """Describe histories that lie end to end."""
        ends = np.cumsum(lengths, dtype=np.int64)
        if covariates is None:
            covariates = np.empty((len(values), 0))
        return cls(values, ends - lengths, ends, covariates)

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def lengths(self) -> NDArray[np.int64]:
        return self.ends - self.starts

    def take(self, which: slice | NDArray[Any]) -> Self:
        """Pick histories by slice, position or mask."""
        return replace(self, starts=self.starts[which], ends=self.ends[which])

    def in_parts(self, size: int) -> list[Self]:
        """Consecutive groups of at most `size` histories."""
        return [self.take(slice(first, first + size)) for first in range(0, len(self), size)]

    def without_last(self, steps: int | NDArray[np.int64]) -> Self:
        """The histories as they stood some steps ago."""
        return replace(self, ends=np.maximum(self.ends - steps, self.starts))
