"""Moving the series' means towards what the model forecasts for the sums of their groups.

From the finest level to the grand total, each group's series share out a part of the gap between
their sum and the group's own forecast. In a tree this is weighted least squares reconciliation
(Hyndman, Lee and Wang, 2016), in one pass. Only the series move, so any total is a plain sum.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from skly.data.arrays import Floats
from skly.models.histories import known_mean, ratio
from skly.totals.hierarchy import Level
from skly.totals.past import Origins

BAND = np.array([0.1, 0.9])
"""The probabilities that give the spread of a group's own forecast."""
_PRIOR_SD = 0.2  # of the part of the gap that is right to close
_INDEPENDENT_GROUPS = 10  # Groups share their shocks, so any number say as much as these.
_LARGEST_MOVE = 2.0  # spreads, for one level
_FEWEST_GAPS = 6  # to tell their range


class Trust(NamedTuple):
    """What past origins say of a level's own forecasts."""

    best: float = 0.0
    """The part of the gap that would have been best to close."""
    belief: float = 0.0
    """Its weight against the prior, from 0 to 1."""
    usual: tuple[float, float] = -np.inf, np.inf
    """The range of gaps over a horizon, in spreads. Past it, the sum's own forecast has failed."""


class Direct(NamedTuple):
    """The groups' own forecasts, a row each."""

    means: Floats
    spreads: Floats

    @classmethod
    def of(cls, means: Floats, band: Floats) -> Self:
        return cls(means, np.diff(band)[..., 0] / np.diff(ndtri(BAND)))


class Means(NamedTuple):
    """Of series that end together, a row each. A column is one time, and NaN if not forecast."""

    values: Floats
    spreads: Floats
    effects: Floats
    """The part of the values that the groups' own forecasts know nothing of."""
    sizes: Floats
    low: Floats
    high: Floats

    @classmethod
    def of(cls, values: Floats, spreads: Floats, blind: Floats | None, *rest: Floats) -> Self:
        """`blind` are forecasts without covariates. A closed shop then counts as absent."""
        effects = 0 * values if blind is None else np.where(spreads > 0, values - blind, np.nan)
        return cls(values, spreads, effects, *rest)

    def gaps(self, level: Level, direct: Direct) -> Floats:
        """The groups' own forecasts less their series' sums; 0 where they cannot be compared."""
        # The sum's forecast knows nothing of a ceiling or a floor above zero that holds a series.
        is_held = (self.values >= self.high) | ((self.values <= self.low) & (self.low != 0))
        plain = np.where(is_held, np.nan, self.values - self.effects)
        is_known = ~np.isnan(plain)
        sizes = level.sums(self.sizes)[:, None]
        shares = ratio(level.sums(self.sizes[:, None] * is_known), sizes).round(12)
        gaps = direct.means * shares - level.sums(np.nan_to_num(plain))
        return np.where((shares >= 0.5) & (level.sums(is_known) > 1), np.nan_to_num(gaps), 0.0)

    def summed_spreads(self, level: Level) -> Floats:
        return level.sums(np.nan_to_num(self.spreads))

    def moved(self, level: Level, direct: Direct, trust: Trust) -> Self:
        """Uncertain series move most. None leaves its bounds, and none without doubt moves."""
        rooms = np.minimum(self.values - self.low, self.high - self.values)
        weights = np.nan_to_num(np.minimum(self.spreads, rooms))
        sums = level.sums(weights)
        # A sum shows what noise hides in its series only as far as that noise cancels in it.
        least = np.sqrt(level.sums(ratio(weights, sums[level.groups]) ** 2))
        gaps, spreads = self.gaps(level, direct), self.summed_spreads(level)
        prior = 1 - np.maximum(np.minimum(ratio(np.nan_to_num(direct.spreads), spreads), 1), least)
        closed = prior + trust.belief * (trust.best - prior)
        whole = ratio(gaps.sum(axis=1), spreads.sum(axis=1))[:, None]
        closed *= 1 - ratio(np.abs(whole - whole.clip(*trust.usual)), np.abs(whole))
        moves = ratio(closed * gaps, sums).clip(-_LARGEST_MOVE, _LARGEST_MOVE)
        values = np.clip(self.values + weights * moves[level.groups], self.low, self.high)
        return self._replace(values=values)


def reconcile(
    means: Means, levels: list[Level], direct: list[Direct], trusts: list[Trust]
) -> Floats:
    for level, forecasts, trust in zip(levels, direct, trusts, strict=True):
        means = means.moved(level, forecasts, trust)
    return means.values


def learn_trust(
    means: Means, levels: list[Level], direct: list[Direct], actuals: Floats, origins: Origins
) -> list[Trust]:
    """Reconcile past forecasts, and regress each level's errors on its gaps."""
    # Errors within a horizon are neither one draw nor independent ones.
    trusts, trials = [], origins.trials * origins.horizon**0.5
    for level, forecasts in zip(levels, direct, strict=True):
        gaps = means.gaps(level, forecasts)
        errors = level.sums(np.nan_to_num(actuals - means.values)) * (gaps != 0)
        scales = known_mean(np.abs(errors) + np.abs(errors - gaps))[:, None]
        trust = _regression(ratio(errors, scales), ratio(gaps, scales), trials)
        both = np.reshape([gaps, means.summed_spreads(level)], (2, -1, origins.horizon))
        wholes = ratio(*both.sum(axis=2))
        if np.count_nonzero(wholes) >= _FEWEST_GAPS:
            low, high = min(wholes.min(), 0.0), max(wholes.max(), 0.0)
            trust = trust._replace(usual=(low - (high - low) / 3, high + (high - low) / 3))
        trusts.append(trust)
        means = means.moved(level, forecasts, trusts[-1])
    return trusts


def _regression(errors: Floats, gaps: Floats, trials: float) -> Trust:
    if not (squares := float((gaps**2).sum())):
        return Trust()
    slope, count = float((errors * gaps).sum()) / squares, int(gaps.any(axis=1).sum())
    trials *= count / (1 + (count - 1) / _INDEPENDENT_GROUPS)
    variance = float(((errors - slope * gaps) ** 2).sum()) / squares / trials
    return Trust(float(np.clip(slope, 0, 1)), _PRIOR_SD**2 / (_PRIOR_SD**2 + variance))
