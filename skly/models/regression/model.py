"""A model for the values without the effects of their covariates, holidays and dates."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from skly.data.arrays import Floats
from skly.data.panel import Panel
from skly.models.composite import Composite, fit_trial
from skly.models.contract import Distribution, check_model, predict, refit
from skly.models.holdout import Holdout
from skly.models.quantiles import MEDIAN, held, with_grid
from skly.models.regression.effects import as_panel, with_values
from skly.models.regression.fitting import fit_effects
from skly.models.regression.validation import harmful_sources
from skly.models.traits import trailing_gaps

_PRIORS = (0.55, 0.45)  # of the regression and its companion
_LEAST_WEIGHT = 0.05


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
    companion : model, default=None
        One that sees the values as they are, and learns the effects itself. If there are any, its
        forecast is averaged with the regression's, by weights from a holdout.

    Attributes
    ----------
    model_, companion_ : model
        As fitted. The companion is None if it was dropped.
    companion_weight_ : float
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

    def __init__(self, model: Any, *, companion: Any = None) -> None:
        self.model = model
        self.companion = companion

    def fit_trial(self, panel: Panel, horizon: int, holdout: Holdout | None) -> Floats | None:
        check_model(self.model)
        if self.companion is not None:
            check_model(self.companion, "companion")
        self.model_, self.companion_, self.companion_weight_ = clone(self.model), None, 0.0
        self.effects_, self.barred_ = (
            fit_effects(holdout.past if holdout else panel),
            tuple[int, ...](),
        )
        if holdout and self.effects_ and (barred := harmful_sources(self.effects_, holdout)):
            self.effects_, self.barred_ = fit_effects(holdout.past, barred, self.effects_), barred
        if self.effects_ is None:
            return fit_trial(self.model_, panel, horizon, holdout)
        plain, stretch, shift, open_values = self.effects_.split_buffer(panel)
        grid = _trial(self.model_, plain, panel, horizon, holdout)
        if holdout is None or grid is None:
            return None
        stretch, shift = holdout.ahead(stretch)[..., None], holdout.ahead(shift)[..., None]
        grid = self.effects_.without_foresight(grid * stretch + shift, holdout.origins)
        if self.companion is None:
            return grid
        companion = clone(self.companion)
        other = _trial(companion, open_values, panel, horizon, holdout)
        other = _held_near(Distribution(np.asarray(other)), grid).quantiles
        weight = float(holdout.weigh([grid, other], np.array(_PRIORS))[1])
        if weight >= _LEAST_WEIGHT:
            self.companion_, self.companion_weight_ = companion, weight
        return grid + self.companion_weight_ * (other - grid)

    def partial_fit(self, panel: Panel, horizon: int) -> Self:
        self.effects_ = fit_effects(panel, self.barred_, self.effects_)
        if self.effects_ is None:
            self.companion_, self.companion_weight_ = None, 0.0
            refit(self.model_, panel, horizon)
            return self
        split = self.effects_.split_buffer(panel)
        refit(self.model_, with_values(panel, split.plain), horizon)
        if self.companion_ is not None:
            refit(self.companion_, with_values(panel, split.open_values), horizon)
        return self

    def without_effects(self, panel: Panel) -> Panel:
        """What the inner model sees of histories that do not overlap."""
        if not self.effects_:
            return panel
        known = panel.without_last(trailing_gaps(panel))
        return replace(
            panel, values=with_values(known, self.effects_.split_buffer(known).plain).values
        )

    def predict_distribution(
        self, panel: Panel, horizon: int, probabilities: Floats, with_mean: bool
    ) -> Distribution:
        if self.effects_ is None:
            return predict(self.model_, panel, horizon, probabilities, with_mean)
        design = self.effects_.design(panel, horizon)
        split, coefs = self.effects_.split(design)
        stretch, shift = split.stretch[:, -horizon:], split.shift[:, -horizon:]
        asked, own, grid = with_grid(probabilities)
        quantiles, mean = predict(
            self.model_, as_panel(design, split.plain), horizon, asked, with_mean
        )
        quantiles = quantiles * stretch[..., None] + shift[..., None]
        mean = None if mean is None else mean * stretch + shift
        if self.companion_ is not None:
            other = predict(
                self.companion_, as_panel(design, split.open_values), horizon, asked, with_mean
            )
            other = _held_near(other, quantiles[..., grid])
            quantiles += self.companion_weight_ * (other.quantiles - quantiles)
            if mean is not None and other.mean is not None:
                mean += self.companion_weight_ * (other.mean - mean)
        quantiles = self.effects_.widened(quantiles, asked, design, coefs)
        return Distribution(quantiles[..., own], mean)


def _trial(
    model: Any, values: Floats, panel: Panel, horizon: int, holdout: Holdout | None
) -> Floats | None:
    """`fit_trial` on other values."""
    if holdout is not None:
        origins, holdout = holdout.origins, holdout.on_values(values)
        with_values(origins, values)
    return fit_trial(model, with_values(panel, values), horizon, holdout)


def _held_near(other: Distribution, grid: Floats) -> Distribution:
    """Within the width of the regression's 95% interval, so that a sure value stays exact."""
    centre, room = grid[..., MEDIAN], grid[..., -1] - grid[..., 0]
    mean = None if other.mean is None else np.clip(other.mean, centre - room, centre + room)
    return Distribution(held(other.quantiles, centre, room), mean)
