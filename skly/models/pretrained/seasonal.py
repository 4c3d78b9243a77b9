"""Take one season out of a history, and describe what each phase has done."""

import math

import numpy as np

from skly._engine.compiling import jitable
from skly.data.arrays import Floats

N_SIZES, N_TRAITS = 18, 6
_MEMORY, _SHORT_MEMORY = 0.92, 0.6  # the weight of a cycle, against the one after it
_CYCLES_SHOWN, _CYCLES_POOLED = 4, 7

# The rows of a season's table. The first three have a column per phase, and the last per step.
PROFILE, UNSHRUNK, LATELY, REST, ROWS = range(5)


@jitable
def remove_season(y: Floats, period: int, table: Floats, traits: Floats) -> float:
    """Subtract a shrunken profile from `y`, fill in `table` and `traits`; returns its size.

    The profile's smooth and rough parts are shrunk apart, since a long season seen a few times
    shows its outline well before its detail.
    """
    n = len(y)
    rest, smooth = table[REST], np.empty(n)
    _moving_average(y, period, smooth)
    for t in range(n):
        rest[t] = y[t] - smooth[t]
    _moving_average(rest[:n], 2 * (period // 16) + 1, smooth)
    for t in range(n):
        rest[t] -= smooth[t]
    traits[0] = _add_profile(smooth, period, table)
    traits[1] = _add_profile(rest[:n], period, table) if period >= 16 else 0.0

    size = echo = power = 0.0
    for phase in range(period):
        profile, weight = table[PROFILE, phase], 0.0
        size += abs(profile) / period
        for t in range(phase, n, period):
            y[t] -= profile
            rest[t] += smooth[t] - profile
            weight = _SHORT_MEMORY * weight + 1
            table[LATELY, phase] += (rest[t] - table[LATELY, phase]) / weight
    for t in range(period, n):
        echo += rest[t] * rest[t - period]
        power += rest[t] * rest[t] + rest[t - period] * rest[t - period]
    traits[2] = 4 * echo / power if power > 0 else 0.0
    traits[3] = math.log(n / period) / 2
    traits[4] = _growth(table, period, n, 1)
    traits[5] = _growth(table, period, n, 3)
    return size


@jitable
def _moving_average(y: Floats, width: int, out: Floats) -> None:
    """Centred, and continued along its own slope where the window would overhang."""
    n, half = len(y), width // 2
    last = n - 1 - half
    overlap = 0.0 if width % 2 else 0.5  # an even window counts both its ends by half
    window = 0.0
    for t in range(2 * half):
        window += y[t]
    for t in range(half, last + 1):
        window += y[t + half]
        out[t] = (window - overlap * (y[t - half] + y[t + half])) / width
        window -= y[t - half]
    span = min(width, last - half)
    first_slope = (out[half + span] - out[half]) / max(span, half, 1)
    last_slope = (out[last] - out[last - span]) / max(span, half, 1)
    for step in range(1, half + 1):
        out[half - step] = out[half] - step * first_slope
        out[last + step] = out[last] + step * last_slope


@jitable
def _add_profile(swings: Floats, period: int, table: Floats) -> float:
    """Add the phases' robust means, shrunk by the share of their variance that is not noise."""
    n = len(swings)
    means = np.empty(period)
    spread = within = between = 0.0
    for phase in range(period):
        total = weight = 0.0
        for t in range(phase, n, period):
            total, weight = _MEMORY * total + swings[t], _MEMORY * weight + 1
        means[phase] = total / weight
        for t in range(phase, n, period):
            spread += abs(swings[t] - means[phase]) / max(n - period, 1)
    for phase in range(period):
        total = weight = 0.0
        for t in range(phase, n, period):
            miss = min(max(swings[t] - means[phase], -2 * spread), 2 * spread)
            total, weight = _MEMORY * total + miss, _MEMORY * weight + 1
            within += miss * miss
        means[phase] += total / weight
        between += means[phase] * means[phase] / (period - 1)
    noise = 1.3 * within / max(n - period, 1) / min(n / period, 20.0)
    share = 1 - noise / between if between > noise and 2 * n >= 3 * period else 0.0
    for phase in range(period):
        table[PROFILE, phase] += share * means[phase]
        table[UNSHRUNK, phase] += (1 - share) * means[phase]
    return share


@jitable
def _growth(table: Floats, period: int, n: int, cycles: int) -> float:
    """By what share the swings of the last cycles exceeded the profile."""
    excess = power = 0.0
    for t in range(max(n - cycles * period, 0), n):
        profile, rest = table[PROFILE, t % period], table[REST, t]
        excess += profile * rest
        power += profile * profile + 0.1 * rest * rest
    return excess / power if power > 0 else 0.0


@jitable
def describe_phase(
    adjusted: Floats, level: float, period: int, table: Floats, traits: Floats, t: int, out: Floats
) -> None:
    """What the season says of the future step `t`: `N_SIZES` numbers in the history's units."""
    n, phase, now = len(adjusted), t % period, (len(adjusted) - 1) % period
    before, after = (t - 1) % period, (t + 1) % period
    out[0] = table[PROFILE, phase]
    out[1] = (table[PROFILE, before] + table[PROFILE, after]) / 2 - out[0]
    out[2] = table[UNSHRUNK, phase]
    out[3] = table[LATELY, phase]
    out[4] = (table[LATELY, before] + table[LATELY, after]) / 2
    out[5] = traits[4] * out[0]
    out[6] = traits[5] * out[0]
    out[7] = table[PROFILE, now]
    out[8] = table[UNSHRUNK, now]
    back = period * ((t - n) // period + 1)  # to the last step that shares this phase
    out[9] = adjusted[t - back] - level if t >= back else 0.0
    for cycle in range(_CYCLES_SHOWN):
        earlier = t - back - cycle * period
        out[10 + cycle] = table[REST, earlier] if earlier >= 0 else 0.0
    out[14] = table[LATELY, now]
    out[15] = 0.0
    for cycle in range(_CYCLES_POOLED):  # the change over this same stretch of earlier cycles
        shift = back + cycle * period
        change = adjusted[t - shift] - adjusted[n - 1 - shift] if shift < n else 0.0
        out[15] += change / _CYCLES_POOLED
        if cycle < 2:
            out[16 + cycle] = change
