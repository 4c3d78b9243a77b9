"""Summarise an adjusted history: its levels, slopes, quantiles and changes over many spans."""

import math

import numpy as np

from skly._engine.compiling import jitable
from skly.data.arrays import Floats
from skly.models.pretrained.slots import (
    ALLAN_SPANS,
    AT,
    LAGS,
    MEAN_SPANS,
    ORDER_STATISTICS,
    PERSISTENCE_SPANS,
    RECENT_SPANS,
    SLOPE_SPANS,
    SMOOTHING_RATES,
)

SPANS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 256, 512, 1024)
# The rows of a table with a column for each of `SPANS`: the mean absolute errors of the naive
# forecast, of that with drift and of that with the latest slope, and the shape of the first.
NAIVE, DRIFT, SLOPE, SKEW, PEAKEDNESS, ERROR_ROWS = range(6)
_ORDER_SHARES = (0.0, 0.1, 0.25, 0.5, 0.75, 0.9, 1.0)


@jitable
def accumulate(z: Floats, sums: Floats, moments: Floats) -> None:
    """Running sums of `z`, and of `z` times its age, from which any span's line follows."""
    n = len(z)
    sums[0] = moments[0] = 0.0
    for t in range(n):
        sums[t + 1] = sums[t] + z[t]
        moments[t + 1] = moments[t] + t * z[n - 1 - t]


@jitable
def mean_between(sums: Floats, first: int, stop: int) -> float:
    """The mean of a stretch, as far as it lies in the history."""
    stop = min(max(stop, 1), len(sums) - 1)
    first = min(max(first, 0), stop - 1)
    return float(sums[stop] - sums[first]) / (stop - first)


@jitable
def line_through(sums: Floats, moments: Floats, span: int) -> tuple[float, float, float]:
    """The last values' mean, their least-squares slope, and their mean age."""
    n = len(sums) - 1
    count = min(span, n)
    total, age = sums[n] - sums[n - count], (count - 1) / 2
    return total / count, 12 * (total * age - moments[count]) / max(count**3 - count, 1), age


@jitable
def sort_into(values: Floats, out: Floats) -> None:
    """An insertion sort, which is the quickest for a few dozen values."""
    for i in range(len(values)):
        value, place = values[i], i
        while place > 0 and out[place - 1] > value:
            out[place] = out[place - 1]
            place -= 1
        out[place] = value


@jitable
def describe_levels(
    adjusted: Floats, sums: Floats, moments: Floats, period: int, row: Floats, ages: Floats
) -> None:
    """`ages` gets how many steps before the end each level stands, so that a trend can carry it."""
    n = len(adjusted)
    for lag in range(LAGS):
        ages[AT.lag + lag] = min(lag, n - 1)
        row[AT.lag + lag] = adjusted[max(n - 1 - lag, 0)]
    for i, span in enumerate(MEAN_SPANS):
        row[AT.mean + i], _, ages[AT.mean + i] = line_through(sums, moments, span)
    for i, span in enumerate(SLOPE_SPANS):
        mean, slope, age = line_through(sums, moments, span)
        row[AT.slope + i] = slope
        if i % 2:
            row[AT.line_end + i // 2] = mean + slope * age
    _write_quantiles(adjusted[max(n - max(24, period), 0) :], 24, row[AT.recent_quantile :])
    _write_quantiles(adjusted[max(n - max(256, 20 * period), 0) :], 64, row[AT.overall_quantile :])


@jitable
def _write_quantiles(z: Floats, most: int, out: Floats) -> None:
    count = min(len(z), most)
    sample, ordered = np.empty(count), np.empty(count)
    for i in range(count):
        sample[i] = z[len(z) - 1 - int((i + i * 0.618 % 1 * (len(z) > most)) * len(z) / count)]
    sort_into(sample, ordered)
    for i in range(ORDER_STATISTICS):
        place = _ORDER_SHARES[i] * (count - 1)
        below = int(place)
        above = min(below + 1, count - 1)
        out[i] = ordered[below] + (place - below) * (ordered[above] - ordered[below])


@jitable
def measure_errors(z: Floats, drift: float, period: int, errors: Floats) -> None:
    """Fill in the table of errors. Past two thirds of the history they grow as a walk's would."""
    n = len(z)
    for i, span in enumerate(SPANS):
        if i and 3 * span > 2 * n:
            growth = span / SPANS[i - 1]
            errors[DRIFT, i] = errors[DRIFT, i - 1] * math.sqrt(growth)
            trend = abs(drift) * span
            errors[NAIVE, i] = max(errors[NAIVE, i - 1] * math.sqrt(growth), trend)
            errors[SKEW, i], errors[PEAKEDNESS, i] = errors[SKEW, i - 1], errors[PEAKEDNESS, i - 1]
        else:
            recent = z[max(n - max(256, 5 * span, 3 * period), 0) :]
            later = recent[span:]
            naive = beside = roots = signed = squares = 0.0
            for t in range(len(later)):
                change = later[t] - recent[t]
                miss = change - span * drift
                naive, beside, roots = (
                    naive + abs(change),
                    beside + abs(miss),
                    roots + math.sqrt(abs(miss)),
                )
                signed, squares = signed + miss * abs(miss), squares + miss * miss
            count = max(len(later), 1)
            errors[NAIVE, i], errors[DRIFT, i] = naive / count, beside / count
            errors[SKEW, i] = 2 * signed / squares if squares > 0 else 0.0
            errors[PEAKEDNESS, i] = 4 * (0.85 - roots * roots / count / beside) if beside else 0.0
        if i and 3 * span > n:
            errors[SLOPE, i] = errors[SLOPE, i - 1] * (span / SPANS[i - 1]) ** 1.5
        else:
            errors[SLOPE, i] = _slope_error(z[max(n - max(256, 5 * span, 3 * period), 0) :], span)


@jitable
def slope_span(step: int) -> int:
    """How many changes the latest slope is taken over."""
    return step // 3 + 1


@jitable
def _slope_error(z: Floats, span: int) -> float:
    back = slope_span(span)
    origins, later, total = z[back:], z[back + span :], 0.0
    for t in range(len(later)):
        total += abs(later[t] - origins[t] - (origins[t] - z[t]) * span / back)
    return total / max(len(later), 1)


@jitable
def mean_change(z: Floats, drift: float) -> float:
    total = 0.0
    for t in range(1, len(z)):
        total += abs(z[t] - z[t - 1] - drift)
    return total / max(len(z) - 1, 1)


@jitable
def median_change(z: Floats, slope: float, scratch: Floats) -> float:
    """Of the last seven changes beside a slope."""
    count = min(len(z) - 1, 7)
    for back in range(count):
        scratch[back] = abs(z[len(z) - 1 - back] - z[len(z) - 2 - back] - slope)
    sort_into(scratch[:count], scratch[count:])
    return float(scratch[count + count // 2]) if count else 0.0


@jitable
def smooth(z: Floats, rate: float, slope: float, limit: float) -> tuple[float, float]:
    """Exponential smoothing that heeds no error past `limit`: the level, and the mean error."""
    recent = z[max(len(z) - 96, 0) :]
    level, errors = recent[0], 0.0
    for t in range(1, len(recent)):
        error = recent[t] - level - slope
        level += slope + max(rate, 1 / (t + 1)) * min(max(error, -limit), limit)
        errors += abs(error)
    return level, errors / max(len(recent) - 1, 1)


@jitable
def describe_changes(
    z: Floats, sums: Floats, errors: Floats, drift: float, slope: float, row: Floats
) -> None:
    """`slope` is that of the base forecast's first step."""
    n, usual = len(z), errors[NAIVE, 0]
    for i in range(9):
        row[AT.change + i] = errors[NAIVE, max(2 * i - 1, 0)]
    for i in range(4):
        row[AT.change_beside_drift + i] = errors[DRIFT, 3 * i]
    for i, rate in enumerate(SMOOTHING_RATES):
        row[AT.smoothed + i], row[AT.smoothing_error + i] = smooth(z, rate, slope, 3 * usual)
    for i, span in enumerate(RECENT_SPANS):
        row[AT.recent_change + i] = mean_change(z[max(n - 1 - span, 0) :], slope)
    for i, span in enumerate(ALLAN_SPANS):
        block, total, count = max(min(span, n // 3), 1), 0.0, 0
        for stop in range(n, max(2 * block, n - 24 * block) - 1, -(block + 1) // 2):
            later = mean_between(sums, stop - block, stop)
            total += abs(later - mean_between(sums, stop - 2 * block, stop - block) - drift * block)
            count += 1
        row[AT.allan_deviation + i] = total / max(count, 1)
    recent, tamed = z[max(n - 256, 0) :], 0.0
    for t in range(1, len(recent)):
        tamed += min(max(recent[t] - recent[t - 1], -1.5 * usual), 1.5 * usual)
    row[AT.drift], row[AT.drift + 1] = drift, tamed / max(len(recent) - 1, 1)


@jitable
def describe_shape(values: Floats, y: Floats, adjusted: Floats, zero: float, row: Floats) -> None:
    """`values` has gaps where `y` has none. `zero` is where zero lies among them."""
    n = len(y)
    least = most = y[0]
    missing = 0.0
    for t in range(n):
        least, most = min(least, y[t]), max(most, y[t])
        missing += math.isnan(values[t])
    row[AT.extreme], row[AT.extreme + 1], row[AT.zero], row[AT.last] = least, most, zero, y[n - 1]
    row[AT.missing_share] = 3 * math.sqrt(missing / n)
    row[AT.length], row[AT.length + 1] = (math.log(n) - 4) / 1.5, 10 / (n + 2)
    for i, span in enumerate((8, 40, 512)):
        zeros = 0.0
        for t in range(max(n - span, 0), n):
            zeros += y[t] == zero
        row[AT.zero_share + i] = 2 * zeros / min(span, n)

    first = max(n - 512, 0) + 1
    rising = unchanged = topped = sizes = squares = skew = 0.0
    whole = zero == zero
    for t in range(first, n):
        rising += int(y[t] > y[t - 1]) - int(y[t] < y[t - 1])
        unchanged, topped = unchanged + (y[t] == y[t - 1]), topped + (y[t] == most)
        whole &= y[t] - zero == np.rint(y[t] - zero)
        change = adjusted[t] - adjusted[t - 1]
        bend = change - (adjusted[min(t + 1, n - 1)] - adjusted[t])
        sizes, squares, skew = (
            sizes + abs(change),
            squares + change * change,
            skew + bend * abs(bend),
        )
    count, run = max(n - first, 1), 1
    while run < n and y[n - 1 - run] == y[n - 1]:
        run += 1
    row[AT.rising_share], row[AT.unchanged_share] = 2 * rising / count, 2 * unchanged / count
    row[AT.ceiling_share] = math.log(max(topped, 1)) / 2
    row[AT.unchanged_run], row[AT.is_whole] = math.log(run) / 2, whole
    row[AT.untamed_change] = sizes / count
    if squares > 0:
        row[AT.kurtosis] = math.log(squares * count / (sizes * sizes))
        row[AT.spike_skew] = skew / squares


@jitable
def describe_persistence(adjusted: Floats, level: float, row: Floats) -> None:
    """How much of a move away from the level was still there some steps later.

    It is a regression on the moves, so the large ones decide: spikes give 0, and bursts 1.
    """
    z = adjusted[max(len(adjusted) - 1024, 0) :]
    for i, span in enumerate(PERSISTENCE_SPANS):
        kept = squares = 0.0
        after, later = z[1:], z[1 + span :]
        for t in range(len(later)):
            move = after[t] - z[t] if abs(after[t] - level) > abs(z[t] - level) else 0.0
            kept, squares = kept + move * (later[t] - z[t]), squares + move * move
        row[AT.persistence + i] = min(max(2 * kept / squares - 1, -3.0), 3.0) if squares else 0.0
