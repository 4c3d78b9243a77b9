"""Which columns name the series, which are forecast, and which are known ahead."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skly.cli.reading import vocabulary
from skly.cli.reading.column import Column, is_missing
from skly.cli.reading.numbers import holds_numbers, holds_whole_numbers
from skly.cli.reading.timeline import is_named_as_time

Codes = NDArray[np.int64]

_ID_NAME = re.compile(r"(?:^|[_ ])id$", re.IGNORECASE)


def pick(columns: list[Column], names: tuple[str, ...], option: str) -> list[Column]:
    """Find the columns that an option names, in any letter case."""
    by_name = {column.name.casefold(): column for column in columns}
    by_name |= {column.name: column for column in columns}
    picked = []
    for name in names:
        column = by_name.get(name) or by_name.get(name.strip().casefold())
        if column is None:
            raise ValueError(f'{option} "{name}" is none of the free columns: {_list(columns)}.')
        picked.append(column)
    return list(dict.fromkeys(picked))


def _list(columns: list[Column]) -> str:
    names = ", ".join(f'"{column.name}"' for column in columns[:12]) or "there is none"
    return names + (f" and {len(columns) - 12:,} more" if len(columns) > 12 else "")


def find_id_columns(columns: list[Column], times: pd.Series, has_target: bool) -> list[Column]:
    """Find the fewest columns that tell apart the rows which share a time."""
    if times.is_monotonic_increasing and not (times == times.shift()).any():
        return _lone_id(columns)
    moments = pd.factorize(times)[0]
    numeric = [column for column in columns if holds_numbers(column)]
    can_spare_numbers = has_target or len(numeric) > 1
    codes = {
        column: pd.factorize(column.cells, use_na_sentinel=False)[0]
        for column in columns
        if column not in numeric or (can_spare_numbers and holds_whole_numbers(column))
    }
    chosen: list[Column] = []
    series = np.zeros_like(moments)
    repeats = before = _count_repeats(moments)
    for column in sorted(codes, key=lambda column: (column in numeric, codes[column].max())):
        if not repeats or codes[column].max() >= len(times) / 2:
            continue
        split = _combine(series, codes[column])
        left = _count_repeats(_combine(split, moments))
        # Any column may tell one repeated row apart. An id does so for many of its rows.
        if repeats > left and 4 * (repeats - left) >= _rows_split_off(series, split):
            chosen, series, repeats = [*chosen, column], split, left
    if repeats > before / 2:
        return []
    for column in chosen[:-1]:
        rest = [codes[other] for other in chosen if other is not column]
        if _count_repeats(_combine(moments, *rest)) == repeats:
            chosen.remove(column)
    return [column for column in columns if column in chosen] or _lone_id(columns)


def _lone_id(columns: list[Column]) -> list[Column]:
    """A table in the form of a panel keeps that form, even with one series in it."""
    named = [column for column in columns if _ID_NAME.search(column.name)]
    return [column for column in named if len(column.sample) and column.cells.nunique() == 1][:1]


def find_undated_id(columns: list[Column]) -> list[Column]:
    """Without times, an id is a repeated label that is named as one, or that lies in blocks."""
    for column in columns:
        if holds_numbers(column) or is_named_as_time(column) or (column.cells == "").any():
            continue
        count, blocks = column.cells.nunique(), (column.cells != column.cells.shift()).sum()
        is_id = count == blocks or vocabulary.ID.search(column.name)
        if is_id and 1 < count <= len(column.cells) / 3:
            return [column]
    return []


def _combine(first: Codes, *others: Codes) -> Codes:
    for other in others:
        first = pd.factorize(first * (other.max() + 1) + other)[0]
    return first


def _count_repeats(codes: Codes) -> int:
    return len(codes) - int(codes.max()) - 1


def _rows_split_off(groups: Codes, parts: Codes) -> int:
    """Count the rows outside the largest part of their group."""
    largest = np.zeros(groups.max() + 1, dtype=np.int64)
    np.maximum.at(largest, groups, np.bincount(parts)[parts])
    return len(groups) - int(largest.sum())


def find_target(columns: list[Column], last_rows: pd.Index) -> Column:
    """Take the only numbers, or the close among prices, or those that end before the others."""
    numeric = [column for column in columns if holds_numbers(column)]
    numeric = [column for column in numeric if not _is_label(column)] or numeric
    if not numeric:
        raise ValueError(
            "No column holds numbers to forecast, apart from any that tell the time. "
            "Name the right one with --target."
        )
    if len(numeric) == 1:
        return numeric[0]
    found = _closes(numeric, columns) or [
        column for column in numeric if is_missing(column.cells[last_rows]).mean() > 0.5
    ]
    if len(found) != 1:
        raise ValueError(
            f"Several columns could be forecast: {_list(numeric)}. "
            "Choose with --target, which may be repeated."
        )
    return found[0]


def _is_label(column: Column) -> bool:
    """Whether the numbers are times, ids, or the row numbers that a program adds."""
    if re.fullmatch(r"column 1|unnamed: 0|#|no\.?|nr\.?|row", column.name, re.IGNORECASE):
        return holds_whole_numbers(column) and bool(column.cells.is_unique)
    return is_named_as_time(column) or bool(_ID_NAME.search(column.name))


def _closes(numeric: list[Column], columns: list[Column]) -> list[Column]:
    plain = [column for column in numeric if not vocabulary.ADJUSTED.search(column.name)]
    closes = [column for column in plain if vocabulary.CLOSE.search(column.name)]
    if closes or not any(vocabulary.BESIDE_PRICE.search(column.name) for column in columns):
        return closes
    return [column for column in plain if vocabulary.LAST_PRICE.fullmatch(column.name)]


def comes_with_price(name: str) -> bool:
    """Whether this is a figure of the same trading day, which nobody knows ahead."""
    words = (vocabulary.CLOSE, vocabulary.BESIDE_PRICE, vocabulary.VOLUME)
    return any(word.search(name) for word in words)
