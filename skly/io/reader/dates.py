"""Calendar dates as people write them, in one order for each spelling in a column."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import cache
from itertools import islice, product

import numpy as np
import pandas as pd

from skly.io.reader import vocabulary
from skly.io.reader.column import mostly

YEAR = r"(?:1[6-9]|2[01])\d\d"
MARKED_YEAR = rf"^(?:FY ?)?({YEAR})(?: ?\*+| ?\(\w\)| ?[epr]| \[.*\])?$"
SERIAL = r"[2-6]\d{4}"
"""A spreadsheet's day number."""

# Every separator has become a space, and every month's name "m" and its number.
_DAY_FIRST = ("%d %m %Y", "%d %m %y")
_MONTH_FIRST = ("%m %d %Y", "%m %d %y")
_EITHER_ORDER = (*_DAY_FIRST, *_MONTH_FIRST, "%y %m %d")
_DAYS = (
    "%Y %m %d", "%Y%m%d", "%Y m%m %d", "%d m%m %Y", "m%m %d %Y", "%d m%m %y", "m%m %d %y",
    "%G w %V %u",
)  # fmt: skip
_PERIODS = {
    **dict.fromkeys(("%Y %m", "%m %Y", "%Y%m", "%Y m%m", "m%m %Y", "m%m %y"), "M"),
    **dict.fromkeys(("%Y q%m", "q%m %Y", "q%m %y"), "Q"),
}
_DIGITS = {"%Y%m%d": 8, "%Y%m": 6}
_LANGUAGES = (  # noqa: SIM905
    "en de fr es it pt nl sv da nb fi pl cs hu ro tr ru uk el id sk hr sl sr_Latn bg lt lv et ca"
).split()
_WORD = r"[^\W\d_]+"
_WHOLE_YEAR = re.compile(rf"m13|q0?5|{vocabulary.TOTAL.pattern}|annual.*|\W", re.IGNORECASE)


def date_readings(text: pd.Series, day_first: bool | None = None) -> pd.DataFrame:
    """Read the cells in each format that fits any of them, with NaT where it does not."""
    text = _name_parts_of_years(_standardise(text))
    orders = {None: _EITHER_ORDER, True: _DAY_FIRST, False: _MONTH_FIRST}[day_first]
    probe = text[~_shape(text).duplicated() | (np.arange(len(text)) % (len(text) // 20 + 1) == 0)]
    forms = [form for form in (*_DAYS, *orders, *_PERIODS) if _read(probe, form).notna().any()]
    return pd.DataFrame({form: _read(text, form) for form in forms}, text.index)


def read_days(text: pd.Series, day_first: bool | None) -> list[pd.Series]:
    """Give the likeliest readings of distinct cells, with NaT for a cell that fits none.

    Each spelling may have its own format, since spreadsheets rewrite only what they can read.
    Cells of a longer period than the others, such as the years among months, are left out.
    """
    serials = pd.to_numeric(text.where(text.str.fullmatch(SERIAL)))
    # Given NaN, pandas 2.2 rounds uninitialised memory, and now and then overflows.
    days = pd.to_datetime(serials.fillna(0), unit="D", origin="1899-12-30").where(serials.notna())
    text = text.where(days.isna(), days.dt.strftime("%Y-%m-%d"))
    readings = date_readings(text, day_first)
    if readings.empty:
        return [pd.Series(pd.NaT, text.index)]
    fits = readings.notna()
    spans = pd.Series({form: "DMQ".index(_PERIODS.get(form, "D")) for form in fits})
    span = fits.idxmax(axis=1).map(spans).where(fits.any(axis=1))
    span = span.mask(text.str.replace(_WHOLE_YEAR, "", regex=True).str.fullmatch(YEAR), 3)
    counts = span[span < 3].value_counts()
    finest = counts.index[counts >= min(4, counts.max())].min()
    text = text[~((span > finest) & span.duplicated(keep=False))]
    spellings = _shape(text.str.replace(rf"{_WORD}\.?", "a", regex=True))
    spellings = spellings.where(spellings.duplicated(keep=False), spellings.mode()[0])  # a typo
    scores = fits.loc[text.index, spans == finest].groupby(spellings).sum()
    found = {}
    for forms in islice(
        product(*(row.index[row == row.max()] for _, row in scores.iterrows())), 32
    ):
        parts = zip(forms, text.groupby(spellings).groups.values(), strict=True)
        found[forms] = pd.concat(readings.loc[cells, form] for form, cells in parts).sort_index()
    return [dates.dt.to_period("DMQ"[int(finest)]) if finest else dates for dates in _best(found)]


def _best(found: dict[tuple[str, ...], pd.Series]) -> list[pd.Series]:
    """Prefer evenly spaced dates. With mixed spellings, then sorted ones, then formats alike."""
    forms, dates = next(iter(found.items()))
    if dates.hasnans:
        return [dates]
    for measure in (unevenness, count_reversals)[: len(forms)]:
        least = min(map(measure, found.values()))
        found = {forms: dates for forms, dates in found.items() if measure(dates) <= 4 * least}
    alike = [found[forms] for forms in found if len({form[:2] for form in forms}) == 1]
    return alike or list(found.values())


def unevenness(days: pd.Series) -> float:
    gaps = np.diff(np.unique(days.astype("int64")))
    return float(gaps.max() / gaps.min()) if len(gaps) else 1.0


def count_reversals(days: pd.Series) -> int:
    """How many steps from one cell to the next go against most."""
    steps = np.diff(days.astype("int64"))
    return int(min((steps > 0).sum(), (steps < 0).sum()))


def _shape(text: pd.Series) -> pd.Series:
    return text.str.replace(r"\d\d?", "9", regex=True)


def are_month_names(text: pd.Series) -> pd.Series:
    words = _lower(text).str.rstrip(".")
    return words.isin(_find_months(words[words.str.isalpha().astype(bool)].unique()))


def _read(text: pd.Series, form: str) -> pd.Series:
    if form in _DIGITS:
        text = text.where(text.str.len() == _DIGITS[form], "")
    dates = pd.to_datetime(text, format=form, errors="coerce")
    if "%y" in form:  # a history does not lie in the far future, so 49 is 1949
        too_late = dates.dt.year > pd.Timestamp.now().year + 10
        dates = dates.mask(too_late, dates - pd.DateOffset(years=100))
    return dates


def _lower(text: pd.Series) -> pd.Series:
    return text.astype(object).str.normalize("NFKC").str.replace("İ", "i").str.lower()


def _standardise(text: pd.Series) -> pd.Series:
    """Leave numbers and markers with a space between them: "Tue, Dec 31st" is "m12 31"."""
    text = _lower(text).str.findall(rf"\d+|{_WORD}").str.join(" ").astype(object)
    if not text.str.contains(_WORD).any():
        return text
    text = text.str.replace(r"(?<=\d) (?:st|nd|rd|th|er)\b", "", regex=True)
    counts = Counter(text.str.findall(_WORD).explode().dropna())
    # Frequent words are weekdays and the like. A rare one is a mistake, and fails its cell.
    words = {word: "" for word, count in counts.items() if count >= len(text) / 14}
    words |= {"w": "w", "m": "m", "q": "q", "t": "q", "k": "q"}
    words |= dict.fromkeys(filter(vocabulary.QUARTER.fullmatch, counts), "q")
    if not mostly(text[text.str.contains(_WORD)].str.count(r"\d+") > 2):  # else "mar" is a Tuesday
        words |= dict.fromkeys(filter(vocabulary.WEEK.fullmatch, counts), "w")
        words |= {word: f"m{month}" for word, month in _find_months(counts).items()}
    text = text.str.replace(_WORD, lambda word: words.get(word[0], "?"), regex=True)
    text = text.str.split().str.join(" ").astype(object).str.replace("m ", "m")
    if text.str.fullmatch(r"m\d+ (?:00|[3-9]\d)").any():  # a spreadsheet made 1-Jan of Jan-01
        text = text.str.replace(r"^(\d\d?) (m\d+)$", lambda x: f"{x[2]} {x[1]:0>2}", regex=True)
    quarter = r"q ([1-4])\b|\b([1-4]) q"
    return text.str.replace(quarter, lambda q: f"q{3 * int(q[1] or q[2])}", regex=True)


def _name_parts_of_years(text: pd.Series) -> pd.Series:
    """A number beside a year is a month, unless a word or the numbers' range says otherwise."""
    pair = r"^(?:(\d{4})(?: w)? ?(\d\d?)|(?:w )?(\d\d?)(?: w)? (\d{4}))$"
    if not mostly(text.head(100).str.match(pair)):
        return text
    found = text.str.extract(pair)
    year, part = found[0].fillna(found[3]), found[1].fillna(found[2])
    parts = set(part.dropna()) if year.nunique() > 2 else set()
    if text.str.contains("w").any() or mostly(part.dropna().astype(int) > 12):
        named = year + " w " + part + " 1"
    elif parts == set("1234"):
        named = year + " q" + part.map({"1": "3", "2": "6", "3": "9", "4": "12"})
    elif parts == set("12"):
        named = year + part.map({"1": " 1 1", "2": " 7 1"})
    else:
        return text
    return named.fillna(text)


def _find_months(candidates: Iterable[str]) -> dict[str, int]:
    """Look the words up in the one language that knows most of them."""
    words = {word: _fold(word) for word in candidates if len(word) >= 3}
    best: dict[str, int] = {}
    for language in _LANGUAGES:
        if len(best) == len(words) or len(set(best.values())) == 12:
            break
        names = _month_names(language)
        best = max(best, {word: names[key] for word, key in words.items() if key in names}, key=len)
    return best


def _fold(word: str) -> str:
    """Capitals often lose their accents, and do not tell the Turkish dotless i from ours."""
    letters = unicodedata.normalize("NFKD", word.upper())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


@cache
def _month_names(language: str) -> dict[str, int]:
    """Map the names of the months, and their beginnings that fit one month, to numbers."""
    from babel import Locale

    months = Locale.parse(language).months
    names = {
        max(re.findall(_WORD, _fold(name)), key=len, default=""): number
        for context in ("format", "stand-alone")
        for width in ("wide", "abbreviated")
        for number, name in months[context][width].items()
    }
    starts = {(name[:end], number) for name, number in names.items() for end in range(len(name))}
    uses = Counter(start for start, _ in starts)
    return {"MRZ": 3} | {start: number for start, number in starts if uses[start] == 1} | names
