"""A workbook's sheet as text, spelled exactly, since a column may mix values and text."""

import datetime as dt
import io
import re
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from python_calamine import CalamineError

from skly.data.limits import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES
from skly.io.reader.column import UNCALCULATED

_FILLED_CELL = rb' r="(%b)%b"[^>/]*>(?!</)'
_FEW_CELLS, _MOST_CELLS_PER_VALUE = 1_000_000, 100


def read_sheet(data: bytes, name: str | None, decimal: str) -> pd.DataFrame:
    """Give the cells of the named sheet, or of the only one with rows of numbers."""
    try:
        archive = _checked_archive(data)
        with pd.ExcelFile(io.BytesIO(data), engine="calamine") as book:
            names = book.sheet_names
            wanted = [each for each in names if name in (None, each)]
            if archive:
                for each in wanted:
                    _check_extent(_sheet_xml(archive, each), each)
            as_stored = {"header": None, "dtype": object, "na_filter": False}
            sheets = {each: pd.read_excel(book, each, **as_stored) for each in wanted}
        found = [each for each in wanted if _holds_a_series(sheets[each])] or wanted
        if len(found) != 1:
            choices = ", ".join(f'"{each}"' for each in names)
            raise ValueError(f"Choose one of the workbook's sheets with sheet=...: {choices}.")
        cells = sheets[found[0]].map(_as_text, decimal=decimal)
        formulas = [*_uncalculated(archive, found[0])] if archive else []
    except (CalamineError, zipfile.BadZipFile, ElementTree.ParseError) as error:
        raise ValueError(
            f"The workbook cannot be read ({error}). Export it again, or unpack it if it is a "
            "zip archive."
        ) from error
    places = np.array(formulas, int).reshape(-1, 2).T
    grid = np.full(np.maximum(cells.shape, places.max(axis=1, initial=-1) + 1), "", object)
    grid[: len(cells), : cells.shape[1]] = cells
    grid[*places] = UNCALCULATED
    return pd.DataFrame(grid, dtype=object)


def _checked_archive(data: bytes) -> zipfile.ZipFile | None:
    """The parts of an .xlsx file, or None for another kind of workbook."""
    if not data.startswith(b"PK"):
        return None
    archive = zipfile.ZipFile(io.BytesIO(data))
    if (size := sum(part.file_size for part in archive.infolist())) > MAX_WORKBOOK_BYTES:
        raise ValueError(
            f"The workbook unpacks to {size:,} bytes, and the limit is {MAX_WORKBOOK_BYTES:,}. "
            "Export its sheet as CSV."
        )
    return archive if "xl/workbook.xml" in archive.namelist() else None


def _sheet_xml(archive: zipfile.ZipFile, name: str) -> bytes:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    (sheet,) = (each for each in book.iterfind(".//{*}sheet") if each.get("name") == name)
    (path,) = (each.attrib["Target"] for each in links if each.get("Id") in sheet.attrib.values())
    return archive.read("xl/" + path.lstrip("/").removeprefix("xl/"))


def _check_extent(xml: bytes, name: str) -> None:
    """calamine holds every cell up to the furthest, so one stray value can exhaust the memory."""
    from xlsxwriter.utility import xl_cell_to_rowcol

    columns = re.findall(_FILLED_CELL % (rb"[A-Z]{1,3}", rb"\d+"), xml)
    if last := re.match(rb"(?s).*" + _FILLED_CELL % (rb"[A-Z]{1,3}", rb"(\d+)"), xml):
        column, row = max(set(columns), key=lambda one: (len(one), one)).decode(), int(last[2])
        size = row * (xl_cell_to_rowcol(f"{column}1")[1] + 1)
        limit = min(max(_FEW_CELLS, _MOST_CELLS_PER_VALUE * len(columns)), MAX_SHEET_CELLS)
        if size > limit:
            raise ValueError(
                f'The sheet "{name}" reaches row {row:,} and column {column}. That is {size:,} '
                f"cells, and the limit for its {len(columns):,} values is {limit:,}. Delete any "
                "stray cells there, export the table as CSV, or choose another sheet=..."
            )


def _holds_a_series(sheet: pd.DataFrame) -> bool:
    has_digit = sheet.head(200).map(lambda cell: str(cell)[:1].isdigit())
    return bool(has_digit.any(axis=1).sum() >= 3 or has_digit.any().sum() >= 4)


def _as_text(cell: object, decimal: str) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
    if isinstance(cell, dt.timedelta):  # a time of day in the format [h]:mm
        return str(dt.datetime(1899, 12, 31) + cell).removeprefix("1899-12-31 ")
    return str(cell)


def _uncalculated(archive: zipfile.ZipFile, name: str) -> Iterator[tuple[int, int]]:
    """Find the formulas that a program wrote with no result, or with a stand-in of 0 for each.

    calamine gives only the stored results, so this looks into the XML.
    """
    from xlsxwriter.utility import xl_cell_to_rowcol

    book, xml = ElementTree.fromstring(archive.read("xl/workbook.xml")), _sheet_xml(archive, name)
    results = {
        xl_cell_to_rowcol(cell.get("r", "A1")): cell.findtext("{*}v") or cell.get("t") == "str"
        for _, cell in (ElementTree.iterparse(io.BytesIO(xml)) if b"f>" in xml else ())
        if cell.find("{*}f") is not None
    }
    is_stale = any(each.get("fullCalcOnLoad") in ("1", "true") for each in book)
    real = {column for (_, column), result in results.items() if result != "0" or not is_stale}
    yield from (place for place, result in results.items() if not result or place[1] not in real)
