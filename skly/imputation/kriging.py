"""The mean of missing values given the known ones, under a stationary Gaussian process.

The process is written as a long autoregression. Its precision matrix Q is then banded, and the
missing values solve Q[missing, missing] x = -Q[missing, known] y.
"""

import math

import numpy as np
from numpy.typing import NDArray

from skly._engine.compiling import compiled, jitable
from skly.data.arrays import Floats, Ints


def krige(
    columns: Floats, missing: NDArray[np.bool_], autocovariance: Floats, noise: Floats
) -> tuple[Floats, Floats, Floats]:
    """Fill every column of each series at the same steps.

    `columns` is (series, column, step), `autocovariance` is (series, lag), and `noise` holds a
    standard normal value per step. Returns the filled columns F, the products F Q F' if there
    are several columns, and a draw of the error of the fill, which is zero at the known steps.
    """
    n_lags, counts = autocovariance.shape[1], missing.sum(axis=1)
    filled = np.ascontiguousarray(np.where(missing[:, None], 0.0, columns))
    pulls, errors = np.zeros(filled.shape), np.zeros(missing.shape)
    steps = np.ascontiguousarray(np.nonzero(missing)[1])
    bounds = np.concatenate([[0], np.cumsum(counts)])
    factor = np.empty((counts.max(), min(counts.max(), n_lags)))
    work = np.empty(len(noise)), np.empty((n_lags, n_lags)), factor, np.empty_like(steps)
    _krige(filled, steps, bounds, autocovariance, noise, pulls, errors, work)
    return filled, pulls @ filled.transpose(0, 2, 1), errors


@compiled
def _krige(
    columns: Floats,
    all_steps: Ints,
    bounds: Ints,
    autocovariance: Floats,
    noise: Floats,
    pulls: Floats,
    errors: Floats,
    work: tuple[Floats, Floats, Floats, Ints],
) -> None:
    x, sums, factor, first = work
    n_series, n_columns, n_steps = columns.shape
    for s in range(n_series):
        steps = all_steps[bounds[s] : bounds[s + 1]]
        _whitening_filter(autocovariance[s], x)
        _running_products(x, sums)
        _factorise(sums, steps, n_steps, factor, first)
        for i in range(len(steps)):
            _pull(sums, steps[i], columns[s], x, pulls[s])
        for c in range(n_columns):
            for i in range(len(steps)):
                rest = -pulls[s, c, steps[i]] - _dot(factor[i], x[first[i] : i])
                x[i] = rest / factor[i, i - first[i]]
            _back_substitute(factor, first, x, steps, columns[s, c])
        for i in range(len(steps)):
            x[i] = noise[steps[i]]
        _back_substitute(factor, first, x, steps, errors[s])
        for step in range(n_steps if n_columns > 1 else 0):
            _pull(sums, step, columns[s], x, pulls[s])


@jitable
def _dot(a: Floats, b: Floats) -> float:
    """The inner product over the length of `b`."""
    total = 0.0
    for i in range(len(b)):
        total += a[i] * b[i]
    return total


@jitable
def _whitening_filter(autocovariance: Floats, a: Floats) -> None:
    """Levinson's recursion, scaled so that the filter leaves noise of unit variance."""
    a[0] = 1.0
    variance = autocovariance[0]
    for order in range(1, len(autocovariance)):
        reflection = 0.0
        for k in range(order):
            reflection -= a[k] * autocovariance[order - k]
        reflection /= variance
        a[order] = 0.0
        for k in range(order // 2 + 1):
            low, high = a[k], a[order - k]
            a[k], a[order - k] = low + reflection * high, high + reflection * low
        variance *= 1.0 - reflection * reflection
    for k in range(len(autocovariance)):
        a[k] /= math.sqrt(variance)


@jitable
def _running_products(a: Floats, sums: Floats) -> None:
    """sums[k, d] is the sum of a[i] a[i + d] over i <= k."""
    for k in range(len(sums)):
        for d in range(len(sums)):
            earlier = sums[k - 1, d] if k else 0.0
            sums[k, d] = earlier + a[k] * a[k + d] if k + d < len(sums) else earlier


@jitable
def _precision(sums: Floats, early: int, late: int, n_steps: int) -> float:
    """One entry of Q, exact at both ends of the series (Gohberg and Semencul)."""
    order, d = len(sums) - 1, late - early
    head, tail = sums[min(early, order), d], sums[min(n_steps - 1 - late, order), d]
    return float(head + tail - sums[order, d])


@jitable
def _pull(sums: Floats, step: int, columns: Floats, row: Floats, pulls: Floats) -> None:
    """Multiply each column by one row of Q."""
    n_steps = columns.shape[1]
    low, high = max(step - len(sums) + 1, 0), min(step + len(sums), n_steps)
    for t in range(low, high):
        row[t - low] = _precision(sums, min(t, step), max(t, step), n_steps)
    for c in range(len(columns)):
        pulls[c, step] = _dot(row, columns[c, low:high])


@jitable
def _factorise(sums: Floats, steps: Ints, n_steps: int, factor: Floats, first: Ints) -> None:
    """Cholesky's L of Q[steps, steps]. Row i is stored from its first nonzero column, first[i]."""
    start = 0
    for i in range(len(steps)):
        while steps[i] - steps[start] >= len(sums):
            start += 1
        first[i] = start
        for j in range(start, i + 1):
            rest = _precision(sums, steps[j], steps[i], n_steps)
            rest -= _dot(factor[i], factor[j, start - first[j] : j - first[j]])
            factor[i, j - start] = math.sqrt(rest) if j == i else rest / factor[j, j - first[j]]


@jitable
def _back_substitute(factor: Floats, first: Ints, x: Floats, steps: Ints, out: Floats) -> None:
    """Solve L' out[steps] = x, using x up."""
    for i in range(len(steps) - 1, -1, -1):
        value = x[i] / factor[i, i - first[i]]
        out[steps[i]] = value
        for j in range(first[i], i):
            x[j] -= factor[i, j - first[i]] * value
