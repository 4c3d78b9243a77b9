"""Shrink a forecast towards that of white noise or a random walk, where a history passes for one.

Either may have a straight trend and a fixed season. The network expects trends to fade and walks
to drift, as real ones mostly do, and so does worse on these than their own best forecast.
"""

import numpy as np

from skly.data.arrays import Floats
from skly.data.panel import Panel
from skly.models.histories import fit_lines, known_mean, ratio, tails

_REACH = 600
_LAGS = (1, 2, 3, 4)
_WHITE = 15.0  # about the 99th percentile of the Box-Pierce statistic at these lags
_OUTLYING = 4.5  # standard deviations. Such a value would spoil the means


def shifts_to_processes(panel: Panel, medians: Floats) -> Floats:
    """How far to move each history's forecast at each step."""
    steps, period = np.arange(medians.shape[1]), min(panel.seasons, default=1)
    cycles = min(_REACH, int(panel.lengths.max()) + period + 4) // period
    if 9 * period > _REACH:
        return np.zeros_like(medians)
    rows = tails(panel, cycles * period)
    last = rows[:, -1:]
    size = known_mean(np.abs(rows - last))[:, None]
    rows = ratio(rows - last, size)
    profiles = _clear_profiles(rows, period)
    levels, slopes, shares = _likelier_process(rows - np.tile(profiles, cycles), period)
    points = last + size * (levels + slopes * (steps + 1) + profiles[:, steps % period])
    return np.where(shares > 0, shares * (points - medians), 0.0)


def _clear_profiles(rows: Floats, period: int) -> Floats:
    """The phases' means about a line, where they stand well out of the noise; otherwise zero."""
    profiles = np.zeros((len(rows), period))
    if period == 1:
        return profiles
    for _ in range(2):  # the season tilts the first line
        rest = fit_lines(rows - np.tile(profiles, rows.shape[1] // period))[2]
        profiles += known_mean(rest.reshape(len(rows), -1, period))
    cycles = (~np.isnan(rows)).sum(axis=1) / period
    clear = (cycles >= 3) & ((profiles**2).mean(axis=1) * cycles > 4 * known_mean(rest**2))
    return np.asarray(profiles * clear[:, None])


def _likelier_process(rows: Floats, period: int) -> Floats:
    """The likelier process's level and slope, and the share it deserves."""
    count = (~np.isnan(rows)).sum(axis=1)
    level, slope, off_line = fit_lines(rows)
    changes = np.diff(rows, prepend=np.nan)
    drift = known_mean(changes)
    off_drift = changes - drift[:, None]
    line_noise, walk_noise = known_mean(off_line**2), known_mean(off_drift**2)

    walks = walk_noise < 1.2 * line_noise
    residuals = np.where(walks[:, None], off_drift, off_line)
    noise = np.where(walks, walk_noise, line_noise)
    lags = {*_LAGS, period}
    box_pierce = sum(known_mean(residuals[:, lag:] * residuals[:, :-lag]) ** 2 for lag in lags)
    white = count * box_pierce < _WHITE * noise**2
    white &= ~(residuals**2 > _OUTLYING**2 * noise[:, None]).any(axis=1)

    slope = np.where(walks, drift, slope)
    trend_score = np.abs(slope) * np.sqrt(ratio(np.where(walks, count, count**3 / 12), noise))
    flat = trend_score < 2.5
    slope = slope * ~flat
    # Real series often pass for flat ones by chance, but seldom for sharp lines.
    shares = np.where(flat, 0.3 * np.minimum(count / 120, 1) ** 2, (trend_score - 15) / 40)
    shares = np.clip(shares, 0.0, 0.95)
    levels = np.where(walks, rows[:, -1], np.where(flat, known_mean(rows), level))
    return np.stack([levels, slope, shares * white * (count >= 10)])[..., None]
