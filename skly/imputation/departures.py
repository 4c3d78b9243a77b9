"""Two ways in which real series depart from a Gaussian process: jumps, and a growing spread."""

import numpy as np
from numpy.typing import NDArray

from skly.data.arrays import Floats
from skly.imputation.interpolation import nearest_known
from skly.models.histories import ratio

_MOST_JUMPS = 32
_JUMPS_OF_A_HABIT = 8  # four spikes
JUMP = 5.0  # times the ninth decile of the changes: eight deviations, were they normal
_POWERS = np.array([1.0, 0.5, 0.2])  # no logarithm, under which a trend could run away
_EVIDENCE = 3.0  # the log-likelihood that a power must gain over the plain values


def jump_regressors(rows: Floats, missing: NDArray[np.bool_], seasons: tuple[int, ...]) -> Floats:
    """A unit step for each of a row's outsized changes, as (row, jump, step); zeros for none.

    A shift of level is one jump and an outlier two. Left to the process, either would pass for
    noise all along the row.
    """
    before, _ = nearest_known(~missing)
    sizes, decile = _change_sizes(rows, before, seasons)
    arrivals = np.argsort(-sizes, axis=1, kind="stable")
    sizes = np.take_along_axis(sizes, arrivals, axis=1)
    outsized = sizes[:, :_MOST_JUMPS] > JUMP * decile + 1e-9
    # The spikes of an intermittent series are all there is to it, and its mean must count them.
    known = np.where(missing, np.inf, rows)
    is_resting = 2 * (known == known.min(axis=1, keepdims=True)).sum(axis=1) > (~missing).sum(
        axis=1
    )
    outsized[is_resting & (outsized.sum(axis=1) >= _JUMPS_OF_A_HABIT)] = False
    count = outsized.sum(axis=1).max()
    arrivals, outsized = arrivals[:, :count], outsized[:, :count]
    # A jump across a gap is a ramp, unless one end is an outlier, which the gap must not follow.
    starts = np.take_along_axis(before, np.maximum(arrivals - 1, 0), axis=1)
    adjoining = (starts[:, :, None] == arrivals[:, None]) & outsized[:, :, None] & outsized[:, None]
    arrivals = np.where(adjoining.any(axis=2), starts + 1, arrivals)
    starts = np.where(adjoining.any(axis=1), arrivals - 1, starts)
    elapsed = np.arange(rows.shape[1], dtype=np.float64) - starts[..., None]
    return np.clip(ratio(elapsed, ((arrivals - starts) * outsized)[..., None]), 0.0, 1.0)


def _change_sizes(
    rows: Floats, before: NDArray[np.int64], seasons: tuple[int, ...]
) -> tuple[Floats, Floats]:
    """How far each known value lies from the last, unless a neighbouring cycle moved alike.

    Also returns the ninth decile of the changes, or of the seasonal changes if that is less.
    """
    changes, waits = np.diff(np.take_along_axis(rows, before, axis=1)), np.diff(before)
    sizes = ratio(np.abs(changes), np.sqrt(waits))  # a gap gives time to wander
    decile = _ninth_decile(sizes, waits > 0)
    for season in seasons:
        unshared = np.abs(changes[:, season:] - changes[:, :-season])
        comparable = (waits[:, season:] > 0) & (waits[:, :-season] > 0)
        decile = np.minimum(decile, _ninth_decile(unshared, comparable))
        sizes[:, season:] = np.minimum(sizes[:, season:], unshared)
        sizes[:, :-season] = np.minimum(sizes[:, :-season], unshared)
    return np.pad(sizes, [(0, 0), (1, 0)]), decile


def _ninth_decile(sizes: Floats, counts: NDArray[np.bool_]) -> Floats:
    """Of the sizes that count, but never one of the two largest; infinite for under five."""
    number = counts.sum(axis=1, keepdims=True)
    falling = -np.sort(-np.pad(sizes * counts, [(0, 0), (0, 3)]), axis=1)
    return np.where(number < 5, np.inf, np.take_along_axis(falling, number // 10 + 2, axis=1))


def steadying_powers(rows: Floats, seasons: tuple[int, ...]) -> Floats:
    """For each positive row, the power under which its changes are most alike in size.

    This is the choice of Box and Cox, with Laplace's likelihood of the differences.
    """
    positive = ~np.any(rows <= 0, axis=1, keepdims=True)
    logs = np.log(np.where(positive, rows, 1.0))
    logs -= np.nanmean(logs, axis=1, keepdims=True)  # which makes the Jacobian 1
    costs = []
    for power in _POWERS:
        changes = np.diff(np.expm1(power * logs) / power)
        lag = seasons[0] if seasons and 3 * seasons[0] <= rows.shape[1] else 1
        sizes = np.abs(changes[:, lag:] - changes[:, :-lag])
        count = (~np.isnan(sizes)).sum(axis=1)
        costs.append(count * np.log(np.nansum(sizes, axis=1) + 1e-300) + _EVIDENCE * (power < 1))
    return _POWERS[np.argmin(costs, axis=0), None]
