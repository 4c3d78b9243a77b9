"""Reading a series, an array, a wide table or a long table into rows."""

import re
from collections.abc import Sized
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skly.data.arrays import Floats, Ints, Mask
from skly.data.axis import Axis, to_ticks
from skly.data.cells import factorize
from skly.data.notices import quoted, some
from skly.data.rows import Rows, sort_rows
from skly.data.tables.style import Columns, ParsedTable, TableStyle

_LEAST_OVERLAP = 3  # rows
_DATE = re.compile(r"\d+[-/.]\d+[-/.]\d+|\d{4}-\d\d$")


class PandasView(NamedTuple):
    """Any input as a pandas frame, which shares the user's data and is never written to."""

    frame: pd.DataFrame
    library: str = "pandas"
    has_index: bool = True
    date_columns: tuple[str, ...] = ()
    """Foreign columns of dates without a time of day, a type that pandas lacks."""
    text_columns: tuple[str, ...] = ()
    """Foreign columns of text, which `frame` holds as categories."""

    def column(self, name: Any) -> Any:
        """A column or a level of the index, or None."""
        if name in self.frame.columns:
            return self.frame[name]
        if name in self.frame.index.names:
            return self.frame.index.get_level_values(name)
        return None

    def keys(self, columns: Columns) -> tuple[Any, Any]:
        """The ids and the times, each None where the table has no such column or level."""
        ids, times, index = self.column(columns.id), self.column(columns.time), self.frame.index
        if index.nlevels == 2 and ids is None and times is None:
            ids, times = index.get_level_values(0), index.get_level_values(1)
            is_swapped = _holds_times(ids) and not _holds_times(times)
            return (times, ids) if is_swapped else (ids, times)
        if index.nlevels == 2 and (ids is None or times is None):
            other = [level for level, name in enumerate(index.names) if name not in columns[:2]]
            if len(other) == 1:
                level = index.get_level_values(other[0])
                return (level, times) if ids is None else (ids, level)
        return ids, index if times is None and _holds_times(index) else times

    def to_ticks(self, times: Any, where: str) -> tuple[Axis, Ints]:
        axis, ticks = to_ticks(times, where)
        return replace(axis, kind="date") if times.name in self.date_columns else axis, ticks


class Keys(NamedTuple):
    """Which series and time each row of a table is about, in the table's own order."""

    view: PandasView
    ids: Any
    """A column or a level of the index; None where each of the `targets` is a series."""
    times: Any
    targets: pd.Index
    has_times: bool
    series: Ints
    """Positions among the `names`; all zero without `ids`."""
    names: pd.Index
    axis: Axis
    ticks: Ints


def is_dask(data: Any) -> bool:
    return hasattr(data, "__dask_graph__") and hasattr(data, "npartitions")


def has_no_rows(data: Any) -> bool:
    """Whether an update brings nothing new. A Dask table would have to be computed to tell."""
    return data is None or (isinstance(data, Sized) and not is_dask(data) and not len(data))


def as_pandas(data: Any, columns: Columns, what: str, is_target: bool = True) -> PandasView:
    if isinstance(data, pd.Series):
        return PandasView(
            data.to_frame(columns.target if data.name is None and is_target else data.name)
        )
    if isinstance(data, pd.DataFrame):
        if data.columns.nlevels > 1 or data.columns.has_duplicates:
            raise ValueError(f"Each column of {what} needs one name of its own. Rename them.")
        return PandasView(data)
    if is_dask(data):
        raise ValueError(
            f"{what} is a Dask table, which only fit takes, and then update and predict. "
            "Call compute() on a part that fits in memory."
        )
    if not isinstance(data, np.ndarray | list | tuple | range | pd.Index):
        return _foreign_view(data, columns, what, is_target)
    array = data if isinstance(data, np.ndarray) else np.asarray(data, dtype=object)
    if array.ndim not in (1, 2):
        raise ValueError(f"{what} has {array.ndim} dimensions. Give a row per step, in 1 or 2.")
    names = [columns.target] if is_target and array.size == len(array) else None
    return PandasView(
        pd.DataFrame(array, columns=names, copy=False).infer_objects(), has_index=False
    )


def _foreign_view(data: Any, columns: Columns, what: str, is_target: bool) -> PandasView:
    from skly.data.tables import foreign

    frame = foreign.wrap(data)
    if frame is None:
        raise ValueError(
            f"{what} is a {type(data).__name__}. Give a Series, an array or a DataFrame."
        )
    if not hasattr(frame, "columns"):
        frame = frame.alias(frame.name or columns.target).to_frame()
    names = frame.columns
    if is_target and columns.time in names and columns.target in names:
        names = [name for name in names if name in columns]
    dates, texts = foreign.date_columns(frame), foreign.text_columns(frame)
    return PandasView(
        foreign.to_pandas(frame, names), str(frame.implementation), False, dates, texts
    )


def parse_table(data: Any, columns: Columns) -> ParsedTable:
    """Check a user's data and sort it into rows."""
    return read_rows(read_keys(data, columns), columns)


def read_keys(data: Any, columns: Columns) -> Keys:
    view = as_pandas(data, columns, "The data")
    ids, times, targets = _find_roles(view, columns)
    index = view.frame.index
    has_times = times is not None or view.has_index
    times = index if times is None else times
    axis, ticks = view.to_ticks(times, "the index" if times is index else quoted(times.name))
    series, names = (np.zeros_like(ticks), targets) if ids is None else number_series(ids)
    return Keys(view, ids, times, targets, has_times, series, names, axis, ticks)


def read_rows(keys: Keys, columns: Columns) -> ParsedTable:
    view, ids, times, targets, has_times, series, names, axis, ticks = keys
    frame, is_pandas = view.frame, view.library == "pandas"
    is_index = times is frame.index
    time_name = times.name if times.name is not None else columns.time
    if ids is None:
        is_panel = len(targets) > 1
        if is_index and is_pandas and not is_panel:
            time_name = times.name
        style = TableStyle(columns.id, time_name, is_panel, view.library)
        order, names = pd.factorize(targets, sort=True)
        series, ticks = np.repeat(order, len(frame)), np.tile(ticks, len(targets))
    else:
        is_categorical = ids.dtype == "category" and ids.name not in view.text_columns
        id_name = columns.id if ids.name is None else ids.name
        style = TableStyle(id_name, time_name, True, view.library, is_categorical)
    places = Rows(names, np.zeros(0, dtype=np.int64), axis, ticks, np.zeros(0))
    values = _read_values(frame, targets, places, series)
    if len(targets) > 1 and _are_interleaved(is_known := ~np.isnan(values), len(targets)):
        series, ticks, values = series[is_known], ticks[is_known], values[is_known]
    rows = sort_rows(names.rename(None), series, axis, ticks, values)
    freq = getattr(times, "freq", None) if is_index else None
    is_named = ids is not None or list(targets) != [columns.target]
    return ParsedTable(rows, style, freq if freq and freq.n > 0 else None, has_times, is_named)


def _find_roles(view: PandasView, columns: Columns) -> tuple[Any, Any, pd.Index]:
    """The ids and the times, if there are any, and the names of the columns to forecast."""
    frame = view.frame
    if frame.empty:
        raise ValueError("The data is empty. Give at least one row with a value.")
    ids, times = view.keys(columns)
    others = frame.columns
    if columns.id in others or columns.time in others:
        others = others[[name not in columns[:2] for name in others]]
    listed = some(map(quoted, frame.columns), frame.shape[1])
    # Counting the rows in place of a misspelt time_col would ignore their true order.
    is_misspelt = columns.time != "ds" and columns.target in others and len(others) > 1
    if times is None and (
        ids is not None or is_misspelt or frame.index.nlevels > 1 or _has_dates(frame)
    ):
        raise ValueError(
            f"The table has no column {quoted(columns.time)} of times, only {listed}. "
            "Name it with time_col=..., or make the times the index."
        )
    is_long = ids is not None or columns.time in frame.columns
    if columns.target in others and (is_long or columns.target != "y"):
        return ids, times, pd.Index([columns.target])
    is_wide = ids is None and columns.target == "y"
    if len(others) == 1 or (len(others) and (is_wide or not is_long)):
        return ids, times, others
    raise ValueError(
        f"The table has no column {quoted(columns.target)} of values, only {listed}. "
        "Name it with target_col=..."
    )


def number_series(ids: Any) -> tuple[Ints, pd.Index]:
    """Number the series in the order of their names."""
    series, names = factorize(ids, quoted(ids.name))
    if series.min() < 0:
        raise ValueError(
            f"Row {series.argmin()} has no id in {quoted(ids.name)}. Give it one, or drop the row."
        )
    if isinstance(names.dtype, pd.CategoricalDtype):
        names = names.astype(names.dtype.categories.dtype)
    if isinstance(names.dtype, pd.ArrowDtype):  # so that a saved model needs no pyarrow
        names = pd.Index(names.tolist())
    order, names = pd.factorize(names, sort=True)
    return series if (np.diff(order) == 1).all() else order[series], names


def to_floats(column: pd.Series) -> tuple[Floats, int | None]:
    """A column as new floats, and the first row that holds no finite number, if any does."""
    numbers = column
    if column.dtype.kind not in "fiub":
        numbers = pd.to_numeric(column.astype(object), errors="coerce")
        is_wrong = (numbers.isna() & column.notna()).to_numpy()
        if is_wrong.any() or numbers.dtype.kind == "c":
            return np.empty(0), int(is_wrong.argmax())
    values: Floats = numbers.to_numpy(dtype=np.float64, na_value=np.nan, copy=True)
    is_infinite = np.isinf(values)
    return values, int(is_infinite.argmax()) if is_infinite.any() else None


def _read_values(frame: pd.DataFrame, targets: pd.Index, places: Rows, series: Ints) -> Floats:
    """The targets, one after another. `places` has a tick for each value."""
    if len(targets) > 1 and all(dtype.kind in "fiu" for dtype in frame.dtypes[targets]):
        values: Floats = frame[targets].to_numpy(np.float64, na_value=np.nan).flatten("F")
        if not np.isinf(values).any():
            return values
    parts = []
    for number, name in enumerate(targets):
        values, row = to_floats(frame[name])
        if row is not None:
            at = number * len(frame) + row
            raise ValueError(
                f"{places.place(series[at], places.ticks[at])} has the value "
                f"{quoted(frame[name].iloc[row])}, which is not a finite number. Correct it, or "
                "mark it as missing with NaN."
                + (" A long table needs id_col=... and target_col=..." if len(targets) > 1 else "")
            )
        parts.append(values)
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _are_interleaved(is_known: Mask, n_columns: int) -> bool:
    """Whether a wide table's columns sit on different days, so that its blanks are only padding."""
    by_column = is_known.reshape(n_columns, -1)
    counts = by_column.sum(axis=1)
    if not counts.all() or counts.min() == by_column.shape[1]:
        return False
    fullest = np.flatnonzero(by_column[counts.argmax()])
    if np.count_nonzero(np.diff(fullest) > 1) < _LEAST_OVERLAP:
        return False
    overlaps = by_column[:, fullest[0] : fullest[-1]].sum(axis=1) >= _LEAST_OVERLAP
    return bool((overlaps & ~by_column[:, fullest].any(axis=1)).any())


def _holds_times(index: pd.Index) -> bool:
    if index.dtype == object and index.nlevels == 1:
        return index.inferred_type in ("date", "datetime")
    return index.dtype.kind in "mM" or isinstance(index, pd.PeriodIndex)


def _has_dates(frame: pd.DataFrame) -> bool:
    """Whether the first row has a date, of any type, among its values."""
    first = (frame.iat[0, at] for at, dtype in enumerate(frame.dtypes) if dtype.kind not in "fiub")
    return any(isinstance(cell, pd.Period) or _DATE.match(str(cell)) for cell in first)
