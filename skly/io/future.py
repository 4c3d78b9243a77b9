"""Which of a file's last rows are the future, and which columns are known there."""

import numpy as np
import pandas as pd

from skly.data.axis import to_ticks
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
        is_future = _last_blank_rows(table, is_blank)
    if known is None:
        columns = _known_ahead(table, is_future, horizon) if is_future.any() else []
    else:
        columns = [column for column in table.others if column.name in known]
    return is_future & bool(columns), columns


def _series_of(table: Table) -> pd.Series:
    if table.ids.columns.empty:
        return pd.Series(0, table.times.index)
    return table.ids.groupby(list(table.ids), sort=False).ngroup()


def _last_blank_rows(table: Table, is_blank: pd.Series) -> pd.Series:
    """As many from each series as most end with. Any before them are missing values."""
    ticks = pd.Series(to_ticks(table.times, "the file")[1], table.times.index)
    newest_first = np.argsort(-ticks.to_numpy(), kind="stable")
    series = _series_of(table).iloc[newest_first]
    is_blank = is_blank.iloc[newest_first].groupby(series).cummin()
    count = is_blank.groupby(series).sum().quantile(0.5, "higher")
    # The last order lines of a file may lack an amount, but only steps can be planned.
    gaps = -ticks.iloc[newest_first].groupby(series).diff().dropna()
    is_stepped = mostly(gaps.between(0.8 * gaps.median(), 1.2 * gaps.median()) & (gaps > 0))
    return (is_blank & (series.groupby(series).cumcount() < count * is_stepped)).sort_index()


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
