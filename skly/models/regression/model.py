"""A model for the values without their covariates' effects."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from skly.data.arrays import Floats
from skly.data.panel import Panel
from skly.models.composite import Composite, fit_trial
from skly.models.contract import Distribution, predict, refit
from skly.models.effects import Effects
from skly.models.holdout import Holdout


class DynamicRegression(Composite):
    """Regression on the covariates, whose errors another model forecasts.

    Parameters
    ----------
    model : model
        It is cloned, and sees the values without the effects.
    """

    def __init__(self, model: Any) -> None:
        self.model = model

    def fit_trial(self, panel: Panel, horizon: int, holdout: Holdout | None) -> Floats | None:
        self.model_, self.effects_ = clone(self.model), Effects.fit(panel, panel.seasons)
        if self.effects_ is None:
            return fit_trial(self.model_, panel, horizon, holdout)
        values, stretch, shift = self.effects_.split(panel)
        plain = holdout and holdout.on_values(values)
        grid = fit_trial(self.model_, replace(panel, values=values), horizon, plain)
        if holdout is None or grid is None:
            return None
        return grid * holdout.ahead(stretch)[..., None] + holdout.ahead(shift)[..., None]

    def partial_fit(self, panel: Panel, horizon: int) -> Self:
        if self.effects_:
            panel = replace(panel, values=self.effects_.split(panel)[0])
        refit(self.model_, panel, horizon)
        return self

    def predict_distribution(
        self, panel: Panel, horizon: int, probabilities: Floats, with_mean: bool
    ) -> Distribution:
        if self.effects_ is None:
            return predict(self.model_, panel, horizon, probabilities, with_mean)
        plain, stretch, shift = self.effects_.remove(panel, horizon)
        quantiles, mean = predict(self.model_, plain, horizon, probabilities, with_mean)
        mean = None if mean is None else np.asarray(mean * stretch[..., 0] + shift[..., 0])
        return Distribution(quantiles * stretch + shift, mean)
