"""A file, read: its times, ids and targets, and its other columns as they came."""

from dataclasses import dataclass, replace

import pandas as pd

from skly.io.reader import roles
from skly.io.reader.cells import read_grid
from skly.io.reader.clocks import in_zone
from skly.io.reader.column import Column
from skly.io.reader.crosstab import VALUE, unpivot
from skly.io.reader.ids import find_id_columns, find_undated_id, read_ids
from skly.io.reader.jitter import without_jitter
from skly.io.reader.layout import find_columns
from skly.io.reader.numbers import holds_numbers, read_numbers
from skly.io.reader.options import ReadOptions
from skly.io.reader.time_columns import find_order, find_time_columns
from skly.io.reader.times import read_times


@dataclass(frozen=True)
class Table:
    """Everything is indexed alike, in the file's order."""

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
    crosstab = None if set(options.target) - {VALUE, "*"} else unpivot(grid)
    columns = crosstab or find_columns(
        grid, replace(options, id=options.id or (usual or options).id)
    )
    names = {column.name for column in columns}
    for role in ("time", "target", "id") if usual else ():
        if not getattr(options, role) and set(getattr(usual, role)) <= names:
            options = replace(options, **{role: getattr(usual, role)})
    if not crosstab:
        return _read_columns(columns, options, grid.separator)
    table = _read_columns(crosstab, replace(options, target=(VALUE,)), grid.separator)
    # The months that are still to come have their cells already.
    is_past = table.times <= table.times[table.targets[VALUE].notna()].max()
    return replace(
        table,
        times=table.times[is_past],
        ids=table.ids[is_past],
        targets=table.targets[is_past],
        others=[replace(column, cells=column.cells[is_past]) for column in table.others],
    )


def _read_columns(columns: list[Column], options: ReadOptions, separator: str | None) -> Table:
    names = [column.name for column in columns]

    def take(taken: list[Column]) -> list[Column]:
        columns[:] = [column for column in columns if column not in taken]
        return taken

    rows = columns[0].cells.index
    # A pattern such as * chooses among the numbers that are left.
    patterns = tuple(name for name in options.target if "*" in name and name not in names)
    named = tuple(name for name in options.target if name not in patterns)
    target_columns = take(roles.pick(columns, named, "--target"))
    id_columns = take(roles.pick(columns, options.id, "--id"))
    time_columns = take(
        roles.pick(columns, options.time, "--time")
        or find_time_columns(columns, has_target=bool(target_columns))
    )
    order = None
    if time_columns:
        times = read_times(time_columns, options.day_first)
        times.name = " + ".join(column.name for column in time_columns)
        id_columns = id_columns or take(find_id_columns(columns, times, bool(target_columns)))
        ids = read_ids(id_columns, rows)
    else:
        ids = read_ids(id_columns or take(find_undated_id(columns)), rows)
        order, ascending = find_order(columns, bool(target_columns))
        series = ids.groupby(list(ids) or (rows < 0))
        times = (series.cumcount(ascending) + 1).rename("step")
    if options.zone:
        times = in_zone(times, ids, options.zone)
    times = without_jitter(times, ids)
    if patterns or not target_columns:
        candidates = roles.find_candidates(columns, order)
        target_columns += take(
            roles.pick(candidates, patterns, "--target")
            or [roles.find_target(candidates, columns, rows[times == times.max()])]
        )
    targets = {
        column.name: read_numbers(column, options.decimal, separator) for column in target_columns
    }
    return Table(
        times=times,
        ids=ids,
        targets=pd.DataFrame(targets),
        others=columns,
        names=names,
        has_times=bool(time_columns),
        decimal=options.decimal,
        separator=separator,
    )
