"""Which of a file's last rows are the future, and which columns are known there."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from skly.data.axis import to_ticks
from skly.io.reader.column import Column, is_missing, mostly
from skly.io.reader.numbers import holds_numbers
from skly.io.reader.roles import comes_with_price
from skly.io.reader.stamps import holds_dates
from skly.io.reader.table import Table


class Future(NamedTuple):
    is_past: pd.Series
    covariates: pd.DataFrame
    """For all rows, past and future. Without columns, no row is the future."""


def find_future(table: Table, horizon: int, known: tuple[str, ...] | None = None) -> Future:
    """Take last rows without a target as the future, if other columns have values there.

    `known` names the covariates of a saved model, which can use no others.
    """
    is_future = pd.Series(False, table.times.index)
    if table.others and known != () and table.targets.isna().all(axis=1).any():
        is_future = _last_blank_rows(table)
    if known is None:
        columns = _known_ahead(table, is_future, horizon) if is_future.any() else []
    else:
        columns = [column for column in table.others if column.name in known]
    values = pd.DataFrame({column.name: _read(table, column) for column in columns})
    return Future(~(is_future & bool(columns)), values)


def _series_of(table: Table) -> pd.Series:
    if table.ids.columns.empty:
        return pd.Series(0, table.times.index)
    return table.ids.groupby(list(table.ids), sort=False).ngroup()


def _last_blank_rows(table: Table) -> pd.Series:
    """As many from each series as most end with. Any before them are missing values."""
    newest_first = np.argsort(-to_ticks(table.times, "the file")[1], kind="stable")
    series = _series_of(table).iloc[newest_first]
    is_blank = table.targets.isna().all(axis=1).iloc[newest_first].groupby(series).cummin()
    count = is_blank.groupby(series).sum().quantile(0.5, "higher")
    return (is_blank & (series.groupby(series).cumcount() < count)).sort_index()


def _known_ahead(table: Table, is_future: pd.Series, horizon: int) -> list[Column]:
    series = _series_of(table)
    if horizon > 1 and series[is_future].is_unique:  # the newest value is not in yet
        return []
    is_price = any(comes_with_price(name) for name in table.targets)
    columns = [
        column
        for column in table.others
        if not is_missing(column.cells[is_future]).all()
        or (not holds_numbers(column) and (column.cells[is_future] != "").any())
        if not (is_price and comes_with_price(column.name)) and _may_explain(column, ~is_future)
    ]
    varies = (c.cells[~is_future].groupby(series).nunique().max() > 1 for c in columns)
    return columns if any(varies) else []


def _may_explain(column: Column, is_past: pd.Series) -> bool:
    """Dates, remarks and columns that never change teach a model nothing."""
    past = column.cells[is_past]
    is_remark = not holds_numbers(column) and not mostly(past.duplicated())
    return past.nunique() > 1 and not is_remark and not holds_dates(column)


def _read(table: Table, column: Column) -> pd.Series:
    if table.is_measurement(column):
        return table.read_numbers(column)
    return column.cells.astype(str).str.strip().replace("", "(blank)").astype("category")
