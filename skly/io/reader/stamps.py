"""Time stamps: a date, perhaps a time of day, perhaps a UTC offset."""

import re

import numpy as np
import pandas as pd

from skly.io.reader.clocks import read_clocks, split_stamps
from skly.io.reader.column import Column, mostly
from skly.io.reader.dates import date_readings
from skly.io.reader.numbers import holds_plain_numbers

_ISO_OFFSET = r"(?:Z|[+-]\d\d:\d\d)"
_PLAIN_ISO = rf"\d{{4}}-\d\d-\d\d(?:[ T]\d\d:\d\d[\d:.]*{_ISO_OFFSET}?)?"


def are_dates(text: pd.Series) -> pd.Series:
    """Mark the cells that some format reads as a date."""
    marks = text.str.match(_PLAIN_ISO).astype(bool)
    if not marks.all() and text.str.contains(r"\d\d").any():
        for dates in date_readings(split_stamps(text)["day"], None):
            marks |= dates.notna()
    return marks


def holds_dates(column: Column) -> bool:
    """Whether most cells are dates. A number such as 2024.1 is taken for a number."""
    return not holds_plain_numbers(column) and mostly(are_dates(column.sample))


def holds_clocks(column: Column) -> bool:
    """Whether most cells are a time of day alone."""
    if not column.sample.str.contains(r"\d(?:[:h]| ?[AaPp]\.? ?[Mm])").any():
        return False
    parts = split_stamps(column.sample)
    return mostly((parts["clock"] != "") & ~parts["day"].str.contains(r"\d"))


def read_stamps(column: Column, day_first: bool | None) -> pd.Series:
    """Give times or periods, or refuse a cell by its row."""
    if column.cells.dtype.kind == "M":
        return _all_read(column, column.cells)
    times = _read_plain_iso(column)
    if times is not None:
        return times
    codes, distinct = column.coded
    parts = split_stamps(distinct).take(codes).set_axis(column.cells.index)
    times = _read_days(column, parts["day"], day_first)
    if times.dtype.kind != "M":
        return times
    times, offsets = _all_read(column, times + read_clocks(parts["clock"])), parts["offset"]
    return times if (offsets == "").all() else _with_offsets(column, times, offsets)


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
    if times.isna().any():
        column.refuse(
            times.isna(),
            "is not a date or time like the others. Correct it, or name another column "
            "with --time.",
        )
    return times


def _read_days(column: Column, text: pd.Series, day_first: bool | None) -> pd.Series:
    """Take the reading that fits every cell, and of several the evenly spaced one."""
    codes, distinct = pd.factorize(text)
    readings = list(date_readings(pd.Series(distinct, dtype=object), day_first))
    sound = [days for days in readings if days.notna().all()]
    if len(sound) > 1:
        least = min(map(_unevenness, sound))
        sound = [days for days in sound if _unevenness(days) <= 4 * least]
    nothing = pd.Series(pd.NaT, index=range(len(distinct)))
    best = max(sound or readings, key=pd.Series.count, default=nothing)
    for other in sound[1:]:
        if not other.equals(best):
            cell = int((other != best).idxmax())
            column.refuse(
                pd.Series(True, index=text.index[codes == cell][:1]),
                f"may be {best[cell]:%Y-%m-%d} or {other[cell]:%Y-%m-%d}. "
                "Pass --day-first or --month-first.",
            )
    return _all_read(column, best.take(codes).set_axis(text.index))


def _unevenness(days: pd.Series) -> float:
    gaps = np.diff(np.unique(days.astype("int64")))
    return float(gaps.max() / gaps.min()) if len(gaps) else 1.0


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
