"""Plain fills of rows of one length: the first guess, and all that very few values allow."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from skly.data.arrays import Floats
from skly.models.histories import ratio


def nearest_known(known: NDArray[np.bool_]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The known steps before and after each step. Past an end, both are the nearest one."""
    n_steps = known.shape[-1]
    steps = np.arange(n_steps)
    before = np.maximum.accumulate(np.where(known, steps, -1), axis=-1)
    after = np.minimum.accumulate(np.where(known, steps, n_steps - 1)[..., ::-1], axis=-1)[
        ..., ::-1
    ]
    after = np.where(steps > before[..., -1:], before, after)
    return np.where(before < 0, after, before), after


def interpolate(rows: Floats) -> Floats:
    """Join known values by straight lines, level past the ends. With none known, give zeros."""
    before, after = nearest_known(~np.isnan(rows))
    left, right = np.take_along_axis(rows, before, -1), np.take_along_axis(rows, after, -1)
    share = ratio(np.arange(rows.shape[-1], dtype=np.float64) - before, after - before)
    return np.nan_to_num(left + share * (right - left), copy=False)


def seasonal_profiles(rows: Floats, seasons: tuple[int, ...]) -> dict[int, Floats]:
    """What each season adds to the rows, for those that come round at least twice."""
    profiles: dict[int, Floats] = {}
    for season in (season for season in seasons if 2 * season <= rows.shape[1]):
        profile = np.zeros_like(rows)
        for _ in range(2):  # the level in a gap is truer once the season is out
            level = ndimage.uniform_filter1d(interpolate(rows - profile), season, mode="reflect")
            profile = _mean_cycle(rows - level, season)
        profiles[season] = profile
        rows = rows - profile
    return profiles


def _mean_cycle(rows: Floats, season: int) -> Floats:
    """The mean of the cycles, repeated, without the harmonics on which the cycles disagree."""
    n_steps = rows.shape[1]
    padded = np.pad(rows, [(0, 0), (0, -n_steps % season)], constant_values=np.nan)
    cycles = padded.reshape(len(rows), -1, season)
    counts = (~np.isnan(cycles)).sum(axis=1)
    mean = ratio(np.nansum(cycles, axis=1), counts)
    scatter = np.abs(fft.rfft(np.nan_to_num(cycles - mean[:, None]))) ** 2
    repeats = counts.mean(axis=1, keepdims=True)
    chance = ratio(scatter.sum(axis=1), repeats * (repeats - 1))
    harmonics = fft.rfft(mean)
    gain = np.maximum(1 - 2 * ratio(chance, np.abs(harmonics) ** 2), 0.0) * (repeats > 1)
    return np.tile(fft.irfft(gain * harmonics, season), cycles.shape[1])[:, :n_steps]
