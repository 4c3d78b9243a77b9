"""The parameters that the four networks share."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

from skly._engine import ACTIVATIONS
from skly._engine.steps import SCHEDULES
from skly.regressors import checks
from skly.regressors.scaling import SCALINGS


@dataclass(repr=False, eq=False)
class SharedParameters:
    """The parameters and fitted attributes of every network, named as in `MLPRegressor`.

    Parameters
    ----------
    hidden_layer_sizes : tuple of int, default=(64, 32)
        The units in each hidden layer. It may be empty.
    activation : {"relu", "tanh", "logistic", "identity"}, default="relu"
    output_activation : {"identity", "logistic", "tanh"}, default="identity"
        With any but "identity", the target is scaled to 0..1 unless `scaling` is None.
    scaling : {"standard", "minmax", None}, default="standard"
        How each input and target is scaled for the network.
    linear_base : bool, default=True
        Fit a ridge regression first, and let the network learn what it leaves. The base carries
        trends beyond the training range, while the network's inputs are held inside it.
    solver : {"adam", "sgd", "lbfgs"}, default="adam"
        "lbfgs" uses all rows at once, in float64. The others train in the precision of X.
    learning_rate : {"constant", "doubling", "invscaling", "adaptive"}, default="constant"
        For "adam" and "sgd". "doubling" doubles the rate after three epochs of falling loss and
        halves it after a rise. "invscaling" divides it by the root of the rows seen. "adaptive"
        divides it by 5 where training would stop, down to 1e-6.
    learning_rate_init : float, default=0.003
        If training diverges, it begins again at a lower rate, with a `ConvergenceWarning`.
    momentum : float, default=0.9
        Classical momentum, for "sgd".
    alpha : float, default=0.0001
        The strength of the L2 penalty on the network's weights.
    batch_size : int or "auto", default="auto"
        "auto" is 32, growing to 256 on large data.
    shuffle : bool, default=True
        Shuffle the training rows in each epoch. The held-out rows are always the last.
    max_iter : int, default=200
        The most epochs, or steps of "lbfgs".
    tol : float, default=0.0001
        An epoch makes progress if it lowers the best loss by more than this share of it.
        "lbfgs" stops when no gradient exceeds this share of the first loss.
    n_iter_no_change : int, default=30
        Stop once more epochs than this, in a row, make no progress.
    early_stopping : bool, default=True
        Hold out the last rows, judge progress on them, and keep the weights that did best there.
        A network that does not clearly improve on its linear base adds nothing to it.
    validation_fraction : float, default=0.2
        The share of rows to hold out.
    error_margin : float, optional
        Stop once no training error on the scaled target is larger.
    warm_start : bool, default=False
        Let `fit` go on from the last fit's weights, scaling and base.
    random_state : int, RandomState or Generator, optional
        NumPy's global random state is never used.
    verbose : bool, default=False
        Print each epoch's loss.

    Attributes
    ----------
    coefs_ : list of ndarray
        Each layer's weights, in scaled units.
    intercepts_ : list of ndarray
        Each layer's biases, in scaled units.
    base_ : LinearBase or None
        The linear base: `coef`, `intercept` and `predict`, in the data's units.
    units_ : Units
        The scaling: `inputs` and `targets`, each with an `offset` and a `unit`.
    loss_curve_ : list of float
        Each epoch's loss on the training rows.
    validation_loss_curve_ : list of float
        Each epoch's loss on the held-out rows.
    n_iter_ : int
        The epochs that the last call ran.
    """

    hidden_layer_sizes: Any = (64, 32)
    activation: str = "relu"
    _: KW_ONLY
    output_activation: str = "identity"
    scaling: str | None = "standard"
    linear_base: bool = True
    solver: str = "adam"
    learning_rate: str = "constant"
    learning_rate_init: float = 0.003
    momentum: float = 0.9
    alpha: float = 1e-4
    batch_size: int | str = "auto"
    shuffle: bool = True
    max_iter: int = 200
    tol: float = 1e-4
    n_iter_no_change: float = 30
    early_stopping: bool = True
    validation_fraction: float = 0.2
    error_margin: float | None = None
    warm_start: bool = False
    random_state: Any = None
    verbose: bool = False

    _allowed: ClassVar[dict[str, checks.Allowed]] = {
        "hidden_layer_sizes": checks.one_or_more(checks.COUNT),
        "activation": checks.one_of(*ACTIVATIONS),
        "output_activation": checks.one_of("identity", "logistic", "tanh"),
        "scaling": checks.one_of(*SCALINGS),
        "solver": checks.one_of("adam", "sgd", "lbfgs"),
        "learning_rate": checks.one_of(*SCHEDULES),
        "learning_rate_init": checks.POSITIVE,
        "momentum": checks.BELOW_ONE,
        "alpha": checks.NON_NEGATIVE,
        "batch_size": checks.either(checks.COUNT, checks.one_of("auto")),
        "max_iter": checks.COUNT,
        "tol": checks.NON_NEGATIVE,
        "n_iter_no_change": checks.either(checks.COUNT, checks.INFINITY),
        "validation_fraction": checks.BELOW_ONE,
        "error_margin": checks.either(checks.NON_NEGATIVE, checks.one_of(None)),
        "random_state": checks.either(checks.WHOLE, checks.GENERATOR),
        **dict.fromkeys(["linear_base", "shuffle", "early_stopping", "warm_start"], checks.FLAG),
    }
