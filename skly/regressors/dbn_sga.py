"""Hirata and others' deep belief network, fine-tuned by reinforcement learning."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

from numpy.random import Generator
from numpy.typing import NDArray

from skly._engine import Rule, rules
from skly.regressors import checks
from skly.regressors.dbn import BeliefNetworkRegressor

_FIRST_S = 0.5  # in standard deviations of the scaled target
_FLOOR_PER_BETA, _HIGHEST_FLOOR = 4.0, 2.0  # of sigma, in root mean squared errors
_ROWS_IN_RUNNING_ERROR = 1000


@dataclass(repr=False, eq=False, kw_only=True)
class DBNSGARegressor(BeliefNetworkRegressor):
    r"""A deep belief network fine-tuned by stochastic gradient ascent (SGA).

    For each target the network gives the mean :math:`\mu` and the spread :math:`\sigma` of a
    Gaussian policy. It draws a guess, earns +1 if the guess is close and -1 if not, and moves
    its weights so that rewarded guesses become likelier. The forecast is :math:`\mu`.
    :math:`\sigma` is exploration and says nothing of the forecast's uncertainty.

    `skly.regressors.parameters.SharedParameters` lists the other parameters and attributes.
    Here `solver` is "adam" or "sgd", and `loss_curve_` is half the squared error of :math:`\mu`.

    Parameters
    ----------
    hidden_layer_sizes, activation, rbm_layer_sizes, rbm_learning_rate, rbm_max_iter
        As in `DBNBackpropRegressor`.
    learning_rate_init, max_iter, n_iter_no_change : default=0.001, 1000, 300
        A reward says less than an error does, so this rule needs more epochs than the others.
    beta : float, default=0.5
        A guess is close if its squared error is at most `beta` times the running mean. A small
        value resists outliers.
    gamma : float, default=0.01
        The share of the eligibility trace that passes from one row to the next.
    baseline : float or "auto", default="auto"
        Subtracted from each reward. "auto" is the mean reward under Gaussian errors.

    Attributes
    ----------
    reward_curve_ : list of float
        The mean reward in each epoch, from -1 to 1.

    Examples
    --------
    >>> import numpy as np
    >>> from skly import LagWindow
    >>> X, y = LagWindow(n_lags=5).make_pairs(np.sin(np.arange(600) / 5))
    >>> model = DBNSGARegressor(linear_base=False, random_state=0).fit(X, y)
    >>> model.score(X, y) > 0.99
    True
    """

    learning_rate_init: float = 0.001
    max_iter: int = 1000
    n_iter_no_change: float = 300
    beta: float = 0.5
    gamma: float = 0.01
    baseline: float | str = "auto"

    _allowed: ClassVar[dict[str, checks.Allowed]] = BeliefNetworkRegressor._allowed | {
        "solver": checks.one_of("adam", "sgd"),
        "beta": checks.POSITIVE,
        "gamma": checks.BELOW_ONE,
        "baseline": checks.either(checks.FINITE, checks.one_of("auto")),
    }

    @property
    def reward_curve_(self) -> list[float]:
        """The mean reward in each epoch, from -1 to 1."""
        return self.curves_.watched

    def _rule(self) -> Rule:
        # A narrow policy never learns from rows far from mu, which only a small beta asks for.
        floor = min(_FLOOR_PER_BETA * self.beta, _HIGHEST_FLOOR)
        return rules.gradient_ascent(
            self.beta, self.gamma, self._baseline(), floor, _ROWS_IN_RUNNING_ERROR
        )

    def _baseline(self) -> float:
        if isinstance(self.baseline, str):
            return 2 * math.erf(math.sqrt(self.beta / 2)) - 1
        return self.baseline

    def _prepare(self, inputs: NDArray[Any], targets: NDArray[Any], rng: Generator) -> None:
        super()._prepare(inputs, targets, rng)
        spread = float(targets.std(axis=0).mean()) or 1.0
        self.network_.coefs[-1][:, 1::2] = 0
        self.network_.intercepts[-1][1::2] = self._before_activation(_FIRST_S * spread)
