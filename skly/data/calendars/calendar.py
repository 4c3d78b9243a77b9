"""The calendar: a small object, apart from the data, that all series of a panel share."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from skly.data.arrays import Ints, Mask, owner_of
from skly.data.axis import DAY, HOUR, Axis
from skly.data.calendars.even import Even
from skly.data.calendars.opening import MAX_CELLS, read_opening
from skly.data.calendars.spacing import Located, Spacing
from skly.data.holidays import HolidayClosures, Holidays, Regions
from skly.data.rows import Rows

Absent = Literal["auto", "missing", "zero", "closed"]
_BATCH = 1 << 18  # rows located at once, so that temporaries stay small


class Alignment(NamedTuple):
    """Where each series sits on the calendar."""

    anchors: Ints
    is_open: Mask | None
    """By series and step of the week. None if every series is open at every step."""
    regions: Regions | None = None


@dataclass(frozen=True, repr=False)
class Calendar:
    """The times that are steps. `str` describes them in words."""

    spacing: Spacing
    absent: Absent = "auto"
    is_dated: bool = True
    is_local: bool = True
    """Steps follow the local clock, so that a daily peak keeps its hour. Otherwise UTC."""
    usual_opening: Mask | None = None
    """By slot of the week. None unless series may have closed times."""
    holidays: Ints = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    """Days since 1970 that the index's frequency names as closed."""
    closures: HolidayClosures | None = None
    """The public holidays that are closed too."""

    def __str__(self) -> str:
        if self.is_dated or not isinstance(self.spacing, Even):
            return str(self.spacing)
        return "steps" if self.spacing.step == 1 else "even steps"

    def __repr__(self) -> str:
        return f"<Calendar: {self}>"

    @property
    def seasons(self) -> tuple[int, ...] | None:
        return self.spacing.seasons if self.is_dated else None

    @property
    def steps_per_day(self) -> int:
        return self.spacing.steps_per_day if isinstance(self.spacing, Even) else 0

    @property
    def steps_per_week(self) -> int:
        return self.spacing.steps_per_week if isinstance(self.spacing, Even) else 0

    def is_finer_than(self, ticks: int) -> bool:
        return self.is_dated and isinstance(self.spacing, Even) and self.spacing.step < ticks

    @property
    def longest_closure(self) -> int:
        """The most steps in a row without a value that count as closed, not as missing."""
        if self.absent == "closed":
            return np.iinfo(np.int64).max
        is_trading = isinstance(self.spacing, Even) and self.spacing.open_slots is not None
        if self.absent == "auto" and (is_trading or len(self.holidays)):
            return self.steps_per_week + 2 * self.steps_per_day
        return 0

    def repeats_hours(self, axis: Axis) -> bool:
        """Whether a clock change repeats or skips whole steps."""
        is_fine = isinstance(self.spacing, Even) and self.spacing.step <= HOUR
        return is_fine and self.is_local and axis.changes_clock

    def wall(self, axis: Axis, ticks: Ints) -> Ints:
        return axis.to_wall(ticks) if self.is_local else ticks

    def align(self, rows: Rows) -> Alignment:
        wall = self.wall(rows.axis, rows.ticks)
        anchors = self.spacing.anchors(wall, rows.bounds)
        if self.usual_opening is None or not isinstance(self.spacing, Even):
            return Alignment(anchors, None)
        open_slots = slice(None) if self.spacing.open_slots is None else self.spacing.open_slots
        usual = self.usual_opening[open_slots]
        is_known = ~np.isnan(rows.values)
        spans = (wall[rows.lasts] - wall[rows.bounds[:-1]]) // self.spacing.step + 1
        if usual.all() and is_known.all() and (spans <= rows.lengths).all():
            return Alignment(anchors, None)
        is_open = np.empty((len(anchors), len(usual)), dtype=bool)
        batch = max(MAX_CELLS // len(self.usual_opening), 1)
        for start in range(0, len(anchors), batch):
            these, bounds = slice(start, start + batch), rows.bounds[start : start + batch + 1]
            part = slice(bounds[0], bounds[-1])
            slots = self.spacing.slots(
                wall[part], np.repeat(anchors[these], np.diff(bounds), axis=0)
            )
            found = read_opening(
                slots, bounds - bounds[0], is_known[part], self.spacing.slots_per_day
            )
            is_open[these] = found.or_else(self.usual_opening)[:, open_slots]
        is_open[~is_open.any(axis=1)] = usual
        return Alignment(anchors, None if is_open.all() else is_open)

    def locate(self, rows: Rows, alignment: Alignment) -> Located:
        located = Located(np.empty(len(rows), np.int64), *np.empty((2, len(rows)), dtype=bool))
        is_shared = (alignment.anchors == alignment.anchors[0]).all()
        for start in range(0, len(rows), _BATCH):
            part = slice(start, min(start + _BATCH, len(rows)))
            series = [0] if is_shared else owner_of(rows.bounds, np.arange(part.start, part.stop))
            found = self.spacing.locate(
                self.wall(rows.axis, rows.ticks[part]), alignment.anchors[series]
            )
            for whole, piece in zip(located, found, strict=True):
                whole[part] = piece
        return located

    def times(
        self, axis: Axis, alignment: Alignment, series: Ints, steps: Ints
    ) -> tuple[Ints, Mask]:
        """The ticks of some steps, and whether their series is open then."""
        wall = self.spacing.stamps(steps, alignment.anchors[series])
        axis.check_range(wall)
        ticks = axis.from_wall(wall) if self.is_local else wall
        is_open = self._is_open(alignment, series, steps, wall)
        if self.repeats_hours(axis):
            is_open &= axis.to_wall(ticks) == wall
        return ticks, is_open

    def future(
        self, axis: Axis, alignment: Alignment, series: Ints, ticks: Ints, steps: Ints, horizon: int
    ) -> tuple[Ints, Ints]:
        """The next open times after some rows, and how many steps ahead of its row each is."""
        series, ticks, steps, count = series[:, None], ticks[:, None], steps[:, None], horizon
        while True:
            times, ahead, is_open = self._following(axis, alignment, series, ticks, steps, count)
            if is_open.sum(axis=1).min() >= horizon:
                break
            count *= 2
        if count == horizon:
            return times, ahead
        chosen = np.argsort(~is_open, axis=1, kind="stable")[:, :horizon]
        return np.take_along_axis(times, chosen, 1), np.take_along_axis(ahead, chosen, 1)

    def _following(
        self, axis: Axis, alignment: Alignment, series: Ints, ticks: Ints, steps: Ints, count: int
    ) -> tuple[Ints, Ints, Mask]:
        """The next `count` times, how many steps ahead each is, and whether it is open."""
        ahead, spacing = np.arange(1, count + 1), self.spacing
        if isinstance(spacing, Even) and spacing.open_slots is None and self.repeats_hours(axis):
            # Real time runs evenly, while the local clock repeats or skips an hour of steps.
            times = ticks + ahead * spacing.step
            wall = axis.to_wall(times)
            later = spacing.slots(wall, alignment.anchors[series])
            return (
                times,
                np.maximum(later - steps, 1),
                self._is_open(alignment, series, later, wall),
            )
        times, is_open = self.times(axis, alignment, series, steps + ahead)
        return times, np.broadcast_to(ahead, times.shape), is_open

    def _is_open(self, alignment: Alignment, series: Ints, steps: Ints, wall: Ints) -> Mask:
        is_open = np.ones(steps.shape, dtype=bool)
        if len(self.holidays):
            is_open &= ~np.isin(wall // DAY, self.holidays)
        if self.closures is not None and (regions := alignment.regions) and wall.size:
            days = wall // DAY
            closed = self.closures.among(Holidays.of(regions.codes, days.min(), days.max()))
            is_open &= closed.count_between(regions.of_series[series], days, days + 1) == 0
        if alignment.is_open is not None:
            is_open &= alignment.is_open[series, steps % self.steps_per_week]
        return is_open
