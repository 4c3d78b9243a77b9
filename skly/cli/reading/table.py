"""A file, read: its times, ids and targets, and its other columns as they came."""

from dataclasses import dataclass, replace

import pandas as pd

from skly.cli.reading import roles
from skly.cli.reading.cells import read_grid
from skly.cli.reading.column import Column
from skly.cli.reading.layout import find_columns
from skly.cli.reading.numbers import holds_numbers, read_numbers
from skly.cli.reading.options import ReadOptions
from skly.cli.reading.timeline import find_time_columns, read_times


@dataclass(frozen=True)
class Table:
    """Everything is indexed by the file's row numbers, in the file's order."""

    times: pd.Series
    """Named after its columns. Where the file has none, a count from 1 named "step"."""
    ids: pd.DataFrame
    targets: pd.DataFrame
    others: list[Column]
    names: list[str]
    """The file's columns, in order."""
    has_times: bool
    decimal: str | None
    separator: str | None

    def is_measurement(self, column: Column) -> bool:
        """Whether another column holds numbers, and not codes such as 007."""
        return holds_numbers(column) and not column.sample.str.match(r"0\d|\d{16}$").any()

    def read_numbers(self, column: Column) -> pd.Series:
        return read_numbers(column, self.decimal, self.separator)


def read_table(data: bytes, options: ReadOptions, usual: ReadOptions | None = None) -> Table:
    """Read the bytes of a CSV, Excel or Parquet file. Refuse with a ValueError.

    The columns that `usual` names are taken if the file has them and `options` names none.
    """
    grid = read_grid(data, options)
    columns = find_columns(grid, replace(options, id=options.id or (usual or options).id))
    names = [column.name for column in columns]

    for role in ("time", "target", "id") if usual else ():
        if not getattr(options, role) and set(getattr(usual, role)) <= set(names):
            options = replace(options, **{role: getattr(usual, role)})

    def take(taken: list[Column]) -> list[Column]:
        columns[:] = [column for column in columns if column not in taken]
        return taken

    rows = columns[0].cells.index
    target_columns = take(roles.pick(columns, options.target, "--target"))
    id_columns = take(roles.pick(columns, options.id, "--id"))
    time_columns = take(
        roles.pick(columns, options.time, "--time")
        or find_time_columns(columns, has_target=bool(target_columns))
    )
    if time_columns:
        times = read_times(time_columns, options.day_first)
        times.name = " + ".join(column.name for column in time_columns)
        id_columns = id_columns or take(roles.find_id_columns(columns, times, bool(target_columns)))
    else:
        id_columns = id_columns or take(roles.find_undated_id(columns))
    ids = pd.DataFrame({column.name: _read_ids(column) for column in id_columns}, index=rows)
    if not time_columns:
        steps = ids.groupby(list(ids)).cumcount() if id_columns else pd.RangeIndex(len(rows))
        times = pd.Series(steps + 1, index=rows, name="step")
    if not target_columns:
        target_columns = take([roles.find_target(columns, rows[times == times.max()])])
    targets = {
        column.name: read_numbers(column, options.decimal, grid.separator)
        for column in target_columns
    }
    return Table(
        times=times,
        ids=ids,
        targets=pd.DataFrame(targets),
        others=columns,
        names=names,
        has_times=bool(time_columns),
        decimal=options.decimal,
        separator=grid.separator,
    )


def _read_ids(column: Column) -> pd.Series:
    """Keep ids as typed, but for spaces around them."""
    codes, distinct = pd.factorize(column.cells, use_na_sentinel=False)
    labels = distinct.map(str).str.strip()
    ids = pd.Series(labels.take(codes), index=column.cells.index)
    if (labels == "").any():
        column.refuse(ids == "", "leaves the row without an id. Fill it in.")
    return ids
