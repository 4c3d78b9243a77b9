"""Calendar dates as people write them, in one order for a whole column."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache

import pandas as pd

from skly.io.reader import vocabulary
from skly.io.reader.column import mostly

YEAR = r"(?:1[6-9]|2[01])\d\d"
MARKED_YEAR = rf"^(?:FY ?)?({YEAR})(?: ?\*+| ?\(\w\)| \[.*\])?$"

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
_LANGUAGES = "en de fr es it pt nl sv da nb fi pl cs hu ro tr ru uk el id".split()  # noqa: SIM905
_WORD = r"[^\W\d_]+"


def date_readings(text: pd.Series, day_first: bool | None) -> Iterator[pd.Series]:
    """Read the cells in each format that fits any of them, with NaT where it does not."""
    text = _name_parts_of_years(_standardise(text))
    orders = {None: _EITHER_ORDER, True: _DAY_FIRST, False: _MONTH_FIRST}[day_first]
    probe = text.iloc[:: len(text) // 20 + 1]
    for form in (*_DAYS, *orders, *_PERIODS):
        if _read(probe, form).notna().any():
            dates = _read(text, form)
            yield dates.dt.to_period(_PERIODS[form]) if form in _PERIODS else dates


def are_month_names(text: pd.Series) -> pd.Series:
    words = text.str.lower().str.rstrip(".")
    return words.isin(_find_months(words[words.str.isalpha().astype(bool)].unique()))


def _read(text: pd.Series, form: str) -> pd.Series:
    if form in _DIGITS:
        text = text.where(text.str.len() == _DIGITS[form], "")
    dates = pd.to_datetime(text, format=form, errors="coerce")
    if "%y" in form:  # a history does not lie in the far future, so 49 is 1949
        too_late = dates.dt.year > pd.Timestamp.now().year + 10
        dates = dates.mask(too_late, dates - pd.DateOffset(years=100))
    return dates


def _standardise(text: pd.Series) -> pd.Series:
    """Leave numbers and markers with a space between them: "Tue, Dec 31st" is "m12 31"."""
    text = text.str.normalize("NFKC").str.lower().str.findall(rf"\d+|{_WORD}").str.join(" ")
    text = text.astype(object)
    if not text.str.contains(_WORD).any():
        return text
    text = text.str.replace(r"(?<=\d) (?:st|nd|rd|th|er)\b", "", regex=True)
    counts = Counter(text.str.findall(_WORD).explode().dropna())
    # Frequent words are weekdays and the like. A rare one is a mistake, and fails its cell.
    words = {word: "" for word, count in counts.items() if count >= len(text) / 14}
    words |= {"w": "w", "m": "m", "q": "q", "t": "q", "k": "q"}
    words |= dict.fromkeys(filter(vocabulary.QUARTER.fullmatch, counts), "q")
    if not mostly(text.str.count(r"\d+") > 2):  # or else "mar" is a Tuesday
        words |= dict.fromkeys(filter(vocabulary.WEEK.fullmatch, counts), "w")
        words |= {word: f"m{month}" for word, month in _find_months(counts).items()}
    text = text.str.replace(_WORD, lambda word: words.get(word[0], "?"), regex=True)
    text = text.str.split().str.join(" ").astype(object).str.replace("m ", "m")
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
    words = [word for word in candidates if len(word) >= 3]
    best: dict[str, int] = {}
    for language in _LANGUAGES:
        if len(best) == len(words) or len(set(best.values())) == 12:
            break
        names = _month_names(language)
        best = max(best, {word: names[word] for word in words if word in names}, key=len)
    return best


@cache
def _month_names(language: str) -> dict[str, int]:
    """Map the names of the months, and their beginnings that fit one month, to numbers."""
    from babel import Locale

    months = Locale(language).months
    spellings = {
        (re.findall(_WORD, name.lower())[-1][:length], number)
        for context in ("format", "stand-alone")
        for width in ("wide", "abbreviated")
        for number, name in months[context][width].items()
        for length in range(3, len(name) + 1)
    }
    uses = Counter(name for name, _ in spellings)
    return {"mrz": 3} | {name: number for name, number in spellings if uses[name] == 1}
