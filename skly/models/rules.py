"""What a history's own values say about the forecasts that it may have."""

import math
from typing import NamedTuple

import numpy as np

from skly._engine.compiling import compiled, jitable
from skly._engine.network import read_only
from skly.data.arrays import Floats, Ints, Mask
from skly.data.panel import Panel

_SIGN_REACH, _RECENT = 10_000, 400


class Traits(NamedTuple):
    gaps: Ints
    """How many values are missing at the end."""
    floored: Mask
    """Never negative, and whole numbers or touching zero."""
    zero_shares: Floats
    """Of the recent values since the first that was not zero; 0 if many are negative."""
    intermittent: Mask
    """Often zero, and foretold neither by the step before nor by a season."""
    jumps: Floats
    """The last change, if it dwarfs all the recent ones; otherwise 0."""
    lasting: Mask
    """Whether that jump is likely to last, as in a walk."""


def describe(panel: Panel, seasons: tuple[int, ...] = ()) -> Traits:
    kinds = np.int64, np.bool_, np.float64, np.bool_, np.float64, np.bool_
    traits = Traits._make(np.zeros(len(panel), kind) for kind in kinds)
    lags = np.array((1, *seasons), np.int64)
    _describe(read_only(panel.values), np.array(panel.starts), np.array(panel.ends), lags, traits)
    return traits


@compiled
def _describe(values: Floats, starts: Ints, ends: Ints, lags: Ints, out: Traits) -> None:
    for i in range(len(starts)):
        end = ends[i]
        while end > starts[i] and math.isnan(values[end - 1]):
            end -= 1
        history = values[max(starts[i], end - _SIGN_REACH) : end]
        out.gaps[i], out.floored[i] = ends[i] - end, _is_floored(history)
        first = max(len(history) - _RECENT, 0)
        while first < len(history) and not abs(history[first]) > 0:
            first += 1
        recent = history[first:]
        out.zero_shares[i] = _zero_share(recent)
        out.intermittent[i] = out.zero_shares[i] > 0.25 and not _is_foretold(recent, lags)
        out.jumps[i] = _jump(recent)
        out.lasting[i] = out.jumps[i] != 0 and _wanders(recent[: len(recent) - 1], lags)


@jitable
def _is_floored(history: Floats) -> bool:
    whole, zero = True, False
    for value in history:
        if value < 0:
            return False
        whole &= not value > np.floor(value)
        zero |= value == 0
    return whole or zero


@jitable
def _zero_share(recent: Floats) -> float:
    """A few negative values, such as returns among sales, change nothing."""
    zeros = negatives = positives = 0
    for value in recent:
        zeros, negatives, positives = (
            zeros + (value == 0),
            negatives + (value < 0),
            positives + (value > 0),
        )
    return zeros / (zeros + negatives + positives) if 3 * negatives < positives else 0.0


@jitable
def _changes(recent: Floats, lag: int) -> tuple[float, float, float]:
    """Over `lag` steps: the mean change, the largest, and the mean size of the values compared."""
    total = largest = sizes = count = 0.0
    for t in range(lag, len(recent)):
        change = abs(recent[t] - recent[t - lag])
        if not math.isnan(change):
            total, largest, count = total + change, max(largest, change), count + 1
            sizes += (abs(recent[t]) + abs(recent[t - lag])) / 2
    return total / count, largest, sizes / count


@jitable
def _is_foretold(recent: Floats, lags: Ints) -> bool:
    """Whether values lie near those some lag before. Random zeros alone would prevent it."""
    for lag in lags:
        change, _, size = _changes(recent, lag)
        if change < 0.4 * size:
            return True
    return False


@jitable
def _jump(recent: Floats) -> float:
    if len(recent) < 14:
        return 0.0
    last = recent[len(recent) - 1] - recent[len(recent) - 2]
    return last if abs(last) > 3 * _changes(recent[: len(recent) - 1], 1)[1] > 0 else 0.0


@jitable
def _wanders(recent: Floats, lags: Ints) -> bool:
    """Whether it moves much further in six steps, and in each season, than in one."""
    bar, returns = 1.6 * _changes(recent, 1)[0], False
    for lag in lags:
        returns |= _changes(recent, lag if lag > 1 else 6)[0] < bar
    return not returns
