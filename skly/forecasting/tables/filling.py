"""Writing filled values back into a copy of the user's own table."""

from typing import Any

import numpy as np
import pandas as pd

from skly.forecasting.arrays import Floats, Ints, owners
from skly.forecasting.rows import Rows
from skly.forecasting.tables.layout import Columns
from skly.forecasting.tables.reading import Source, as_source, find_roles, read_ids


def write_filled(data: Any, columns: Columns, given: Rows, filled: Rows) -> Any:
    """Rows keep their order, unless absent ones are added: then they are sorted."""
    source = as_source(data, columns, "The data")
    ids, times, targets = find_roles(source, columns)
    times = source.frame.index if times is None else times
    ticks = source.read_times(times, "the times")[1]
    series = np.zeros(len(ticks), dtype=np.int64) if ids is None else read_ids(ids)[0]

    new_series, new_ticks = _added_rows(given, filled, ticks if ids is None else None)
    order = None
    if len(new_ticks):
        series, ticks = np.append(series, new_series), np.append(ticks, new_ticks)
        order = np.lexsort((ticks, series))
        series, ticks = series[order], ticks[order]
    if ids is None:
        series = np.repeat(filled.ids.get_indexer(targets), len(ticks))
        ticks = np.tile(ticks, len(targets))
    values = filled.values_at(series, ticks).reshape(len(targets), -1)

    new_keys = {times.name: filled.axis.index(new_ticks)}
    if ids is not None:
        new_keys = {ids.name: filled.ids[new_series], **new_keys}
    if source.library != "pandas":
        return _fill_foreign(data, source, new_keys, order, dict(zip(targets, values, strict=True)))
    frame = source.frame
    if order is not None:
        frame = _with_rows(frame, (ids, times), (filled.ids[new_series], new_keys[times.name]))
        frame = _in_order(frame, order, renumber=times.name in frame.columns)
    frame = _with_values(frame, targets, values)
    if isinstance(data, pd.Series):
        return frame.iloc[:, 0].rename(data.name)
    return frame if isinstance(data, pd.DataFrame) else frame.to_numpy().reshape(np.shape(data))


def _added_rows(given: Rows, filled: Rows, wide_ticks: Ints | None) -> tuple[Ints, Ints]:
    """The series and times that the table lacks. A wide table needs each time only once."""
    if len(filled) == len(given):
        return np.empty(0, dtype=np.int64), np.empty(0, dtype=np.int64)
    series = owners(filled.bounds)
    is_new = ~given.find(series, filled.ticks)[1]
    if wide_ticks is None:
        return series[is_new], filled.ticks[is_new]
    ticks = np.setdiff1d(filled.ticks[is_new], wide_ticks)
    return np.zeros_like(ticks), ticks


def _with_rows(frame: pd.DataFrame, keys: tuple[Any, Any], new: tuple[Any, Any]) -> pd.DataFrame:
    """Append rows that have only their id and time, wherever the frame keeps those."""
    longer = frame.reset_index(drop=True).reindex(range(len(frame) + len(new[1])))
    levels = []
    for key, added in zip(keys, new, strict=True):
        if key is None:
            continue
        whole = _extended(pd.Index(key), added)
        if key.name in frame.columns:
            longer[key.name] = whole
        else:
            levels.append(whole)
    if len(levels) == 2 and not levels[0][: len(frame)].equals(frame.index.get_level_values(0)):
        levels.reverse()
    return longer.set_index(levels) if levels else longer


def _extended(key: pd.Index, added: pd.Index) -> pd.Index:
    if key.inferred_type == "date":
        added = pd.Index(added.date)
    elif key.inferred_type == "string":
        added = added.astype(str)
    whole = key.append(added).rename(key.name)
    is_kept = isinstance(key.dtype, pd.CategoricalDtype) and added.isin(key.categories).all()
    return whole.astype(key.dtype) if is_kept or key.dtype.kind in "iu" else whole


def _in_order(frame: pd.DataFrame, order: Ints, renumber: bool) -> pd.DataFrame:
    frame = frame.take(order)
    return frame.reset_index(drop=True) if renumber and frame.index.name is None else frame


def _with_values(frame: pd.DataFrame, targets: pd.Index, values: Floats) -> pd.DataFrame:
    """Replace the columns that had gaps. Floats keep their precision."""
    has_gaps = frame[targets].isna().any().to_numpy()
    dtypes = frame.dtypes[targets[has_gaps]]
    filled = pd.DataFrame(values[has_gaps].T, frame.index, targets[has_gaps], copy=False).astype(
        {name: dtype for name, dtype in dtypes.items() if dtype.kind == "f" and dtype != np.float64}
    )
    kept = frame.drop(columns=filled.columns)
    return pd.concat([kept, filled], axis=1)[frame.columns].rename_axis(columns=frame.columns.name)


def _fill_foreign(
    data: Any,
    source: Source,
    new_keys: dict[Any, Any],
    order: Ints | None,
    values: dict[Any, Floats],
) -> Any:
    from skly.forecasting.tables.foreign import from_pandas, nw, wrap

    frame = wrap(data)
    filled = from_pandas(values, source.library).with_columns(nw.all().fill_nan(None))
    if isinstance(frame, nw.Series):
        return filled[filled.columns[0]].alias(frame.name).to_native()
    if order is not None:
        added = from_pandas(new_keys, source.library, source.date_columns)
        added = added.with_columns(nw.col(name).cast(frame.schema[name]) for name in new_keys)
        frame = nw.concat([frame, added], how="diagonal")[order]
    floats = {name: dtype for name, dtype in frame.schema.items() if dtype.is_float()}
    return frame.with_columns(
        filled[name].cast(floats.get(name, nw.Float64)) for name in values
    ).to_native()
