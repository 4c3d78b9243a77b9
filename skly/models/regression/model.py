"""A model for the values without the effects of their covariates, holidays and dates."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.special import ndtri
from sklearn.base import clone

from skly.data.arrays import Floats
from skly.data.panel import Panel
from skly.models.composite import Composite, fit_trial
from skly.models.contract import Distribution, check_model, predict, refit
from skly.models.holdout import Holdout
from skly.models.quantiles import with_grid
from skly.models.regression.effects import fill_ends, plain_panel
from skly.models.regression.fitting import fit_effects
from skly.models.regression.validation import harmful_sources
from skly.models.traits import trailing_gaps


class DynamicRegression(Composite):
    """Regression on covariates, holidays and dates, whose errors another model forecasts.

    Terms are chosen stepwise from the covariates with their leads, lags, decays and hinges, from
    the days around holidays, from dates that recur, and from products of these with each other
    and with the time of day, week or year. Effects add or multiply, whichever is likelier. They
    are pooled over a panel, and each history then departs from them as far as its values show.

    Parameters
    ----------
    model : model
        It is cloned, and sees the values without the effects.

    Attributes
    ----------
    model_ : model
    effects_ : Effects or None
        Its ``terms`` and ``coefs`` are the regression. None if nothing showed an effect.

    Examples
    --------
    >>> import pandas as pd
    >>> from skly import Forecaster
    >>> from skly.models import Naive
    >>> X = pd.DataFrame({"promo": np.random.default_rng(0).integers(2, size=62)})
    >>> y = 100.0 + 40 * X["promo"][:60]
    >>> forecaster = Forecaster(2, model=DynamicRegression(Naive())).fit(y, X)
    >>> forecaster.predict(X=X.assign(promo=1))["forecast"].round().tolist()
    [140.0, 140.0]
    """

    def __init__(self, model: Any) -> None:
        self.model = model

    def fit_trial(self, panel: Panel, horizon: int, holdout: Holdout | None) -> Floats | None:
        check_model(self.model)
        self.model_, self.barred_ = clone(self.model), ()
        self.effects_ = fit_effects(holdout.past if holdout else panel)
        if holdout and self.effects_ and (barred := harmful_sources(self.effects_, holdout)):
            self.effects_, self.barred_ = fit_effects(holdout.past, barred, self.effects_), barred
        if self.effects_ is None:
            return fit_trial(self.model_, panel, horizon, holdout)
        values, stretch, shift = self.effects_.split_buffer(panel)
        plain = holdout and holdout.on_values(values)
        for part in (panel, plain.origins) if plain else (panel,):
            fill_ends(replace(part, values=values), panel.values[part.ends - 1])
        grid = fit_trial(self.model_, replace(panel, values=values), horizon, plain)
        if holdout is None or grid is None:
            return None
        return grid * holdout.ahead(stretch)[..., None] + holdout.ahead(shift)[..., None]

    def partial_fit(self, panel: Panel, horizon: int) -> Self:
        self.effects_ = fit_effects(panel, self.barred_, self.effects_)
        refit(self.model_, self.without_effects(panel), horizon)
        return self

    def without_effects(self, panel: Panel) -> Panel:
        """What the inner model sees of histories that do not overlap."""
        if not self.effects_:
            return panel
        known = panel.without_last(trailing_gaps(panel))
        values = self.effects_.split_buffer(known).plain
        fill_ends(replace(known, values=values), known.values[known.ends - 1])
        return replace(panel, values=values)

    def predict_distribution(
        self, panel: Panel, horizon: int, probabilities: Floats, with_mean: bool
    ) -> Distribution:
        if self.effects_ is None:
            return predict(self.model_, panel, horizon, probabilities, with_mean)
        design = self.effects_.design(panel, horizon)
        (plain, stretch, shift), coefs = self.effects_.split(design)
        stretch, shift = stretch[:, -horizon:], shift[:, -horizon:]
        asked, own, _ = with_grid(probabilities)
        quantiles, mean = predict(
            self.model_, plain_panel(design, plain), horizon, asked, with_mean
        )
        quantiles = quantiles * stretch[..., None] + shift[..., None]

        median, (units, offsets) = quantiles[..., np.searchsorted(asked, 0.5)], design.scale
        units = units if offsets is None else np.abs(median + offsets)
        spreads = self.effects_.uncertainty(design, coefs) * units * (stretch > 0)
        distances = np.hypot(quantiles - median[..., None], spreads[..., None] * ndtri(asked))
        quantiles = median[..., None] + np.sign(asked - 0.5) * distances
        return Distribution(quantiles[..., own], None if mean is None else mean * stretch + shift)
