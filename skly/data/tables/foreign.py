"""Polars and other tables that narwhals knows, to and from pandas."""

from collections.abc import Collection
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from skly.data.arrays import Floats, Ints


def wrap(data: Any) -> Any:
    """The narwhals frame or series around a foreign table, or None for anything else."""
    wrapped = nw.from_native(data, pass_through=True, allow_series=True)
    if isinstance(wrapped, nw.LazyFrame):
        return wrapped.collect()
    return wrapped if isinstance(wrapped, nw.DataFrame | nw.Series) else None


def date_columns(frame: Any) -> tuple[str, ...]:
    return tuple(name for name, dtype in frame.schema.items() if dtype == nw.Date)


def text_columns(frame: Any) -> tuple[str, ...]:
    return tuple(name for name, dtype in frame.schema.items() if dtype == nw.String)


def to_pandas(frame: Any, names: Collection[str]) -> pd.DataFrame:
    """Convert some columns, with no need of pyarrow."""
    return pd.DataFrame({name: _column_to_pandas(frame[name]) for name in names}, copy=False)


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


def from_pandas(columns: dict[Any, Any], library: str, dates: Collection[Any] = ()) -> Any:
    """Build a narwhals frame. The columns named in `dates` have no time of day."""
    backend: Any = library
    converted = {}
    for name, values in columns.items():
        zone = getattr(values, "tz", None)
        array = np.asarray(values.tz_convert(None) if zone else values)
        if array.dtype == "M8[s]":
            array = array.astype("M8[ms]")
        column = nw.new_series(
            name, array.tolist() if array.dtype == object else array, backend=backend
        )
        if zone:
            column = column.dt.replace_time_zone("UTC").dt.convert_time_zone(str(zone))
        if values.dtype == "category":
            column = column.cast(nw.Categorical)
        converted[name] = (column.cast(nw.Date) if name in dates else column).to_native()
    return nw.from_dict(converted, backend=backend)


def with_rows(frame: Any, keys: dict[Any, Any], order: Ints) -> Any:
    """Add rows that have only their id and time."""
    new = from_pandas(keys, str(frame.implementation))
    # Both are cast, since Arrow has several types of text under one name.
    casts = [nw.col(name).cast(frame.schema[name]) for name in keys]
    return nw.concat([frame.with_columns(casts), new.with_columns(casts)], how="diagonal")[order]


def with_values(frame: Any, values: dict[Any, Floats]) -> Any:
    """Replace columns, or a whole series, with nulls for NaN. Floats keep their precision."""
    filled = from_pandas(values, str(frame.implementation)).with_columns(nw.all().fill_nan(None))
    if isinstance(frame, nw.Series):
        return filled[filled.columns[0]].alias(frame.name)
    floats = {name: dtype for name, dtype in frame.schema.items() if dtype.is_float()}
    return frame.with_columns(filled[name].cast(floats.get(name, nw.Float64)) for name in values)
