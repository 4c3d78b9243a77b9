"""Holidays and dates as regressors, and the search for those that stand out year after year."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri
from scipy.stats import rankdata

from skly.data.arrays import Floats, Ints, Mask, ranges
from skly.data.days import DAYS_PER_YEAR, covered_days, day_of, first_day_of, month_of, weekday_of
from skly.data.holidays import Holidays
from skly.data.panel import Dates
from skly.models.regression.terms import Anchor, Event

SHORTEST_SEARCHED = 75
"""Days, for a day of the month to come three times."""
_MARGIN = 70  # days; no event lies further from its anchor
_WIDTHS = (1, 3, 7)
_MOST_ADMITTED = 24
_NEAR_CHANCE = 0.05


def anchor_days(anchor: Anchor, first: int, last: int) -> Ints:
    """The days of an anchor that is no holiday, rising, from before `first` to after `last`."""
    if anchor.kind == "weekend":
        days = np.arange(first - _MARGIN, last + _MARGIN)
        return days[weekday_of(days) > 4]
    low, high = month_of(np.array([first - _MARGIN, last + _MARGIN]))
    if anchor.kind == "easter":
        return _easter(np.arange(low // 12, high // 12 + 1) + 1970)
    months = np.arange(low, high + 2)
    days = first_day_of(months[months % 12 == anchor.month - 1] if anchor.month else months)
    weekdays = weekday_of(days)
    moves: dict[str, int | Ints] = {
        "first day": 0,
        "first weekday": (anchor.weekday - weekdays) % 7,
        "first working day": np.where(weekdays > 4, 7 - weekdays, 0),
        "last working day": np.where(weekdays == 0, -3, np.where(weekdays == 6, -2, -1)),
    }
    return np.asarray(days + moves[anchor.kind])


def _easter(years: Ints) -> Ints:
    """Western Easter Sunday, by the anonymous Gregorian algorithm (Meeus, 1991)."""
    golden, (century, year) = years % 19, np.divmod(years, 100)
    moon = (19 * golden + century - century // 4 - (8 * century + 13) // 25 + 15) % 30
    wait = (32 + 2 * (century % 4) + 2 * (year // 4) - moon - year % 4) % 7
    late = (golden + 11 * moon + 22 * wait) // 451
    return np.asarray(first_day_of(12 * (years - 1970) + 2) + 21 + moon + wait - 7 * late)


class Spans:
    """The days that some steps cover, held once for each distinct date and region."""

    def __init__(self, dates: Dates, slots: Ints, step: float) -> None:
        first = int(slots.min())
        used = slice(first, int(slots.max()) + 1)
        days = day_of(dates.clock[used])
        regions = dates.regions[used] if dates.holidays else np.zeros_like(days)
        which, keys = pd.factorize(days + 1j * regions)
        self.which: Ints = which[slots - first]
        self.days, self.regions = keys.real.astype(np.int64), keys.imag.astype(np.int64)
        self.starts, self.ends = covered_days(self.days, step)
        self.holidays, self.step = dates.holidays, step

    def counts(self, event: Event) -> Floats:
        """How often the event falls in each step."""
        return self._counts_by_date(event)[self.which]

    def stated_scores(self, residuals: Floats, known: Mask) -> dict[Event, float]:
        """For each of `stated_events`, the squared sum of its steps' residuals over their count."""
        which, size = self.which[known], len(self.days)
        sums, sizes = np.bincount(which, residuals[known], size), np.bincount(which, None, size)
        return {
            event: float(counts @ sums[dates]) ** 2 / max(float(counts @ sizes[dates]), 1)
            for event, (dates, counts) in self._stated_dates.items()
        }

    @cached_property
    def _stated_dates(self) -> dict[Event, tuple[Ints, Floats]]:
        """Many countries have a thousand holidays, and each falls on few of the dates."""
        found = {}
        for event in self.stated_events():
            dates = np.flatnonzero((counts := self._counts_by_date(event)) > 0)
            found[event] = dates, counts[dates]
        return found

    def _counts_by_date(self, event: Event) -> Floats:
        anchor, offset, width = event
        starts, ends = self.starts - offset - width + 1, self.ends - offset
        counts = np.zeros(len(starts))
        if not anchor.is_holiday:
            days = anchor_days(anchor, int(starts.min()), int(ends.max()))
            counts[:] = np.searchsorted(days, ends) - np.searchsorted(days, starts)
        elif holidays := self.holidays_of(anchor):
            at = np.isin(self.regions, np.unique(holidays.regions))
            counts[at] = holidays.count_between(self.regions[at], starts[at], ends[at])
        return np.minimum(counts, 1.0) if width > 1 else counts

    def holidays_of(self, anchor: Anchor) -> Holidays | None:
        if self.holidays is None or anchor.name:
            return self.holidays and self.holidays.named(anchor.name)
        on_weekdays = anchor.kind == "weekday holiday"
        return self.holidays.only(weekday_of(self.holidays.days) < (5 if on_weekdays else 7))

    def stated_events(self) -> list[Event]:
        """The holidays themselves, which need no search."""
        if self.holidays is None:
            return []
        anchors = [Anchor("holiday"), Anchor("weekday holiday")]
        anchors += [Anchor("holiday", name) for name in self.holidays.names]
        if self.step > 7:
            anchors.append(Anchor("weekend"))
        # A week may be dated by its last day.
        offsets = (0, round(self.step) - 1) if 1.5 < self.step < 28 else (0,)
        return [Event(anchor, offset) for anchor in anchors for offset in offsets]


class _Family(NamedTuple):
    """Candidates that share a chance of one false discovery."""

    chance: float
    events: list[tuple[Anchor, range, int]]
    """Anchors with their offsets and a width."""


@dataclass(frozen=True)
class EventSearch:
    """A rank test of many recurring days, by Stouffer's sum of their residuals' normal scores.

    Residuals are summed by day over all series, so a shared shock counts once. And however large
    a residual is, it is only one rank: an event seen once cannot pass.
    """

    spans: Spans
    known: Mask

    def admit(self, residuals: Floats, found: list[Event]) -> list[Event]:
        """The events that pass, best first. Those beside one already `found` pass more easily."""
        if not self._candidates:
            return []
        anchors, offsets, widths, hurdles, owners, cells, weights = self._table
        scores = self._normal_scores(residuals).ravel()[cells]
        weights = weights * ~np.isnan(scores)
        counts = np.bincount(owners, weights, len(offsets))
        sums = np.bincount(owners, weights * np.nan_to_num(scores), len(offsets))
        near = np.zeros(len(offsets), dtype=bool)
        for anchor, offset, width in found:
            same = np.array([one == anchor for one, _, _ in self._candidates])[anchors]
            near |= same & (widths == 1) & (offsets >= offset - 2) & (offsets <= offset + width + 1)
        hurdles = np.where(near, np.minimum(hurdles, _hurdle(_NEAR_CHANCE, near.sum())), hurdles)
        margins = np.where(
            counts > 1.5, np.abs(sums) / np.sqrt(np.maximum(counts, 1)) - hurdles, -1
        )
        best = np.argsort(-margins, kind="stable")[:_MOST_ADMITTED]
        return [
            Event(self._candidates[anchors[at]][0], int(offsets[at]), int(widths[at]))
            for at in best[margins[best] > 0]
        ]

    @cached_property
    def _extent(self) -> tuple[int, int]:
        """The first known day, and how many days follow."""
        which = self.spans.which[self.known]
        first = int(self.spans.starts[which].min())
        return first, int(self.spans.ends[which].max()) - first

    @cached_property
    def _families(self) -> list[_Family]:
        step, holidays, days = self.spans.step, self.spans.holidays, self._extent[1]
        windows = _WIDTHS[1:] if step <= 1 else ()
        families, names = [], holidays.names if holidays else ()

        def add(chance: float, anchors: list[Anchor], offsets: range, has_windows: bool) -> None:
            families.append(_Family(chance, [(one, offsets, 1) for one in anchors]))
            if has_windows and windows:
                events = [(one, offsets, width) for one in anchors for width in windows]
                families.append(_Family(chance / 2, events))

        if holidays is not None:
            add(0.1, [Anchor("holiday")], range(-7, 8), True)
            add(0.05, [Anchor("holiday", name) for name in names], range(-10, 11), True)
        if step <= 7 and days >= SHORTEST_SEARCHED:
            add(0.01, [Anchor("first day")], range(-4, 28), True)
            working = [Anchor("first working day"), Anchor("last working day")]
            add(0.005, working, range(1), False)
        if step <= 7 and days > DAYS_PER_YEAR:
            months = [Anchor("first day", month=month) for month in range(1, 13)]
            add(0.03, months, range(31), True)
            pairs = product(range(1, 13), range(7 if step <= 1 else 0))
            weekdays = [Anchor("first weekday", month=month, weekday=day) for month, day in pairs]
            add(0.01, weekdays, range(-7, 22, 7), False)
        if days > DAYS_PER_YEAR and (step <= 7 or holidays is not None):
            add(0.01, [Anchor("easter")], range(-48, 61), True)
        return [family for family in families if family.events]

    @cached_property
    def _candidates(self) -> list[tuple[Anchor, range, int]]:
        return [events for family in self._families for events in family.events]

    @cached_property
    def _table(self) -> tuple[Ints, Ints, Ints, Floats, Ints, Ints, Floats]:
        """For each event: its place among the candidates, its offset, width and hurdle.

        And for each of their occurrences: its event, its cell among the scores, and its weight.
        """
        (first, n_days), n_rows = self._extent, self.spans.regions.max() + 2
        sizes = np.array([len(offsets) for _, offsets, _ in self._candidates])
        owners, cells, weights = [], [], []
        for start, (anchor, offsets, width) in zip(
            np.cumsum(sizes) - sizes, self._candidates, strict=True
        ):
            rows, days, shares = self._occurrences(anchor)
            places = days[:, None] + np.array(offsets) - first
            day, offset = np.nonzero((places >= 0) & (places < n_days) & (rows < n_rows)[:, None])
            owners.append(start + offset)
            cells.append((_WIDTHS.index(width) * n_rows + rows[day]) * n_days + places[day, offset])
            weights.append(shares[day])
        counts = [sum(len(offsets) for _, offsets, _ in family.events) for family in self._families]
        hurdles = [_hurdle(one.chance, n) for one, n in zip(self._families, counts, strict=True)]
        return (
            np.repeat(np.arange(len(sizes)), sizes),
            np.concatenate([np.array(offsets) for _, offsets, _ in self._candidates]),
            np.repeat([width for _, _, width in self._candidates], sizes),
            np.repeat(hurdles, counts),
            np.concatenate(owners),
            np.concatenate(cells),
            np.concatenate(weights),
        )

    def _occurrences(self, anchor: Anchor) -> tuple[Ints, Ints, Floats]:
        """Their rows among the scores, their days, and weights that count each day once."""
        if not anchor.is_holiday or (holidays := self.spans.holidays_of(anchor)) is None:
            days = anchor_days(anchor, self._extent[0], sum(self._extent))
            return np.zeros_like(days), days, np.ones(len(days))
        _, which, counts = np.unique(holidays.days, return_inverse=True, return_counts=True)
        return holidays.regions + 1, holidays.days, 1 / counts[which]

    def _normal_scores(self, residuals: Floats) -> Floats:
        """By width, by row (all series, then each region) and by first day. NaN without data."""
        spans, (first, n_days) = self.spans, self._extent
        which, n_rows = spans.which[self.known], spans.regions.max() + 2
        counts = np.bincount(which, minlength=len(spans.days))
        sums = np.bincount(which, residuals[self.known], len(spans.days))
        lengths = np.where(counts > 0, spans.ends - spans.starts, 0)
        cells = ranges((spans.regions + 1) * n_days + spans.starts - first, lengths)
        grid = np.array(
            [np.bincount(cells, np.repeat(one, lengths), n_rows * n_days) for one in (sums, counts)]
        ).reshape(2, n_rows, n_days)
        grid[:, 0] = grid.sum(axis=1)
        n_ranked = n_rows if spans.holidays else 1
        running = np.pad(grid[:, :n_ranked], ((0, 0), (0, 0), (1, max(_WIDTHS)))).cumsum(axis=2)
        scores = np.full((len(_WIDTHS), n_rows, n_days), np.nan)
        for number, width in enumerate(_WIDTHS if spans.step <= 1 else _WIDTHS[:1]):
            total, count = running[..., width : width + n_days] - running[..., :n_days]
            means = np.where(count > 0, total / np.sqrt(np.maximum(count, 1)), np.nan)
            ranks = rankdata(means, axis=1, nan_policy="omit")
            scores[number, :n_ranked] = ndtri(
                (ranks - 0.5) / np.maximum((count > 0).sum(axis=1), 1)[:, None]
            )
        return scores


def _hurdle(chance: float, count: int) -> float:
    """Bonferroni's two-sided bound on the largest of some standard scores."""
    return float(-ndtri(chance / 2 / max(count, 1)))
