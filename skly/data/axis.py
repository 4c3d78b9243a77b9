"""Times of every kind as whole numbers, called ticks, and back.

A tick is a microsecond since 1970 (in UTC, if the times have a zone), or the integer itself.
"""

import datetime as dt
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from skly.data.arrays import Ints
from skly.data.distinct import factorize
from skly.data.notices import quoted

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY

_TICKS_PER_UNIT = {"s": SECOND, "ms": 1000, "us": 1}
_FIRST_TICK, _LAST_TICK = -719_162 * DAY, 2_932_897 * DAY - 1  # the years 1 to 9999
_LARGEST_INTEGER = 2**61
_OFFSET = r"(?<=\d)\s?(?:Z|[+-]\d\d(?::?\d\d)?)$"


@dataclass(frozen=True)
class Axis:
    """The kind of time that a table uses."""

    kind: Literal["datetime", "date", "period", "duration", "integer"]
    unit: str = "us"
    """The resolution, or the dtype of periods."""
    zone: dt.tzinfo | None = None
    nanoseconds: int = 0
    """What every stamp has beyond its microseconds, as the ends of periods do."""
    offsets: Ints | None = None
    """For stamps with several UTC offsets and no zone: rows of (since when, offset)."""

    def __str__(self) -> str:
        if self.kind in ("datetime", "date"):
            return f"dates {'with' if self.zone else 'without'} a time zone"
        return self.unit if self.kind == "period" else f"{self.kind}s"

    @property
    def is_dated(self) -> bool:
        return self.kind not in ("integer", "duration")

    @property
    def changes_clock(self) -> bool:
        return self.offsets is not None or bool(self.zone and self.zone.utcoffset(None) is None)

    def joined(self, other: Self, where: str) -> Self:
        """The axis that also holds the other's times."""
        if str(other) != str(self):
            raise ValueError(
                f"The times of {where} are {other}, but those of the series are {self}. "
                "Give both the same kind of time."
            )
        if self.zone is None or self.zone.utcoffset(None) is None or other.offsets is None:
            return self
        if self.offsets is None:
            return replace(self, offsets=other.offsets, zone=other.zone)
        offsets = np.unique(np.concatenate([self.offsets, other.offsets]), axis=0)
        return replace(self, offsets=offsets, zone=_fixed_zone(offsets[-1, 1]))

    def index(self, ticks: Ints, name: Any = None) -> pd.Index:
        """Turn ticks back into times."""
        if self.kind == "integer":
            return pd.Index(ticks, name=name)
        if self.kind == "period":
            freq = pd.api.types.pandas_dtype(self.unit).freq
            return pd.DatetimeIndex(ticks.view("M8[us]"), name=name).to_period(freq)
        unit = self.unit
        if unit == "ns" and np.abs(ticks).max(initial=0) < 2**63 // 1000 - 1:
            counts = ticks * 1000 + self.nanoseconds
        else:
            unit = "us" if unit == "ns" else unit
            counts = ticks // _TICKS_PER_UNIT[unit]
        if self.kind == "duration":
            return pd.TimedeltaIndex(counts.view(f"m8[{unit}]"), name=name)
        index = pd.DatetimeIndex(counts.view(f"M8[{unit}]"), name=name)
        return index.tz_localize("UTC").tz_convert(self.zone) if self.zone else index

    def label(self, tick: int) -> str:
        """A time as messages show it."""
        time = self.index(np.array([tick], dtype=np.int64))[0]
        if self.kind == "integer":
            return f"step {time}"
        return str(time).removesuffix(" 00:00:00")

    def place(self, series_id: Any, tick: int) -> str:
        """A time of a series, as messages show it."""
        return f"{self.label(tick)} in {quoted(series_id)}"

    def check_range(self, ticks: Ints) -> None:
        if self.is_dated and ticks.max() > _LAST_TICK:
            raise ValueError("The forecast would pass the year 9999. Ask for a shorter horizon.")

    def to_wall(self, ticks: Ints) -> Ints:
        """What the local clock shows."""
        if self.offsets is not None:
            return ticks + self._offset_at(ticks, self.offsets)
        if self.zone is None:
            return ticks
        instants = pd.DatetimeIndex(ticks.ravel().view("M8[us]"), tz="UTC")
        wall: Ints = instants.tz_convert(self.zone).tz_localize(None).asi8
        return wall.reshape(ticks.shape)

    def from_wall(self, wall: Ints) -> Ints:
        """When the local clock first shows these times, or jumps past them."""
        if self.offsets is not None:
            return wall - self._offset_at(wall - self.offsets[:, 1].max(), self.offsets)
        if self.zone is None:
            return wall
        ticks: Ints = (
            pd.DatetimeIndex(wall.ravel().view("M8[us]"))
            .tz_localize(self.zone, ambiguous=np.ones(wall.size, bool), nonexistent="shift_forward")
            .asi8
        )
        return ticks.reshape(wall.shape)

    @staticmethod
    def _offset_at(ticks: Ints, offsets: Ints) -> Ints:
        found: Ints = offsets[np.searchsorted(offsets[1:, 0], ticks, side="right"), 1]
        return found


def is_fixed_length(freq: Any) -> bool:
    """Whether pandas counts a frequency in real time, and not by the local clock."""
    return isinstance(freq, pd.offsets.Tick) and not isinstance(freq, pd.offsets.Day)


def to_ticks(column: Any, where: str) -> tuple[Axis, Ints]:
    """Read an index or a column of times. The ticks are a new array."""
    times = pd.Index(column, dtype=column.dtype, copy=False)
    if times.hasnans:
        row = np.argmax(times.isna())
        raise ValueError(f"Row {row} has no time in {where}. Give it one, or drop the row.")
    if str(times.dtype).startswith(("timestamp[", "duration[")):  # Arrow's
        times = pd.Index(times.array.__arrow_array__().to_pandas())
    if isinstance(times, pd.DatetimeIndex | pd.TimedeltaIndex):
        return _read_stamps(times, where)
    if isinstance(times, pd.PeriodIndex):
        return Axis("period", str(times.dtype)), times.asfreq("us", how="start").asi8.copy()
    if times.dtype.kind in "iuf":
        return Axis("integer"), _read_integers(times, where)
    if times.inferred_type == "string" and len(times[0]) <= len("2024-12-31 23:59:59"):
        with suppress(ValueError):  # the slower way below finds the cause
            plain = pd.to_datetime(times, format="ISO8601")
            if plain.tz is None and not plain.hasnans:
                return _read_stamps(plain, where)
    codes, distinct = factorize(times, where)
    axis, ticks = _read_objects(pd.Index(np.asarray(distinct, dtype=object)), where)
    return axis, ticks[codes]


def _read_stamps(times: pd.Index, where: str) -> tuple[Axis, Ints]:
    kind: Any = "datetime" if isinstance(times, pd.DatetimeIndex) else "duration"
    axis, counts = Axis(kind, times.unit, getattr(times, "tz", None)), times.asi8
    if times.unit == "ns":
        ticks, rest = np.divmod(counts, 1000)
        if rest.min() == rest.max():
            return replace(axis, nanoseconds=int(rest[0])), ticks
        if np.ptp(ticks) < 1000 * len(ticks):
            raise ValueError(
                f"The times in {where} have no regular spacing in microseconds, as "
                f"{times[np.argmax(rest != rest[0])]} shows. Round or resample them, or number "
                "the rows instead."
            )
        return axis, ticks  # the stamps of events or of a logger, which are rounded anyway
    scale = _TICKS_PER_UNIT[times.unit]
    for row in (counts.argmin(), counts.argmax()):
        if not _FIRST_TICK <= int(counts[row]) * scale <= _LAST_TICK:
            raise ValueError(
                f"Row {row} of {where}, {times.values[row]}, is outside the years 1 to 9999. "
                "Correct or drop it."
            )
    return axis, counts * scale


def _read_integers(times: pd.Index, where: str) -> Ints:
    numbers = times.to_numpy()
    wrong = np.abs(numbers) > _LARGEST_INTEGER
    if numbers.dtype.kind == "f":
        wrong |= numbers != np.floor(numbers)
    if wrong.any():
        raise ValueError(
            f"{numbers[wrong.argmax()]} in {where} is neither a date nor a whole number of steps. "
            "Convert the times with pandas.to_datetime, or number the rows 0, 1, 2, ..."
        )
    ticks: Ints = numbers.astype(np.int64)
    if _are_packed_dates(ticks):
        raise ValueError(
            f"The numbers in {where}, such as {ticks[0]}, look like dates, and as numbers they are "
            "not evenly spaced. Convert them, as in pandas.to_datetime(times, format='%Y%m%d')."
        )
    return ticks


def _are_packed_dates(ticks: Ints) -> bool:
    """Whether these count like 202411, 202412, 202501 or 20241231, 20250101."""
    low, high = ticks.min(), ticks.max()
    if not any(1800 * scale < low and high < 2200 * scale for scale in (100, 10_000)):
        return False
    ends = ticks % 100
    return bool(low // 100 != high // 100 and ends.min() >= 1 and ends.max() <= 53)


def _read_objects(times: pd.Index, where: str) -> tuple[Axis, Ints]:
    """Read distinct Python objects: dates, datetimes, numbers, periods or ISO 8601 text."""
    if times.inferred_type == "date":
        return Axis("date"), _read_stamps(pd.DatetimeIndex(times.to_numpy("M8[us]")), where)[1]
    typed = pd.Index(times.tolist())
    if typed.dtype.kind in "iufmM" or isinstance(typed, pd.PeriodIndex):
        return to_ticks(typed, where)
    text = times.astype(str).str.strip()
    instants = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
    if instants.hasnans:
        raise ValueError(
            f"{times[np.argmax(instants.isna())]!r} in {where} is not a time, or not written as "
            "2024-12-31. Convert the times with pandas.to_datetime and their format."
        )
    has_offset = text.str.contains(r":.*" + _OFFSET)
    if not has_offset.any():
        return _read_stamps(instants.tz_localize(None), where)
    if not has_offset.all():
        raise ValueError(
            f"{text[np.argmin(has_offset)]} in {where} has no UTC offset, but other times have. "
            "Write them all in one way."
        )
    axis, ticks = _read_stamps(instants, where)
    local = pd.to_datetime(text.str.replace(_OFFSET, "", regex=True), format="ISO8601")
    offsets = np.column_stack([ticks, _read_stamps(local, where)[1] - ticks])[np.argsort(ticks)]
    changes = offsets[np.diff(offsets[:, 1], prepend=DAY) != 0]
    return replace(axis, zone=_fixed_zone(changes[-1, 1]), offsets=changes), ticks


def _fixed_zone(offset: int) -> dt.tzinfo:
    return dt.timezone(dt.timedelta(microseconds=int(offset)))
