"""What the forecaster asks of a model."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal


@dataclass(frozen=True)
class Settings:
    """The forecaster's parameters, checked. None leaves a choice to the data."""

    horizon: int
    seasons: tuple[int, ...] | None = None
    """The user's periods, rising; empty for no season."""
    n_lags: int | None = None
    strategy: Literal["direct", "recursive"] | None = None
    point: Literal["median", "mean"] | None = None
    bounds: tuple[float, float] | None = None
    """The user's limits, infinite for none."""
    outliers: bool = True
    regressor: Any = None
    model: Any = None
    seed: int = 0
    n_jobs: int = 1
    verbose: bool = False


def check_count(name: str, value: Any, most: int, least: int = 1) -> int:
    is_whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not is_whole or not least <= value <= most:
        raise ValueError(
            f"{name}={value!r} is not allowed. Give a whole number from {least} to {most:,}."
        )
    return int(value)


def check_choice(name: str, value: Any, choices: tuple[str, ...]) -> Any:
    """The choice, or None for "auto"."""
    if not isinstance(value, str) or value not in ("auto", *choices):
        raise ValueError(f"{name}={value!r} is not known. Choose among auto, {', '.join(choices)}.")
    return None if value == "auto" else value
