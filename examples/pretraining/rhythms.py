"""Series that follow the clock and the calendar: sensors, loads, traffic and sales."""

import math

import numpy as np
from processes import (
    autoregression,
    between,
    cycle_shape,
    decayed,
    regimes,
    repeated,
    spells,
    yearly,
)


def sensor(rng, n, day):
    """A measurement with `day` steps a day: weather on many time scales, over daily rhythms."""
    smooth = rng.random() < 0.45
    smoothing = day * between(rng, 0.01, 0.3) * smooth
    weather = autoregression(rng, n, day * between(rng, 0.3, 8), smoothing)
    total = weather + between(rng, 0.1, 2) * autoregression(rng, n, day * between(rng, 8, 200), day)
    if rng.random() < 0.25:
        total += between(rng, 0.5, 3) * regimes(rng, n, day * between(rng, 2, 60))
    rhythm = _rhythm(rng, n, day) * between(rng, 0.2, 25 if smooth else 10) * (rng.random() < 0.88)
    if rng.random() < 0.55:  # the time of year
        year = yearly(rng, n, 365.25 * day)
        total += between(rng, 0.5, 5) * year * rng.choice([-1, 1])
        rhythm *= np.exp(rng.uniform(0, 0.7) * year)
    if rng.random() < 0.3:  # a hot day has a higher peak, too
        rhythm *= np.exp(rng.uniform(0, 0.25) * weather)
    noise = between(rng, 0.01, 0.3) if smooth else between(rng, 0.1, 2)
    noise *= _rough(rng, n, day * between(rng, 0.003, 0.15), day)
    if rng.random() < 0.4:  # busy hours are noisy hours
        noise *= np.exp(rng.uniform(0, 0.8) * rhythm / (rhythm.std() + 1e-9))
    total += rhythm + noise
    if rng.random() < 0.25:  # outages and surges
        pulses = spells(rng, n, day * between(rng, 3, 60), day * between(rng, 0.05, 4))
        time = day * between(rng, 0.003, 0.2)
        size = rng.choice([-1, 1]) * between(rng, 0.7, 4) * total.std()
        total += size * (1 - math.exp(-1 / time)) * decayed(pulses, time)
    return _observed(rng, total, rhythm, weather, noise, day)


def sunshine(rng, n, day):
    """A clear sky's arc, which follows the year, less clouds that come for minutes or for days."""
    hours = np.cos(2 * np.pi * (np.arange(n) / day + rng.random()))
    height = hours + rng.uniform(0.05, 0.7) * yearly(rng, n, 365.25 * day)
    weather = autoregression(rng, n, day * between(rng, 0.3, 2), day * between(rng, 0.02, 0.2))
    gusts = autoregression(rng, n, day * between(rng, 0.005, 0.1))
    cover = between(rng, 1, 4) * (weather + rng.uniform(0.2, 0.9) * gusts + rng.normal(-0.1, 0.5))
    clouds = rng.uniform(0.6, 0.95) * (1 + np.tanh(cover / 2)) / 2
    return np.maximum(height, 0) ** rng.uniform(0.7, 1.5) * (1 - clouds)


def machine(rng, n, day):
    """A server's or a machine's load: a quiet level, and bursts or regimes far above its noise."""
    length = between(rng, 1, 4 * day)
    load = spells(rng, n, length * between(rng, 2, 40), length, between(rng, 0.02, 0.6))
    if rng.random() < 0.3:
        load += regimes(rng, n, day * between(rng, 1, 30)) * rng.random()
    time = between(rng, 0.1, 2)
    load = (1 - math.exp(-1 / time)) * decayed(load, time)
    noise = _rough(rng, n, between(rng, 0.1, 3), day)
    load += noise * between(rng, 0.001, 0.1) * (1 + between(rng, 0.1, 20) * np.abs(load))
    return np.abs(load + between(rng, 0.002, 2)) * (load > 0.1 if rng.random() < 0.2 else 1)


def _rhythm(rng, n, day):
    days = n // day + 2
    shape = np.tile(cycle_shape(rng, day), days)
    if rng.random() < 0.5:  # the shape drifts
        blend = rng.uniform(0.1, 0.6) * autoregression(
            rng, len(shape), day * between(rng, 1, 90), day
        )
        shape += blend * np.tile(cycle_shape(rng, day), days)
    strength = autoregression(rng, len(shape), day * between(rng, 0.5, 30), day / 2)
    shape = (shape + rng.uniform(0, 1.3)) * np.exp(between(rng, 0.02, 0.5) * strength)
    kind = rng.random()
    if kind < 0.4:  # weekends, and the odd holiday
        weekdays = rng.normal(0, between(rng, 0.02, 0.3), 7)
        weekdays[:2] += rng.uniform(0.6, 1.1, 2)
        off = weekdays[(np.arange(days) + rng.integers(7)) % 7]
        off[rng.random(days) < 0.03 * rng.random()] = 1.0
        off = rng.uniform(0.1, 1) * np.repeat(off, day)
        time = day * between(rng, 0.01, 0.15)
        off = (1 - math.exp(-1 / time)) * decayed(off, time)
        other = np.tile(cycle_shape(rng, day), days) * rng.uniform(0, 0.6) - rng.uniform(-0.3, 1.5)
        shape += off * (other - shape)
    elif kind < 0.52:  # work that builds up and clears over the week
        week = repeated(cycle_shape(rng, 7 * day), len(shape), 7 * day)
        shape = rng.random() ** 2 * shape + week
    start = rng.integers(day)
    return shape[start : start + n]


def _rough(rng, n, time, day):
    """Noise with heavy tails, and calm and rough spells."""
    shocks = rng.standard_normal(n)
    if rng.random() < 0.5:
        rare = rng.random(n) < between(rng, 0.002, 0.1)
        shocks[rare] = between(rng, 2, 8) * (shocks[rare] + rng.normal(0, 1))
    loudness = autoregression(rng, n, day * between(rng, 0.1, 20), day / 10)
    shocks *= np.exp(rng.uniform(0, 0.8) * loudness)
    noise = decayed(shocks, time) * math.sqrt(1 - math.exp(-2 / time))
    return noise + shocks * rng.random() ** 2 * (rng.random() < 0.5)


def _observed(rng, total, rhythm, weather, noise, day):
    z, kind = (total - total.mean()) / total.std(), rng.random()
    if kind < 0.42:
        return z + rng.choice([rng.normal(0, 2), between(rng, 3, 100)])
    if kind < 0.6:
        return np.exp(np.clip(z, -6, 6) * between(rng, 0.05, 1))
    if kind < 0.68:  # it saturates, as humidity does
        return np.tanh(z * rng.uniform(0.4, 1.2) + rng.normal(0.3, 0.5)) + 1
    if kind < 0.78:
        return np.maximum(z + rng.uniform(-1.5, 1.2), 0) ** rng.uniform(1, 1.5)
    if kind < 0.86 and rhythm.any():  # daylight or opening hours, dimmed by the weather
        light = np.maximum(rhythm - np.quantile(rhythm, rng.uniform(0.1, 0.6)), 0)
        dimming = weather + noise / (noise.std() + 1e-9) * rng.uniform(0.1, 1)
        return light / (1 + np.exp(np.clip(dimming * between(rng, 0.2, 1.5) - 0.5, -20, 20)))
    return counts(rng, between(rng, 0.1, 200) * np.exp(np.clip(z, -4, 4) * rng.uniform(0.2, 1.2)))


def trade(rng, n, periods):
    """Sales, visits or a daily mean, by day, week or month."""
    year = max(periods) if max(periods) >= 12 else 365.25
    noise = between(rng, 0.01, 0.4)
    wander = autoregression(rng, n, max(year * between(rng, 0.01, 3), 1))
    logs = noise * between(rng, 0.2, 3) * wander
    logs += (
        noise * between(rng, 0.1, 2) * autoregression(rng, n, year * between(rng, 0.3, 5), year / 4)
    )
    logs += np.arange(n) / year * rng.normal(0.03, 0.1) * min(noise * 10, 1) * (rng.random() < 0.6)
    if rng.random() < 0.2:
        logs += noise * between(rng, 0.5, 4) * regimes(rng, n, year * between(rng, 0.2, 3))
    if periods[0] < 12 and rng.random() < 0.75:
        week, size = (
            repeated(cycle_shape(rng, int(periods[0])), n, periods[0]),
            between(rng, 0.3, 6),
        )
        drift = 1 + rng.uniform(0, 0.2) * autoregression(rng, n, between(rng, 30, 700), 10)
        logs += min(noise * size, 0.5) * week * drift
    if rng.random() < 0.7:
        shape = cycle_shape(rng, int(year)) * min(noise * between(rng, 0.3, 6), 0.8)
        if rng.random() < 0.5:  # holidays
            dates = rng.integers(int(year), size=rng.integers(1, max(int(year**0.45), 2)))
            shape[dates] += np.clip(noise * rng.normal(0, 4, len(dates)), -1.5, 1.5)
        strength = np.exp(rng.uniform(0, 0.3) * autoregression(rng, n, year, year / 4))
        logs += strength * repeated(shape, n, year)
    if rng.random() < 0.35:  # promotions, or bad days
        pulses = spells(rng, n, between(rng, 8, 120), between(rng, 0.5, max(year / 25, 1)))
        logs += min(noise * between(rng, 1.5, 8), 1.5) * pulses * rng.choice([1, 1, -1])
    logs = np.clip(logs - logs.mean(), -5, 5)
    kind = rng.random()
    if kind < 0.4:
        return counts(rng, between(rng, 0.03, 60) * np.exp(logs))
    logs += noise * _rough(rng, n, between(rng, 0.2, 2), 7) / 1.5
    return np.exp(np.clip(logs, -7, 7)) if kind < 0.8 else 1 + logs - rng.random() ** 3


def climate(rng, n, periods):
    """A measurement by day, week or month: weather, slow swings and the time of year."""
    year = max(periods) if max(periods) >= 12 else 365.25
    day = year / 365.25
    total = autoregression(rng, n, day * between(rng, 0.7, 15))
    total += between(rng, 0.2, 3) * autoregression(rng, n, day * between(rng, 15, 500), day * 8)
    total += between(rng, 0.05, 0.8) * _rough(rng, n, 0.3, max(day * 5, 1))
    if rng.random() < 0.6:
        swing = yearly(rng, n, year)
        total *= np.exp(rng.normal(0, 0.3) * swing)
        total += between(rng, 0.3, 6) * (swing + rng.normal(0, 0.3) * yearly(rng, n, year / 2))
    if rng.random() < 0.3:
        total += between(rng, 0.5, 4) * regimes(rng, n, year * between(rng, 0.1, 2))
    for _ in range(rng.poisson(0.7)):  # repairs, floods and other excursions
        length = day * between(rng, 1, 50)
        pulses = spells(rng, n, length * between(rng, 6, 80), length)
        if rng.random() < 0.3:  # it recedes slowly
            time = length * between(rng, 0.5, 4)
            kept = math.sqrt(1 - math.exp(-1 / time))
            pulses = kept * decayed(pulses, time) / max(length, 1) ** 0.5
        total += rng.choice([-1, 1]) * between(rng, 1, 7) * total.std() * pulses
    return _observed(rng, total, np.zeros(n), None, None, day)


def counts(rng, rates):
    """Poisson, overdispersed or lumpy."""
    kind = rng.random()
    if kind < 0.4:
        shape = between(rng, 0.3, 20)
        rates = rates * rng.gamma(shape, 1 / shape, len(rates))
    values = rng.poisson(np.minimum(rates, 1e9)).astype(float)
    if kind > 0.8:
        shape = between(rng, 0.5, 5)
        values = np.ceil(between(rng, 1, 30) * rng.gamma(shape * values, 1 / shape))
    return values


def spare_part(rng, n):
    """Sparse demand whose rate wanders, and often dies away."""
    logs = between(rng, 0.05, 1.2) * autoregression(rng, n, between(rng, 3, 100))
    logs += np.linspace(0, 1, n) * rng.normal(-0.4, 1) * (rng.random() < 0.5)
    on_sale = np.arange(n) >= n * rng.uniform(-2, 1)
    return counts(rng, between(rng, 0.05, 4) * np.exp(logs)) * on_sale


def diffusion(rng, n, period):
    """Adoption or an epidemic: waves of growth that level off, perhaps as a running total."""
    t, rates = np.arange(n) / n, np.zeros(n)
    for _ in range(rng.integers(1, 4)):
        offset = (t - rng.uniform(0.2, 1.5)) / between(rng, 0.03, 0.4)
        tail = np.logaddexp(0, offset) * between(rng, 0.1, 1.2) + np.logaddexp(0, -offset) * 2
        rates += rng.lognormal() * np.exp(-tail)
    if rng.random() < 0.6:  # growth that slows like a power, and wanders on from there
        age = np.maximum(t - rng.uniform(0, 0.5), 0) / between(rng, 0.03, 0.5)
        power = age ** rng.uniform(1, 4)
        drift = autoregression(rng, n, n * between(rng, 0.2, 2), n * between(rng, 0.02, 0.2))
        rates = power / (1 + power) * np.exp(rng.uniform(0.3, 1.5) * drift)
    rates = rates / rates.max() * between(rng, 10, 1e5) + 1e-9
    rates *= np.exp(between(rng, 0.02, 0.3) * autoregression(rng, n, between(rng, 0.5, n / 4)))
    if period and rng.random() < 0.5:
        rates *= np.exp(rng.uniform(0, 0.3) * repeated(cycle_shape(rng, period), n, period))
    values = rng.poisson(rates).astype(float)
    return np.cumsum(values) if rng.random() < 0.6 else values


def textbook(rng, n, period):
    """Noise or a walk, on a line or an exponential curve, with or without a fixed season."""
    if rng.random() < 0.15:
        return counts(rng, np.full(n, between(rng, 0.1, 100)))
    shocks = rng.standard_normal(n)
    values = np.cumsum(shocks) if rng.random() < 0.4 else shocks
    kind = rng.random()
    if kind < 0.25:
        values = np.exp(values * between(rng, 0.02, 1.2) / max(values.std(), 1))
    if period and rng.random() < 0.5 and kind >= 0.25:
        values = values + between(rng, 0.5, 50) * repeated(cycle_shape(rng, period), n, period)
    if kind < 0.12:
        return values * np.exp(np.arange(n) * rng.uniform(0, min(0.2, 7 / n)))
    if kind > 0.65:
        values = values + np.arange(n) * rng.choice([-1, 1, 1]) * between(rng, 0.02, 20)
    return values if kind < 0.25 else values + np.ptp(values) * rng.normal(1, 2)
