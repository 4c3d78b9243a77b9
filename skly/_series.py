"""Read the series and covariates that `LagWindow` cuts into windows."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Columns = dict[str, Floats]


def shape_of(X: Any) -> tuple[int, ...]:
    return tuple(X.shape if hasattr(X, "shape") else np.asarray(X).shape)


def read_columns(series: Any, X: Any) -> tuple[Columns, pd.Index | None]:
    """Each column by the prefix of its lags' names, the series last; and the times, if any."""
    shape = shape_of(series)
    if not shape or shape[1:] not in ((), (1,)):
        raise ValueError(
            f"The series must be one column of values, but its shape is {shape}. "
            "Pick the column to forecast, and pass any others as X."
        )
    times = None
    if isinstance(series, pd.Series | pd.DataFrame):
        times = series.index
    if isinstance(times, pd.MultiIndex):
        raise ValueError(
            f"The series' index has {times.nlevels} levels, as a table of several series has, and "
            "windows would run from one into the next. Pass one series, indexed by its times."
        )
    columns = {}
    if X is not None:
        covariates = _align(X, times, shape[0])
        times = covariates.index
        for name, column in covariates.items():
            columns[f"{name}_"] = _read_values(column, f"{name}_", times)
    columns[""] = _read_values(series, "", times)
    return _in_time_order(columns, times)


def _in_time_order(columns: Columns, times: pd.Index | None) -> tuple[Columns, pd.Index | None]:
    if times is None or (clock := _as_clock(times)) is None:
        return columns, times
    if clock.hasnans:
        raise ValueError(f"Row {clock.isna().argmax()} of the series has no time. Drop or date it.")
    _refuse_repeats(clock, "the series' times")
    if clock.is_monotonic_increasing:
        return columns, times
    order = clock.argsort()
    return {prefix: values[order] for prefix, values in columns.items()}, times[order]


def _as_clock(labels: pd.Index) -> pd.Index | None:
    """The labels as times, or None. Numbers are none: sorting a table leaves them out of order."""
    if isinstance(labels, pd.PeriodIndex) or labels.dtype.kind in "mM":
        return labels
    if pd.api.types.is_numeric_dtype(labels):
        return None
    try:
        return pd.to_datetime(labels, format="ISO8601", utc=True)
    except (TypeError, ValueError):
        return None


def _align(X: Any, times: pd.Index | None, length: int) -> pd.DataFrame:
    """The covariates as a frame with one row for each value of the series."""
    if times is None or not isinstance(X, pd.Series | pd.DataFrame):
        if len(X) != length:
            raise ValueError(
                f"X has {len(X)} rows and the series {length} values. Give X one row for each "
                "value, or pass both as pandas objects to match them by index."
            )
        rows = X if isinstance(X, pd.Series | pd.DataFrame) else np.asanyarray(X)
        frame = pd.DataFrame(rows, columns=getattr(X, "columns", None))
        frame = frame if times is None else frame.set_axis(times)
    else:
        frame = pd.DataFrame(X)
        if not frame.index.equals(times):
            _refuse_repeats(frame.index, "the index of X")
            frame = frame.reindex(times)
    frame = frame.rename(columns=lambda name: name if isinstance(name, str) else f"x{name}")
    _refuse_repeats(frame.columns, "the columns of X")
    return frame


def _refuse_repeats(labels: pd.Index, where: str) -> None:
    if not labels.is_unique:
        raise ValueError(f"{labels[labels.duplicated()][0]} appears twice in {where}. Keep one.")


def _read_values(column: Any, prefix: str, times: pd.Index | None) -> Floats:
    if np.ma.isMaskedArray(column):
        column = pd.Series(column.ravel())  # with NaN under the mask
    values = np.asarray(column).ravel()
    try:
        if values.dtype.kind in "mMc":
            raise TypeError(f"it holds {values.dtype}")
        if values.dtype != np.float32:
            values = np.where(pd.isna(values), np.nan, values) if values.dtype == object else values
            values = values.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"The values of {column_name(prefix)} are not all numbers ({error}). "
            "Convert them, and mark a missing value as NaN."
        ) from error
    infinite = np.isinf(values)
    if infinite.any():
        place = place_name(times, infinite.argmax())
        raise ValueError(
            f"The value of {column_name(prefix)} at {place} is infinite. "
            "Correct it, or mark it as missing with NaN."
        )
    return values


def column_name(prefix: str) -> str:
    return f'column "{prefix[:-1]}" of X' if prefix else "the series"


def place_name(times: pd.Index | None, position: Any) -> str:
    return f"position {position}" if times is None else str(times[position])
