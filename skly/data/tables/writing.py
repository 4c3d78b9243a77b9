"""Writing forecasts as a table of the kind that the user gave."""

from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from skly.data.arrays import Floats, Ints
from skly.data.axis import Axis
from skly.data.rows import Rows
from skly.data.tables.column_types import ColumnType
from skly.data.tables.style import TableStyle

TypedColumns = dict[Any, tuple[pd.Index, ColumnType | None]]


def forecast_columns(point: Floats, bounds: Floats, levels: tuple[float, ...]) -> dict[str, Any]:
    """Name the forecasts. `bounds` holds rising quantiles along its last axis."""
    columns = {"forecast": point.ravel()}
    for number, level in enumerate(levels):
        columns[f"lo_{level:g}"] = bounds[..., len(levels) - 1 - number].ravel()
        columns[f"hi_{level:g}"] = bounds[..., len(levels) + number].ravel()
    return columns


def write_table(
    style: TableStyle, axis: Axis, ids: pd.Index, ticks: Ints, columns: dict[str, Any]
) -> Any:
    """`ticks` has a row of times for each of the `ids`; `columns` are flat in the same order.

    `ids` may hold only some of the id columns, as a `MultiIndex`. A column "cutoff" holds ticks.
    """
    times = {style.time_name: axis.index(ticks.ravel(), style.time_name)}
    if "cutoff" in columns:
        times["cutoff"] = axis.index(columns["cutoff"])
    keys = _id_columns(style, ids) if style.is_panel else {}
    if clash := {*keys, style.time_name} & columns.keys():
        raise ValueError(f"The result has a column {clash.pop()!r} of its own. Rename yours.")
    numbers = {name: values for name, values in columns.items() if name not in times}
    if style.library != "pandas":
        return _foreign_table(style, keys, ticks.shape[1], times, numbers)
    times = {name: _pandas_times(values, style, axis) for name, values in times.items()}
    if style.is_panel:
        names = {
            name: (like.to_pandas(values) if like else values).repeat(ticks.shape[1])
            for name, (values, like) in keys.items()
        }
        return pd.DataFrame(names | times | numbers, copy=False)
    index = times.pop(style.time_name)
    if times or {values.dtype.char for values in numbers.values()} != {"d"}:
        return pd.DataFrame(times | numbers, index=index, copy=False)
    # One block and a ready header take a fifth of the time, which tells on one short forecast.
    block = np.array(list(numbers.values())).T
    return pd.DataFrame(block, index, _header(*numbers).view(), copy=False)


def write_rows(style: TableStyle, rows: Rows, name: Any) -> Any:
    """Stored rows as a table that shares nothing with them."""
    ids, ticks = rows.ids.repeat(rows.lengths), rows.ticks[:, None].copy()
    return write_table(style, rows.axis, ids, ticks, {name: rows.values.copy()})


def _id_columns(style: TableStyle, ids: pd.Index) -> TypedColumns:
    types = dict(zip(style.id_names, style.id_types, strict=True))
    names = ids.names if isinstance(ids, pd.MultiIndex) else style.id_names
    return {name: (ids.get_level_values(n), types[name]) for n, name in enumerate(names)}


def _pandas_times(times: pd.Index, style: TableStyle, axis: Axis) -> pd.Index:
    if style.time_type:
        return style.time_type.to_pandas(times)
    return pd.Index(times.date, object, name=times.name) if axis.kind == "date" else times


def _foreign_table(
    style: TableStyle,
    ids: TypedColumns,
    repeats: int,
    times: dict[Any, pd.Index],
    numbers: dict[str, Any],
) -> Any:
    from skly.data.tables.foreign import from_columns, key_column, number_column

    library, columns = style.library, []
    for name, (values, like) in ids.items():
        column = key_column(name, values, library, like)
        columns.append(column[np.repeat(np.arange(len(values)), repeats)])
    columns += [key_column(name, times[name], library, style.time_type) for name in times]
    for name, values in numbers.items():
        column = number_column(name, values, library)
        columns.append(column.fill_nan(None) if name == "actual" else column)
    return from_columns(columns, library).to_native()


@lru_cache
def _header(*names: str) -> pd.Index:
    return pd.Index(names)
