"""What happens to real histories: shocks, launches, closures, limits, slips and blanks."""

import numpy as np
from processes import between, repeated, spells


def disturb(rng, y, periods, end):
    """Events that are real, so they may touch the future too, which begins at `end`.

    Half of them fall where they are hardest to read: just before the end, or a season before it.
    """
    n, kind, period = len(y), rng.random(), int(min(periods, default=0))
    at, is_amount = rng.integers(n), y.min() >= 0
    if rng.random() < 0.5:
        at = end - int(between(rng, 1, end))
    if kind < 0.05:  # a lockdown, an outage or a rush, which passes
        if end > max(periods, default=n) and rng.random() < 0.4:
            at = end - int(max(periods) * (1 - 0.4 * rng.random()))
        length = max(int(between(rng, 0.005, 0.15) * n), 1)
        depth = np.zeros(n + length * 4)
        depth[at : at + length] = 1
        if rng.random() < 0.4:
            depth[at + length : at + length * 4] = np.linspace(1, 0, length * 3) ** 2
        factor = rng.choice([0, rng.uniform(0, 0.7), rng.uniform(0, 0.7), rng.uniform(1.4, 3)])
        return y * (1 + (factor - 1) * depth[:n])
    if kind > 0.975 and is_amount:  # a customer won or lost
        return y * between(rng, 0.25, 3) ** (np.arange(n) >= at)
    if kind < 0.07:  # a new level
        step = np.abs(np.diff(y)).mean() * between(rng, 4, 30) * rng.choice([-1, 1])
        shifted = y + step * (np.arange(n) >= at)
        return np.maximum(shifted, 0) if is_amount else shifted
    if kind < 0.085 and is_amount:  # a launch
        ramp = np.clip((np.arange(n) - at + 1) / between(rng, 0.5, max(n / 8, 1)), 0, 1)
        return y * np.where(ramp > 0, ramp, rng.random(n) < 0.003 * rng.integers(2))
    if kind < 0.095 and is_amount:  # the end of a product
        return y * (np.arange(n) < at)
    if kind < 0.12 and is_amount and period:  # closed days, or a closed season
        phase = (np.arange(period) + rng.integers(period)) % period
        shut = rng.integers(1, max(int(0.7 * period), 2)) if period > 7 else rng.integers(1, 3)
        opening = np.sin(np.pi * np.maximum(phase - shut + 1, 0) / (period - shut + 1))
        opening = opening ** rng.uniform(0.3, 2) if rng.random() < 0.6 else phase >= shut
        growth = np.exp(np.arange(n) * min(0.8 / period, 5 / n) * rng.random() * rng.integers(2))
        return y * repeated(opening, n, period) * growth
    if kind < 0.13:  # a ceiling
        return np.minimum(y, np.quantile(y, rng.uniform(0.5, 0.95)))
    if kind < 0.14:  # a price that seldom moves
        moves = rng.random(n) < between(rng, 0.01, 0.3)
        return y[np.maximum.accumulate(np.arange(n) * moves)]
    if kind < 0.2 and period >= 24:  # a sensor that sticks, now and then
        stuck = spells(rng, n, n * between(rng, 0.1, 2), n * between(rng, 0.003, 0.1)) > 0
        return y[np.maximum.accumulate(np.arange(n) * ~stuck)]
    return y


def misrecord(rng, history):
    """Faults of the record, in place. They touch the history alone."""
    n, kind = len(history), rng.random()
    if kind < 0.04 and n > 8:
        places = rng.integers(n, size=1 + rng.poisson(0.5))
        places[0] = max(n - int(between(rng, 1, n)), 0)
        history[places] *= rng.choice([0, 0.1, rng.uniform(0.1, 0.7), 10, between(rng, 2, 500)])
    elif kind < 0.08:
        history[1:-1][rng.random(max(n - 2, 0)) < between(rng, 0.005, 0.5)] = np.nan
    elif kind < 0.11:
        start = rng.integers(1, n)
        history[start : min(start + int(between(rng, 1, max(n / 4, 1))), n - 1)] = np.nan
