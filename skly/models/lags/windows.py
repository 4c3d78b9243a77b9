"""The one windowing routine: histories to scaled lags and targets, in one of several views."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from skly._engine.compiling import compiled, jitable
from skly.data.arrays import Floats, Ints
from skly.data.panel import Panel
from skly.models.lags.levels import standardise

Singles = NDArray[np.float32]


class View(NamedTuple):
    """How a learner sees a history. Each window is centred on its last season and scaled."""

    lookback: int
    period: int = 1
    """The main season."""
    logs: bool = False
    """Logarithms, for the windows that keep clear of zero."""
    difference: int = 0
    """Above 0, values are relative to the seasonal naive forecast of this period instead."""
    steady: bool = False
    """One centre and scale for the whole history, so that a window shows its level and size."""

    @property
    def reach(self) -> int:
        """How many values a window depends on."""
        return max(self.lookback + self.difference, 2 * self.period, 16)


class Windows(NamedTuple):
    """A value is ``base + scale * target``, or its exponential where ``logged``."""

    inputs: Singles
    """Dates and covariates, then the lags, oldest first, with zero before a history's start."""
    targets: Singles
    """NaN where missing."""
    bases: Floats
    scales: Floats
    weights: Floats
    """What an error of one scale costs."""
    logged: NDArray[np.bool_]

    @classmethod
    def blank(cls, extra: Singles, lookback: int, steps: int) -> "Windows":
        """Room for a window for each row of other inputs."""
        count = len(extra)
        inputs = np.zeros((count, extra.shape[1] + lookback), np.float32)
        inputs[:, : extra.shape[1]] = extra
        targets, bases = np.empty((count, steps), np.float32), np.empty((count, steps))
        scales, weights = np.empty((2, count))
        return cls(inputs, targets, bases, scales, weights, np.empty(count, np.bool_))


@dataclass
class Source:
    """A packed panel in a view's terms, to cut windows from."""

    view: View
    panel: Panel
    logs: Floats
    centres: Floats
    scales: Floats

    @classmethod
    def of(cls, view: View, panel: Panel) -> Self:
        centres, scales = np.zeros(len(panel)), np.ones(len(panel))
        if view.steady:
            panel = replace(panel, values=panel.values.copy())
            least = max(2 * view.period, 8)
            standardise(panel.values, panel.starts, panel.ends, least, centres, scales)
        logs = panel.values
        if view.logs:
            logs = np.log(np.where(logs > 0, logs, np.nan))
        return cls(view, panel, logs, centres, scales)

    def cut(self, series: Panel, origins: Ints, out: Windows) -> None:
        """Write the windows whose first target lies at these places of the buffer."""
        places, line = (series.starts, origins, series.ends), np.empty(self.view.reach)
        _cut(self.panel.values, self.logs, *places, self.view, line, out)

    def extend(self, origins: Ints, windows: Windows, outputs: Floats) -> Floats:
        """Turn a learner's outputs into values, and enter their medians as if observed."""
        grid = np.array(outputs, np.float64, order="C").reshape(*windows.bases.shape, -1)
        _extend(self.panel.values, self.logs, self.view.logs, origins, windows, grid)
        return grid


@compiled
def _extend(
    values: Floats, logs: Floats, keep_logs: bool, origins: Ints, windows: Windows, grid: Floats
) -> None:
    """The limits keep a recursion that runs away finite."""
    for i in range(len(origins)):
        for step in range(grid.shape[1]):
            base = windows.bases[i, step]
            for k in range(grid.shape[2]):
                move = windows.scales[i] * grid[i, step, k]
                if windows.logged[i]:
                    grid[i, step, k] = math.exp(min(base + min(max(move, -3.0), 3.0), 600.0))
                else:
                    grid[i, step, k] = min(max(base + move, -1e270), 1e270)
            values[origins[i] + step] = median = grid[i, step, grid.shape[2] // 2]
            if keep_logs:
                logs[origins[i] + step] = math.log(median) if median > 0 else math.nan


@compiled
def _cut(
    values: Floats,
    logs: Floats,
    starts: Ints,
    origins: Ints,
    ends: Ints,
    view: View,
    line: Floats,
    out: Windows,
) -> None:
    width, steps = out.inputs.shape[1], out.targets.shape[1]
    for i in range(len(origins)):
        end = origins[i]
        first = max(starts[i], end - len(line))
        out.logged[i] = view.logs and _suits_logs(values, first, end, view.period)
        source = logs if out.logged[i] else values
        size, level = _gather(source, first, end, view.period, line)
        lag = view.period if size >= 2 * view.period else 1
        change = centre = deviation = 0.0
        for t in range(size - lag):
            change += abs(line[t + lag] - line[t]) / (size - lag)
        for t in range(max(size - view.period, 0), size):
            centre += line[t] / min(size, view.period)
        magnitude = 1.0 if out.logged[i] else abs(level + centre)
        for step in range(steps):
            out.bases[i, step] = 0.0
        if 0 < view.difference < size:
            size, centre = size - view.difference, 0.0
            for step in range(steps):
                out.bases[i, step] = line[size + step % view.difference]
            for t in range(size):
                line[t] = line[t + view.difference] - line[t]
        count = min(size, view.lookback)
        for t in range(size - count, size):
            deviation += abs(line[t] - centre) / count

        # A flat stretch of a moving history must not magnify what follows it.
        scale = max(deviation, 0.02 * change)
        scale *= scale > 1e-14 * (abs(level) + out.logged[i])
        weight = _weight(scale, change, magnitude)
        if view.steady:
            centre, scale, weight = -level, 1.0, 1.0 * (size > 0)
        inverse = 1 / scale if scale > 0 else 0.0
        for lag in range(1, view.lookback + 1):
            value = line[size - lag] if lag <= count else centre
            out.inputs[i, width - lag] = _rounded((value - centre) * inverse)
        for step in range(steps):
            out.bases[i, step] += level + centre
            target = source[end + step] if end + step < ends[i] else math.nan
            out.targets[i, step] = _rounded((target - out.bases[i, step]) * inverse)
        out.scales[i], out.weights[i] = scale, _rounded(weight)


@jitable
def _suits_logs(values: Floats, first: int, end: int, period: int) -> bool:
    """Whether a stretch keeps clear of zero, and is not on its way down there."""
    lowest, total, count, recent, recent_count = math.inf, 0.0, 0, 0.0, 0
    for at in range(first, end):
        if not math.isnan(values[at]):
            lowest, total, count = min(lowest, values[at]), total + values[at], count + 1
            if at >= end - period:
                recent, recent_count = recent + values[at], recent_count + 1
    return lowest * count > 0.01 * total > 0 and recent * count > 0.4 * total * recent_count


@jitable
def _gather(source: Floats, first: int, end: int, period: int, line: Floats) -> tuple[int, float]:
    """Copy a stretch less its first known value, filling gaps from a season or a step before.

    Returns the line's length and that value.
    """
    while first < end and math.isnan(source[first]):
        first += 1
    level = source[first] if first < end else 0.0
    for t in range(end - first):
        line[t] = source[first + t] - level
        if math.isnan(line[t]):
            line[t] = line[t - period] if t >= period else line[t - 1]
    return end - first, level


@jitable
def _weight(scale: float, change: float, magnitude: float) -> float:
    """Halfway between errors in typical changes and errors in percent."""
    if not change > 0:
        return 0.0
    return min(scale / change, 20.0) * math.sqrt(min(max(change / magnitude, 0.02), 0.3))


@jitable
def _rounded(value: float) -> float:
    """Drop the last digits, where a change of unit shows: training would magnify them."""
    return float(np.rint(value * 16384.0)) / 16384.0
