"""What a model must offer, what it may add, and the checked way to call one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from skly.data.arrays import Floats
from skly.data.panel import Panel
from skly.models.quantiles import GRID, mean_of, with_grid

Probabilities = Sequence[float] | Floats
Estimator = TypeVar("Estimator")


class Model(Protocol):
    """The whole contract. Inherit from scikit-learn's ``BaseEstimator``, so that it can be cloned.

    A forecaster fits its model twice: without each series' last values, to calibrate the intervals
    on them, and then on everything. Two more methods are optional:

    - ``predict_mean(panel, horizon)``, shaped (series, step). Without it the mean comes from the
      quantiles.
    - ``partial_fit(panel, horizon)`` serves as the second fit, and goes on from the first.

    Examples
    --------
    >>> from sklearn.base import BaseEstimator
    >>> from skly import Forecaster
    >>> class Climatology(BaseEstimator):
    ...     def fit(self, panel, horizon):
    ...         return self
    ...
    ...     def predict_quantiles(self, panel, horizon, probabilities):
    ...         rows = [np.nanquantile(history, probabilities) for history in panel.histories()]
    ...         return np.repeat(np.array(rows)[:, None], horizon, axis=1)
    >>> Forecaster(2, model=Climatology()).fit([3, 1, 2, 5, 4]).predict()["forecast"].tolist()
    [3.0, 3.0]
    """

    def fit(self, panel: Panel, horizon: int) -> Self:
        """Learn from all series of the panel to forecast `horizon` steps."""

    def predict_quantiles(self, panel: Panel, horizon: int, probabilities: Probabilities) -> Floats:
        """Quantiles shaped (series, step, probability), for rising probabilities.

        The series and the horizon may differ from those of `fit`. A forecaster passes them in
        batches, and each history ends on a known value.
        """


class Distribution(NamedTuple):
    """A forecast of each series and step."""

    quantiles: Floats
    """Shaped (series, step, probability)."""
    mean: Floats | None = None


class OnePassModel(BaseEstimator, ABC):
    """A model that gets its quantiles and its mean from one computation."""

    def predict_quantiles(self, panel: Panel, horizon: int, probabilities: Probabilities) -> Floats:
        """Quantiles shaped (series, step, probability)."""
        check_is_fitted(self)
        wanted = np.asarray(probabilities, np.float64)
        return self.predict_distribution(panel, horizon, wanted, False).quantiles

    def predict_mean(self, panel: Panel, horizon: int) -> Floats:
        """Means shaped (series, step)."""
        check_is_fitted(self)
        return np.asarray(self.predict_distribution(panel, horizon, np.array([0.5]), True).mean)

    @abstractmethod
    def predict_distribution(
        self, panel: Panel, horizon: int, probabilities: Floats, with_mean: bool
    ) -> Distribution:
        """Quantiles, and the mean if asked, from one pass."""


def predict(
    model: Any, panel: Panel, horizon: int, probabilities: Floats, with_mean: bool = False
) -> Distribution:
    """A model's quantiles, and its mean if asked. Refuse a wrong shape and what is not finite.

    A model that gets both from one computation offers ``predict_distribution``, which takes the
    same arguments as this function.
    """
    shape = len(panel), horizon
    if hasattr(model, "predict_distribution"):
        quantiles, mean = model.predict_distribution(panel, horizon, probabilities, with_mean)
    elif with_mean and not hasattr(model, "predict_mean"):
        asked, own, grid = with_grid(probabilities)
        quantiles = predict(model, panel, horizon, asked).quantiles
        return Distribution(quantiles[..., own], mean_of(quantiles[..., grid]))
    else:
        quantiles = model.predict_quantiles(panel, horizon, probabilities.copy())
        mean = model.predict_mean(panel, horizon) if with_mean else None
    quantiles = _checked(quantiles, (*shape, len(probabilities)), model, "predict_quantiles")
    # Neighbouring quantiles may cross, as those of separate regressions do, but not the outermost.
    order = np.argsort(probabilities)
    is_falling = quantiles[..., order[:1]] > quantiles[..., order[-1:]]
    if 2 * np.count_nonzero(is_falling) > is_falling.size:
        raise ValueError(
            f"{type(model).__name__}.predict_quantiles returned quantiles that fall as the "
            "probabilities rise. Return them in the order of the probabilities."
        )
    mean = _checked(mean, shape, model, "predict_mean") if with_mean else None
    return Distribution(quantiles, mean)


def predict_grid(model: Any, panel: Panel, horizon: int) -> Floats:
    """The quantiles at `GRID`, on which models are weighed and calibrated."""
    return predict(model, panel, horizon, np.array(GRID)).quantiles


def refit(model: Any, panel: Panel, horizon: int) -> None:
    """The second fit, which goes on from the first if the model can."""
    getattr(model, "partial_fit", model.fit)(panel, horizon)


def check_model(model: Any, name: str = "model") -> None:
    methods = "fit", "predict_quantiles", "get_params"
    if isinstance(model, type) or not all(hasattr(model, method) for method in methods):
        raise ValueError(
            f"{name}={model!r} is not a forecasting model. Pass an instance of a BaseEstimator "
            "with fit(panel, horizon) and predict_quantiles(panel, horizon, probabilities), such "
            "as skly.models.Pretrained(). A scikit-learn regressor goes in regressor=..."
        )


def seeded(estimator: Estimator, seed: int | None) -> Estimator:
    """A clone in which every ``random_state`` that was left at None, at any depth, is `seed`."""
    copy: Any = clone(estimator)
    unseeded = [
        name
        for name, value in copy.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    copy.set_params(**dict.fromkeys(unseeded, seed))
    return copy  # type: ignore[no-any-return]


def _checked(result: Any, shape: tuple[int, ...], model: Any, method: str) -> Floats:
    source = f"{type(model).__name__}.{method}"
    try:
        values = np.asarray(result, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{source} must return an array of numbers: {error}") from error
    if values.shape != shape:
        axes = ", ".join(("series", "step", "probability")[: len(shape)])
        raise ValueError(
            f"{source} returned the shape {values.shape}, but ({axes}) is {shape} here."
        )
    if not np.isfinite(values).all():
        series, step, *_ = np.argwhere(~np.isfinite(values))[0]
        raise ValueError(
            f"{source} returned a value that is not finite, at step {step + 1} of the panel's "
            f"history {series}. Histories hold NaN where a value is missing or set aside."
        )
    return values
