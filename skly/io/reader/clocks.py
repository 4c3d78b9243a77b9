"""The time of day and the UTC offset in a cell, and the clock changes of a zone."""

import re
from zoneinfo import ZoneInfo

import pandas as pd

from skly.io.reader import vocabulary
from skly.io.reader.column import Column, brief, mostly, spread

_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: [AaPp]M)?"
_FORMATS = ("%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%I:%M:%S %p", "%I:%M %p", "%I:%M:%S.%f %p")
_STAMP = (
    rf"(?s)^(?P<day>.*?)(?:(?:^|[ T,_]+)(?P<clock>{_CLOCK}) ?(?P<zone>[A-Z]*)"
    r"(?P<offset> ?[+-]\d\d(?::?\d\d)?)?(?P<rest>,? .*)?)?$"
)
_PLAIN_STAMP = rf"^([\d./-]{{6,10}})[ T]({_CLOCK})((?:[+-]\d\d:[03]0)?)$"
_DAY_AND_HOUR = r"^(\D*\d+[-/. ]+\w+[-/. ]+\d+|[^:]* \d{4})\.?,?(?: klo?\.?)?(?: +|[T_-])(\d\d?)"
_DOTTED_CLOCK = r"(?:[01]?\d|2[0-4])[.-][0-5]\d(?:[.-][0-5]\d(?:[.,]\d+)?)?(?: ?\D+)?"
_NO_DAY = r"(?:\D*|.*(?:1899|190\d).*)"  # a spreadsheet counts a time of day from 1900
_RESPELLINGS = {
    r" ?\(\D*\)$": "",
    r"^(.*\d{4}.*?) (?:[-\N{EN DASH}]|to|bis) .*\d{4}.*": r"\1",  # a span goes by its start
    r"(?<=:\d\d) [-\N{EN DASH}] \d\d?:[\d:]+$": "",
    r"(?i)(?<=\d)\s?([ap])\.?\s?m\b\.?": r" \1M",
    r"(?:上午|午前|오전) ?([\d:]+)": r" \1 AM",
    r"(?:下午|午後|오후) ?([\d:]+)": r" \1 PM",
    r"(?<![\d:.,])(\d\d?)( [AaPp]M)": r"\1:00\2",
    r"(?<=\dT)(\d\d)$": r"\1:00",
    r"\b(\d\d?)h(\d\d)\b": r"\1:\2",
    rf"{_DAY_AND_HOUR}[.-](\d\d)[.-](\d\d)(?!\d)": r"\1 \2:\3:\4",
    rf"{_DAY_AND_HOUR}\.(\d\d)(?![\d.:])": r"\1 \2:\3",
    r"^(\d{8})[T _]?(\d\d)$": r"\1 \2:00",
    r"^(\d{8})[T _:]?(\d\d)(\d\d)(?!\d)": r"\1 \2:\3",
    r"^(\d{8})[T _]?(\d\d)(\d\d)(\d\d)(?!\d)": r"\1 \2:\3:\4",
}
_HOURS_WEST = 12


def split_stamps(text: pd.Series) -> pd.DataFrame:
    """Cut each cell into its "day", "clock" and "offset", any of which may be empty."""
    if text.str.match(_PLAIN_STAMP).all():  # the quick way
        days, clocks, offsets = (
            text.str.replace(_PLAIN_STAMP, rf"\{n}", regex=True) for n in "123"
        )
        if offsets.nunique() < _HOURS_WEST:
            return pd.DataFrame({"day": days, "clock": clocks, "offset": offsets})
    text = brief(text)
    for pattern, spelling in _RESPELLINGS.items():
        if any(map(re.compile(pattern).search, spread(text))):
            text = text.str.replace(pattern, spelling, regex=True)
    parts = text.str.extract(_STAMP).fillna("")
    is_utc = (parts["offset"] == "") & parts["zone"].isin(["Z", "UTC", "GMT"])
    offsets = parts["offset"].mask(is_utc, "+00")
    if sum("-" in offset for offset in offsets.unique()) > _HOURS_WEST:
        offsets[:] = ""  # these are the ends of spans, as in 13:00-14:00
    return parts.assign(day=parts["day"] + parts["rest"], offset=offsets)


def is_named_as_clock(name: str) -> bool:
    return bool(vocabulary.HOUR.match(name) or vocabulary.DATE.fullmatch(name.strip("<> ")))


def holds_clocks(column: Column) -> bool:
    """Whether most cells are a time of day alone. Only its header tells 18.30 from a number."""
    sample = column.sample
    if not is_named_as_clock(column.name):
        sample = sample.mask(sample.str.fullmatch(r"\d+[.-]\d+\D*"), "")
    if not sample.str.contains(r"\d(?:[:h.-]| ?[AaPp]\.? ?[Mm])").any():
        return False
    parts = split_stamps(_with_colons(sample))
    return mostly((parts["clock"] != "") & parts["day"].str.fullmatch(_NO_DAY))


def as_clocks(text: pd.Series) -> pd.Series:
    """Respell times of day that stand beside dates. A spreadsheet's 24:00 is a day in 1900."""
    text = _with_colons(text).str.replace(r"23:59:59\.99[5-9]\d*$", "00:00", regex=True)
    bare = text.str.replace(r"^[\d/.-]*(?:1899|190\d)[\d/.-]* (?=\d+:)", "", regex=True)
    return bare.mask((bare != text) & bare.str.fullmatch("[0:]+") & mostly(bare == text), "24:00")


def _with_colons(text: pd.Series) -> pd.Series:
    if not mostly(text.str.fullmatch(_DOTTED_CLOCK)):
        return text
    return text.str.replace(r"(?<=\d)[.-](?=\d\d)", ":", n=2, regex=True)


def with_late_midnights(times: pd.Series) -> pd.Series:
    """A 0:00 that comes one step after the last hour of its own date stands for 24:00."""
    runs, day = times[times != times.shift()], pd.Timedelta(days=1)
    is_late = pd.Series(False, runs.index)
    for order in (1, -1):
        is_last = ~(-runs.diff(-order)).between(pd.Timedelta(0), day, "neither")
        is_late |= is_last & (runs.diff(order) + day == runs.diff().abs().median())
    is_late &= (runs == runs.dt.normalize()) & (runs.diff().abs().median() < day)
    return times.mask(is_late.reindex(times.index, method="ffill"), times + day)


def read_clocks(text: pd.Series) -> pd.Series:
    """Give the time since midnight, which is none for an empty cell."""
    codes, distinct = pd.factorize(text)
    clocks = pd.Series(distinct, dtype=object).str.upper().str.replace(",", ".")
    since = pd.to_timedelta(clocks.map({"": "0h", "24:00": "24h", "24:00:00": "24h"}))
    for form in _FORMATS:
        times = pd.to_datetime(clocks[since.isna()], format=form, errors="coerce")
        since = since.combine_first(times - times.dt.normalize())
    return since.take(codes).set_axis(text.index)


def in_zone(times: pd.Series, ids: pd.DataFrame, zone: ZoneInfo) -> pd.Series:
    """Of an hour that a series has twice, the earlier is the one before the clock changed."""
    if times.dtype.kind == "M" and times.dt.tz is None:
        order = slice(None, None, 1 if times.iloc[0] <= times.iloc[-1] else -1)
        is_first = ~pd.concat([ids, times], axis=1)[order].duplicated()[order]
        zoned = times.dt.tz_localize(zone, ambiguous=is_first.to_numpy(), nonexistent="NaT")
        if zoned.isna().any():
            problem = f"is a time that the clocks of {zone} skipped. Check zone=..."
            Column(times.name, times).refuse(zoned.isna(), problem)
        return zoned
    if times.dtype.kind == "i" or isinstance(times.dtype, pd.PeriodDtype):
        raise ValueError(f'The times in "{times.name}" have no time of day. Drop zone=...')
    return pd.to_datetime(times, format="ISO8601", utc=True).dt.tz_convert(zone)
