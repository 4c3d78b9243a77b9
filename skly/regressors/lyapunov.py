"""Cristea and Okamoto's network, which shrinks the largest error of a window."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from skly._engine import RADIUS, Rule, rules
from skly._engine.columns import Floats, Scale
from skly._engine.monitor import Curves, Stopping
from skly.regressors import checks
from skly.regressors.base import Job, NetworkRegressor
from skly.regressors.continuation import between, train_in_stages
from skly.regressors.scaling import Units

_HUBER_NU, _WINDOW_NU, _SHARED_NU = 1.0, 0.1, 1e-3
_WINDOW_GAIN = 0.5  # a largest error falls by half the share that its square does
_LAST_RATE, _LAST_BATCH = 0.5, 4  # of a shared radius's stages, as multiples of the first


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
        scaled target. "auto" is 0.001 for a shared radius, and else 0.1, or 1 for one output.
    k : float, default=1.0
        The slope of the penalty outside the radius.
    radius : {"window", "shared"}, default="window"
        "window" lowers the mean of the windows' largest errors; with one output it is Huber's
        loss. "shared" trains one radius with the weights, and lowers the largest error of all.
        That is the minimax fit, which suits bounded noise and is ruined by outliers.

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
        "radius": checks.one_of("window", "shared"),
    }

    @property
    def radius_curve_(self) -> list[float]:
        """The mean radius in each epoch, in units of the scaled target."""
        return self.curves_.statistic

    def _nu(self) -> float:
        if not isinstance(self.nu, str):
            return self.nu
        if self.radius == "shared":
            return _SHARED_NU
        return _WINDOW_NU if self.n_outputs_ > 1 else _HUBER_NU

    def _rule(self) -> Rule:
        return rules.lyapunov(self._nu(), self.k, shared=self.radius == "shared")

    def _batch_size(self, n_rows: int) -> int:
        # Most small batches hold no error outside a shared radius, and the rest jolt plain steps.
        if self.radius == "shared" and self.batch_size == "auto" and self.solver == "sgd":
            return n_rows
        return super()._batch_size(n_rows)

    def _fit_units(self, X: NDArray[Any], y: Floats, weights: Floats) -> Units:
        """A window's outputs share one unit, or its largest error would be another one."""
        units = super()._fit_units(X, y, weights)
        if self.n_outputs_ == 1 or not self._is_standard():
            return units
        offset, unit = units.targets
        spread = np.sqrt(np.average((y - units.to_origins(X)) ** 2, axis=0, weights=weights).mean())
        return replace(units, targets=Scale(offset, np.full_like(unit, spread or unit.max())))

    def _prepare(self, inputs: NDArray[Any], targets: NDArray[Any], rng: Generator) -> None:
        """Around a base's fit, a shared radius starts where dE/dw0 = 0. Otherwise it is 0."""
        if self.radius == "shared" and self.linear_base:
            errors = self.network_.predict(inputs) - targets
            radius = _best_radius(errors, np.ones(len(errors)), self._nu() / self.k)
            self.network_.parameters[RADIUS] = radius

    def _optimize(self, job: Job) -> Curves:
        if self.radius == "window":
            factor = _WINDOW_GAIN if self.n_outputs_ > 1 else 1.0
            return super()._optimize(job._replace(stopping=job.stopping.with_gain_times(factor)))
        # Even the best fit may lower the largest error of all only a little.
        job = job._replace(stopping=job.stopping.with_gain_times(0.0))
        if self.solver == "adam":
            return self._optimize_in_stages(job)
        # L-BFGS stalls on the sharp edges of a small nu, so it approaches that by easier stages.
        nu = self.k
        while self.solver == "lbfgs" and not self.loss_curve_ and nu > 2 * self._nu():
            self._run(self._trainer(rules.lyapunov(nu, self.k, shared=True), job), job)
            nu /= 10
        return super()._optimize(job)

    def _optimize_in_stages(self, job: Job) -> Curves:
        """Lower nu from k, where the energy is nearly the squared error, to its own value."""

        def train(sharpness: float, stopping: Stopping) -> Curves:
            nu = between(max(self.k, self._nu()), self._nu(), sharpness)
            rows = stopping.training_rows(job.samples)
            radius = _best_radius(self._errors(job, rows), job.weights[rows], nu / self.k)
            self.network_.parameters[RADIUS] = radius
            trainer = self._trainer(rules.lyapunov(nu, self.k, shared=True), job)
            trainer.learning_rate *= between(1, _LAST_RATE, sharpness)
            if self.batch_size == "auto":  # ever fewer rows lie outside the radius
                trainer.batch_size = round(trainer.batch_size * between(1, _LAST_BATCH, sharpness))
            targets = job.samples.targets.matrix[rows].astype(np.float64)
            untrained = nu * _least_energy(targets, job.weights[rows], nu / self.k)
            return self._run_stage(trainer, job._replace(stopping=stopping), untrained)

        def loss(rows: NDArray[np.int64]) -> float:
            return _least_energy(self._errors(job, rows), job.weights[rows], self._nu() / self.k)

        epochs = len(self.loss_curve_)
        return train_in_stages(self.network_, job.samples, job.stopping, epochs, train, loss)


def _best_radius(errors: NDArray[Any], weights: Floats, nu_over_k: float) -> float:
    """The shared radius where dE/dw0 = 0: the errors exceed it by nu / k for each row."""
    sizes = np.abs(errors).ravel()
    order = np.argsort(-sizes)
    masses = weights.repeat(errors.shape[1])[order]
    excess = np.cumsum(masses * sizes[order]) - weights.sum() * nu_over_k
    return max(float((excess / np.cumsum(masses)).max()), 0.0)


def _least_energy(errors: Floats, weights: Floats, nu_over_k: float) -> float:
    """E / nu at the best shared radius. It tends to the largest error as nu falls."""
    radius = _best_radius(errors, weights, nu_over_k)
    penalties = (np.maximum(np.abs(errors) - radius, 0) ** 2).sum(axis=1)
    return radius + float(np.average(penalties, weights=weights)) / (2 * nu_over_k)
