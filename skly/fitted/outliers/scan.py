"""The scan of each history for sudden departures, and what became of them.

A departure starts at a one-step error that the history's other errors do not rival, so a spiky
history keeps its spikes. It is an additive outlier or a temporary change if the values come back,
and a level shift if they do not (Chen and Liu, 1993).
"""

import math

from skly._engine.compiling import compiled, jitable
from skly.data.arrays import Floats, Ints
from skly.fitted.outliers import evidence
from skly.fitted.outliers.errors import (
    adjust,
    in_units,
    median,
    one_step_errors,
    transform,
    usual_change,
)

MOST_DEPARTURES = 12
"""In one history. Any more are peaks that recur."""
ROOM = 5
"""Rows of working space."""
# What became of a departure: it passed; it ends the history, as a likely slip or a likely jump;
# or it is a new level.
PASSED, DOUBTED, JUMPED, SHIFTED = range(4)

_CONFIRMING = 3  # so many values in a row make a new level
_YOUNG = 12  # steps, after which a model sees a new level for itself
_LONGEST_PER_RETURN = 24  # steps of an episode, for each value that shows it is over
_FEWEST_VALUES, _FEWEST_MOVES = 6, 12  # to tell a gross slip, and any other
_GROSS, _MANIFOLD = 2.0, 4.0  # factors
_LEAST_ERROR = 4.0  # usual changes; half as many in the last two values
_LARGEST_ORDER = 100.0  # units, which are quarters of the usual move
# How far a departure must lie beyond other errors, as a factor. At the end a miss costs most,
# and a value that is partly filled is likeliest there.
_GAP, _GAP_AT_END, _GAP_IF_PARTLY_FILLED = 4.0, 2.5, 1.5
_GAP_OF_EPISODE, _GAP_OF_LEVEL = 3.0, 2.0
_LEAST_DEPTH = 0.25  # in logarithms, of a long departure whose first move has rivals
_PARTLY = 0.55  # of the expected value


@compiled
def scan(
    values: Floats,
    covariates: Floats,
    starts: Ints,
    ends: Ints,
    seasons: Ints,
    cycles: Ints,
    room: Floats,
    out: Floats,
) -> int:
    """Write a row of `Departures` for each that no cycle or covariate explains, and count them."""
    count = 0
    for i in range(len(starts)):
        y, n, most = values[starts[i] : ends[i]], ends[i] - starts[i], count + MOST_DEPARTURES
        z, adjusted, errors, spare = room[0, :n], room[1, :n], room[2, :n], room[3, :n]
        known, moves, zeros, unit, logged = transform(y, z)
        if known < (_FEWEST_VALUES if logged else _FEWEST_MOVES) or not unit > 0:
            continue
        usual, is_seasonal = adjust(z, known, seasons, spare, adjusted)
        one_step_errors(adjusted, errors)
        resume, largest_kept = 0, 0.0  # the size of a long departure that had rivals
        for t in range(n):
            error, least = errors[t], _LEAST_ERROR * usual / (1 if t < n - 2 else 2)
            if not abs(error) > least or t < resume or count == most:
                continue
            expected = in_units(z[t] - error, unit, logged)
            ratio = y[t] / (max(expected, 0.0) if logged else expected)
            is_lumpy = logged and (4 * zeros > known or expected < unit / 10)
            is_order = is_lumpy and y[t] < _LARGEST_ORDER * unit
            is_fine = moves < _FEWEST_MOVES and 1 / _GROSS < ratio < _GROSS
            is_slight = abs(y[t] - expected) < (2 if is_seasonal or t >= n - 2 else 12) * unit
            if is_slight or is_fine or (is_order and not is_seasonal):
                continue
            stop, length, depth = _follow(adjusted, t, error, usual, logged)
            if not length:
                continue
            is_open, is_long, is_brief = stop == n, length >= _CONFIRMING, 4 * (stop - t) <= n
            gap, towers = _GAP, False
            if is_open and not is_long:
                gap = _GAP_IF_PARTLY_FILLED if logged and ratio < _PARTLY else _GAP_AT_END
                gap = _GAP if math.isnan(y[t - 1]) else gap  # more can happen over a blank
                is_gross = logged and not 1 / _GROSS < ratio < _MANIFOLD
                towers = is_gross and not evidence.has_precedent(z, 0, t, error, logged)
            is_rare = towers or evidence.is_rare(errors, t, stop, known, gap, logged)
            if (is_rare or not is_long) and is_brief and not is_open:
                errors[stop] *= abs(adjusted[stop] - adjusted[t] + error) > abs(depth)  # the return
            if is_long and not (is_rare and is_open):
                if not is_brief or not (is_rare or (logged and abs(depth) > _LEAST_DEPTH)):
                    continue
                size = abs(depth) * math.sqrt(length)
                if not (is_open or is_rare or size > largest_kept):
                    continue
                gap = _GAP_OF_LEVEL if is_open else _GAP_OF_EPISODE
                if not evidence.is_rare_for_length(adjusted, t, stop, gap, logged, spare, room[4]):
                    largest_kept = max(largest_kept, size)
                    continue
            elif not is_rare:
                continue
            if evidence.is_explained(errors, covariates[starts[i] : ends[i]], t):
                continue
            one_step_errors(z, spare)
            is_return = is_open and evidence.has_precedent(
                adjusted, max(t - _YOUNG, 0), t, error, logged
            )
            if not towers and (is_return or evidence.recurs(errors, spare, t, cycles, logged)):
                continue

            outcome, observed = DOUBTED if is_open else PASSED, y[t]
            if is_open and is_long:
                outcome, observed = SHIFTED, in_units(z[t] - error + depth, unit, logged)
            elif is_open and _is_price_jump(adjusted, t, error, ratio, is_seasonal, logged):
                outcome = JUMPED
            out[count, 0], out[count, 1], out[count, 2], out[count, 3] = i, t, stop, outcome
            out[count, 4], out[count, 5], out[count, 6] = expected, observed, logged
            count, resume = count + 1, t if outcome == SHIFTED else stop
            if outcome == PASSED:  # what follows is judged as if it had not happened
                for at in range(t, stop):
                    z[at] = adjusted[at] = math.nan
                one_step_errors(adjusted[: stop + _CONFIRMING], errors)
    return count


@jitable
def _follow(
    z: Floats, first: int, error: float, usual: float, logged: bool
) -> tuple[int, int, float]:
    """Where a departure stops, how many known values it has, and their mean distance.

    It has none if it is an old level, or if the last values leave its outcome open.
    """
    n, base, sign = len(z), z[first] - error, math.copysign(1.0, error)
    stop, length, total, peak, near = first, 0, 0.0, 0.0, 0.0
    while stop < n:
        distance = ahead = sign * (z[stop] - base)
        if distance < near and length >= _CONFIRMING and stop + 3 <= n:
            ahead = sign * (median(z, stop, stop + 3, 1) - base)
        if ahead < near:
            break
        if not math.isnan(distance):
            length, total, peak = length + 1, total + distance, max(peak, distance)
        # Halfway back in logarithms, and from a deep fall to a third of the old level.
        near = min(peak / 2, math.log(3)) if logged and error < 0 else peak / 2
        stop += 1
    last = sign * (z[-1] - base)
    if stop == n:
        if length == _CONFIRMING and logged and peak - min(abs(error), last) > math.log(8):
            length -= 1  # wild values that disagree confirm nothing
        is_level = length < _CONFIRMING or 2 * last > peak
        length *= n - first <= _YOUNG and 3 * abs(error) >= peak and is_level
    elif length >= _CONFIRMING:
        is_back = n - stop >= _CONFIRMING or -peak / 2 < last < max(0.75 * near, 2 * usual)
        length *= is_back and stop - first <= _LONGEST_PER_RETURN * (n - stop)
        # A slow recovery belongs to it.
        for t in range(stop, min(first + min(4 * (stop - first), n // 4) + 1, n - 2)):
            if sign * (z[t] - base) < 2 * usual:
                return t, length, sign * total / length
    return stop, length, sign * total / length


@jitable
def _is_price_jump(
    z: Floats, t: int, error: float, ratio: float, is_seasonal: bool, logged: bool
) -> bool:
    """Whether the history wanders or stands still, and its last move is one that prices make."""
    step = usual_change(z[:t], 1)
    is_repeated = t < len(z) - 1 and abs(z[-1] - z[t]) < 0.3 * abs(error)
    if not logged:
        is_near_zero = abs(error / (ratio - 1)) < 6 * step  # where a misplaced point moves little
        is_plausible = abs(error) < (500 if is_near_zero else 20) * step or not step > 0
    else:
        is_plausible = 0.5 < ratio < 2.5 if is_repeated else 0.68 < ratio < 1.5
    wanders = usual_change(z[:t], 6) >= 1.5 * step
    return is_plausible and wanders and (is_repeated or not is_seasonal)
