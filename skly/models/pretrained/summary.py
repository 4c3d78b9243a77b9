"""Summarise a history without seasons: its levels, slopes and spreads over many spans."""

import math

from skly._engine.compiling import jitable
from skly.data.arrays import Floats

SPANS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256)
_LAGS, _SMOOTHING, _RECENT = 8, (0.08, 0.2, 0.5), (4, 12, 36)
_MEANS = len(SPANS) - 2
_LINES = _MEANS // 2

N_LEVELS = _LAGS + _MEANS + _LINES + len(_SMOOTHING) + 2
N_SLOPES = _MEANS + 2
N_SPREADS = len(SPANS) + len(SPANS) // 2 + len(_SMOOTHING) + len(_RECENT)
N_SHAPES = 3


@jitable
def summarise(z: Floats, levels: Floats, slopes: Floats, spreads: Floats, shapes: Floats) -> None:
    """The first spreads are the mean absolute changes over each of `SPANS`."""
    n = len(z)
    for lag in range(_LAGS):
        levels[lag] = z[max(n - 1 - lag, 0)]
    _fit_lines(z, levels[_LAGS:], slopes)
    slopes[_MEANS] = drift = (z[n - 1] - z[0]) / max(n - 1, 1)
    _measure_changes(z, drift, spreads)
    others = spreads[len(SPANS) + len(SPANS) // 2 :]
    for i, rate in enumerate(_SMOOTHING):
        levels[_LAGS + _MEANS + _LINES + i], others[i] = _smooth(z, rate, 1.5 * spreads[0])
    for i, span in enumerate(_RECENT):
        others[len(_SMOOTHING) + i] = _mean_change(z[max(n - 1 - span, 0) :], 1, drift)

    least = most = z[0]
    tamed = rising = squares = skew = 0.0
    for t in range(1, n):
        least, most, change = min(least, z[t]), max(most, z[t]), z[t] - z[t - 1]
        tamed += min(max(change, -1.5 * spreads[0]), 1.5 * spreads[0])
        rising += int(change > 0) - int(change < 0)
        squares += change * change
        bend = change - (z[min(t + 1, n - 1)] - z[t])
        skew += bend * abs(bend)
    levels[N_LEVELS - 2], levels[N_LEVELS - 1] = least, most
    slopes[_MEANS + 1] = tamed / max(n - 1, 1)
    shapes[0] = 2 * rising / n
    shapes[1] = 2 * math.log(math.sqrt(squares / (n - 1)) / spreads[0]) if squares > 0 else 0.0
    shapes[2] = skew / squares if squares > 0 else 0.0


@jitable
def _fit_lines(z: Floats, levels: Floats, slopes: Floats) -> None:
    """The least-squares line through each span: its mean, its slope, and every other one's end."""
    total = moment = 0.0
    count = 0
    for i in range(_MEANS):
        while count < min(SPANS[i + 2], len(z)):
            count += 1
            total += z[len(z) - count]
            moment += count * z[len(z) - count]
        levels[i] = total / count
        slopes[i] = 12 * (total * (count + 1) / 2 - moment) / max(count**3 - count, 1)
        levels[_MEANS + i // 2] = levels[i] + slopes[i] * (count - 1) / 2


@jitable
def _measure_changes(z: Floats, drift: float, out: Floats) -> None:
    """With and without the drift. Past two thirds of the history they grow as a walk's would."""
    plain = corrected = 0.0
    for i, span in enumerate(SPANS):
        recent = z[max(len(z) - max(256, 3 * span), 0) :]
        if i == 0 or 3 * span <= 2 * len(z):
            plain, corrected = _mean_change(recent, span, 0.0), _mean_change(recent, span, drift)
        else:
            growth = math.sqrt(span / SPANS[i - 1])
            plain, corrected = plain * growth, corrected * growth
        out[i] = plain
        if i % 2 == 0:
            out[len(SPANS) + i // 2] = corrected


@jitable
def _mean_change(z: Floats, span: int, drift: float) -> float:
    later, total = z[span:], 0.0
    for t in range(len(later)):
        total += abs(later[t] - z[t] - span * drift)
    return total / max(len(later), 1)


@jitable
def _smooth(z: Floats, rate: float, limit: float) -> tuple[float, float]:
    """Exponential smoothing that heeds no error past `limit`: the level, and the mean error."""
    recent = z[max(len(z) - 96, 0) :]
    level, errors = recent[0], 0.0
    for t in range(1, len(recent)):
        error = recent[t] - level
        level += max(rate, 1 / (t + 1)) * min(max(error, -limit), limit)
        errors += abs(error)
    return level, errors / max(len(recent) - 1, 1)
