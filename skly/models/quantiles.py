"""The grid of probabilities that members forecast at, and what is read from it."""

from collections.abc import Sequence

import numpy as np

from skly.data.arrays import Floats, Ints
from skly.models.histories import ratio

GRID = (0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975)
MEDIAN = GRID.index(0.5)
NORMAL_SCORES = np.array([-1.959964, -1.281552, -0.674490, 0.0, 0.674490, 1.281552, 1.959964])

# The integral of the quantile function that `at_probabilities` draws through the grid.
_MEAN_WEIGHTS = np.array([0.0654, 0.0972, 0.2064, 0.262, 0.2064, 0.0972, 0.0654])


def at_probabilities(
    grid: Floats, probabilities: Sequence[float] | Floats, levels: Sequence[float] = GRID
) -> Floats:
    """Interpolate along the last axis, linearly in the log odds, so the tails are exponential."""
    if np.array_equal(probabilities, levels):
        return grid
    knots, wanted = _log_odds(np.array(levels)), _log_odds(np.asarray(probabilities, np.float64))
    below = np.clip(np.searchsorted(knots, wanted, side="right") - 1, 0, len(knots) - 2)
    share = (wanted - knots[below]) / (knots[below + 1] - knots[below])
    share = share.round(12)  # so that a bound of exactly zero stays so
    lower, upper = grid[..., below], grid[..., below + 1]
    return np.asarray(lower + share * (upper - lower))


def with_grid(probabilities: Floats) -> tuple[Floats, Ints | slice, Ints | slice]:
    """Some probabilities joined with the grid, and the places of each among them all."""
    if np.array_equal(probabilities, GRID):
        return probabilities, slice(None), slice(None)
    wanted = np.round(probabilities, 15)  # 0.5 - 0.4 is not quite 0.1
    joined = np.union1d(wanted, GRID)
    return joined, np.searchsorted(joined, wanted), np.searchsorted(joined, GRID)


def held(quantiles: Floats, centre: Floats, room: Floats) -> Floats:
    """Quantiles no further than `room` from `centre`, which also replaces NaN."""
    centre, room = centre[..., None], room[..., None]
    return np.clip(np.where(np.isnan(quantiles), centre, quantiles), centre - room, centre + room)


def mean_of(grid: Floats) -> Floats:
    """The mean of the distribution that has these quantiles."""
    return np.asarray(grid[..., MEDIAN] + (offsets_of(grid) * _MEAN_WEIGHTS).sum(axis=-1))


def offsets_of(grid: Floats) -> Floats:
    """The quantiles less their median."""
    return grid - grid[..., MEDIAN, None]


def widened(offsets: Floats, horizon: int) -> Floats:
    """Continue offsets, shaped (history, step, grid), at the power of the step they grew with."""
    known = offsets.shape[1]
    if known >= horizon:
        return offsets[:, :horizon]
    power = np.full(len(offsets), 0.5)
    late, early = np.arange(known // 2, known), np.arange(known // 2)
    if known > 1:
        widths = offsets[..., -1] - offsets[..., 0]
        growth = ratio(widths[:, late].mean(axis=1), widths[:, early].mean(axis=1))
        span = np.log((late.mean() + 1) / (early.mean() + 1))
        power = np.clip(np.log(np.maximum(growth, 1.0)) / span, 0.03, 0.75)
    factors = (np.arange(known + 1, horizon + 1) / known) ** power[:, None]
    return np.concatenate([offsets, offsets[:, -1:] * factors[..., None]], axis=1)


def _log_odds(probabilities: Floats) -> Floats:
    return np.log(probabilities / (1 - probabilities))
