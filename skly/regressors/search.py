"""Where a random search should look for each network's settings."""

from dataclasses import dataclass
from typing import Any

from scipy.stats import loguniform, randint, uniform
from sklearn.utils import check_random_state

from skly.regressors.base import NetworkRegressor


@dataclass(frozen=True)
class PerLayer:
    """A distribution of tuples: draw a number of layers, then a value for each."""

    fewest: int
    most: int
    values: Any

    def rvs(self, random_state: Any = None) -> tuple[Any, ...]:
        """Draw one tuple."""
        random = check_random_state(random_state)
        n_layers = random.randint(self.fewest, self.most + 1)
        return tuple(self.values.rvs(size=n_layers, random_state=random).tolist())


def search_space(estimator: Any, prefix: str = "") -> dict[str, Any]:
    """Distributions of a network's settings, for `RandomizedSearchCV`.

    For the deep belief networks they are those of Hirata et al.: 0 to 3 RBMs, 2 to 20 units
    in a layer, rates and `gamma` from 1e-5 to 0.1, and `beta` from 0.5 to 2. A setting that
    has no effect beside the estimator's others, such as `beta` beside `reward`, is left out.

    Parameters
    ----------
    estimator : one of skly's four regressors
    prefix : str, default=""
        Put before each name, such as ``"net__"`` for the pipeline step ``"net"``.

    Returns
    -------
    dict
        Any combination of draws is valid.

    Examples
    --------
    >>> from skly import BackpropMLPRegressor
    >>> sorted(search_space(BackpropMLPRegressor(), prefix="net__"))
    ['net__activation', 'net__alpha', 'net__hidden_layer_sizes', 'net__learning_rate_init']
    """
    if not isinstance(estimator, NetworkRegressor):
        raise ValueError(
            f"search_space knows skly's own networks, not {estimator!r}. Pass one, such as "
            'DBNSGARegressor(), and for a pipeline its step with prefix="<step>__".'
        )
    settings = estimator.get_params()
    space = _belief_space() if "rbm_layer_sizes" in settings else _perceptron_space()
    if settings.get("radius") == "shared":
        space["nu"] = loguniform(1e-4, 0.1)
    return {
        prefix + name: values
        for name, values in space.items()
        if name in settings and _has_effect(name, settings)
    }


def _has_effect(name: str, settings: dict[str, Any]) -> bool:
    if name in ("beta", "gamma"):
        return settings["tolerance"] is None and settings["reward"] is None
    if name == "learning_rate_init":
        return bool(settings["solver"] != "lbfgs")
    return name != "rbm_learning_rate" or settings["rbm_max_iter"] > 0


def _perceptron_space() -> dict[str, Any]:
    return {
        "hidden_layer_sizes": PerLayer(1, 2, randint(8, 65)),
        "activation": ["relu", "tanh"],
        "learning_rate_init": loguniform(3e-4, 3e-2),
        "alpha": loguniform(1e-5, 1),
        "nu": loguniform(0.01, 3),
    }


def _belief_space() -> dict[str, Any]:
    units, rates = randint(2, 21), loguniform(1e-5, 0.1)
    return {
        "rbm_layer_sizes": PerLayer(0, 3, units),
        "rbm_learning_rate": PerLayer(3, 3, rates),
        "hidden_layer_sizes": PerLayer(1, 1, units),
        "learning_rate_init": rates,
        "gamma": rates,
        "beta": uniform(0.5, 1.5),
    }
