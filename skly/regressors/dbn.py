"""What the two deep belief networks share: lower layers that begin as RBMs."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import expit

from skly._engine.columns import Scale, summarize
from skly._engine.rbm import RBM, train_rbm
from skly.regressors import checks
from skly.regressors.base import NetworkRegressor
from skly.regressors.scaling import scale_for


@dataclass(repr=False, eq=False)
class BeliefNetworkRegressor(NetworkRegressor):
    """A stack of RBMs under a multilayer perceptron, with every layer then fine-tuned."""

    hidden_layer_sizes: Any = (32,)
    activation: str = "tanh"
    _: KW_ONLY
    rbm_layer_sizes: Any = (64,)
    rbm_learning_rate: Any = 0.05
    rbm_max_iter: int = 40

    _allowed: ClassVar[dict[str, checks.Allowed]] = NetworkRegressor._allowed | {
        "rbm_layer_sizes": checks.one_or_more(checks.COUNT),
        "rbm_learning_rate": checks.one_or_more(checks.POSITIVE),
        "rbm_max_iter": checks.WHOLE,
    }

    def _hidden_sizes(self) -> tuple[int, ...]:
        return checks.as_tuple(self.rbm_layer_sizes) + super()._hidden_sizes()

    def _rbm_rates(self) -> tuple[float, ...]:
        n_rbms = len(checks.as_tuple(self.rbm_layer_sizes))
        if np.ndim(self.rbm_learning_rate) == 0:
            return (self.rbm_learning_rate,) * n_rbms
        if len(self.rbm_learning_rate) < n_rbms:
            raise ValueError(
                f"rbm_learning_rate={self.rbm_learning_rate} has too few rates for {n_rbms} RBMs. "
                "Give one for each, or a single number for all."
            )
        return tuple(self.rbm_learning_rate[:n_rbms])

    def _prepare(self, inputs: NDArray[Any], targets: NDArray[Any], rng: Generator) -> None:
        """Train the RBMs from the bottom up, and write each into its layer.

        An RBM reads and gives values from 0 to 1. The network's own may be centred, which trains
        far better: tanh(z / 2) = 2 logistic(z) - 1. The weights absorb both changes of unit.
        """
        network, rates = self.network_, self._rbm_rates()
        if not rates or not self.rbm_max_iter:
            return
        summary = summarize(inputs, np.ones(len(inputs)))
        below = scale_for(summary, "minmax")
        visible = below.apply(inputs, np.float32)
        low, span = (0.0, 1.0) if self.activation == "logistic" else (-1.0, 2.0)
        batch_size = self._batch_size(len(inputs))
        for weights, biases, rate in zip(network.coefs, network.intercepts, rates, strict=False):
            start = RBM(
                weights * below.unit[:, None] * span,
                np.zeros(len(weights)),
                (biases + below.offset @ weights) * span,
            )
            rbm = train_rbm(start, visible, rate, self.rbm_max_iter, batch_size, rng)
            weights[:] = rbm.weights / below.unit[:, None] / span
            biases[:] = rbm.hidden_biases / span - below.offset @ weights
            visible = expit(visible @ rbm.weights + rbm.hidden_biases)
            below = Scale(np.full(len(biases), low), np.full(len(biases), span))
