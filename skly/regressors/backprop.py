"""The multilayer perceptron under plain backpropagation."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from skly._engine import Rule, rules
from skly._engine.columns import Floats
from skly.regressors import checks
from skly.regressors.base import NetworkRegressor


@dataclass(repr=False, eq=False, kw_only=True)
class BackpropMLPRegressor(NetworkRegressor):
    """A multilayer perceptron trained by backpropagation: the baseline of both papers.

    `skly.regressors.parameters.SharedParameters` lists the other parameters and attributes.

    Parameters
    ----------
    loss : {"squared_error", "absolute_error", "quantile"}, default="squared_error"
        These forecast the mean, the median and any quantile.
    quantile : float, default=0.5
        The quantile that ``loss="quantile"`` forecasts.

    Examples
    --------
    >>> import numpy as np
    >>> from skly import LagWindow
    >>> window, line = LagWindow(n_lags=3), np.arange(50.0)
    >>> model = BackpropMLPRegressor(random_state=0).fit(*window.make_pairs(line))
    >>> model.predict(window.last_window(line)).round(3)
    array([50.])
    """

    loss: str = "squared_error"
    quantile: float = 0.5

    _allowed: ClassVar[dict[str, checks.Allowed]] = NetworkRegressor._allowed | {
        "loss": checks.one_of("squared_error", "absolute_error", "quantile"),
        "quantile": checks.SHARE,
    }

    def _rule(self) -> Rule:
        if self.loss == "squared_error":
            return rules.squared_error()
        return rules.pinball([self._quantile()])

    def _best_constant(self, targets: NDArray[Any], weights: Floats) -> NDArray[Any]:
        if self.loss == "squared_error":
            return super()._best_constant(targets, weights)
        return np.quantile(targets, self._quantile(), 0, method="inverted_cdf", weights=weights)

    def _quantile(self) -> float:
        return self.quantile if self.loss == "quantile" else 0.5
