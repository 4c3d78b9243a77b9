"""Series from a structural model, as economies and firms give them.

A series is a trend, a level that wanders and jumps, cycles, seasons and noise, each drawn over
wide ranges in units of one step's disturbance. Some are then made multiplicative, or counts.
"""

import math

import numba
import numpy as np


@numba.njit(cache=True, nogil=True)
def structural(rng, n, periods, pace):
    """`pace` is how far a trend moves in one step. Coarser calendars have a faster one."""
    return record(rng, one_series(rng, n, periods, pace), pace)


@numba.njit
def between(rng, low, high):
    """Log-uniform."""
    return low * (high / low) ** rng.random()


@numba.njit
def one_series(rng, n, periods, pace):
    kind = rng.random()
    if kind < 0.03:
        return observe(rng, np.zeros(n), np.cumsum(rng.standard_normal(n)), np.zeros(n), pace)
    if kind < 0.05:
        return observe(rng, np.zeros(n), rng.standard_normal(n), np.zeros(n), pace)

    # The noise's share runs from none to nearly all, and is smaller on coarse calendars.
    smooth = rng.random() < 0.25
    noise_ratio = math.exp(rng.normal(-0.3 - 0.9 * math.log(max(pace, 0.1)) - 3 * smooth, 1.1))
    wander = 1 / math.hypot(1, noise_ratio)
    loudness = volatility(rng, n)
    growth = wander**0.7 * (1 + 0.8 * smooth) * trend(rng, n, pace, smooth)
    slow = wander * level(rng, loudness, pace, smooth)
    fast = wander * noise_ratio * noise(rng, loudness)
    if rng.random() < 0.35:
        slow += wander**0.7 * between(rng, 0.3, 1.5) * cycle(rng, n, pace)
    if len(periods) and rng.random() < (0.65 if pace > 0.1 else 0.85):
        size = between(rng, 0.3, 6) if pace > 0.1 else between(rng, 0.4, 30)
        swings = size * season(rng, n, periods[0], size)
        if len(periods) > 1 and rng.random() < 0.75:
            swings = with_second_season(rng, swings, periods, size)
        if rng.random() < 0.35:  # busy phases are noisy phases
            fast *= np.exp(rng.uniform(0, 0.5) * swings / size)
        fast += swings
    return observe(rng, growth, slow, fast, pace)


@numba.njit
def volatility(rng, n):
    out, change = np.ones(n), between(rng, 0.1, 0.9) / math.sqrt(n)
    if rng.random() < 0.6:
        out = np.exp(np.cumsum(rng.standard_normal(n) * change + rng.normal(-0.1, 0.3) / n))
    return out / out.mean()


@numba.njit
def shocks(rng, loudness):
    """Gaussian, with a share of large and perhaps one-sided ones."""
    out = rng.standard_normal(len(loudness))
    if rng.random() < 0.65:
        rate, size, lean = between(rng, 0.01, 0.2), between(rng, 1.8, 5), rng.normal(0, 0.6)
        for _ in range(rng.poisson(rate * len(out))):
            out[int(rng.random() * len(out))] = size * (rng.standard_normal() + lean)
    return out * loudness


@numba.njit
def trend(rng, n, pace, smooth):
    """A drift that may change at times, plus a slope that wanders about it."""
    strength = pace * between(rng, 0.6, 2.5) * (rng.random() < (0.9 if pace > 0.06 else 0.5))
    drift = strength * rng.normal(0.75, 0.7)
    memory = math.exp(-pace / between(rng, 1, 15))
    spread = pace**0.85 * between(rng, 0.15, 1.2) * (rng.random() < (0.8 if smooth else 0.35))
    stint = between(rng, 5, 45) / pace if rng.random() < 0.65 else math.inf
    fading = math.exp(-pace / between(rng, 8, 80)) if rng.random() < 0.3 else 1.0
    slopes, slope = rng.standard_normal(n), spread * rng.standard_normal()
    renewal = spread * math.sqrt(1 - memory**2)
    next_turn = stint * rng.standard_exponential()
    for t in range(n):
        if t > next_turn:
            drift = strength * rng.normal(0.5, 0.8)
            next_turn += stint * rng.standard_exponential()
        drift, slope = drift * fading, memory * slope + renewal * slopes[t]
        slopes[t] = drift + slope
    return np.cumsum(slopes)


@numba.njit
def level(rng, loudness, pace, smooth):
    """A walk, perhaps with momentum, a pull towards its mean, and jumps."""
    out, n = shocks(rng, loudness), len(loudness)
    momentum = rng.uniform(0, 0.8) if rng.random() < (0.7 if smooth else 0.2) else 0.0
    returns = rng.random() < (0.2 if smooth else 0.5 if pace > 0.06 else 0.8)
    memory = 1 - between(rng, 0.02, 0.4) if returns else 1.0
    change = position = 0.0
    for t in range(n):
        change = momentum * change + (1 - momentum**2) ** 0.5 * out[t]
        out[t] = position = memory * position + change
    if rng.random() < 0.15:
        for _ in range(1 + rng.poisson(0.7)):
            out[int(rng.random() * n) :] += rng.standard_normal() * between(rng, 3, 15)
    return out


@numba.njit
def noise(rng, loudness):
    out = shocks(rng, loudness)
    memory = rng.uniform(-0.3, 0.8) if rng.random() < 0.4 else 0.0
    for t in range(1, len(out)):
        out[t] = memory * out[t - 1] + math.sqrt(1 - memory**2) * out[t]
    return out


@numba.njit
def cycle(rng, n, pace):
    """An oscillation whose phase wanders, such as a business cycle."""
    period = max(between(rng, 3, 12) / max(pace, 0.08) * between(rng, 0.5, 1.5), 3.0)
    damping = math.exp(-1 / (period * between(rng, 0.3, 3)))
    out = rng.standard_normal(n + 30)
    first, second = 2 * damping * math.cos(2 * math.pi / period), -(damping**2)
    for t in range(2, len(out)):
        out[t] += first * out[t - 1] + second * out[t - 2]
    return out[30:] / out[30:].std() * math.sqrt(period / 4)


@numba.njit
def shape(rng, period, smoothness):
    """One cycle with a mean of 0 and a deviation of 1."""
    out = rng.standard_normal(period)
    if smoothness > 0:
        for _ in range(2):
            value = 0.0
            for t in range(-period, period):  # the first lap only warms up
                value += (out[t] - value) / (1 + smoothness)
                if t >= 0:
                    out[t] = value
    return (out - out.mean()) / out.std()


@numba.njit
def season(rng, n, period, size):
    """A profile whose shape and strength may drift."""
    smoothness = period * between(rng, 0.02, 0.3) * (rng.random() < (0.6 if period < 20 else 0.95))
    profile = shape(rng, period, smoothness)
    if rng.random() < 0.3:
        for _ in range(1 + rng.poisson(0.7)):
            profile[int(rng.random() * period)] += rng.normal(0.3, 1) * 2
        profile = (profile - profile.mean()) / profile.std()
    change = between(rng, 0.1, 0.8) / max(size, 1) ** 0.65 * (rng.random() < 0.75)
    memory = 1 - between(rng, 0.005, 0.5) if size < 6 or rng.random() < 0.4 else rng.random()
    strength, swell = 0.0, between(rng, 0.02, 0.15) / math.sqrt(period) * (rng.random() < 0.5)
    swell /= max(size / 5, 1)
    calming = 1 - between(rng, 0.02, 1) / period
    out, departure = rng.standard_normal(n), np.zeros(period)
    old, new = departure, departure
    for t in range(n):
        phase = t % period
        if phase == 0 and change > 0:
            old, new = new, memory * new + change * shape(rng, period, smoothness / 2)
        strength = calming * strength + swell * out[t]
        blend = phase / period if period >= 20 else 1.0
        out[t] = math.exp(strength) * profile[phase] + (1 - blend) * old[phase] + blend * new[phase]
    return out


@numba.njit
def with_second_season(rng, swings, periods, size):
    """Days of the week that differ in level and in shape, or a season of its own."""
    short, long, n = periods[0], periods[1], len(swings)
    share = between(rng, 0.1, 1.2)
    if long % short or rng.random() < 0.25:
        return swings + share * size * season(rng, n, long, share * size)
    days = 0.2 * rng.standard_normal(long // short)
    days[0] += rng.uniform(0.5, 1.2)
    days[1] += rng.uniform(0.5, 1.2)
    other = size * (shape(rng, short, short / 10) * rng.random() + rng.normal(-0.7, 0.7))
    flattening, offset = min(share, 0.8) * rng.random(), int(rng.random() * long)
    for t in range(n):
        day = days[(t + offset) % long // short]
        swings[t] += day * (share * other[t % short] - flattening * swings[t])
    return swings


@numba.njit
def observe(rng, growth, slow, fast, pace):
    """Give the sum a size and an origin: multiplicative, additive, in between, or counted."""
    slow = slow + growth
    total = slow + fast
    unit = min(between(rng, 0.008, 0.35), rng.uniform(1.5, 4.5) / (total.max() - total.min()))
    kind = rng.random()
    if kind < 0.2:  # growth along a line, with shocks in proportion
        total += np.log1p(2 * unit * (growth - growth.min())) / unit - growth
    if kind < 0.5:
        return np.exp(unit * (total - total[0]))
    if kind < 0.64:
        base = 1 + unit * (slow - slow.min())
        return base * np.exp(unit * fast / base.mean() ** 0.5)
    if kind < 0.88:
        return 1 + unit * (total - total.min()) - 0.8 * rng.random()
    if kind < 0.94 or pace > 0.6:
        return total + rng.normal(0, 10)
    rate = between(rng, 0.05, 30) * np.exp(unit * (total - total.mean()))
    size = between(rng, 1, 20) if rng.random() < 0.3 else 0.0
    for t in range(len(total)):
        total[t] = rng.poisson(rate[t])
        if size > 0 and total[t] > 0:
            total[t] = math.ceil(size * rng.gamma(2 * total[t], 0.5))
    return total


@numba.njit
def record(rng, values, pace):
    """Some series are revised only at times, some rest on zero, and some are coarsely rounded."""
    kind = rng.random()
    if kind < 0.01:
        chance = between(rng, 0.03, 0.4)
        for t in range(1, len(values)):
            values[t] = values[t] if rng.random() < chance else values[t - 1]
    elif kind < 0.06 and pace < 0.1:
        return np.maximum(values - values.mean() + rng.uniform(-0.3, 1) * values.std(), 0.0)
    elif kind > 0.94 and values.std() > 0:
        unit = between(rng, 0.1, 1.5) * np.abs(np.diff(values)).mean()
        return unit * np.rint(values / unit)
    return values
