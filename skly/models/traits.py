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
    intermittent: Mask
    """Often zero (Syntetos and Boylan, 2005), and not foretold by the last step or a season."""


def traits_of(panel: Panel) -> Traits:
    kinds = np.int64, np.int64, np.int64, np.float64, np.bool_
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
        out.intermittent[i] = out.zero_shares[i] > 0.25 and not _is_foretold(recent, lags)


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
def _is_foretold(recent: Floats, lags: Ints) -> bool:
    """Whether values lie near those some lag before, or the zeros come in runs."""
    for lag in lags:
        changes = sizes = pairs = zeros = switches = 0.0
        for t in range(lag, len(recent)):
            now, then = recent[t], recent[t - lag]
            if not math.isnan(now - then):
                changes, sizes = changes + abs(now - then), sizes + (abs(now) + abs(then)) / 2
                pairs, zeros = pairs + 1, zeros + (now == 0)
                switches += (now == 0) != (then == 0)
        by_chance = 2 * zeros * (1 - zeros / pairs)
        if changes < 0.4 * sizes or (lag == 1 and switches < 0.4 * by_chance - 2):
            return True
    return False
