"""One centre and one scale for a history that keeps its level, or has moved to a new one."""

import math

from skly._engine.compiling import compiled, jitable
from skly.data.arrays import Floats, Ints

_CLEAR_MOVE = 3.0  # in standard deviations about the two levels


@compiled
def standardise(
    values: Floats, starts: Ints, ends: Ints, least: int, centres: Floats, scales: Floats
) -> None:
    """In place. A new level of `least` values or more is the centre, and the past moves to it."""
    for i in range(len(starts)):
        history = values[starts[i] : ends[i]]
        centres[i] = _centre(history)
        unit = _scale(history)
        split = _clear_move(history, least)
        if split:
            _centre(history[:split])
            centres[i] += unit * _centre(history[split:])
            unit *= _scale(history)
        scales[i] = unit


@jitable
def _centre(history: Floats) -> float:
    """Subtract the mean, and return it."""
    total, count = 0.0, 0
    for value in history:
        if not math.isnan(value):
            total, count = total + value, count + 1
    mean = total / max(count, 1)
    for t in range(len(history)):
        history[t] -= mean
    return mean


@jitable
def _scale(history: Floats) -> float:
    """Divide by the mean size, and return it."""
    total, count = 0.0, 0
    for value in history:
        if not math.isnan(value):
            total, count = total + abs(value), count + 1
    size = total / count if total > 0 else 1.0
    for t in range(len(history)):
        history[t] /= size
    return size


@jitable
def _clear_move(centred: Floats, least: int) -> int:
    """The place that best splits a history into two levels, or 0 if they are not far apart."""
    squares, count = 0.0, 0
    for value in centred:
        if not math.isnan(value):
            squares, count = squares + value * value, count + 1
    split, best, gap, total, later = 0, 0.0, 0.0, 0.0, 0
    for t in range(len(centred) - 1, 0, -1):
        if not math.isnan(centred[t]):
            total, later = total + centred[t], later + 1
            if least <= later <= count - least:
                distance = total * count / (later * (count - later))
                if total * distance > best:
                    split, best, gap = t, total * distance, distance
    return split if gap * gap * count > _CLEAR_MOVE**2 * (squares - best) else 0
