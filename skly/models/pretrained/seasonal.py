"""A robust classical decomposition of one season, and what each of its phases has done.

Phases count from the step after the history. A period need not be whole: 52.18 weeks keep a
year's dates in their phase.
"""

import math

import numpy as np

from skly._engine.compiling import jitable
from skly.data.arrays import Floats
from skly.models.pretrained.slots import AT, CYCLES
from skly.models.pretrained.summary import mean_between, sort_into

_CHANCE = 0.01  # that a phase passes for closed by accident
_SHORT_MEMORY = 0.6  # the weight of a cycle, against the one after it
_MOST_CYCLES, _CYCLES_SORTED, _CYCLES_POOLED = 96, 9, 7

# The rows of a season's table. The last has a column per step, and the others one per phase.
PROFILE, UNSHRUNK, LATELY, SPREAD, CLOSED, REMAINDER, ROWS = range(7)


@jitable
def lag_of(cycles: int, period: float) -> int:
    return int(cycles * period + 0.5)


@jitable
def phase_of(step: int, period: float) -> int:
    return min(max(step - 1 - lag_of(int((step - 0.5) / period), period), 0), int(period) - 1)


@jitable
def remove_season(
    y: Floats, values: Floats, period: float, table: Floats, row: Floats, which: int
) -> None:
    """Subtract a shrunken profile from `y`, and fill in `table`.

    The profile's smooth and rough parts are shrunk apart, since a long season seen a few times
    shows its outline well before its detail.
    """
    n, phases = len(y), int(period)
    remainder, smooth, rough = table[REMAINDER], np.empty(n), np.empty(n)
    for phase in range(phases):
        table[PROFILE, phase] = table[UNSHRUNK, phase] = 0.0
    _moving_average(y, phases, smooth)
    for t in range(n):
        remainder[t] = y[t] - smooth[t]
    _moving_average(remainder, 2 * (phases // 16) + 1, smooth)
    for t in range(n):
        unknown = 0.0 * values[t]
        rough[t], smooth[t] = remainder[t] - smooth[t] + unknown, smooth[t] + unknown
    # Slow swings leave an outline by chance, and a second season is often absent.
    row[AT.profile_share + 2 * which] = _add_profile(smooth, period, 1.3 + which, table)
    if phases >= 16:
        row[AT.profile_share + 2 * which + 1] = _add_profile(rough, period, 1.3, table)
    for cycle in range(1, int(n / period) + 2):
        first, stop = n - lag_of(cycle, period), n - lag_of(cycle - 1, period)
        for t in range(max(first, 0), stop):
            profile = table[PROFILE, min(t - first, phases - 1)]
            y[t], remainder[t] = y[t] - profile, remainder[t] - profile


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
def _add_profile(swings: Floats, period: float, caution: float, table: Floats) -> float:
    """Add the phases' Huber means, shrunk by the share of their variance that is not noise."""
    n, phases = len(swings), int(period)
    cycles = min(int(n / period) + 1, _MOST_CYCLES)
    memory = 1 - 1 / (12 + cycles / 8)
    means, moves, weights = np.zeros(phases), np.zeros(phases), np.zeros(phases)
    _start_at_medians(swings, period, means)
    limit, within, count, seen = math.inf, 0.0, 0.0, 0.0
    for turn in range(3):  # the first only measures the spread
        spread = within = count = seen = 0.0
        weight = 1.0
        for cycle in range(1, cycles + 1):
            first = n - lag_of(cycle, period)
            skipped = max(-first, 0)
            part, centres = swings[first + skipped : first + phases], means[skipped:]
            moved, weighed = moves[skipped:], weights[skipped:]
            for i in range(min(len(part), len(centres))):
                miss = part[i] - centres[i]
                known = 1.0 if miss == miss else 0.0
                miss = min(max(miss, -limit), limit) if miss == miss else 0.0
                moved[i], weighed[i] = moved[i] + weight * miss, weighed[i] + weight * known
                spread, within, count = spread + abs(miss), within + miss * miss, count + known
            weight *= memory
        for phase in range(phases):
            seen += weights[phase] > 0
            if turn and weights[phase] > 0:
                means[phase] += moves[phase] / weights[phase]
            if turn < 2:
                moves[phase] = weights[phase] = 0.0
        limit = 2.3 * spread / max(count - seen, 1)

    between = repeated = 0.0
    for phase in range(phases):
        if weights[phase] > 1:
            between, repeated = between + means[phase] * means[phase], repeated + 1
    noise = caution * within / max(count - seen, 1)
    repeats = min(max(count / max(seen, 1), 2.0), 0.8 / (1 - memory) + 10)
    signal = between / max(repeated - 1, 1) - noise / repeats
    signal = signal if signal > 0 and 2 * repeated >= phases else 0.0
    share = signal / (signal + noise / repeats) if signal > 0 else 0.0
    ordinary = 2.5 * math.sqrt(signal + noise)
    for phase in range(phases):
        believed = share * means[phase]
        if weights[phase] <= 1 and signal > 0:  # an event seen once is no season
            believed = min(max(means[phase], -ordinary), ordinary) * signal / (signal + noise)
        table[PROFILE, phase] += believed
        table[UNSHRUNK, phase] += means[phase] - believed
    return share


@jitable
def _start_at_medians(swings: Floats, period: float, out: Floats) -> None:
    """Of the last five cycles. Of two middle values, whatever lies nearest to zero between them."""
    recent, ordered = np.empty(5), np.empty(5)
    for phase in range(len(out)):
        count = _gather(swings, period, phase, recent)
        if count:
            sort_into(recent[:count], ordered)
            out[phase] = min(max(0.0, ordered[(count - 1) // 2]), ordered[count // 2])


@jitable
def _gather(source: Floats, period: float, phase: int, out: Floats) -> int:
    """The known values of a phase in the last cycles, latest first. Returns how many."""
    count = 0
    for cycle in range(1, len(out) + 1):
        t = len(source) - lag_of(cycle, period) + phase
        if t >= 0 and not math.isnan(source[t]):
            out[count] = source[t]
            count += 1
    return count


@jitable
def summarise_season(
    y: Floats, sums: Floats, period: float, table: Floats, row: Floats, which: int
) -> None:
    """What holds for every phase. `y` has no gaps, and `sums` are those of the adjusted history."""
    n, phases, remainder = len(y), int(period), table[REMAINDER]
    size = 0.0
    for phase in range(phases):
        size += abs(table[PROFILE, phase]) / phases
        total = weight = spread = count = 0.0
        for cycle in range(min(int((n + phase) / period), 12), 0, -1):
            miss = remainder[max(n - lag_of(cycle, period) + phase, 0)]
            total, weight = _SHORT_MEMORY * total + miss, _SHORT_MEMORY * weight + 1
            spread, count = spread + abs(miss), count + 1
        table[LATELY, phase], table[SPREAD, phase] = total / max(weight, 1), spread / max(count, 1)
    row[AT.profile_size + which] = size
    row[AT.cycles + which] = math.log(n / period) / 2 + 0.5
    now = phases - 1
    row[AT.profile_now + which] = table[PROFILE, now]
    row[AT.unshrunk_now + which] = table[UNSHRUNK, now]
    row[AT.lately_now + which] = table[LATELY, now]
    row[AT.phase_spread_now + which] = _beside(table[SPREAD], now, phases, 1 / 3)
    row[AT.cycle_mean + which] = mean_between(sums, n - phases, n)

    products = squares = 0.0
    for t in range(max(phases, n - 12 * phases - 256), n):
        products += remainder[t] * remainder[t - phases]
        squares += remainder[t] * remainder[t] + remainder[t - phases] * remainder[t - phases]
    row[AT.seasonal_autocorrelation + 2 * which] = 4 * products / squares if squares > 0 else 0.0
    products = squares = 0.0
    block = phases // 12 + 1
    for stop in range(n, max(phases + 2 * block, n - 3 * phases), -block):
        late, early = _rise(sums, stop, block), _rise(sums, stop - phases, block)
        products, squares = products + late * early, squares + late * late + early * early
    row[AT.seasonal_autocorrelation + 2 * which + 1] = 3 * products / squares if squares else 0.0
    for place in range(2):
        first, total = max(phases, n - (1 + 7 * place) * max(phases, 12)), 0.0
        for t in range(first, n):
            total += abs(y[t] - y[t - phases])
        row[AT.seasonal_naive_error + 2 * which + place] = total / (n - first)
    for place in range(3):  # over one, three and seven cycles
        row[AT.amplitude_growth + 3 * which + place] = _growth(table, phases, n, (2 << place) - 1.0)


@jitable
def mark_closed(values: Floats, zero: float, period: float, table: Floats) -> None:
    """Flag the phases that have always been zero, where the others make that no accident."""
    n, phases = len(values), int(period)
    zeros, count = 1.0, 2.0
    for phase in range(phases):
        own_zeros = own_count = 0
        for cycle in range(1, min(int((n + phase) / period), _MOST_CYCLES) + 1):
            value = values[max(n - lag_of(cycle, period) + phase, 0)]
            own_zeros, own_count = own_zeros + (value == zero), own_count + (value == value)
        table[CLOSED, phase] = own_count * (own_zeros == own_count)
        if own_zeros < own_count:
            zeros, count = zeros + own_zeros, count + own_count
    needed = max(math.log(_CHANCE / phases) / math.log(zeros / count), 3.0)
    for phase in range(phases):
        table[CLOSED, phase] = table[CLOSED, phase] >= needed


@jitable
def _rise(sums: Floats, stop: int, block: int) -> float:
    later = mean_between(sums, stop - block, stop)
    return later - mean_between(sums, stop - 2 * block, stop - block)


@jitable
def _beside(by_phase: Floats, phase: int, phases: int, own: float) -> float:
    """The mean of a phase's two neighbours, with a share for the phase itself."""
    reach = phases // 48 + 1
    both = by_phase[(phase - reach) % phases] + by_phase[(phase + reach) % phases]
    return float(own * by_phase[phase] + (1 - own) * both / 2)


@jitable
def _growth(table: Floats, phases: int, n: int, cycles: float) -> float:
    """By what share the swings of the last cycles exceeded the profile."""
    excess = power = 0.0
    phase = phases
    for t in range(n - 1, max(n - 2 - int(cycles * phases - 0.5), -1), -1):
        phase = phase - 1 if phase else phases - 1
        profile, miss = table[PROFILE, phase], table[REMAINDER, t]
        excess += profile * miss
        power += profile * profile + 0.1 * miss * miss
    return excess / power if power > 0 else 0.0


@jitable
def growth_ratios(y: Floats, table: Floats, period: float, origin: float) -> tuple[float, float]:
    """The last cycle's total over the one before, and the growth of the last quarter's swings."""
    n, phases = len(y), int(period)
    late = early = 0.0
    for t in range(max(n - phases, phases), n):
        late, early = late + abs(y[t] + origin), early + abs(y[t - phases] + origin)
    ratio = min(max(late / early, 0.2), 4.0) if early > 0 else 1.0
    return ratio, _growth(table, phases, n, 0.25)


@jitable
def describe_phase(
    values: Floats,
    y: Floats,
    sums: Floats,
    period: float,
    table: Floats,
    ratios: Floats,
    origin: float,
    step: int,
    slope: float,
    scratch: Floats,
    row: Floats,
    which: int,
) -> float:
    """What the season says of one step ahead. Returns its profile there."""
    n, phases, phase = len(y), int(period), phase_of(step, period)
    profile = row[AT.profile + which] = table[PROFILE, phase]
    row[AT.profile_curvature + which] = _beside(table[PROFILE], phase, phases, 0.0) - profile
    row[AT.profile_growth + 4 * which + 3] = ratios[1] * profile
    for place in range(3):
        growth = row[AT.amplitude_growth + 3 * which + place]
        row[AT.profile_growth + 4 * which + place] = growth * profile
    row[AT.unshrunk + which] = table[UNSHRUNK, phase]
    row[AT.lately + which] = table[LATELY, phase]
    row[AT.lately_beside + which] = _beside(table[LATELY], phase, phases, 0.0)
    row[AT.phase_spread + which] = _beside(table[SPREAD], phase, phases, 0.5)

    latest = n - lag_of(1, period) + phase
    t = latest
    for cycle in range(CYCLES):
        earlier = n - lag_of(cycle + 1, period) + phase
        t = earlier if earlier >= 0 else t
        row[AT.seasonal_naive + CYCLES * which + cycle] = y[t] + slope * (n - 1 + step - t)
        row[AT.remainder + CYCLES * which + cycle] = table[REMAINDER, t] * (earlier >= 0)
    turns = min(int((step - 0.5) / period) + 1, 3)
    row[AT.seasonal_naive_grown + which] = (y[latest] + origin) * ratios[0] ** turns - origin

    recent, ordered = scratch[:_CYCLES_SORTED], scratch[_CYCLES_SORTED:]
    count = _gather(values, period, phase, recent)
    if not count:
        recent[0], count = y[latest], 1
    sort_into(recent[:count], ordered)
    for quarter in range(5):
        low, high = quarter * (count - 1) // 4, (quarter * (count - 1) + 3) // 4
        row[AT.phase_quantile + 5 * which + quarter] = (ordered[low] + ordered[high]) / 2
    count = _gather(values, period, phase, scratch)
    if not count:
        scratch[0], count = y[latest], 1
    _describe_climate(scratch, count, -origin, row, which)

    # The change over this same stretch of earlier cycles, between short means.
    half, back = phases // 40, n - 1 + step - latest
    level = mean_between(sums, latest - half, latest + half + 1)
    row[AT.same_phase_level + which] = level + slope * (n - 1 - latest)
    at = AT.same_stretch + 4 * which
    row[at] = row[at + 1] = row[at + 2] = row[at + 3] = 0.0
    for cycle in range(_CYCLES_POOLED):
        start = n - back - lag_of(cycle, period)
        if start < 1:
            break
        end = mean_between(sums, start - 1 + step - half, start + step + half)
        change = end - mean_between(sums, start - 1 - 2 * half, start) - slope * step
        row[at] += change / _CYCLES_POOLED
        if cycle < 2:
            row[at + 1 + cycle] = change
    if back < n:
        wide = phases // 10 + 1
        end = mean_between(sums, latest - wide, latest + wide + 1)
        row[at + 3] = end - mean_between(sums, n - back - 2 * wide, n - back) - slope * step
    return float(profile)


@jitable
def _describe_climate(values: Floats, count: int, zero: float, row: Floats, which: int) -> None:
    """A phase over many cycles: its extremes, mean, means to either side, and share of zeros."""
    least = most = values[0]
    total = zeros = 0.0
    for i in range(count):
        least, most = min(least, values[i]), max(most, values[i])
        total, zeros = total + values[i], zeros + (values[i] == zero)
    mean, excess, above = total / count, 0.0, 0.0
    for i in range(count):
        excess, above = excess + max(values[i] - mean, 0.0), above + (values[i] > mean)
    at = AT.phase_climate + 5 * which
    row[at], row[at + 1], row[at + 2] = least, most, mean
    row[at + 3] = mean + excess / max(above, 1.0)
    row[at + 4] = mean - excess / max(count - above, 1.0)
    row[AT.phase_zero_share + which] = math.log((count + 1) / (count + 1 - zeros)) if zeros else 0.0
