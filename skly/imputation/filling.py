"""From a panel to batches of bounded size, and the rules that every fill keeps."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from skly.data.arrays import Floats, Ints
from skly.data.panel import Panel
from skly.fitted.bounds import Bounds
from skly.fitted.model import FittedModel
from skly.imputation.departures import steadying_powers
from skly.imputation.interpolation import interpolate, nearest_known, seasonal_profiles
from skly.imputation.nonlinear import FEWEST_STEPS, follow_dynamics
from skly.imputation.process import LONGEST_SEASON, refine
from skly.models.histories import ratio
from skly.models.seasons import choose_seasons
from skly.models.settings import Settings
from skly.models.threads import spread_over_threads
from skly.models.traits import trailing_gaps

_BATCH = 1 << 16  # values
_PIECE, _MARGIN = 8192, 1024  # steps
_LONGEST_FORECAST = 1024  # steps
_FEWEST_KNOWN = 6


def fill_panel(panel: Panel, settings: Settings) -> Floats:
    """Fill the missing values of each history from the known values on both sides.

    Parameters
    ----------
    panel : Panel
        Histories that do not overlap. One with no known value stays missing.
    settings : Settings
        The forecaster's parameters. Its horizon is not used.

    Returns
    -------
    ndarray
        A copy of ``panel.values`` in which only missing values have changed.

    Examples
    --------
    >>> weeks = np.tile([5.0, 6, 6, 7, 9, 14, 2], 8)
    >>> weeks[25:28] = np.nan
    >>> panel = Panel.from_lengths(weeks, np.array([56]))
    >>> fill_panel(panel, Settings(horizon=7))[25:28].round()
    array([ 9., 14.,  2.])
    """
    values = panel.values.copy()
    n_missing = _count_missing(panel)
    has_known = n_missing < panel.lengths
    panel, gappy = panel.take(has_known), panel.take(has_known & (n_missing > 0))
    if not len(gappy):
        return values
    seasons = choose_seasons(panel, settings.seasons)

    def fill(batch: Panel) -> Ints:
        """Returns the starts of the histories that are straight lines."""
        positions = batch.starts[:, None] + np.arange(batch.lengths[0])
        rows, regressors = values[positions], panel.covariates[positions].transpose(0, 2, 1)
        filled, straight = _fill_rows(rows, regressors, seasons, settings.seed)
        lows, highs = Bounds(settings.bounds).limits(batch)
        filled = np.clip(filled, lows[:, None], highs[:, None])
        values[positions] = np.where(np.isnan(rows), filled, rows)
        return batch.starts[straight]

    lines = np.concatenate(spread_over_threads(fill, _batches(gappy), settings.n_jobs))
    # A gap at the end has one side only, and there the forecaster does better.
    trailing = trailing_gaps(panel)
    trailing[(trailing > _LONGEST_FORECAST) | np.isin(panel.starts, lines)] = 0
    if trailing.any():
        _forecast_ends(values, panel, trailing, settings)
    long = gappy.take((gappy.lengths >= FEWEST_STEPS) & ~np.isin(gappy.starts, lines))
    if len(long):
        _follow_dynamics(values, long, seasons, settings)
    return values


def _count_missing(panel: Panel) -> Ints:
    places = np.flatnonzero(np.isnan(panel.values))
    return np.searchsorted(places, panel.ends) - np.searchsorted(places, panel.starts)


def _forecast_ends(values: Floats, panel: Panel, gaps: Ints, settings: Settings) -> None:
    model = FittedModel.fit(panel, replace(settings, horizon=int(np.median(gaps[gaps > 0]))))
    for gap in np.unique(gaps[gaps > 0]).tolist():
        histories = panel.take(gaps == gap).without_last(gap)
        forecasts, _ = model.predict(histories, gap, (), n_jobs=settings.n_jobs)
        values[histories.ends[:, None] + np.arange(gap)] = forecasts


def _follow_dynamics(
    values: Floats, panel: Panel, seasons: tuple[int, ...], settings: Settings
) -> None:
    def follow(series: int) -> None:
        steps = slice(panel.starts[series], panel.ends[series])

        def refill(row: Floats) -> Floats:
            regressors = panel.covariates[steps].T
            filled = _fill_rows(row[None], regressors[None], seasons, settings.seed)[0][0]
            return np.where(np.isnan(row), filled, row)

        missing = np.isnan(panel.values[steps])
        filled = follow_dynamics(values[steps], missing, refill, settings.seed)
        values[steps] = np.where(missing, filled.clip(lows[series], highs[series]), filled)

    lows, highs = Bounds(settings.bounds).limits(panel)
    spread_over_threads(follow, list(range(len(panel))), settings.n_jobs)


def _batches(panel: Panel) -> list[Panel]:
    """A few histories of one length at a time."""
    panel = panel.take(np.argsort(panel.lengths, kind="stable"))
    lengths, firsts, counts = np.unique(panel.lengths, return_index=True, return_counts=True)
    sizes = np.maximum(_BATCH // lengths, 1)
    return [
        panel.take(slice(start, min(start + size, end)))
        for first, end, size in zip(firsts, firsts + counts, sizes, strict=True)
        for start in range(first, end, size)
    ]


def _fill_rows(
    rows: Floats, regressors: Floats, seasons: tuple[int, ...], seed: int
) -> tuple[Floats, NDArray[np.bool_]]:
    """The fills, and which rows are straight lines."""
    n_known = np.sum(~np.isnan(rows), axis=1)
    filled, straight = _lines(rows)
    straight &= n_known > 2
    few = ~straight & (n_known < _FEWEST_KNOWN)
    varied = ~straight & ~few
    filled[few] = interpolate(rows[few])
    if varied.any():
        filled[varied] = _fill_varied(rows[varied], interpolate(regressors[varied]), seasons, seed)
    return filled, straight


def _lines(rows: Floats) -> tuple[Floats, NDArray[np.bool_]]:
    """The line through each row's outermost values, and whether it holds to rounding error."""
    known = ~np.isnan(rows)
    first = known.argmax(axis=1, keepdims=True)
    last = rows.shape[1] - 1 - known[:, ::-1].argmax(axis=1, keepdims=True)
    left, right = np.take_along_axis(rows, first, 1), np.take_along_axis(rows, last, 1)
    lines = left + ratio(right - left, last - first) * (np.arange(rows.shape[1]) - first)
    tolerance = 1e-14 * np.maximum(np.abs(left), np.abs(right))
    return lines, ~np.any(np.abs(rows - lines) > tolerance, axis=1)


def _fill_varied(rows: Floats, regressors: Floats, seasons: tuple[int, ...], seed: int) -> Floats:
    """Fill on a scale that runs from 0 to 1 and on which the spread is steady."""
    powers = steadying_powers(rows, seasons)
    rows = rows**powers
    low, high = np.nanmin(rows, axis=1, keepdims=True), np.nanmax(rows, axis=1, keepdims=True)
    scaled = ratio(rows - low, high - low)
    filled: Floats = low + (high - low) * _fill_scaled(scaled, regressors, seasons, seed)
    # A spread that shrinks with the level never carries a series through zero.
    return np.where(powers < 1, np.maximum(filled, 0.0) ** (1 / powers), filled)


def _fill_scaled(rows: Floats, regressors: Floats, seasons: tuple[int, ...], seed: int) -> Floats:
    """A season too long for the process to remember is taken out first, as a fixed profile."""
    profiles = seasonal_profiles(rows, seasons)
    fixed = sum(profile for season, profile in profiles.items() if season > LONGEST_SEASON)
    seasonal = sum(profiles.values())
    guess = interpolate(rows - seasonal) + seasonal - fixed
    short = tuple(season for season in seasons if season <= min(LONGEST_SEASON, rows.shape[1]))
    if rows.shape[1] <= _PIECE:
        return np.asarray(refine(guess, np.isnan(rows), regressors, short, seed) + fixed)
    for row, missing, its_regressors in zip(guess, np.isnan(rows), regressors, strict=True):
        row[:] = _refine_in_pieces(row, missing, its_regressors, short, seed)
    return np.asarray(guess + fixed)


def _refine_in_pieces(
    guess: Floats,
    missing: NDArray[np.bool_],
    regressors: Floats,
    seasons: tuple[int, ...],
    seed: int,
) -> Floats:
    """Refine one long series in overlapping pieces, of which each fills its middle."""
    before, after = nearest_known(~missing)
    steps = np.arange(len(guess))
    # Deep in a long gap the guess stands, so that each piece has something on both sides.
    missing = missing & (np.minimum(np.abs(steps - before), np.abs(after - steps)) < _MARGIN // 2)
    middle = _PIECE - 2 * _MARGIN
    firsts = np.unique(np.flatnonzero(missing) // middle) * middle
    refined = guess.copy()
    for batch in np.array_split(firsts, len(firsts) * _PIECE // (4 * _BATCH) + 1):
        starts = np.clip(batch - _MARGIN, 0, len(guess) - _PIECE)
        pieces = sliding_window_view(steps, _PIECE)[starts]
        filled = refine(
            guess[pieces], missing[pieces], regressors[:, pieces].transpose(1, 0, 2), seasons, seed
        )
        own = pieces // middle == batch[:, None] // middle
        refined[pieces[own]] = filled[own]
    return refined
