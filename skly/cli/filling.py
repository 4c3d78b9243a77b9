"""``skly fill``."""

from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import pandas as pd

from skly.cli.console import progress, say
from skly.cli.dataset import Dataset, lay_out, split_ids
from skly.cli.writing import write_result
from skly.io.reader.column import Column
from skly.io.reader.table import Table

_ROW = "\N{NUMERO SIGN} in the file"


def run_fill(file: IO[bytes], output: Path | None, **options: Any) -> None:
    with progress() as begin:
        begin("Reading")
        data = Dataset.read(file, options | {"exact": True})
        table, model = data.table, data.forecaster()
        history = data.history(model)
        history[_ROW] = [*table.times.index] * table.targets.shape[1]
        begin("Filling")
        filled = model.fill_gaps(history)
    data.describe(lay_out(model, history).calendar)
    values = filled[model.target_col]
    count, left = values.count() - history[model.target_col].count(), values.isna().sum()
    say(f"Values filled: {count:,}." + f" Left blank, at closed times: {left:,}." * bool(left))

    ids = split_ids(filled[model.id_col], data.id_names) if data.id_names else None
    result = pd.concat([ids, filled[[model.time_col, model.target_col, _ROW]]], axis=1)
    if table.targets.shape[1] > 1:
        keys = [*table.ids, model.time_col, _ROW]
        result = result.pivot(index=keys, columns=data.id_names[-1], values=model.target_col)
        result = result.reset_index()
    write_result(_with_other_columns(result, table), output)


def _with_other_columns(result: pd.DataFrame, table: Table) -> pd.DataFrame:
    others = pd.DataFrame({column.name: _as_it_was(table, column) for column in table.others})
    result = result.join(others, on=_ROW) if table.others else result
    names = [name for name in table.names if name in result]
    is_joined = table.has_times and table.times.name not in names
    return result[[table.times.name] * is_joined + names].apply(_whole_if_possible)


def _as_it_was(table: Table, column: Column) -> pd.Series:
    """Write numbers as numbers, unless that would lose a unit or a cell."""
    if table.is_measurement(column) and not column.sample.str.contains(r"[^\W\deE]|[%<]").any():
        with suppress(ValueError):
            return table.read_numbers(column)
    return column.cells


def _whole_if_possible(column: pd.Series) -> pd.Series:
    is_whole = column.dtype.kind == "f" and (column.dropna() % 1 == 0).all()
    return column.astype("Int64") if is_whole and not (column.abs() > 2**53).any() else column
