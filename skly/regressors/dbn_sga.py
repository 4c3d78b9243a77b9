"""Hirata and others' deep belief network, fine-tuned by reinforcement learning."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from skly._engine import Network, Rule, rules
from skly.regressors import checks
from skly.regressors.dbn import BeliefNetworkRegressor

_FIRST_SIGMA, _LEAST_SIGMA = 0.5, 0.1  # in standard deviations of the scaled target
_ROWS_IN_RUNNING_ERROR = 1000


@dataclass(repr=False, eq=False, kw_only=True)
class DBNSGARegressor(BeliefNetworkRegressor):
    r"""A deep belief network fine-tuned by stochastic gradient ascent (SGA).

    For each target the network gives the mean :math:`\mu` and the spread :math:`\sigma` of a
    Gaussian policy. It draws a guess, earns +1 if the guess is close and -1 if not, and moves
    its weights so that rewarded guesses become likelier. The forecast is :math:`\mu`.
    :math:`\sigma` is exploration and says nothing of the forecast's uncertainty.

    `skly.regressors.base.NetworkRegressor` describes the shared parameters and attributes.
    Here `solver` is "adam" or "sgd", and `loss_curve_` is half the squared error of :math:`\mu`.

    Parameters
    ----------
    rbm_layer_sizes, rbm_learning_rate, rbm_max_iter
        As in `DBNBackpropRegressor`.
    beta : float, default=1.0
        A guess is close if its squared error is at most `beta` times the running mean. A small
        value resists outliers.
    gamma : float, default=0.01
        The share of the eligibility trace that passes from one row to the next.
    baseline : float, default=0.0
        Subtracted from each reward.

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

    beta: float = 1.0
    gamma: float = 0.01
    baseline: float = 0.0

    _allowed: ClassVar[dict[str, checks.Allowed]] = BeliefNetworkRegressor._allowed | {
        "solver": checks.one_of("adam", "sgd"),
        "beta": checks.POSITIVE,
        "gamma": checks.BELOW_ONE,
        "baseline": checks.FINITE,
    }

    @property
    def reward_curve_(self) -> list[float]:
        """The mean reward in each epoch, from -1 to 1."""
        return self.curves_.watched

    def _rule(self) -> Rule:
        floor = _LEAST_SIGMA * self._spread
        return rules.gradient_ascent(
            self.beta, self.gamma, self.baseline, floor, _ROWS_IN_RUNNING_ERROR
        )

    _spread = 1.0

    def _prepare(
        self,
        network: Network,
        inputs: NDArray[Any],
        targets: NDArray[Any],
        rng: np.random.Generator,
    ) -> None:
        super()._prepare(network, inputs, targets, rng)
        self._spread = float(targets.std(axis=0).mean()) or 1.0
        network.coefs[-1][:, 1::2] = 0
        network.intercepts[-1][1::2] = self._before_activation(_FIRST_SIGMA * self._spread)
