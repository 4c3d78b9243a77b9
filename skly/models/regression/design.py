"""Histories as rows of equal length, on which terms are evaluated."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter

from skly._rounding import is_constant
from skly.data.arrays import Floats, Ints, Mask
from skly.data.days import DAYS_PER_YEAR, Extent, time_of_day, time_of_year, weekday_of
from skly.data.panel import Panel
from skly.models.histories import known_mean, tails
from skly.models.regression.events import Spans
from skly.models.regression.filters import FEWEST_CYCLES, fill_unknown
from skly.models.regression.terms import MOST_LEAD, Cycle, Event, Factor, Reading, Term

_LONGEST_SUMMARY = 16_384  # values that a history's size and profile come from
_LEVELS_APART = 3
_UNUSUAL = 3.5  # mean absolute deviations
_SHORTEST_SEGMENT = 1024


class Columns(NamedTuple):
    """How each covariate column is standardised. Flags stay 0 and 1."""

    is_relative: Mask
    """In units of the history's own mean, as a price is among cheap and dear products."""
    is_flag: Mask
    centres: Floats
    scales: Floats
    """Zero for a constant."""
    lows: Floats
    highs: Floats
    deviations: Floats
    """The standard deviation within a history, in standard units."""
    autocorrelations: Floats

    @classmethod
    def fit(cls, panel: Panel, length: int) -> Self:
        table = np.zeros((8, len(panel.columns)))
        for number in range(len(panel.columns)):
            table[:, number] = _describe(_gather(panel.covariates[:, number], panel, length, 0, 0))
        return cls(table[0] > 0, table[1] > 0, *table[2:])


def _describe(rows: Floats) -> tuple[float, ...]:
    """An entry of each field of `Columns`."""
    means = known_mean(rows)
    differ = means.max() > _LEVELS_APART * means.min(initial=np.inf, where=means > 0)
    is_relative = differ and not (rows <= 0).any() and not is_constant(rows, axis=1).all()
    rows = _relative(rows) if is_relative else rows
    values = rows[~np.isnan(rows)]
    if not len(values) or is_constant(values):
        return (0,) * 8
    low, high = values.min(), values.max()
    is_flag = ((values == low) | (values == high)).all()
    centre, scale = (low, high - low) if is_flag else (values.mean(), values.std())
    within = np.nan_to_num(rows - known_mean(rows)[:, None]) / scale
    variance, changes = (within**2).sum() / len(values), np.diff(rows / scale).reshape(1, -1)
    autocorrelation = 1 - known_mean(changes**2)[0] / max(2 * variance, 1e-300)
    return is_relative, is_flag, centre, scale, low, high, variance**0.5, max(autocorrelation, 0)


def _relative(rows: Floats) -> Floats:
    means = known_mean(rows)[:, None]
    return np.asarray(rows / np.where(means > 0, means, np.nan))


def _gather(source: Floats, panel: Panel, length: int, ahead: int, blank: int) -> Floats:
    """Each history's last rows, the `ahead` after them, and `blank` of NaN."""
    steps = np.arange(-length, ahead + blank)
    rows: Floats = source[np.clip(panel.ends[:, None] + steps, 0, len(source) - 1)]
    rows[(steps < -panel.lengths[:, None]) | (steps >= ahead)] = np.nan
    return rows


class Setup(NamedTuple):
    """What is fixed in training about how histories become rows."""

    columns: Columns
    extent: Extent | None
    period: int
    """The season that is removed phase by phase, or 1."""
    short_period: int
    """A season within that one, such as the day in a week, or 1."""
    segment: int
    """How many values share their seasonal means and their own coefficients."""
    log_offset: float | None = None
    """None for additive effects. Else they multiply the values plus this share of their mean."""

    @classmethod
    def fit(cls, panel: Panel, length: int) -> Self:
        extent = Extent.of(panel)
        # A mean for each day of the year would swallow the dates' effects.
        longest = 60 / extent.step if extent and extent.step < 7 else np.inf
        seasons = [one for one in panel.seasons if one <= min(length / FEWEST_CYCLES, longest)]
        period = max([1, *(one for one in seasons if one % seasons[0] == 0)])
        short_period = seasons[0] if period > 1 and seasons[0] < period else 1
        wanted = max(_SHORTEST_SEGMENT, 8 * period)
        count = round(length / wanted)
        segment = -(-length // count) if count > 1 else max(length, wanted)
        return cls(Columns.fit(panel, length), extent, period, short_period, segment)

    def cycles(self) -> list[Cycle]:
        """Those that the histories have repeated."""
        cycles = [Cycle("profile", lag) for lag in {1, self.short_period} if self.period > 1]
        step, span = self.extent or (np.inf, 0.0)
        if step < 1 and span >= 3:
            orders = range(1, int(min(0.5 / step, 4)) + 1)
            cycles += [Cycle("day", sign * order) for order in orders for sign in (1, -1)]
        if step <= 1 and span >= 21:
            cycles += [Cycle("weekend"), *(Cycle("weekday", day) for day in range(7))]
        if step < 100 and span >= 1.5 * DAYS_PER_YEAR:
            cycles += [Cycle("year", 1), Cycle("year", -1)]
        return cycles


class Scale(NamedTuple):
    """From the values of each history to the regression's target. Each field is a column."""

    units: Floats
    """Zero where the history is flat."""
    offsets: Floats | None
    """What is added before taking logarithms; None for additive effects."""

    def slopes(self, values: Floats) -> Floats:
        """How far some values move for one unit of the target."""
        return self.units if self.offsets is None else np.abs(values + self.offsets)

    def target(self, values: Floats) -> Floats:
        units = np.where(self.units > 0, self.units, np.nan)
        if self.offsets is None:
            return values / units
        shares = (values + self.offsets) / units
        return np.log(np.where(shares > 0, shares, np.nan))


@dataclass(frozen=True)
class Design:
    """A row for each history: its last `length` steps, then `horizon` future ones.

    Factors are known everywhere. An unknown covariate is forecast from its own past, and one far
    outside its range is drawn back.
    """

    setup: Setup
    panel: Panel
    length: int
    horizon: int = 0
    closed: Mask | None = None
    """The steps that a flag makes zero. Their values count as missing."""
    _factors: dict[Factor, Floats] = field(default_factory=dict, repr=False)
    _columns: dict[int, tuple[Floats, Floats]] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, setup: Setup, panel: Panel, most: int, horizon: int = 0) -> Self:
        """With whole segments for the last `most` values."""
        length = min(int(panel.lengths.max()), most)
        if length > setup.segment:
            length = -(-length // setup.segment) * setup.segment
        return cls(setup, panel, length, horizon)

    @cached_property
    def values(self) -> Floats:
        values = tails(self.panel, self.length)
        if self.closed is not None:
            values[self.closed[:, : self.length]] = np.nan
        return values

    @cached_property
    def target(self) -> Floats:
        return self.scale.target(self.values)

    @cached_property
    def _summarised(self) -> Floats:
        """The values that the scale and the profile come from, in whole seasons."""
        rows = self.values[:, -_LONGEST_SUMMARY:]
        if self.closed is None:
            rows = tails(self.panel, min(int(self.panel.lengths.max()), _LONGEST_SUMMARY))
        padding = (0, 0), (-rows.shape[1] % self.setup.period, 0)
        return np.pad(rows, padding, constant_values=np.nan)

    @cached_property
    def scale(self) -> Scale:
        rows = self._summarised
        if self.setup.log_offset is None:
            changes = known_mean(np.abs(np.diff(rows))) * ~is_constant(rows, axis=1)
            return Scale(changes[:, None], None)
        sizes = known_mean(np.abs(rows))[:, None]
        return Scale(sizes, self.setup.log_offset * sizes)

    @cached_property
    def profile(self) -> Floats:
        """`phase_means` without unusual days, such as the holidays that it is to explain."""
        return self.phase_means(is_trimmed=True)

    def phase_means(self, is_trimmed: bool = False) -> Floats:
        """The target's mean in each phase. The first phase is that of the first future step."""
        rows = self.scale.target(self._summarised)
        by_phase = rows.reshape(len(rows), -1, self.setup.period)
        if is_trimmed:
            distances = np.abs(by_phase - known_mean(by_phase)[:, None])
            is_unusual = distances > _UNUSUAL * known_mean(distances)[:, None]
            by_phase = np.where(is_unusual, np.nan, by_phase)
        is_seen = (~np.isnan(by_phase)).sum(axis=1) > 1
        return np.where(is_seen, known_mean(by_phase), known_mean(rows)[:, None])

    @property
    def phases(self) -> Ints:
        return np.arange(-self.length, self.horizon) % self.setup.period

    @cached_property
    def _slots(self) -> Ints:
        panel = self.panel
        assert panel.dates is not None
        positions = panel.ends[:, None] + np.arange(-self.length, self.horizon)
        slots = np.maximum(positions, panel.starts[:, None]) + panel.dates.shifts[:, None]
        return np.asarray(np.minimum(slots, len(panel.dates.clock) - 1))

    @cached_property
    def spans(self) -> Spans | None:
        dates, extent = self.panel.dates, self.setup.extent
        return Spans(dates, self._slots, extent.step) if dates and extent else None

    def segments(self, rows: NDArray[Any]) -> NDArray[Any]:
        """The past of rows shaped (..., history, step), cut into segments."""
        past = rows[..., : self.length]
        return past.reshape(*past.shape[:-2], -1, min(self.setup.segment, self.length))

    def term(self, term: Term) -> Floats:
        values = self.factor(term[0])
        for factor in term[1:]:
            values = values * self.factor(factor)
        return values

    def factor(self, factor: Factor) -> Floats:
        if factor not in self._factors:
            self._factors[factor] = self.evaluate(factor)
        return self._factors[factor]

    def forget(self, kept: Iterable[Factor]) -> None:
        for factor in self._factors.keys() - set(kept):
            del self._factors[factor]

    def evaluate(self, factor: Factor) -> Floats:
        """Like `factor`, without keeping the result."""
        if isinstance(factor, Reading):
            return read(factor, self.column(factor.column)[0])
        if isinstance(factor, Cycle) and factor.kind == "profile":
            # Above the quietest day at that time, to which holidays tend to fall.
            days = self.profile.reshape(len(self.panel), -1, factor.order)
            heights = (days - days.min(axis=1, keepdims=True)).reshape(len(self.panel), -1)
            return np.asarray(heights[:, self.phases])
        if self.spans is None or self.panel.dates is None:
            return np.zeros((len(self.panel), self.length + self.horizon))
        if isinstance(factor, Event):
            return self.spans.counts(factor)
        if factor.kind == "day":
            return _wave(time_of_day(self.panel.dates.clock[self._slots]), factor.order)
        days, which = self.spans.days, self.spans.which
        if factor.kind == "year":
            return _wave(time_of_year(days), factor.order)[which]
        is_on = (
            weekday_of(days) > 4 if factor.kind == "weekend" else weekday_of(days) == factor.order
        )
        return is_on.astype(np.float64)[which]

    def given(self, number: int) -> Floats:
        """A column as far as it was known at each history's end, and `MOST_LEAD` steps of NaN."""
        panel = self.panel
        ahead = self.horizon if panel.columns[number].role == "known" else 0
        blank = self.horizon - ahead + MOST_LEAD
        return _gather(panel.covariates[:, number], panel, self.length, ahead, blank)

    def column(self, number: int) -> tuple[Floats, Floats]:
        """A covariate in standard units, and how far off each of its values may be."""
        if number not in self._columns:
            self._columns[number] = self._standardised(number)
        return self._columns[number]

    def _standardised(self, number: int) -> tuple[Floats, Floats]:
        is_relative, _, centre, scale, low, high, deviation, autocorrelation = (
            entries[number] for entries in self.setup.columns
        )
        rows = self.given(number)
        if is_relative:
            means = known_mean(rows[:, : self.length])[:, None]
            rows /= np.where(means > 0, means, np.nan)
        inside, room = np.clip(rows, low, high), (high - low) / 2
        is_outside = np.abs(rows - inside) > 0
        excess = (rows[is_outside] - inside[is_outside]) / room
        inside[is_outside] += room * np.tanh(excess)
        filled, shares = fill_unknown((inside - centre) / scale, self.setup.period, autocorrelation)
        errors = shares * deviation
        errors[is_outside] = np.minimum(np.abs(excess), 40) * room / scale / 1.5
        return filled, errors


def _wave(shares: Floats, order: int) -> Floats:
    return np.cos(2 * np.pi * order * shares) if order > 0 else np.sin(2 * np.pi * order * shares)


def read(reading: Reading, rows: Floats) -> Floats:
    """Apply a reading to rows that have `MOST_LEAD` steps to spare at the end."""
    _, lag, width, half_life, knot, side = reading
    if half_life:
        decay = 0.5 ** (1 / half_life)
        rows = lfilter([1 - decay], [1, -decay], rows, zi=decay * rows[:, :1])[0]
    count, before = rows.shape[1] - MOST_LEAD, max(lag + width - 1, 0)
    if before:
        rows = np.concatenate([np.repeat(rows[:, :1], before, axis=1), rows], axis=1)
    values = rows[:, before - lag :][:, :count]
    for back in range(lag + 1, lag + width):
        values = values + rows[:, before - back :][:, :count]
    values = values / width if width > 1 else values
    return np.maximum(side * (values - knot), 0.0) if side else values
