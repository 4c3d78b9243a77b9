"""Reading a series, an array, a wide table or a long table into rows."""

import re
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skly.data.arrays import Floats, Ints, Mask
from skly.data.axis import Axis
from skly.data.ids import combine_columns, id_columns, number_series
from skly.data.notices import quoted, some
from skly.data.rows import RawRows, Rows
from skly.data.tables.style import Columns, ParsedTable, TableStyle
from skly.data.tables.view import PandasView, as_pandas, has_column_levels, names_of_ids

_LEAST_OVERLAP = 3  # rows
_DATE = re.compile(r"\d+[-/.]\d+[-/.]\d+|\d{4}-\d\d$")


class Keys(NamedTuple):
    """Which series and time each row of a table is about, in the table's own order."""

    view: PandasView
    ids: list[Any]
    """Columns or levels of the index; none where each of the `targets` is a series."""
    times: Any
    targets: pd.Index
    has_times: bool
    series: Ints
    """Positions among the `names`; all zero without `ids`."""
    names: pd.Index
    axis: Axis
    ticks: Ints


def parse_table(data: Any, columns: Columns) -> ParsedTable:
    """Check a table that has one row per series and time, and sort it into rows."""
    keys = read_keys(data, columns)
    return table_of(keys, columns, read_raw_rows(keys).sorted())


def read_keys(
    data: Any, columns: Columns, like: TableStyle | None = None, counts_rows: bool = False
) -> Keys:
    """`like` is the style of an earlier table. With `counts_rows` each value reads as 1."""
    if like and like.id_names[1:]:
        columns = columns._replace(id=like.id_names)
    if has_column_levels(data) and not (counts_rows or data.empty or data.index.nlevels > 1):
        return _keys_of_column_levels(data, columns)
    view = as_pandas(data, columns, "The data", needs_target=not counts_rows)
    columns = view.names_like(like, columns) if like else columns
    if counts_rows and view.keys(columns)[1] is None:
        raise _no_times_error(view.frame, columns)
    if counts_rows:
        view = view._replace(frame=_ones(view.frame, columns, isinstance(data, pd.Series)))
    ids, times, targets = _find_roles(view, columns)
    index = view.frame.index
    has_times = times is not None or view.has_index
    times = index if times is None else times
    axis, ticks = view.to_ticks(times, "the index" if times is index else quoted(times.name))
    series, names = np.zeros_like(ticks), targets
    if ids:
        series, names = number_series(combine_columns(ids) if ids[1:] else ids[0])
    if ids[1:]:
        names = names.set_names(names_of_ids(ids, columns))
    return Keys(view, ids, times, targets, has_times, series, names, axis, ticks)


def _keys_of_column_levels(frame: pd.DataFrame, columns: Columns) -> Keys:
    """The index holds the times, and each level of the columns is an id column."""
    view, levels = PandasView(frame), id_columns(frame.columns)
    names = frame.columns.set_names(names_of_ids(levels, columns))
    if set(names.names) == set(columns.ids):
        names = names.reorder_levels(columns.ids)
    axis, ticks = view.to_ticks(frame.index, "the index")
    series = np.zeros_like(ticks)
    return Keys(view, [], frame.index, frame.columns, True, series, names, axis, ticks)


def read_raw_rows(keys: Keys) -> RawRows:
    """A row for each cell of the columns to forecast."""
    frame, targets = keys.view.frame, keys.targets
    names, series, ticks = keys.names, keys.series, keys.ticks
    if not keys.ids:
        if names.nlevels > 1:
            order, names = number_series(combine_columns(id_columns(names)))
        else:
            order, names = pd.factorize(names.rename(None), sort=True)
        series, ticks = np.repeat(order, len(frame)), np.tile(ticks, len(targets))
    raw = RawRows(names, series, keys.axis, ticks, np.empty(0))
    values = _read_values(frame, targets, raw)
    if len(targets) > 1 and _are_interleaved(is_known := ~np.isnan(values), len(targets)):
        is_known |= np.bincount(series, is_known)[series] == 0  # an empty one gets its notice later
        return replace(raw, values=values).take(is_known)
    return replace(raw, values=values)


def table_of(keys: Keys, columns: Columns, rows: Rows) -> ParsedTable:
    freq = getattr(keys.times, "freq", None) if keys.times is keys.view.frame.index else None
    return ParsedTable(rows, _style_of(keys, columns), freq if freq and freq.n > 0 else None)


def _ones(frame: pd.DataFrame, columns: Columns, is_series: bool) -> pd.DataFrame:
    """The keys, and a target that is 1 wherever the table's own, if it has one, is not blank."""
    ones = frame[[name for name in frame.columns if name in columns.names[:-1]]].copy(deep=False)
    target = frame.columns[0] if is_series else columns.target
    ones[columns.target] = np.where(frame[target].isna(), np.nan, 1) if target in frame else 1.0
    return ones


def _style_of(keys: Keys, columns: Columns) -> TableStyle:
    view, times = keys.view, keys.times
    ids = keys.ids or (id_columns(keys.names) if keys.names.nlevels > 1 else [])
    is_panel = bool(ids) or len(keys.targets) > 1
    keeps_index = times is view.frame.index and view.library == "pandas" and not is_panel
    time_name = times.name if times.name is not None or keeps_index else columns.time
    return TableStyle(
        names_of_ids(ids, columns) if ids else columns.ids[:1],
        time_name,
        is_panel,
        view.library,
        tuple(map(view.type_of, ids)) or (None,),
        view.type_of_times(times),
    )


def _find_roles(view: PandasView, columns: Columns) -> tuple[list[Any], Any, pd.Index]:
    """The ids and the times, if there are any, and the names of the columns to forecast."""
    frame = view.frame
    if frame.empty:
        raise ValueError("The data is empty. Give at least one row with a value.")
    ids, times = view.keys(columns)
    others = frame.columns
    if any(name in others for name in columns.names[:-1]):
        others = others[[name not in columns.names[:-1] for name in others]]
    listed = some(map(quoted, frame.columns), frame.shape[1])
    if columns.ids[1:] and len(ids) != len(columns.ids):
        lacking = next(name for name in columns.ids if view.column(name) is None)
        raise ValueError(
            f"The table has no column {quoted(lacking)} of ids, only {listed}. "
            "Add it, or correct id_col=..."
        )
    # Counting the rows in place of a misspelt time_col would ignore their true order.
    is_misspelt = columns.time != "ds" and columns.target in others and len(others) > 1
    if times is None and (ids or is_misspelt or frame.index.nlevels > 1 or _has_dates(frame)):
        raise _no_times_error(frame, columns)
    is_long = bool(ids) or columns.time in frame.columns
    if columns.target in others and (is_long or columns.target != "y"):
        return ids, times, pd.Index([columns.target])
    is_wide = not ids and columns.target == "y"
    if len(others) == 1 or (len(others) and (is_wide or not is_long)):
        return ids, times, others
    raise ValueError(
        f"The table has no column {quoted(columns.target)} of values, only {listed}. "
        "Name it with target_col=..."
    )


def _no_times_error(frame: pd.DataFrame, columns: Columns) -> ValueError:
    return ValueError(
        f"The table has no column {quoted(columns.time)} of times, only "
        f"{some(map(quoted, frame.columns), frame.shape[1])}. "
        "Name it with time_col=..., or make the times the index."
    )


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


def _read_values(frame: pd.DataFrame, targets: pd.Index, raw: RawRows) -> Floats:
    """The targets, one after another. `raw` has a tick for each value."""
    if len(targets) > 1 and all(dtype.kind in "fiu" for dtype in frame.dtypes[targets]):
        values: Floats = frame[targets].to_numpy(np.float64, na_value=np.nan).flatten("F")
        if not np.isinf(values).any():
            return values
    parts = []
    for number, name in enumerate(targets):
        values, row = to_floats(frame[name])
        if row is not None:
            raise ValueError(
                f"{raw.place_of(number * len(frame) + row)} has the value "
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
    if counts.min() == by_column.shape[1]:
        return False
    fullest = np.flatnonzero(by_column[counts.argmax()])
    if np.count_nonzero(np.diff(fullest) > 1) < _LEAST_OVERLAP:
        return False
    overlaps = by_column[:, fullest[0] : fullest[-1]].sum(axis=1) >= _LEAST_OVERLAP
    return bool((overlaps & ~by_column[:, fullest].any(axis=1)).any())


def _has_dates(frame: pd.DataFrame) -> bool:
    """Whether the first row has a date, of any type, among its values."""
    first = (frame.iat[0, at] for at, dtype in enumerate(frame.dtypes) if dtype.kind not in "fiub")
    return any(isinstance(cell, pd.Period) or _DATE.match(str(cell)) for cell in first)
