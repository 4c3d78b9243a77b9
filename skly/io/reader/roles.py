"""The columns that an option names, and those to forecast where none does."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

import pandas as pd

from skly.data.notices import notify, quoted
from skly.io.reader import vocabulary
from skly.io.reader.column import Column, is_missing, mostly
from skly.io.reader.numbers import holds_numbers, holds_whole_numbers


def pick(columns: list[Column], names: tuple[str, ...] | None, option: str) -> list[Column]:
    """Find the columns that an option names, in any letter case, with * for any text."""
    by_name = {column.name.casefold(): column for column in columns}
    by_name |= {column.name: column for column in columns}
    picked = []
    for name in names or ():
        column = by_name.get(name) or by_name.get(name.strip().casefold())
        pattern = name.casefold().replace("[", "[[]")
        matches = (each for each in columns if fnmatchcase(each.name.casefold(), pattern))
        found = [column] if column else list(matches)
        if not found:
            free = listed(each.name for each in columns) or "there is none"
            raise ValueError(f'{option}="{name}" is none of the free columns: {free}.')
        picked += found
    return list(dict.fromkeys(picked))


def listed(names: Iterable[str]) -> str:
    shown = list(map(quoted, names))
    return ", ".join(shown[:12]) + f" and {len(shown) - 12:,} more" * (len(shown) > 12)


def find_candidates(columns: list[Column], order: Column | None) -> list[Column]:
    """Find the numbers that could be forecast."""
    numeric = list(filter(holds_numbers, columns))
    if not numeric:
        raise ValueError(
            "No column holds numbers to forecast, apart from any that tell the time. "
            "Name the right one with target_col=..."
        )
    return [column for column in numeric if not (column is order or _is_label(column))] or numeric


def find_target(numeric: list[Column], columns: list[Column], last_rows: pd.Index) -> Column:
    """Take the only numbers, or the close among prices, or those that end before the others."""
    if len(numeric) == 1:
        return numeric[0]
    if closes := _closes(numeric, columns):
        found = closes
    else:
        found = [column for column in numeric if _ends_early(column, last_rows)]
        what, advice = (
            "column ends before the others",
            "It is the target; target_col=... names another.",
        )
        notify(len(found) == 1, what, (quoted(column.name) for column in found), advice)
    if len(found) != 1:
        raise ValueError(
            f"Several columns could be forecast: {listed(each.name for each in numeric)}. "
            'Choose one or several with target_col=..., or take all with target_col="*".'
        )
    return found[0]


def _is_label(column: Column) -> bool:
    """Whether the numbers are times, ids, or the row numbers that a program adds."""
    if re.fullmatch(r"column 1|unnamed: 0|#|no\.?|nr\.?|row", column.name, re.IGNORECASE):
        return holds_whole_numbers(column) and bool(column.cells.is_unique)
    return column.is_named(*vocabulary.TIME) or bool(vocabulary.CODE.search(column.name))


def _ends_early(column: Column, last_rows: pd.Index) -> bool:
    is_blank = is_missing(column.cells)
    return mostly(is_blank[last_rows]) and mostly(~is_blank)


def _closes(numeric: list[Column], columns: list[Column]) -> list[Column]:
    """Only beside other figures of a trading day is "Closing stock" or "Price" a close."""
    others = (vocabulary.ADJUSTED, vocabulary.DATE)
    plain = [column for column in numeric if not any(word.search(column.name) for word in others)]
    n_prices = sum(comes_with_price(column.name) for column in columns)
    is_close = vocabulary.CLOSE.search if n_prices > 1 else vocabulary.CLOSE.fullmatch
    closes = [column for column in plain if is_close(column.name)]
    if closes or n_prices < 2:
        return closes
    return [column for column in plain if vocabulary.LAST_PRICE.fullmatch(column.name)]


def comes_with_price(name: str) -> bool:
    """Whether this is a figure of the same trading day, which nobody knows ahead."""
    words = (vocabulary.CLOSE, vocabulary.BESIDE_PRICE, vocabulary.VOLUME)
    return any(word.search(name) for word in words)
