"""Rows laid out on a calendar, one value per step."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from skly.data.arrays import Floats, Ints, Mask, bounds_of, owner_of, runs
from skly.data.calendars import Alignment, Calendar
from skly.data.limits import LONG_SPAN, MAX_ABSENT_STEPS, MAX_STRETCH
from skly.data.panel import Panel
from skly.data.rows import AGGREGATE, Rows


class Steps(NamedTuple):
    """Some steps of a timeline."""

    positions: Ints
    series: Ints
    ticks: Ints


@dataclass(frozen=True)
class Timeline:
    """Series ``i`` has the steps ``values[bounds[i]:bounds[i + 1]]``, from its first row on."""

    rows: Rows
    calendar: Calendar
    alignment: Alignment
    first_steps: Ints
    bounds: Ints
    values: Floats
    positions: Ints | None
    """The latest step that each row has reached. None if rows and steps are one and the same."""
    off_rows: Ints
    """Rows between the steps."""
    closed_rows: Ints
    """Rows at times when the calendar is closed."""
    crowded_rows: Ints
    """Rows whose step an earlier row has taken, as in the hour that a clock change repeats."""

    @classmethod
    def lay(cls, rows: Rows, calendar: Calendar, alignment: Alignment | None = None) -> Self:
        alignment = alignment or calendar.align(rows)
        steps, is_off, is_closed = calendar.locate(rows, alignment)
        first_steps = steps[rows.bounds[:-1]]
        spans = np.maximum.reduceat(steps, rows.bounds[:-1]) - first_steps + 1
        _check_spans(rows, steps, spans)
        bounds = bounds_of(spans)
        steps += np.repeat(bounds[:-1] - first_steps, rows.lengths)
        positions = np.maximum.accumulate(steps, out=steps)
        is_crowded = np.append(False, positions[1:] == positions[:-1]) & ~is_closed
        aside = [np.flatnonzero(mask) for mask in (is_off, is_closed, is_crowded)]
        if bounds[-1] == len(rows) and not (len(aside[1]) or len(aside[2])):
            return cls(rows, calendar, alignment, first_steps, bounds, rows.values, None, *aside)
        values, is_used = np.full(bounds[-1], np.nan), ~(is_closed | is_crowded)
        values[positions[is_used]] = rows.values[is_used]
        timeline = cls(rows, calendar, alignment, first_steps, bounds, values, positions, *aside)
        if calendar.absent == "zero":
            values[timeline.absent().positions] = 0.0
        return timeline

    @cached_property
    def panel(self) -> Panel:
        """The histories, each from its first known value. One without any is empty."""
        return Panel.from_lengths(self.values, np.diff(self.bounds)).from_first_values()

    def position_of(self, rows: Ints) -> Ints:
        return rows if self.positions is None else self.positions[rows]

    def step_at(self, series: Ints, positions: Ints) -> Ints:
        return self.first_steps[series] + positions - self.bounds[series]

    def times(self, series: Ints, steps: Ints) -> tuple[Ints, Mask]:
        return self.calendar.times(self.rows.axis, self.alignment, series, steps)

    def future(self, origins: Ints, horizon: int) -> tuple[Ints, Ints]:
        """The times that follow some rows, and how many steps ahead each is."""
        series = owner_of(self.rows.bounds, origins)
        steps = self.step_at(series, self.position_of(origins))
        ticks = self.rows.ticks[origins]
        return self.calendar.future(self.rows.axis, self.alignment, series, ticks, steps, horizon)

    def absent(self, with_holidays: bool = False) -> Steps:
        """The steps that have no row although their series was open."""
        has_row = np.full(len(self.values), self.positions is None)
        if self.positions is not None:
            has_row[np.delete(self.positions, self.closed_rows)] = True
        positions = np.flatnonzero(~has_row)
        series = owner_of(self.bounds, positions)
        if not len(positions):
            return Steps(positions, series, positions)
        ticks, is_open = self.times(series, self.step_at(series, positions))
        is_open &= positions > self.bounds[series]
        if self.calendar.absent != "zero" and not with_holidays:
            is_open &= ~self.is_holiday(series, positions)
        return Steps(positions[is_open], series[is_open], ticks[is_open])

    def is_holiday(self, series: Ints, positions: Ints) -> Mask:
        """Whether steps without a value lie in a closure: a short run that spans a night."""
        longest = self.calendar.longest_closure
        if not longest or self.calendar.absent == "closed":
            return np.full(len(positions), bool(longest))
        starts, ends = runs(np.isnan(self.values))
        run, per_day = owner_of(starts, positions), self.calendar.steps_per_day
        before, after = self.step_at(series, starts[run] - 1), self.step_at(series, ends[run])
        spans_night: Mask = before // per_day != after // per_day
        return spans_night & (ends[run] - starts[run] <= longest)

    def completed(self) -> Rows:
        """The rows, with one added for each absent step."""
        positions, series, ticks = self.absent()
        if self.positions is None or not len(positions):
            return self.rows
        rows, at = self.rows, np.searchsorted(self.positions, positions)
        return replace(
            rows,
            bounds=bounds_of(rows.lengths + np.bincount(series, minlength=len(rows.ids))),
            ticks=np.insert(rows.ticks, at, ticks),
            values=np.insert(rows.values, at, self.values[positions]),
        )


def _check_spans(rows: Rows, steps: Ints, spans: Ints) -> None:
    """Refuse to allocate the steps that a mistyped time would make."""
    is_stretched = (spans > LONG_SPAN) & (spans // MAX_STRETCH > rows.lengths)
    if not is_stretched.any() and spans.sum(dtype=float) - len(rows) <= MAX_ABSENT_STEPS:
        return
    series = int(np.argmax(is_stretched if is_stretched.any() else spans - rows.lengths))
    first, end = rows.bounds[series : series + 2]
    gaps = np.diff(steps[first:end])
    widest = int(gaps.argmax())
    if gaps[widest] < spans[series] // 2:
        raise ValueError(
            f"{len(rows):,} rows would become {spans.sum(dtype=float):,.0f} steps: the times have "
            f"no regular spacing, as around {rows.place_of(first + widest)}. {AGGREGATE}"
        )
    raise far_row_error(rows, series, steps)


def far_row_error(rows: Rows, series: int, steps: Ints) -> ValueError:
    """Name the row beside a series' widest gap, on the side that has fewer rows."""
    first, end = rows.bounds[series : series + 2]
    gaps = np.diff(steps[first:end])
    widest = gaps.argmax()
    row, gap = first + widest + (2 * widest >= len(gaps) - 1), gaps[widest]
    return ValueError(
        f"{rows.place_of(row)} lies {gap:,} steps from the other rows of its series. "
        "Correct its time if that is mistyped, or drop the rows on that side of the gap."
    )
