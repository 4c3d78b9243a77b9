"""Forecasting reduced to regression on lag windows, for any scikit-learn regressor."""

from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import get_tags

from skly.data.arrays import Floats
from skly.data.limits import MAX_LAGS
from skly.data.panel import Panel
from skly.models.character import is_steady, repeats_closely, typical_length
from skly.models.composite import Wrapper
from skly.models.contract import Probabilities, seeded
from skly.models.ensemble import BestOf
from skly.models.lags.model import LONGEST_BLOCK, LagModel, lags_for
from skly.models.lags.windows import Singles, View
from skly.models.quantiles import MEDIAN
from skly.models.settings import check_choice, check_count
from skly.models.statics import Statics

_MOST_WINDOWS = 50_000


class Reduction(Wrapper):
    """A scikit-learn regressor that learns from the scaled lag windows of all series.

    ``Forecaster(regressor=...)`` is short for this. See Bontempi, Ben Taieb and Le Borgne (2013)
    for the strategies. The intervals are the seasonal naive forecast's until they are calibrated.

    Parameters
    ----------
    regressor : scikit-learn regressor
        It is cloned.
    n_lags : int, default=None
        The length of a window. None covers the horizon, and two seasons.
    strategy : {"auto", "direct", "recursive"}, default="auto"
        "auto" is recursive, unless the regressor has many outputs and direct wins on a holdout.
    random_state : int, default=None
        It also seeds whatever is unseeded in the regressor.
    """

    def __init__(
        self,
        regressor: Any,
        *,
        n_lags: int | None = None,
        strategy: str = "auto",
        random_state: int | None = None,
    ) -> None:
        self.regressor = regressor
        self.n_lags = n_lags
        self.strategy = strategy
        self.random_state = random_state

    def _choose(self, panel: Panel, horizon: int) -> Any:
        strategy = check_choice("strategy", self.strategy, ("direct", "recursive"))
        period, third = int(min(panel.seasons, default=1)), max(typical_length(panel) // 3, 1)
        n_lags = min(lags_for(panel, horizon, 1, 2 * period), third)
        n_lags = n_lags if self.n_lags is None else check_count("n_lags", self.n_lags, MAX_LAGS)
        view = View(n_lags, period, steady=is_steady(panel))
        if repeats_closely(panel, period):  # the season would dwarf what is left to learn
            view = View(n_lags, period, difference=period)
        regressor, block = seeded(self.regressor, self.random_state), min(horizon, third)
        blocks = [block if strategy == "direct" else 1]
        # One training per step would be more than a trial is worth.
        if strategy is None and block > 1 and _takes_many_outputs(regressor):
            blocks.append(min(block, LONGEST_BLOCK))
        return BestOf([LagRegressor(regressor, view, steps, self.random_state) for steps in blocks])


class LagRegressor(LagModel):
    """Clones of a regressor: one for all steps if it can learn them at once, or one for each."""

    calibration_prior_sd = 0.6

    def __init__(self, regressor: Any, view: View, steps: int, random_state: int | None) -> None:
        self.regressor = regressor
        self.view = view
        self.steps = steps
        self.random_state = random_state

    def __sklearn_clone__(self) -> Self:
        # scikit-learn would rebuild the view from a generator, and the regressor stays unfitted.
        return type(self)(**self.get_params(deep=False))

    @property
    def strategy(self) -> str:
        return "direct" if self.steps > 1 else "recursive"

    def fit(self, panel: Panel, horizon: int) -> Self:
        self.view_, self.steps_, self.statics_ = self.view, self.steps, Statics.find(panel)
        rng = np.random.default_rng(self.random_state)
        draw = self._sampler(panel).everything(_MOST_WINDOWS, rng)
        order = np.argsort(-draw.ages, kind="stable")  # early stopping holds out the last rows
        inputs, targets = draw.inputs[order], draw.targets[order]
        usable = ~np.isnan(targets) & (draw.weights[order] > 0)[:, None]
        template, complete = self.regressor, usable.all(axis=1)
        at_once = self.steps > 1 and _takes_many_outputs(template) and complete.mean() > 0.3
        if at_once or not get_tags(template).target_tags.single_output:
            tasks = [(complete, targets)]
        else:
            tasks = [(usable[:, step], targets[:, step]) for step in range(self.steps)]
        fitted = []
        for rows, wanted in tasks:
            if rows.sum() < 2:  # flat or broken histories, which teach only to stay level
                rows, wanted = np.ones_like(rows), np.nan_to_num(wanted)
            fitted.append(clone(template).fit(inputs[rows], wanted[rows]))
        self.regressors_ = tuple(fitted)
        return self

    def predict_quantiles(self, panel: Panel, horizon: int, probabilities: Probabilities) -> Floats:
        grid, naive = self._forecast(panel, horizon)
        return grid[..., MEDIAN, None] + naive.offsets(probabilities)

    def _predict_windows(self, inputs: Singles) -> Floats:
        rows = inputs.astype(np.float64)  # float32 products vary with the other rows of a batch
        return np.array([regressor.predict(rows) for regressor in self.regressors_]).swapaxes(0, 1)


def _takes_many_outputs(regressor: Any) -> bool:
    return bool(get_tags(regressor).target_tags.multi_output)
