"""A fitted forecaster's knowledge. It never changes: fit and update each make a new one."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from skly.data.arrays import Ints
from skly.data.calendars import Absent, infer_calendar, with_clock_of
from skly.data.features import Features
from skly.data.notices import notify, quoted, some
from skly.data.rows import Rows
from skly.data.steps.checks import (
    check_regular,
    check_timeline,
    notify_of_rows,
    notify_of_short_series,
)
from skly.data.steps.sampling import training_sample
from skly.data.steps.timeline import Timeline
from skly.data.tables.covariates import read_covariates
from skly.data.tables.reading import has_no_rows, parse_table
from skly.data.tables.style import Columns, ParsedTable, TableStyle
from skly.data.tables.writing import forecast_columns, write_table
from skly.fitted.trained import Request, Trained
from skly.models.settings import Settings


def lay_table(table: ParsedTable, absent: Absent, seed: int) -> tuple[Timeline, Timeline]:
    """Find a table's calendar and check its rows. Return all series, and those to train on."""
    sample = training_sample(table.rows, seed)
    calendar = infer_calendar(sample, table.freq, absent)
    whole = Timeline.lay(table.rows, calendar)
    training = whole if sample is table.rows else Timeline.lay(sample, calendar)
    check_regular(training)
    check_timeline(whole)
    return whole, training


def listed(ids: Any) -> pd.Index:
    return pd.Index(list(ids) if pd.api.types.is_list_like(ids) else [ids])


def find_series(known: pd.Index, wanted: pd.Index) -> Ints:
    """The positions of the `ids` that predict was given. Refuse any that is unknown."""
    series = known.get_indexer(wanted)
    if not len(series) or series.min() < 0:
        unknown = wanted[series < 0]
        raise ValueError(
            f"ids names no known series ({some(map(repr, unknown), len(unknown))}). Choose "
            f"among {some(map(repr, known[:3]), len(known))}, or add a series with update."
        )
    return np.unique(series)


@dataclass(frozen=True)
class State:
    columns: Columns
    style: TableStyle
    trained: Trained
    rows: Rows
    features: Features | None

    @classmethod
    def fit(cls, data: Any, X: Any, columns: Columns, absent: Absent, settings: Settings) -> Self:
        table = parse_table(data, columns)
        whole, training = lay_table(table, absent, settings.seed)
        features = None
        if X is not None:
            given = read_covariates(X, columns, table.style, table.rows, table.rows.ticks.min())
            features = Features.learn(given, training.rows).with_rows(given)
            features.check_history(table.rows, is_new=True)
        notify_of_rows(whole)
        notify_of_short_series(whole)
        trained = Trained.train(training, features, settings)
        return cls(columns, table.style, trained, table.rows, features)._with_timeline(whole)

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline.lay(self.rows, self.trained.calendar)

    def check(self) -> None:
        """Refuse a loaded state whose rows contradict themselves."""
        rows = self.rows
        sizes = (len(rows.ids) + 1, 0, len(rows), (len(rows),))
        found = (len(rows.bounds), rows.bounds[0], rows.bounds[-1], rows.values.shape)
        if found != sizes or (rows.lengths < 1).any():
            raise ValueError("its series and its rows do not agree")
        check_timeline(self.timeline)

    def predict(self, X: Any, ids: Any, request: Request) -> Any:
        rows, features = self.rows, self.features
        series = np.arange(len(rows.ids)) if ids is None else find_series(rows.ids, listed(ids))
        origins = rows.lasts[series]
        request.check_size(len(origins))
        if X is not None:
            features = self._features_with(X, self._next_tick())
        if features is not None:
            ticks = self.timeline.future(origins, request.horizon)[0].ravel()
            owner = np.repeat(series, request.horizon)
            features.require(features.look_up(rows.ids, owner, ticks), rows, owner, ticks)
        ticks, point, bounds = self.trained.forecast(self.timeline, features, origins, request)
        names = rows.ids if ids is None else rows.ids[series]
        columns = forecast_columns(point, bounds, request.levels)
        return write_table(self.style, rows.axis, names, ticks, columns)

    def updated(self, data: Any, X: Any) -> Self:
        if has_no_rows(data):
            return self if X is None else self.with_covariates(X)
        new = self._own_rows(parse_table(data, self.columns))
        rows, changed = self.rows.merged(new)
        trained = replace(self.trained, calendar=with_clock_of(rows, self.trained.calendar))
        timeline = Timeline.lay(rows, trained.calendar)
        check_timeline(timeline)
        features = self.features if X is None else self._features_with(X, int(new.ticks.min()))

        what = "value replaces an earlier one|values replace earlier ones"
        notify(len(changed), what, rows.places(changed), "The newer value holds.")
        since = np.full(len(rows.ids), np.iinfo(np.int64).min)
        since[rows.ids.get_indexer(self.rows.ids)] = self.rows.ticks[self.rows.lasts]
        notify_of_rows(timeline, since)
        notify_of_short_series(timeline, ~rows.ids.isin(self.rows.ids))
        if features is not None:
            features.check_history(new, is_new=False)
        return replace(self, trained=trained, rows=rows, features=features)._with_timeline(timeline)

    def _with_timeline(self, timeline: Timeline) -> Self:
        vars(self)["timeline"] = timeline
        return self

    def require_features(self) -> Features:
        if self.features is None:
            raise ValueError("X is given, but fit had no covariates. Fit with X, or leave it out.")
        return self.features

    def _features_with(self, X: Any, first_tick: int | None) -> Features:
        features = self.require_features()
        given = read_covariates(X, self.columns, self.style, self.rows, first_tick, features.names)
        return features.with_rows(given, announce=True)

    def with_covariates(self, X: Any) -> Self:
        return replace(self, features=self._features_with(X, self._next_tick()))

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
                f"{quoted(self.style.id_name)}."
            )
        kinds = {new.ids.inferred_type, known.inferred_type}
        if "string" in kinds and kinds & {"integer", "floating"}:
            raise ValueError(
                f"The new ids, such as {new.ids[0]!r}, are of another type than the known ones, "
                f"such as {known[0]!r}. Convert them with astype."
            )
        return new
