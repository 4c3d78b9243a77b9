"""Dask tables: choosing their series, and bringing the rows of each series together."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from skly._extras import needs_extra
from skly.data.ids import combine_columns, match_series, number_series
from skly.data.notices import quoted
from skly.data.options import DataOptions
from skly.data.steps.sampling import hash_sample
from skly.data.tables.column_types import ColumnType
from skly.data.tables.style import Columns, TableStyle
from skly.data.tables.view import PandasView, is_dask

with needs_extra("dask", "Forecasting a Dask DataFrame"):
    import dask
    import dask.dataframe as dd

_FAN_IN = 16  # partitions whose candidates for the sample are merged at once


def with_key_columns(table: Any, columns: Columns) -> Any:
    """Move ids and times out of the index."""
    if not is_dask(table) and not isinstance(table, pd.DataFrame):
        raise ValueError(
            f"Beside a Dask table, give a pandas or Dask DataFrame, not {type(table)}."
        )
    names = [table.index.name] if is_dask(table) else table.index.names
    return table.reset_index() if set(names) & {*columns.ids, columns.time} else table


def long_table(data: Any, data_options: DataOptions) -> Any:
    columns = data_options.columns
    table = with_key_columns(data, columns)
    if data_options.aggregate == "count" and columns.target not in table.columns:
        table = table.assign(**{columns.target: 1.0})
    if data_options.aggregates and columns.id == "unique_id" and columns.id not in table.columns:
        table = table.assign(unique_id=str(columns.target))  # raw rows may be of a single series
    options = ("id_col",) * len(columns.ids) + ("time_col", "target_col")
    for option, name in zip(options, columns.names, strict=True):
        if name not in getattr(table, "columns", ()):
            raise ValueError(
                f"With Dask the table must be long, but it has no column {quoted(name)}. "
                f"Name it with {option}=..."
            )
    return table[list(columns.names)]


def style_of(table: Any, columns: Columns) -> TableStyle:
    """The types of the ids are left to `result_type`."""
    view = PandasView(_meta(table))
    time_type = view.type_of_times(view.frame[columns.time])
    return TableStyle(
        columns.ids, columns.time, True, "pandas", (None,) * len(columns.ids), time_type
    )


def ids_of(part: pd.DataFrame, names: Sequence[Any], is_several: bool) -> pd.Index:
    """The id of each row."""
    columns = [part[name] for name in names]
    return combine_columns(columns) if is_several else pd.Index(columns[0])


def rows_of(table: Any, columns: Columns, ids: pd.Index) -> Any:
    """The rows that some series need, as far as the table has their id columns."""
    names = [
        name for name in (ids.names if columns.ids[1:] else columns.ids) if name in table.columns
    ]
    if not names:
        return table
    if columns.ids[1:]:
        ids = combine_columns([ids.get_level_values(name) for name in names])
    # Dask's own filter fails where the ids came from the index.
    select = partial(_select, names=names, ids=ids.unique())
    return table.map_partitions(select, meta=_meta(table)) if is_dask(table) else select(table)


def _select(part: pd.DataFrame, names: list[Any], ids: pd.Index) -> pd.DataFrame:
    return part[match_series(ids, ids_of(part, names, isinstance(ids, pd.MultiIndex))) >= 0]


def sample_ids(table: Any, columns: Columns, seed: int) -> pd.Index:
    """The training sample. A series drawn from the whole is drawn from each of its partitions."""
    counts = [dask.delayed(_count_values)(part, columns, seed) for part in table.to_delayed()]
    while len(counts) > 1:
        groups = (counts[start : start + _FAN_IN] for start in range(0, len(counts), _FAN_IN))
        counts = [dask.delayed(_merge_counts)(group, columns, seed) for group in groups]
    return ids_of(counts[0].compute(), columns.ids, bool(columns.ids[1:]))


def _count_values(part: pd.DataFrame, columns: Columns, seed: int) -> pd.DataFrame:
    known = part.loc[part[columns.target].notna(), list(columns.ids)]
    known[columns.target] = 1
    return _merge_counts([known], columns, seed)


def _merge_counts(parts: list[pd.DataFrame], columns: Columns, seed: int) -> pd.DataFrame:
    """The ids that are drawn, with their counts of values in place of the target."""
    counts = pd.concat(parts)
    series, ids = number_series(ids_of(counts, columns.ids, bool(columns.ids[1:])))
    lengths = np.bincount(series, counts[columns.target]).astype(np.int64)
    drawn = hash_sample(ids, lengths, seed)
    kept = ids[drawn].to_frame(index=False).set_axis(columns.ids, axis=1)
    kept[columns.target] = lengths[drawn]
    return kept


def result_type(tables: Sequence[Any], name: Any) -> Any:
    """The type of an id column in the first table, widened as far as later ids need."""
    dtype = tables[0][name].dtype
    if not isinstance(dtype, pd.CategoricalDtype):
        return _common_type(tables, name)
    for table in tables:
        if not is_dask(table):
            dtype = ColumnType.of_pandas(dtype).to_pandas(pd.Index(table[name].unique())).dtype
        elif table[name].dtype != dtype or not table[name].cat.known:
            return "category"
    return dtype


def with_common_ids(tables: Sequence[Any], columns: Columns) -> list[Any]:
    """Lazy tables whose ids have one plain type, since equal ids must hash alike."""
    names = [name for name in columns.ids if name in tables[0].columns]
    types = {name: _common_type([t for t in tables if name in t.columns], name) for name in names}
    with dask.config.set({"dataframe.convert-string": False}):  # it would turn True into "True"
        lazy = [t if is_dask(t) else dd.from_pandas(t, npartitions=1, sort=False) for t in tables]
    return [
        table.astype({name: types[name] for name in names if name in table.columns})
        for table in lazy
    ]


def _common_type(tables: Sequence[Any], name: Any) -> Any:
    dtype = _plain_type(tables[0][name])
    for table in tables[1:]:
        other = _plain_type(table[name])
        if not is_dask(table):
            distinct = pd.Index(table[name].dropna().unique()).astype(other)
            other = ColumnType.of_pandas(dtype).to_pandas(distinct).dtype
        if other == dtype or all(map(pd.api.types.is_string_dtype, (dtype, other))):
            continue
        joined = pd.concat([pd.Series([], dtype=each) for each in (dtype, other)]).dtype
        if joined.kind == "O" or (joined.kind == "f" and dtype.kind != "f"):
            raise ValueError(
                f"The ids in {quoted(name)} are of another type ({other}) than the known ones "
                f"({dtype}). Convert them with astype."
            )
        dtype = joined
    return dtype


def _plain_type(column: Any) -> Any:
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return column.dtype
    if is_dask(column) and not column.cat.known:
        column = column.head(0, npartitions=1)
    return column.dtype.categories.dtype


def gather(tables: Sequence[Any], columns: Columns) -> list[Any]:
    """Send all rows of a series, from every table, to the same partition."""
    tables = with_common_ids(tables, columns)
    count = max(table.npartitions for table in tables)
    # Covariates that several series share go whole to every partition.
    return [
        table.shuffle(list(columns.ids), npartitions=count)
        if all(name in table.columns for name in columns.ids)
        else table.repartition(npartitions=1)
        for table in tables
    ]


def _meta(table: Any) -> pd.DataFrame:
    return dd.utils.make_meta(table)
