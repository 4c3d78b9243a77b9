"""A file, read: its times, ids and targets, and its other columns as they came."""

from dataclasses import dataclass, replace

import pandas as pd

from skly.io.reader import roles
from skly.io.reader.cells import read_grid
from skly.io.reader.clocks import in_zone
from skly.io.reader.column import Column
from skly.io.reader.crosstab import VALUE, unpivot
from skly.io.reader.ids import find_id_columns, find_undated_id, read_ids
from skly.io.reader.layout import find_columns
from skly.io.reader.numbers import read_numbers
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
    covariates: list[Column]
    others: list[Column]
    names: list[str]
    """The file's columns, in order."""
    has_times: bool
    decimal: str | None
    separator: str | None


def read_table(data: bytes, options: ReadOptions, usual: ReadOptions | None = None) -> Table:
    """Read the bytes of a CSV, Excel or Parquet file. Refuse with a ValueError.

    The columns that `usual` names are taken if the file has them and `options` names none.
    """
    grid = read_grid(data, options)
    crosstab = None if set(options.target or ()) - {VALUE, "*"} else unpivot(grid)
    ids = usual.id if usual and options.id is None else options.id
    columns = crosstab or find_columns(grid, options._replace(id=ids))
    names = {column.name for column in columns}
    for role in ("time", "target", "id") if usual else ():
        if getattr(options, role) is None and set(getattr(usual, role) or [None]) <= names:
            options = options._replace(**{role: getattr(usual, role)})
    if crosstab:
        return _read_columns(crosstab, options._replace(target=(VALUE,)), grid.separator, True)
    return _read_columns(columns, options, grid.separator, False)


def _only(columns: list[Column], times: pd.Series) -> list[Column]:
    """Keep the rows that have a time."""
    if all(len(column.cells) == len(times) for column in columns):
        return columns
    return [replace(c, cells=c.filled_down().cells[times.index]) for c in columns]


def _read_columns(
    columns: list[Column], options: ReadOptions, separator: str | None, is_across: bool
) -> Table:
    names, rows = [column.name for column in columns], columns[0].cells.index

    def take(taken: list[Column]) -> list[Column]:
        columns[:] = [column for column in columns if column not in taken]
        for column in taken:
            column.check_calculated()
        return taken

    # A pattern such as * chooses among the numbers that are left.
    patterns = tuple(name for name in options.target or () if "*" in name and name not in names)
    named = tuple(name for name in options.target or () if name not in patterns)
    is_settled = options.target is not None and not patterns
    targets = take(roles.pick(columns, named, "target_col"))
    id_columns = take(roles.pick(columns, options.id, "id_col"))
    covariates = take(roles.pick(columns, options.covariates, "covariates"))
    time_columns = take(
        roles.pick(columns, options.time, "time_col") or find_time_columns(columns, is_settled)
    )
    for column in () if is_settled and time_columns else columns:
        column.check_calculated()  # it may be the column that is looked for
    order = None
    if time_columns:
        times = read_times(time_columns, options.day_first)
        times.name = " + ".join(column.name for column in time_columns)
        if is_across:  # the months that are still to come have their cells already
            has_value = targets[0].cells[times.index].str.contains(r"\d")
            times = times[times <= times[has_value].max()]
        for group in (columns, targets, id_columns, covariates):
            group[:] = _only(group, times)
        if options.id is None:
            id_columns = take(find_id_columns(columns, times, is_settled))
        ids = read_ids(id_columns, times.index)
    else:
        ids = read_ids(take(find_undated_id(columns)) if options.id is None else id_columns, rows)
        order, ascending = find_order(columns, is_settled)
        times = (ids.groupby(list(ids) or (rows < 0)).cumcount(ascending) + 1).rename("step")
    if options.zone:
        times = in_zone(times, ids, options.zone)
    if not is_settled:
        candidates = roles.find_candidates(columns, order)
        targets += take(
            roles.pick(candidates, patterns, "target_col")
            or [roles.find_target(candidates, columns, times.index[times == times.max()])]
        )
    values = {column.name: read_numbers(column, options.decimal, separator) for column in targets}
    has_times, numbers = bool(time_columns), pd.DataFrame(values, times.index)
    return Table(
        times, ids, numbers, covariates, columns, names, has_times, options.decimal, separator
    )
