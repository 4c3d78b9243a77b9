"""The way from the user's units to the network's, and back."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from skly._engine.columns import Floats, Scale, Summary, summarize
from skly._rounding import is_one_value
from skly.regressors.extrapolation import column_limits, contributes, correlates
from skly.regressors.linear import LinearBase, fit_base

SCALINGS = ("standard", "minmax", None)

_MOST_WIDENING = 1000.0


@dataclass(frozen=True)
class Units:
    """forecast = base(X) + targets.offset + targets.unit * network(inputs.apply(X))."""

    inputs: Scale
    targets: Scale
    base: LinearBase | None
    input_limits: NDArray[Any] | None = None
    """The least and the greatest of each scaled input that the network is given."""

    @classmethod
    def fit(
        cls,
        X: NDArray[Any],
        y: Floats,
        weights: Floats,
        scaling: str | None,
        linear_base: bool,
        bounded_outputs: bool,
    ) -> Self:
        Y = y.reshape(len(y), -1)
        features = _without_rounding(_summarize(X, weights, "X"), X.dtype)
        targets = residuals = _summarize(Y, weights, "y")
        has_effect, base = correlates(X, Y), None
        if linear_base:
            standard, varies = scale_for(features, "standard"), features.high > features.low
            base = fit_base(X, standard, varies, Y, targets.mean, weights)
            residuals = summarize(Y - base.predict_columns(X), weights)
            has_effect |= contributes(base.coef, features, residuals, len(X))
        inputs, limits = scale_for(features, scaling), column_limits(features, targets, has_effect)
        return cls(
            inputs,
            scale_for(residuals, "minmax" if scaling and bounded_outputs else scaling),
            base and base._replace(limits=limits, flat_target=y.ndim == 1),
            None if limits is None or scaling is None else (limits - inputs.offset) / inputs.unit,
        )

    def limited_to(self, inputs: NDArray[Any]) -> Self:
        """Hold the network's inputs to the range of these scaled rows."""
        return replace(self, input_limits=_range_of(inputs))

    def widened_to(self, X: NDArray[Any]) -> Self:
        """Widen the limits to take in these rows, unless a column's unit is far too small."""
        if self.input_limits is None:
            return self
        limits, seen = self.input_limits, (_range_of(X) - self.inputs.offset) / self.inputs.unit
        wider = np.array([np.minimum(limits[0], seen[0]), np.maximum(limits[1], seen[1])])
        width = limits[1] - limits[0]
        is_too_wide = (width > 0) & (wider[1] - wider[0] > _MOST_WIDENING * width)
        return replace(self, input_limits=np.where(is_too_wide, limits, wider))

    def to_inputs(self, X: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
        return self.inputs.apply(X, dtype, self.input_limits)

    def to_targets(self, X: NDArray[Any], Y: Floats, dtype: DTypeLike) -> NDArray[Any]:
        residuals = Y if self.base is None else Y - self.base.predict_columns(X)
        return self.targets.apply(residuals, dtype)

    def to_origins(self, X: NDArray[Any]) -> Floats:
        """The forecasts of a network whose outputs are zero."""
        return self.to_forecasts(X, np.zeros((len(X), 1)))

    def to_forecasts(self, X: NDArray[Any], outputs: NDArray[Any]) -> Floats:
        forecasts: Floats = outputs * self.targets.unit + self.targets.offset
        return forecasts if self.base is None else forecasts + self.base.predict_columns(X)


def _range_of(rows: NDArray[Any]) -> Floats:
    summary = summarize(rows, np.ones(len(rows)))
    return np.array([summary.low, summary.high])


def _without_rounding(summary: Summary, dtype: DTypeLike) -> Summary:
    """A column that is constant up to rounding becomes exactly its mean."""
    is_constant = is_one_value(summary.low, summary.high, dtype)
    low, high = np.where(is_constant, summary.mean, [summary.low, summary.high])
    return Summary(low, high, summary.mean, np.where(is_constant, 0.0, summary.deviation))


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
