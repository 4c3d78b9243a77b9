"""Where a network starts under a reward: the base, level and unit that suit the reward.

Least squares lets outliers set all three, though a reward may not care for them at all.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skly._engine.columns import Floats, Scale
from skly._rounding import is_rounding
from skly.regressors.rewards import Reward
from skly.regressors.scaling import Units

_REWEIGHTINGS = 4
_HALF_WEIGHT_ERROR, _LARGEST_UNIT = 3.0, 6.0  # in median absolute errors


def fit_units_to_reward(
    fit_units: Callable[[Floats], Units], X: NDArray[Any], reward: Reward, is_standard: bool
) -> Units:
    """`fit_units(weights)` is least squares. A robust base replaces it if it clearly earns more."""
    plain = fit_units(reward.weights)
    searched = X[reward.searched_rows]
    units = _shifted(plain, searched, reward)
    if plain.base is not None:
        fitted = _reweighted(fit_units, plain, X, reward)
        targets = Scale(fitted.targets.offset, plain.targets.unit)
        robust = _shifted(replace(plain, base=fitted.base, targets=targets), searched, reward)
        is_better = reward.is_clearly_better(
            robust.to_origins(searched), units.to_origins(searched)
        )
        units = robust if is_better.mean() > 0.5 else units
    if not is_standard:
        return units
    truths = reward.y[reward.searched_rows].reshape(len(searched), -1)
    largest = _LARGEST_UNIT * np.median(np.abs(truths - units.to_origins(searched)), axis=0)
    offset, unit = units.targets
    is_exact = is_rounding(largest, np.abs(truths).max(axis=0))
    return replace(
        units, targets=Scale(offset, np.where(is_exact, unit, np.minimum(unit, largest)))
    )


def _shifted(units: Units, searched: NDArray[Any], reward: Reward) -> Units:
    offset, unit = units.targets
    shift = reward.best_shift(units.to_origins(searched), unit)
    return replace(units, targets=Scale(offset + shift, unit))


def _reweighted(
    fit_units: Callable[[Floats], Units], units: Units, X: NDArray[Any], reward: Reward
) -> Units:
    """Iteratively reweighted least squares, with Cauchy's weights."""
    for _ in range(_REWEIGHTINGS):
        errors = reward.y.reshape(len(X), -1) - units.to_origins(X)
        errors = np.abs(errors - np.median(errors, axis=0))
        typical = np.maximum(np.median(errors, axis=0), 1e-3 * errors.mean(axis=0))
        sizes = errors / (_HALF_WEIGHT_ERROR * np.where(typical > 0, typical, 1.0))
        weights = reward.weights / (1 + (sizes**2).mean(axis=1))
        units = fit_units(weights / weights.mean())
    return units
