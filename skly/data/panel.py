"""The one form in which series travel between the tables and the models."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from skly.data.arrays import Floats, Ints
from skly.data.holidays import Holidays

Role = Literal["static", "past", "known"]


class Covariate(NamedTuple):
    """One numeric column of a panel's covariates."""

    name: str
    """The column of ``X`` that it comes from."""
    role: Role
    """Constant in each series, only measured, or known ahead."""
    category: str | None = None
    """The label that it flags, if that column holds categories."""


class Dates(NamedTuple):
    """The local clock of every step, past and future. Series on one calendar share their slots."""

    clock: NDArray[np.datetime64]
    """One per slot, in microseconds."""
    shifts: Ints
    """For each history, the slot of a value less its position in the buffer."""
    holidays: Holidays | None = None
    regions: Ints = np.empty(0, np.int64)
    """For each slot, whose `holidays` it keeps."""


@dataclass(frozen=True)
class Panel:
    """Evenly spaced histories with their times and covariates: all that a model sees.

    It is read-only. ``len(panel)`` counts the series.

    Each history is the stretch ``values[start:end]`` of one flat buffer. Stretches may overlap, so
    a holdout or a backtest's origins are other ``ends`` on the same buffer, with no copy. The
    methods give nothing that was unknown at a history's end.

    Attributes
    ----------
    seasons : tuple of int
        The seasonal periods in steps, rising; empty for none.
    static_covariates : ndarray of shape (series, columns)
        What is constant within each series.

    Examples
    --------
    >>> panel = Panel.from_lengths(np.arange(5.0), np.array([2, 3]))
    >>> [history.tolist() for history in panel.histories()]
    [[0.0, 1.0], [2.0, 3.0, 4.0]]
    """

    values: Floats
    """One per step, NaN where missing."""
    starts: Ints
    ends: Ints
    covariates: Floats
    """A row per value and a column for each of `columns`; NaN where unknown.

    The rows from ``end`` on hold the future. Without columns the buffer need not reach past it.
    """
    columns: tuple[Covariate, ...] = ()
    seasons: tuple[int, ...] = ()
    calendar_seasons: tuple[int, ...] | None = None
    """Every period that the calendar suggests, rising; None where there are no dates."""
    dates: Dates | None = field(default=None, repr=False)

    @classmethod
    def from_lengths(cls, values: Floats, lengths: Ints, seasons: tuple[int, ...] = ()) -> Self:
        """Describe histories that lie end to end."""
        ends = np.cumsum(lengths, dtype=np.int64)
        return cls(values, ends - lengths, ends, np.empty((len(values), 0)), seasons=seasons)

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def lengths(self) -> Ints:
        return self.ends - self.starts

    def histories(self) -> Iterator[Floats]:
        """Each series' values, oldest first, with NaN for a missing one."""
        return self._stretches(self.values, 0, 0)

    def times(self, horizon: int = 0) -> Iterator[NDArray[Any]]:
        """Each series' local times, and `horizon` more. Without dates, the steps from 0."""
        if self.dates is None:
            return (np.arange(length + horizon) for length in self.lengths)
        return self._stretches(self.dates.clock, self.dates.shifts, horizon)

    @property
    def static_covariates(self) -> Floats:
        return self.covariates[self.ends[:, None] - 1, self.columns_of("static")]

    def past_covariates(self) -> Iterator[Floats]:
        """For each series, a row per value and a column per covariate that is only measured."""
        columns = self.columns_of("past")
        return (rows[:, columns] for rows in self._stretches(self.covariates, 0, 0))

    def known_covariates(self, horizon: int = 0) -> Iterator[Floats]:
        """For each series, the covariates known ahead: a row per value, then `horizon` more."""
        columns = self.columns_of("known")
        if not len(columns):
            return (np.empty((length + horizon, 0)) for length in self.lengths)
        return (rows[:, columns] for rows in self._stretches(self.covariates, 0, horizon))

    def columns_of(self, role: Role) -> Ints:
        """The positions among `columns` of those with one role."""
        return np.flatnonzero([column.role == role for column in self.columns])

    def take(self, which: slice | NDArray[Any]) -> Self:
        """Pick histories by slice, position or mask."""
        dates = self.dates and self.dates._replace(shifts=self.dates.shifts[which])
        return replace(self, starts=self.starts[which], ends=self.ends[which], dates=dates)

    def in_parts(self, size: int) -> list[Self]:
        """Consecutive groups of at most `size` histories."""
        return [self.take(slice(first, first + size)) for first in range(0, len(self), size)]

    def without_last(self, steps: int | Ints) -> Self:
        """The histories as they stood some steps ago."""
        return replace(self, ends=np.maximum(self.ends - steps, self.starts))

    def from_first_values(self) -> Self:
        """Each history from its first known value on. One without any is empty."""
        if not np.isnan(self.values[self.starts]).any():
            return self
        known = np.append(np.flatnonzero(~np.isnan(self.values)), len(self.values))
        starts = np.minimum(known[np.searchsorted(known, self.starts)], self.ends)
        return replace(self, starts=starts)

    def _stretches(
        self, buffer: NDArray[Any], shifts: int | Ints, more: int
    ) -> Iterator[NDArray[Any]]:
        view = buffer.view()
        view.flags.writeable = False
        places = zip(self.starts + shifts, self.ends + shifts + more, strict=True)
        return (view[start:end] for start, end in places)
