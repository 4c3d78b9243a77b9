"""The deep belief network, fine-tuned in the conventional way."""

from dataclasses import dataclass

from skly._engine import Rule, rules
from skly.regressors.dbn import BeliefNetworkRegressor


@dataclass(repr=False, eq=False, kw_only=True)
class DBNBackpropRegressor(BeliefNetworkRegressor):
    """A deep belief network fine-tuned by backpropagation of the squared error.

    Restricted Boltzmann machines (RBMs) are trained one after another by contrastive
    divergence. They become the lower layers, under those of `hidden_layer_sizes`.
    `skly.regressors.parameters.SharedParameters` lists the other parameters and attributes.

    Parameters
    ----------
    hidden_layer_sizes : tuple of int, default=(32,)
        The layers above the RBMs. It may be empty.
    activation : {"tanh", "logistic", "relu", "identity"}, default="tanh"
        The first two keep the RBMs' features exactly. The others only start from their weights.
    rbm_layer_sizes : tuple of int, default=(64,)
        The hidden units of each RBM, from the bottom up. It may be empty.
    rbm_learning_rate : float or tuple of float, default=0.05
        One rate for all RBMs, or one for each. Rates beyond the number of RBMs are ignored.
    rbm_max_iter : int, default=40
        Epochs of contrastive divergence for each RBM.

    Examples
    --------
    >>> import numpy as np
    >>> from skly import LagWindow
    >>> X, y = LagWindow(n_lags=5).make_pairs(np.sin(np.arange(300) / 5))
    >>> model = DBNBackpropRegressor((2,), rbm_layer_sizes=(11,), random_state=0).fit(X, y)
    >>> [weights.shape for weights in model.coefs_]
    [(5, 11), (11, 2), (2, 1)]
    """

    def _rule(self) -> Rule:
        return rules.squared_error()
