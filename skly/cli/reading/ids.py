"""Which columns name the series, and the ids in them."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skly.cli.reading import vocabulary
from skly.cli.reading.column import Column
from skly.cli.reading.numbers import holds_numbers, holds_whole_numbers
from skly.forecasting.notices import notify, quoted

Codes = NDArray[np.int64]


def read_ids(columns: list[Column], rows: pd.Index) -> pd.DataFrame:
    """Keep ids as typed, but for spaces around them. A part of an id may be blank."""
    ids, is_blank = pd.DataFrame(index=rows), pd.Series(bool(columns), rows)
    for column in columns:
        codes, distinct = pd.factorize(column.filled_down().cells, use_na_sentinel=False)
        labels = distinct.map(str).str.strip()
        ids[column.name] = labels.take(codes)
        is_blank &= (labels == "")[codes]
    if is_blank.any():
        columns[0].refuse(is_blank, "leaves the row without an id. Fill it in.")
    return ids


def find_id_columns(columns: list[Column], times: pd.Series, has_target: bool) -> list[Column]:
    """Find the fewest columns that tell apart the rows which share a time."""
    if times.is_monotonic_increasing and not (times == times.shift()).any():
        return _named_id(columns, times)
    moments = pd.factorize(times)[0]
    numeric = [column for column in columns if holds_numbers(column)]
    can_spare_numbers = has_target or len(numeric) > 1
    codes = {
        column: pd.factorize(column.filled_down().cells, use_na_sentinel=False)[0]
        for column in columns
        if column not in numeric or (can_spare_numbers and holds_whole_numbers(column))
    }
    chosen: list[Column] = []
    series = np.zeros_like(moments)
    repeats = before = _count_repeats(moments)

    def rank(column: Column) -> tuple[bool, bool, int]:
        has_blank = (column.filled_down().cells == "").any()
        return column in numeric, has_blank, codes[column].max()

    for column in sorted(codes, key=rank):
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
    _notify_of_parts_of_time([column for column in chosen if column in numeric], times)
    return [column for column in columns if column in chosen] or _named_id(columns, times)


def _notify_of_parts_of_time(ids: list[Column], times: pd.Series) -> None:
    """Numbers from 1 to 12 beside years may be shops, or months under a header unknown to us."""
    counts = (4, 12, 52, 53) if times.dtype.kind == "i" else (24,)
    unnamed = [column for column in ids if not vocabulary.ID.search(column.name)]
    names = [quoted(column.name) for column in unnamed if column.cells.nunique() in counts]
    advice = f"If it is, name it with --time, after --time {quoted(times.name)}."
    notify(len(names), "id may be a part of the time|ids may be parts of the time", names, advice)


def _named_id(columns: list[Column], times: pd.Series) -> list[Column]:
    """Find a column named as an id, of one series or of evenly spaced ones that share no time."""
    for column in columns:
        if not vocabulary.ID.search(column.name) or column.sample.empty:
            continue
        count = column.cells.nunique()
        if count == 1 and vocabulary.CODE.search(column.name):
            return [column]
        is_label = vocabulary.CODE.search(column.name) or not holds_numbers(column)
        if is_label and times.dtype.kind in "iM" and 1 < count <= len(times) / 3:
            gaps = times.sort_values().groupby(column.cells).diff().dropna()
            if (gaps < 1.2 * gaps.min()).mean() > 0.75 and not (column.cells == "").any():
                return [column]
    return []


def find_undated_id(columns: list[Column]) -> list[Column]:
    """Without times, an id is a repeated label that is named as one, or that lies in blocks."""
    for column in columns:
        if holds_numbers(column) or column.is_named(*vocabulary.TIME) or (column.cells == "").any():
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
