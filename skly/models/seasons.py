"""Which periods the histories repeat with.

A period is judged by folding: how much of a detrended, whitened history the means of its
phases explain. Folding needs the phase to hold, so it passes over cycles that wander.
"""

import math

import numpy as np
from numpy.typing import NDArray

from skly.data.arrays import Floats
from skly.data.panel import Panel
from skly.models.histories import fit_lines, ratio, spread_sample, tails

_SAMPLE = 48
_TAIL = 6000
_MOST_SEASONS = 2
# Periods of common calendars need less evidence than the thousands of others.
_USUAL = np.array([4, 5, 7, 12, 24, 48, 52, 96, 144, 168, 288, 336, 365, 672, 1440])
_EVIDENCE_USUAL, _EVIDENCE_OTHER = 2.9, 4.3


def choose_seasons(panel: Panel, asked: tuple[int, ...] | None = None) -> tuple[int, ...]:
    """The user's periods, or at most two from the calendar or, without dates, from the values.

    Parameters
    ----------
    panel : Panel
        The histories, which share their periods.
    asked : tuple of int, default=None
        The user's periods.

    Returns
    -------
    tuple of int
        Rising periods; empty for no season.

    Examples
    --------
    >>> week = np.tile([5.0, 6, 6, 7, 9, 14, 2], 8)
    >>> choose_seasons(Panel.from_lengths(week, np.array([56])))
    (7,)
    """
    if asked is not None:
        return asked
    longest = int(panel.lengths.max())
    sample = spread_sample(panel.take(panel.lengths >= min(longest, 12)), _SAMPLE)
    if panel.calendar_seasons is None:
        return _search(tails(sample, min(longest, _TAIL)))
    # One full cycle shows the main season; a further one needs a little more.
    offered = [period for period in panel.calendar_seasons if 1 < period <= longest]
    offered[1:] = [period for period in offered[1:] if 1.1 * period <= longest]
    if len(offered) <= _MOST_SEASONS:
        return tuple(offered)
    rows = tails(sample, min(longest, max(_TAIL, 4 * offered[-1])))
    shown = _strongest_periods(rows, np.array(offered))
    return tuple(sorted(list(dict.fromkeys(shown + offered))[:_MOST_SEASONS]))


def _search(rows: Floats) -> tuple[int, ...]:
    periods = np.arange(2, int(rows.shape[1] / 2.4) + 1)
    seasons: list[int] = []
    for period in _strongest_periods(rows, periods):
        # Periods such as 6 and 4 are harmonics of one season, where 24 and 168 are two seasons.
        for place, other in enumerate(seasons):
            common = math.lcm(period, other)
            nested = all(later % common == 0 for later in seasons[place + 1 :])
            if nested and common <= min(4 * min(period, other), periods[-1]):
                seasons[place] = common
                break
        else:
            seasons.append(period)
    return tuple(sorted(set(seasons[:_MOST_SEASONS])))


def _strongest_periods(rows: Floats, periods: NDArray[np.int64]) -> list[int]:
    """Take out the clearest period, and look again in what is left."""
    known = ~np.isnan(rows)
    rest = detrended(rows, known)
    size = np.abs(rest).max(axis=1, keepdims=True)
    varies = size[:, 0] > 1e-13 * np.abs(np.where(known, rows, 0.0)).max(axis=1)
    rest, known = rest[varies] / size[varies], known[varies]
    found: list[int] = []
    while len(found) < 4 and len(periods) and (rest**2).sum() > 1e-6 * known.sum():
        period = _clearest(rest, known, periods, found)
        if period is None:
            break
        found.append(period)
        rest = detrended(rest - phase_means(rest, known, period), known)
    return found


def _clearest(
    rows: Floats, known: NDArray[np.bool_], periods: NDArray[np.int64], found: list[int]
) -> int | None:
    """The period that explains most for its size, of those that chance does not explain."""
    correlation = autocorrelation(_whitened(rows, known))
    count = known.sum(axis=1, keepdims=True)
    shared = np.gcd(periods[:, None], np.array([1, *found])).max(axis=1)
    folded = _folded(correlation, periods[-1])
    freedom = np.maximum(periods - shared, 1)
    explained = np.clip((folded[:, periods] - folded[:, shared]) / count, 0.0, 0.99)
    usable = count >= 2 * periods
    left = np.maximum(count - periods - sum(found), 1)
    evidence = _normal_score(explained * left / ((1 - explained) * freedom), freedom, left)
    voters = np.maximum(usable.sum(axis=0), 1)

    def pooled(scores: Floats) -> Floats:
        return np.asarray((scores * usable).sum(axis=0) / voters)

    usual = np.isin(periods, _USUAL) & (3 * periods <= rows.shape[1])
    needed = np.where(usual, _EVIDENCE_USUAL, _EVIDENCE_OTHER) * (0.25 + 0.75 / np.sqrt(voters))
    excess = pooled(explained - freedom / count)
    # A wandering cycle resembles its last turn far more than it resembles its mean turn.
    likeness = pooled(np.maximum.accumulate(correlation[:, 2:], axis=1)[:, periods - 2])
    steady = excess > np.where(usual, 0.25 * (shared == 1), 0.75) * likeness
    passed = (
        (pooled(np.maximum(evidence, -1.5)) > needed)
        & steady
        & (excess > 0.01)
        & (periods > shared)
    )
    if not passed.any():
        return None
    merit = excess / np.sqrt(freedom) * np.where(usual, 1.5, 1.0)
    return int(periods[np.argmax(np.where(passed, merit, -np.inf))])


def detrended(rows: Floats, known: NDArray[np.bool_]) -> Floats:
    """The residuals of a straight line, with zero where nothing is known."""
    return np.nan_to_num(fit_lines(np.where(known, rows, np.nan))[2])


def _whitened(rows: Floats, known: NDArray[np.bool_]) -> Floats:
    """Remove what the last two values foretell, so that a walk looks like noise; tame outliers."""
    for _ in range(2):
        carried = ratio(np.vecdot(rows[:, 1:], rows[:, :-1]), np.vecdot(rows, rows))
        known = known[:, 1:] & known[:, :-1]
        rows = known * (rows[:, 1:] - np.maximum(carried, 0.0)[:, None] * rows[:, :-1])
    count = known.sum(axis=1)
    limit = 4 * np.sqrt(ratio(np.vecdot(rows, rows), count))[:, None]
    rows = np.clip(rows, -limit, limit)
    return np.asarray(known * (rows - ratio(rows.sum(axis=1), count)[:, None]))


def autocorrelation(rows: Floats) -> Floats:
    length = rows.shape[1] + 2
    size = 1 << (2 * length).bit_length()
    products = np.fft.irfft(np.abs(np.fft.rfft(rows, size)) ** 2, size)[:, :length]
    return ratio(products, products[:, :1])


def _folded(correlation: Floats, longest: int) -> Floats:
    """For each period up to the longest, the sum of squares of its phases' means, in variances."""
    periods = np.arange(1, longest + 1)
    turns = (correlation.shape[1] - 1) // periods
    firsts = np.cumsum(turns) - turns
    lags = np.repeat(periods, turns) * (np.arange(turns.sum()) - np.repeat(firsts, turns) + 1)
    sums = periods * (1 + 2 * np.add.reduceat(correlation[:, lags], firsts, axis=1))
    return np.hstack([np.zeros((len(sums), 1)), sums])


def _normal_score(f: Floats, top: NDArray[np.int64], bottom: NDArray[np.int64]) -> Floats:
    """An F statistic with the given degrees of freedom as a normal one (Paulson, 1942)."""
    a, b, root = 2 / (9 * top), 2 / (9 * bottom), np.cbrt(f)
    return np.asarray(((1 - b) * root - (1 - a)) / np.sqrt(a + b * root**2))


def phase_means(rows: Floats, known: NDArray[np.bool_], period: int) -> Floats:
    cells = np.arange(len(rows))[:, None] * period + np.arange(rows.shape[1]) % period
    sums, counts = (np.bincount(cells.ravel(), part.ravel()) for part in (rows, known))
    return np.asarray(ratio(sums.astype(np.float64), counts)[cells])
