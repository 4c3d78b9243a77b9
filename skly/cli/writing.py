"""Writing a result, in which users' text stays text."""

import math
import sys
from pathlib import Path
from typing import IO, Any

import pandas as pd

from skly._atomic import atomic_write
from skly._extras import needs_extra
from skly.cli.console import printable, say
from skly.data.notices import notify

_FORMULA = r"\s*[=+@]|\s*-(?![\d.,]*%?$)|[\t\r]"  # a negative number is no formula
_EXCEL_ROWS = 1_048_575
_TERMINAL_ROWS = 500


def write_result(table: pd.DataFrame, path: Path | None) -> None:
    """Write to a file by its suffix, or else show a table on a terminal and CSV in a pipe."""
    if path is None:
        if sys.stdout.isatty():
            _show(table)
        else:
            _write_csv(table, sys.stdout.buffer, ",")
            sys.stdout.flush()
        return
    suffix = path.suffix.lower()
    with atomic_write(path) as temporary, temporary.open("wb") as file:
        if suffix == ".xlsx":
            _write_excel(table, file)
        elif suffix == ".parquet":
            with needs_extra("parquet", "Writing Parquet"):
                table.to_parquet(file, index=False)
        else:
            _write_csv(table, file, "\t" if suffix == ".tsv" else ",")
    say(f"Wrote {len(table):,} rows to {path}.")


def _write_csv(table: pd.DataFrame, file: IO[bytes], separator: str) -> None:
    names = pd.Series(table.columns)
    texts = [names, *(table[name] for name in table.select_dtypes(["object", "string"]))]
    distinct = pd.concat([text.drop_duplicates() for text in texts]).dropna().astype(str)
    formulas = distinct[distinct.str.match(_FORMULA)].unique()
    notify(
        len(formulas),
        "text would be a formula in a spreadsheet|texts would be formulas in a spreadsheet",
        formulas,
        "CSV gets an apostrophe before each. Excel and Parquet --output keep them as typed.",
    )
    if len(formulas):
        names, *texts = (text.mask(text.isin(formulas), "'" + text.astype(str)) for text in texts)
        table = table.copy()
        for text in texts:
            table[text.name] = text
    table.to_csv(file, sep=separator, header=list(names), index=False, lineterminator="\n")


def _write_excel(table: pd.DataFrame, file: IO[bytes]) -> None:
    if len(table) > _EXCEL_ROWS:
        raise ValueError(f"{len(table):,} rows are too many for Excel. Write .csv or .parquet.")
    table = table.apply(_for_excel)
    with pd.ExcelWriter(file, engine="xlsxwriter") as writer:
        sheet = writer.book.add_worksheet("skly")
        sheet.add_write_handler(str, _write_text)
        table.to_excel(writer, sheet_name="skly", index=False, freeze_panes=(1, 0))
        sheet.set_column(0, table.shape[1] - 1, 19)


def _for_excel(column: pd.Series) -> pd.Series:
    """Excel has no periods, no time zones and no early dates, so these become text."""
    if isinstance(column.dtype, pd.PeriodDtype | pd.DatetimeTZDtype):
        return column.astype(str)
    if column.dtype.kind != "M":
        return column
    if column.min().year <= 1900:
        return column.astype(str)
    return column.dt.date if column.equals(column.dt.normalize()) else column


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any = None) -> Any:
    """Left to itself, XlsxWriter finds formulas, links and XML in text."""
    if text.startswith("<r>"):
        return sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    return sheet.write_string(row, column, text) if text else 0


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
    """Give numbers one count of decimals, enough for four digits of the smallest."""
    if column.dtype.kind != "f":
        return column.astype(str).where(column.notna(), "").map(printable)
    size = column.abs().where(column != 0).quantile(0.1)
    digits = 3 - math.floor(math.log10(size)) if 0 < size < math.inf else 0
    if column.equals(column.round(2)):
        digits = 2
    form = "{:.4g}" if digits > 8 else f"{{:,.{max(digits, 2)}f}}"
    return column.map(form.format).where(column.notna(), "")
