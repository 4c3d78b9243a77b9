"""The periods into which `freq` cuts time."""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from pandas.tseries.frequencies import to_offset

from skly.data.arrays import Ints
from skly.data.axis import DAY, Axis, is_fixed_length
from skly.data.limits import MAX_PERIODS

UNITS = {
    "minute": "min",
    "hour": "h",
    "day": "D",
    "week": "W-MON",
    "month": "MS",
    "quarter": "QS",
    "year": "YS",
}
_NAIVE = Axis("datetime")


def offset_of(freq: Any) -> Any:
    """The pandas offset that a value of `freq` means."""
    try:
        offset = to_offset(UNITS.get(freq, freq) if isinstance(freq, str) else freq)
    except (TypeError, ValueError):
        offset = None
    if offset is None or usual_length(offset) < 1:
        raise ValueError(
            f"freq={freq!r} is not known. Choose among {', '.join(UNITS)}, or give a pandas "
            'offset, such as "15min" or "W-SUN".'
        )
    return offset


def usual_length(offset: Any) -> int:
    """In ticks."""
    start = pd.Timestamp("2001-01-01 10:00") + offset
    return int((start + offset - start) // pd.Timedelta(microseconds=1))


class Periods(NamedTuple):
    """Period ``i`` is dated ``labels[i]``, and lasts from ``edges[i]`` to before the next edge."""

    labels: Ints
    edges: Ints

    @classmethod
    def covering(cls, axis: Axis, freq: Any, first: int, last: int) -> Self:
        """The periods from the one that holds `first` to the one that holds `last`."""
        offset, wall = offset_of(freq), axis.to_wall(np.array([first]))
        if is_fixed_length(offset):
            midnight = int(axis.from_wall(wall - wall % DAY)[0])
            return cls.starting(axis, freq, first - (first - midnight) % usual_length(offset), last)
        side = "left" if freq == "week" else None
        bins = pd.Series(0, _NAIVE.index(wall)).resample(offset, closed=side, label=side)
        label = bins.size().index.as_unit("us").asi8
        return cls.starting(axis, freq, int(axis.from_wall(label)[0]), last)

    @classmethod
    def starting(cls, axis: Axis, freq: Any, label: int, last: int) -> Self:
        """The periods from the one with this label to the one that holds `last`."""
        offset = offset_of(freq)
        length = usual_length(offset)
        if (last - label) // length > MAX_PERIODS:
            raise ValueError(
                f"From {axis.label(label)} to {axis.label(last)} there are more than "
                f"{MAX_PERIODS:,} periods. Correct those times, or choose a longer freq=..."
            )
        if is_fixed_length(offset):  # in real time, so that a repeated hour is not counted as one
            edges = label + length * np.arange(max(last - label, 0) // length + 2)
            return cls(edges[:-1], edges)
        start, end = _NAIVE.index(axis.to_wall(np.array([label, max(label, last)])))
        if not isinstance(offset, pd.offsets.BusinessHour):
            start = start.normalize()  # a clock change may have skipped its midnight
        times = pd.date_range(start - offset, end + 2 * offset, freq=offset, unit="us").asi8
        is_dated_by_end = freq != "week" and pd.Grouper(freq=offset).closed == "right"
        labels = axis.from_wall(times[1:])
        edges = axis.from_wall(times + DAY) if is_dated_by_end else labels
        count = max(int(np.searchsorted(edges, last, side="right")), 1)
        return cls(labels[:count], edges[: count + 1])

    @classmethod
    def at(cls, stamps: Ints) -> Self:
        """A period for each distinct time, where there is no `freq`."""
        return cls(stamps, np.append(stamps, stamps[-1] + 1))

    def holding(self, ticks: Ints) -> Ints:
        """The period of each time; -1 before the first."""
        return np.searchsorted(self.edges, ticks, side="right") - 1
