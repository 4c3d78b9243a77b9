"""Any input as a pandas frame, and where it keeps its ids and times."""

from collections.abc import Sized
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skly.data.arrays import Ints
from skly.data.axis import Axis, to_ticks
from skly.data.ids import combine_columns
from skly.data.notices import quoted
from skly.data.tables.column_types import ColumnType
from skly.data.tables.style import Columns, TableStyle


class PandasView(NamedTuple):
    """Any input as a pandas frame, which shares the user's data and is never written to."""

    frame: pd.DataFrame
    library: str = "pandas"
    has_index: bool = True
    native: Any = None
    """The narwhals frame of a foreign table, which knows its types."""

    def column(self, name: Any) -> Any:
        """A column or a level of the index, or None."""
        if name in self.frame.columns:
            return self.frame[name]
        if name in self.frame.index.names:
            return self.frame.index.get_level_values(name)
        return None

    def type_of(self, column: Any) -> ColumnType | None:
        if self.native is None:
            return ColumnType.of_pandas(column.dtype)
        from skly.data.tables import foreign

        return foreign.column_type(self.native, column.name)

    def type_of_times(self, times: Any) -> ColumnType | None:
        """None for the types that an axis makes anyway, and for text."""
        is_foreign = self.native is not None or isinstance(times.dtype, pd.ArrowDtype)
        is_odd_number = times.dtype.kind in "iuf" and times.dtype != np.int64
        is_typed = is_odd_number or (is_foreign and times.dtype.kind in "iufmM")
        return self.type_of(times) if is_typed else None

    def names_like(self, style: TableStyle, columns: Columns) -> Columns:
        """Let a later table have as columns what the first had as levels of its index."""
        if any(self.column(name) is not None for name in style.id_names) or style.id_names[1:]:
            columns = columns._replace(id=style.id_names)
        if style.time_name is not None and self.column(columns.time) is None:
            has_it = self.column(style.time_name) is not None
            columns = columns._replace(time=style.time_name) if has_it else columns
        return columns

    def keys(self, columns: Columns) -> tuple[list[Any], Any]:
        """The id columns that the table has, and its times or None."""
        ids = [column for name in columns.ids if (column := self.column(name)) is not None]
        times, index = self.column(columns.time), self.frame.index
        if index.nlevels == 1:
            return ids, index if times is None and _holds_times(index) else times
        others = [
            index.get_level_values(level)
            for level, name in enumerate(index.names)
            if name not in (*columns.ids, columns.time)
        ]
        if times is None and others:
            dated = [level for level, other in enumerate(others) if _holds_times(other)]
            times = others.pop(dated[-1] if dated else -1)
        # Beside a column of times, unnamed levels only count rows, as after concat with keys.
        if ids or (columns.time in self.frame.columns and None in index.names):
            return ids, times
        return others, times

    def covariate_keys(self, columns: Columns) -> tuple[Any, Any]:
        """The ids, as `number_series` takes them, and the times. Either may be None."""
        ids, times = self.keys(columns)
        if not ids or not columns.ids[1:]:
            if ids[1:]:
                raise ValueError(f"X has {len(ids)} levels of ids, but the series have one.")
            return (ids[0] if ids else None), times
        names = names_of_ids(ids, columns)
        if not set(names) <= set(columns.ids):
            raise ValueError(
                "The levels of X's index must be named after the series' id columns, which are "
                f"{', '.join(map(quoted, columns.ids))}. Name them with rename_axis."
            )
        return combine_columns(ids).set_names(names), times

    def to_ticks(self, times: Any, where: str) -> tuple[Axis, Ints]:
        axis, ticks = to_ticks(times, where)
        is_date = self.native is not None and str(self.native.schema.get(times.name)) == "Date"
        return replace(axis, kind="date") if is_date else axis, ticks


def is_dask(data: Any) -> bool:
    return hasattr(data, "__dask_graph__") and hasattr(data, "npartitions")


def has_no_rows(data: Any) -> bool:
    """Whether an update brings nothing new. A Dask table would have to be computed to tell."""
    return data is None or (isinstance(data, Sized) and not is_dask(data) and not len(data))


def has_column_levels(data: Any) -> bool:
    """Whether it is a wide table whose series have several ids, as `pivot` and `unstack` make."""
    return isinstance(data, pd.DataFrame) and data.columns.nlevels > 1 and data.columns.is_unique


def as_pandas(
    data: Any, columns: Columns, what: str, is_target: bool = True, needs_target: bool = True
) -> PandasView:
    if isinstance(data, pd.Series):
        return PandasView(
            data.to_frame(columns.target if data.name is None and is_target else data.name)
        )
    if isinstance(data, pd.DataFrame):
        if data.columns.nlevels > 1 or data.columns.has_duplicates:
            raise ValueError(f"{what} needs one name of its own for each column. Rename them.")
        return PandasView(data)
    if is_dask(data):
        raise ValueError(
            f"{what} is a Dask table, which only fit takes, and then update and predict. "
            "Call compute() on a part that fits in memory."
        )
    if not isinstance(data, np.ndarray | list | tuple | range | pd.Index):
        return _foreign_view(data, columns, what, is_target, needs_target)
    array = data if isinstance(data, np.ndarray) else np.asarray(data, dtype=object)
    if array.ndim not in (1, 2):
        raise ValueError(f"{what} has {array.ndim} dimensions. Give a row per step, in 1 or 2.")
    names = [columns.target] if is_target and array.size == len(array) else None
    return PandasView(
        pd.DataFrame(array, columns=names, copy=False).infer_objects(), has_index=False
    )


def _foreign_view(
    data: Any, columns: Columns, what: str, is_target: bool, needs_target: bool
) -> PandasView:
    from skly.data.tables import foreign

    frame = foreign.wrap(data)
    if frame is None:
        raise ValueError(
            f"{what} is a {type(data).__name__}. Give a Series, an array or a DataFrame."
        )
    if not hasattr(frame, "columns"):
        frame = frame.alias(frame.name or columns.target).to_frame()
    names = frame.columns
    if is_target and columns.time in names and (columns.target in names or not needs_target):
        names = [name for name in names if name in columns.names]
    converted = foreign.to_pandas(frame, names, columns)
    return PandasView(converted, str(frame.implementation), False, frame)


def names_of_ids(ids: list[Any], columns: Columns) -> tuple[Any, ...]:
    """Levels without a name take those of `id_col`, or the ones that `reset_index` gives."""
    spare = columns.ids if len(columns.ids) == len(ids) else [f"level_{n}" for n in range(len(ids))]
    return tuple(spare[n] if column.name is None else column.name for n, column in enumerate(ids))


def _holds_times(index: pd.Index) -> bool:
    if index.dtype == object and index.nlevels == 1:
        return index.inferred_type in ("date", "datetime")
    return index.dtype.kind in "mM" or isinstance(index, pd.PeriodIndex)
