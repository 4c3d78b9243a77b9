"""Time stamps: a date, perhaps a time of day, perhaps a UTC offset."""

import re

import pandas as pd

from skly.data.notices import notify
from skly.io.reader.clocks import read_clocks, split_stamps
from skly.io.reader.column import Column, mostly, spread
from skly.io.reader.dates import SERIAL, YEAR, date_readings, read_days

_ISO_OFFSET = r"(?:Z|[+-]\d\d:\d\d)"
_PLAIN_ISO = rf"\d{{4}}-\d\d-\d\d(?:[ T]\d\d:\d\d[\d:.]*{_ISO_OFFSET}?)?"


def are_dates(text: pd.Series) -> pd.Series:
    """Mark the cells that some format reads as a date."""
    marks = text.str.match(_PLAIN_ISO).astype(bool)
    if not marks.all() and text.str.contains(r"\d\d").any():
        marks |= date_readings(split_stamps(text)["day"]).notna().any(axis=1)
    return marks


def holds_dates(column: Column) -> bool:
    """Whether most cells are dates, or years and day numbers among dates. 2024.1 is a number."""
    sample = column.sample
    is_number = pd.to_numeric(sample, errors="coerce").notna()
    if is_number.all():
        return False
    marks = are_dates(sample.mask(is_number, ""))
    return mostly(marks | (sample.str.contains(rf"\b(?:{YEAR}|{SERIAL})\b") & (marks.sum() > 2)))


def read_stamps(column: Column, day_first: bool | None) -> pd.Series:
    """Give times or periods, or refuse a cell by its row. Rows of longer periods are left out."""
    if column.cells.dtype.kind == "M":
        return _all_read(column, column.cells)
    times = _read_plain_iso(column)
    if times is not None:
        return _without_rounding_errors(times)
    parts = split_stamps(column.coded[1])
    days = _read_days(column, parts["day"], day_first)
    if days.dtype.kind != "M":
        return days
    times = days + column.expand(read_clocks(parts["clock"]))[days.index]
    times = _without_rounding_errors(_all_read(column, times))
    if (parts["offset"] == "").all():
        return times
    return _with_offsets(column, times, column.expand(parts["offset"])[days.index])


def _without_rounding_errors(times: pd.Series) -> pd.Series:
    """Hours that a spreadsheet made by adding 1/24 drift off their second, as in 22:59:59.999."""
    if not pd.api.types.is_datetime64_dtype(times) or not spread(times[::-1]).dt.microsecond.any():
        return times
    rounded = times.dt.round("s")
    errors = (times - rounded).dt.total_seconds().abs()
    return rounded if errors.min() == 0 and errors.max() < 0.1 else times


def _read_plain_iso(column: Column) -> pd.Series | None:
    """The quick way, for cells that are all alike."""
    if column.sample.empty or not column.sample.str.fullmatch(_PLAIN_ISO).all():
        return None
    first = column.sample.iloc[0]
    form = pd.tseries.api.guess_datetime_format(first) or "%Y-%m-%d"
    offset = re.search(f"{_ISO_OFFSET}$", first)
    times = pd.to_datetime(column.cells, format=form, errors="coerce", utc=bool(offset))
    if times.isna().any():
        return None
    if offset is None:
        return times
    is_fixed = column.cells.str.endswith(offset[0]).all()
    return times.dt.tz_convert(pd.Timestamp(first).tz) if is_fixed else column.cells.copy()


def _all_read(column: Column, times: pd.Series) -> pd.Series:
    if times.hasnans:
        cell = column.cells[times.index[times.isna()][:1]].astype(str).fillna("").astype(object)
        advice = "Correct it, or name another column with time_col=..."
        if not cell.iloc[0].isascii():
            advice = "Correct it or, if its letters are garbled, name the file's encoding=..."
        elif are_dates(cell).all() and ":" not in cell.iloc[0]:
            advice = "Its order or spelling differs, as when a spreadsheet rewrites some dates."
            advice += " Write all in one way."
        column.refuse(times.isna(), f"is not a date or time like the others. {advice}")
    return times


def _read_days(column: Column, text: pd.Series, day_first: bool | None) -> pd.Series:
    """Read the day of each distinct cell, and give that of each row."""
    codes, distinct = pd.factorize(text)
    readings = read_days(pd.Series(distinct, dtype=object), day_first)
    if len(readings) > 1 and len(text) > 3 * len(distinct):  # days with many times lie close
        readings = [min(readings, key=lambda days: days.max() - days.min())]
    best, *others = readings
    places = column.expand(pd.Series(codes))
    for other in others:
        if not best.hasnans and not other.equals(best):
            at = (other != best).idxmax()
            either = " or ".join(days[at].strftime("%Y-%m-%d") for days in (best, other))
            advice = "Pass day_first=True or day_first=False."
            column.refuse((places == at)[places == at].head(1), f"may be {either}. {advice}")
    if len(best) < len(distinct):
        longer = column.cells[~places.isin(best.index)]
        what = "row is for a longer period than the rest|rows are for longer periods than the rest"
        examples = (f'row {row}: "{cell}"' for row, cell in longer.items())
        notify(len(longer), what, examples, "The shortest periods are read, and these left out.")
        places = places.drop(longer.index)
    return _all_read(column, best.reindex(range(len(distinct))).take(places).set_axis(places.index))


def _with_offsets(column: Column, local: pd.Series, text: pd.Series) -> pd.Series:
    """No dtype holds changing offsets, so these go on as ISO 8601 text."""
    stamps = {
        offset: pd.to_datetime(f"2000-01-01 00:00{offset.strip()}", errors="coerce")
        for offset in text.unique()
    }
    offsets = text.map({key: x.isoformat()[-6:] for key, x in stamps.items() if x.tzinfo})
    _all_read(column, offsets)
    if offsets.nunique() == 1:
        return local.dt.tz_localize(stamps[text.iloc[0]].tzinfo)
    midnight = " 00:00:00" * local.equals(local.dt.normalize())  # pandas would leave it out
    return local.astype(str) + midnight + offsets
