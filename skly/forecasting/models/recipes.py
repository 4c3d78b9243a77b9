"""Which members to try on a panel, how large, and with what prior weights."""

from dataclasses import dataclass, replace

import numpy as np

from skly.forecasting.models.ensemble import Member
from skly.forecasting.models.histories import known_mean, ratio, spread_sample, tails
from skly.forecasting.models.lags import LagMember, Learner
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
_PENALTY = 10.0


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

    @property
    def enough_to_train(self) -> bool:
        return self.amount >= _LEAST_VALUES and self.length >= 6

    @property
    def many_cycles(self) -> bool:
        """Whether a season has come round so often that its drift can be followed."""
        return self.period > 1 and self.length >= 20 * self.period

    def member(self, view: View, learner: Learner) -> LagMember:
        return LagMember(view, learner, self.block, self.statics)

    def lookback(self, blocks: float, season: int) -> int:
        season = season if season <= _LONGEST_LOOKBACK + self.block else 0
        wanted = max(int(blocks * self.block), 6, season)
        return self.settings.n_lags or max(min(wanted, _LONGEST_LOOKBACK, self.length * 3 // 5), 2)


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
    smoothers = [Smoothing(shape.seasons), Smoothing(shape.seasons, logs=True)]
    if shape.many_cycles:
        smoothers.append(Smoothing(shape.seasons[:1], logs=True, memory=2.0))
    return [(smoother, 1.0) for smoother in smoothers]


def _direct(shape: _Shape) -> Recipe:
    period, seasons = shape.period, shape.seasons
    short, middle = shape.lookback(1, period + 1), shape.lookback(2, 2 * period)
    long = shape.lookback(4, max(seasons, default=1) + shape.block // 2)
    members = _smoothers(shape)
    if not shape.enough_to_train:
        return _recipe("direct", middle, members)
    views = [
        View(middle, period, logs=True, removed=seasons, fading=True),
        View(shape.lookback(3, 2 * period), period, removed=seasons, memory=16.0, fading=True),
        View(short, period, logs=True, removed=seasons[:1], memory=4.0, fading=True),
        View(long, period, logs=True, fading=not seasons),
    ]
    linear_view = View(middle, period, steady=shape.steady)
    if shape.many_cycles:
        views.append(View(long, period, difference=period))
        linear_view = View(long, period, logs=True, difference=period)
    trust = min((shape.amount / 2000) ** 0.5, 3.0)
    for place, view in enumerate(views):
        members.append((shape.member(view, _committee(shape, place)), trust))
    if shape.length >= 150:
        members.append((shape.member(linear_view, Autoregression(shape.settings.seed)), trust / 2))
    return _recipe("direct", long, members)


def _recursive(shape: _Shape) -> Recipe:
    lookback = shape.lookback(0.45, 2 * shape.period)
    members = _smoothers(shape)
    if shape.enough_to_train:
        view, committee = View(lookback, shape.period, logs=True), _committee(shape, 9)
        if shape.steady:
            # Errors compound, so the one step is learnt closely, and by several networks.
            view, draws = (
                View(lookback, shape.period, steady=True),
                min(300 * shape.amount, 300_000),
            )
            committee = replace(committee, hidden=(64, 64), draws=draws, batch_size=32, alpha=1e-5)
        members.append((LagMember(view, replace(committee, size=5), 1, shape.statics), 4.0))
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
    alpha = max(_PENALTY / amount, 1e-4)
    draws = min(5000 + 6 * amount, _MOST_DRAWS)
    return Committee((width, width), draws, batch, 5e-3, alpha, 16 * shape.settings.seed + place)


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
