"""Random building blocks for the simulated series."""

import math

import numpy as np
from scipy.signal import lfilter


def between(rng, low, high):
    """Log-uniform."""
    return low * (high / low) ** rng.random()


def decayed(pulses, time):
    """Each pulse fades with this time constant, in steps."""
    return lfilter([1.0], [1.0, -math.exp(-1 / time)], pulses)


def autoregression(rng, n, time, smoothing=0.0):
    """A stationary AR(1) process of variance 1. With `smoothing` steps it has a slope too."""
    stride = max(int(min(time, smoothing or time / 50) / 3), 1)  # slow ones need fewer draws
    count, memory = n // stride + 2, math.exp(-stride / time)
    shocks = rng.standard_normal(count)
    shocks[1:] *= math.sqrt(1 - memory**2)
    values = lfilter([1.0], [1.0, -memory], shocks)
    if smoothing:
        kept = math.exp(-stride / smoothing)
        values = lfilter([1 - kept], [1.0, -kept], values, zi=[kept * values[0]])[0]
        values *= math.sqrt(1 + smoothing / time)
    if stride == 1:
        return values[:n]
    return np.interp(np.arange(n) / stride, np.arange(count), values)


def yearly(rng, n, year):
    return np.sin(2 * np.pi * (np.arange(n) / year + rng.random()))


def spells(rng, n, gap, length, spread=0.4):
    """Stretches of random heights near 1, with zero between them."""
    out = np.zeros(n)
    for start in rng.integers(-int(length), n, min(rng.poisson((n + length) / gap), 300)):
        stop = start + 1 + int(length * rng.lognormal(-0.3, 0.7))
        out[max(start, 0) : max(stop, 0)] = rng.lognormal(0, spread)
    return out


def regimes(rng, n, length):
    """A level that is drawn anew from time to time."""
    stints = np.cumsum(rng.random(n) < 1 / length)
    return rng.standard_normal(stints[-1] + 1)[stints]


def cycle_shape(rng, period):
    """One cycle with a mean of 0 and a deviation of 1: harmonics, humps, a block or a sawtooth."""
    phase, kind = (np.arange(period) / period + rng.random()) % 1, rng.random()
    if period < 10:
        shape = rng.standard_normal(period) * rng.uniform(0.1, 1)
        shape[phase < 2 / 7] += rng.normal(0, 2)
    elif kind < 0.5:
        orders = np.arange(1, min(period // 2, 8) + 1)[:, None]
        sizes = rng.standard_normal(orders.shape) / orders ** rng.uniform(0.7, 3)
        shape = (sizes * np.sin(2 * np.pi * (orders * phase + rng.random(orders.shape)))).sum(0)
    elif kind < 0.7:
        humps = rng.random((3, rng.integers(1, 4), 1))
        distance = (phase - humps[0] + 0.5) % 1 - 0.5
        shape = (humps[1] * np.exp(-((distance / (0.02 + 0.2 * humps[2])) ** 2))).sum(0)
    elif kind < 0.88:
        edge = between(rng, 0.005, 0.08)
        shape = np.tanh((rng.uniform(0.15, 0.38) - np.abs(phase - 0.5)) / edge)
        shape *= 1 + 0.3 * np.sin(2 * np.pi * (rng.integers(1, 4) * phase + rng.random()))
    else:
        peak = rng.uniform(0.1, 0.5)
        shape = np.minimum(phase / peak, (1 - phase) / (1 - peak)) ** rng.uniform(1, 2)
    return (shape - shape.mean()) / (shape.std() + 1e-9)


def repeated(shape, n, period):
    """A cycle over `n` steps. The period need not be whole."""
    return shape[(np.arange(n) % period * (len(shape) / period)).astype(int)]
