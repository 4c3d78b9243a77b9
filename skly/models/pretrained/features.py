"""One row of features for each history and future step.

The step is an input, and seasons enter by phase, so one network serves any horizon and period.
A row is in units of the history's usual change over that many steps.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skly._engine.compiling import compiled, jitable
from skly.data.arrays import Floats
from skly.models.pretrained import seasonal
from skly.models.pretrained.seasonal import N_SIZES, N_TRAITS, PROFILE
from skly.models.pretrained.summary import (
    N_LEVELS,
    N_SHAPES,
    N_SLOPES,
    N_SPREADS,
    SPANS,
    summarise,
)

# A row lies as: levels, slopes, two seasons' sizes | spreads | traits | the step's own.
_SLOPES = N_LEVELS
_SIZES = _SLOPES + N_SLOPES
_SPREADS = _SIZES + 2 * N_SIZES
_SHAPES = _SPREADS + N_SPREADS + 2
_TRAITS = _SHAPES + N_SHAPES
_FACTS = _TRAITS + 2 * N_TRAITS
_STEP = _FACTS + 6
N_FEATURES = _STEP + 6


class Description(NamedTuple):
    """Arrays by history and step. A forecast is `base + scale * output`."""

    features: NDArray[np.float32]
    base: Floats
    scale: Floats


def context_length(seasons: tuple[int, ...]) -> int:
    """How many of a history's last values the features read."""
    longest = max(seasons, default=1)
    return max(SPANS[-1], min(16 * longest, 1100), 4 * longest)


def describe(
    rows: Floats, seasons: tuple[int, ...], steps: NDArray[np.int64], logged: bool
) -> Description:
    """Describe histories, given as rows that end in a known value, at each row's own steps."""
    features = np.zeros((*steps.shape, N_FEATURES), np.float32)
    description = Description(features, np.empty(steps.shape), np.empty(steps.shape))
    periods = np.array((*seasons, 0, 0)[:2], dtype=np.int64)
    _describe(np.array(rows, order="C"), periods, np.array(steps, order="C"), logged, description)
    return description


@compiled
def _describe(
    rows: Floats,
    periods: NDArray[np.int64],
    steps: NDArray[np.int64],
    logged: bool,
    out: Description,
) -> None:
    for i in range(len(rows)):
        summary, row = np.zeros(N_FEATURES), np.zeros(N_FEATURES)
        z = _without_gaps(rows[i], max(periods[0], 1))
        n, origin = len(z), z[len(z) - 1]
        for t in range(n):
            summary[_FACTS] += 2 * (z[t] == 0 and not logged) / n
            z[t] -= origin  # running sums then lose nothing to a large offset

        tables = np.zeros((2, seasonal.ROWS, n))
        swing = 0.0
        for which, period in enumerate(periods):
            if 1 < period < n - 1:
                traits = summary[_TRAITS + which * N_TRAITS :]
                size = seasonal.remove_season(z, period, tables[which], traits)
                summary[_SHAPES - 2 + which], swing = size, swing + size
            summary[_FACTS + 1 + which] = math.log(max(period, 1)) / 2
        summarise(z, summary, summary[_SLOPES:], summary[_SPREADS:], summary[_SHAPES:])
        summary[_FACTS + 3], summary[_FACTS + 4] = math.log(n) - 4, 10 / (n + 2)
        summary[_FACTS + 5] = logged

        a, b, c = summary[0], summary[1], summary[2]
        level = max(min(a, b), min(max(a, b), c))  # a median, so that no outlier is the base
        floor = max(summary[_SPREADS] / 2, swing / 500)
        if not floor > 0:
            for j in range(steps.shape[1]):
                out.base[i, j], out.scale[i, j] = origin, 0.0
            continue
        for at in range(_SPREADS, _SHAPES):
            summary[at] = math.log(summary[at] + floor / 20)

        for j, step in enumerate(steps[i]):
            base = origin + level
            for which, period in enumerate(periods):
                if 1 < period < n - 1:
                    traits, t = summary[_TRAITS + which * N_TRAITS :], n - 1 + step
                    sizes = row[_SIZES + which * N_SIZES :]
                    seasonal.describe_phase(z, level, period, tables[which], traits, t, sizes)
                    base += tables[which, PROFILE, t % period]
            scale = max(_usual_change(summary[_SPREADS:], step), floor)
            _describe_step(step, n, periods[0], 1.0 if logged else base, scale, row[_STEP:])
            _write(summary, row, level, step, scale, out.features[i, j])
            out.base[i, j], out.scale[i, j] = base, scale


@jitable
def _without_gaps(row: Floats, period: int) -> Floats:
    """The row from its first known value on, each gap filled from a season or a step before."""
    first = 0
    while first < len(row) - 1 and math.isnan(row[first]):
        first += 1
    y = row[first:]
    for t in range(1, len(y)):
        if math.isnan(y[t]):
            y[t] = y[t - period] if t >= period else y[t - 1]
    return y


@jitable
def _usual_change(log_changes: Floats, step: int) -> float:
    """Interpolate between the spans; past the last, grow as a walk would."""
    for i in range(1, len(SPANS)):
        if step <= SPANS[i]:
            share = (step - SPANS[i - 1]) / (SPANS[i] - SPANS[i - 1])
            return math.exp((1 - share) * log_changes[i - 1] + share * log_changes[i])
    return math.exp(log_changes[len(SPANS) - 1]) * math.sqrt(step / SPANS[-1])


@jitable
def _describe_step(step: int, n: int, period: int, size: float, scale: float, out: Floats) -> None:
    out[0] = min(math.log(step), 6.0) / 2 - 1
    out[1] = 2 / step
    out[2] = min(math.sqrt(step / n), 2.0)
    out[3] = step % max(period, 1) == 0
    out[4] = 2 * size / (abs(size) + 3 * scale)  # how far zero is
    out[5] = math.log(min(max(scale / max(abs(size), scale / 3), 0.003), 3.0)) / 2 + 1


@jitable
def _write(
    summary: Floats, row: Floats, level: float, step: int, scale: float, out: NDArray[np.float32]
) -> None:
    """Put a row into the step's units, and bound it softly."""
    for at in range(_SLOPES):
        row[at] = summary[at] - level
    for at in range(_SLOPES, _SIZES):
        row[at] = summary[at] * step
    for at in range(_SPREADS):
        x = row[at] / scale
        out[at] = x / math.sqrt(1 + x * x / 25)
    log_scale = math.log(scale)
    for at in range(_SPREADS, _SHAPES):
        out[at] = 0.7 * (summary[at] - log_scale)
    for at in range(_SHAPES, _STEP):
        out[at] = summary[at]
    for at in range(_STEP, N_FEATURES):
        out[at] = row[at]
