"""The mean of noisy demand, from weighted averages of the history with seasonal indices.

Where the noise is large beside the level, the mean lies in a tail that quantiles resolve badly.
An average has no such bias. It serves alone while a level is steady, and for half if that moves.
"""

import numpy as np

from skly.data.arrays import Floats
from skly.data.panel import Panel
from skly.models.histories import known_mean, ratio, tails
from skly.models.holdout import Holdout
from skly.models.quantiles import mean_of
from skly.models.traits import traits_of

_REACH = 400
_DISCOUNTS = np.array([0.98, 0.95, 0.88, 0.7, 0.4])
_NOISY_BANDS = (0.8, 1.6)  # widths of the 95% band, in means, over which the rates take over
_NOISY_CHANGES = (0.2, 0.5)  # likewise, mean absolute changes from step to step
_UNSTEADY = (0.15, 0.5)  # KPSS statistics: a steady level's usual one, and one it hardly exceeds
_FEWEST_VALUES = 8
_CLOSED_AFTER = 8  # sales that a phase was due and never had
_PRIOR_SD = 0.4  # of the share that the rates get


def with_rates(means: Floats, grid: Floats, panel: Panel, share: float) -> Floats:
    """A model's means, moved by `share` of the way to the rates where its `grid` is wide."""
    noise = np.interp(ratio(grid[..., -1] - grid[..., 0], np.abs(means)), _NOISY_BANDS, (0, 1))
    series = np.flatnonzero(noise.any(axis=1))
    if not len(series):
        return means
    periods = [1]
    for season in panel.seasons:
        periods += [season] if season % periods[-1] == 0 and season <= _REACH else []
    period, moved = periods[-1], means.copy()
    length = min(max(_REACH, 8 * period), int(panel.lengths[series].max()))
    rows = tails(panel.take(series), -(-length // period) * period)
    counts, levels = (~np.isnan(rows)).sum(axis=1), known_mean(rows)
    is_demand = (counts >= _FEWEST_VALUES) & (levels > 0.7 * known_mean(np.abs(rows)))
    is_demand &= ~traits_of(panel.take(series)).foretold
    shown = np.searchsorted(3 * np.array(periods), counts, side="right") - 1
    for place in np.unique(shown[is_demand]):
        own = is_demand & (shown == place)
        these, unit = series[own], levels[own, None]
        moves = _moves(rows[own] / unit, periods[place], means[these] / unit)
        lowest = np.minimum(grid[these, :, 2], means[these])
        highest = np.maximum(grid[these, :, -1], means[these])
        moved[these] = np.clip(means[these] + share * noise[these] * unit * moves, lowest, highest)
    return moved


def share_of_rates(holdout: Holdout, grid: Floats) -> float:
    """By least squares on the holdout, from a prior of 1. The model may know more than they do."""
    means = mean_of(grid)
    errors, moves = (
        holdout.errors(one[..., None])[:, 0]
        for one in (means, with_rates(means, grid, holdout.origins, 1))
    )
    moves, is_moved = errors - moves, errors != moves
    if not is_moved.any():
        return 1.0
    errors, moves = errors[is_moved], moves[is_moved]
    prior = np.mean(errors**2) / (_PRIOR_SD**2 * holdout.trials(1))
    return float(np.clip((np.mean(errors * moves) + prior) / (np.mean(moves**2) + prior), 0, 1))


def _moves(rows: Floats, period: int, means: Floats) -> Floats:
    """From the means to the rates, for rows that have a mean of 1 and hold whole seasons."""
    indices = _seasonal_indices(rows.reshape(len(rows), -1, period))
    usual = np.tile(indices, rows.shape[1] // period)
    ahead, rest = indices[:, np.arange(means.shape[1]) % period], rows - usual
    noise = np.interp(known_mean(np.abs(np.diff(rest))), _NOISY_CHANGES, (0, 1))[:, None]
    steady = np.interp(_kpss(rest), _UNSTEADY, (1, 0))[:, None]
    drifts, levels = np.flatnonzero(noise * (1 - steady)), np.ones_like(steady)
    levels[drifts, 0] = _smoothed_levels(rows[drifts, -_REACH:], usual[drifts, -_REACH:])
    moving = np.where(ahead > 0, (levels * ahead - means) / 2, -means)
    return np.asarray(noise * (steady * (ahead - means) + (1 - steady) * moving))


def _kpss(rest: Floats) -> Floats:
    """How far a level wanders beside its noise (Kwiatkowski and others, 1992)."""
    counts = (~np.isnan(rest)).sum(axis=1)
    rest = np.where(np.isnan(rest), 0.0, rest - known_mean(rest)[:, None])
    sums = rest.cumsum(axis=1)
    return ratio(np.vecdot(sums, sums), counts * np.vecdot(rest, rest))


def _smoothed_levels(rows: Floats, usual: Floats) -> Floats:
    """Exponential smoothing. Each discount counts by the likelihood of its one-step errors."""
    is_open = ~np.isnan(rows) & (usual > 0)
    rows, usual = np.where(is_open, rows, 0.0), is_open * usual
    judged = (is_open & (is_open.cumsum(axis=1) > 1))[:, 1:]
    lasts, squares = np.empty((2, len(_DISCOUNTS), len(rows)))
    for place, weights in enumerate(_DISCOUNTS[:, None] ** np.arange(rows.shape[1])[::-1]):
        levels = ratio((rows * weights).cumsum(axis=1), (usual * weights).cumsum(axis=1))
        errors = judged * (rows[:, 1:] - usual[:, 1:] * levels[:, :-1])
        lasts[place], squares[place] = levels[:, -1], np.vecdot(errors, errors) + 1e-12
    odds = (squares.min(axis=0) / squares) ** (is_open.sum(axis=1) / 2)
    return np.asarray(np.average(lasts, axis=0, weights=odds))


def _seasonal_indices(cycles: Floats) -> Floats:
    """The phases' means, shrunk together (James and Stein, 1961). A closed phase gets zero.

    `cycles` are by series, cycle and phase.
    """
    is_known = ~np.isnan(cycles)
    cycles = np.where(is_known, cycles, 0.0)
    sums, counts, sales = cycles.sum(axis=1), is_known.sum(axis=1), (cycles != 0).sum(axis=1)
    due = counts * (sales.sum(axis=1) / counts.sum(axis=1))[:, None]
    is_open = (sales > 0) | (due < _CLOSED_AFTER)
    counts = counts * is_open
    count, n_open = counts.sum(axis=1), np.count_nonzero(counts, axis=1)
    mean, explained = sums.sum(axis=1) / count, ratio(sums**2, counts).sum(axis=1)
    unexplained = np.maximum((cycles**2).sum(axis=(1, 2)) - explained, 0)
    noise = (n_open + 1) * unexplained / np.maximum(count - n_open, 1)
    signal = explained - count * mean**2
    belief = ratio(np.maximum(signal - noise, 0), signal)[:, None] * (counts > 0)
    indices = mean[:, None] + belief * (ratio(sums, counts) - mean[:, None])
    return np.asarray(np.maximum(indices, 0) * is_open)
