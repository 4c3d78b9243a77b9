"""Training by SciPy's L-BFGS, on all rows at once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import Bounds, minimize

from skly._engine.layout import RADIUS
from skly._engine.monitor import Curves, Monitor, Stopping
from skly._engine.samples import Samples
from skly._engine.trainer import Trainer

_LINE_SEARCH_STEPS = 100  # a narrow dead zone makes the energy nearly a polyhedron
_STEPS_REMEMBERED = 40  # lags are so alike that the usual 10 converge slowly


def train_lbfgs(
    trainer: Trainer, samples: Samples, stopping: Stopping, verbose: bool = False
) -> Curves:
    """Train a float64 network in place, until the gradient is within `tol` or rows stall."""
    monitor, parameters = Monitor(trainer, samples, stopping, verbose), trainer.network.parameters
    means = trainer.evaluate(samples, monitor.rows)
    unit = means.energy or 1.0  # a Lyapunov energy is as small as nu

    def objective(point: NDArray[np.float64]) -> tuple[float, NDArray[Any]]:
        nonlocal means
        parameters[:] = point
        means, penalty, gradient = trainer.gradient(samples, monitor.rows)
        return (means.energy + penalty) / unit, gradient / unit

    def after_step(_: Any) -> None:
        monitor.record(means)
        if monitor.within_margin or (stopping.n_validation and monitor.stalled):
            raise StopIteration

    lowest = np.full(len(parameters), -np.inf)
    lowest[RADIUS] = 0
    options = {
        "maxiter": stopping.max_iter,
        "maxfun": stopping.max_iter * _LINE_SEARCH_STEPS,
        "maxls": _LINE_SEARCH_STEPS,
        "maxcor": _STEPS_REMEMBERED,
        "gtol": stopping.tol,
        "ftol": 1e-14,
    }
    parameters[:] = minimize(
        objective,
        parameters.copy(),
        method="L-BFGS-B",
        jac=True,
        bounds=Bounds(lowest, np.inf),
        callback=after_step,
        options=options,
    ).x
    if not monitor.curves.energy:  # it began at the optimum
        monitor.record(trainer.evaluate(samples, monitor.rows))
    return monitor.finish()
