"""What the four networks share: the way from `fit` to the engine."""

import math
import warnings
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from skly._engine import Network, Policy, Rule, Samples, Trainer, new_memory
from skly._engine.columns import Floats
from skly._engine.epochs import EpochOptions, TrainingState, train_epochs
from skly._engine.lbfgs import train_lbfgs
from skly._engine.monitor import Curves, Stopping
from skly._engine.steps import RateSchedule
from skly._validation import check_features
from skly.regressors import checks
from skly.regressors.linear import LinearBase
from skly.regressors.parameters import SharedParameters
from skly.regressors.scaling import Units

_VALUES_PER_BLOCK = 2**18  # what predict scales at a time, so that it stays in the cache
_INVERSES: dict[str, Any] = {
    "tanh": np.arctanh,
    "logistic": lambda share: np.log(share / (1 - share)),
}


class Job(NamedTuple):
    """What one call of `fit` or `partial_fit` trains on, and for how long."""

    X: NDArray[Any]
    y: Floats
    weights: Floats
    """With a mean of 1."""
    samples: Samples
    """The same rows in the network's units."""
    stopping: Stopping
    penalty: float
    complaints: list[str]
    """Training adds to these, and each becomes a ConvergenceWarning."""


class NetworkRegressor(SharedParameters, MultiOutputMixin, RegressorMixin, BaseEstimator):
    """A network under any learning rule. A subclass names its rule and its own parameters."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on rows in time order, oldest first.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        sample_weight : array-like of shape (n_samples,), optional
            A row of weight 2 counts as two such rows, and one of weight 0 as none.
        """
        return self._fit(X, y, sample_weight, resume=self.warm_start, one_epoch=False)

    @available_if(lambda self: self.solver != "lbfgs")
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train for one more epoch on all of these rows, given as in `fit`.

        The first call fixes the scaling and the linear base, so give it a typical sample.
        """
        return self._fit(X, y, sample_weight, resume=True, one_epoch=True)

    def predict(self, X: Any) -> Floats:
        """Forecast from each row of X, in float64 and with the dimensions that y had."""
        if not hasattr(self, "network_"):
            check_is_fitted(self, "network_")
        X = check_features(self, X, reset=False)
        forecasts = np.empty((len(X), self.n_outputs_))
        step = _VALUES_PER_BLOCK // X.shape[1] + 1
        per_target = self.network_.sizes[-1] // self.n_outputs_
        for first in range(0, len(X), step):
            rows = X[first : first + step]
            if not rows.flags.c_contiguous:  # a frame's columns transpose faster once together
                rows = rows.copy(order="K")
            inputs = self.units_.to_inputs(rows, self.network_.dtype)
            outputs = self.network_.predict(inputs)[:, ::per_target]
            forecasts[first : first + step] = self.units_.to_forecasts(rows, outputs)
        return forecasts[:, 0] if self._flat_target else forecasts

    @property
    def coefs_(self) -> list[NDArray[Any]]:
        """Each layer's weights, shaped (inputs, outputs), in scaled units."""
        return self.network_.coefs

    @property
    def intercepts_(self) -> list[NDArray[Any]]:
        """Each layer's biases, in scaled units."""
        return self.network_.intercepts

    @property
    def base_(self) -> LinearBase | None:
        """The linear base, with `coef`, `intercept` and `predict`; or None."""
        return self.units_.base

    @property
    def loss_curve_(self) -> list[float]:
        """The rule's mean energy on the training rows, for each epoch."""
        return self.curves_.energy

    @property
    def validation_loss_curve_(self) -> list[float]:
        """The same on the last rows, for each epoch that held them out."""
        return self.curves_.validation_energy

    def _rule(self) -> Rule | Policy:
        raise NotImplementedError

    def _check_parameters(self) -> None:
        checks.check_parameters(self, self._allowed)

    def _hidden_sizes(self) -> tuple[int, ...]:
        return checks.as_tuple(self.hidden_layer_sizes)

    def _batch_size(self, n_rows: int) -> int:
        if isinstance(self.batch_size, str):
            return min(max(n_rows // 256, 32), 256)
        return min(self.batch_size, n_rows)

    def _best_constant(self, targets: NDArray[Any], weights: Floats) -> NDArray[Any]:
        return np.asarray(weights @ targets / len(targets))

    def _is_standard(self) -> bool:
        """Whether the targets are scaled by their spread."""
        return self.scaling == "standard" and self.output_activation == "identity"

    def _fit_units(self, X: NDArray[Any], y: Floats, weights: Floats) -> Units:
        bounded = self.output_activation != "identity"
        return Units.fit(X, y, weights, self.scaling, self.linear_base, bounded)

    def _prepare(self, inputs: NDArray[Any], targets: NDArray[Any], rng: Generator) -> None:
        """A model's own work on the new `network_`, before training."""

    def _fit(self, X: Any, y: Any, sample_weight: Any, resume: bool, one_epoch: bool) -> Self:
        before = vars(self).copy()
        try:
            self._train(X, y, sample_weight, resume and hasattr(self, "network_"), one_epoch)
        except BaseException:  # an error or Ctrl-C leaves the model as it was
            self.__dict__ = before
            raise
        return self

    def _train(self, X: Any, y: Any, sample_weight: Any, resume: bool, one_epoch: bool) -> None:
        self._check_parameters()
        X, y = checks.check_pairs(self, X, y, reset=not resume)
        weights = checks.check_weights(sample_weight, len(y))
        if not weights.all():
            X, y, weights = X[weights > 0], y[weights > 0], weights[weights > 0]
        Y = y.reshape(len(y), -1)
        penalty, weights = self.alpha / weights.mean(), weights / weights.mean()
        stopping = Stopping(max_iter=1) if one_epoch else self._stopping(len(X), resume)
        if not resume:
            self.n_outputs_, self._flat_target = Y.shape[1], y.ndim == 1
        self.network_: Network = self._network(X, Y, resume)
        dtype = self.network_.dtype
        self.units_: Units = self.units_.widened_to(X) if resume else self._fit_units(X, y, weights)
        inputs, targets = self.units_.to_inputs(X, dtype), self.units_.to_targets(X, Y, dtype)
        if not resume:
            if self.linear_base and self._hidden_sizes():
                self.units_ = self.units_.limited_to(inputs)
            seen = slice(len(X) - stopping.n_validation)
            self._initialize(inputs[seen], targets[seen], weights[seen])
        samples = Samples.of(inputs, targets, weights[:, None], dtype)
        job = Job(X, y, weights, samples, stopping, penalty, [])
        curves = self._optimize(job)
        for complaint in job.complaints:
            warnings.warn(complaint, ConvergenceWarning, stacklevel=4)
        self.curves_: Curves = self.curves_.followed_by(curves)
        self.n_iter_ = len(curves.energy)

    def _stopping(self, n_rows: int, resume: bool) -> Stopping:
        n_validation = math.ceil(self.validation_fraction * n_rows) if self.early_stopping else 0
        n_validation, min_gain = min(n_validation, n_rows - 1), None
        if resume:
            min_gain = 0.0
        elif self.linear_base:  # a network must beat its base by more than the luck of few rows
            min_gain = 1 / math.sqrt(max(n_validation, 4))
        limits = self.max_iter, self.tol, self.n_iter_no_change
        return Stopping(*limits, n_validation, self.error_margin, min_gain)

    def _network(self, X: NDArray[Any], Y: Floats, resume: bool) -> Network:
        """A network of zeros, or a copy of the fitted one."""
        sizes = (X.shape[1], *self._hidden_sizes(), Y.shape[1] * self._rule().outputs_per_target)
        asked = sizes, self.activation, self.output_activation
        if not resume:
            return Network.zeros(*asked, np.float64 if self.solver == "lbfgs" else X.dtype)
        fitted = self.network_.sizes, self.network_.activation, self.network_.output_activation
        if asked != fitted:
            raise ValueError(
                f"The fitted network has the layers and activations {fitted}, and cannot go on as "
                f"{asked}. Keep y's columns and these parameters, or fit with warm_start=False."
            )
        return self.network_.copy()

    def _initialize(self, inputs: NDArray[Any], targets: NDArray[Any], weights: Floats) -> None:
        network, rng = self.network_, _generator(self.random_state)
        # From a zero output layer, the model begins as its base, or as a constant target.
        starts_constant = self.linear_base or not np.ptp(targets)
        network.randomize(rng, zero_output=starts_constant)
        if starts_constant:
            level = self._before_activation(self._best_constant(targets, weights / weights.mean()))
            network.intercepts[-1][:: network.sizes[-1] // self.n_outputs_] = level
        self._prepare(inputs, targets, rng)
        self.state_ = TrainingState(new_memory(network, int(rng.integers(2**63))), RateSchedule())
        self.curves_ = Curves([], [], [])

    def _before_activation(self, outputs: Any) -> Any:
        inverse = _INVERSES.get(self.output_activation)
        return outputs if inverse is None else inverse(np.clip(outputs, 1e-7, 1 - 1e-7))

    def _optimize(self, job: Job) -> Curves:
        return self._run(self._trainer(self._rule(), job), job)

    def _trainer(self, rule: Rule | Policy, job: Job) -> Trainer:
        return Trainer(
            self.network_,
            rule,
            self.state_.memory,
            solver=self.solver,
            learning_rate=self.learning_rate_init,
            momentum=self.momentum,
            alpha=job.penalty,
            batch_size=self._batch_size(job.samples.n_rows),
        )

    def _run(self, trainer: Trainer, job: Job, schedule: str | None = None) -> Curves:
        if self.solver == "lbfgs":
            return train_lbfgs(trainer, job.samples, job.stopping, self.verbose)
        options = EpochOptions(schedule or self.learning_rate, self.shuffle, self.verbose)
        outcome = train_epochs(trainer, job.samples, job.stopping, options, self.state_)
        self.state_ = outcome.state
        if outcome.lowered_rate is not None:
            job.complaints.append(
                f"Training diverged with learning_rate_init={self.learning_rate_init:g}, so it "
                f"began again at a learning rate of {outcome.lowered_rate:g}."
            )
        return outcome.curves

    def _run_stage(self, trainer: Trainer, job: Job, untrained_energy: float = 0.0) -> Curves:
        """Like `_run`, with a rule whose energies cannot be compared with the earlier ones."""
        schedule = replace(self.state_.schedule, energy=math.inf)
        self.state_ = TrainingState(self.state_.memory, schedule, untrained_energy)
        # The next stage is already the answer to a stall, and needs its rate.
        return self._run(trainer, job, "constant" if self.learning_rate == "adaptive" else None)

    def _outputs(self, job: Job, rows: NDArray[np.int64]) -> NDArray[Any]:
        """The network's forecasts for some rows, in its own units."""
        outputs = self.network_.predict(job.samples.inputs.matrix[rows])
        return outputs[:, :: outputs.shape[1] // self.n_outputs_]

    def _errors(self, job: Job, rows: NDArray[np.int64]) -> Floats:
        errors: Floats = self._outputs(job, rows) - job.samples.targets.matrix[rows].astype(float)
        return errors


def _generator(random_state: Any) -> Generator:
    """Without a seed, draw a fresh one: NumPy's global state is never read or advanced."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31 - 1)
    return np.random.default_rng(random_state)
