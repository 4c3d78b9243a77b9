"""Which of a file's last rows are the future, and which columns are known there."""

import pandas as pd

from skly.data.axis import to_ticks
from skly.data.tables.future import last_blank_rows
from skly.io.reader.column import Column, is_missing, mostly
from skly.io.reader.numbers import holds_numbers
from skly.io.reader.roles import comes_with_price
from skly.io.reader.stamps import holds_dates
from skly.io.reader.table import Table


def find_future(
    table: Table, horizon: int, known: tuple[str, ...] | None = None
) -> tuple[pd.Series, list[Column]]:
    """Mark last rows without a target, if other columns have values there, and give those.

    `known` names the covariates of a saved model, which can use no others.
    """
    is_future = pd.Series(False, table.times.index)
    is_blank = table.targets.isna().all(axis=1) & (table.targets.shape[1] > 0)
    if table.others and known != () and is_blank.any():
        ticks = to_ticks(table.times, "the file")[1]
        is_future[:] = last_blank_rows(_series_of(table).to_numpy(), ticks, is_blank.to_numpy())
    if known is None:
        columns = _known_ahead(table, is_future, horizon) if is_future.any() else []
    else:
        columns = [column for column in table.others if column.name in known]
        is_future &= any(_has_value(column, is_future) for column in columns)
    return is_future & bool(columns), columns


def _series_of(table: Table) -> pd.Series:
    if table.ids.columns.empty:
        return pd.Series(0, table.times.index)
    return table.ids.groupby(list(table.ids), sort=False).ngroup()


def _known_ahead(table: Table, is_future: pd.Series, horizon: int) -> list[Column]:
    series = _series_of(table)
    if horizon > 1 and series[is_future].is_unique:  # the newest value is not in yet
        return []
    is_price = any(comes_with_price(name) for name in table.targets)
    columns = [
        column
        for column in table.others
        if _has_value(column, is_future)
        if not (is_price and comes_with_price(column.name)) and _may_explain(column, ~is_future)
    ]
    varies = (c.cells[~is_future].groupby(series).nunique().max() > 1 for c in columns)
    return columns if any(varies) else []


def _has_value(column: Column, rows: pd.Series) -> bool:
    """In a column of text, "none" is a value."""
    cells = column.cells[rows]
    return bool(not is_missing(cells).all() or (not holds_numbers(column) and (cells != "").any()))


def _may_explain(column: Column, is_past: pd.Series) -> bool:
    """Dates, remarks and columns that never change teach a model nothing."""
    past = column.cells[is_past]
    is_remark = not holds_numbers(column) and not mostly(past.duplicated())
    return past.nunique() > 1 and not is_remark and not holds_dates(column)
