"""Writing a table, in which users' text stays text and numbers keep every digit."""

import math
import os
from pathlib import Path
from typing import IO, Any

import pandas as pd

from skly._atomic import atomic_write
from skly._extras import needs_extra
from skly.data.notices import notify, quoted

_FORMULA = r"\s*[=+@]|\s*-(?![\d.,]*%?$)|[\t\r]"  # a negative number is no formula
_EXCEL_ROWS, _EXCEL_COLUMNS, _EXCEL_CHARACTERS = 1_048_575, 16_384, 32_767
_MOST_DECIMALS = 8
_WIDEST = 60  # characters


def write_file(table: pd.DataFrame, target: str | os.PathLike[str] | IO[bytes]) -> None:
    """Write a table whole or not at all, and so that no text becomes a spreadsheet's formula.

    Parameters
    ----------
    table : pandas.DataFrame
        An index other than a count of the rows, such as a forecast's times, comes first.
    target : str, path or binary file
        A name ends in ``.csv``, ``.tsv``, ``.txt``, ``.xlsx`` or ``.parquet``. A file gets CSV.

    Examples
    --------
    >>> import io
    >>> file = io.BytesIO()
    >>> write_file(pd.DataFrame({"item": ["007"], "y": [0.1 + 0.2]}), file)
    >>> file.getvalue()
    b'item,y\\n007,0.30000000000000004\\n'
    """
    is_count = (
        table.index.name is None
        and table.index.dtype.kind == "i"
        and "forecast" not in table.columns[:1]
    )
    table = table.reset_index(drop=is_count)
    if not isinstance(target, str | os.PathLike):
        return _write_csv(table, target, ",")
    suffix = Path(target).suffix.lower()
    if suffix not in (".csv", ".tsv", ".txt", ".xlsx", ".parquet"):
        raise ValueError(f"{target} must end in .csv, .tsv, .txt, .xlsx or .parquet.")
    with atomic_write(target) as file:
        if suffix == ".xlsx":
            _write_workbook(table, file)
        elif suffix == ".parquet":
            with needs_extra("parquet", "Writing Parquet"):
                table.to_parquet(file, index=False)
        else:
            _write_csv(table, file, "\t" if suffix == ".tsv" else ",")


def format_numbers(numbers: pd.Series, least_decimals: int = 0) -> pd.Series:
    """Spell numbers for people, all with one count of decimals.

    Examples
    --------
    >>> format_numbers(pd.Series([12345.678, 2345.6789])).tolist()
    ['12,346', '2,346']
    """
    decimals = _count_decimals(numbers)
    form = "{:.4g}" if decimals is None else f"{{:z,.{max(decimals, least_decimals)}f}}"
    return numbers.map(form.format).where(numbers.notna(), "")


def _count_decimals(numbers: pd.Series) -> int | None:
    """Enough for four digits of the small numbers, and no more than they have. None if too many."""
    size = numbers.abs().where(numbers != 0).quantile(0.1)
    if not 0 < size < math.inf or numbers.equals(numbers.round()):
        return 0 if not numbers.abs().max() >= 1e15 else None
    decimals = 2 if numbers.equals(numbers.round(2)) else max(3 - math.floor(math.log10(size)), 0)
    return decimals if decimals <= _MOST_DECIMALS else None


def _write_csv(table: pd.DataFrame, file: IO[bytes], separator: str) -> None:
    names = pd.Series(table.columns)
    kinds = ["object", "string", "category"]
    texts = [names, *(table[name].astype(object) for name in table.select_dtypes(kinds))]
    distinct = pd.concat([text.drop_duplicates() for text in texts]).dropna().astype(str)
    formulas = distinct[distinct.str.match(_FORMULA)].unique()
    notify(
        len(formulas),
        "text would be a formula in a spreadsheet|texts would be formulas in a spreadsheet",
        map(quoted, formulas),
        "CSV gets an apostrophe before each. Excel and Parquet files keep them as typed.",
    )
    if len(formulas):
        names, *texts = (text.mask(text.isin(formulas), "'" + text.astype(str)) for text in texts)
        table = table.copy()
        for text in texts:
            table[text.name] = text
    table.to_csv(file, sep=separator, header=list(names), index=False, lineterminator="\n")


class _Exact(float):
    """XlsxWriter formats a number with 16 digits, and a float may need 17."""

    def __format__(self, _: str) -> str:
        return float.__repr__(self).upper()


def _write_workbook(table: pd.DataFrame, file: IO[bytes]) -> None:
    import xlsxwriter

    if len(table) > _EXCEL_ROWS or table.shape[1] > _EXCEL_COLUMNS:
        size = f"{len(table):,} rows of {table.shape[1]:,} columns"
        raise ValueError(f"{size} are too many for Excel. Write .csv or .parquet.")
    with xlsxwriter.Workbook(file, {"in_memory": True, "nan_inf_to_errors": True}) as book:
        sheet = book.add_worksheet("skly")
        sheet.add_write_handler(str, _write_text)
        sheet.freeze_panes(1, 0)
        formats = _number_formats(table)
        for place, (name, column) in enumerate(table.items()):
            cells, form, width = _for_excel(column, formats.get(name))
            align = "left" if form == "@" else "right"
            sheet.write(0, place, str(name), book.add_format({"bold": True, "align": align}))
            style = book.add_format({"num_format": form})
            sheet.set_column(place, place, min(max(width, len(str(name))), _WIDEST) + 2, style)
            for row, cell in cells.items():
                sheet.write(row + 1, place, cell, style)


def _number_formats(table: pd.DataFrame) -> dict[Any, int | None]:
    """The decimals of each column of floats. A forecast's bounds get those of the forecast."""
    decimals = {name: _count_decimals(table[name]) for name in table.select_dtypes("floating")}
    bounds = [name for name in decimals if str(name).startswith(("lo_", "hi_"))]
    return decimals | dict.fromkeys(
        bounds if "forecast" in decimals else (), decimals.get("forecast")
    )


def _for_excel(column: pd.Series, decimals: int | None) -> tuple[dict[int, Any], str, int]:
    """The filled cells by their row, their number format, and how many characters they show."""
    column = column.dropna()
    if column.dtype.kind == "f":
        form = "0.000E+00" if decimals is None else f"#,##0.{'0' * decimals}".rstrip(".")
        width = 10 if decimals is None else len(f"-{column.abs().max():,.{decimals}f}")
        return {row: _Exact(cell) for row, cell in column.items()}, form, width
    if column.dtype.kind in "iu" and not (column.abs() > 2**53).any():
        return column.to_dict(), "0", len(f"-{column.abs().max()}")
    # Excel has no periods, no time zones and no early dates, so these become text.
    if pd.api.types.is_datetime64_dtype(column) and column.min().year > 1900:
        forms = {"D": "", "min": " hh:mm", "s": " hh:mm:ss", "ms": " hh:mm:ss.000"}
        for unit, clock in forms.items():
            if column.equals(column.dt.floor(unit)):
                return column.to_dict(), f"yyyy-mm-dd{clock}", 10 + len(clock)
    text = column.astype(str)
    lengths = text.map(len)
    if (lengths > _EXCEL_CHARACTERS).any():
        raise ValueError(
            f"A cell of {quoted(column.name)} has {lengths.max():,} characters, and Excel holds "
            f"{_EXCEL_CHARACTERS:,}. Write .csv or .parquet."
        )
    return text.to_dict(), "@", max(lengths, default=0)


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any = None) -> Any:
    """Left to itself, XlsxWriter finds formulas, links and XML in text."""
    if text.startswith("<r>"):
        return sheet.write_rich_string(row, column, text[0], text[1], text[2:], style)
    return sheet.write_string(row, column, text, style) if text else 0
