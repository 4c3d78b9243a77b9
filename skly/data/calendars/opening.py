"""The weekdays and hours at which a series is open, as its own rows show them."""

from typing import NamedTuple

import numpy as np

from skly.data.arrays import Ints, Mask, bounds_of, owners

MAX_CELLS = 20_000_000  # series times slots of a week that are examined at once
_WEEKS_EXAMINED = 52
_WEEKS_TO_TRUST_BLANKS = 8
_RARE = 0.15  # a few special openings, such as Sundays in Advent, do not make a day open
_CHANCE = 1e-3


class Opening(NamedTuple):
    """A row per series and a column per slot of the week, from Monday."""

    is_open: Mask
    is_seen: Mask
    is_sure: Mask
    """One per series: it spans enough weeks to have opening times of its own."""

    def or_else(self, usual: Mask) -> Mask:
        """Give short series the usual opening times."""
        return np.where(self.is_sure[:, None], self.is_open, usual | self.is_seen)


def read_opening(slots: Ints, bounds: Ints, is_known: Mask, per_day: int) -> Opening:
    """Find the slots of the week that a series lacks too steadily for chance."""
    week, n = 7 * per_day, len(bounds) - 1
    slots, bounds = _evidence(slots, bounds, is_known, week)
    series = owners(bounds)
    counts = np.bincount(series * week + slots % week, minlength=n * week).reshape(n, week)
    first, last, slot = slots[bounds[:-1], None], slots[bounds[1:] - 1, None], np.arange(week)
    chances = (last - slot) // week - (first - 1 - slot) // week

    by_day = counts.reshape(n, 7, per_day)
    is_closed = _is_rare(counts, chances).reshape(by_day.shape)
    if per_day > 1:  # closed hours show within days, long before they show within weeks
        is_new_day = np.diff(slots // per_day, prepend=0) != 0
        is_new_day[bounds[:-1]] = False
        nights = np.bincount(series[is_new_day], minlength=n)[:, None]
        is_closed |= _is_rare(by_day.sum(axis=1), np.repeat(nights, per_day, axis=1))[:, None]
    is_closed[_skips_weekend(by_day, chances.reshape(by_day.shape)), 5:] = True
    return Opening(~is_closed.reshape(n, week), counts > 0, (last - first >= 2 * week)[:, 0])


def _evidence(slots: Ints, bounds: Ints, is_known: Mask, week: int) -> tuple[Ints, Ints]:
    """The rows that count as signs of being open: recent ones, and in a long series no blanks."""
    lengths, starts = np.diff(bounds), bounds[:-1]
    is_short = slots[bounds[1:] - 1] - slots[starts] < _WEEKS_TO_TRUST_BLANKS * week
    counts = is_known | np.repeat(is_short | ~np.logical_or.reduceat(is_known, starts), lengths)
    latest = np.maximum.reduceat(np.where(counts, slots, slots.min()), starts)
    counts &= slots > np.repeat(latest - _WEEKS_EXAMINED * week, lengths)
    return slots[counts], bounds_of(np.add.reduceat(counts, starts, dtype=np.int64))


def _is_rare(counts: Ints, chances: Ints) -> Mask:
    rates = counts / np.maximum(chances, 1)
    is_rare = rates <= _RARE * rates.max(axis=1, keepdims=True)
    rows, room = ((~is_rare * each).sum(axis=1, keepdims=True) for each in (counts, chances))
    absence = 1 - np.minimum(rows / np.maximum(room, 1), 1)
    is_steady = (chances >= 2) & (absence ** np.maximum(chances - counts, 0) < _CHANCE)
    return np.asarray(is_steady & is_rare)


def _skips_weekend(counts: Ints, chances: Ints) -> Mask:
    """One weekend without rows is enough, if each of the five weekdays has some."""
    has_rows = counts.sum(axis=2) > 0
    spans_weekend = chances[:, 5:].all(axis=(1, 2))
    return np.asarray(spans_weekend & has_rows[:, :5].all(axis=1) & ~has_rows[:, 5:].any(axis=1))
