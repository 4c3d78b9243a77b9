"""Hirata and others' deep belief network, fine-tuned by reinforcement learning."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from skly._engine import Policy
from skly._engine.columns import Floats
from skly._engine.monitor import Curves, Stopping
from skly._engine.policy import FIRST_BAND, STATE_FIELDS
from skly.regressors import checks
from skly.regressors.base import Job
from skly.regressors.continuation import between, train_in_stages
from skly.regressors.dbn import BeliefNetworkRegressor
from skly.regressors.reward_units import fit_units_to_reward
from skly.regressors.rewards import Hit, Reward, RewardFunction
from skly.regressors.scaling import Units

_AUTO_GUESSES = 8
_FIRST_S = 0.5  # in standard deviations of the scaled target
_FLOOR_PER_BETA, _HIGHEST_FLOOR = 1.5, 0.75  # of sigma, in root mean squared errors

# Under a tolerance or a reward:
_FIRST_FLOOR, _LAST_FLOOR = 0.7, 1 / 64  # of sigma, in standard deviations of the scaled target
_LAST_RATE = 0.2  # as a share of the first
_GAIN_OVER_BASE = 0.5  # in standard errors of a mean reward
_BATCH, _FEWEST_BATCHES = 64, 16
_LEAST_RBM_SPREAD = 0.5
_LEVEL_REWARD = (
    "Every guess near the first forecasts earns the same, so there may be nothing to climb. Check "
    "that tolerance or reward is in the unit of y, or give part of the reward for a near miss."
)


@dataclass(repr=False, eq=False, kw_only=True)
class DBNSGARegressor(BeliefNetworkRegressor):
    r"""A deep belief network that climbs a reward by stochastic gradient ascent (SGA).

    For each target the network gives the mean :math:`\mu` and the spread :math:`\sigma` of a
    Gaussian policy. It draws guesses, and moves its weights so that the better rewarded become
    likelier. The reward needs no gradient. The forecast is :math:`\mu`; :math:`\sigma` is
    exploration and says nothing of the forecast's uncertainty.

    `skly.regressors.parameters.SharedParameters` lists the other parameters and attributes.
    Here `solver` is "adam" or "sgd". With `tolerance` or `reward`, the loss is minus the guesses'
    mean reward. With neither, it is a smooth share of the forecasts that miss the first band.

    Parameters
    ----------
    tolerance : float, optional
        A guess earns +1 within this distance of the truth, in the target's unit, and else -1.
    reward : callable, optional
        ``reward(y_true, y_pred)`` takes two arrays in the target's unit and with its dimensions,
        and returns what each guess earns. With several outputs it may return one number for each
        row. It is called on any rows, in any order. A model with one can be pickled, not saved.
    n_guesses : int or "auto", default="auto"
        Guesses for each row. "auto" is 8, or the paper's 1 under its reward with "sgd".
    beta : float, default=0.5
        The paper's reward, which serves without `tolerance` and `reward`, is +1 for a squared
        error of at most `beta` times the running mean, and else -1.
    gamma : float, default=0.01
        Under the paper's reward, the share of the eligibility trace that passes to the next row.
    baseline : float or "auto", default="auto"
        Subtracted from the paper's reward. "auto" is its mean under Gaussian errors.
    hidden_layer_sizes, activation, rbm_layer_sizes, rbm_learning_rate, rbm_max_iter
        As in `DBNBackpropRegressor`.
    max_iter, n_iter_no_change : default=500, 40
        A reward says less than an error does, so this rule needs more epochs than the others.

    Attributes
    ----------
    reward_curve_ : list of float
        The guesses' mean reward in each epoch.

    Examples
    --------
    A value is 0, or 2 in four cases of ten. The mean, 0.8, would never be close.

    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> X, y = rng.normal(size=(500, 2)), 2.0 * (rng.random(500) < 0.4)
    >>> model = DBNSGARegressor(tolerance=0.3, random_state=0).fit(X, y)
    >>> bool(np.abs(model.predict(X)).mean() < 0.3)
    True
    """

    max_iter: int = 500
    n_iter_no_change: float = 40
    tolerance: float | None = None
    reward: RewardFunction | None = None
    n_guesses: int | str = "auto"
    beta: float = 0.5
    gamma: float = 0.01
    baseline: float | str = "auto"

    _allowed: ClassVar[dict[str, checks.Allowed]] = BeliefNetworkRegressor._allowed | {
        "solver": checks.one_of("adam", "sgd"),
        "tolerance": checks.either(checks.POSITIVE, checks.one_of(None)),
        "reward": checks.either(checks.FUNCTION, checks.one_of(None)),
        "n_guesses": checks.either(checks.COUNT, checks.one_of("auto")),
        "beta": checks.POSITIVE,
        "gamma": checks.BELOW_ONE,
        "baseline": checks.either(checks.FINITE, checks.one_of("auto")),
    }

    @property
    def reward_curve_(self) -> list[float]:
        """The guesses' mean reward in each epoch."""
        return self.curves_.statistic

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.tolerance is not None and self.reward is not None:
            raise ValueError("Both tolerance and reward say what a guess earns. Give only one.")
        if self._own_reward() is not None and self.n_guesses == 1:
            raise ValueError(
                "With tolerance or reward, a row's guesses are compared with each other, and "
                "n_guesses=1 leaves nothing to compare. Give 2 or more."
            )

    def _own_reward(self) -> RewardFunction | None:
        """None stands for the paper's."""
        return self.reward if self.tolerance is None else Hit(self.tolerance)

    def _rule(self) -> Policy:
        is_literal = self._own_reward() is None and self.solver == "sgd"
        automatic = 1 if is_literal else _AUTO_GUESSES
        n_guesses = automatic if isinstance(self.n_guesses, str) else int(self.n_guesses)
        if self._own_reward() is not None:
            return Policy(n_guesses)
        mean_reward = 2 * math.erf(math.sqrt(self.beta / 2)) - 1
        return Policy(
            n_guesses,
            floor_share=min(_FLOOR_PER_BETA * float(self.beta), _HIGHEST_FLOOR),
            beta=float(self.beta),
            gamma=float(self.gamma),
            baseline=mean_reward if isinstance(self.baseline, str) else float(self.baseline),
        )

    def _batch_size(self, n_rows: int) -> int:
        size = super()._batch_size(n_rows)
        if self.batch_size == "auto" and self._own_reward() is not None:
            return max(size, min(_BATCH, n_rows // _FEWEST_BATCHES))  # a batch costs a call
        return size

    def _fit_units(self, X: NDArray[Any], y: Floats, weights: Floats) -> Units:
        fit_units, function = partial(super()._fit_units, X, y), self._own_reward()
        if function is None or self.output_activation != "identity":
            return fit_units(weights)
        return fit_units_to_reward(fit_units, X, Reward(function, y, weights), self._is_standard())

    def _best_constant(self, targets: NDArray[Any], weights: Floats) -> NDArray[Any]:
        if self._own_reward() is None or self.output_activation != "identity":
            return super()._best_constant(targets, weights)
        return np.zeros(targets.shape[1])  # the units hold it

    def _prepare(self, inputs: NDArray[Any], targets: NDArray[Any], rng: Generator) -> None:
        super()._prepare(inputs, targets, rng)
        self._spread = 1.0 if self._is_standard() else float(targets.std(axis=0).mean()) or 1.0
        self._reward_unit = 0.0
        self.network_.coefs[-1][:, 1::2] = 0
        self.network_.intercepts[-1][1::2] = self._before_activation(_FIRST_S * self._spread)
        if self._own_reward() is not None and self._rbm_rates():
            # Unrelated inputs leave an RBM's units nearly linear, where a reward moves them slowly.
            weights = self.network_.coefs[0]
            spreads = (inputs[:: len(inputs) // 2048 + 1] @ weights).std(axis=0)
            weights /= np.clip(spreads / _LEAST_RBM_SPREAD, 0.1, 1)

    def _optimize(self, job: Job) -> Curves:
        if (function := self._own_reward()) is not None:
            return self._optimize_in_stages(job, Reward(function, job.y, job.weights))
        if not self.state_.memory.rule_state[FIRST_BAND]:
            rows, state = (
                job.stopping.training_rows(job.samples),
                self.state_.memory.rule_state.copy(),
            )
            mse = np.average(self._errors(job, rows) ** 2, axis=0, weights=job.weights[rows])
            state[FIRST_BAND::STATE_FIELDS] = self.beta * mse
            self.state_ = self.state_._replace(memory=self.state_.memory._replace(rule_state=state))
        return super()._optimize(job)

    def _optimize_in_stages(self, job: Job, reward: Reward) -> Curves:
        """A wide policy sees a smoothed reward, so sigma's floor falls from stage to stage."""
        origins, unit = self.units_.to_origins(job.X), self.units_.targets.unit
        searched, step = reward.searched_rows, unit * self._spread
        may_shift = self.output_activation == "identity" and job.stopping.max_iter > 1

        def forecasts(rows: NDArray[np.int64]) -> Floats:
            return np.asarray(origins[rows] + unit * self._outputs(job, rows))

        def rewards(rows: NDArray[np.int64], guesses: Floats) -> Floats:
            return reward(rows, guesses * unit[:, None] + origins.take(rows, axis=0)[:, :, None])

        def train(sharpness: float, stopping: Stopping) -> Curves:
            floor = self._spread * between(_FIRST_FLOOR, _LAST_FLOOR, sharpness)
            policy = self._rule()._replace(least_sigma=floor, reward_unit=self._reward_unit)
            trainer = self._trainer(policy, job)
            trainer.reward = rewards
            trainer.learning_rate *= between(1, _LAST_RATE, sharpness)
            curves = self._run_stage(trainer, job._replace(stopping=stopping))
            if may_shift:
                shift = reward.best_shift(forecasts(searched), step)
                self.network_.intercepts[-1][::2] += shift / unit
            return curves

        def loss(rows: NDArray[np.int64]) -> float:
            return -reward.mean(rows, forecasts(rows))

        if not self._reward_unit:
            sensitivity = reward.sensitivity(forecasts(searched), step)
            self._reward_unit = sensitivity or 1.0
            # A tolerance that is met, though narrower than the targets, is in a sensible unit.
            is_narrow = self.tolerance is not None and 2 * self.tolerance < np.ptp(reward.y)
            is_telling = is_narrow and loss(searched) < 1
            if not sensitivity and len(searched) > 1 and not is_telling:
                job.complaints.append(_LEVEL_REWARD)
        stopping = job.stopping._replace(unit=self._reward_unit * math.sqrt(self.n_outputs_))
        stopping = stopping.with_gain_times(_GAIN_OVER_BASE)
        epochs = len(self.loss_curve_)
        return train_in_stages(self.network_, job.samples, stopping, epochs, train, loss)
