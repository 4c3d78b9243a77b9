"""Models that are made of other models, and share one holdout with them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from skly._progress import stage
from skly.data.arrays import Floats
from skly.data.panel import Panel
from skly.models.contract import Distribution, Probabilities, predict, predict_grid, refit
from skly.models.holdout import Holdout


class Composite(BaseEstimator, ABC):
    """However deeply models are nested, each is trained twice and forecasts the holdout once."""

    def fit(self, panel: Panel, horizon: int) -> Self:
        """Try the parts on each series' last values, then train them on everything."""
        fit_with_holdout(self, panel, horizon)
        return self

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
    def fit_trial(self, panel: Panel, horizon: int, holdout: Holdout | None) -> Floats | None:
        """Start afresh, learn from the holdout's past, and forecast its origins at the grid.

        `panel` is the whole. Without a holdout, learn from that and return None.
        """

    @abstractmethod
    def partial_fit(self, panel: Panel, horizon: int) -> Self:
        """Go on training the parts that the trial kept."""

    @abstractmethod
    def predict_distribution(
        self, panel: Panel, horizon: int, probabilities: Floats, with_mean: bool
    ) -> Distribution:
        """Quantiles, and the mean if asked, from one pass."""


class Wrapper(Composite):
    """A model that hands the work to one other, ``model_``, which it chooses for the data."""

    model_: Any

    @abstractmethod
    def _choose(self, panel: Panel, horizon: int) -> Any:
        """A new model, not yet fitted."""

    def fit_trial(self, panel: Panel, horizon: int, holdout: Holdout | None) -> Floats | None:
        self.model_ = self._choose(panel, horizon)
        return fit_trial(self.model_, panel, horizon, holdout)

    def partial_fit(self, panel: Panel, horizon: int) -> Self:
        refit(self.model_, panel, horizon)
        return self

    def predict_distribution(
        self, panel: Panel, horizon: int, probabilities: Floats, with_mean: bool
    ) -> Distribution:
        return predict(self.model_, panel, horizon, probabilities, with_mean)


def fit_with_holdout(model: Any, panel: Panel, horizon: int) -> tuple[Holdout, Floats] | None:
    """Fit any model in place. Returns the holdout, if there is one, and the forecasts of it."""
    holdout = Holdout.cut(panel, horizon)
    with stage(f"first pass over {len(panel):,} series"):
        grid = fit_trial(model, panel, horizon, holdout)
    if holdout is None or grid is None:
        return None
    with stage("last pass, with the latest values"):
        refit(model, panel, horizon)
    return holdout, grid


def fit_trial(model: Any, panel: Panel, horizon: int, holdout: Holdout | None) -> Floats | None:
    """`Composite.fit_trial`, for any model."""
    if hasattr(model, "fit_trial"):
        return model.fit_trial(panel, horizon, holdout)  # type: ignore[no-any-return]
    model.fit(holdout.past if holdout else panel, horizon)
    return predict_grid(model, holdout.origins, holdout.horizon) if holdout else None


def leaves(model: Any, weight: float = 1.0) -> Iterator[tuple[Any, float]]:
    """The plain models within a fitted one, each with its share of the forecast."""
    if not isinstance(model, Composite):
        yield model, weight
    elif hasattr(model, "model_"):
        yield from leaves(model.model_, weight)
    else:
        parts = vars(model)
        for member, share in zip(parts["members_"], parts["weights_"], strict=True):
            yield from leaves(member, weight * share)
