"""A long table that is its own X, with the future in last rows that have no target."""

from typing import Any

import numpy as np
import pandas as pd

from skly.data.arrays import Ints, Mask, owners
from skly.data.rows import Rows
from skly.data.tables.reading import read_keys
from skly.data.tables.style import Columns
from skly.data.tables.view import as_pandas, has_no_rows, is_dask


def split_future(y: Any, X: Any, columns: Columns, horizon: int) -> tuple[Any, Any]:
    """If `X` is `y`, take the future out of `y`, and drop an `X` that holds no covariate.

    Fewer blank rows than the horizon needs are missing values.
    """
    if X is not y or is_dask(y) or has_no_rows(y):
        return y, X
    frame = as_pandas(y, columns, "The data", is_target=False).frame
    if columns.target not in frame:
        return y, X
    if frame.columns.isin(columns.names).all():
        return y, None
    is_blank = frame[columns.target].isna().to_numpy()
    if not is_blank.any():
        return y, X
    keys = read_keys(y, columns)
    if len(keys.targets) > 1:
        return y, X
    is_past = ~last_blank_rows(keys.series, keys.ticks, is_blank, horizon)
    if isinstance(y, pd.DataFrame):
        return y[is_past], X
    from skly.data.tables.foreign import wrap

    return wrap(y)[np.flatnonzero(is_past)].to_native(), X


def count_future_rows(rows: Rows, horizon: int) -> int:
    """How many last rows of a series are the future, as `split_future` would find."""
    is_future = last_blank_rows(owners(rows.bounds), rows.ticks, np.isnan(rows.values), horizon)
    return int(rows.count(is_future).max())


def without_future(rows: Rows, count: int) -> Rows:
    """Drop each series' last blank rows, up to `count` of them."""
    ends = np.where(np.isnan(rows.values), 0, np.arange(1, len(rows) + 1))
    ends = np.maximum(np.maximum.reduceat(ends, rows.bounds[:-1]), rows.bounds[1:] - count)
    lengths = ends - rows.bounds[:-1]
    return rows.take(np.flatnonzero(lengths > 0), lengths[lengths > 0])


def last_blank_rows(series: Ints, ticks: Ints, is_blank: Mask, fewest: int = 1) -> Mask:
    """Mark as many blank rows from each series as most end with. Any before them are missing."""
    rows = pd.DataFrame({"series": series, "tick": ticks, "is_blank": is_blank})
    rows = rows.sort_values("tick", ascending=False, kind="stable")
    by_series = rows.groupby("series")
    is_last = by_series["is_blank"].cummin()
    count = is_last.groupby(rows["series"]).sum().quantile(0.5, "higher")
    # The last order lines of a file may lack an amount, but only evenly spaced steps are planned.
    gaps = -by_series["tick"].diff().dropna()
    is_even = (abs(gaps - gaps.median()) < 0.2 * gaps.median()).mean() > 0.5
    is_future = is_last & (by_series.cumcount() < count) & (count >= fewest and is_even)
    return np.asarray(is_future.sort_index())
