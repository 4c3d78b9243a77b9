"""Forecasting a Dask table: train on a sample of its series, then forecast where the rows are."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from skly._extras import needs_extra
from skly.data.aggregation.workers import AggregationPlan, LazyBins, aggregate_lazily
from skly.data.history import History
from skly.data.ids import find_series, join_ids, wanted_ids
from skly.data.options import DataOptions
from skly.data.rows import Rows
from skly.data.steps.checks import check_timeline
from skly.data.steps.jitter import snap_to_steps
from skly.data.steps.regular import later_rows
from skly.data.tables import lazy
from skly.data.tables.reading import parse_table
from skly.data.tables.style import ParsedTable
from skly.data.tables.view import has_no_rows
from skly.data.tables.writing import forecast_columns, write_table
from skly.fitted import sequence
from skly.fitted.model import FittedModel
from skly.fitted.request import Request

with needs_extra("dask", "Forecasting a Dask DataFrame"):
    import dask
    import dask.dataframe as dd


@dataclass(frozen=True)
class DaskHistory:
    """A history that stays in lazy tables. Only the training sample is in memory."""

    sample: History
    tables: tuple[Any, ...]
    """The table of `fit`, then that of each update."""
    covariates: tuple[Any, ...]
    bins: LazyBins | None = None
    """What the `tables` are aggregated to, if their rows are raw."""

    @classmethod
    def read(cls, data: Any, X: Any, options: DataOptions) -> Self:
        columns, table = options.columns, lazy.long_table(data, options)
        bins = aggregate_lazily([table], options) if options.aggregates else None
        series = table if bins is None else bins.table
        drawn = lazy.sample_ids(series, columns, options.seed)
        covariates = () if X is None else (lazy.with_key_columns(X, columns),)
        y, *known = dask.compute(*(lazy.rows_of(t, columns, drawn) for t in (series, *covariates)))
        if bins is not None:
            y = ParsedTable(bins.plan.to_rows(y), lazy.style_of(table, columns))
        sample = History.read(y, next(iter(known), None), options)
        return cls(sample, (table,), covariates, bins)

    def updated(self, data: Any, X: Any) -> Self:
        history, options = replace(self, covariates=self._covariates_with(X)), self.sample.options
        if has_no_rows(data):
            return history
        tables = (*self.tables, lazy.long_table(data, options))
        lazy.with_common_ids(tables, options.columns)  # refuses ids of another kind now
        return replace(history, tables=tables, bins=self.bins and aggregate_lazily(tables, options))

    def predict(self, model: FittedModel, X: Any, ids: Any, request: Request) -> Any:
        sample, columns = self.sample, self.sample.options.columns
        tables = self.tables if self.bins is None else (self.bins.table,)
        inputs = [*tables, *self._covariates_with(X)]
        if ids is not None:
            wanted = wanted_ids(ids, sample.rows.ids)
            self._check_ids(wanted)
            inputs = [lazy.rows_of(each, columns, wanted) for each in inputs]
        inputs = lazy.gather(inputs, columns)
        covariates = sample.covariates and replace(sample.covariates, tables=())
        style = replace(sample.style, id_types=(None,) * len(columns.ids))
        no_rows = sample.rows.take(np.arange(0))
        blank = replace(sample, style=style, rows=no_rows, covariates=covariates, raw_covariates=())
        meta = _no_forecasts(blank, request).astype(inputs[0].dtypes[list(columns.ids)])
        plan, sizes = self.bins and self.bins.plan, (len(tables), len(self.covariates))
        task = dask.delayed(_Task(blank, plan, model, request, *sizes, meta), traverse=False)
        forecasts = dd.map_partitions(_run, *inputs, task, meta=meta, align_dataframes=False)
        types = {name: lazy.result_type(self.tables, name) for name in columns.ids}
        return forecasts.astype(types).clear_divisions()

    def _check_ids(self, wanted: pd.Index) -> None:
        """Read the tables' ids now, since no partition can tell that a name is in none."""
        columns = self.sample.options.columns
        named = (lazy.rows_of(table[list(columns.ids)], columns, wanted) for table in self.tables)
        known = self.sample.rows.ids
        for found in dask.compute(*(table.drop_duplicates() for table in named)):
            if len(found):
                known = join_ids(known, lazy.ids_of(found, columns.ids, known.nlevels > 1))[2]
        find_series(known, wanted)

    def _covariates_with(self, X: Any) -> tuple[Any, ...]:
        if X is None:
            return self.covariates
        self.sample.require_covariates()
        return (*self.covariates, lazy.with_key_columns(X, self.sample.options.columns))


def _no_forecasts(blank: History, request: Request) -> pd.DataFrame:
    nothing = np.empty((0, 1, 2 * len(request.levels)))
    columns = forecast_columns(np.empty((0, 1)), nothing, request.levels)
    ticks = np.empty((0, 1), dtype=np.int64)
    return write_table(blank.style, blank.rows.axis, blank.rows.ids, ticks, columns)


@dataclass(frozen=True)
class _Task:
    """Forecast the series of one partition, exactly as a single process would."""

    blank: History
    """All that a history has besides its rows."""
    aggregation: AggregationPlan | None
    model: FittedModel
    request: Request
    n_tables: int
    n_stored: int
    """Tables of covariates. One more is the ``X`` of this call."""
    meta: pd.DataFrame

    def run(self, parts: tuple[pd.DataFrame, ...]) -> pd.DataFrame:
        columns = self.blank.options.columns
        parts_of_y = [part for part in parts[: self.n_tables] if len(part)]
        if not parts_of_y or not len(rows := self._rows(*parts_of_y)):
            return self.meta
        history = replace(self.blank, rows=rows)
        parts_of_X = parts[self.n_tables :]
        stored, plans = parts_of_X[: self.n_stored], parts_of_X[self.n_stored :]
        for X in stored:
            history = history.with_covariates(X) if len(X) else history
        history = history.without_empty_series()
        if not len(history.rows):
            return self.meta
        history.check_spacing()
        check_timeline(history.timeline)
        plan = next((X for X in plans if len(X)), None)
        forecasts = sequence.predict(history, self.model, plan, None, self.request)
        return forecasts.astype(self.meta.dtypes[list(columns.ids)])

    def _rows(self, first: pd.DataFrame, *updates: pd.DataFrame) -> Rows:
        if self.aggregation is not None:
            return self.aggregation.to_rows(first)
        columns, step = self.blank.options.columns, self.blank.logger_step
        rows = parse_table(first, columns).rows
        rows = snap_to_steps(rows, step) if step else rows
        for part in updates:
            new = later_rows(parse_table(part, columns).rows, rows, self.blank.calendar, step)
            rows = rows.merged(new)[0]
        return rows


def _run(*arguments: Any) -> pd.DataFrame:
    return arguments[-1].run(arguments[:-1])
