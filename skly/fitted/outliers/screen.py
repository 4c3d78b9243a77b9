"""Which departures a model must not see. Each history is judged by its own past alone."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from skly._engine.network import read_only
from skly.data.arrays import Floats, Ints, Mask, ranges
from skly.data.days import day_of, time_of_year
from skly.data.panel import Panel
from skly.fitted.outliers import scan
from skly.fitted.outliers.scan import Departures
from skly.models.histories import packed

_REACH = 4096
_YOUNG = 12  # steps, after which a model sees a new level for itself
_MOST_FACTOR = 3.0
_HISTORIES_AT_ONCE = 4096
_LEAST_SHARE = 0.2  # of a panel's series, for an event to be theirs
_FESTIVE_SEASON = 0.88  # as a share of the year: from mid-November on
_MOST_FESTIVE = 20  # times the usual value


class Screened(NamedTuple):
    """What to set aside, and what to make of each history's end."""

    histories: Ints
    ages: Ints
    """For each value to set aside: its history, and how many steps it lies before the last one."""
    others: Floats
    """For each history, how far the forecast would move if its last values were misjudged."""
    new_steps: Ints
    """For each history, the length of a new level that is too young for a model to see; or 0."""
    factors: Floats
    shifts: Floats
    """What brings the earlier values to that level."""

    def apply(self, panel: Panel, horizon: int) -> Panel:
        """The histories without those values, and at their new levels: a copy, if any changes."""
        moved = np.flatnonzero(self.new_steps)
        if not len(self.ages) and not len(moved):
            return panel
        panel = packed(panel, int(panel.lengths.max()), room=horizon if panel.columns else 0)
        panel.values[panel.ends[self.histories] - 1 - self.ages] = np.nan
        lengths = (panel.lengths - self.new_steps)[moved]
        earlier, owners = ranges(panel.starts[moved], lengths), np.repeat(moved, lengths)
        panel.values[earlier] = panel.values[earlier] * self.factors[owners] + self.shifts[owners]
        return panel


@dataclass(frozen=True)
class Screen:
    """It holds nothing per series, so a series gets one verdict in any company."""

    shared_days: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """The days, from 1970, of events that many of the training series had."""

    @classmethod
    def fit(cls, panel: Panel) -> Self:
        if panel.dates is None or len(panel) == 1:
            return cls()
        found = _scan(panel)
        found = _only(found, (found.outcomes == scan.PASSED) & _is_unrefuted(panel, found))
        days, counts = np.unique(day_of(_times(panel, found)), return_counts=True)
        return cls(days[counts >= max(_LEAST_SHARE * len(panel), 2)])

    def inspect(self, panel: Panel, whole: bool = False) -> Screened:
        """Judge the recent values of each history, for a forecast.

        With `whole`, judge all of them, a stretch at a time, and move no level: for training.
        """
        reach = max(_REACH, 4 * max(panel.seasons, default=1))
        counts = -(-panel.lengths // reach) if whole else np.ones(len(panel), np.int64)
        owners, backs = np.repeat(np.arange(len(panel)), counts), reach * ranges(0 * counts, counts)
        parts = panel.take(owners).without_last(backs)
        parts = replace(parts, starts=np.maximum(parts.starts, parts.ends - reach))
        found = _scan(parts)
        if not len(found.firsts):
            return Screened(found.firsts, found.firsts, *_read_ends(panel, found))
        is_open = (found.outcomes == scan.PASSED) | (backs[found.histories] == 0)
        found = _only(found, is_open & ~self._has_reason(parts, found))

        histories, outcomes = owners[found.histories], found.outcomes
        ages = backs[found.histories] + parts.lengths[found.histories] - 1 - found.firsts
        ends = _read_ends(panel, _only(found, slice(0))) if whole else _read_ends(parts, found)
        lengths = (found.stops - found.firsts) * np.isin(outcomes, (scan.PASSED, scan.DOUBTED))
        histories, ages = np.repeat(histories, lengths), -ranges(-ages, lengths)
        is_known = ~np.isnan(panel.values[panel.ends[histories] - 1 - ages])
        return Screened(histories[is_known], ages[is_known], *ends)

    def _has_reason(self, panel: Panel, found: Departures) -> Mask:
        """Whether a holiday explains a departure, or it may be a season that has come only once."""
        dates = panel.dates
        if dates is None:
            return np.zeros(len(found.firsts), np.bool_)
        times, values = _times(panel, found), panel.values[_places(panel, found)]
        days = day_of(times)
        is_modest = found.errors < _MOST_FESTIVE * np.abs(values - found.errors)
        is_festive = (time_of_year(days) > _FESTIVE_SEASON) & (found.errors > 0) & is_modest
        may_repeat = (found.outcomes == scan.PASSED) & _is_unrefuted(panel, found)
        has_reason = may_repeat & (is_festive | np.isin(days, self.shared_days))
        if dates.holidays is not None:
            slots = _places(panel, found) + dates.shifts[found.histories]
            steps = np.abs(days - day_of(dates.clock[np.where(slots, slots - 1, 1)]))
            near = dates.holidays.count_between(
                dates.regions[slots], days - steps - 1, days + steps + 4
            )
            has_reason |= (near > 0) & (steps <= 7) & is_modest
        return np.asarray(has_reason)


def _read_ends(panel: Panel, found: Departures) -> tuple[Floats, Ints, Floats, Floats]:
    """The fields of `Screened` that have an entry for each history."""
    others, factors, shifts = np.zeros(len(panel)), np.ones(len(panel)), np.zeros(len(panel))
    new_steps, steps = np.zeros(len(panel), np.int64), panel.lengths[found.histories] - found.firsts
    values = panel.values[_places(panel, found)]
    for at in np.flatnonzero((found.outcomes != scan.PASSED) & (steps <= _YOUNG)):
        history, error, expected = (
            found.histories[at],
            found.errors[at],
            values[at] - found.errors[at],
        )
        if found.outcomes[at] == scan.DOUBTED:
            others[history] = error
            continue
        if found.ranges[at] != scan.SIGNED and 0 < values[at] < _MOST_FACTOR * expected:
            factors[history] = values[at] / expected
        elif found.ranges[at] == scan.SIGNED or (found.ranges[at] == scan.POSITIVE and error > 0):
            shifts[history] = error
        else:  # a start from nothing, or a stop: the past says nothing of the new level
            continue
        others[history], new_steps[history] = -error, steps[at]
    return others, new_steps, factors, shifts


def _scan(panel: Panel) -> Departures:
    seasons = np.array(panel.seasons, np.int64)
    cycles = np.union1d(seasons, panel.calendar_seasons or ()).astype(np.int64)
    values, covariates = (
        read_only(np.ascontiguousarray(a)) for a in (panel.values, panel.covariates)
    )
    batches = []
    for first in range(0, max(len(panel), 1), _HISTORIES_AT_ONCE):
        part = panel.take(slice(first, first + _HISTORIES_AT_ONCE))
        size = scan.MOST_DEPARTURES * len(part)
        out = Departures._make(
            (*np.empty((4, size), np.int64), np.empty(size), np.empty(size, np.int64))
        )
        stretches = np.array(part.starts), np.array(part.ends)
        count = scan.scan(values, covariates, *stretches, seasons, cycles, out)
        out.histories[:count] += first
        batches.append([column[:count].copy() for column in out])
    return Departures._make(map(np.concatenate, zip(*batches, strict=True)))


def _only(found: Departures, chosen: Mask | slice) -> Departures:
    return Departures._make(column[chosen] for column in found)


def _places(panel: Panel, found: Departures) -> Ints:
    return panel.starts[found.histories] + found.firsts


def _times(panel: Panel, found: Departures) -> np.typing.NDArray[np.datetime64]:
    assert panel.dates is not None
    return panel.dates.clock.take(_places(panel, found) + panel.dates.shifts[found.histories])


def _is_unrefuted(panel: Panel, found: Departures) -> Mask:
    """Whether a history of most of a year has seen that time of the year only once."""
    assert panel.dates is not None
    clock, shifts, year = panel.dates.clock, panel.dates.shifts, np.timedelta64(364, "D")
    firsts, lasts = (clock[(at + shifts)[found.histories]] for at in (panel.starts, panel.ends - 1))
    times = _times(panel, found)
    return np.asarray(
        (times - firsts < year) & (lasts - times < year) & (lasts - firsts > year / 2)
    )
