"""Where a result goes: to a file, as a table to a terminal, or as CSV into a pipe."""

import sys
from pathlib import Path

import pandas as pd

from skly.cli.console import say
from skly.io import format_numbers, printable, write_file

_TERMINAL_ROWS = 500


def put_out(table: pd.DataFrame, path: Path | None) -> None:
    if path:
        write_file(table, path)
        say(f"Wrote {len(table):,} rows to {path}.")
    elif sys.stdout.isatty():
        _show(table)
    else:
        write_file(table, sys.stdout.buffer)
        sys.stdout.flush()


def _show(table: pd.DataFrame) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    top = table.head(_TERMINAL_ROWS)
    shown = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False)
    for name, column in top.items():
        if column.dtype.kind in "fi":  # a word a line keeps the column narrow
            shown.add_column(printable(name).replace(" ", "\n"), justify="right", overflow="fold")
        else:
            shown.add_column(printable(name), overflow="fold")
    for row in zip(*(_as_text(column) for _, column in top.items()), strict=True):
        shown.add_row(*row)
    Console(markup=False, emoji=False, highlight=False).print(shown)
    if len(top) < len(table):
        say(f"These are {len(top)} of {len(table):,} rows. Use --output, or a pipe, for all.")


def _as_text(column: pd.Series) -> pd.Series:
    if column.dtype.kind == "f":
        return format_numbers(column, least_decimals=2)
    return column.astype(str).where(column.notna(), "").map(printable)
