"""The weekdays and hours at which a series is open, as its own rows show them."""

from typing import NamedTuple

import numpy as np
from scipy.special import bdtr

from skly.data.arrays import Floats, Ints, Mask, bounds_of, owners

MAX_CELLS = 20_000_000  # series times slots of a week that are examined at once
_WEEKS_EXAMINED = 52
_WEEKS_TO_TRUST_BLANKS = 8
_RARE = 0.15  # a few special openings, such as Sundays in Advent, do not make a day open
_CHANCE = 0.007  # that any of the slots tested is taken for closed by mistake
_WEEKEND_CHANCE = 0.05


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
    first, last = slots[bounds[:-1], None], slots[bounds[1:] - 1, None]
    chances = _occurrences(first, last, week)

    by_day = counts.reshape(n, 7, per_day)
    is_closed = _is_rare(counts, chances).reshape(by_day.shape)
    day_counts, day_chances = counts, chances
    if per_day > 1:  # closed hours show within days, long before they show within weeks
        days = slots // per_day
        is_new_day = np.diff(days, prepend=0) != 0
        is_new_day[bounds[:-1]] = True
        day_counts = np.bincount((series * 7 + days % 7)[is_new_day], minlength=n * 7).reshape(n, 7)
        day_chances = _occurrences(first // per_day, last // per_day, 7)
        nights = np.repeat(day_counts.sum(axis=1, keepdims=True) - 1, per_day, axis=1)
        is_closed |= _is_rare(by_day.sum(axis=1), nights)[:, None]
        is_closed |= _is_rare(day_counts, day_chances)[:, :, None]
    is_closed[_skips_weekend(day_counts, day_chances), 5:] = True
    return Opening(~is_closed.reshape(n, week), counts > 0, (last - first >= 2 * week)[:, 0])


def _evidence(slots: Ints, bounds: Ints, is_known: Mask, week: int) -> tuple[Ints, Ints]:
    """The rows that count as signs of being open: recent ones, and in a long series no blanks."""
    lengths, starts = np.diff(bounds), bounds[:-1]
    is_short = slots[bounds[1:] - 1] - slots[starts] < _WEEKS_TO_TRUST_BLANKS * week
    counts = is_known | np.repeat(is_short | ~np.logical_or.reduceat(is_known, starts), lengths)
    latest = np.maximum.reduceat(np.where(counts, slots, slots.min()), starts)
    counts &= slots > np.repeat(latest - _WEEKS_EXAMINED * week, lengths)
    return slots[counts], bounds_of(np.add.reduceat(counts, starts, dtype=np.int64))


def _occurrences(first: Ints, last: Ints, cycle: int) -> Ints:
    """How often each place in a cycle comes up from `first` to `last`."""
    places = np.arange(cycle)
    return (last - places) // cycle - (first - 1 - places) // cycle


def _is_rare(counts: Ints, chances: Ints) -> Mask:
    """A binomial test of each slot against the open ones beside it, with Bonferroni's correction.

    A sensor that is merely sparser at night has no such edge between open and closed.
    """
    rates = counts / np.maximum(chances, 1)
    is_rare: Mask = rates <= _RARE * rates.max(axis=1, keepdims=True)
    tested = np.flatnonzero(is_rare.any(axis=1))
    counts, chances, rates, is_open = (
        counts[tested],
        chances[tested],
        rates[tested],
        ~is_rare[tested],
    )
    rows, room = ((is_open * each).sum(axis=1, keepdims=True) for each in (counts, chances))
    # The slots beside a rare one are few, and the busier may be so by luck.
    least = rates - 1.5 * np.sqrt(rates * (1 - rates).clip(0) / np.maximum(chances, 1))
    before, after = _rate_before(least, is_open), _rate_before(least[:, ::-1], is_open[:, ::-1])
    expected = np.minimum(np.maximum(before, after[:, ::-1]), rows / np.maximum(room, 1)).clip(0, 1)
    is_closed = ~is_open & (chances >= 2) & (rates <= _RARE * expected)
    chance = bdtr(counts[is_closed], chances[is_closed], expected[is_closed])
    is_closed[is_closed] = chance * counts.shape[1] < _CHANCE
    is_rare[tested] = is_closed
    return is_rare


def _rate_before(rates: Floats, is_open: Mask) -> Floats:
    """The rate of the latest open slot, round the cycle."""
    latest = np.maximum.accumulate(np.where(is_open, np.arange(rates.shape[1]), -1), axis=1)
    return np.take_along_axis(rates, np.where(latest < 0, latest[:, -1:], latest), axis=1)


def _skips_weekend(counts: Ints, chances: Ints) -> Mask:
    """By weekday. One weekend without rows is enough, if the other days seldom lack one."""
    absence = 1 - counts[:, :5].sum(axis=1) / np.maximum(chances[:, :5].sum(axis=1), 1)
    is_telling = chances[:, 5:].all(axis=1) & (
        absence ** chances[:, 5:].sum(axis=1) < _WEEKEND_CHANCE
    )
    return np.asarray(is_telling & counts[:, :5].all(axis=1) & ~counts[:, 5:].any(axis=1))
