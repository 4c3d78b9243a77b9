"""Which columns name the series, and the ids in them."""

import numpy as np
import pandas as pd

from skly.data.arrays import Ints
from skly.data.notices import notify, quoted
from skly.io.reader import vocabulary
from skly.io.reader.column import Column, mostly
from skly.io.reader.numbers import holds_numbers, holds_whole_numbers


def read_ids(columns: list[Column], rows: pd.Index) -> pd.DataFrame:
    """Keep ids as typed, but for spaces around them. A part of an id may be blank."""
    ids, is_blank = pd.DataFrame(index=rows), pd.Series(bool(columns), rows)
    for column in columns:
        codes, distinct = column.filled_down().coded
        labels = pd.Index(distinct).str.strip()
        _notify_of_respellings(labels.unique())
        ids[column.name] = labels.take(codes)
        is_blank &= (labels == "")[codes]
    if is_blank.any():
        columns[0].refuse(is_blank, "leaves the row without an id. Fill it in.")
    return ids


def _notify_of_respellings(labels: pd.Index) -> None:
    keys = labels.str.normalize("NFKC").str.lower().str.rstrip(".,;").str.replace(" ", "")
    alike = labels[keys.argsort()][keys.sort_values().duplicated(keep=False)]
    what = "id differs from another only in its spelling|ids differ only in their spelling"
    notify(len(alike), what, map(quoted, alike), "Each is a series. Respell any that is not.")


def find_id_columns(columns: list[Column], times: pd.Series, has_target: bool) -> list[Column]:
    """Find the fewest columns that tell apart the rows which share a time."""
    if times.is_monotonic_increasing and not (times == times.shift()).any():
        return _named_id(columns, times)
    moments = pd.factorize(times)[0]
    numeric = list(filter(holds_numbers, columns))
    can_spare_numbers = has_target or len(numeric) > 1
    coded = {
        column: column.filled_down().coded
        for column in columns
        if column not in numeric
        or (can_spare_numbers and (holds_whole_numbers(column) or _is_named(column)))
    }
    codes = {column: numbers for column, (numbers, _) in coded.items()}
    chosen: list[Column] = []
    series, slots = np.zeros_like(moments), moments
    repeats = before = _count_repeats(moments)

    def rank(column: Column) -> tuple[bool, bool, bool, int]:
        has_blank = (coded[column][1] == "").any()
        return not _is_named(column), column in numeric, has_blank, codes[column].max()

    for column in sorted(codes, key=rank):
        if not repeats or codes[column].max() >= len(times) / 2:
            continue
        split = _combine(series, codes[column])
        finer = _combine(slots, codes[column])
        # Any column may tell one repeated row apart. An id does so for many of its rows.
        if 4 * _rows_split_off(slots, finer) >= _rows_split_off(series, split) > 0:
            chosen, series, slots, repeats = [*chosen, column], split, finer, _count_repeats(finer)
    # Order lines repeat whatever is taken for their id, and fill few of its slots.
    is_sparse = len(times) < (series.max() + 1) * (moments.max() + 1) / 4
    if repeats > before / 2 or (is_sparse and repeats > 1 + len(times) / 1000):
        return []
    for column in chosen[:-1]:
        rest = [codes[other] for other in chosen if other is not column]
        if _count_repeats(_combine(moments, *rest)) == repeats:
            chosen.remove(column)
    _notify_of_parts_of_time(chosen, times)
    return [column for column in columns if column in chosen] or _named_id(columns, times)


def _is_named(column: Column) -> bool:
    """Whether the name ends as an id's does, so "Store" and not "Store sales"."""
    return any(word.end() == len(column.name) for word in vocabulary.ID.finditer(column.name))


def _notify_of_parts_of_time(ids: list[Column], times: pd.Series) -> None:
    """Numbers from 1 to 12 beside years may be shops, or months under a header unknown to us."""
    counts = (4, 12, 52, 53) if times.dtype.kind == "i" else (24, 48, 96)
    unnamed = [c for c in ids if not _is_named(c) and mostly(c.sample.str.match(r"\D?\d"))]
    names = [quoted(column.name) for column in unnamed if len(column.coded[1]) in counts]
    advice = f"If it is, add it to time_col=..., after {quoted(times.name)}."
    notify(len(names), "id may be a part of the time|ids may be parts of the time", names, advice)


def _named_id(columns: list[Column], times: pd.Series) -> list[Column]:
    """Find a column named as an id, of one series or of evenly spaced ones that share no time."""
    for column in columns:
        if not _is_named(column) or column.sample.empty:
            continue
        count = len(column.coded[1])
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
        is_id = count == blocks or _is_named(column)
        if is_id and 1 < count <= len(column.cells) / 3:
            return [column]
    return []


def _combine(first: Ints, *others: Ints) -> Ints:
    for other in others:
        first = first * (other.max() + 1) + other
        if first.max() > 2 * len(first):
            first = pd.factorize(first)[0]
    return first


def _count_repeats(codes: Ints) -> int:
    return len(codes) - int(np.count_nonzero(np.bincount(codes)))


def _rows_split_off(groups: Ints, parts: Ints) -> int:
    """Count the rows outside the largest part of their group."""
    largest = np.zeros(groups.max() + 1, dtype=np.int64)
    np.maximum.at(largest, groups, np.bincount(parts)[parts])
    return len(groups) - int(largest.sum())
