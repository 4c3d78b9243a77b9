"""Bounded views of a panel's histories."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from skly.data.arrays import Floats
from skly.data.panel import Panel

_LARGEST_EXPONENT = 300  # of 2


def tails(panel: Panel, length: int) -> Floats:
    """The last values of each history as a row, with NaN before its start."""
    return gather_tails(panel.values, panel, length)


def gather_tails(source: Floats, panel: Panel, length: int) -> Floats:
    """Like `tails`, from any array that has a row for each of the panel's values."""
    positions = panel.ends[:, None] + np.arange(-length, 0)
    rows = source.take(positions, axis=0, mode="clip")
    rows[positions < panel.starts[:, None]] = np.nan
    return rows


def packed(panel: Panel, length: int, room: int = 0) -> Panel:
    """A copy of each history's last values, end to end, each followed by ``room`` unknown ones."""
    lengths = np.minimum(panel.lengths, length)
    starts = np.cumsum(lengths + room) - lengths - room
    shifts = np.repeat(panel.ends - lengths - starts, lengths + room)
    positions = np.arange(len(shifts)) + shifts
    values = panel.values.take(positions, mode="clip")
    values[(starts + lengths)[:, None] + np.arange(room)] = np.nan
    covariates = np.empty((len(values), 0))
    if panel.covariates.shape[1]:
        covariates = panel.covariates.take(positions, axis=0, mode="clip")
    dates = panel.dates
    if dates is not None:
        dates = dates._replace(shifts=dates.shifts + panel.ends - lengths - starts)
    ends = starts + lengths
    return replace(
        panel, values=values, starts=starts, ends=ends, covariates=covariates, dates=dates
    )


def with_moderate_sizes(panel: Panel, horizon: int) -> tuple[Panel, Floats]:
    """Rescale the histories whose squares would overflow or vanish. Also returns their units."""
    exponents = np.frexp(np.fmax.reduce(np.abs(tails(panel, 8)), axis=1))[1]
    units = np.ldexp(1.0, np.where(np.abs(exponents) > _LARGEST_EXPONENT, exponents - 1, 0))
    if (units == 1).all():
        return panel, units
    panel = packed(panel, int(panel.lengths.max()), room=horizon if panel.columns else 0)
    sizes = np.diff(panel.starts, append=len(panel.values))
    return replace(panel, values=panel.values / np.repeat(units, sizes)), units


def spread_sample(panel: Panel, size: int) -> Panel:
    """At most ``size`` histories, taken evenly from the panel."""
    if len(panel) <= size:
        return panel
    return panel.take(np.linspace(0, len(panel) - 1, size).astype(np.int64))


def known_mean(rows: Floats) -> Floats:
    """The mean of the known values along the second axis, or zero where there are none."""
    known = ~np.isnan(rows)
    return ratio(np.where(known, rows, 0.0).sum(axis=1), known.sum(axis=1))


def fit_lines(rows: Floats) -> tuple[Floats, Floats, Floats]:
    """Each row's least-squares line: its value at the last place, its slope, and the residuals."""
    time = np.where(np.isnan(rows), np.nan, np.arange(1 - rows.shape[1], 1))
    middle, mean = known_mean(time), known_mean(rows)
    time, rows = time - middle[:, None], rows - mean[:, None]
    slopes = ratio(known_mean(time * rows), known_mean(time**2))
    return mean - slopes * middle, slopes, rows - slopes[:, None] * time


def ratio(top: Floats, bottom: NDArray[np.number]) -> Floats:
    """Divide, with zero where the divisor is not positive."""
    return top / np.where(bottom > 0, bottom, np.inf)
