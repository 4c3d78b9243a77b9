"""The scan of one history for sudden departures, and what became of each.

A history is taken in logarithms if it is positive, and freed of its season. A departure starts at a
one-step error far past what the history's other large errors lead one to expect, so a spiky
history keeps its spikes. It is an additive outlier or a temporary change if the values come back,
and a level shift if they do not (Chen and Liu, 1993).
"""

import math
from typing import NamedTuple

import numpy as np

from skly._engine.compiling import compiled, jitable
from skly.data.arrays import Floats, Ints

MOST_DEPARTURES = 12
"""In one history. Any more are peaks that recur."""
CONFIRMING = 3
"""So many values in a row make a new level."""
_FEWEST_VALUES, _FEWEST_POSITIVE = 12, 6
_GROSS = math.log(4)  # a factor that needs less evidence
_GAP = 2.5  # the least ratio of a departure to the ordinary errors
_DEEPEST_JUMP, _HIGHEST_JUMP = 0.68, 1.8  # of a price, as ratios
_TOWERING = 3.0  # times the second largest value
_LARGEST_ORDER = 50  # times a typical one
_ROUNDING = 1e-6

# What became of a departure.
PASSED, DOUBTED, JUMPED, SHIFTED = range(4)
# Where a history's values lie, but for two.
POSITIVE, WITH_ZEROS, SIGNED = range(3)


class Departures(NamedTuple):
    """An entry for each. Places count from the history's start."""

    histories: Ints
    firsts: Ints
    stops: Ints
    outcomes: Ints
    """It passed; it ends the history, as a likely slip or a likely jump; or it is a new level."""
    errors: Floats
    """The first value less what was expected."""
    ranges: Ints
    """Where the history's values lie."""


@compiled
def scan(
    values: Floats,
    covariates: Floats,
    starts: Ints,
    ends: Ints,
    seasons: Ints,
    cycles: Ints,
    out: Departures,
) -> int:
    """Write the departures that neither a cycle nor a covariate explains, and count them."""
    longest = 0
    for i in range(len(starts)):
        longest = max(longest, ends[i] - starts[i])
    room, count = np.empty((4, longest)), 0
    for i in range(len(starts)):
        y, x = values[starts[i] : ends[i]], covariates[starts[i] : ends[i]]
        found = _scan_history(y, x, seasons, cycles, room, out, count)
        for at in range(count, found):
            out.histories[at] = i
        count = found
    return count


@jitable
def _scan_history(
    y: Floats, x: Floats, seasons: Ints, cycles: Ints, room: Floats, out: Departures, count: int
) -> int:
    n, most = len(y), count + MOST_DEPARTURES
    z, adjusted, errors, plain = room[0, :n], room[1, :n], room[2, :n], room[3, :n]
    known, unit, signed = _transform(y, z)
    logged = unit > 0
    if known < (_FEWEST_POSITIVE if logged else _FEWEST_VALUES):
        return count
    seasonal = _adjust(z, known, seasons, plain, adjusted)
    drift = _one_step_errors(adjusted, errors)
    rise, fall = _thresholds(errors, known, logged)
    order = 0.0 if logged else _lumpiness(y)
    rise = rise if seasonal else max(rise, order)
    t, has_plain = -1, False
    while t < n - 1 and count < most:
        t += 1
        error = errors[t]
        is_large = error > rise or error < -fall
        if not is_large and t >= n - 2 and not signed and error > order:
            is_large = _in_units(y[t], error, unit) > y[t] / 2 and _towers(y, t)
        if not is_large or not _stands_out(y, errors, t, unit):
            continue
        if not has_plain:
            _one_step_errors(z, plain)
            has_plain = True
        stop, length, depth = _follow(adjusted, t, error, drift)
        outcome = PASSED
        if stop < n:
            if abs(errors[stop]) < 2 * depth:
                errors[stop] = 0.0  # the way back is no departure
            if length >= CONFIRMING and not _is_episode(adjusted, t, stop, depth):
                continue
        elif length >= CONFIRMING:
            outcome = SHIFTED
        else:
            ratio = y[t] / (y[t] - _in_units(y[t], error, unit))
            is_repeated = length > 1 and abs(adjusted[n - 1] - adjusted[t]) < 0.3 * abs(error)
            is_plausible = length == 1 and (signed or _DEEPEST_JUMP < ratio < _HIGHEST_JUMP)
            is_price = is_repeated or (is_plausible and not seasonal)
            outcome = JUMPED if is_price and _wanders(adjusted[:t]) else DOUBTED
        if not (_recurs(errors, plain, t, cycles) or _is_explained(errors, x, t)):
            out.firsts[count], out.stops[count], out.outcomes[count] = t, stop, outcome
            out.errors[count] = _in_units(y[t], error, unit)
            out.ranges[count] = POSITIVE if logged else SIGNED if signed else WITH_ZEROS
            count += 1
            for at in range(t, stop if outcome == PASSED else t):
                errors[at] = plain[at] = 0.0
        if outcome != SHIFTED:
            t = stop - 1
    return count


@jitable
def _transform(y: Floats, z: Floats) -> tuple[int, float, bool]:
    """Returns the count of known values, the logarithms' unit or 0, and whether `y` has signs."""
    known = zeros = negatives = 0
    least, size = math.inf, 0.0
    for value in y:
        if not math.isnan(value):
            known, zeros, negatives = known + 1, zeros + (value == 0), negatives + (value < 0)
            least, size = min(least, value) if value > 0 else least, max(size, abs(value))
    logged = zeros + negatives < CONFIRMING
    for t in range(len(y)):
        if logged:
            z[t] = math.log(0.5 if y[t] <= 0 else y[t] / least)
        else:
            z[t] = y[t]
    return known, least if logged else 0.0, negatives >= CONFIRMING


@jitable
def _in_units(value: float, error: float, unit: float) -> float:
    return value - max(value, unit / 2) * math.exp(-error) if unit else error


@jitable
def _adjust(z: Floats, known: int, seasons: Ints, swings: Floats, out: Floats) -> bool:
    """Take out the median swing of the five nearest cycles, if that calms the history."""
    n, period = len(z), 1
    for season in seasons:
        # A phase with a value or two would explain those away, and make the others look wild.
        is_sparse = 2 * known < n and known < 3 * season
        if season % period == 0 and n >= (2 if period == 1 else 3) * season and not is_sparse:
            period = season
    if period > 1:
        _swings(z, period, swings)
        for t in range(n):
            last = t + period * min(2, (n - 1 - t) // period)
            first = max(last - 4 * period, t % period)
            out[t] = z[t] - _median(swings, first, min(first + 5 * period, n), period)
        if _mean_change(out, 1) < 0.75 * _mean_change(z, 1):
            return True
    for t in range(n):
        out[t] = z[t]
    return False


@jitable
def _swings(z: Floats, period: int, out: Floats) -> None:
    """The values less a centred moving average over one period."""
    n, total, count, stop = len(z), 0.0, 0, 0
    for t in range(n):
        while stop < min(max(t + period - period // 2, period), n):
            entering = _or_same_phase(z, stop, period)
            leaving = _or_same_phase(z, stop - period, period) if stop >= period else math.nan
            if not math.isnan(entering):
                total, count = total + entering, count + 1
            if not math.isnan(leaving):
                total, count = total - leaving, count - 1
            stop += 1
        out[t] = z[t] - total / count


@jitable
def _or_same_phase(z: Floats, t: int, period: int) -> float:
    """A value, or a near one of its phase. A mean without that phase would pass for a swing."""
    for cycles in (0, -1, 1, -2, 2):
        if 0 <= t + cycles * period < len(z) and not math.isnan(z[t + cycles * period]):
            return float(z[t + cycles * period])
    return math.nan


@jitable
def _median(values: Floats, first: int, stop: int, step: int) -> float:
    """Of up to five values. An even count takes the middle one that is nearer zero."""
    a = b = c = d = math.inf
    count = 0
    for at in range(first, stop, step):
        value = values[at]
        if not math.isnan(value):
            d, c = min(d, max(c, value)), min(c, max(b, value))
            b, a = min(b, max(a, value)), min(a, value)
            count += 1
    if count % 2:
        return c if count == 5 else b if count == 3 else a
    return _middle(b, c, 0.0) if count == 4 else _middle(a, b, 0.0)


@jitable
def _middle(a: float, b: float, c: float) -> float:
    return max(min(a, b), min(max(a, b), c))


@jitable
def _mean_change(z: Floats, lag: int) -> float:
    """The square of the mean root of the changes' sizes, which one wild value hardly moves."""
    total = count = 0.0
    for t in range(lag, len(z)):
        root = math.sqrt(abs(z[t] - z[t - lag]))
        total, count = total + (root if root >= 0 else 0.0), count + (root >= 0)
    return (total / max(count, 1.0)) ** 2


@jitable
def _one_step_errors(z: Floats, out: Floats) -> float:
    """How far each value lies beyond both the last one and the median of the last three.

    So each sudden move makes one large error, and a spike's way back none. Returns the drift.
    """
    limit, drift, count, moves = 3 * _mean_change(z, 1), 0.0, 0, 0
    for t in range(1, len(z)):
        if not math.isnan(z[t] - z[t - 1]):
            drift, count = drift + min(max(z[t] - z[t - 1], -limit), limit), count + 1
            moves += z[t] != z[t - 1]
    drift = drift / count if 2 * moves > count else 0.0
    a = b = c = _median(z, 0, 3, 1) - 2 * drift
    for t in range(len(z)):
        a, b, c, out[t] = a + drift, b + drift, c + drift, 0.0
        if not math.isnan(z[t]):
            out[t] = _middle(z[t] - c, z[t] - _middle(a, b, c), 0.0)
            a, b, c = b, c, z[t]
    return drift


@jitable
def _thresholds(errors: Floats, known: int, logged: bool) -> tuple[float, float]:
    """For a rise and a fall: the tail of the errors, extrapolated from two order statistics."""
    near = min(2 + known // 20, 4) + min(known // 500, MOST_DEPARTURES - 4)
    far = max(min(4 * near, known // 2), 4)
    largest = np.zeros(far)
    for error in errors:
        at = far - 1
        if abs(error) > largest[at]:
            while at and abs(error) > largest[at - 1]:
                largest[at] = largest[at - 1]
                at -= 1
            largest[at] = abs(error)
    high, low = largest[near - 1], largest[far - 1]
    if not logged:
        limit = _beyond(high, low) if high > _ROUNDING * largest[0] / 1e3 else math.inf
        return limit, limit
    rise, fall = math.log1p(_beyond(math.expm1(high), math.expm1(low))), _beyond(high, low)
    if low < _ROUNDING:  # a price that rarely moves
        rise = fall = max(_GAP * high, -math.log(_DEEPEST_JUMP))
    # In a short history a few gross slips would hide each other, and little else can be told.
    gross = max(2 * _GAP * largest[3], _GROSS)
    least = 0.0 if known >= _FEWEST_VALUES else _GROSS / 2
    return max(min(rise, gross), least), max(min(fall, gross), least)


@jitable
def _beyond(high: float, low: float) -> float:
    return high * min(max((high / low) ** 1.25, _GAP), 50.0)


@jitable
def _lumpiness(y: Floats) -> float:
    """Where a quarter of the values are zero, the size that an order must pass to be doubted."""
    zeros = others = roots = 0.0
    for value in y:
        if not math.isnan(value):
            zeros, others = zeros + (value == 0), others + (value != 0)
            roots += math.sqrt(math.sqrt(abs(value)))
    return _LARGEST_ORDER * (roots / others) ** 4 if 0 < others < 3 * zeros else 0.0


@jitable
def _towers(y: Floats, t: int) -> bool:
    """Whether one of the last values dwarfs the others. There a missed slip costs most."""
    rivals = 0
    for value in y[:t]:
        rivals += _TOWERING * value > y[t]
    return rivals <= 1


@jitable
def _stands_out(y: Floats, errors: Floats, t: int, unit: float) -> bool:
    """Whether an error is large in the data's units too, beside those just before it."""
    total = count = 0.0
    for at in range(max(t - 12, 0), t):
        if not math.isnan(y[at]):
            total, count = total + abs(_in_units(y[at], errors[at], unit)), count + 1
    return abs(_in_units(y[t], errors[t], unit)) * max(count, 1.0) > 4 * total


@jitable
def _follow(z: Floats, first: int, error: float, drift: float) -> tuple[int, int, float]:
    """Where a departure stops, how many known values it has, and their mean distance."""
    base, sign = z[first] - error, 1.0 if error > 0 else -1.0
    peak, total, length = 0.0, 0.0, 0
    for t in range(first, len(z)):
        distance = sign * (z[t] - base - drift * (t - first))
        if distance < 0.35 * peak:
            ahead = _median(z, t, min(t + 3, len(z)), 1) if t + 3 <= len(z) else z[t]
            if length < CONFIRMING or not sign * (ahead - base - drift * (t - first)) > 0.35 * peak:
                return t, length, total / length
        if not math.isnan(distance):
            peak, total, length = max(peak, distance), total + distance, length + 1
    return len(z), length, total / length


@jitable
def _is_episode(z: Floats, first: int, stop: int, depth: float) -> bool:
    """Whether a long departure is a small part of the history, and deeper than its usual moves."""
    return 4 * (stop - first) <= len(z) and depth > 5 * _mean_change(z, stop - first)


@jitable
def _wanders(z: Floats) -> bool:
    """Whether it moves much further in six steps than in one, or never."""
    return _mean_change(z, 6) >= 1.5 * _mean_change(z, 1)


@jitable
def _recurs(errors: Floats, plain: Floats, t: int, cycles: Ints) -> bool:
    """Whether like moves came at about the same phase of other cycles, and have not ceased."""
    is_sudden = plain[t] / errors[t] > 0.5  # the season's own move may be a departure's match
    for cycle in cycles:
        slack, matches, later_misses = (cycle + 12) // 24, 0, 0
        for turn in range(-2, 5):
            centre = t + turn * cycle
            is_seen = 0 <= centre < len(plain)
            is_match = is_sudden and is_seen and plain[centre] / plain[t] > 0.5
            for at in range(max(centre - slack, 0), min(centre + slack + 1, len(errors))):
                is_match |= errors[at] / errors[t] > 0.4
            matches += is_match and turn != 0
            later_misses += is_seen and turn > 0 and not is_match
        if later_misses < 2 * matches:
            return True
    return False


@jitable
def _is_explained(errors: Floats, x: Floats, t: int) -> bool:
    """Whether a covariate moved then, and like moves of it mostly came with like errors."""
    for column in range(x.shape[1]):
        for lag in range(min(t, 2)):
            move = x[t - lag, column] - x[t - lag - 1, column]
            if not abs(move) > _ROUNDING * abs(x[t - lag, column]):
                continue
            moves = matches = 0
            for at in range(1 + lag, len(x)):
                if (x[at - lag, column] - x[at - lag - 1, column]) / move > 0.7:
                    moves, matches = moves + 1, matches + (errors[at] / errors[t] > 0.25)
            if 2 * matches > moves:
                return True
    return False
