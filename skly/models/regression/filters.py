"""Two recursions along time: prewhitening, and filling in unknown covariates."""

import math

import numpy as np
from numpy.typing import NDArray

from skly._engine.compiling import compiled, jitable
from skly.data.arrays import Floats, Mask

Indices = NDArray[np.uint32]
FEWEST_CYCLES = 2.5
"""To tell a season from noise."""


def whiten(rows: Floats, known: Mask, period: int, smoothing: float) -> Floats:
    """The one-step errors of exponential smoothing with drift and a fixed season; 0 if unknown.

    `rows` is shaped (column, segment, step), and `known` (segment, step). The filter is linear, so
    it keeps a regression's coefficients, while level, trend and season can no longer pass for one.
    """
    errors = np.array(rows, np.float64, order="C")
    _whiten(errors, np.array(known, order="C"), period, smoothing)
    return errors


def fill_unknown(rows: Floats, period: int, autocorrelation: float) -> tuple[Floats, Floats]:
    """AR(1) forecasts about each row's seasonal means in place of NaN, or 0 for an empty row.

    Also returns each forecast's error as a share of the row's standard deviation.
    """
    filled, shares = np.array(rows, np.float64, order="C"), np.zeros(rows.shape)
    _fill(filled, shares, period, autocorrelation)
    return filled, shares


@compiled
def _whiten(rows: Floats, known: Mask, period: int, smoothing: float) -> None:
    length = known.shape[1]
    # Unsigned indices spare the check for negative ones.
    steps, phases, values = (
        np.empty(length, np.uint32),
        np.empty(length, np.uint32),
        np.empty(length),
    )
    counts, means, error_means = np.empty(period), np.empty(period), np.empty(period)
    for i in range(len(known)):
        n = _list_known(known[i], period, steps, phases, counts)
        first, memory = min(int(1 / smoothing), n), 1 - smoothing
        for column in range(len(rows)):
            row = rows[column, i]
            for phase in range(period):
                means[phase] = error_means[phase] = 0.0
            for k in range(n):
                values[k] = row[steps[k]]
                means[phases[k]] += values[k]
            for phase in range(period):
                means[phase] /= counts[phase]
            level = 0.0
            for k in range(first):
                level += (values[k] - means[phases[k]]) / first
            for k in range(n):
                value = values[k] - means[phases[k]]
                values[k], level = value - level, memory * level + smoothing * value
                error_means[phases[k]] += values[k]
            for phase in range(period):
                error_means[phase] /= counts[phase]
            for t in range(length):
                row[t] = 0.0
            for k in range(n):
                row[steps[k]] = values[k] - error_means[phases[k]]


@jitable
def _list_known(known: Mask, period: int, steps: Indices, phases: Indices, counts: Floats) -> int:
    """Fill in the known steps, their phases and each phase's count, or 1. Returns how many."""
    n = 0
    for t in range(len(known)):
        n += known[t]
    cycle, phase, k = period if n >= FEWEST_CYCLES * period else 1, 0, 0
    for each in range(period):
        counts[each] = 0.0
    for t in range(len(known)):
        if known[t]:
            steps[k], phases[k], k = t, phase, k + 1
            counts[phase] += 1
        phase = phase + 1 if phase + 1 < cycle else 0
    for each in range(period):
        counts[each] = max(counts[each], 1.0)
    return n


@compiled
def _fill(rows: Floats, shares: Floats, period: int, autocorrelation: float) -> None:
    for i in range(len(rows)):
        row, sums, counts = rows[i], np.zeros(period), np.zeros(period)
        total, count, phase = 0.0, 0.0, 0
        for t in range(len(row)):
            if not math.isnan(row[t]):
                sums[phase] += row[t]
                counts[phase] += 1
                total, count = total + row[t], count + 1
            phase = phase + 1 if phase + 1 < period else 0
        overall, last, kept = total / max(count, 1.0), -1, 0.0
        for phase in range(period):
            sums[phase] = sums[phase] / counts[phase] if counts[phase] >= 4 else overall
        for t in range(len(row)):
            if not math.isnan(row[t]):
                last, kept = t, 1.0
            elif last < 0:
                row[t], shares[i, t] = overall, 1.0
            else:
                kept *= autocorrelation
                row[t] = sums[t % period] + kept * (row[last] - sums[last % period])
                shares[i, t] = math.sqrt(1 - kept * kept)
