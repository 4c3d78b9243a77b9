"""Forecasting a Dask table: train on a sample of its series, then forecast where the rows are."""

from collections.abc import Callable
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
from skly.data.steps.checks import check_one_spacing, check_timeline
from skly.data.steps.jitter import snap_to_steps
from skly.data.steps.regular import keys_of, later_rows, regular_table
from skly.data.tables import lazy
from skly.data.tables.future import count_future_rows, without_future
from skly.data.tables.reading import parse_table
from skly.data.tables.style import ParsedTable
from skly.data.tables.view import has_no_rows, is_dask
from skly.data.tables.writing import forecast_columns, write_table
from skly.fitted import explanation, sequence
from skly.fitted.model import FittedModel
from skly.fitted.request import Request

with needs_extra("dask", "Forecasting a Dask DataFrame"):
    import dask
    import dask.dataframe as dd

Call = Callable[[History, FittedModel, Any, Any, Request], Any]


@dataclass(frozen=True)
class DaskHistory:
    """A history that stays in lazy tables. Only the training sample is in memory."""

    sample: History
    tables: tuple[Any, ...]
    """The table of `fit`, then that of each update."""
    covariates: tuple[Any, ...]
    bins: LazyBins | None = None
    """What the `tables` are aggregated to, if their rows are raw."""
    future_rows: tuple[int, ...] = (0,)
    """For each of the `tables`: how many last blank rows of a series are there as its own X."""

    @classmethod
    def read(cls, data: Any, X: Any, options: DataOptions, horizon: int) -> Self:
        columns, table = options.columns, lazy.long_table(data, options)
        X, n_future = _own_future(data, X, options, horizon)
        bins = aggregate_lazily([table], options) if options.aggregates else None
        series = table if bins is None else bins.table
        drawn = lazy.sample_ids(series, columns, options.seed)
        covariates = () if X is None else (lazy.with_key_columns(X, columns),)
        y, *known = dask.compute(*(lazy.rows_of(t, columns, drawn) for t in (series, *covariates)))
        if bins is not None:
            y = ParsedTable(bins.plan.to_rows(y), lazy.style_of(table, columns))
        elif n_future:
            y = regular_table(keys_of(y, options), options)
            y = y._replace(rows=without_future(y.rows, n_future))
        sample = History.read(y, next(iter(known), None), options)
        return cls(sample, (table,), covariates, bins, (n_future,))

    def updated(self, data: Any, X: Any, horizon: int) -> Self:
        options = self.sample.options
        X, n_future = _own_future(data, X, options, horizon)
        history = replace(self, covariates=self._covariates_with(X))
        if has_no_rows(data):
            return history
        history = replace(history, future_rows=(*self.future_rows, n_future))
        tables = (*self.tables, lazy.long_table(data, options))
        lazy.with_common_ids(tables, options.columns)  # refuses ids of another kind now
        return replace(history, tables=tables, bins=self.bins and aggregate_lazily(tables, options))

    def predict(self, model: FittedModel, X: Any, ids: Any, request: Request) -> Any:
        nothing = np.empty((0, 2 * len(request.levels)))
        columns = forecast_columns(np.empty(0), nothing, request.levels)
        return self._map(sequence.predict, columns, model, self.partitions(X, ids), request)

    def explain(self, model: FittedModel, X: Any, ids: Any, request: Request) -> Any:
        columns = dict.fromkeys(explanation.part_names(self.sample), np.empty(0))
        return self._map(explanation.explain, columns, model, self.partitions(X, ids), request)

    @staticmethod
    def _map(
        call: Call,
        columns: dict[str, Any],
        model: FittedModel,
        partitions: "Partitions",
        request: Request,
    ) -> Any:
        meta = partitions.no_rows(columns)
        task = dask.delayed(_Task(call, partitions.reader, model, request, meta), traverse=False)
        forecasts = dd.map_partitions(
            _run, *partitions.inputs, task, meta=meta, align_dataframes=False
        )
        return partitions.typed(forecasts)

    def partitions(self, X: Any, ids: Any) -> "Partitions":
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
        plan, future_rows = self.bins and self.bins.plan, self.future_rows[: len(tables)]
        reader = Reader(blank, plan, future_rows, len(self.covariates))
        types = {name: lazy.result_type(self.tables, name) for name in columns.ids}
        return Partitions(inputs, reader, types)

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


@dataclass(frozen=True)
class Partitions:
    """The lazy tables of one call, in which all rows of a series share a partition."""

    inputs: list[Any]
    reader: "Reader"
    types: dict[Any, Any]
    """Of the id columns, as results have them."""

    def delayed(self) -> list[Any]:
        """What `Reader.read` makes of each partition."""
        reader, count = dask.delayed(self.reader, traverse=False), self.inputs[0].npartitions
        parts = [table.to_delayed() * (count // table.npartitions) for table in self.inputs]
        return [reader.read(each) for each in zip(*parts, strict=True)]

    def in_memory(self) -> tuple[History, Any] | None:
        return self.reader.read(dask.compute(*self.inputs))

    def no_rows(self, columns: dict[str, Any]) -> pd.DataFrame:
        """A partition's result, empty."""
        blank, ticks = self.reader.blank, np.empty((0, 1), dtype=np.int64)
        table = write_table(blank.style, blank.rows.axis, blank.rows.ids, ticks, columns)
        return table.astype(self.inputs[0].dtypes[list(self.types)])

    def typed(self, result: Any) -> Any:
        types = {name: dtype for name, dtype in self.types.items() if name in result.columns}
        return result.astype(types).clear_divisions()


@dataclass(frozen=True)
class Reader:
    """Read the series of one partition, exactly as a single process would."""

    blank: History
    """All that a history has besides its rows."""
    aggregation: AggregationPlan | None
    future_rows: tuple[int, ...]
    """One count for each table of series."""
    n_stored: int
    """Tables of covariates. One more is the ``X`` of this call."""

    def read(self, parts: tuple[pd.DataFrame, ...]) -> tuple[History, Any] | None:
        """The history and the ``X`` of this call, or None if there is no series."""
        parts_of_y = [pair for pair in zip(parts, self.future_rows, strict=False) if len(pair[0])]
        if not parts_of_y or not len(rows := self._rows(parts_of_y)):
            return None
        history = replace(self.blank, rows=rows)
        parts_of_X = parts[len(self.future_rows) :]
        stored, plans = parts_of_X[: self.n_stored], parts_of_X[self.n_stored :]
        for X in stored:
            history = history.with_covariates(X) if len(X) else history
        history = history.without_empty_series()
        if not len(history.rows):
            return None
        check_one_spacing(history.timeline)
        check_timeline(history.timeline)
        return history, next((X for X in plans if len(X)), None)

    def _rows(self, parts: list[tuple[pd.DataFrame, int]]) -> Rows:
        if self.aggregation is not None:
            return self.aggregation.to_rows(parts[0][0])
        columns, step = self.blank.options.columns, self.blank.logger_step
        rows = self.blank.rows
        for part, n_future in parts:
            new = parse_table(part, columns).rows
            new = without_future(new, n_future) if n_future else new
            if len(new) and len(rows):
                rows = rows.merged(later_rows(new, rows, self.blank.calendar, step))[0]
            elif len(new):
                rows = snap_to_steps(new, step) if step else new
        return rows


@dataclass(frozen=True)
class _Task:
    """Forecast the series of one partition."""

    call: Call
    reader: Reader
    model: FittedModel
    request: Request
    meta: pd.DataFrame

    def run(self, parts: tuple[pd.DataFrame, ...]) -> pd.DataFrame:
        if (read := self.reader.read(parts)) is None:
            return self.meta
        forecasts = self.call(read[0], self.model, read[1], None, self.request)
        return forecasts.astype(self.meta.dtypes[list(read[0].options.columns.ids)])


def _own_future(data: Any, X: Any, options: DataOptions, horizon: int) -> tuple[Any, int]:
    """`split_future` for a lazy table: its `X`, and how many future rows a sample shows."""
    if X is not data or not is_dask(data):
        return X, 0
    columns, table = options.columns, lazy.long_table(data, options)
    if set(data.columns) <= set(columns.names):
        return None, 0
    if options.aggregates:  # blank raw rows extend no series
        return X, 0
    sample = lazy.rows_of(table, columns, lazy.sample_ids(table, columns, options.seed)).compute()
    return X, count_future_rows(parse_table(sample, columns).rows, horizon)


def _run(*arguments: Any) -> pd.DataFrame:
    return arguments[-1].run(arguments[:-1])
