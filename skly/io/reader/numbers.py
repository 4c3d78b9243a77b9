"""Numbers as people write them, in one format for a whole column."""

import re
import unicodedata

import numpy as np
import pandas as pd

from skly.data.notices import notify
from skly.io.reader.cells import NO_SEPARATOR
from skly.io.reader.column import MISSING, Column, is_missing, mostly

_OTHER_MARK = {".": ",", ",": "."}
_GROUP_MARKS = " '\N{RIGHT SINGLE QUOTATION MARK}_"
_AROUND_DIGITS = r"^[-+( ]*([^\d.,()+-]*(?:(?<=\w)\.)?).*\d([^\d()-]*)[-) ]*$"
_LOCAL_CURRENCIES = ("kr", "fr", "sfr", "rs", "rp", "zł", "kč", "ft", "lei", "円", "元", "원")


def holds_numbers(column: Column) -> bool:
    """Whether most cells are numbers, in any format."""
    if holds_plain_numbers(column):
        return True
    text = _bare(column.sample.str.removeprefix("<"))
    return any(mostly(text.str.fullmatch(_number(mark))) for mark in _OTHER_MARK)


def holds_plain_numbers(column: Column) -> bool:
    """Whether most cells are numbers as a program would write them."""
    return mostly(pd.to_numeric(column.sample, errors="coerce").notna())


def holds_whole_numbers(column: Column) -> bool:
    return mostly(column.sample.str.fullmatch(r"-?\d+(?:\.0)?"))


def are_surely_floats(cells: pd.Series, decimal: str | None, separator: str | None) -> bool:
    """Whether the cells are plain fractions, whose point cannot be a thousands mark."""
    text = cells[~is_missing(cells)]
    if (
        decimal == ","
        or not text.str.fullmatch(r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?").all()
    ):
        return False
    has_point = text.str.contains(".", regex=False)
    is_usual = separator in (",", NO_SEPARATOR) and has_point.all()
    return bool(has_point.any() and (is_usual or not text.str.fullmatch(_number(",")).all()))


def read_numbers(column: Column, decimal: str | None, separator: str | None) -> pd.Series:
    """Give floats, with NaN for the missing, or refuse a cell by its row."""
    numbers = _read_plain(column, decimal, separator)
    if numbers is None:
        written = column.cells[~is_missing(column.cells)]
        is_bound = written.str.startswith("<")
        text = _bare(written.str.removeprefix("<"))
        decimal = decimal or _find_decimal_mark(column, text, separator)
        fits = text.str.fullmatch(_number(decimal))
        if not fits.all():
            column.refuse(
                ~fits,
                f'is not a number with "{decimal}" as its decimal mark (--decimal). '
                "Correct it, or empty the cell.",
            )
        if not text.equals(written):
            _refuse_two_scales(column, written)
        what = "value is only a bound|values are only bounds"
        notify(int(is_bound.sum()), what, written[is_bound], "Each counts as half of its bound.")
        plain = str.maketrans(decimal, ".", _OTHER_MARK[decimal] + _GROUP_MARKS)
        numbers = text.str.translate(plain).astype(float) / (1 + is_bound)
        numbers = numbers.reindex(column.cells.index)
    if np.isinf(numbers).any():
        column.refuse(np.isinf(numbers), "is infinite. Correct it, or empty the cell.")
    return numbers


def _read_plain(column: Column, decimal: str | None, separator: str | None) -> pd.Series | None:
    """The quick way, for a column that leaves no doubt."""
    cells = column.cells
    if cells.dtype.kind != "O":
        return cells.astype(float)
    if decimal == ",":
        return None
    codes, text = column.coded[0], column.coded[1].astype(object)
    if not (decimal or are_surely_floats(column.sample, None, separator)) and "." in "".join(text):
        return None
    try:
        return text.mask(text.isin(MISSING)).astype(float).take(codes).set_axis(cells.index)
    except ValueError:
        return None


def _number(decimal: str) -> str:
    """Digits in groups of three, or of two as in India, or in none."""
    mark = f"[{_OTHER_MARK[decimal]}{_GROUP_MARKS}]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{mark}\d{{3}})+|[1-9]\d?(?:{mark}\d\d)+{mark}\d{{3}})"
    return rf"[-+]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?"


def _bare(cells: pd.Series) -> pd.Series:
    """Take off the column's unit, and put every minus sign in front."""
    text = cells.astype(object).str.normalize("NFKC").str.replace("\N{MINUS SIGN}", "-").str.strip()
    text = text.str.replace(r"(?<=\d)[.,]--?(?= |$)", "", regex=True)  # 12,- is a whole amount
    for unit in _units(text):
        text = text.str.replace(rf"^([-+(]?) *{unit} *| *{unit} *(?=[-)]?$)", r"\1", regex=True)
    text = text.mask(text == "-", "0")  # accountants write no money as $ -
    return text.str.replace(r"^\((.+)\)$|^(.+)-$", r"-\1\2", regex=True)


def _units(text: pd.Series) -> list[str]:
    """Find the commonest currency, and a unit after the digits of most cells.

    On a few cells, other letters are a mistake.
    """
    around = text.head(1000).str.extract(_AROUND_DIGITS).dropna()
    units = []
    for side, affixes in around.items():
        affixes = affixes.str.strip()
        for unit in affixes[affixes != ""].mode().head(1):
            is_usual = mostly(affixes == unit)
            if _has_currency_sign(unit) or (is_usual and (side == 1 or _names_currency(unit))):
                units.append(((affixes == unit).sum(), unit))
    units.sort(reverse=True)
    if len({unit for _, unit in units if _has_currency_sign(unit)}) > 1:
        del units[1]
    return [re.escape(unit) for _, unit in units if unit.strip(".,")]


def _refuse_two_scales(column: Column, written: pd.Series) -> None:
    """950 beside 1.2K, or 0.05 beside 5%, is on another scale. Only a currency may be left out."""
    endings = written.str.extract(r"\d\s*(%|[^\W\d_]+)\W*$")[0]
    for unit in endings.mode().head(1):
        lacks_it = endings.isna() & written.str.contains("[1-9]")
        if lacks_it.any() and not _names_currency(unit):
            column.refuse(lacks_it, f'lacks the "{unit}" of the others. Give all cells one unit.')


def _has_currency_sign(unit: str) -> bool:
    return any(unicodedata.category(sign) == "Sc" for sign in unit)


def _names_currency(unit: str) -> bool:
    from babel.numbers import is_currency

    return unit.lower().rstrip(".") in _LOCAL_CURRENCIES or is_currency(unit)


def _find_decimal_mark(column: Column, text: pd.Series, separator: str | None) -> str:
    """Take the mark that fits most cells. Only numbers such as 1.234 or 1,234 fit both."""
    point, comma = (text.str.fullmatch(_number(mark)).sum() for mark in ".,")
    marked = text.str.contains("[.,]")
    if point != comma or point < len(text) or not marked.any():
        return "," if comma > point else "."
    has_point = text.str.contains(".", regex=False).any()
    if separator is None and has_point:
        return "."
    # Commas between cells go with a decimal point, unless 987 stands beside 1.012.
    is_usual = separator == "," or (separator == NO_SEPARATOR and has_point)
    if not is_usual or (has_point and text.str.fullmatch(r"-?\d{3}").any()):
        column.refuse(
            marked & (marked.cumsum() == 1),
            "may have a thousands mark or a decimal mark. Pass --decimal . or --decimal ,",
        )
    notify(
        0 if has_point else int(marked.sum()),
        "number was read with a thousands comma|numbers were read with a thousands comma",
        text[marked],
        f'Pass --decimal , if it is the decimal mark in "{column.name}".',
    )
    return "."
