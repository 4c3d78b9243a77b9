"""Months, quarters and years, each on a day that a rule gives."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from skly.data.arrays import Ints, inner_differences, last_few
from skly.data.axis import DAY, HOUR
from skly.data.calendars.even import WEEKDAYS
from skly.data.calendars.spacing import Located, Spacing

_TOLERANCE = 4  # days that a holiday and a weekend can move a date
_EVIDENCE = 24  # rows of a series that decide its rule


def _list_rules() -> list[tuple[int, list[int], str]]:
    """A rule is a day of the month and, by that day's weekday, a move. Likelier rules first."""
    stay, back, forth = [0] * 7, [0, 0, 0, 0, 0, -1, -2], [0, 0, 0, 0, 0, 2, 1]
    rules = [(31, stay, "{} ends"), (1, stay, "{} starts")]
    rules += [(day, stay, f"day {day} of each {{}}") for day in range(2, 31)]
    rules += [(31, back, "last weekday of each {}"), (1, forth, "first weekday of each {}")]
    for weekday, name in enumerate(WEEKDAYS):
        last = [-((other - weekday) % 7) for other in range(7)]
        rules.append((31, last, f"last {name} of each {{}}"))
        for week, nth in enumerate(("first", "second", "third", "fourth")):
            ahead = [(weekday - other) % 7 for other in range(7)]
            rules.append((1 + 7 * week, ahead, f"{nth} {name} of each {{}}"))
    rules += [(day, forth, f"day {day} of each {{}}, or the next weekday") for day in range(2, 27)]
    rules += [(day, back, f"day {day} of each {{}}, or the weekday before") for day in range(3, 31)]
    return rules


_RULES = _list_rules()
_DAYS = np.array([day for day, _, _ in _RULES])
_MOVES = np.array([moves for _, moves, _ in _RULES])


@dataclass(frozen=True)
class Months(Spacing):
    """A step every `stride` months. The anchor is (first month, rule, 12 times of day)."""

    stride: int
    rule: int
    """The rule of most series, and of any whose rows do not tell."""

    @classmethod
    def fit(cls, wall: Ints, bounds: Ints, is_even: bool, least_share: float) -> Self | None:
        """Find a rule that enough of the dates keep. `is_even`: a fixed length would do too."""
        days = wall // DAY
        strides = inner_differences(_month_of(days), bounds)
        if strides.min() < 1:
            return None
        matches = _count_matches(days, bounds)
        rule, share = int(matches.sum(axis=0).argmax()), matches.max(axis=1).mean() / _EVIDENCE
        is_plain = share == 1 and not _MOVES[rule].any()
        if share < least_share or (is_even and not is_plain):
            return None
        return cls(int(np.gcd.reduce(strides)), rule)

    def __str__(self) -> str:
        name = {1: "month", 3: "quarter", 6: "half-year", 12: "year"}.get(self.stride)
        phrase = _RULES[self.rule][2]
        if name and (self.stride == 1 or phrase.startswith("{}")):
            return phrase.format(name)
        return f"every {self.stride} months, {phrase.replace('each', 'the').format('month')}"

    @property
    def seasons(self) -> tuple[int, ...]:
        return (12 // self.stride,) if self.stride in (1, 2, 3, 4, 6) else ()

    def anchors(self, wall: Ints, bounds: Ints) -> Ints:
        recent = wall[last_few(bounds, _EVIDENCE)]
        days = recent // DAY
        months = _month_of(days)
        rules = np.full(len(days), self.rule)
        others = np.flatnonzero((_day_of(months, rules[:, None]) != days).any(axis=1))
        if len(others):
            matches = _count_matches(days[others].ravel(), np.arange(len(others) + 1) * _EVIDENCE)
            is_better = matches.max(axis=1) > matches[:, self.rule]
            rules[others[is_better]] = matches.argmax(axis=1)[is_better]
        times = _times_by_month(recent % DAY, months)
        return np.column_stack([months[:, -1] % self.stride, rules, times])

    def locate(self, wall: Ints, anchors: Ints) -> Located:
        days = wall // DAY
        first, last = days.min(), days.max()
        if anchors.size == anchors.shape[-1] and last - first < days.size // 2:
            # A panel has the same few dates many times.
            steps, is_off, is_closed = self.locate(np.arange(first, last + 1) * DAY, anchors)
            days -= first
            return Located(steps[days], is_off[days], is_closed[days])
        months = _month_of(days)
        steps, rest = np.divmod(months - anchors[..., 0], self.stride)
        is_off = (rest != 0) | (np.abs(days - _day_of(months, anchors[..., 1])) > _TOLERANCE)
        return Located(steps, is_off, np.zeros_like(is_off))

    def stamps(self, steps: Ints, anchors: Ints) -> Ints:
        months = steps * self.stride + anchors[..., 0]
        times = np.take_along_axis(anchors, 2 + months[..., None] % 12, axis=-1)[..., 0]
        return _day_of(months, anchors[..., 1]) * DAY + times


def day_in_month(months: Ints, day: int | Ints) -> Ints:
    """That day of each month, or the last of a shorter month. All count from 1970."""
    last: Ints = _convert(months + 1, "M", "D") - 1
    return np.minimum(_convert(months, "M", "D") + day - 1, last)


def _times_by_month(times: Ints, months: Ints) -> Ints:
    """Each series' time of day in each month. A local midnight kept in UTC moves in summer."""
    usual = np.sort(times[:, -3:])[:, 1:2]
    by_month = np.repeat(usual, 12, axis=1)
    np.put_along_axis(by_month, months % 12, times, axis=1)
    repeats = (np.take_along_axis(by_month, months % 12, axis=1) == times).all(axis=1)
    is_summer_time = repeats & (np.ptp(months, axis=1) >= 12) & (np.ptp(times, axis=1) == HOUR)
    return np.where(is_summer_time[:, None], by_month, usual)


def _month_of(days: Ints) -> Ints:
    return _convert(days, "D", "M")


def _convert(counts: Ints, unit: str, new_unit: str) -> Ints:
    low, high = counts.min(), counts.max()
    if high - low < counts.size // 2:  # a panel has the same few dates many times
        converted: Ints = _convert(np.arange(low, high + 1), unit, new_unit)[counts - low]
        return converted
    return counts.astype(f"M8[{unit}]").astype(f"M8[{new_unit}]").view(np.int64)


def _day_of(months: Ints, rules: Ints) -> Ints:
    days = day_in_month(months, _DAYS[rules])
    moved: Ints = days + _MOVES[rules, (days + 3) % 7]
    return moved


def _count_matches(days: Ints, bounds: Ints) -> NDArray[np.uint8]:
    """For each series and rule, how many of its latest dates the rule gives."""
    distinct, which = np.unique(days[last_few(bounds, _EVIDENCE)], return_inverse=True)
    gives = _day_of(_month_of(distinct)[:, None], np.arange(len(_RULES))) == distinct[:, None]
    counts = np.zeros((len(bounds) - 1, len(_RULES)), dtype=np.uint8)
    for column in which.reshape(-1, _EVIDENCE).T:
        counts += gives[column]
    return counts
