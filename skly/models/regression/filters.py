"""Two recursions along time: prewhitening, and filling in unknown covariates."""

import math

import numpy as np

from skly._engine.compiling import compiled, jitable
from skly.data.arrays import Floats, Ints, Mask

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
    for i in range(len(known)):
        steps = np.flatnonzero(known[i])
        cycle = period if len(steps) >= FEWEST_CYCLES * period else 1
        phases, counts, means = (steps % cycle).astype(np.int64), np.zeros(cycle), np.zeros(cycle)
        for phase in phases:
            counts[phase] += 1
        first, values = min(int(1 / smoothing), len(steps)), np.empty(len(steps))
        for column in range(len(rows)):
            row = rows[column, i]
            for k, t in enumerate(steps):
                values[k] = row[t]
            _remove_means(values, phases, counts, means)
            level = 0.0
            for k in range(first):
                level += values[k] / first
            for k in range(len(values)):
                values[k] -= level
                level += smoothing * values[k]
            _remove_means(values, phases, counts, means)
            for k in range(len(row)):
                row[k] = 0.0
            for k, t in enumerate(steps):
                row[t] = values[k]


@jitable
def _remove_means(values: Floats, phases: Ints, counts: Floats, means: Floats) -> None:
    for phase in range(len(means)):
        means[phase] = 0.0
    for k in range(len(values)):
        means[phases[k]] += values[k]
    for phase in range(len(means)):
        means[phase] /= max(counts[phase], 1.0)
    for k in range(len(values)):
        values[k] -= means[phases[k]]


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
