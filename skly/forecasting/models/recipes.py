"""Which members to try on a panel, how large, and with what prior weights."""

from dataclasses import dataclass, replace

import numpy as np

from skly.forecasting.models.ensemble import Member
from skly.forecasting.models.histories import known_mean, ratio, spread_sample, tails
from skly.forecasting.models.lags import LagMember
from skly.forecasting.models.linear import Autoregression
from skly.forecasting.models.networks import Committee
from skly.forecasting.models.regressor import Regression, WithSpread, takes_many_outputs
from skly.forecasting.models.settings import Settings
from skly.forecasting.models.smoothing import Smoothing
from skly.forecasting.models.statics import Statics
from skly.forecasting.models.windows import View
from skly.forecasting.panel import Panel

_LONGEST_BLOCK = 96
_LONGEST_LOOKBACK = 384
_LEAST_VALUES = 150
_MOST_DRAWS = 200_000


@dataclass(frozen=True)
class Recipe:
    """One strategy's members, not yet trained."""

    strategy: str
    n_lags: int
    members: tuple[Member, ...]
    priors: tuple[float, ...]


@dataclass(frozen=True)
class _Shape:
    """What the choices depend on."""

    settings: Settings
    seasons: tuple[int, ...]
    statics: Statics
    length: int
    """That of a long series, but not of the longest."""
    amount: int
    steady: bool

    @property
    def period(self) -> int:
        return min(self.seasons, default=1)

    @property
    def block(self) -> int:
        """At least four steps, which show how fast the intervals widen."""
        return max(min(max(self.settings.horizon, 4), _LONGEST_BLOCK, self.length // 3), 1)

    def lookback(self, blocks: float, season: int) -> int:
        wanted = max(int(blocks * self.block), 8, season if season <= _LONGEST_LOOKBACK else 0)
        return self.settings.n_lags or max(min(wanted, _LONGEST_LOOKBACK, self.length // 2), 2)


def choose_recipes(panel: Panel, settings: Settings, seasons: tuple[int, ...]) -> list[Recipe]:
    """The strategies worth trying on a packed panel, the default first."""
    lengths = np.sort(panel.lengths)
    length, amount = int(lengths[len(lengths) * 4 // 5]), int((~np.isnan(panel.values)).sum())
    shape = _Shape(
        settings, seasons, Statics.find(panel), length, amount, _is_steady(panel, seasons)
    )
    if settings.regressor is not None:
        return _with_regressor(shape)
    if settings.strategy == "recursive":
        return [_recursive(shape)]
    # Feeding forecasts back pays where a long history shows exact dynamics.
    if settings.strategy is None and settings.horizon > 1 and length >= 200:
        return [_direct(shape), _recursive(shape)]
    return [_direct(shape)]


def _smoothers(shape: _Shape) -> list[tuple[Member, float]]:
    return [(Smoothing(shape.seasons), 1.0), (Smoothing(shape.seasons, logs=True), 1.0)]


def _direct(shape: _Shape) -> Recipe:
    period, longest = shape.period, max(shape.seasons, default=1)
    short, long = shape.lookback(2, period + 1), shape.lookback(4, max(2 * period, longest + 1))
    members = _smoothers(shape)
    if shape.amount >= _LEAST_VALUES and shape.length >= 6:
        views = [
            View(short, period),
            View(long, period, logs=True),
            View(short, period, logs=True, removed=shape.seasons),
            View(long, period, removed=shape.seasons, memory=16),
        ]
        if period > 1 and shape.length >= 8 * period:
            views.append(View(long, period, difference=period))
        trust = min((shape.amount / 2000) ** 0.5, 3.0)
        for place, view in enumerate(views):
            committee = _committee(shape, place)
            members.append((LagMember(view, committee, shape.block, shape.statics), trust))
        if shape.length >= 100:
            linear = Autoregression(shape.settings.seed)
            view = View(long, period, steady=shape.steady)
            members.append((LagMember(view, linear, shape.block, shape.statics), trust / 2))
    return _recipe("direct", long, members)


def _recursive(shape: _Shape) -> Recipe:
    lookback = shape.settings.n_lags or min(
        shape.lookback(1, 2 * shape.period), 2 * shape.period + 22
    )
    members = _smoothers(shape)
    if shape.amount >= _LEAST_VALUES and shape.length >= 6:
        view = View(lookback, shape.period, steady=shape.steady)
        committee = replace(_committee(shape, 9), size=3)
        members.append((LagMember(view, committee, 1, shape.statics), 4.0))
    return _recipe("recursive", lookback, members)


def _with_regressor(shape: _Shape) -> list[Recipe]:
    settings = shape.settings
    lookback = settings.n_lags or min(
        shape.lookback(1, 2 * shape.period), max(shape.length // 3, 2)
    )
    view = View(lookback, shape.period, steady=shape.steady)
    learner = Regression.of(settings.regressor, settings.seed)
    block = max(min(settings.horizon, shape.length // 3), 1)
    strategies = [settings.strategy or "recursive"]
    # One training per step is more than a trial is worth.
    if settings.strategy is None and block > 1 and takes_many_outputs(settings.regressor):
        strategies.append("direct")
        block = min(block, _LONGEST_BLOCK)
    recipes = []
    for strategy in strategies:
        steps = block if strategy == "direct" else 1
        member = LagMember(view, learner, steps, shape.statics, described=False)
        chosen = WithSpread(member, Smoothing(shape.seasons))
        members = [(chosen, 1.0)] if shape.length >= 6 else _smoothers(shape)
        recipes.append(_recipe(strategy, lookback, members))
    return recipes


def _committee(shape: _Shape, place: int) -> Committee:
    """More data earns a wider network, larger batches and more of them."""
    amount = shape.amount
    width, batch = (32, 32) if amount < 2000 else (64, 64) if amount < 20_000 else (128, 128)
    draws = min(12 * amount, _MOST_DRAWS)
    return Committee((width, width), draws, batch, 3e-3, 1e-4, 16 * shape.settings.seed + place)


def _recipe(strategy: str, n_lags: int, members: list[tuple[Member, float]]) -> Recipe:
    chosen, priors = zip(*members, strict=True)
    return Recipe(strategy, n_lags, chosen, priors)


def _is_steady(panel: Panel, seasons: tuple[int, ...]) -> bool:
    """Whether most histories keep their level: long stretches of them have much the same mean."""
    period, longest = min(seasons, default=1), min(int(panel.lengths.max()), 4096)
    stretch = period * -(-max(longest // 8, 12) // period)
    if longest < 4 * stretch:
        return False
    rows = tails(spread_sample(panel, 64), longest // stretch * stretch)
    rows = rows - known_mean(rows)[:, None]
    means = known_mean(rows.reshape(-1, stretch)).reshape(len(rows), -1)
    wandering = ratio((means**2).mean(axis=1), known_mean(rows**2))
    return bool(np.quantile(wandering, 0.8) < 0.12)
