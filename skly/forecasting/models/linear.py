"""A pooled linear autoregression, with a regression for each step."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from skly._engine import Network
from skly.forecasting.models.histories import Floats
from skly.forecasting.models.lags import Lessons
from skly.forecasting.models.quantiles import GRID
from skly.forecasting.models.windows import Singles

_MOST_WINDOWS = 20_000
_PENALTIES = np.geomspace(1e-8, 100, 21)


@dataclass(frozen=True)
class Autoregression:
    seed: int
    layer: Network | None = None
    """The coefficients. Unlike BLAS, the engine gives a row one result among any others."""
    errors: Floats | None = None
    """The quantiles of each step's residuals."""

    def learn(self, lessons: Lessons) -> Self:
        draw = lessons.everything(_MOST_WINDOWS, np.random.default_rng(self.seed))
        known = ~np.isnan(draw.targets)
        # A missing target counts as its base, which is harmless while few are missing.
        coverage = known.mean(axis=1)
        rows = coverage >= 0.9 * coverage.max()
        inputs = draw.inputs[rows].astype(np.float64)
        targets = np.where(known, draw.targets, 0.0)[rows].astype(np.float64)
        residuals = targets
        for _ in range(2):  # reweighting leads towards the least absolute error
            sizes = np.abs(residuals).mean(axis=1)
            weights = draw.weights[rows] / (sizes + np.median(sizes) + 1e-6)
            coefs, optimism = _ridge(inputs, targets, weights)
            residuals = targets - inputs @ coefs
        layer = Network.zeros(coefs.shape)
        layer.coefs[0][:] = coefs
        errors = np.quantile(residuals, GRID, axis=0).T
        errors = optimism * (errors - errors[:, ::-1]) / 2
        return replace(self, layer=layer, errors=errors)

    def predict(self, inputs: Singles) -> Floats:
        assert self.layer is not None
        assert self.errors is not None
        return np.asarray(self.layer.predict(inputs)[..., None] + self.errors)


def _ridge(inputs: Floats, targets: Floats, weights: Floats) -> tuple[Floats, float]:
    """Coefficients under the penalty that generalised cross-validation picks.

    Also returns the factor by which the residuals understate new errors.
    """
    roots = np.sqrt(weights)[:, None]
    inputs, targets = inputs * roots, targets * roots
    spectrum, axes = np.linalg.eigh(inputs.T @ inputs)
    spectrum = np.maximum(spectrum, 0.0)
    moments = axes.T @ (inputs.T @ targets)
    damped = spectrum + _PENALTIES[:, None] * (spectrum.mean() + 1e-12)
    explained = ((2 * damped - spectrum) / damped**2) @ (moments**2).sum(axis=1)
    # The targets of neighbouring windows overlap, so there are fewer than they seem.
    spent = (spectrum / damped).sum(axis=1) * targets.shape[1] ** 0.5 / len(inputs)
    left = np.maximum(1 - spent, 1e-3)
    best = np.argmin(np.maximum((targets**2).sum() - explained, 1e-12) / left**2)
    return axes @ (moments / damped[best][:, None]), float(1 / max(left[best], 0.5))
