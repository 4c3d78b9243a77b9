"""The mean of noisy demand, by exponential smoothing with seasonal indices.

Where the noise is large beside the level, the mean lies in a tail that quantiles resolve badly.
A weighted average of the history has no such bias.
"""

import math

import numpy as np

from skly._engine.compiling import compiled, jitable
from skly.data.arrays import Floats, Ints
from skly.data.panel import Panel
from skly.models.histories import tails
from skly.models.holdout import Holdout
from skly.models.quantiles import mean_of
from skly.models.traits import traits_of

_REACH = 400
_DISCOUNTS = (1.0, 0.98, 0.95, 0.88, 0.7, 0.4)
_QUIET, _NOISY = 0.15, 0.35  # mean absolute one-step errors, as shares of the level
_FEWEST_VALUES = 8
_CLOSED_AFTER = 8  # sales that a phase was due and never had
_PRIOR_SD = 0.4  # of the share that the rates get


def with_rates(means: Floats, panel: Panel, share: float) -> Floats:
    """A model's means, moved by `share` of the way to the smoothed rates for noisy histories."""
    period = 1
    for season in panel.seasons:
        period = season if season % period == 0 and season <= _REACH else period
    rows = tails(panel, min(max(_REACH, 8 * period), int(panel.lengths.max())))
    rates, weights = np.zeros(means.shape), np.zeros((len(panel), 1))
    _smooth(
        rows, np.array([1, *(one for one in panel.seasons if period % one == 0)]), rates, weights
    )
    weights[traits_of(panel).foretold] = 0.0
    return means + share * weights * (rates - means)


def share_of_rates(holdout: Holdout, grid: Floats) -> float:
    """By least squares on the holdout, from a prior of 1. The model may know more than they do."""
    means = mean_of(grid)
    errors, moves = (
        holdout.errors(one[..., None])[:, 0]
        for one in (means, with_rates(means, holdout.origins, 1))
    )
    moves, is_moved = errors - moves, errors != moves
    if not is_moved.any():
        return 1.0
    errors, moves = errors[is_moved], moves[is_moved]
    prior = np.mean(errors**2) / (_PRIOR_SD**2 * holdout.trials(1))
    return float(np.clip((np.mean(errors * moves) + prior) / (np.mean(moves**2) + prior), 0, 1))


@compiled
def _smooth(rows: Floats, periods: Ints, rates: Floats, weights: Floats) -> None:
    """Each discount counts by the likelihood of its one-step errors."""
    levels = np.empty(len(_DISCOUNTS))
    squares, misses = np.empty_like(levels), np.empty_like(levels)
    for i in range(len(rows)):
        row, count, total, size, period = rows[i], 0, 0.0, 0.0, 1
        for value in row:
            if not math.isnan(value):
                count, total, size = count + 1, total + value, size + abs(value)
        if count < _FEWEST_VALUES or not total > 0.7 * size:
            continue
        mean = total / count
        for t in range(len(row)):
            row[t] /= mean
        for one in periods:
            period = one if count >= 3 * one else period
        indices = _seasonal_indices(row, period)
        for k, discount in enumerate(_DISCOUNTS):
            levels[k], squares[k], misses[k] = _discounted_level(row, indices, discount)
        level = miss = odds = 0.0
        for k in range(len(levels)):
            weight = ((squares.min() + 1e-12) / (squares[k] + 1e-12)) ** (count / 2)
            level, miss, odds = level + weight * levels[k], miss + weight * misses[k], odds + weight
        weights[i, 0] = min(max((miss / odds / count - _QUIET) / (_NOISY - _QUIET), 0.0), 1.0)
        for step in range(rates.shape[1]):
            rates[i, step] = mean * level / odds * indices[(len(row) + step) % period]


@jitable
def _discounted_level(row: Floats, indices: Floats, discount: float) -> tuple[float, float, float]:
    """The last level, and the sums of the squared and of the absolute one-step errors."""
    demand = exposure = squares = misses = 0.0
    phase = 0
    for value in row:
        index, phase = indices[phase], phase + 1 if phase + 1 < len(indices) else 0
        if index > 0 and not math.isnan(value):
            error = value - index * demand / exposure if exposure else 0.0
            squares, misses = squares + error * error, misses + abs(error)
            demand, exposure = discount * demand + value, discount * exposure + index
    return demand / exposure, squares, misses


@jitable
def _seasonal_indices(row: Floats, period: int) -> Floats:
    """The phases' means, shrunk together (James and Stein, 1961). A closed phase gets zero."""
    sums, counts, sales = np.zeros(period), np.zeros(period), np.zeros(period)
    squares = 0.0
    for t, value in enumerate(row):
        if not math.isnan(value):
            phase, squares = t % period, squares + value * value
            sums[phase] += value
            counts[phase] += 1
            sales[phase] += value != 0
    chance, count, n_open, explained = sales.sum() / counts.sum(), 0.0, 0, 0.0
    for phase in range(period):
        if sales[phase] == 0 and counts[phase] * chance >= _CLOSED_AFTER:
            counts[phase] = -1
        elif counts[phase]:
            count, n_open = count + counts[phase], n_open + 1
            explained += sums[phase] ** 2 / counts[phase]
    mean = sums.sum() / count
    noise = (n_open + 1) * (squares - explained) / max(count - n_open, 1)
    signal = explained - count * mean**2
    belief = 1 - noise / signal if signal > max(noise, 0.0) else 0.0
    for phase in range(period):
        own = sums[phase] / counts[phase] if counts[phase] > 0 else mean
        sums[phase] = max(mean + belief * (own - mean), 0.0) if counts[phase] >= 0 else 0.0
    return sums
