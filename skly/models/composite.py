"""Models that are made of other models, and share one holdout with them."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, Self

from skly._progress import stage
from skly.data.arrays import Floats
from skly.data.panel import Panel
from skly.models.contract import Distribution, OnePassModel, predict, predict_grid, refit
from skly.models.holdout import Holdout


class Composite(OnePassModel):
    """However deeply models are nested, each is trained twice and forecasts the holdout once."""

    def fit(self, panel: Panel, horizon: int) -> Self:
        """Try the parts on each series' last values, then train them on everything."""
        fit_with_holdout(self, panel, horizon)
        return self

    @abstractmethod
    def fit_trial(self, panel: Panel, horizon: int, holdout: Holdout | None) -> Floats | None:
        """Start afresh, learn from the holdout's past, and forecast its origins at the grid.

        `panel` is the whole. Without a holdout, learn from that and return None.
        """

    @abstractmethod
    def partial_fit(self, panel: Panel, horizon: int) -> Self:
        """Go on training the parts that the trial kept."""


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
