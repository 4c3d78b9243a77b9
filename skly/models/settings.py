"""What the forecaster asks of a model."""

from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Settings:
    """The forecaster's parameters, checked. None leaves a choice to the data."""

    horizon: int
    seasons: tuple[int, ...] | None = None
    """The user's periods, rising; empty for no season."""
    calendar_seasons: tuple[int, ...] | None = None
    """The periods that the calendar suggests, rising; None where there are no dates."""
    n_lags: int | None = None
    strategy: Literal["direct", "recursive"] | None = None
    point: Literal["median", "mean"] | None = None
    regressor: Any = None
    seed: int = 0
    n_jobs: int = 1
    verbose: bool = False
