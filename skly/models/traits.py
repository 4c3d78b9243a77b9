"""A few plain facts about each history's recent values."""

import math
from typing import NamedTuple

import numpy as np

from skly._engine.compiling import compiled, jitable
from skly._engine.network import read_only
from skly.data.arrays import Floats, Ints, Mask
from skly.data.panel import Panel

_RECENT = 400
_ROUNDING = 1e-12


class Traits(NamedTuple):
    gaps: Ints
    """How many values are missing at the end."""
    counts: Ints
    moves: Ints
    """How many recent values are known, and how many of them differ from the one before."""
    zero_shares: Floats
    """Of the recent values since the first that was not zero; 0 if many are negative."""
    foretold: Mask
    """Often zero, but close to what the last step or a season foretells, as with closed hours."""
    intermittent: Mask
    """Often zero (Syntetos and Boylan, 2005), neither foretold nor in bursts."""


def traits_of(panel: Panel) -> Traits:
    kinds = np.int64, np.int64, np.int64, np.float64, np.bool_, np.bool_
    traits = Traits._make(np.zeros(len(panel), kind) for kind in kinds)
    lags = np.array((1, *panel.seasons), np.int64)
    _measure(read_only(panel.values), np.array(panel.starts), np.array(panel.ends), lags, traits)
    return traits


def trailing_gaps(panel: Panel) -> Ints:
    """How many values are missing at each history's end."""
    gaps, open_ended = np.zeros(len(panel), np.int64), np.isnan(panel.values[panel.ends - 1])
    if open_ended.any():
        gaps[open_ended] = traits_of(panel.take(open_ended)).gaps
    return gaps


@compiled
def _measure(values: Floats, starts: Ints, ends: Ints, lags: Ints, out: Traits) -> None:
    for i in range(len(starts)):
        end = ends[i]
        while end > starts[i] and math.isnan(values[end - 1]):
            end -= 1
        first, before = max(starts[i], end - _RECENT), math.nan
        for value in values[first:end]:
            if not math.isnan(value):
                out.counts[i] += 1
                out.moves[i] += abs(value - before) > _ROUNDING * abs(value)
                before = value
        while first < end and not abs(values[first]) > 0:
            first += 1
        recent = values[first:end]
        out.gaps[i], out.zero_shares[i] = ends[i] - end, _zero_share(recent)
        if out.zero_shares[i] > 0.25:
            for lag in lags:
                out.foretold[i] |= _is_foretold(recent, lag)
            out.intermittent[i] = not out.foretold[i] and not _comes_in_bursts(recent)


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
def _is_foretold(recent: Floats, lag: int) -> bool:
    """Whether values lie near those `lag` steps before, but for a steady growth."""
    later = earlier = changes = 0.0
    for t in range(lag, len(recent)):
        if not math.isnan(recent[t] - recent[t - lag]):
            later, earlier = later + abs(recent[t]), earlier + abs(recent[t - lag])
    for t in range(lag, len(recent)):
        change = abs(recent[t] - recent[t - lag] * (later / earlier))
        changes += 0.0 if math.isnan(change) else change
    return earlier > 0 and changes < 0.4 * later


@jitable
def _comes_in_bursts(recent: Floats) -> bool:
    """Whether it switches between zero and other values far less often than by chance."""
    pairs = zeros = switches = 0.0
    for t in range(1, len(recent)):
        if not math.isnan(recent[t] - recent[t - 1]):
            pairs, zeros = pairs + 1, zeros + (recent[t] == 0)
            switches += (recent[t] == 0) != (recent[t - 1] == 0)
    return switches + 2 < 0.4 * 2 * zeros * (1 - zeros / pairs)
