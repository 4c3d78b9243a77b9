"""From a file's bytes to a grid of cells, indexed by the row numbers that the user sees."""

import csv
import io
import math
import re
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import charset_normalizer
import pandas as pd
from pandas.api.types import is_string_dtype

from skly._extras import needs_extra
from skly.io.reader.column import MISSING
from skly.io.reader.options import ReadOptions
from skly.io.reader.workbook import read_sheet

TOP_ROWS = 200
"""The layout is judged from this many rows."""
NO_SEPARATOR = "\x1f"
MAX_COLUMNS = 16_384  # as in Excel

_ENCODINGS = ["utf_8", "utf_16", "cp1252", "utf_16_le"]
_LONG_CELL = r'(?<=")[^"]{9999,}(?=")|(?<![^\t;|,"])[^\t;|,"\n]{999,}'  # csv limits their length
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True)
class Grid:
    """Cells, as text. Only Parquet has named columns already, and keeps its times and floats."""

    cells: pd.DataFrame
    """Of a long text file, the top rows only."""
    separator: str | None = None
    """None where the format stores numbers as numbers."""
    has_names: bool = False
    long_text: bytes | None = None

    def from_row(self, first: int, floats: Sequence[int] = (), times: Sequence[int] = ()) -> Any:
        """Give a row and all below it, with some columns as floats or times if all cells are."""
        text, separator = self.long_text, self.separator
        if text is None or separator is None:
            return self.cells.loc[first:]

        def parse(texts: Any, floats: Sequence[int], **more: Any) -> pd.DataFrame:
            more |= {
                "dtype": dict.fromkeys(texts, str),
                "na_values": dict.fromkeys(floats, MISSING),
            }
            return _parse(text, separator, self.cells.shape[1], first, **more)

        # pandas reads text several times faster where it finds out by itself that it is text.
        digits = pd.to_numeric(self.cells.loc[first], errors="coerce").dropna().index
        with warnings.catch_warnings(
            action="ignore"
        ):  # of mixed types, which the check below finds
            cells = parse(digits.difference(floats), floats, parse_dates=list(times))
        numbers = [place for place in floats if cells[place].dtype.kind in "if"]
        rest = (column for _, column in cells.drop(columns=numbers).items())
        if numbers != list(floats) or not all(
            is_string_dtype(x) or x.dtype.kind == "M" for x in rest
        ):
            cells = parse(cells.columns.drop(numbers), numbers)
        return cells.astype(dict.fromkeys(numbers, float))


def read_grid(data: bytes, options: ReadOptions) -> Grid:
    """Tell the format from the content, since standard input has no name."""
    if data.startswith(b"PAR1"):
        return _read_parquet(data)
    if data.startswith(_WORKBOOK_SIGNATURES):
        return Grid(_numbered(read_sheet(data, options.sheet, options.decimal or ".")))
    return _read_text(data, options.encoding)


def _numbered(cells: pd.DataFrame, first: int = 1) -> pd.DataFrame:
    cells.index = pd.RangeIndex(first, first + len(cells))
    return cells


def _read_text(data: bytes, encoding: str | None) -> Grid:
    # The library ranks by likeness to prose, which says nothing of a table, so order decides.
    fits = (
        charset_normalizer.from_bytes(data, cp_isolation=[each], threshold=math.inf)
        for each in ([encoding] if encoding else _ENCODINGS)
    )
    fit = next((each for each in chain.from_iterable(fits) if _is_text(str(each))), None)
    if fit is None and 0 < data.count(b"\0") < len(data) / 1000 + 2:
        row = data.count(b"\n", 0, data.index(b"\0")) + 1
        raise ValueError(f"Row {row} holds a NUL byte, which is no text. Remove it.")
    if fit is None:
        raise ValueError(
            f"The file is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}, nor Excel or "
            "Parquet. Export it as one of those, or say what it is with encoding=..."
        )
    text = str(fit)
    if not text or text.isspace():
        raise ValueError("The file is empty. Export it again.")
    if fit.encoding != "utf_8" or "\n" not in text:
        data = text.replace("\r\n", "\n").replace("\r", "\n").encode()
    head = islice(io.TextIOWrapper(io.BytesIO(data), "utf-8-sig"), TOP_ROWS + 1)
    lines = [re.sub(_LONG_CELL, "x", line) for line in head]
    try:
        separator, width = _find_separator(lines)
    except csv.Error as error:
        raise _no_table(error) from error
    top = _parse(data, separator, width, 1, dtype=object, nrows=TOP_ROWS)
    return Grid(top, separator, long_text=data if len(lines) > TOP_ROWS else None)


def _is_text(text: str) -> bool:
    """Almost any bytes can be decoded as UTF-16, but into one long line of rare signs."""
    return "\0" not in text and (len(text) < 200 or "\n" in text or "\r" in text)


def _parse(text: bytes, separator: str, width: int, first: int, **options: Any) -> pd.DataFrame:
    options |= {"keep_default_na": False, "skip_blank_lines": False, "skipinitialspace": True}
    try:
        cells = pd.read_csv(
            io.BytesIO(text), sep=separator, names=range(width), skiprows=first - 1, **options
        )
    except pd.errors.ParserError as error:
        raise _no_table(error) from error
    return _numbered(cells, first)


def _no_table(error: Exception) -> ValueError:
    cause = str(error).rpartition("error: ")[2].strip()
    return ValueError(
        f"The rows do not form a table ({cause}). Look for a stray separator or quote."
    )


def _find_separator(lines: list[str]) -> tuple[str, int]:
    """Take the separator that splits most lines alike, and count the columns.

    A tie goes against the comma, which may be a decimal mark. ``csv.Sniffer`` prefers it.
    """
    widths = {
        separator: [len(row) for row in csv.reader(lines, delimiter=separator)]
        for separator in "\t;|,"
    }
    alike = {
        separator: max(Counter(n for n in counts if n > 1).values(), default=0)
        for separator, counts in widths.items()
    }
    separator = max(alike, key=alike.__getitem__)
    if not alike[separator] or _is_one_column(lines):
        return NO_SEPARATOR, 1
    if max(widths[separator]) > MAX_COLUMNS:
        raise ValueError(f"The file has over {MAX_COLUMNS:,} columns. Give each time a row.")
    return separator, max(widths[separator])


def _is_one_column(lines: list[str]) -> bool:
    """Whether most lines are one number each, whose comma cannot be a separator."""
    lines = [line for line in lines if line.strip()]
    is_number = [bool(re.fullmatch(r"-?[\d.]+(,\d+)?\s*", line)) for line in lines]
    return 2 * sum(is_number) > len(lines) and "," not in lines[max(is_number.index(True) - 1, 0)]


def _read_parquet(data: bytes) -> Grid:
    with needs_extra("parquet", "Reading Parquet"):
        import pyarrow
    try:
        table = pd.read_parquet(io.BytesIO(data))
    # The last three come from damage to pandas' own notes in the file.
    except (pyarrow.ArrowException, OSError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"The Parquet file cannot be read ({error}). Export it again.") from error
    is_row_count = table.index.name is None and table.index.dtype.kind == "i"
    table = table.reset_index(drop=is_row_count)
    cells = {str(name): _typed_or_text(column) for name, column in table.items()}
    return Grid(_numbered(pd.DataFrame(cells)), has_names=True)


def _typed_or_text(column: pd.Series) -> pd.Series:
    if column.dtype.kind in "fM":
        return column
    return column.astype(str).astype(object).where(column.notna(), "")
