"""Polars and other tables that narwhals knows, to and from pandas."""

import datetime as dt
from collections.abc import Collection, Iterable
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from skly.data.arrays import Floats, Ints
from skly.data.tables.column_types import ColumnType
from skly.data.tables.style import Columns


def wrap(data: Any) -> Any:
    """The narwhals frame or series around a foreign table, or None for anything else."""
    wrapped = nw.from_native(data, pass_through=True, allow_series=True)
    if isinstance(wrapped, nw.LazyFrame):
        return wrapped.collect()
    return wrapped if isinstance(wrapped, nw.DataFrame | nw.Series) else None


def column_type(frame: Any, name: str) -> ColumnType | None:
    if name not in frame.columns:
        return None
    if frame.implementation.is_polars():
        return ColumnType.of_polars(frame[name].to_native())
    is_arrow = frame.implementation.is_pyarrow()
    return ColumnType.of_arrow(frame[name].to_native().type) if is_arrow else None


def to_pandas(frame: Any, names: Collection[str], keys: Columns) -> pd.DataFrame:
    """Convert some columns, with no need of pyarrow. Ids keep their exact values."""
    ways = {**dict.fromkeys(keys.ids, _ids_to_pandas), keys.time: _times_to_pandas}
    columns = {name: ways.get(name, _column_to_pandas)(frame[name]) for name in names}
    return pd.DataFrame(columns, copy=False)


def _times_to_pandas(column: Any) -> Any:
    """Not as codes, if text: the stamps of events are nearly all distinct."""
    return column.to_numpy() if column.dtype == nw.String else _column_to_pandas(column)


def _ids_to_pandas(column: Any) -> Any:
    if column.dtype == nw.Categorical and column.implementation.is_pyarrow():
        cells = column.to_native()  # its labels may be of any type
        return cells.cast(cells.type.value_type).to_pandas().astype("category")
    if column.dtype in (nw.Boolean, nw.Decimal, nw.Date, nw.Int128):
        return pd.Series(column.to_list(), dtype=object)
    return _column_to_pandas(column)


def _column_to_pandas(column: Any) -> Any:
    dtype = column.dtype
    if dtype in (nw.String, nw.Categorical, nw.Enum):
        # Codes, since millions of Python strings would dwarf the table.
        column = column.cast(nw.String)
        labels = column.drop_nulls().unique().sort().to_list()
        codes = column.replace_strict(labels, range(len(labels)), return_dtype=nw.Int32)
        return pd.Categorical.from_codes(codes.fill_null(-1).to_numpy(), labels)
    if dtype == nw.Datetime and dtype.time_zone:
        utc = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        return pd.DatetimeIndex(utc.to_numpy(), tz="UTC").tz_convert(dtype.time_zone)
    if dtype.is_nested():  # as one cell a row, to be refused like any other
        return pd.Series(column.to_list(), dtype=object)
    if dtype in (nw.Boolean, nw.Decimal):
        column = column.cast(nw.Float64)
    return column.to_numpy()


def key_column(name: Any, values: pd.Index, library: str, like: ColumnType | None) -> Any:
    """A narwhals series of ids or times, in the type of the user's own column."""
    if like is not None and library == "pyarrow":
        return nw.new_series(name, like.to_arrow(values), backend="pyarrow")
    if zone := getattr(values, "tz", None):
        column = number_column(name, values.tz_convert(None), library).dt.replace_time_zone("UTC")
        column = column if like else column.dt.convert_time_zone(_zone_name(zone, library))
    else:
        column = number_column(name, values, library)
    if like is None:
        return column
    return nw.from_native(like.to_polars(column.to_native()), series_only=True)


def number_column(name: Any, values: Any, library: Any) -> Any:
    array = np.asarray(values)
    if array.dtype in ("M8[s]", "m8[s]"):
        array = array.astype(f"{array.dtype.kind}8[ms]")
    return nw.new_series(name, array.tolist() if array.dtype == object else array, backend=library)


def from_columns(columns: Iterable[Any], library: Any) -> Any:
    return nw.from_dict({column.name: column.to_native() for column in columns}, backend=library)


def _zone_name(zone: Any, library: str) -> str:
    """Arrow writes a fixed offset as +02:00. Polars knows only those of whole hours, by name."""
    if not isinstance(zone, dt.timezone) or zone == dt.UTC:
        return str(zone)
    if library == "pyarrow":
        return str(zone).removeprefix("UTC")
    hours, rest = divmod(zone.utcoffset(None), dt.timedelta(hours=1))
    return "UTC" if rest else f"Etc/GMT{-hours:+d}"


def with_rows(frame: Any, keys: dict[Any, Any], order: Ints) -> Any:
    """Add rows that have only their id and time."""
    library = str(frame.implementation)
    columns = (key_column(name, keys[name], library, column_type(frame, name)) for name in keys)
    return nw.concat([frame, from_columns(columns, library)], how="diagonal")[order]


def with_values(frame: Any, values: dict[Any, Floats]) -> Any:
    """Replace columns, or a whole series, with nulls for NaN. Floats keep their precision."""
    library = str(frame.implementation)
    columns = (number_column(name, values[name], library).fill_nan(None) for name in values)
    filled = from_columns(columns, library)
    if isinstance(frame, nw.Series):
        return filled[filled.columns[0]].alias(frame.name)
    floats = {name: dtype for name, dtype in frame.schema.items() if dtype.is_float()}
    return frame.with_columns(filled[name].cast(floats.get(name, nw.Float64)) for name in values)
