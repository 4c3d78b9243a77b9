"""Time stamps: a date, perhaps a time of day, perhaps a UTC offset."""

import pandas as pd

from skly.data.notices import notify
from skly.io.reader import dates
from skly.io.reader.clocks import read_clocks, split_stamps
from skly.io.reader.column import Column, mostly

ISO = r"\d{4}-(?:0\d|1[012])-\d\d(?:[ T]\d\d:\d\d[\d:.]*(?:Z|[+-]\d\d:\d\d)?)?"


def are_dates(text: pd.Series) -> pd.Series:
    """Mark the cells that some format reads as a date."""
    marks = text.str.match(ISO).astype(bool)
    if not marks.all() and text.str.contains(r"\d\d").any():
        marks |= dates.date_readings(split_stamps(text)["day"]).notna().any(axis=1)
    return marks


def holds_dates(column: Column) -> bool:
    """Whether most cells are dates, or years and day numbers among dates. 2024.1 is a number."""
    sample = column.sample
    is_number = pd.to_numeric(sample, errors="coerce").notna()
    if is_number.all():
        return False
    marks = are_dates(sample.mask(is_number, ""))
    could_be = sample.str.contains(rf"\b(?:{dates.YEAR}|{dates.SERIAL})\b")
    return mostly(marks | (could_be & (marks.sum() > 2)))


def read_stamps(column: Column, day_first: bool | None) -> pd.Series:
    """Give times or periods, or refuse a cell by its row. Rows of longer periods are left out."""
    if column.cells.dtype.kind == "M":
        return _mended(column, _all_read(column, column.cells))
    parts = split_stamps(column.coded[1])
    days = _read_days(column, parts["day"], day_first)
    if days.dtype.kind != "M":
        return days
    times = _all_read(column, days + column.expand(read_clocks(parts["clock"]))[days.index])
    if (parts["offset"] == "").all():
        return _mended(column, times)
    return _with_offsets(column, times, column.expand(parts["offset"])[days.index])


def _mended(column: Column, times: pd.Series) -> pd.Series:
    """Undo what spreadsheets do: hours that drift to 22:59:59.999, days and months swapped."""
    if times.dt.tz:
        return times
    if times.tail(1000).dt.microsecond.any():
        errors = (times - times.dt.round("s")).dt.total_seconds().abs()
        times = times.dt.round("s") if errors.min() == 0 and errors.max() < 0.1 else times
    days = times.head(100_000).dt.normalize().drop_duplicates()
    if len(days) < 10 or not (reversals := dates.count_reversals(days)):
        return times
    # One that expects the other order stores the days up to 12, swapped, and leaves the rest text.
    is_stored = column.cells[days.index].astype(str).str.match(rf"\d{{4}}-|{dates.SERIAL}$")
    is_half = is_stored.equals(days.dt.day <= 12) and 0 < is_stored.mean() < 1
    other, margin = _swapped(days), 4 if is_half else 1 / 4
    if dates.count_reversals(other) >= margin * reversals or dates.unevenness(
        other
    ) > 4 * dates.unevenness(days):
        return times
    mended = _swapped(times)
    what = "date has its day and month swapped|dates have their day and month swapped"
    examples = (f"{day.date()} is {other[row].date()}" for row, day in days[days != other].items())
    advice = "A spreadsheet seems to have done that, and it is undone."
    notify(int((mended != times).sum()), what, examples, advice)
    return mended


def _swapped(times: pd.Series) -> pd.Series:
    parts = {"year": times.dt.year, "month": times.dt.day, "day": times.dt.month}
    days = pd.to_datetime(pd.DataFrame(parts), errors="coerce")
    return (days + (times - times.dt.normalize())).fillna(times)


def _all_read(column: Column, times: pd.Series) -> pd.Series:
    if times.hasnans:
        cell = column.cells[times.index[times.isna()][:1]].astype(str).fillna("").astype(object)
        advice = "Correct it, or name another column with time_col=..."
        if not cell.iloc[0].isascii():
            advice = "Correct it or, if its letters are garbled, name the file's encoding=..."
        elif are_dates(cell).all() and ":" not in cell.iloc[0]:
            advice = "A spreadsheet may have rewritten some. Give all one order and one spelling."
        column.refuse(times.isna(), f"is not a date or time like the others. {advice}")
    return times


def _read_days(column: Column, text: pd.Series, day_first: bool | None) -> pd.Series:
    """Read the day of each distinct cell, and give that of each row."""
    codes, distinct = pd.factorize(text)
    readings = dates.read_days(pd.Series(distinct, dtype=object), day_first)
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
