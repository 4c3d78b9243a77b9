"""Forecasting reduced to regression on lag windows, for any scikit-learn regressor."""

from typing import Any

import numpy as np

from skly.data.arrays import Floats
from skly.data.limits import MAX_LAGS
from skly.data.notices import notify
from skly.data.panel import Panel
from skly.models.baselines import Extrapolation, Naive, SeasonalNaive
from skly.models.character import count_known, is_steady, repeats_closely, typical_length
from skly.models.composite import Wrapper, fit_trial
from skly.models.contract import refit, seeded
from skly.models.ensemble import BestOf, Ensemble
from skly.models.holdout import Holdout
from skly.models.lags.model import LONGEST_BLOCK, SHORTEST_TO_TRAIN, lags_for
from skly.models.lags.regressor import LagRegressor, takes_many_outputs
from skly.models.lags.windows import View
from skly.models.pretrained import Pretrained
from skly.models.settings import check_choice, check_count
from skly.regressors import DBNSGARegressor

# Known values in the panel.
_ENOUGH_ALONE = 150
_EVEN_ODDS = 45
_FEWEST_TO_TEST = 24


class Reduction(Wrapper):
    """A scikit-learn regressor that learns from the scaled lag windows of all series.

    ``Forecaster(regressor=...)`` is short for this. See Bontempi, Ben Taieb and Le Borgne (2013)
    for the strategies. The intervals are the seasonal naive forecast's until they are calibrated.

    A window also holds the dates and covariates, if the values are enough to learn from those. On
    under 150 values the forecast is averaged with a naive one, unless a holdout says otherwise.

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

    def fit_trial(self, panel: Panel, horizon: int, holdout: Holdout | None) -> Floats | None:
        if holdout is None and count_known(panel) >= _FEWEST_TO_TEST:
            # Too few values to size intervals on may still show a regressor to be far off.
            small, self.model_ = Holdout.cut(panel, horizon, fewest=5), self._choose(panel, horizon)
            if fit_trial(self.model_, panel, horizon, small) is not None:
                refit(self.model_, panel, horizon)
            return None
        return super().fit_trial(panel, horizon, holdout)

    def _choose(self, panel: Panel, horizon: int) -> Any:
        strategy = check_choice("strategy", self.strategy, ("direct", "recursive"))
        _check_units(self.regressor)
        if (length := typical_length(panel)) < SHORTEST_TO_TRAIN:
            advice = f"regressor=... needs series of {SHORTEST_TO_TRAIN} values, and most have "
            advice += f"{length} or fewer. The pretrained network forecasts in its place."
            notify(1, "regressor is not used|", [type(self.regressor).__name__], advice)
            return Pretrained()
        period, third = int(min(panel.seasons, default=1)), length // 3
        n_lags = min(lags_for(panel, horizon, 1, 2 * period), third)
        n_lags = n_lags if self.n_lags is None else check_count("n_lags", self.n_lags, MAX_LAGS)
        view = View(n_lags, period, steady=is_steady(panel))
        if repeats_closely(panel, period):  # the season would dwarf what is left to learn
            view = View(n_lags, period, difference=period)
        regressor, block = seeded(self.regressor, self.random_state), min(horizon, third)
        blocks = [block if strategy == "direct" else 1]
        # One training per step would be more than a trial is worth.
        if strategy is None and block > 1 and takes_many_outputs(regressor):
            blocks.append(min(block, LONGEST_BLOCK))
        model = BestOf([LagRegressor(regressor, view, one, self.random_state) for one in blocks])
        if (amount := count_known(panel)) >= _ENOUGH_ALONE:
            return model
        odds = max((amount / _EVEN_ODDS) ** 2, 0.5)
        return BestOf([Ensemble([model, _best_naive(panel, period)], priors=[odds, 1.0]), model])


def _best_naive(panel: Panel, period: int) -> Naive:
    """By the past errors. A drift must lower them clearly, since a walk has one by chance."""
    choices = [(lag, drift) for lag in (1, period) for drift in (False, True)]
    errors = [Extrapolation.of(panel, 1, *one).usual * (1.25 if one[1] else 1) for one in choices]
    lag, drift = choices[np.bincount(np.argmin(errors, axis=0).ravel()).argmax()]
    return SeasonalNaive(drift=drift) if lag > 1 else Naive(drift=drift)


def _check_units(regressor: Any) -> None:
    """The regressor's targets are scaled, so a setting in the data's unit would mean another."""
    for one in regressor, *regressor.get_params().values():
        if isinstance(one, DBNSGARegressor) and (one.tolerance, one.reward) != (None, None):
            raise ValueError(
                "DBNSGARegressor's tolerance and reward are in the data's unit, but a forecaster "
                "rescales what its regressor learns. Leave them out, or fit the regressor itself "
                "on LagWindow(...).make_pairs(y)."
            )
