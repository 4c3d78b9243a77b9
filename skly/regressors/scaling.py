"""The way from the user's units to the network's, and back."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from skly._engine.columns import Floats, Scale, Summary, summarize
from skly.regressors.linear import LinearBase, fit_base

SCALINGS = ("standard", "minmax", None)


@dataclass(frozen=True)
class Units:
    """forecast = base(X) + targets.offset + targets.unit * network(inputs.apply(X))."""

    inputs: Scale
    targets: Scale
    base: LinearBase | None
    reach: NDArray[Any] | None = None
    """The least and the greatest of each scaled input so far, if the network is held to them."""

    @classmethod
    def fit(
        cls,
        X: NDArray[Any],
        Y: Floats,
        weights: Floats,
        scaling: str | None,
        linear_base: bool,
        bounded_outputs: bool,
    ) -> Self:
        features, targets, base = _summarize(X, weights, "X"), _summarize(Y, weights, "y"), None
        if linear_base:
            base = fit_base(X, scale_for(features, "standard"), Y, targets.mean, weights)
            targets = summarize(Y - base.predict(X), weights)
        target_scaling = "minmax" if scaling and bounded_outputs else scaling
        return cls(scale_for(features, scaling), scale_for(targets, target_scaling), base)

    def reaching(self, inputs: NDArray[Any]) -> Self:
        """Widen `reach` to take in these scaled rows."""
        seen = inputs if self.reach is None else np.vstack([inputs, self.reach])
        summary = summarize(seen, np.ones(len(seen)))
        return replace(self, reach=np.array([summary.low, summary.high], inputs.dtype))

    def to_targets(self, X: NDArray[Any], Y: Floats, dtype: DTypeLike) -> NDArray[Any]:
        return self.targets.apply(Y if self.base is None else Y - self.base.predict(X), dtype)

    def to_forecasts(self, X: NDArray[Any], outputs: NDArray[Any]) -> Floats:
        forecasts: Floats = outputs * self.targets.unit + self.targets.offset
        return forecasts if self.base is None else forecasts + self.base.predict(X)


def _summarize(rows: NDArray[Any], weights: Floats, name: str) -> Summary:
    summary = summarize(rows, weights)
    if not np.isfinite(summary.deviation).all():
        raise ValueError(f"The values of {name} are too large to square. Use a larger unit.")
    return summary


def scale_for(summary: Summary, scaling: str | None) -> Scale:
    if scaling is None:
        return Scale(np.zeros_like(summary.mean), np.ones_like(summary.mean))
    offset, unit = summary.mean, summary.deviation
    if scaling == "minmax":
        offset, unit = summary.low, summary.high - summary.low
    # A constant column has no spread, so its own size stands in as the unit.
    return Scale(offset, np.where(unit > 0, unit, np.where(offset != 0, np.abs(offset), 1.0)))
