"""Writing filled values back into a copy of the user's own table."""

from typing import Any

import numpy as np
import pandas as pd

from skly.data.arrays import Floats, Ints, owners
from skly.data.ids import id_columns
from skly.data.rows import Rows
from skly.data.tables.reading import Keys, to_floats
from skly.data.tables.style import TableStyle
from skly.data.tables.writing import write_rows

Added = list[tuple[Any, pd.Index]]
"""The table's times and ids, each with those of the rows to add."""


def write_filled(data: Any, keys: Keys, given: Rows, filled: Rows) -> Any:
    """Rows keep their order, unless absent ones are added: then they are sorted."""
    series, ticks, targets, is_wide = keys.series, keys.ticks, keys.targets, not keys.ids
    new_series, new_ticks = _added_rows(given, filled, ticks if is_wide else None)
    order = None
    if len(new_ticks):
        series, ticks = np.append(series, new_series), np.append(ticks, new_ticks)
        order = np.lexsort((ticks, series))
        series, ticks = series[order], ticks[order]
    if is_wide:
        series = np.repeat(filled.ids.get_indexer(keys.names), len(ticks))
        ticks = np.tile(ticks, len(targets))
    values = filled.values_at(series, ticks).reshape(len(targets), -1)
    if len(keys.ticks) * len(targets) > len(given):  # rows that share a step keep their own values
        own = np.full(values.shape, np.nan)
        own[:, : len(keys.ticks)] = [to_floats(keys.view.frame[name])[0] for name in targets]
        own = own if order is None else own[:, order]
        values = np.where(np.isnan(own), values, own)

    added = [(keys.times, _written_like(keys.times, filled.axis.index(new_ticks)))]
    if not is_wide:
        added += zip(keys.ids, id_columns(filled.ids[new_series]), strict=True)
    if keys.view.library != "pandas":
        return _fill_foreign(data, keys, added, order, values)
    frame = keys.view.frame
    frame = frame if order is None else _with_rows(frame, added, order)
    frame = _with_values(frame, targets, values)
    if isinstance(data, pd.Series):
        return frame.iloc[:, 0].rename(data.name)
    return frame if isinstance(data, pd.DataFrame) else frame.to_numpy().reshape(np.shape(data))


def write_aggregated(data: Any, keys: Keys, style: TableStyle, filled: Rows) -> Any:
    """The steps of raw rows as a new table: their ids, times and values."""
    name = keys.targets[0] if len(keys.targets) == keys.targets.nlevels == 1 else "y"
    table = write_rows(style, filled, name)
    if style.is_panel or style.library != "pandas":
        return table
    if isinstance(data, pd.Series):
        return table[name].rename(data.name)
    return table.reset_index() if keys.times.name in keys.view.frame.columns else table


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


def _written_like(old: Any, times: pd.Index) -> pd.Index:
    """New times as dates or as text, if the old ones are."""
    kind = pd.Index(old.take([0]).tolist()).inferred_type
    return (
        pd.Index(times.date) if kind == "date" else times.astype(str) if kind == "string" else times
    )


def _with_rows(frame: pd.DataFrame, added: Added, order: Ints) -> pd.DataFrame:
    """Add rows that have only their id and time, wherever the frame keeps those."""
    longer = frame.reset_index(drop=True).reindex(range(len(order)))
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    index = [pd.Index(pd.Series(level).reindex(longer.index)) for level in levels]
    is_row_count = frame.index.names == [None]
    for key, new in added:
        old = pd.Index(key, dtype=key.dtype)
        whole = _extended(old, new)
        if old.name in frame.columns:
            longer[old.name] = whole
        for number, level in enumerate(levels):
            if level.name == old.name and level.equals(old):
                index[number], is_row_count = whole, False
    longer = longer.set_index(index).take(order)
    return longer.reset_index(drop=True) if is_row_count else longer


def _extended(old: pd.Index, new: pd.Index) -> pd.Index:
    whole = old.append(new).rename(old.name)
    if isinstance(old.dtype, pd.CategoricalDtype) and not new.isin(old.categories).all():
        return whole.astype("category")
    return whole.astype(old.dtype)


def _with_values(frame: pd.DataFrame, targets: pd.Index, values: Floats) -> pd.DataFrame:
    """Replace the columns that had gaps. Floats keep their precision."""
    has_gaps = frame[targets].isna().any().to_numpy()
    dtypes = frame.dtypes[targets[has_gaps]]
    filled = pd.DataFrame(values[has_gaps].T, frame.index, targets[has_gaps], copy=False).astype(
        {name: dtype for name, dtype in dtypes.items() if dtype.kind == "f" and dtype != np.float64}
    )
    kept = frame.drop(columns=filled.columns)
    return pd.concat([kept, filled], axis=1)[frame.columns].set_axis(frame.columns, axis=1)


def _fill_foreign(data: Any, keys: Keys, added: Added, order: Ints | None, values: Floats) -> Any:
    from skly.data.tables import foreign

    frame = foreign.wrap(data)
    if order is not None:
        frame = foreign.with_rows(frame, {key.name: new for key, new in added}, order)
    return foreign.with_values(frame, dict(zip(keys.targets, values, strict=True))).to_native()
