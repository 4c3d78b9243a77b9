"""Reading a table of covariates, whose rows are keyed by time, by id or by both."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from skly.data.arrays import Floats, Ints, Mask
from skly.data.axis import Axis
from skly.data.distinct import factorize
from skly.data.ids import number_series
from skly.data.limits import MAX_CATEGORIES, MAX_COVARIATES
from skly.data.notices import notify, quoted
from skly.data.rows import RawRows, Rows, sort_rows
from skly.data.tables.reading import to_floats
from skly.data.tables.style import Columns, TableStyle
from skly.data.tables.view import PandasView, as_pandas

BLANK = ""
"""The label of a cell without a category."""
Labels = tuple[str, ...] | None
"""The categories of a column, or None for numbers."""
_TRUTHS = {"True": 1.0, "False": 0.0, BLANK: np.nan}  # Dask turns Python's booleans into text


@dataclass(frozen=True)
class Covariates:
    """Covariate rows, with a column of values per name. A category is its label's position."""

    rows: Rows
    by_id: bool
    by_time: bool
    names: tuple[str, ...]
    labels: tuple[Labels, ...]
    is_absent: Mask | None = None
    """The cells whose column no table had for that row, unlike those that were left blank."""

    @property
    def keyed_by(self) -> tuple[Any, ...]:
        return self.by_time, self.by_id, *self.rows.ids.names


def read_covariates(
    X: Any,
    columns: Columns,
    style: TableStyle,
    series: Rows,
    first_tick: int | None = None,
    only: tuple[str, ...] | None = None,
    combine: Callable[[RawRows, tuple[Labels, ...]], Rows] | None = None,
) -> Covariates:
    """Read the covariates of `series`. If they have no dates, an array starts at `first_tick`.

    Without `combine`, rows that share their keys must agree.
    """
    view = as_pandas(X, columns._replace(id=style.id_names), "X", is_target=False)
    keys = view.names_like(style, columns)._replace(id=style.id_names)
    ids, times = _find_keys(view, keys, style, series)
    frame = view.frame
    names = [name for name in frame.columns if name not in keys.names]
    if only is not None:
        names = [name for name in names if str(name) in only]
    if frame.empty:
        raise ValueError("X is empty. Give it rows, or leave it out.")
    axis, ticks = Axis("integer"), np.zeros(len(frame), dtype=np.int64)
    if times is not None:
        axis, ticks = view.to_ticks(times, "X")
        if times is frame.index and not view.has_index and first_tick is not None:
            ticks += first_tick
        series.axis.joined(axis, "X")
    owners, owner_ids = (
        (np.zeros_like(ticks), pd.Index(["X"])) if ids is None else number_series(ids)
    )
    if only is None and times is not None:
        is_shared = ids is None or owner_ids.nlevels < series.ids.nlevels
        own = owners if is_shared else series.ids.get_indexer(owner_ids)[owners]
        is_wide = is_shared and len(series.ids) > 1
        copies = _copies_of_target(frame[names], series, None if is_wide else own, ticks)
        what = "column of X equals the target|columns of X equal the target"
        notify(len(copies), what, map(quoted, copies), "It would leak, so it is not used.")
        names = [name for name in names if name not in copies]
    if only is None and not 0 < len(names) <= MAX_COVARIATES:
        raise ValueError(
            f"X has {len(names):,} columns besides the ids, the times and the target. "
            f"Give from 1 to {MAX_COVARIATES:,}."
        )
    names = sorted(names, key=str)
    read = [_read_column(frame[name]) for name in names]
    values = np.column_stack([np.empty((len(frame), 0)), *(column for column, _ in read)])
    titles, labels = tuple(map(str, names)), tuple(own for _, own in read)
    if combine is None or times is None:
        rows = sort_rows(owner_ids, owners, axis, ticks, values, titles or ("",))
    else:
        rows = combine(RawRows(owner_ids, owners, axis, ticks, values), labels)
    return Covariates(rows, ids is not None, times is not None, titles, labels)


def _copies_of_target(
    frame: pd.DataFrame, series: Rows, own: Ints | None, ticks: Ints
) -> list[Any]:
    """The columns that hold the values to forecast. A name alone is too easily inherited.

    `own` is the series of each row. Without it, a column is compared with the series of its name.
    """
    if own is not None:
        values = series.values_at(own, ticks)
        return [name for name, column in frame.items() if _is_copy(column, values)]
    if series.ids.nlevels > 1:
        return []
    numbers = series.ids.get_indexer(frame.columns)
    return [
        name
        for name, number in zip(frame.columns, numbers, strict=True)
        if _is_copy(frame[name], series.values_at(np.full(len(ticks), number), ticks))
    ]


def _is_copy(column: pd.Series, values: Floats) -> bool:
    """Two constants are none: they may agree by chance, as no sales and no promotion do."""
    if column.dtype.kind not in "fiu":
        return False
    differences = np.abs(column.to_numpy(np.float64, na_value=np.nan) - values)
    same = values[differences == 0]
    return bool(len(same) and np.ptp(same) > 0 and not (differences > 0).any())


def _find_keys(view: PandasView, keys: Columns, style: TableStyle, series: Rows) -> tuple[Any, Any]:
    ids, times = view.covariate_keys(keys)
    index = view.frame.index
    if not style.is_panel and ids is not None:
        if ids.nunique() > 1:
            raise ValueError(f"X has several ids in {quoted(ids.name)}, but there is one series.")
        ids = None
    if ids is not None or times is not None:
        return ids, times
    is_text = index.inferred_type in ("string", "categorical")
    if style.is_panel and is_text and index.isin(series.ids).any():
        return index, None
    if is_text or series.axis.kind == "integer":
        return None, index
    raise ValueError(
        "X has no times, and covariates are never matched by position. Give it an index of "
        f"times or a column {quoted(keys.time)}, or for constants a column {quoted(keys.ids[0])}."
    )


def _read_column(column: pd.Series) -> tuple[Floats, Labels]:
    is_dictionary = column.dtype.name.startswith("dictionary")  # Arrow's categories
    kind = "categorical" if is_dictionary else pd.api.types.infer_dtype(column)
    if kind in ("datetime64", "datetime", "date", "period", "timedelta64", "timedelta"):
        raise ValueError(
            f"The column {quoted(column.name)} of X holds times. Turn it into numbers or "
            "categories, or name it with time_col=... if it dates the rows."
        )
    if kind in ("string", "categorical", "mixed", "mixed-integer", "interval", "bytes"):
        codes, distinct = factorize(column, f"the column {quoted(column.name)} of X")
        order, labels = pd.factorize(np.array([*map(label_of, distinct), BLANK], object), sort=True)
        if len(labels) > 1 and set(labels) <= _TRUTHS.keys():
            return np.array([_TRUTHS[label] for label in labels])[order[codes]], None
        if kind == "categorical" or not _is_mostly_numbers(labels):
            return order[codes].astype(np.float64), tuple(labels)
    values, row = to_floats(column)
    if row is not None:
        raise ValueError(
            f"Row {row} of X has {quoted(column.iloc[row])} in {quoted(column.name)}, which is not "
            "a finite number. Correct it, or give the column the dtype 'category'."
        )
    return values, None


def label_of(value: Any) -> str:
    """The same text for 3, 3.0 and "3", since tables differ in how they hold a code."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _is_mostly_numbers(labels: Any) -> bool:
    """Many numbers and a stray word are a measurement with a fault, not categories."""
    numbers = pd.to_numeric(pd.Series(labels), errors="coerce").notna()
    return bool(len(labels) > MAX_CATEGORIES and numbers.mean() > 0.8)
