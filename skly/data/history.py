"""The stored history: the user's rows and covariate rows, with the calendar that they keep."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from skly.data.arrays import Ints
from skly.data.calendars import Calendar, infer_calendar, with_clock_of
from skly.data.features import Features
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
    features: Features | None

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
        features = None if given is None else Features.learn(given, sample).with_rows(given)
        history = cls(options, table.style, table.rows, calendar, features)
        vars(history)["_sample"] = sample
        return history

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline.lay(self.rows, self.calendar)

    @property
    def training_timeline(self) -> Timeline:
        """The series that a model learns from."""
        sample = self._sample
        return self.timeline if sample is self.rows else Timeline.lay(sample, self.calendar)

    @cached_property
    def _sample(self) -> Rows:
        return training_sample(self.rows, self.options.seed)

    def checked(self) -> Self:
        """Refuse rows that keep no calendar, and tell of those that are absent or not used."""
        history = self.without_empty_series()
        check_one_spacing(history.timeline)
        check_regular(history.timeline)
        check_timeline(history.timeline)
        if self.features is not None:
            self.features.check_history(history.rows, is_new=True)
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
        features = self.features if X is None else self._features_with(X, int(new.ticks.min()))
        calendar = with_clock_of(rows, self.calendar)
        history = replace(self, rows=rows, calendar=calendar, features=features)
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
        if features is not None:
            features.check_history(new, is_new=False)
        return history

    def require_features(self) -> Features:
        if self.features is None:
            raise ValueError("X is given, but fit had no covariates. Fit with X, or leave it out.")
        return self.features

    def _features_with(self, X: Any, first_tick: int | None) -> Features:
        features = self.require_features()
        given = read_covariates(
            X, self.options.columns, self.style, self.rows, first_tick, features.names
        )
        return features.with_rows(given, announce=True)

    def with_covariates(self, X: Any) -> Self:
        history = replace(self, features=self._features_with(X, self._next_tick()))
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
