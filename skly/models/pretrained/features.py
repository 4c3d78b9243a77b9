"""One row of features for each history and step ahead.

The step is an input, and seasons enter by phase, so one network serves any horizon and period.
Each row is measured from a base forecast (a level, the trend that the history supports, and the
seasonal profiles) in units of that forecast's usual error. So constants, lines and fixed seasons
continue exactly, whatever the network says.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skly._engine.compiling import compiled, jitable
from skly._engine.network import read_only
from skly._engine.scalars import median_of_three
from skly.data.arrays import Floats, Ints, Mask
from skly.data.panel import Panel
from skly.models.pretrained import seasonal, summary
from skly.models.pretrained.cleaning import fill_from_before, interpolate, tame
from skly.models.pretrained.slots import (
    AT,
    CYCLES,
    MOVES,
    N_FEATURES,
    SHAPES,
    SLOPE_SPANS,
    SPREADS,
    STEP_MULTIPLES,
    VALUES,
)
from skly.models.pretrained.summary import DRIFT, NAIVE, PEAKEDNESS, SKEW, SLOPE, SPANS

LINEAR_RANGE = 3.0
"""Distances in scales pass unchanged up to about this size, and as square roots beyond."""
_SCRATCH = 24
_TOWERING = 20.0  # a spike, in units of the limit that tames it
_CLEAR_GROWTH = 50.0  # the variance that a trend explains, over what it leaves
_MOST_GROWTH = 3.0  # as a logarithm


class Description(NamedTuple):
    """Arrays by history and step. A forecast is `base + scale * expanded(output)`."""

    features: NDArray[np.float32]
    base: Floats
    scale: Floats
    rests_on_zero: Mask
    """By history: whether it returns to zero, and hardly ever goes below."""


class _History(NamedTuple):
    """One history less its last value, which keeps running sums exact under a large offset."""

    values: Floats
    filled: Floats
    adjusted: Floats
    tamed: Floats
    sums: Floats
    moments: Floats
    tables: Floats


def context_length(periods: tuple[float, ...]) -> int:
    """How many of a history's last values the features read."""
    shortest, longest = min(periods, default=1), max(periods, default=1)
    weeks = min(8 * longest, 2**14) if shortest >= 24 else 0
    return int(max(512, min(16 * longest, 2048), min(32 * shortest, 8192), 5 * longest, weeks))


def describe(
    panel: Panel, periods: tuple[float, ...], steps: Ints, logged: Mask, n_more: int = 0
) -> Description:
    """Describe each history at its own row of steps, with room for more features after them."""
    features = np.zeros((*steps.shape, N_FEATURES + n_more), np.float32)
    base, scale = np.empty((2, *steps.shape))
    out = Description(features, base, scale, np.zeros(len(panel), np.bool_))
    both = np.array((*periods, 0, 0)[:2], dtype=np.float64)
    places = np.array([panel.starts, panel.ends, logged], dtype=np.int64)
    steps = np.array(steps, np.int64, order="C")
    _describe(read_only(panel.values), places, context_length(periods), both, steps, out)
    return out


def compressed(distances: Floats) -> Floats:
    return np.asarray(distances / np.sqrt(np.sqrt(1 + (distances / LINEAR_RANGE) ** 2)))


def expanded(outputs: NDArray[np.floating]) -> NDArray[np.floating]:
    """The inverse of `compressed`."""
    squares = outputs * outputs / (2 * LINEAR_RANGE**2)
    return np.asarray(outputs * np.sqrt(squares + np.sqrt(squares * squares + 1)))


@compiled
def _describe(
    buffer: Floats, places: Ints, context: int, periods: Floats, steps: Ints, out: Description
) -> None:
    for i in range(len(steps)):
        start, end, logged = places[0, i], places[1, i], places[2, i]
        while end > start + 1 and math.isnan(buffer[end - 1]):
            end -= 1
        start = max(start, end - context)
        while start < end - 1 and math.isnan(buffer[start]):
            start += 1
        n = end - start
        lines = np.empty((6, n + 1))
        history = _History(
            lines[0, :n],
            lines[1, :n],
            lines[2, :n],
            lines[3, :n],
            lines[4],
            lines[5],
            np.empty((2, seasonal.ROWS, n)),
        )
        out.rests_on_zero[i] = _rests_on_zero(buffer[start:end])
        origin = growth = 0.0
        if out.rests_on_zero[i]:  # it has no logarithms to straighten its growth
            growth = _steady_growth(buffer[start:end], periods)
        for t in range(n - 1, -1, -1):
            value = math.log(buffer[start + t]) if logged else buffer[start + t]
            value = 0.0 if out.rests_on_zero[i] and value < 0 else value
            value *= math.exp(growth * (n - 1 - t)) if growth else 1.0
            origin = value if t == n - 1 else origin
            history.values[t] = history.filled[t] = value - origin
        row = np.zeros(N_FEATURES)
        row[AT.is_logged] = logged
        for which in range(2):  # even where it is too long to show, it tells how fast time passes
            row[AT.period + which] = math.log(max(periods[which], 1.0)) / 2
        _decompose(history, periods, row)
        _describe_steps(history, periods, origin, steps[i], places[1, i] - end, row, out, i)
        for j in range(steps.shape[1] if growth else 0):
            factor = math.exp(min(growth * (steps[i, j] + places[1, i] - end), _MOST_GROWTH))
            out.base[i, j], out.scale[i, j] = factor * out.base[i, j], factor * out.scale[i, j]


@jitable
def _rests_on_zero(values: Floats) -> bool:
    """A stray negative value, such as a return or a sensor's code for a fault, changes nothing."""
    zeros = negatives = positives = 0
    for t in range(len(values)):
        zeros += values[t] == 0
        negatives, positives = negatives + (values[t] < 0), positives + (values[t] > 0)
    return zeros >= 2 and 10 * negatives <= min(zeros, positives)


@jitable
def _steady_growth(values: Floats, periods: Floats) -> float:
    """The log growth per step of all the cycles' totals, as far as they keep to one rate."""
    n = len(values)
    period = int(periods[1] if 0 < 4 * periods[1] <= n else periods[0])
    cycles = n // period if period > 1 else 0
    if cycles < 4:
        return 0.0
    total = moment = squares = 0.0
    for cycle in range(cycles):
        amount = count = 0.0
        for t in range(n - (cycles - cycle) * period, n - (cycles - cycle - 1) * period):
            if values[t] >= 0:
                amount, count = amount + values[t], count + 1
        if not amount > 0:
            return 0.0
        size = math.log(amount / count)
        total, squares = total + size, squares + size * size
        moment += (cycle - (cycles - 1) / 2) * size
    slope = 12 * moment / (cycles**3 - cycles)
    explained = slope * moment
    noise = max(squares - total * total / cycles - explained, 0.0) + 1e-4 * cycles
    return slope / period * explained**2 / (explained**2 + (_CLEAR_GROWTH * noise) ** 2)


@jitable
def _shows(period: float, n: int) -> bool:
    return 1 < period < n - 2


@jitable
def _decompose(history: _History, periods: Floats, row: Floats) -> None:
    """Take the seasons out; and again without its spikes, if those were large enough to matter."""
    values, filled, adjusted, tamed = history[:4]
    n = len(values)
    fill_from_before(filled, max(int(periods[0]), 1))
    cuts = np.zeros(n)
    for _ in range(2):
        for t in range(n):
            adjusted[t] = filled[t] - cuts[t]
        for which in range(2):
            if _shows(periods[which], n):
                seasonal.remove_season(
                    adjusted, values, periods[which], history.tables[which], row, which
                )
        for t in range(n):
            adjusted[t] += cuts[t]
        interpolate(adjusted, values)
        largest = tame(adjusted, tamed)
        if largest < 3 or not _shows(periods[0], n):
            break
        for t in range(n):
            cuts[t] = adjusted[t] - tamed[t]
            if largest > _TOWERING and cuts[t]:  # part of it has gone into the profiles
                before, after = filled[max(t - 1, 0)], filled[min(t + 1, n - 1)]
                cuts[t] = filled[t] - median_of_three(before, filled[t], after)
    summary.accumulate(tamed, history.sums, history.moments)


@jitable
def _describe_steps(
    history: _History,
    periods: Floats,
    origin: float,
    steps: Ints,
    gap: int,
    row: Floats,
    out: Description,
    i: int,
) -> None:
    values, filled, adjusted, z, sums, moments, tables = history
    n, period, logged = len(z), int(periods[0]), row[AT.is_logged] > 0
    ages, errors = np.zeros(VALUES), np.empty((summary.ERROR_ROWS, len(SPANS)))
    ratios, scratch = np.ones((2, 2)), np.empty(_SCRATCH)
    # Zero is infinitely far in logarithms.
    zero = -1e3 if logged else -origin

    drift = _drift(z, sums, period)
    summary.measure_errors(z, drift, period, errors)
    first_slope, first_error = _trend(z, drift, errors[:, 0], 1)
    lately = summary.median_change(adjusted, first_slope, scratch)
    floor = max(first_error / 2, lately / 2, summary.mean_change(z, drift) / 20)
    level = _level(z, errors, first_slope, 4 * floor)
    summary.describe_levels(adjusted, sums, moments, period, row, ages)
    summary.describe_persistence(adjusted, row[AT.overall_quantile + 3], row)
    summary.describe_changes(z, sums, errors, drift, first_slope, row)
    summary.describe_shape(values, filled, adjusted, zero, row)
    for which in range(2):
        if _shows(periods[which], n):
            table, offset = tables[which], 0.0 if logged else origin
            seasonal.summarise_season(filled, sums, periods[which], table, row, which)
            ratios[which, 0], ratios[which, 1] = seasonal.growth_ratios(
                filled, table, periods[which], offset
            )
            ratios[which, 0] = 1.0 if logged else ratios[which, 0]
            seasonal.mark_closed(values, zero, periods[which], table)
            ages[AT.cycle_mean + which] = (int(periods[which]) - 1) / 2
    size = abs(origin) + row[AT.extreme + 1] - row[AT.extreme]
    is_exact = not floor > 1e-13 * size
    fixed, here = row.copy(), np.empty(summary.ERROR_ROWS)
    for at in range(SPREADS, SHAPES):
        fixed[at] = math.log(row[at] + floor / 20) if not is_exact else 0.0

    for j in range(len(steps)):
        step = steps[j] + gap
        for at in range(N_FEATURES):
            row[at] = fixed[at]
        _errors_at(errors, step, here)
        slope, scale = _trend(z, drift, here, step)
        base, is_closed = level + slope * step, False
        for which in range(2):
            if _shows(periods[which], n):
                base += seasonal.describe_phase(
                    values,
                    filled,
                    sums,
                    periods[which],
                    tables[which],
                    ratios[which],
                    -zero,
                    step,
                    slope,
                    scratch,
                    row,
                    which,
                )
                scale = max(scale, row[AT.phase_spread + which] / 2)
                row[AT.phase_spread + which] = math.log(row[AT.phase_spread + which] + floor / 20)
                phase = seasonal.phase_of(step, periods[which])
                is_closed |= tables[which, seasonal.CLOSED, phase] > 0
        if is_closed:
            out.base[i, j] = out.scale[i, j] = 0.0
            continue
        out.base[i, j], out.scale[i, j] = origin + base, 0.0 if is_exact else max(scale, floor)
        if is_exact:
            continue
        _describe_step(history, errors, here, step, period, floor / 20, slope, row, ages)
        _centre(row, ages, level, slope, step, base, periods, n)
        _write(row, out.scale[i, j], 1.0 if logged else origin + base, out.features[i, j])


@jitable
def _drift(z: Floats, sums: Floats, period: int) -> float:
    """The mean change over the values that the errors are measured on, between short means."""
    n = len(z)
    count = min(n, max(256, 8 * period))
    block = count // 40 + 1
    first = summary.mean_between(sums, n - count, n - count + block)
    return (summary.mean_between(sums, n - block, n) - first) / max(count - block, 1)


@jitable
def _level(z: Floats, errors: Floats, slope: float, room: float) -> float:
    """Smoothed the more, the less the history wanders; but near its last three values."""
    n = len(z)
    rate = min(max(errors[DRIFT, 3] / (errors[DRIFT, 0] + 1e-300) - 0.85, 0.15), 1.0)
    a, b, c = z[n - 1], z[max(n - 2, 0)] + slope, z[max(n - 3, 0)] + 2 * slope
    median = median_of_three(a, b, c)
    level = summary.smooth(z, rate, slope, math.inf)[0]
    return float(min(max(level, min(median, a) - room), max(median, a) + room))


@jitable
def _errors_at(errors: Floats, step: float, out: Floats) -> None:
    """Interpolate between the spans; past the last, grow as a walk would."""
    i = 1
    while i < len(SPANS) - 1 and step > SPANS[i]:
        i += 1
    share = min(max((step - SPANS[i - 1]) / (SPANS[i] - SPANS[i - 1]), 0.0), 1.0)
    growth = math.sqrt(max(step / SPANS[-1], 1.0))
    for kind in range(len(out)):
        value = errors[kind, i - 1] + share * (errors[kind, i] - errors[kind, i - 1])
        out[kind] = value * growth if kind < SKEW else value


@jitable
def _trend(z: Floats, drift: float, errors: Floats, step: int) -> tuple[float, float]:
    """Weigh no trend, the drift and the latest slope by their past errors: a slope, its error."""
    n, naive = len(z), errors[NAIVE]
    if n < 6 or not naive > 0:  # so few values line up by chance
        return 0.0, naive
    # The drift was fitted to the very changes that judge it.
    with_drift = errors[DRIFT] * math.sqrt(1 + (4 + 3 * step) / n) / naive + 1e-30
    with_slope = errors[SLOPE] * math.sqrt(1 + 8 / n) / naive + 1e-30
    a, b = 0.3 / with_drift**4, 0.1 / with_slope**4
    a, b = a * max(1 - with_drift, 0.0), b * max(1 - with_slope, 0.0)
    back = min(summary.slope_span(step), n - 1)
    latest = (z[n - 1] - z[n - 1 - back]) / back
    error = naive * (1 + a * with_drift + b * with_slope) / (1 + a + b)
    return (a * drift + b * latest) / (1 + a + b), error


@jitable
def _describe_step(
    history: _History,
    errors: Floats,
    here: Floats,
    step: int,
    period: int,
    least: float,
    slope: float,
    row: Floats,
    ages: Floats,
) -> None:
    n = len(history.tamed)
    row[AT.step] = min(math.log(step), 7.0) / 2 - 1
    row[AT.step + 1] = 2 / step
    row[AT.step + 2] = min(math.sqrt(step / n), 2.0)
    row[AT.step + 3] = step % max(period, 1) == 0
    row[AT.step_skew], row[AT.step_peakedness] = here[SKEW], here[PEAKEDNESS]
    for kind in range(3):
        row[AT.step_error + kind] = math.log(here[kind] + least)
    for place, multiple in enumerate((0.3, 3.0)):
        _errors_at(errors, multiple * step, here)
        row[AT.step_change + place] = math.log(here[NAIVE] + least)
    for place, multiple in enumerate(STEP_MULTIPLES):
        span = int(multiple * step) + 1 + place
        mean, own, age = summary.line_through(history.sums, history.moments, span + 1)
        row[AT.step_mean + place], ages[AT.step_mean + place] = mean, age
        row[AT.step_slope + place] = (own - slope) * step


@jitable
def _centre(
    row: Floats,
    ages: Floats,
    level: float,
    slope: float,
    step: int,
    base: float,
    periods: Floats,
    n: int,
) -> None:
    """Measure levels, values and slopes from the base forecast."""
    for at in range(VALUES):
        row[at] += slope * ages[at] - level
    for at in range(VALUES, MOVES):
        row[at] -= base
    row[AT.base_trend] = slope * step
    for at in range(AT.drift, AT.drift + 2):
        row[at] = (row[at] - slope) * step
    for place, span in enumerate(SLOPE_SPANS):  # a short span's slope says little of a far step
        row[AT.slope + place] = (row[AT.slope + place] - slope) * step / (1 + step / (4 * span))
    for which in range(2):
        if not _shows(periods[which], n):
            row[AT.cycle_mean + which] = row[AT.same_phase_level + which] = 0.0
            row[AT.seasonal_naive_grown + which] = 0.0
            for place in range(CYCLES):
                row[AT.seasonal_naive + CYCLES * which + place] = 0.0
            for place in range(5):
                row[AT.phase_quantile + 5 * which + place] = 0.0
                row[AT.phase_climate + 5 * which + place] = 0.0


@jitable
def _write(row: Floats, scale: float, size: float, out: NDArray[np.float32]) -> None:
    """Put a row into the step's units. `size` is that of the base forecast."""
    for at in range(SPREADS):
        x = np.float32(min(max(row[at] / scale, -100.0), 100.0))
        squared = x * x * np.float32(LINEAR_RANGE**-2)
        out[at] = x / np.sqrt(np.sqrt(np.float32(1) + squared))
    # Zero matters only while it is near.
    out[AT.zero] = min(max(out[AT.zero], -5.0), 5.0)
    log_scale = math.log(scale)
    for at in range(SPREADS, SHAPES):
        out[at] = 0.7 * min(max(row[at] - log_scale, -6.0), 6.0)
    for at in range(SHAPES, N_FEATURES):
        out[at] = row[at]
    out[AT.relative_scale] = math.log(min(max(scale / max(abs(size), scale / 3), 0.003), 3)) / 2 + 1
