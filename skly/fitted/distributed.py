"""Forecasting a Dask table: train on a sample of its series, then forecast where the rows are."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from skly._extras import needs_extra
from skly.data.history import History, find_series, listed
from skly.data.notices import quoted
from skly.data.options import DataOptions
from skly.data.steps.checks import check_timeline
from skly.data.steps.sampling import hash_sample
from skly.data.tables.reading import has_no_rows, is_dask, parse_table
from skly.data.tables.style import Columns
from skly.data.tables.writing import forecast_columns, write_table
from skly.fitted import sequence
from skly.fitted.model import FittedModel
from skly.fitted.request import Request

with needs_extra("dask", "Forecasting a Dask DataFrame"):
    import dask
    import dask.dataframe as dd

_FAN_IN = 16  # partitions whose candidates for the sample are merged at once


@dataclass(frozen=True)
class DaskHistory:
    """A history that stays in lazy tables. Only the training sample is in memory."""

    sample: History
    tables: tuple[Any, ...]
    """The table of `fit`, then that of each update."""
    covariates: tuple[Any, ...]

    @classmethod
    def read(cls, data: Any, X: Any, options: DataOptions) -> Self:
        columns = options.columns
        table = _long_table(data, columns)
        drawn = _draw_ids(table[columns.id], options.seed)
        covariates = () if X is None else (_with_key_columns(X, columns),)
        parts = dask.compute(*(_rows_of(each, columns, drawn) for each in (table, *covariates)))
        sample = History.read(parts[0], parts[-1] if covariates else None, options)
        # Each partition would have other categories.
        sample = replace(sample, style=replace(sample.style, has_categorical_ids=False))
        return cls(sample, (table,), covariates)

    def updated(self, data: Any, X: Any) -> Self:
        new = () if has_no_rows(data) else (_long_table(data, self.sample.options.columns),)
        return replace(self, tables=(*self.tables, *new), covariates=self._covariates_with(X))

    def predict(self, model: FittedModel, X: Any, ids: Any, request: Request) -> Any:
        sample, columns = self.sample, self.sample.options.columns
        inputs = [*self.tables, *self._covariates_with(X)]
        if ids is not None:
            wanted = listed(ids)
            self._check_ids(wanted)
            inputs = [_rows_of(each, columns, wanted) for each in inputs]
        features = sample.features and replace(sample.features, tables=())
        blank = replace(sample, rows=sample.rows.take(np.arange(0)), features=features)
        meta = self._no_forecasts(request)
        task = dask.delayed(_Task(blank, model, request, len(self.tables), meta), traverse=False)
        return dd.map_partitions(
            _run, *_gather(inputs, columns), task, meta=meta, align_dataframes=False
        ).clear_divisions()

    def _check_ids(self, wanted: pd.Index) -> None:
        """Read the tables' ids now, since no partition can tell that a name is in none."""
        columns = self.sample.options.columns
        named = (_rows_of(table[[columns.id]], columns, wanted) for table in self.tables)
        found = pd.concat(dask.compute(*(table.drop_duplicates() for table in named)))
        find_series(self.sample.rows.ids.append(pd.Index(found[columns.id])).unique(), wanted)

    def _covariates_with(self, X: Any) -> tuple[Any, ...]:
        if X is None:
            return self.covariates
        self.sample.require_features()
        return (*self.covariates, _with_key_columns(X, self.sample.options.columns))

    def _no_forecasts(self, request: Request) -> pd.DataFrame:
        rows, nothing = self.sample.rows, np.empty((0, 1, 2 * len(request.levels)))
        columns = forecast_columns(np.empty((0, 1)), nothing, request.levels)
        ticks = np.empty((0, 1), dtype=np.int64)
        return write_table(self.sample.style, rows.axis, rows.ids[:0], ticks, columns)


@dataclass(frozen=True)
class _Task:
    """Forecast the series of one partition, exactly as a single process would."""

    blank: History
    """All that a history has besides its rows."""
    model: FittedModel
    request: Request
    n_tables: int
    meta: pd.DataFrame

    def run(self, parts: tuple[pd.DataFrame, ...]) -> pd.DataFrame:
        columns = self.blank.options.columns
        tables = [parse_table(part, columns).rows for part in parts[: self.n_tables] if len(part)]
        if not tables:
            return self.meta
        rows = tables[0]
        for newer in tables[1:]:
            rows = rows.merged(newer)[0]
        history = replace(self.blank, rows=rows)
        for X in parts[self.n_tables :]:
            history = history.with_covariates(X) if len(X) else history
        check_timeline(history.timeline)
        forecasts = sequence.predict(history, self.model, None, None, self.request)
        return forecasts.astype(self.meta.dtypes)


def _run(*arguments: Any) -> pd.DataFrame:
    return arguments[-1].run(arguments[:-1])


def _with_key_columns(table: Any, columns: Columns) -> Any:
    """Move ids and times out of the index, and give categorical ids their plain type."""
    if not is_dask(table) and not isinstance(table, pd.DataFrame):
        raise ValueError(
            f"Beside a Dask table, give a pandas or Dask DataFrame, not {type(table)}."
        )
    names = [table.index.name] if is_dask(table) else table.index.names
    if columns.id in names or columns.time in names:
        table = table.reset_index()
    if columns.id in table.columns and isinstance(table[columns.id].dtype, pd.CategoricalDtype):
        plain = table[columns.id].dtype.categories.dtype
        table = table.astype({columns.id: plain if plain.kind in "iu" else "string"})
    return table


def _long_table(data: Any, columns: Columns) -> Any:
    table = _with_key_columns(data, columns)
    for option, name in zip(("id_col", "time_col", "target_col"), columns, strict=True):
        if name not in getattr(table, "columns", ()):
            raise ValueError(
                f"With Dask the table must be long, but it has no column {quoted(name)}. "
                f"Name it with {option}=..."
            )
    return table[list(columns)]


def _rows_of(table: Any, columns: Columns, ids: Any) -> Any:
    if columns.id not in table.columns:
        return table
    # Dask's own filter fails where the ids came from the index.
    select = partial(_select, name=columns.id, ids=list(ids))
    return table.map_partitions(select) if is_dask(table) else select(table)


def _select(part: pd.DataFrame, name: Any, ids: list[Any]) -> pd.DataFrame:
    return part[part[name].isin(ids)]


def _draw_ids(ids: Any, seed: int) -> pd.Index:
    """The training sample. A series drawn from the whole is drawn from each of its partitions."""
    counts = [dask.delayed(_count_drawn)(part, seed) for part in ids.to_delayed()]
    while len(counts) > 1:
        groups = (counts[start : start + _FAN_IN] for start in range(0, len(counts), _FAN_IN))
        counts = [dask.delayed(_merge_drawn)(group, seed) for group in groups]
    return counts[0].compute().index


def _count_drawn(ids: pd.Series, seed: int) -> pd.Series:
    return _merge_drawn([ids.value_counts(sort=False)], seed)


def _merge_drawn(counts: list[pd.Series], seed: int) -> pd.Series:
    lengths = pd.concat(counts).groupby(level=0).sum()
    return lengths.iloc[hash_sample(lengths.index, lengths.to_numpy(np.int64), seed)]


def _gather(tables: list[Any], columns: Columns) -> list[Any]:
    """Send all rows of a series, from every table, to the same partition."""
    count = max(table.npartitions for table in tables if is_dask(table))
    id_type = tables[0][columns.id].dtype
    gathered = []
    for table in tables:
        table = table if is_dask(table) else dd.from_pandas(table, npartitions=1, sort=False)
        if columns.id in table.columns:
            table = table.astype({columns.id: id_type}).shuffle(columns.id, npartitions=count)
        else:  # covariates that all series share go whole to every partition
            table = table.repartition(npartitions=1)
        gathered.append(table)
    return gathered
