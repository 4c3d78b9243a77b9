"""Numbers as people write them, in one format for a whole column."""

import re
import unicodedata
from contextlib import suppress

import numpy as np
import pandas as pd

from skly.data.notices import notify, quoted
from skly.io.reader.cells import NO_SEPARATOR
from skly.io.reader.column import MISSING, Column, brief, is_missing, mostly

_OTHER_MARK = {".": ",", ",": "."}
_GROUP_MARKS = " '\N{RIGHT SINGLE QUOTATION MARK}_"
_AROUND_DIGITS = r"^[-+( ]*([^\d.,()+-]*(?:(?<=\w)\.)?).*\d([^\d()-]*)[-) ]*$"
# As in "1234 p", ": c", "1234(r)", "[x]", "1234E", "1234*", or with a footnote's number.
_FLAG = (
    r"(?:(?<=[\d:.%]) +[bcdefinprsuz]{1,3}|(?<=\d)[eprEPR]|(?:(?<=^:)|(?<=^\.\.)) *\D+|^[xXF/]"
    r"| *[(\[][A-Za-z ,]{1,6}[)\]]|(?<=[\d%]) *[*†‡¹²³⁴⁵ᵉᵖʳ⁽⁾]+|(?<=\d) \d\))$"
)
# Letters that read as flags, but may mean billions, crores, or credit and debit.
_UNIT_AS_FLAG = r"(?i)\d *[(\[]?(?:bn|cr|dr|mn|mio|mrd|mln|bln)[)\]]?$"
_FLAG_OR_UNIT = r"(?i)\d *[(\[]?[bkm][)\]]?$"
_OTHER_SCALE = 50  # times smaller than the numbers next to it
_LOCAL_CURRENCIES = ("kr", "fr", "sfr", "rs", "rp", "zł", "kč", "ft", "lei", "円", "元", "원")


def holds_numbers(column: Column) -> bool:
    """Whether most cells are numbers, in any format."""
    if holds_plain_numbers(column):
        return True
    text = _bare(_without_flags(column.sample).str.removeprefix("<"))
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
    if column.cells.dtype.kind != "O":
        numbers = column.cells.astype(float)
    else:
        plain = _read_plain(column, decimal, separator)
        numbers = column.expand(_read_any(column, decimal, separator) if plain is None else plain)
    if np.isinf(numbers).any():
        column.refuse(np.isinf(numbers), "is infinite. Correct it, or empty the cell.")
    return numbers


def _read_plain(column: Column, decimal: str | None, separator: str | None) -> pd.Series | None:
    """The quick way, for distinct cells that leave no doubt."""
    text = column.coded[1].astype(object)
    is_sure = decimal or are_surely_floats(column.sample, None, separator)
    if decimal != "," and (is_sure or "." not in "".join(text)):
        with suppress(ValueError):
            return text.mask(text.isin(MISSING)).astype(float)
    return None


def _read_any(column: Column, decimal: str | None, separator: str | None) -> pd.Series:
    cells = brief(column.coded[1])
    written = _without_flags(cells)
    is_bound, is_flagged = written.str.startswith("<"), written != cells[written.index]
    text = _bare(written.str.removeprefix("<"))
    decimal = decimal or _find_decimal_mark(column, text, separator)
    fits = text.str.fullmatch(_number(decimal))
    if not fits.all():
        problem = f'is not a number with decimal="{decimal}". Correct it, or empty the cell.'
        column.refuse(column.having(~fits), problem)
    if not text.equals(written):
        _refuse_two_scales(column, written)
    plain = str.maketrans(decimal, ".", _OTHER_MARK[decimal] + _GROUP_MARKS)
    numbers = text.str.translate(plain).astype(float) / (1 + is_bound)
    if is_flagged.any():
        _refuse_units_as_flags(column, cells[is_flagged.index[is_flagged]], numbers)
    bounds, flagged = (column.cells[column.having(marks)] for marks in (is_bound, is_flagged))
    what = "value is only a bound|values are only bounds"
    notify(len(bounds), what, map(quoted, bounds), "Each counts as half of its bound.")
    what = "value has a flag|values have flags"
    notify(len(flagged), what, map(quoted, flagged), "The numbers are used as they stand.")
    return numbers


def _refuse_units_as_flags(column: Column, flagged: pd.Series, numbers: pd.Series) -> None:
    """After 990, "991 b" marks a break in the series, but "1.2 b" is on another scale."""
    sizes = column.expand(numbers).abs()
    sizes = sizes[sizes > 0]
    for letters, factor in ((_UNIT_AS_FLAG, 0), (_FLAG_OR_UNIT, _OTHER_SCALE)):
        has_them = column.having(flagged.str.contains(letters))[sizes.index]
        ratios = (sizes / sizes.shift()) ** np.where(has_them, -1, 1)  # without over with them
        at_changes = ratios[has_them != has_them.shift()].dropna()
        if len(at_changes) and (at_changes > factor).all():
            column.refuse(has_them, "seems to be in another unit. Give all cells one unit.")


def _without_flags(cells: pd.Series) -> pd.Series:
    """Take off a statistics office's flags, and leave out the cells that then hold nothing."""
    is_money = _has_currency_sign("".join(cells.head(100)))  # there, 95p is a unit
    if not is_money and not mostly(cells.str.contains(r"\d ?(?:fr|rs|rp)$")):
        cells = cells.str.replace(_FLAG, "", regex=True)
    return cells[~is_missing(cells)]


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
            problem = f'lacks the "{unit}" of the others. Give all cells one unit.'
            column.refuse(column.having(lacks_it), problem)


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
        advice = 'Pass decimal="." or decimal=","'
        column.refuse(column.having(marked), f"may have a thousands or a decimal mark. {advice}")
    notify(
        0 if has_point else int(column.having(marked).sum()),
        "number was read with a thousands comma|numbers were read with a thousands comma",
        text[marked],
        f'Pass decimal="," if it is the decimal mark in "{column.name}".',
    )
    return "."
