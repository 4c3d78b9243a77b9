"""Which departures a model must not see. Each history is judged by its own past alone."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from skly._engine.network import read_only
from skly.data.arrays import Floats, Ints, Mask, ranges
from skly.data.days import day_of, time_of_year
from skly.data.panel import Panel
from skly.fitted.outliers import scan
from skly.fitted.outliers.launches import since_launch
from skly.models.histories import packed

_REACH = 4096
_MOST_FACTOR = 3.0
_LIKE = 2.5  # the factor within which two rises are alike
_HISTORIES_AT_ONCE = 4096
_LEAST_SHARE = 0.2  # of a panel's series, for an event to be theirs
_FESTIVE_SEASON = 0.88  # as a share of the year: from mid-November on
_MOST_FESTIVE = 20  # times the usual value
_YEAR = np.timedelta64(364, "D")


class Departures(NamedTuple):
    """An entry for each. Places count from the history's start."""

    histories: Ints
    firsts: Ints
    stops: Ints
    outcomes: Ints
    expected: Floats
    observed: Floats
    """Its first value, as it should have been and as it was; for a new level, on average."""
    is_relative: Mask
    """Whether the history has hardly a negative value, so that ratios mean something."""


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
    """The events that many of the training series had, as `_day_and_side` gives them."""

    @classmethod
    def fit(cls, panel: Panel) -> Self:
        if panel.dates is None or len(panel) == 1:
            return cls()
        firsts, lasts = _first_and_last_times(panel)
        young = panel.take(lasts - firsts < 2 * _YEAR)  # any other has seen each time twice
        found = _scan(young)
        found = _only(found, (found.outcomes == scan.PASSED) & _is_unrefuted(young, found))
        days, counts = np.unique(_day_and_side(young, found), return_counts=True)
        return cls(days[counts >= max(_LEAST_SHARE * len(panel), 2)])

    def for_training(self, panel: Panel, horizon: int) -> Panel:
        """The histories as a model will see them when it forecasts: `panel` itself, if alike."""
        return since_launch(self.inspect(panel, whole=True).apply(panel, horizon))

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
        found = _only(found, is_open & ~_is_usual_burst(found) & ~self._has_reason(parts, found))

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
        days, errors = day_of(_times(panel, found)), found.observed - found.expected
        is_modest = errors < _MOST_FESTIVE * np.abs(found.expected)
        is_festive = (time_of_year(days) > _FESTIVE_SEASON) & (errors > 0) & is_modest
        may_repeat = (found.outcomes == scan.PASSED) & _is_unrefuted(panel, found)
        is_shared = np.isin(_day_and_side(panel, found), self.shared_days)
        has_reason = may_repeat & (is_festive | is_shared)
        if dates.holidays is not None:
            slots = _places(panel, found) + dates.shifts[found.histories]
            steps = np.abs(days - day_of(dates.clock[np.where(slots, slots - 1, 1)]))
            near = dates.holidays.count_between(
                dates.regions[slots], days - steps - 1, days + steps + 4
            )
            has_reason |= (near > 0) & (steps <= 7) & is_modest
        return np.asarray(has_reason)


def _is_usual_burst(found: Departures) -> Mask:
    """Whether its history has two other rises of about its size, each of more than one value."""
    rises, counts = found.observed - found.expected, np.bincount(found.histories)[found.histories]
    ones = np.repeat(np.arange(len(rises)), counts)
    others = ranges(np.searchsorted(found.histories, found.histories), counts)
    is_burst = (found.stops - found.firsts > 1) & (rises > 0)
    is_like = (ones != others) & is_burst[others] & (_LIKE * rises[others] > rises[ones])
    return np.asarray((rises > 0) & (np.bincount(ones[is_like], minlength=len(rises)) >= 2))


def _read_ends(panel: Panel, found: Departures) -> tuple[Floats, Ints, Floats, Floats]:
    """The fields of `Screened` that have an entry for each history."""
    others, factors, shifts = np.zeros(len(panel)), np.ones(len(panel)), np.zeros(len(panel))
    new_steps = np.zeros(len(panel), np.int64)
    ends = _only(found, found.outcomes != scan.PASSED)
    for history, first, stop, outcome, expected, observed, is_relative in zip(*ends, strict=True):
        if outcome == scan.DOUBTED:
            others[history] = observed - expected
            continue
        if is_relative and 0 < observed < _MOST_FACTOR * expected:
            factors[history], shifts[history] = observed / expected, 0.0
        elif not is_relative or 0 < expected < observed:
            factors[history], shifts[history] = 1.0, observed - expected
        else:  # a start from nothing, or a stop: the past says nothing of the new level
            continue
        others[history], new_steps[history] = expected - observed, stop - first
    return others, new_steps, factors, shifts


def _scan(panel: Panel) -> Departures:
    seasons = np.array(panel.seasons, np.int64)
    cycles = np.union1d(seasons, panel.calendar_seasons or ()).astype(np.int64)
    values, covariates = (
        read_only(np.ascontiguousarray(a)) for a in (panel.values, panel.covariates)
    )
    room, n_fields = np.empty((scan.ROOM, panel.lengths.max(initial=0))), len(Departures._fields)
    batches = [np.empty((0, n_fields))]
    for first in range(0, len(panel), _HISTORIES_AT_ONCE):
        part = panel.take(slice(first, first + _HISTORIES_AT_ONCE))
        out = np.empty((scan.MOST_DEPARTURES * len(part), n_fields))
        stretches = np.array(part.starts), np.array(part.ends)
        count = scan.scan(values, covariates, *stretches, seasons, cycles, room, out)
        out[:count, 0] += first
        batches.append(out[:count].copy())
    columns = np.concatenate(batches).T
    return Departures._make((*columns[:4].astype(np.int64), *columns[4:6], columns[6] > 0))


def _only(found: Departures, chosen: Mask | slice) -> Departures:
    return Departures._make(column[chosen] for column in found)


def _places(panel: Panel, found: Departures) -> Ints:
    return panel.starts[found.histories] + found.firsts


def _times(panel: Panel, found: Departures) -> np.typing.NDArray[np.datetime64]:
    assert panel.dates is not None
    return panel.dates.clock.take(_places(panel, found) + panel.dates.shifts[found.histories])


def _day_and_side(panel: Panel, found: Departures) -> Ints:
    """Twice the day from 1970, and 1 more for a rise: a rise and a fall are no common season."""
    return np.asarray(2 * day_of(_times(panel, found)) + (found.observed > found.expected))


def _first_and_last_times(panel: Panel) -> np.typing.NDArray[np.datetime64]:
    assert panel.dates is not None
    slots = np.stack([panel.starts, panel.ends - 1]) + panel.dates.shifts
    return np.asarray(panel.dates.clock[slots])


def _is_unrefuted(panel: Panel, found: Departures) -> Mask:
    """Whether a history of most of a year has seen that time of the year only once."""
    times, (firsts, lasts) = (
        _times(panel, found),
        _first_and_last_times(panel.take(found.histories)),
    )
    return np.asarray(
        (times - firsts < _YEAR) & (lasts - times < _YEAR) & (lasts - firsts > _YEAR / 2)
    )
