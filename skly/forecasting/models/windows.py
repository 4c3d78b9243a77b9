"""The one windowing routine: histories to scaled lags and targets, in one of several views."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skly._engine.compiling import compiled, jitable
from skly.forecasting.models.contexts import Context, logs_of, read_context, suits_logs
from skly.forecasting.models.histories import Floats, Integers, history_means, per_value
from skly.forecasting.panel import Panel

Singles = NDArray[np.float32]


@dataclass(frozen=True)
class View:
    """How a learner sees a history. Each window is centred on its last season and scaled."""

    lookback: int
    period: int = 1
    """The main season."""
    logs: bool = False
    """Logarithms, for the windows that keep clear of zero."""
    removed: tuple[int, ...] = ()
    """Seasons whose shrunken profile is taken out."""
    memory: float = 8.0
    """The number of cycles over which that profile forgets."""
    difference: int = 0
    """Above 0, values are relative to the seasonal naive forecast of this period."""
    steady: bool = False
    """One centre and scale for the whole history, so that a window shows its level and size."""
    fading: bool = False
    """Older lags are made smaller, so that a network needs more evidence to lean on them."""

    @property
    def reach(self) -> int:
        """How many values a window depends on."""
        cycles = int(2 * self.memory)
        profiles = [min(cycles * period, max(4 * period, 1024)) for period in self.removed]
        return max(self.lookback + self.difference, 2 * self.period, 16, *profiles)


class Windows(NamedTuple):
    """A value is ``base + scale * target``, or its exponential where ``logged``."""

    inputs: Singles
    """Free columns, then the lags, oldest first, with zero before a history's start."""
    targets: Singles
    """NaN where missing."""
    bases: Floats
    scales: Floats
    weights: Floats
    """What an error of one scale costs."""
    shares: Floats
    """The share of the lags that the history fills."""
    logged: NDArray[np.bool_]


@dataclass
class Source:
    """A packed panel in a view's terms, to cut windows from."""

    view: View
    panel: Panel
    logs: Floats
    centres: Floats
    scales: Floats

    @classmethod
    def of(cls, view: View, panel: Panel) -> "Source":
        centres, scales = np.zeros(len(panel)), np.ones(len(panel))
        if view.steady:
            centres = history_means(panel, panel.values)
            centred = panel.values - per_value(panel, centres)
            scales = history_means(panel, np.abs(centred))
            scales[scales == 0] = 1.0
            panel = replace(panel, values=centred / per_value(panel, scales))
        logs = logs_of(panel.values) if view.logs else panel.values
        return cls(view, panel, logs, centres, scales)

    def cut(self, series: Integers, origins: Integers, steps: int, free: int) -> Windows:
        """The windows whose first target lies at these places of the buffer."""
        view, count = self.view, len(origins)
        windows = Windows(
            np.zeros((count, free + view.lookback), np.float32),
            np.empty((count, steps), np.float32),
            np.empty((count, steps)),
            np.empty(count),
            np.empty(count),
            np.empty(count),
            np.empty(count, np.bool_),
        )
        context = Context.of(view.reach, steps, view.period, view.removed, view.memory)
        shape = _Shape(
            int(view.lookback), int(view.difference), view.logs, view.steady, view.fading
        )
        places = self.panel.starts[series], origins, self.panel.ends[series]
        _cut(self.panel.values, self.logs, *places, shape, context, windows)
        return windows

    def write(self, places: Integers, values: Floats) -> None:
        """Enter forecasts as if they had been observed."""
        self.panel.values[places] = values
        if self.view.logs:
            self.logs[places] = logs_of(values)


class _Shape(NamedTuple):
    lookback: int
    difference: int
    logs: bool
    steady: bool
    fading: bool


@compiled
def _cut(
    values: Floats,
    logs: Floats,
    starts: Integers,
    origins: Integers,
    ends: Integers,
    shape: _Shape,
    context: Context,
    out: Windows,
) -> None:
    line, width = context.line, out.inputs.shape[1]
    for i in range(len(origins)):
        end = origins[i]
        first = max(starts[i], end - len(line))
        out.logged[i] = shape.logs and suits_logs(values, first, end, context.period)
        source = logs if out.logged[i] else values
        size, level = read_context(source, first, end, context)
        change = _typical_change(line, size, context.period if size >= 2 * context.period else 1)
        centre = _mean(line, max(size - context.period, 0), size)
        magnitude = 1.0 if out.logged[i] else abs(level + centre)
        if 0 < shape.difference < size:
            size, centre = _difference(context, size, shape.difference), 0.0
        count = min(size, shape.lookback)
        deviation = 0.0
        for t in range(size - count, size):
            deviation += abs(line[t] - centre)
        # A flat stretch of a moving history must not magnify what follows it.
        scale = max(deviation / max(count, 1), 0.02 * change)
        if not scale > 1e-14 * (abs(level) + out.logged[i]):
            scale = 0.0
        weight = _weight(scale, change, magnitude)
        if shape.steady:
            centre, scale, weight = -level, 1.0, 1.0 * (size > 0)
        inverse = 1 / scale if scale > 0 else 0.0
        fade = 0.5 * shape.fading / shape.lookback
        for k in range(count):
            lag = (line[size - count + k] - centre) * inverse
            share = 1 - fade * (count - 1 - k)
            out.inputs[i, width - count + k] = _rounded(lag * share * share)
        for step in range(len(context.ahead)):
            out.bases[i, step] = base = level + centre + context.ahead[step]
            target = source[end + step] if end + step < ends[i] else math.nan
            out.targets[i, step] = _rounded((target - base) * inverse)
        out.scales[i], out.weights[i] = scale, _rounded(weight)
        out.shares[i] = count / shape.lookback


@jitable
def _mean(line: Floats, first: int, end: int) -> float:
    total = 0.0
    for t in range(first, end):
        total += line[t]
    return total / max(end - first, 1)


@jitable
def _typical_change(line: Floats, size: int, lag: int) -> float:
    total = 0.0
    for t in range(size - lag):
        total += abs(line[t + lag] - line[t])
    return total / max(size - lag, 1)


@jitable
def _weight(scale: float, change: float, level: float) -> float:
    """Halfway between errors in typical changes and errors in percent."""
    if not change > 0:
        return 0.0
    return min(scale / change, 20.0) * math.sqrt(min(max(change / level, 0.02), 0.3))


@jitable
def _difference(context: Context, size: int, period: int) -> int:
    """Make the line its changes over one period, and its last period the base of what comes."""
    line = context.line
    for step in range(len(context.ahead)):
        context.ahead[step] += line[size - period + step % period]
    for t in range(size - period):
        line[t] = line[t + period] - line[t]
    return size - period


@jitable
def _rounded(value: float) -> float:
    """Drop the last digits, where a change of unit shows: training would magnify them."""
    return float(np.rint(value * 16384.0)) / 16384.0
