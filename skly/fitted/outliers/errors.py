"""One history's one-step errors: in logarithms if it can be, and free of its season and drift."""

import math

from skly._engine.compiling import jitable
from skly._engine.scalars import median_of_three
from skly.data.arrays import Floats, Ints

_FEWEST_NEGATIVE = 3  # any fewer may be slips
_CALMER = 0.6  # what a season may leave of the usual change, at most


@jitable
def transform(y: Floats, z: Floats) -> tuple[int, int, int, float, bool]:
    """Write y / unit, or log(1 + y / unit) if `y` has hardly a negative value.

    The unit is a quarter of the usual move, so zeros and small counts make no wild logarithms.
    Returns the counts of known values, moves and zeros after a move, the unit, and which it wrote.
    """
    known = negatives = moves = zeros = 0
    roots, last = 0.0, math.nan
    for t in range(len(y)):
        if not math.isnan(y[t]):
            known, negatives = known + 1, negatives + (y[t] < 0)
            if abs(y[t] - last) > 0:
                moves, roots = moves + 1, roots + math.sqrt(abs(y[t] - last))
            zeros, last = zeros + (y[t] == 0 and moves > 0), y[t]
    unit, logged = (roots / moves) * (roots / moves) / 4, negatives < _FEWEST_NEGATIVE
    for t in range(len(y)):
        z[t] = y[t] / unit if not logged else 0.0 if y[t] < 0 else math.log(1 + y[t] / unit)
    return known, moves, zeros, unit, logged


@jitable
def in_units(z: float, unit: float, logged: bool) -> float:
    return unit * (math.exp(z) - 1 if logged else z)


@jitable
def adjust(z: Floats, known: int, seasons: Ints, room: Floats, out: Floats) -> tuple[float, bool]:
    """Take out the drift, and the season if that calms `z`. Returns the usual change, and which."""
    n, period = len(z), 1
    for season in seasons:
        # A phase with a value or two would explain those away, and make the others look wild.
        is_sparse = 2 * known < n and known < 3 * season
        if season % period == 0 and n >= (2 if period == 1 else 3) * season and not is_sparse:
            period = season
    usual, calmed = usual_change(z, 1), math.inf
    if period > 1:
        _remove_season(z, period, room, out)
        calmed = usual_change(out, 1)
    is_seasonal = calmed < _CALMER * usual
    source, usual = (out, calmed) if is_seasonal else (z, usual)
    total, count, moves = 0.0, 0, 0
    for t in range(1, n):
        change = source[t] - source[t - 1]
        if not math.isnan(change):
            total += median_of_three(-3 * usual, 3 * usual, change)
            count, moves = count + 1, moves + (change != 0)
    # A few neighbours among gaps say nothing of a drift across them.
    drift = total / count if 2 * moves >= known else 0.0
    for t in range(n):
        out[t] = source[t] - t * drift
    return usual, is_seasonal


@jitable
def _remove_season(z: Floats, period: int, swings: Floats, out: Floats) -> None:
    """The season is the median, over the five nearest cycles, of the swing about a moving mean."""
    n, total, count, centre = len(z), 0.0, 0, 0
    # A gap takes a near value of its phase. A mean without that phase would pass for a swing.
    for t in range(n):
        out[t] = out[t - period] if math.isnan(z[t]) and t >= period else z[t]
    for t in range(n - period - 1, -1, -1):
        if math.isnan(out[t]):
            out[t] = out[t + period]
    for t in range(n):
        if not math.isnan(out[t]):
            total += out[t] - (out[t - period] if t >= period else 0.0)
            count += t < period
        while t >= period - 1 and centre < (n if t == n - 1 else t + 2 - (period + 1) // 2):
            swings[centre] = z[centre] - total / count
            centre += 1
    for phase in range(period):
        first, swing = phase, 0.0
        for t in range(phase, n, period):
            slides = t - first > 2 * period and first + 5 * period < n
            first += period * slides
            if slides or t == phase:
                swing = median(swings, first, min(first + 5 * period, n), period)
            out[t] = z[t] - swing


@jitable
def one_step_errors(z: Floats, out: Floats) -> None:
    """How far each value lies beyond both the last one and the median of the last three.

    So each sudden move makes one large error, and a spike's way back none.
    """
    a = b = c = median(z, 0, 3, 1)
    for t in range(len(z)):
        value, out[t] = z[t], 0.0
        if not math.isnan(value):
            out[t] = median_of_three(value - c, value - median_of_three(a, b, c), 0.0)
            a, b, c = b, c, value


@jitable
def usual_change(z: Floats, lag: int) -> float:
    """The square of the mean root of the changes' sizes, which one wild value hardly moves."""
    total, count = 0.0, 0
    for t in range(len(z) - lag):
        root = math.sqrt(abs(z[t + lag] - z[t]))
        total, count = total + (root if root >= 0 else 0.0), count + (root >= 0)
    return (total / count) * (total / count)


@jitable
def median(values: Floats, first: int, stop: int, step: int) -> float:
    """Of up to five values. An even count takes the middle one that is nearer zero."""
    a = b = c = math.inf
    count = 0
    while first < stop:
        value, first = values[first], first + step
        if not math.isnan(value):
            a, b, c = min(a, value), median_of_three(a, b, value), median_of_three(b, c, value)
            count += 1
    if count % 2:
        return c if count == 5 else b if count == 3 else a
    return median_of_three(b, c, 0.0) if count == 4 else median_of_three(a, b, 0.0)
