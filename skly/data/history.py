"""The stored history: the user's rows and covariate rows, with the calendar that they keep."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from skly.data.arrays import Ints, owner_of
from skly.data.calendars import Calendar, infer_calendar, with_clock_of
from skly.data.covariates import CovariateStore
from skly.data.covariates.checks import check_future, check_history, notify_of_new_categories
from skly.data.covariates.regions import find_regions, notify_of_no_region
from skly.data.ids import check_same_kind, find_series, wanted_ids
from skly.data.notices import notify, quoted
from skly.data.options import DataOptions
from skly.data.rows import Rows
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
from skly.data.steps.sampling import calendar_evidence, training_sample
from skly.data.steps.timeline import Timeline
from skly.data.tables.covariates import Covariates, read_covariates
from skly.data.tables.reading import has_no_rows, parse_table
from skly.data.tables.style import ParsedTable, TableStyle
from skly.data.tables.writing import write_table


def read_tables(y: Any, X: Any, options: DataOptions) -> tuple[ParsedTable, Covariates | None]:
    """The rows of the series and of their covariates."""
    table = parse_table(y, options.columns)
    table = table._replace(rows=without_blank_series(table.rows))
    if X is None and options.past_covariates:
        raise ValueError("past_covariates=... names columns of X, but no X is given.")
    if X is None:
        return table, None
    first_tick = table.rows.ticks.min()
    return table, read_covariates(X, options.columns, table.style, table.rows, first_tick)


@dataclass(frozen=True)
class History:
    """All that a forecaster keeps of the user's data. An update makes a new one."""

    options: DataOptions
    style: TableStyle
    rows: Rows
    calendar: Calendar
    covariates: CovariateStore | None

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
        calendar = infer_calendar(evidence, table.freq, options.absent)
        store = given and CovariateStore.learn(
            given, sample, options.past_covariates, options.holidays
        )
        history = cls(options, table.style, table.rows, calendar, store)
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

    def to_table(self) -> Any:
        rows = self.timeline.completed()
        ids, values = rows.ids.repeat(rows.lengths), rows.values.copy()
        columns = {self.options.columns.target: values}
        return write_table(self.style, rows.axis, ids, rows.ticks[:, None].copy(), columns)

    def series_of(self, ids: Any) -> Ints:
        """The positions of the series that `ids` names, or of all."""
        known = self.rows.ids
        return np.arange(len(known)) if ids is None else find_series(known, wanted_ids(ids, known))

    def updated(self, y: Any, X: Any) -> Self:
        if has_no_rows(y):
            return self if X is None else self.with_covariates(X)
        new = self._own_rows(parse_table(y, self.options.columns, self.style))
        rows, changed = self.rows.merged(new)
        covariates = self.covariates if X is None else self._store_with(X, int(new.ticks.min()))
        calendar = with_clock_of(rows, self.calendar)
        history = replace(self, rows=rows, calendar=calendar, covariates=covariates)
        check_timeline(history.timeline)
        history = history.without_empty_series()
        check_one_spacing(history.timeline)

        what = "value replaces an earlier one|values replace earlier ones"
        notify(len(changed), what, rows.places(changed), "The newer value holds.")
        rows = history.rows
        since = np.full(len(rows.ids), np.iinfo(np.int64).min)
        since[rows.ids.get_indexer(self.rows.ids)] = self.rows.ticks[self.rows.lasts]
        notify_of_rows(history.timeline, since)
        notify_of_short_series(history.timeline, ~rows.ids.isin(self.rows.ids))
        if covariates is not None:
            check_history(covariates, new, is_new=False)
        notify_of_no_region(history.timeline.alignment.regions, rows.ids)
        return history

    def require_covariates(self) -> CovariateStore:
        if self.covariates is None:
            raise ValueError("X is given, but fit had no covariates. Fit with X, or leave it out.")
        return self.covariates

    def _read_covariates(self, X: Any, first_tick: int | None) -> Covariates:
        store, columns = self.require_covariates(), self.options.columns
        given = read_covariates(X, columns, self.style, self.rows, first_tick, store.stored_names)
        notify_of_new_categories(store, given)
        return given

    def _store_with(self, X: Any, first_tick: int | None) -> CovariateStore:
        return self.require_covariates().with_rows(self._read_covariates(X, first_tick))

    def with_covariates(self, X: Any) -> Self:
        return self._with_store(self._store_with(X, self._next_tick()))

    def planned(self, X: Any, origins: Ints, horizon: int) -> Self:
        """For a call that only reads: with the future rows of `X`, and every check of them."""
        history = self
        if X is not None:
            given = self._read_covariates(X, self._next_tick())
            history = self._with_store(self.require_covariates().with_plan(given, self.rows))
        if history.covariates is not None:
            ticks = history.timeline.future(origins, horizon)[0].ravel()
            series = np.repeat(owner_of(self.rows.bounds, origins), horizon)
            check_future(history.covariates, self.rows, series, ticks)
        return history

    def _with_store(self, store: CovariateStore) -> Self:
        history = replace(self, covariates=store)
        if store.region_column is None:
            vars(history)["timeline"] = self.timeline
        return history

    def _next_tick(self) -> int | None:
        """Where rows without times of their own continue, if the series have no dates."""
        if self.rows.axis.kind != "integer":
            return None
        return int(self.rows.ticks[self.rows.lasts].max()) + 1

    def _own_rows(self, table: ParsedTable) -> Rows:
        """New rows, under the ids and at the times that they have in this forecaster."""
        new, known = table.rows, self.rows.ids
        if not table.has_times:
            if (first := self._next_tick()) is None:
                raise ValueError("The new rows have no times. Give a Series with a time index.")
            new = replace(new, ticks=new.ticks + first)
        self.rows.axis.joined(new.axis, "the new rows")
        if len(new.ids) == len(known) == 1 and not (self.style.is_panel and table.is_named):
            return replace(new, ids=known)
        if not self.style.is_panel:
            raise ValueError(
                f"The new rows hold {len(new.ids):,} series, but fit had one without an id. "
                "Fit on a table with ids to add series later."
            )
        if not table.is_named and not new.ids.isin(known).all():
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
