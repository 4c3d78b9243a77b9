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
_HISTORIES_AT_ONCE = 4096
_LEAST_SHARE = 0.2  # of a panel's series, for an event to be theirs
_FESTIVE_SEASON = 0.88  # as a share of the year: from mid-November on
_MOST_FESTIVE = 20  # times the usual value


class Screened(NamedTuple):
    """The values to set aside, and the other reading of each history's end."""

    histories: Ints
    ages: Ints
    """For each value: its history, and how many steps it lies before the last one."""
    others: Floats
    """For each history, how far the forecast would move if its last values were misjudged."""
    shifts: Ints
    """For each history, how many values it has had since a sudden new level; 0 if none."""

    def apply(self, panel: Panel, horizon: int) -> Panel:
        """The histories with those values missing: a copy, if there are any."""
        if not len(self.ages):
            return panel
        room = horizon if panel.columns else 0
        panel = packed(panel, int(panel.lengths.max()), room)
        panel.values[panel.ends[self.histories] - 1 - self.ages] = np.nan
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
        """Judge the recent values of each history, or with `whole` all, a stretch at a time."""
        reach = max(_REACH, 4 * max(panel.seasons, default=1))
        counts = -(-panel.lengths // reach) if whole else np.ones(len(panel), np.int64)
        owners, backs = np.repeat(np.arange(len(panel)), counts), reach * ranges(0 * counts, counts)
        parts = panel.take(owners).without_last(backs)
        parts = replace(parts, starts=np.maximum(parts.starts, parts.ends - reach))
        found = _scan(parts)
        is_open = (found.outcomes == scan.PASSED) | (backs[found.histories] == 0)
        found = _only(found, is_open & ~self._has_reason(parts, found))

        histories, outcomes = owners[found.histories], found.outcomes
        ages = backs[found.histories] + parts.lengths[found.histories] - 1 - found.firsts
        others, shifts = np.zeros(len(panel)), np.zeros(len(panel), np.int64)
        for outcome, sign in (scan.DOUBTED, 1), (scan.JUMPED, -1):
            others[histories[outcomes == outcome]] = sign * found.errors[outcomes == outcome]
        shifts[histories[outcomes == scan.SHIFTED]] = 1 + ages[outcomes == scan.SHIFTED]
        lengths = (found.stops - found.firsts) * np.isin(outcomes, (scan.PASSED, scan.DOUBTED))
        histories, ages = np.repeat(histories, lengths), -ranges(-ages, lengths)
        is_known = ~np.isnan(panel.values[panel.ends[histories] - 1 - ages])
        return Screened(histories[is_known], ages[is_known], others, shifts)

    def _has_reason(self, panel: Panel, found: Departures) -> Mask:
        """Whether a holiday explains a departure, or it may be a season that has come only once."""
        dates = panel.dates
        if dates is None or not len(found.firsts):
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
            near = dates.holidays.count(dates.regions[slots], days - steps - 1, days + steps + 4)
            has_reason |= (near > 0) & (steps <= 7) & is_modest
        return np.asarray(has_reason)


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
        out = Departures(*np.empty((4, size), np.int64), np.empty(size))
        stretches = np.array(part.starts), np.array(part.ends)
        count = scan.scan(values, covariates, *stretches, seasons, cycles, out)
        out.histories[:count] += first
        batches.append([column[:count].copy() for column in out])
    return Departures._make(map(np.concatenate, zip(*batches, strict=True)))


def _only(found: Departures, chosen: Mask) -> Departures:
    return Departures._make(column[chosen] for column in found)


def _places(panel: Panel, found: Departures) -> Ints:
    return panel.starts[found.histories] + found.firsts


def _times(panel: Panel, found: Departures) -> np.typing.NDArray[np.datetime64]:
    assert panel.dates is not None
    return panel.dates.clock[_places(panel, found) + panel.dates.shifts[found.histories]]


def _is_unrefuted(panel: Panel, found: Departures) -> Mask:
    """Whether a history of most of a year has seen that time of the year only once."""
    assert panel.dates is not None
    clock, shifts, year = panel.dates.clock, panel.dates.shifts, np.timedelta64(364, "D")
    firsts, lasts = (clock[(at + shifts)[found.histories]] for at in (panel.starts, panel.ends - 1))
    times = _times(panel, found)
    return np.asarray(
        (times - firsts < year) & (lasts - times < year) & (lasts - firsts > year / 2)
    )
