"""From a panel to a model: seasons, covariate effects, members, weights and calibration."""

import sys
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skly.data.arrays import Floats
from skly.data.panel import Panel
from skly.models.calibration import Calibration
from skly.models.effects import Effects
from skly.models.ensemble import Ensemble, spread_over_threads
from skly.models.histories import packed
from skly.models.holdout import Holdout
from skly.models.model import Model
from skly.models.quantiles import MEDIAN
from skly.models.recipes import Recipe, choose_recipes
from skly.models.rules import describe
from skly.models.seasons import choose_seasons
from skly.models.settings import Settings

_MOST_VALUES = 2_000_000
_LEAST_WEIGHT = 0.01


class _Trial(NamedTuple):
    recipe: Recipe
    grid: Floats
    """Its forecasts of the holdout."""
    error: float


def fit_model(panel: Panel, settings: Settings) -> Model:
    """Learn one model for all the histories of a panel.

    Members first learn without each history's last values. Those decide the strategy, the
    members' weights and the width of the intervals. The members then learn from everything.

    Parameters
    ----------
    panel : Panel
        Histories with at least one known value each.
    settings : Settings
        The forecaster's parameters.

    Returns
    -------
    Model

    Examples
    --------
    >>> panel = Panel.from_lengths(np.arange(1.0, 15.0), np.array([14]))
    >>> points, quantiles = fit_model(panel, Settings(horizon=3)).forecast(panel, 3, [0.1, 0.9])
    >>> points.round(2)
    array([[15., 16., 17.]])
    """
    panel = _training_sample(panel, settings.seed)
    seasons = choose_seasons(panel, settings)
    _say(settings, f"Learning from {len(panel):,} series; seasons: {list(seasons) or 'none'}")
    effects = Effects.fit(panel, seasons)
    if effects:
        panel = effects.remove_from_packed(panel)
    recipes = choose_recipes(panel, settings, seasons)
    recipe, calibration = recipes[0], Calibration.untested(panel.lengths.mean())
    if holdout := Holdout.cut(panel, settings.horizon, min(seasons, default=1)):
        _say(settings, f"Trying the members on the last {holdout.spans.max():,} steps")
        trials = [_try(recipe, holdout, settings.n_jobs) for recipe in recipes]
        # The other strategy must beat the default by more than chance would let it.
        margin = np.exp(0.8 / np.sqrt(holdout.trials(holdout.horizon / 2)))
        best = np.argmin([trial.error * margin**place for place, trial in enumerate(trials)])
        recipe, grid, _ = trials[best]
        calibration = Calibration.fit(holdout, grid, recipe.doubt)
    _say(settings, f"Training for {recipe.strategy} forecasts")
    ensemble = _taught(recipe.ensemble, panel, settings.n_jobs)
    choices = seasons, recipe.strategy, recipe.n_lags, settings.horizon, settings.point
    return Model(*choices, ensemble, calibration, effects)


def _say(settings: Settings, stage: str) -> None:
    if settings.verbose:
        print(stage, file=sys.stderr, flush=True)


def _training_sample(panel: Panel, seed: int) -> Panel:
    """A packed copy of bounded size, without the missing values at the ends."""
    budget = _MOST_VALUES // (1 + panel.covariates.shape[1] // 4)
    panel = panel.without_last(describe(panel).gaps)
    length = max(budget // len(panel), budget // 100)
    sizes = np.minimum(panel.lengths, length)
    if sizes.sum() > budget:
        order = np.random.default_rng(seed).permutation(len(panel))
        panel = panel.take(np.sort(order[np.cumsum(sizes[order]) <= budget]))
    return packed(panel, length)


def _taught(ensemble: Ensemble, panel: Panel, n_jobs: int) -> Ensemble:
    members = spread_over_threads(lambda member: member.learn(panel), ensemble.members, n_jobs)
    return replace(ensemble, members=tuple(members))


def _try(recipe: Recipe, holdout: Holdout, n_jobs: int) -> _Trial:
    """Train a recipe's members on the past, weigh them on the holdout, and drop the useless."""
    ensemble = _taught(recipe.ensemble, holdout.past, n_jobs)
    grids = ensemble.forecast_each(holdout.origins, holdout.horizon)
    weights = holdout.weigh(grids, ensemble.weights)
    kept = [0, *np.flatnonzero(weights[1:] >= _LEAST_WEIGHT) + 1]
    members = tuple(ensemble.members[place] for place in kept)
    ensemble = replace(ensemble, members=members, weights=weights[kept] / weights[kept].sum())
    grid = ensemble.blend([grids[place] for place in kept])
    error = float(np.abs(holdout.errors(grid)[:, MEDIAN]).mean())
    return _Trial(recipe._replace(ensemble=ensemble), grid, error)
