"""Which members to try on a panel, how large, and with what prior weights."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from skly.data.panel import Panel
from skly.models.character import is_steady, oscillates, repeats_closely
from skly.models.ensemble import Ensemble, Member
from skly.models.lags import LagMember
from skly.models.networks import Committee
from skly.models.pretrained import Pretrained, shipped_network
from skly.models.regressor import Regression, takes_many_outputs
from skly.models.settings import Settings
from skly.models.statics import Statics
from skly.models.textbook import Textbook
from skly.models.waves import Waves
from skly.models.windows import View

_LONGEST_BLOCK, _LONGEST_LOOKBACK = 96, 384
_MOST_DRAWS, _MOST_LESSONS = 200_000, 250_000


class Recipe(NamedTuple):
    """One strategy's members, not yet trained, under their prior weights."""

    strategy: str
    n_lags: int
    ensemble: Ensemble
    doubt: float
    """How far off the logarithm of its intervals' width may be before calibration."""


def choose_recipes(panel: Panel, settings: Settings, seasons: tuple[int, ...]) -> list[Recipe]:
    """The strategies worth trying on a packed panel, the default first."""
    length = int(np.sort(panel.lengths)[len(panel) * 4 // 5])
    amount, steady = int((~np.isnan(panel.values)).sum()), is_steady(panel, seasons)
    planner = _Planner(settings, seasons, Statics.find(panel), length, amount, steady)
    if settings.regressor is not None and planner.trainable:
        return planner.with_regressor(repeats_closely(panel, planner.period))
    if settings.strategy == "recursive":
        return [planner.recursive()]
    direct = planner.direct(oscillates(panel, seasons))
    # Feeding forecasts back pays where a long history shows exact dynamics.
    if settings.strategy is None and settings.horizon > 1 and length >= 200:
        return [direct, planner.recursive()]
    return [direct]


@dataclass(frozen=True)
class _Planner:
    settings: Settings
    seasons: tuple[int, ...]
    statics: Statics
    length: int
    """That of a long series, but not of the longest."""
    amount: int
    """The number of known values."""
    steady: bool

    @property
    def period(self) -> int:
        return int(min(self.seasons, default=1))

    @property
    def block(self) -> int:
        """At least four steps, which show how fast the intervals widen."""
        return max(min(max(self.settings.horizon, 4), _LONGEST_BLOCK, self.length // 3), 1)

    @property
    def trainable(self) -> bool:
        return self.length >= 7

    def direct(self, oscillating: bool) -> Recipe:
        period, asked = self.period, bool(self.settings.n_lags or len(self.statics.columns))
        short = self._lookback(1, period + 1)
        long = self._lookback(4, max(self.seasons, default=1) + self.block // 2)
        members = [(self._anchor(), 1.0)]
        if self.amount >= 500:
            lessons = 0.6 * self.amount * np.clip(self.settings.horizon / 14, 1, 4)
            members.append((self._pretrained(min(int(lessons), _MOST_LESSONS)), 1.0))
        if waves := self._waves():
            # The other members know nothing of a season seen less than one and a half times.
            members.append((waves, 1.5 if waves.cycle in self.seasons else 10.0))
        if self.trainable and (asked or oscillating or self.length >= 150 or self.amount >= 2000):
            views = [View(long, period, logs=True), View(short, period, steady=self.steady)]
            if period > 1 and self.length >= 12 * period:
                views.append(View(long, period, difference=period))
                views.append(View(short, period, logs=True, difference=period))
            # Networks trained from scratch add most where histories are long and many.
            odds = np.clip(min(self.length / 800, self.amount**0.5 / 70), 0.27, 0.8)
            # They alone can follow a cycle that is no season.
            trust = (10.0 if oscillating else 1.0 if asked else odds) * len(members) / len(views)
            for place, view in enumerate(views):
                member = LagMember(view, self._committee(place), self.block, self.statics)
                members.append((member, trust))
        return Recipe("direct", long, self._ensemble(members), doubt=0.07)

    def recursive(self) -> Recipe:
        lookback, members = self._lookback(0.25, 2 * self.period), [(self._anchor(), 1.0)]
        view = View(lookback, self.period, logs=not self.steady, steady=self.steady)
        committee = replace(self._committee(9), size=5)
        if self.steady:  # errors compound, so the one step is learnt closely
            draws = min(300 * self.amount, 300_000)
            committee = replace(committee, hidden=(64, 64), draws=draws, batch_size=32, alpha=1e-5)
        if self.trainable:
            members.append((LagMember(view, committee, 1, self.statics), 20.0))
        return Recipe("recursive", lookback, self._ensemble(members), doubt=0.6)

    def with_regressor(self, repeats: bool) -> list[Recipe]:
        settings = self.settings
        lookback = settings.n_lags or min(self._lookback(1, 2 * self.period), self.length // 3)
        view = View(int(lookback), self.period, steady=self.steady)
        if repeats:  # the season would dwarf what is left to learn
            view = View(int(lookback), self.period, difference=self.period)
        learner = Regression.of(settings.regressor, settings.seed)
        block = min(settings.horizon, self.length // 3)
        blocks = {"direct": block} if settings.strategy == "direct" else {"recursive": 1}
        # One training per step would be more than a trial is worth.
        if settings.strategy is None and block > 1 and takes_many_outputs(settings.regressor):
            blocks["direct"] = min(block, _LONGEST_BLOCK)
        recipes = []
        for strategy, steps in blocks.items():
            member = LagMember(view, learner, steps, self.statics)
            ensemble = Ensemble(self.seasons, (member,), np.ones(1), points_only=True)
            recipes.append(Recipe(strategy, lookback, ensemble, doubt=0.6))
        return recipes

    def _lookback(self, blocks: float, season: int) -> int:
        season = season if season <= _LONGEST_LOOKBACK + self.block else 0
        wanted = min(max(int(blocks * self.block), 6, season), _LONGEST_LOOKBACK)
        return int(self.settings.n_lags or max(min(wanted, self.length * 3 // 5), 1))

    def _anchor(self) -> Member:
        return Textbook(self._pretrained(0), self.period)

    def _waves(self) -> Waves | None:
        """For a season that holds dozens of a shorter one, once more than a cycle is known."""
        offered = self.settings.seasons
        offered = self.settings.calendar_seasons or self.seasons if offered is None else offered
        if len(offered) < 2 or not 40 * offered[-2] <= offered[-1] <= self.length / 1.1:
            return None
        shorter = tuple(period for period in self.seasons if period < offered[-1])
        return Waves(Pretrained(shipped_network(), shorter), offered[-1], offered[-2])

    def _pretrained(self, lessons: int) -> Member:
        settings = self.settings
        return Pretrained(shipped_network(), self.seasons, settings.horizon, lessons, settings.seed)

    def _committee(self, place: int) -> Committee:
        """More data earns a wider network, more and larger batches, and a smaller penalty."""
        width = 32 if self.amount < 2000 else 64 if self.amount < 20_000 else 128
        draws, alpha = min(5000 + 6 * self.amount, _MOST_DRAWS), max(10 / self.amount, 1e-4)
        return Committee((width, width), draws, width, alpha, seed=16 * self.settings.seed + place)

    def _ensemble(self, members: list[tuple[Member, float]]) -> Ensemble:
        chosen, priors = zip(*members, strict=True)
        return Ensemble(self.seasons, chosen, np.array(priors) / sum(priors))
