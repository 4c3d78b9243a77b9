"""The distribution of each series at each step: a quantile function with a given mean."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from skly.data.arrays import Floats, Ints, Mask
from skly.models.histories import ratio

_LOWER = np.array([0.0005, 0.005, 0.025, 0.05, 0.1, 0.25])
PROBABILITIES = np.concatenate([_LOWER, [0.5], 1 - _LOWER[::-1]]).round(4)
KNOTS: Floats = ndtri(PROBABILITIES)
"""The normal scores at which the model is asked. The quantile function is linear between them."""
_JUMP = 4.0  # times the next rise outwards, which a heavy tail would make larger
_SLIGHT = 0.3  # of the next quantile


def _progress(scores: Floats) -> Floats:
    """How far each score has come through each interval between the knots, from 0 to 1."""
    return np.clip((scores[:, None] - KNOTS[:-1]) / np.diff(KNOTS), 0, 1)


# Expectations over a normal score, as sums over a fine grid.
_SCORES = np.linspace(-5, 5, 2001)
_DENSITY = np.exp(-(_SCORES**2) / 2) / np.exp(-(_SCORES**2) / 2).sum()
_RAMPS = _progress(_SCORES)
_RAMP_MEANS, _BEND_MEANS = _DENSITY @ _RAMPS, _DENSITY @ (_RAMPS * (1 - _RAMPS))
_RAMP_SLOPES = (_DENSITY * _SCORES) @ _RAMPS
_RAMP_COVARIANCES = np.cov(_RAMPS.T, aweights=_DENSITY, ddof=0)


def spread_of(quantiles: Floats) -> Floats:
    """The covariance of a value with its normal score: the standard deviation, if it is normal."""
    return np.asarray(np.diff(quantiles) @ _RAMP_SLOPES)


def linearity_of(quantiles: Floats) -> Floats:
    """The squared correlation of a value with its normal score. Skew and ties lower it from 1."""
    rises = ratio(np.diff(quantiles), spread_of(quantiles)[..., None])
    return ratio(np.ones(rises.shape[:-1]), np.vecdot(rises @ _RAMP_COVARIANCES, rises))


def quantiles_at(quantiles: Floats, probabilities: Floats) -> Floats:
    """Interpolate between the knots, at which the result is exact."""
    scores = ndtri(probabilities.round(15))
    below = np.clip(np.searchsorted(KNOTS, scores, side="right") - 1, 0, len(KNOTS) - 2)
    shares = np.clip((scores - KNOTS[below]) / np.diff(KNOTS)[below], 0, 1)
    lower, upper = quantiles[..., below], quantiles[..., below + 1]
    return np.asarray(lower + shares * (upper - lower))


class Marginals(NamedTuple):
    """A row for each series and a column for each step."""

    mean: Floats
    quantiles: Floats
    """At `PROBABILITIES`, along a third axis."""
    low: Floats
    high: Floats
    """The bounds of each series, in one column; infinite for none."""

    def take(self, series: Ints | slice) -> Self:
        return type(self)(*(each[series] for each in self))

    @property
    def has_two_readings(self) -> Mask:
        """The series whose bands jump to cover a second reading of their last values."""
        rises = np.diff(self.quantiles[:, 0])
        middle = rises[:, 5] + rises[:, 6]  # between the quartiles
        jumps, beyond = rises[:, [4, 7]], rises[:, [3, 8]]
        is_jump = (jumps > middle[:, None]) & (jumps > _JUMP * beyond)
        quartile = self.quantiles[:, 0, 5]  # Rare demand jumps too, from zero or from its floor.
        is_clear = ((middle > 0) | (quartile != 0)) & (quartile - self.low[:, 0] > middle)
        return np.asarray(is_clear & is_jump.any(axis=1))

    def with_mean(self, mean: Floats) -> Self:
        """Move to another mean within the bounds: scale about a bound, or shift if there is none.

        Under a floor of zero, a zero so stays one.
        """
        rises = mean > self.mean
        ahead, behind = np.where(rises, self.high, self.low), np.where(rises, self.low, self.high)
        anchor = np.where(np.isfinite(ahead), ahead, behind)
        floor = np.where(np.isfinite(self.low), self.low, self.mean)
        reach = (self.quantiles[..., -1] - floor) * ratio(mean - floor, self.mean - floor)
        # A ceiling that no quantile would reach is as good as none.
        anchor = np.where((self.mean > floor) & (floor + reach < self.high), floor, anchor)
        scales = np.isfinite(anchor) & (anchor != self.mean)
        anchor = np.where(scales, anchor, 0.0)
        shift = mean - self.mean
        stretch = np.divide(shift, self.mean - anchor, out=np.zeros_like(shift), where=scales)
        moves = stretch[..., None] * (self.quantiles - anchor[..., None])
        quantiles = self.quantiles + moves + np.where(scales, 0.0, shift)[..., None]
        quantiles = np.clip(quantiles, self.low[..., None], self.high[..., None])
        return self._replace(mean=mean, quantiles=quantiles)

    def curves(self) -> tuple[Floats, Floats]:
        """Quantiles, and how the curve bends between them, such that draws have the right mean.

        A bend from -1 to 1 adds ``bend * u * (1 - u)`` to the progress ``u`` between two knots, so
        it leaves the quantiles as they are. They move only by what it cannot make up, and never for
        two readings, where the mean is that of the likelier one.
        """
        quantiles = _with_exact_zeros(self.quantiles)
        rises = np.diff(quantiles)
        straight, reach = quantiles[..., 0] + rises @ _RAMP_MEANS, rises @ _BEND_MEANS
        bends = np.clip(ratio(self.mean - straight, reach), -1, 1)
        bent = np.where(np.abs(self.mean - straight) <= reach, self.mean, straight + bends * reach)
        bent = np.where(self.has_two_readings[:, None], self.mean, bent)
        return self._replace(mean=bent, quantiles=quantiles).with_mean(self.mean).quantiles, bends


def _with_exact_zeros(quantiles: Floats) -> Floats:
    """Slight quantiles next to zeros become zeros, or a total of nothing would never be drawn."""
    rests = quantiles[..., 0] == 0
    if not rests.any():
        return quantiles
    resting, quantiles = quantiles[rests], quantiles.copy()
    is_slight = resting[:, :-1] <= _SLIGHT * resting[:, 1:]
    resting[:, :-1] *= ~np.logical_and.accumulate(is_slight, axis=1)
    quantiles[rests] = resting
    return quantiles
