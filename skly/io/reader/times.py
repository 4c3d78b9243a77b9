"""The times that one column gives, or several together."""

from dataclasses import replace

import pandas as pd

from skly.data.notices import notify
from skly.io.reader import vocabulary
from skly.io.reader.clocks import as_clocks, is_named_as_clock, with_late_midnights
from skly.io.reader.column import Column, brief, is_missing, mostly
from skly.io.reader.dates import MARKED_YEAR
from skly.io.reader.numbers import holds_plain_numbers, holds_whole_numbers
from skly.io.reader.stamps import holds_dates, read_stamps

_COMPACT_CLOCK = r"(?:[01]\d|2[0-4])(?:[0-5]\d){0,2}"
_COMPACT_DATE = rf"(?:19|20)\d\d(?:0[1-9]|1[012])(?:[0-3]\d(?:{_COMPACT_CLOCK})?)?"
_COMPACT_WEEK = r"(?:19|20)\d\d[0-5]\d"
_PART_MARKS = {"Q": vocabulary.QUARTER, "M": vocabulary.MONTH, "W": vocabulary.WEEK}
MIDNIGHT = r"[ T](?:0?0:00[:0.]*(?: ?Z| UTC|[+-]00:?00)?|12:00[:0]* AM)$"
# Counts since an origin, as (lowest, highest, unit, origin). All cover about 1970 to 2100.
_COUNTED_TIMES = (
    (2e4, 7.5e4, "D", "1899-12-30"),
    (1e8, 4e9, "s", "unix"),
    (1e11, 4e12, "ms", "unix"),
    (1e14, 4e15, "us", "unix"),
    (1e17, 4e18, "ns", "unix"),
)


def read_times(columns: list[Column], day_first: bool | None) -> pd.Series:
    """Give times, periods or whole numbers, or refuse a cell by its row."""
    column = columns[0] if len(columns) == 1 else _join(columns)
    if counted := counted_time(column):
        unit, origin = counted
        counts = pd.to_numeric(column.cells, errors="coerce")
        counts = counts.where(counts.between(counts.median() / 3, counts.median() * 3))
        times = pd.to_datetime(counts.fillna(0), unit=unit, origin=origin, errors="coerce")
        times = times.where(counts.notna())
        _refuse_unread(column, times)
        kind = "a spreadsheet's day numbers" if unit == "D" else "Unix times, in UTC"
        example = f"{column.cells.iloc[0]} is {times.iloc[0]}"
        notify(1, "column counts the time", [example], f'"{column.name}" was read as {kind}.')
        return times.dt.round("s") if unit == "D" else times
    column = without_marks(column)
    if holds_whole_numbers(column) and not (is_compact(column) or holds_dates(column)):
        steps = pd.to_numeric(column.cells, errors="coerce")
        _refuse_unread(column, steps.where((steps % 1 == 0) & (steps.abs() < 2**53)))
        return steps.astype("int64")
    times = read_stamps(column, day_first)
    return with_late_midnights(times) if columns[1:] and times.dtype.kind == "M" else times


def _refuse_unread(column: Column, times: pd.Series) -> None:
    if times.isna().any():
        column.refuse(times.isna(), "is not a time like the others. Correct it.")


def _join(columns: list[Column]) -> Column:
    """Write the parts of each time as one cell."""
    first, *others = columns = [column.filled_down() for column in columns]
    is_dated = holds_dates(first) or is_compact(first)
    # A spreadsheet's dates come with a midnight.
    joined = _as_text(first).str.replace(MIDNIGHT, "", regex=True) if is_dated else _as_text(first)
    joined = first.expand(joined.astype(str))
    for column in others:
        text = _as_text(column)
        if not holds_whole_numbers(column):
            text = " " + (as_clocks(text) if is_dated else text.str.replace("^Q0", "Q", regex=True))
        elif column.is_named(vocabulary.MINUTE):
            joined, text = joined.str.removesuffix("00"), text.str.zfill(2)
        elif is_dated or holds_hours(column):
            clocks = _padded(text).str.ljust(4, "0")
            text = " " + clocks.str.replace(r"(\d\d)(?=\d)", r"\1:", regex=True)
        else:
            marks = [mark for mark, word in _PART_MARKS.items() if column.is_named(word)]
            text = " " + "".join(marks) + text
        joined += column.expand(text.astype(str))
    return replace(first, name=" + ".join(column.name for column in columns), cells=joined)


def _as_text(column: Column) -> pd.Series:
    """The distinct cells."""
    text = brief(column.coded[1])
    return text.mask(is_missing(text), "?").str.replace(r"^(\d+)\.0$", r"\1", regex=True)


def is_compact(column: Column) -> bool:
    """Whether the cells are like 2024013113, 20240131, 202401, 01.2024, or a week's 202452."""
    if vocabulary.WEEK.search(column.name):
        return mostly(column.sample.str.fullmatch(f"{_COMPACT_WEEK}|{_COMPACT_DATE}"))
    return mostly(column.sample.str.fullmatch(rf"{_COMPACT_DATE}|[01]\d\.(?:19|20)\d\d"))


def counted_time(column: Column) -> tuple[str, str] | None:
    """Give the unit and origin of a spreadsheet's day numbers or of Unix times."""
    if not holds_plain_numbers(column) or is_compact(column) or holds_dates(column):
        return None
    middle = pd.to_numeric(column.sample, errors="coerce").median()
    for lowest, highest, unit, origin in _COUNTED_TIMES:
        if lowest < middle < highest and (unit != "D" or vocabulary.DATE.search(column.name)):
            return unit, origin
    return None


def holds_hours(column: Column) -> bool:
    """Whether the cells are like 13, 1330 or 133000, under a header that says so."""
    if not (is_named_as_clock(column.name) and holds_whole_numbers(column)):
        return False
    return bool(_padded(column.sample).str.fullmatch(_COMPACT_CLOCK).all())


def _padded(numbers: pd.Series) -> pd.Series:
    numbers = numbers.str.removesuffix(".0")
    return numbers.str.zfill((numbers.str.len().max() + 1) // 2 * 2)


def without_marks(column: Column) -> Column:
    """FY2024 and 2024* are 2024, and 2023/24 goes by its first year."""
    split = column.sample.str.extract(r"^(?:FY ?)?(\d{4})[/-](\d\d|\d{4})$").astype(float)
    if len(split) > 1 and ((split[1] - split[0]) % 100 == 1).all():
        return replace(column, cells=column.cells.str.extract(r"(\d{4})[/-]")[0].fillna("?"))
    if column.cells.dtype.kind == "O" and mostly(column.sample.str.match(MARKED_YEAR)):
        cells = column.cells.str.strip().str.replace(MARKED_YEAR, r"\1", regex=True)
        return replace(column, cells=cells)
    return column
