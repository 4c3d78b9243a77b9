"""Steps of one length, perhaps with closed hours and weekdays left out."""

from dataclasses import dataclass

import numpy as np

from skly.data.arrays import Ints, last_few
from skly.data.axis import DAY, HOUR, MINUTE, SECOND, WEEK
from skly.data.calendars.spacing import Located, Spacing

MONDAY = -3 * DAY  # 1970 began on a Thursday
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_UNITS = {"week": WEEK, "day": DAY, "hour": HOUR, "minute": MINUTE, "second": SECOND}


@dataclass(frozen=True)
class Even(Spacing):
    """A slot every `step` ticks. The anchor is the time of slot zero."""

    step: int
    tolerance: int = 0
    """How far a time may be from its slot, as when a holiday moves a weekly row."""
    origin: int = MONDAY
    """Anchors lie within one step after this, so slots count from the start of a week."""
    open_slots: Ints | None = None
    """The slots of a week that are steps, the same on each open day. None for all."""

    def __str__(self) -> str:
        if self.open_slots is None:
            return _length_in_words(self.step)
        days = np.unique(self.open_slots // self.slots_per_day)
        names = ", ".join(WEEKDAYS[day][:3] for day in days)
        names = {"Mon, Tue, Wed, Thu, Fri": "weekdays"}.get(names, names)
        if self.step == DAY:
            return names if names == "weekdays" else f"open days ({names})"
        times = f"{self.steps_per_day} times a day"
        return times if len(days) == 7 else f"{times} on {names}"

    @property
    def slots_per_day(self) -> int:
        """Zero unless the slots repeat daily, a second or more apart."""
        return DAY // self.step if self.step >= SECOND and DAY % self.step == 0 else 0

    @property
    def steps_per_day(self) -> int:
        if self.open_slots is None:
            return self.slots_per_day
        return int(np.searchsorted(self.open_slots, self.open_slots[0] + self.slots_per_day))

    @property
    def steps_per_week(self) -> int:
        return 7 * self.slots_per_day if self.open_slots is None else len(self.open_slots)

    @property
    def seasons(self) -> tuple[int, ...]:
        year = 365.25 * DAY / self.step
        if self.step < MINUTE:
            cycles = [cycle // self.step for cycle in (MINUTE, HOUR) if cycle % self.step == 0]
        elif self.step == DAY:
            cycles = [self.steps_per_week, round(year * self.steps_per_week / 7)]
        elif self.slots_per_day:
            cycles = [self.steps_per_day, self.steps_per_week]
        elif self.step < DAY:
            cycles = [WEEK // self.step] if WEEK % self.step == 0 else []
        else:
            cycles = [round(year)]
        return tuple(sorted({cycle for cycle in cycles if cycle > 1}))

    def anchors(self, wall: Ints, bounds: Ints) -> Ints:
        recent, half = wall[last_few(bounds, 5)], self.step // 2
        drifts = (recent - recent[:, -1:] + half) % self.step - half
        typical: Ints = recent[:, -1:] + np.sort(drifts)[:, 2:3]
        return (typical - self.origin) % self.step + self.origin

    def slots(self, wall: Ints, anchors: Ints) -> Ints:
        """The nearest slot to each time."""
        return (wall - (anchors[..., 0] - (self.step - 1) // 2)) // self.step

    def locate(self, wall: Ints, anchors: Ints) -> Located:
        slots = self.slots(wall, anchors)
        is_off = np.abs(wall - anchors[..., 0] - slots * self.step) > self.tolerance
        if self.open_slots is None:
            return Located(slots, is_off, np.zeros_like(is_off))
        weeks, slot = np.divmod(slots, 7 * self.slots_per_day)
        position = np.searchsorted(self.open_slots, slot, side="right") - 1
        return Located(
            weeks * len(self.open_slots) + position, is_off, self.open_slots[position] != slot
        )

    def stamps(self, steps: Ints, anchors: Ints) -> Ints:
        if self.open_slots is None:
            return anchors[..., 0] + steps * self.step
        weeks, position = np.divmod(steps, len(self.open_slots))
        wall: Ints = anchors[..., 0] + weeks * WEEK + self.open_slots[position] * self.step
        return wall


def _length_in_words(step: int) -> str:
    for name, length in _UNITS.items():
        if step % length == 0:
            return f"{name}s" if step == length else f"every {step // length} {name}s"
    return f"every {step / SECOND:g} seconds"
