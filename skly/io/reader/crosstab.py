"""Tables in which the time runs across, with a column for each date, year or month."""

import numpy as np
import pandas as pd

from skly.data.notices import notify, quoted
from skly.io.reader import vocabulary
from skly.io.reader.cells import Grid
from skly.io.reader.column import Column, brief, mostly
from skly.io.reader.dates import MARKED_YEAR, YEAR, are_month_names
from skly.io.reader.layout import without_footer
from skly.io.reader.numbers import holds_numbers
from skly.io.reader.stamps import are_dates, holds_dates

VALUE = "value"
_FEWEST_TIMES = 4
_TOP_ROWS = 30


def unpivot(grid: Grid) -> list[Column] | None:
    """Give the labels, the time and the value of each cell, or None for any other table."""
    found = None if grid.has_names else _find_header(grid.cells.head(_TOP_ROWS))
    if found is None:
        return None
    row, kind, times = found
    header, rest = brief(grid.cells.loc[row]), grid.from_row(row + 1).fillna("")
    has_value = rest[times.index].apply(lambda cells: cells.str.contains(r"\d")).any(axis=1)
    body = rest[has_value] if len(rest) else rest
    if body.empty:
        return None
    columns = {place: Column(header[place] or f"column {place + 1}", body[place]) for place in body}
    first = times.index[0]
    others = [place for place in body.columns.drop(times.index) if not columns[place].sample.empty]
    if any(holds_dates(columns[place]) for place in (*others, first)):
        return None
    is_sum = _are_sums(header)
    sums = [at for at in others if (at > first or is_sum[at]) and _holds_sums(columns[at])]
    labels = [columns[place] for place in others if place not in sums]
    body, left_out = without_footer(body, first), [columns[place].name for place in sums]
    what = "column is not a time like its neighbours|columns are not times like their neighbours"
    notify(len(left_out), what, map(quoted, left_out), "Totals and notes are left out.")
    empty = rest.loc[~has_value, [place for place in others if place not in sums]]
    names = [quoted(name[:40]) for cells in empty.to_numpy() if (name := " ".join(cells).strip())]
    notify(len(names), "row has no value|rows have no values", names, "Such rows are left out.")
    rows = body.index.repeat(len(times))
    cells = {label.name: label.cells[rows] for label in _filled_down(labels)}
    cells |= {kind: np.tile(times, len(body)), VALUE: body[times.index].to_numpy().ravel()}
    return [Column(name, pd.Series(list(each), dtype=object), rows) for name, each in cells.items()]


def _holds_sums(column: Column) -> bool:
    return holds_numbers(column) and not column.is_named(vocabulary.YEAR, vocabulary.ID)


def _filled_down(labels: list[Column]) -> list[Column]:
    """A blank label is a merged cell only if the rows cannot be told apart without it."""
    cells = pd.DataFrame({place: label.cells for place, label in enumerate(labels)})
    return [label.filled_down() for label in labels] if cells.duplicated().any() else labels


def _find_header(top: pd.DataFrame) -> tuple[int, str, pd.Series] | None:
    """Give the first full row, if most of its cells are times, with their kind and those cells."""
    if top.shape[1] < _FEWEST_TIMES:
        return None
    counts = (top != "").sum(axis=1)
    for row in top.index[counts > max(counts.max() / 2, _FEWEST_TIMES - 1)][:2]:
        cells = brief(top.loc[row])
        cells = cells[cells != ""]
        for kind, are_times in ("date", _are_dates), ("year", _are_years), ("month", _are_months):
            marks = are_times(cells)
            if marks.sum() >= _FEWEST_TIMES and mostly(marks | _are_sums(cells)):
                # A mistyped time among the others is to be refused, not left out.
                times = cells.loc[marks.idxmax() : marks[::-1].idxmax()]
                return row, kind, times[marks[times.index] | ~_are_sums(times)]
    return None


def _are_years(cells: pd.Series) -> pd.Series:
    years = pd.to_numeric(cells.str.extract(MARKED_YEAR)[0])
    steps = np.diff(years.dropna())
    return years.notna() & mostly(abs(steps) == 1) & (abs(np.sign(steps).sum()) == len(steps))


def _are_dates(cells: pd.Series) -> pd.Series:
    could_be = cells.str.contains(r"\d\d") & ~cells.str.fullmatch(r"-?[\d,]*\.?\d*")
    return are_dates(cells.where(could_be & (could_be.sum() >= _FEWEST_TIMES), "")) & ~_are_sums(
        cells
    )


def _are_months(cells: pd.Series) -> pd.Series:
    return are_month_names(cells) if len(cells) >= 12 else pd.Series(False, cells.index)


def _are_sums(cells: pd.Series) -> pd.Series:
    return cells.str.contains(vocabulary.TOTAL) | cells.str.fullmatch(YEAR)
