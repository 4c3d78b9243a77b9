"""Cristea and Okamoto's network, which shrinks the largest error of a window."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from skly._engine import RADIUS, Rule, Samples, rules
from skly._engine.monitor import Curves, Stopping
from skly.regressors import checks
from skly.regressors.base import NetworkRegressor

_AUTO_NU = {"window": 1.0, "shared": 1e-3}


@dataclass(repr=False, eq=False, kw_only=True)
class LyapunovMLPRegressor(NetworkRegressor):
    r"""A multilayer perceptron trained on Cristea and Okamoto's Lyapunov energy.

    For a window with errors :math:`r_j` and an error radius :math:`w_0 \ge 0`,

    .. math:: E = \nu w_0 + \frac{k}{2} \sum_j \max(0, |r_j| - w_0)^2,

    so an error inside the radius teaches nothing.
    `skly.regressors.parameters.SharedParameters` lists the other parameters and attributes.

    Parameters
    ----------
    nu : float or "auto", default="auto"
        The pull on the radius. The optimum depends only on ``nu / k``, which is in units of the
        scaled target. "auto" is 1 for a radius per window and 0.001 for a shared one.
    k : float, default=1.0
        The slope of the penalty outside the radius.
    radius : {"window", "shared"}, default="window"
        "window" solves each window's own radius exactly, which resists outliers: with one
        output it is Huber's loss. "shared" trains one radius with the weights, by default in
        full batches. It tends to the minimax fit as ``nu / k`` falls, which suits bounded noise
        and is ruined by outliers.

    Attributes
    ----------
    radius_curve_ : list of float
        The mean radius in each epoch, in units of the scaled target.

    Examples
    --------
    >>> import numpy as np
    >>> from skly import LagWindow
    >>> X, Y = LagWindow(n_lags=20, horizon=10).make_pairs(np.sin(np.arange(300) / 5))
    >>> model = LyapunovMLPRegressor(random_state=0).fit(X, Y)
    >>> model.score(X, Y) > 0.999
    True
    """

    nu: float | str = "auto"
    k: float = 1.0
    radius: str = "window"

    _allowed: ClassVar[dict[str, checks.Allowed]] = NetworkRegressor._allowed | {
        "nu": checks.either(checks.POSITIVE, checks.one_of("auto")),
        "k": checks.POSITIVE,
        "radius": checks.one_of(*_AUTO_NU),
    }

    @property
    def radius_curve_(self) -> list[float]:
        """The mean radius in each epoch, in units of the scaled target."""
        return self.curves_.watched

    def _nu(self) -> float:
        return _AUTO_NU[self.radius] if isinstance(self.nu, str) else self.nu

    def _rule(self) -> Rule:
        return rules.lyapunov(self._nu(), self.k, shared=self.radius == "shared")

    def _batch_size(self, n_rows: int) -> int:
        # Most small batches hold no error outside a shared radius, and the rest jolt the weights.
        if self.radius == "shared" and self.batch_size == "auto":
            return n_rows
        return super()._batch_size(n_rows)

    def _prepare(self, inputs: NDArray[Any], targets: NDArray[Any], rng: Generator) -> None:
        """Around a base's fit, a shared radius starts where dE/dw0 = 0. Otherwise it is 0."""
        if self.radius == "shared" and self.linear_base:
            network = self.network_
            errors = np.sort(np.abs(network.predict(inputs) - targets), axis=None)[::-1]
            excess = np.cumsum(errors, dtype=np.float64) - len(inputs) * self._nu() / self.k
            network.parameters[RADIUS] = max((excess / np.arange(1, errors.size + 1)).max(), 0)

    def _optimize(self, rule: Rule, samples: Samples, stopping: Stopping, penalty: float) -> Curves:
        if self.radius == "window":
            return super()._optimize(rule, samples, stopping, penalty)
        if stopping.least_gain:  # even the best fit lowers the largest error only a little
            stopping = stopping._replace(least_gain=0.0)
        # L-BFGS stalls on the sharp edges of a small nu, so it approaches that by easier stages.
        nu = self.k
        while self.solver == "lbfgs" and not self.loss_curve_ and nu > 2 * self._nu():
            super()._optimize(rules.lyapunov(nu, self.k, shared=True), samples, stopping, penalty)
            nu /= 10
        return super()._optimize(rule, samples, stopping, penalty)
