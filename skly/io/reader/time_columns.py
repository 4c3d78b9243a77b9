"""Which columns tell the time."""

import re
from itertools import pairwise

import numpy as np
import pandas as pd

from skly.io.reader import vocabulary
from skly.io.reader.clocks import holds_clocks, read_clocks, split_stamps
from skly.io.reader.column import Column, mostly
from skly.io.reader.dates import MARKED_YEAR, YEAR, are_month_names, date_readings
from skly.io.reader.numbers import holds_numbers, holds_plain_numbers, holds_whole_numbers
from skly.io.reader.stamps import are_dates, holds_dates
from skly.io.reader.times import MIDNIGHT, counted_time, holds_hours, is_compact, without_marks


def find_time_columns(columns: list[Column], has_target: bool) -> list[Column]:
    """Find the dates and their time of day, or years and their parts, or a count of steps."""
    dated = [column for column in columns if holds_dates(column)]
    # 18.05.00 could be a date, but beside real dates it is a clock if any cell says so.
    dated = [each for each in dated if len(dated) < 2 or not _is_clock(each)] or dated
    free = _without_only_numbers(columns, has_target)
    packed = [] if dated else list(filter(_holds_packed_dates, free))
    dated = dated or sorted(packed, key=lambda column: -len(column.sample.iloc[0]))[:1]
    dates = _best_dates(dated) if len(dated) > 1 else next(iter(dated), None)
    # One date throughout, beside years, is that of the export.
    if dates is None or dates.sample.nunique() == 1:
        years = _named(columns, vocabulary.YEAR) or list(filter(_holds_years, free))[:1]
        if years and (dates is None or years[0].sample.nunique() > 1):
            return years + _parts_of_years(free)
    if dates:
        return [dates, *_time_of_day(dates, free)]
    return [*filter(_holds_named_times, free), *filter(_is_counter, free)][:1]


def find_order(columns: list[Column], has_target: bool) -> tuple[Column | None, bool]:
    """Find times that only order the rows, such as 0.25 or 31 Mar, and whether they ascend."""
    for column in _without_only_numbers(columns, has_target):
        if holds_clocks(column) or any(word.search(column.name) for word in vocabulary.TIME):
            cells = column.cells.head(1000).astype(str)
            keys = [[int(number[:18]) for number in re.findall(r"\d+", cell)] for cell in cells]
            if holds_plain_numbers(column):
                keys = pd.to_numeric(cells, errors="coerce").tolist()
            moves = [(a < b) - (a > b) for a, b in pairwise(keys)]
            if 4 * abs(sum(moves)) > 3 * len(moves):
                return column, sum(moves) > 0
    return None, True


def _without_only_numbers(columns: list[Column], has_target: bool) -> list[Column]:
    """The only column of numbers is the target, however much it looks like a time."""
    numeric = [] if has_target else list(filter(holds_numbers, columns))
    return [column for column in columns if [column] != numeric]


def _is_named_as_time(column: Column) -> bool:
    return column.is_named(*vocabulary.TIME) or bool(vocabulary.DATE.search(column.name))


def _holds_packed_dates(column: Column) -> bool:
    return is_compact(column) or bool(_is_named_as_time(column) and counted_time(column))


def _is_clock(column: Column) -> bool:
    is_dotted = ":" not in column.sample.iloc[0]
    return holds_clocks(column) and not (is_dotted and are_dates(column.sample).all())


def _best_dates(columns: list[Column]) -> Column:
    """Prefer whole, evenly spaced dates to those of, say, an edit; then the first of the finest."""
    columns = [each for each in columns if (each.coded[1] != "").all()] or columns
    columns = list(filter(_is_even, columns)) or columns
    most = max(len(column.coded[1]) for column in columns)
    return next(column for column in columns if len(column.coded[1]) > most / 1.5)


def _is_even(column: Column) -> bool:
    parts = split_stamps(column.coded[1].head(2000))
    for _, days in date_readings(parts["day"]).items():
        gaps = np.diff(np.unique((days + read_clocks(parts["clock"])).dropna().astype("int64")))
        if len(gaps) > 1 and mostly(gaps < 1.2 * gaps.min()):
            return True
    return False


def _named(columns: list[Column], word: re.Pattern[str]) -> list[Column]:
    return [column for column in columns if column.is_named(word)][:1]


def _parts_of_years(columns: list[Column]) -> list[Column]:
    months = _named(columns, vocabulary.MONTH) or list(filter(_holds_parts_of_years, columns))[:1]
    days = months and _named(columns, vocabulary.DAY)
    if days:
        return months + days + _time_of_day(days[0], columns)
    return _named(columns, vocabulary.WEEK) or months or _named(columns, vocabulary.QUARTER)


def _holds_parts_of_years(column: Column) -> bool:
    """Whether most cells are like M01, Q1 or January."""
    is_coded = column.sample.str.fullmatch(r"M0\d|M1[0-3]|Q0?[1-5]")
    is_part = is_coded | are_month_names(column.sample)
    return bool(column.sample.nunique() >= 3 and is_part.mean() > 0.85)


def _time_of_day(dates: Column, columns: list[Column]) -> list[Column]:
    """Find the columns that the dates need, if these repeat and have no clock of their own."""
    hours = [column for column in columns if column is not dates and holds_hours(column)][:1]
    clocks = [column for column in columns if column is not dates and holds_clocks(column)][:1]
    clocks = clocks or hours + (hours and _named(columns, vocabulary.MINUTE))
    stamps = dates.sample.str.replace(MIDNIGHT, "", regex=True)
    has_clock = stamps.str.contains(r"\d:\d|\d{10}").any()
    return clocks if clocks and not has_clock and dates.cells.duplicated().any() else []


def _holds_years(column: Column) -> bool:
    years = column.sample.str.extract(MARKED_YEAR)[0]
    return mostly(years.notna()) and _is_counter(without_marks(column))


def _holds_named_times(column: Column) -> bool:
    """Text that is no known date counts too: it is better refused than passed over."""
    if not _is_named_as_time(column):
        return False
    if holds_numbers(column):
        return _is_counter(column)
    return mostly(column.sample.str.contains(r"\d\d\d"))


def _is_counter(column: Column) -> bool:
    """Whether the numbers move in step with the rows, by one unless they are named as times."""
    if not holds_whole_numbers(column):
        return False
    numbers = pd.to_numeric(column.cells.head(10_000), errors="coerce").dropna()
    if column.is_named(*vocabulary.TIME) or mostly(column.sample.str.fullmatch(YEAR)):
        steps = numbers.drop_duplicates().diff().abs().dropna()
        return len(steps) > 0 and bool((steps == steps.median()).mean() > 0.75)
    return bool((numbers.diff() == 1).mean() > 0.6 or (numbers.diff() == -1).mean() > 0.6)
