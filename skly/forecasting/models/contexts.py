"""Kernels that prepare the recent past of one history: gaps filled, seasons taken out."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from skly._engine.compiling import jitable
from skly.forecasting.models.histories import Floats, Integers


class Context(NamedTuple):
    """How to read a history, and room to do it in."""

    periods: Integers
    """The seasons to take out."""
    period: int
    """The main season, or 1."""
    memory: float
    """The number of cycles over which a seasonal profile forgets."""
    line: Floats
    known: NDArray[np.bool_]
    ahead: Floats
    """What the seasons add to each coming step."""
    work: Floats
    phases: Floats

    @classmethod
    def of(
        cls, length: int, steps: int, period: int, removed: tuple[int, ...], memory: float
    ) -> Self:
        periods, known = np.array(removed, np.int64), np.empty(length, np.bool_)
        work, phases = (
            np.empty((2, length + 1)),
            np.empty((3, min(max(removed, default=1), length))),
        )
        line, ahead = np.empty(length), np.empty(steps)
        return cls(periods, int(period), float(memory), line, known, ahead, work, phases)


def logs_of(values: Floats) -> Floats:
    """The logarithm, or NaN where there is none."""
    return np.log(np.where(values > 0, values, np.nan))


@jitable
def suits_logs(values: Floats, first: int, end: int, period: int) -> bool:
    """Whether a stretch keeps clear of zero, and is not on its way down there."""
    lowest, total, count, recent, recent_count = math.inf, 0.0, 0, 0.0, 0
    for at in range(first, end):
        if not math.isnan(values[at]):
            lowest, total, count = min(lowest, values[at]), total + values[at], count + 1
            if at >= end - period:
                recent, recent_count = recent + values[at], recent_count + 1
    return lowest * count > 0.01 * total > 0 and recent * count > 0.4 * total * recent_count


@jitable
def read_context(source: Floats, first: int, end: int, context: Context) -> tuple[int, float]:
    """Fill ``context.line`` and ``context.ahead``, relative to the first known value.

    Returns the line's length and that value.
    """
    while first < end and math.isnan(source[first]):
        first += 1
    size, origin = end - first, source[first] if first < end else 0.0
    line, known, complete = context.line, context.known, True
    for t in range(size):
        line[t] = source[first + t] - origin
        known[t] = not math.isnan(line[t])
        complete &= known[t]
    if not complete:
        _fill_from_past(line, known, size, context.period)
    for step in range(len(context.ahead)):
        context.ahead[step] = 0.0
    for period in context.periods:
        if size < period + max(period // 2, 3):
            continue
        # A few cycles of a long season show its broad shape long before its single phases.
        reach = period // 12 if period >= 48 and size < 5 * period else period // 180
        while True:
            _remove_season(context, size, period, reach)
            if reach <= period // 180:
                break
            reach //= 4
    return size, origin


@jitable
def _fill_from_past(line: Floats, known: NDArray[np.bool_], size: int, period: int) -> None:
    """A missing value is the one a season earlier, plus the recent change per season."""
    change, count = 0.0, 0
    for t in range(1, size):
        if not known[t]:
            line[t] = line[t - period] + change if t >= period else line[t - 1]
        elif t >= period and known[t - period]:
            count = min(count + 1, max(2 * period, 16))
            change += (line[t] - line[t - period] - change) / count


@jitable
def _remove_season(context: Context, size: int, period: int, reach: int) -> None:
    """Subtract the phases' means, shrunk as far as noise could account for them.

    Each phase is pooled with ``reach`` neighbours on either side.
    """
    _detrend(context.line, size, period, context.work[0], context.work[1])
    if reach:
        _pool(context.work[1], size, reach, context.work[0])
    residuals, sums = context.work[1], context.phases[0]
    weights, squares = context.phases[1], context.phases[2]
    for phase in range(period):
        sums[phase] = weights[phase] = squares[phase] = 0.0
    # Phase 0 is that of the first coming step, and cycles are counted back from there.
    weight, energy = 1.0, 0.0
    for cycle in range(size - period, -period, -period):
        for phase in range(max(-cycle, 0), period):
            w = weight * context.known[cycle + phase]
            sums[phase] += w * residuals[cycle + phase]
            energy += w * residuals[cycle + phase] * residuals[cycle + phase]
            weights[phase] += w
            squares[phase] += w * w
        weight *= 1 - 1 / context.memory

    mean = signal = freedom = uncertainty = 0.0
    for phase in range(period):
        if weights[phase] > 0:
            sums[phase] /= weights[phase]
            energy -= weights[phase] * sums[phase] * sums[phase]
            freedom += weights[phase] - squares[phase] / weights[phase]
            uncertainty += squares[phase] / (weights[phase] * weights[phase])
            mean += sums[phase] / period
            signal += sums[phase] * sums[phase]
    noise = 1.3 * max(energy, 0.0) / max(freedom, 1e-9) * uncertainty
    signal -= period * mean * mean
    if not (freedom > 1 and signal > noise):
        return
    share = 1 - noise / signal
    for phase in range(period):
        sums[phase] = share * (sums[phase] - mean)
    for cycle in range(size - period, -period, -period):
        for phase in range(max(-cycle, 0), period):
            context.line[cycle + phase] -= sums[phase]
    for step in range(len(context.ahead)):
        context.ahead[step] += sums[step % period]


@jitable
def _detrend(line: Floats, size: int, period: int, sums: Floats, out: Floats) -> None:
    """Subtract a centred moving average of one period, continued straight at both ends."""
    sums[0] = 0.0
    for t in range(size):
        sums[t + 1] = sums[t] + line[t]
    half, even = period // 2, 1 - period % 2
    last = size - 1 - half
    for t in range(last + 1 - half):
        both = sums[t + period] - sums[t] + sums[t + period + even] - sums[t + even]
        out[t + half] = both / (2 * period)
    run = max(min(period, last - half), 1)
    early, late = (out[half + run] - out[half]) / run, (out[last] - out[last - run]) / run
    for k in range(1, half + 1):
        out[half - k], out[last + k] = out[half] - k * early, out[last] + k * late
    for t in range(size):
        out[t] = line[t] - out[t]


@jitable
def _pool(line: Floats, size: int, reach: int, sums: Floats) -> None:
    """Replace the line by its moving average."""
    for t in range(size):
        sums[t + 1] = sums[t] + line[t]
    for t in range(size):
        low, high = max(t - reach, 0), min(t + reach + 1, size)
        line[t] = (sums[high] - sums[low]) / (high - low)
