"""Which columns tell the time, and the times that they give together."""

import re

import pandas as pd

from skly.cli.reading import vocabulary
from skly.cli.reading.column import Column, is_missing, mostly
from skly.cli.reading.numbers import holds_numbers, holds_plain_numbers, holds_whole_numbers
from skly.cli.reading.stamps import CLOCK, holds_dates, read_stamps
from skly.forecasting.notices import notify

_YEARS = (1600, 2200)
_COMPACT_DATE = r"(?:19|20)\d\d(?:0[1-9]|1[012])(?:[0-3]\d)?"
# Counts since an origin, as (lowest, highest, unit, origin). All cover about 1970 to 2100.
_COUNTED_TIMES = (
    (2e4, 7.5e4, "D", "1899-12-30"),
    (1e8, 4e9, "s", "unix"),
    (1e11, 4e12, "ms", "unix"),
)


def find_time_columns(columns: list[Column], has_target: bool) -> list[Column]:
    """Find the dates and their time of day, or years and their parts, or a count of steps."""
    dated = [column for column in columns if holds_dates(column)]
    if dated:
        dates = max(dated, key=_variety) if len(dated) > 1 else dated[0]
        clocks = [column for column in columns if _holds_clocks(column)]
        has_clock = dates.sample.str.contains(r"[1-9]\d?:|:\d?[1-9]").any()
        needs_clock = clocks and not has_clock and dates.cells.duplicated().any()
        return [dates, clocks[0]] if needs_clock else [dates]
    if years := _named(columns, vocabulary.YEAR):
        months = _named(columns, vocabulary.MONTH)
        days = months and _named(columns, vocabulary.DAY)
        hours = days and _named(columns, vocabulary.HOUR)
        weeks = [] if days else _named(columns, vocabulary.WEEK)
        return years + (weeks or months or _named(columns, vocabulary.QUARTER)) + days + hours
    numeric = list(filter(holds_numbers, columns))
    if len(numeric) == 1 and not has_target:
        columns = [column for column in columns if column not in numeric]
    for holds_times in (_holds_named_times, _holds_unnamed_times):
        if found := next(filter(holds_times, columns), None):
            return [found]
    return []


def is_named_as_time(column: Column) -> bool:
    return any(word.fullmatch(column.name) for word in vocabulary.TIME)


def _variety(column: Column) -> int:
    return int(column.cells.nunique())


def _named(columns: list[Column], word: re.Pattern[str]) -> list[Column]:
    return [column for column in columns if word.fullmatch(column.name)][:1]


def _holds_clocks(column: Column) -> bool:
    if vocabulary.HOUR.fullmatch(column.name) and holds_whole_numbers(column):
        return True
    return mostly(column.sample.str.fullmatch(rf"{CLOCK} ?(?:Z|[+-][\d:]+)?"))


def _holds_named_times(column: Column) -> bool:
    """Text that is no known date counts too: it is better refused than passed over."""
    if not (is_named_as_time(column) or vocabulary.DATE.search(column.name)):
        return False
    if holds_numbers(column):
        return _counted_time(column) is not None or _is_counter(column) or _is_compact(column)
    return mostly(column.sample.str.contains(r"\d\d\d"))


def _holds_unnamed_times(column: Column) -> bool:
    return _is_compact(column) or _is_counter(column)


def _is_compact(column: Column) -> bool:
    """Whether the cells are like 20240131, 202401 or 01.2024."""
    return mostly(column.sample.str.fullmatch(rf"{_COMPACT_DATE}|[01]\d\.(?:19|20)\d\d"))


def _is_counter(column: Column) -> bool:
    """Whether the numbers move in step with the rows, by one unless they are named as times."""
    if not holds_whole_numbers(column):
        return False
    numbers = pd.to_numeric(column.cells.head(10_000), errors="coerce").dropna()
    if is_named_as_time(column) or numbers.between(*_YEARS).all():
        steps = numbers.drop_duplicates().diff().abs().dropna()
        return len(steps) > 0 and bool((steps == steps.median()).mean() > 0.75)
    return bool((numbers.diff() == 1).mean() > 0.6 or (numbers.diff() == -1).mean() > 0.6)


def _counted_time(column: Column) -> tuple[str, str] | None:
    """Give the unit and origin of a spreadsheet's day numbers or of Unix times."""
    if not holds_plain_numbers(column) or _is_compact(column):
        return None
    middle = pd.to_numeric(column.sample, errors="coerce").median()
    for lowest, highest, unit, origin in _COUNTED_TIMES:
        if lowest < middle < highest and (unit != "D" or vocabulary.DATE.search(column.name)):
            return unit, origin
    return None


def read_times(columns: list[Column], day_first: bool | None) -> pd.Series:
    """Give times, periods or whole numbers, or refuse a cell by its row."""
    column = columns[0] if len(columns) == 1 else _join(columns)
    if counted := _counted_time(column):
        unit, origin = counted
        counts = pd.to_numeric(column.cells, errors="coerce")
        counts = counts.where(counts.between(counts.median() / 3, counts.median() * 3))
        times = pd.to_datetime(counts, unit=unit, origin=origin, errors="coerce")
        _refuse_unread(column, times)
        kind = "a spreadsheet's day numbers" if unit == "D" else "Unix times, in UTC"
        example = f"{column.cells.iloc[0]} is {times.iloc[0]}"
        notify(1, "column counts the time", [example], f'"{column.name}" was read as {kind}.')
        return times.dt.round("s") if unit == "D" else times
    if _holds_split_years(column):
        column = Column(column.name, column.cells.str.strip().str[:4])
    if holds_whole_numbers(column) and not _is_compact(column):
        steps = pd.to_numeric(column.cells, errors="coerce")
        _refuse_unread(column, steps.where((steps % 1 == 0) & (steps.abs() < 2**53)))
        return steps.astype("int64")
    return read_stamps(column, day_first)


def _holds_split_years(column: Column) -> bool:
    """Whether the cells are like 2023/24, which goes by its first year."""
    years = column.sample.str.extract(r"^(\d{4})[/-](\d\d|\d{4})$").astype(float)
    return len(years) > 1 and bool(((years[1] - years[0]) % 100 == 1).all())


def _refuse_unread(column: Column, times: pd.Series) -> None:
    if times.isna().any():
        column.refuse(times.isna(), "is not a time like the others. Correct it.")


def _join(columns: list[Column]) -> Column:
    """Write the parts of each time as one cell."""
    texts: list[pd.Series] = []
    for column in columns:
        text = column.cells.astype(str).astype(object).str.strip()
        if holds_whole_numbers(column):
            text = text.str.removesuffix(".0")
            if vocabulary.QUARTER.fullmatch(column.name):
                text = "Q" + text
            elif vocabulary.WEEK.fullmatch(column.name):
                text = "W" + text
            elif _holds_clocks(column) or (texts and holds_dates(columns[0])):
                text += ":00"
        texts.append(text.mask(is_missing(text), "?"))
    return Column(" + ".join(column.name for column in columns), texts[0].str.cat(texts[1:], " "))
