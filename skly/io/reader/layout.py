"""Where the table lies in a grid: below titles and headers, above totals and notes."""

import re

import numpy as np
import pandas as pd

from skly.data.notices import notify
from skly.io.reader import vocabulary
from skly.io.reader.cells import TOP_ROWS, Grid
from skly.io.reader.clocks import is_named_as_clock
from skly.io.reader.column import Column, brief, is_missing, mostly
from skly.io.reader.numbers import are_surely_floats
from skly.io.reader.options import ReadOptions
from skly.io.reader.stamps import ISO, are_dates, holds_dates

_STARTS_WITH_DIGIT = r"\W*\d"
_NUMBER = re.compile(r"\W*\d[\d.,' ]*\D*")
_MAX_HEADER_ROWS = 3
_KEY_COLUMNS = 30
_NO_DATA = "The file has no rows with dates or numbers. Export it again."


def find_columns(grid: Grid, options: ReadOptions) -> list[Column]:
    """Cut out the rows of data, and name the columns."""
    if grid.has_names:
        if grid.cells.empty:
            raise ValueError(_NO_DATA)
        return [Column(name, cells) for name, cells in grid.cells.items()]
    top = _stripped(_without_blank_rows(grid.cells).head(TOP_ROWS))
    key = _find_key(top)
    start = _find_start(top, key)
    header = _header_rows(top.iloc[:start])
    names = _name_columns(header, key) if len(header) else [""] * top.shape[1]
    labels = [name or f"column {place + 1}" for place, name in enumerate(names)]
    floats, times = [], []
    if grid.long_text:
        rows, ids = top.iloc[start:], [name.casefold() for name in options.id or ()]
        floats = [] if options.exact else _find_floats(rows, labels, key, options, grid.separator)
        if rows[key].str.fullmatch(ISO).all() and labels[key].casefold() not in ids:
            times = [key]
    body = without_footer(_without_blank_rows(grid.from_row(top.index[start], floats, times)), key)
    if body.empty:
        raise ValueError(_NO_DATA)
    columns = [Column(label, body[place]) for place, label in enumerate(labels)]
    named = [place for place, name in enumerate(names) if name]
    if named and grid.separator:
        _refuse_overflow(columns[named[-1] + 1 :])
    return columns


def _find_floats(
    rows: pd.DataFrame, labels: list[str], key: int, options: ReadOptions, separator: str | None
) -> list[int]:
    """Find the columns that lose nothing if parsed as floats, which is far quicker."""
    as_typed = {name.casefold() for name in (*(options.id or ()), *(options.time or ()))}
    # Whole numbers may be ids or times, but not beside dates if the ids are settled.
    is_dated = separator == "," and not options.decimal and holds_dates(Column("", rows[key]))
    return [
        place
        for place, cells in rows.items()
        if labels[place].casefold() not in as_typed and not is_named_as_clock(labels[place])
        if are_surely_floats(cells, options.decimal, separator)
        or (
            is_dated
            and (options.id is not None or (rows[key].is_unique and mostly(~cells.duplicated())))
            and cells.str.fullmatch(r"0|-?[1-9]\d{0,14}").all()
        )
    ]


def _stripped(cells: pd.DataFrame) -> pd.DataFrame:
    text = brief(pd.Series(cells.astype(object).to_numpy(na_value="").ravel()))
    return pd.DataFrame(text.to_numpy().reshape(cells.shape), cells.index, cells.columns, object)


def _without_blank_rows(cells: pd.DataFrame) -> pd.DataFrame:
    blank = cells.index
    for place in sorted(cells, key=lambda place: cells[place].dtype.kind == "O"):  # quickest first
        rest = cells[place] if len(blank) == len(cells) else cells[place][blank]
        blank = blank[rest.isna() if rest.dtype.kind in "fM" else rest.isin(["", " ", "\t"])]
    if len(blank) == len(cells):
        raise ValueError(_NO_DATA)
    if cells.shape[1] == 1:  # the empty row of a lone column may be a missing value
        filled = cells.index.difference(blank)
        return cells.loc[filled[0] : filled[-1]]
    return cells.drop(blank) if len(blank) else cells


def _look_like_values(cells: pd.Series) -> pd.Series:
    """Be lenient, so that a mistyped row is refused later and not taken for a header."""
    marks = cells.str.match(_STARTS_WITH_DIGIT) | (cells.str.count(r"\d") > cells.str.len() / 2)
    return marks | are_dates(cells.mask(marks, ""))


def _starts_with_digits(column: Column) -> bool:
    return mostly(column.sample.str.match(_STARTS_WITH_DIGIT))


def _find_key(top: pd.DataFrame) -> int:
    """Find the column that best tells data from titles: dates, or else numbers."""
    # In a file of a row or two, titles outnumber the data, so the last row decides.
    for rows in (top.iloc[len(top) // 4 :], top.tail(1)):
        for holds_values in (holds_dates, _starts_with_digits):
            for place, cells in rows.iloc[:, :_KEY_COLUMNS].items():
                if holds_values(Column("", cells)):
                    return int(place)
    raise ValueError(_NO_DATA)


def _find_start(top: pd.DataFrame, key: int) -> int:
    """Find the first full row of values, then take in the sparser ones above it."""
    has_key = _look_like_values(top[key]).to_numpy()
    if not has_key.any():
        raise ValueError(_NO_DATA)
    has_digit = top.iloc[:, :_KEY_COLUMNS].map(lambda cell: any(map(str.isdigit, cell)))
    counts = has_digit.sum(axis=1).to_numpy()
    is_full = has_key & (counts >= counts[has_key].mean().round())
    has_number = top.iloc[:, :_KEY_COLUMNS].map(lambda cell: bool(_NUMBER.fullmatch(cell)))
    is_gap = (is_missing(top[key]) & has_number.any(axis=1)).to_numpy()
    if top.shape[1] == 1:  # no other cell tells a bad value from a header, but its place does
        is_odd = is_missing(top[key]) | has_digit[key] | top[key].str.lower().str.endswith("inf")
        is_gap = (is_odd & (top[key].shift(fill_value="") != "")).to_numpy()
    is_data = has_key | is_gap
    start = int((is_full & np.append(is_data[1:], True)).argmax())
    # The top row is a header unless it is as full as the data. It may be "2024 sales", or ",0".
    while start > 1 and is_data[start - 1]:
        start -= 1
    return 0 if start == 1 and are_dates(top[key].head(1)).all() else start


def _header_rows(above: pd.DataFrame) -> pd.DataFrame:
    """Take the rows next above the data, up to an empty row or a title."""
    above = above[(above != "").any(axis=1)]
    if above.empty:
        return above
    above = above[above.index - above.index[-1] == pd.RangeIndex(1 - len(above), 1)]
    header = above.tail(_MAX_HEADER_ROWS)
    is_title = ((header != "").sum(axis=1) == 1) | header[0].str.match(r"#\w")
    is_property = is_title.iloc[-1] or are_dates(header.iloc[-1]).any()
    if len(above) > _MAX_HEADER_ROWS + 1 and is_property and (above != "").iloc[0, 1:].any():
        # Statistics offices list the series' properties in place of a header, the title first.
        return pd.DataFrame([["period", *above.iloc[0, 1:]]], dtype=object)
    is_title.iloc[-1] = False
    return header[~is_title]


def _name_columns(header: pd.DataFrame, key: int) -> list[str]:
    """Name by the most telling row, and by the others too where its names repeat."""

    def merit(row: int) -> tuple[int, ...]:
        labels = list(filter(None, header.loc[row]))
        has_close = any(map(vocabulary.CLOSE.search, labels))
        has_time = any(word.search(label) for word in vocabulary.TIME for label in labels)
        n_units = sum(bool(re.search(r"[\d(\[%]", label)) for label in labels)
        return len(labels), has_close, len(set(labels)), has_time, -n_units, row

    last = header.iloc[-1]
    if len(header) > 1 and last[key] and (last != "").sum() == 1:
        header = header.iloc[:-1].copy()  # pandas gives the index's name a row of its own
        header[key] = last[key]
    main = max(header.index, key=merit)
    names = header.loc[main]
    groups = header.where(header != "").T.ffill().T.fillna("")
    groups.loc[main] = names
    joined = groups.apply(lambda labels: " ".join(filter(None, dict.fromkeys(labels))))
    unclear = (names.duplicated(keep=False) | (names == "")) & (header != "").any()
    names = names.mask(unclear, joined)
    repeats = names.duplicated(keep=False) & (names != "")
    return [
        " ".join(name.split()) + (f" (column {place + 1})" if repeats[place] else "")
        for place, name in names.items()
    ]


def without_footer(body: pd.DataFrame, key: int) -> pd.DataFrame:
    """Leave out totals and notes at the end."""
    bottom = _stripped(body.tail(20))
    others = bottom.drop(columns=key)
    has_key = _look_like_values(bottom[key])
    if mostly(are_dates(bottom[key])):
        # A word without digits is no mistyped date, but "Average" or the like.
        is_word = bottom[key].str.fullmatch(r"\D+") & ~is_missing(bottom[key])
        is_note = is_word | ~others.map(lambda cell: cell[:1].isdigit()).any(axis=1)
        is_footer = (is_note | _are_totals(bottom, body)) & ~has_key
        is_footer |= bottom[key].str.match(vocabulary.TOTAL)
    else:
        is_note = (others == "").all(axis=1) & ~is_missing(bottom[key]) & (body.shape[1] > 1)
        is_footer = _are_totals(bottom, body) | (is_note & ~has_key)
    footer = bottom[is_footer[::-1].cummin()[::-1]]
    notify(
        len(footer),
        "row at the end is not data|rows at the end are not data",
        (f'row {row}: "{" ".join(cells).strip()[:40]}"' for row, cells in footer.iterrows()),
        "Totals and notes are left out.",
    )
    return body.iloc[: len(body) - len(footer)]


def _are_totals(bottom: pd.DataFrame, body: pd.DataFrame) -> pd.Series:
    """A "Total" that recurs is the name of a series."""
    marks = bottom.map(lambda cell: bool(vocabulary.TOTAL.match(cell)))
    for place in marks.columns[marks.any()]:
        marks[place] &= ~body[place].duplicated(keep=False).tail(len(bottom))
    return marks.any(axis=1)


def _refuse_overflow(beyond_header: list[Column]) -> None:
    """A number past the header's end is most likely half of one such as 1,234.5."""
    for column in beyond_header:
        numeric = column.cells.astype(str).str.match(_STARTS_WITH_DIGIT).astype(bool)
        if numeric.any():
            column.refuse(
                numeric, "has no header. Name the column, or quote the numbers that hold commas."
            )
