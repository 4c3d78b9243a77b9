"""The stored history: the user's rows and covariate rows, with the calendar that they keep."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from skly.data.aggregation.covariates import by_period
from skly.data.aggregation.periods import Periods, offset_of
from skly.data.aggregation.series import aggregate, with_newer_rows
from skly.data.arrays import Ints, owner_of
from skly.data.calendars import Calendar, calendar_of_periods, infer_calendar, with_clock_of
from skly.data.covariates import CovariateStore
from skly.data.covariates.checks import check_future, check_history, notify_of_new_categories
from skly.data.covariates.regions import find_regions, notify_of_no_region
from skly.data.ids import check_same_kind, find_series, wanted_ids
from skly.data.notices import notify, quoted
from skly.data.options import DataOptions
from skly.data.rows import RawRows, Rows
from skly.data.steps.checks import (
    check_one_spacing,
    check_regular,
    check_timeline,
    leave_out,
    notify_of_rows,
    notify_of_short_series,
    without_blank_series,
)
from skly.data.steps.closures import find_holiday_closures
from skly.data.steps.regular import keys_of, later_rows, regular_covariates, regular_table
from skly.data.steps.sampling import calendar_evidence, training_sample
from skly.data.steps.timeline import Timeline
from skly.data.tables.covariates import Covariates
from skly.data.tables.reading import Keys, read_raw_rows
from skly.data.tables.style import ParsedTable, TableStyle
from skly.data.tables.view import has_no_rows
from skly.data.tables.writing import write_rows


def read_tables(y: Any, X: Any, options: DataOptions) -> tuple[ParsedTable, Covariates | None]:
    """The rows of the series and of their covariates. Dask has parsed its own series."""
    table = y if isinstance(y, ParsedTable) else regular_table(keys_of(y, options), options)
    table = table._replace(rows=without_blank_series(table.rows))
    if X is None and options.past_covariates:
        raise ValueError("past_covariates=... names columns of X, but no X is given.")
    if X is None:
        return table, None
    return table, regular_covariates(X, table, options, int(table.rows.ticks.min()))


@dataclass(frozen=True)
class History:
    """All that a forecaster keeps of the user's data. An update makes a new one."""

    options: DataOptions
    style: TableStyle
    rows: Rows
    calendar: Calendar
    covariates: CovariateStore | None
    logger_step: int = 0
    """The spacing that stamps are moved to, if they jitter."""
    raw: RawRows | None = None
    """What `rows` is aggregated from, since an update may begin within any period."""
    raw_covariates: tuple[Covariates, ...] = ()
    """The same for the tables of `covariates`, under `freq`."""

    @classmethod
    def read(cls, y: Any, X: Any, options: DataOptions) -> Self:
        """From the arguments of `fit`, with every check and notice."""
        history = cls.of(*read_tables(y, X, options), options).checked()
        notify_of_short_series(history.timeline)
        return history

    @classmethod
    def of(cls, table: ParsedTable, given: Covariates | None, options: DataOptions) -> Self:
        """Find the calendar and the covariates' encoding, from these rows alone."""
        sample = training_sample(table.rows, options.seed)
        evidence = calendar_evidence(table.rows, sample)
        if options.freq is None:
            calendar = infer_calendar(evidence, table.freq, options.absent)
        else:
            calendar = calendar_of_periods(evidence, offset_of(options.freq), options.absent)
        history = cls(
            options, table.style, table.rows, calendar, None, table.logger_step, table.raw
        )
        if given is not None:
            by_step = by_period(given, table.rows, options.freq)
            store = CovariateStore.learn(by_step, sample, options.past_covariates, options.holidays)
            raw = () if options.freq is None else replace(store, tables=()).with_rows(given).tables
            history = replace(history, covariates=store, raw_covariates=raw)
        if options.holidays is not None:
            closures = find_holiday_closures(history.lay(sample))
            history = replace(history, calendar=replace(calendar, closures=closures))
        vars(history)["_sample"] = sample
        return history

    @cached_property
    def timeline(self) -> Timeline:
        return self.lay(self.rows)

    def lay(self, rows: Rows, evidence: Rows | None = None) -> Timeline:
        """Any series on this calendar, aligned by their rows or by earlier `evidence`."""
        alignment = self.calendar.align(rows if evidence is None else evidence)
        if (holidays := self.options.holidays) is not None:
            regions = find_regions(holidays, rows, self.style.id_names, self.covariates)
            alignment = alignment._replace(regions=regions)
        return Timeline.lay(rows, self.calendar, alignment)

    @property
    def training_timeline(self) -> Timeline:
        """The series that a model learns from."""
        sample = self._sample
        return self.timeline if sample is self.rows else self.lay(sample)

    @cached_property
    def _sample(self) -> Rows:
        return training_sample(self.rows, self.options.seed)

    def checked(self) -> Self:
        """Refuse rows that keep no calendar, and tell of those that are absent or not used."""
        history = self.without_empty_series()
        check_one_spacing(history.timeline)
        if self.options.freq is None:
            check_regular(history.timeline)
        check_timeline(history.timeline)
        if self.covariates is not None:
            check_history(self.covariates, history.rows, is_new=True)
        notify_of_no_region(history.timeline.alignment.regions, history.rows.ids)
        notify_of_rows(history.timeline)
        return history

    def without_empty_series(self) -> Self:
        """Leave out, with a notice, the series that have no value at an open time."""
        is_empty = self.timeline.panel.lengths == 0
        return replace(self, rows=leave_out(self.rows, is_empty)) if is_empty.any() else self

    def until(self, tick: int) -> Self:
        """As it stood at a time, with the calendar of now. The step at that time stays whole."""
        raw = self.raw
        if raw is not None:
            start, freq = int(self.rows.ticks.min()), self.options.freq
            end = (
                tick + 1
                if freq is None
                else Periods.starting(raw.axis, freq, start, tick).edges[-1]
            )
            raw = raw.take(raw.ticks < end)
        return replace(self, rows=self.rows.known_at(tick), raw=raw)

    def to_table(self) -> Any:
        return write_rows(self.style, self.timeline.completed(), self.options.columns.target)

    def series_of(self, ids: Any) -> Ints:
        """The positions of the series that `ids` names, or of all."""
        known = self.rows.ids
        return np.arange(len(known)) if ids is None else find_series(known, wanted_ids(ids, known))

    def updated(self, y: Any, X: Any) -> Self:
        if has_no_rows(y):
            return self if X is None else self.with_covariates(X)
        given = self._own_rows(keys_of(y, self.options, self.style))
        raw = self.raw and with_newer_rows(self.raw, given)
        if raw is None:
            new = later_rows(given.sorted(), self.rows, self.calendar, self.logger_step)
            rows, changed = self.rows.merged(new)
        else:
            new = rows = aggregate(raw, self.options, is_update=True)
            changed = rows.differing_from(self.rows)
        history = replace(self, rows=rows, raw=raw, calendar=with_clock_of(rows, self.calendar))
        if X is not None or self.raw_covariates:
            history = history._with_rows_of(X, int(given.ticks.min()))
        check_timeline(history.timeline)
        history = history.without_empty_series()
        check_one_spacing(history.timeline)

        what = "value replaces an earlier one|values replace earlier ones"
        notify(len(changed), what, rows.places(changed), "The newer value holds.")
        ends, before = self.rows.ticks[self.rows.lasts], self.rows.ids.get_indexer(history.rows.ids)
        notify_of_rows(history.timeline, np.where(before < 0, np.iinfo(np.int64).min, ends[before]))
        notify_of_short_series(history.timeline, before < 0)
        if history.covariates is not None:
            check_history(history.covariates, new, is_new=False)
        notify_of_no_region(history.timeline.alignment.regions, history.rows.ids)
        return history

    def require_covariates(self) -> CovariateStore:
        if self.covariates is None:
            raise ValueError("X is given, but fit had no covariates. Fit with X, or leave it out.")
        return self.covariates

    def _read_covariates(self, X: Any, first_tick: int | None) -> Covariates:
        store = self.require_covariates()
        table = ParsedTable(self.rows, self.style, logger_step=self.logger_step)
        given = regular_covariates(X, table, self.options, first_tick, store.stored_names)
        notify_of_new_categories(store, given)
        return given

    def _with_rows_of(self, X: Any, first_tick: int | None) -> Self:
        """Store the rows of `X`, if any, and under `freq` aggregate all covariates anew."""
        store, freq = self.require_covariates(), self.options.freq
        store = store if freq is None else replace(store, tables=self.raw_covariates)
        store = store if X is None else store.with_rows(self._read_covariates(X, first_tick))
        if freq is None:
            return replace(self, covariates=store)
        tables = tuple(by_period(table, self.rows, freq) for table in store.tables)
        return replace(self, covariates=replace(store, tables=tables), raw_covariates=store.tables)

    def with_covariates(self, X: Any) -> Self:
        return self._sharing_timeline(self._with_rows_of(X, self._next_tick()))

    def planned(self, X: Any, origins: Ints, horizon: int) -> Self:
        """For a call that only reads: with the future rows of `X`, and every check of them."""
        history = self
        if X is not None:
            given = self._read_covariates(X, self._next_tick())
            plan = by_period(given, self.rows, self.options.freq)
            store = self.require_covariates().with_plan(plan, self.rows)
            history = self._sharing_timeline(replace(self, covariates=store))
        if history.covariates is not None and len(origins):
            ticks = history.timeline.future(origins, horizon)[0].ravel()
            series = np.repeat(owner_of(self.rows.bounds, origins), horizon)
            check_future(history.covariates, self.rows, series, ticks)
        return history

    def _sharing_timeline(self, history: Self) -> Self:
        if self.require_covariates().region_column is None:
            vars(history)["timeline"] = self.timeline
        return history

    def _next_tick(self) -> int | None:
        """Where rows without times of their own continue, if the series have no dates."""
        if self.rows.axis.kind != "integer":
            return None
        return int(self.rows.ticks[self.rows.lasts].max()) + 1

    def _own_rows(self, keys: Keys) -> RawRows:
        """New rows, under the ids and at the times that they have in this forecaster."""
        new, stored = read_raw_rows(keys), self.raw or self.rows
        known = stored.ids
        is_named = bool(keys.ids) or list(keys.targets) != [self.options.columns.target]
        if not keys.has_times:
            if (first := self._next_tick()) is None:
                raise ValueError("The new rows have no times. Give a Series with a time index.")
            new = replace(new, ticks=new.ticks + first)
        stored.axis.joined(new.axis, "the new rows")
        if len(new.ids) == len(known) == 1 and not (self.style.is_panel and is_named):
            return replace(new, ids=known)
        if not self.style.is_panel:
            raise ValueError(
                f"The new rows hold {len(new.ids):,} series, but fit had one without an id. "
                "Fit on a table with ids to add series later."
            )
        if not is_named and not new.ids.isin(known).all():
            raise ValueError(
                "The new rows do not say which series they belong to. Give them the column "
                f"{quoted(self.style.id_names[0])}."
            )
        if new.ids.nlevels != known.nlevels:
            raise ValueError(
                f"The new rows have {new.ids.nlevels} levels of ids, but fit had {known.nlevels}. "
                "Give them the same."
            )
        check_same_kind(new.ids, known)
        return replace(new, ids=new.ids.set_names(known.names))
