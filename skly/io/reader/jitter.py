"""Stamps of a logger, which aims at a fixed step and misses it by a little each time."""

from typing import Any

import pandas as pd

from skly.data.notices import notify
from skly.io.reader.column import mostly

_STEPS = pd.to_timedelta(
    [f"{count}{unit}" for unit in ("s", "min") for count in (1, 2, 5, 10, 15, 20, 30)]
    + [f"{count}h" for count in (1, 2, 3, 4, 6, 8, 12, 24)]
)


def without_jitter(times: pd.Series, ids: pd.DataFrame) -> pd.Series:
    """Move the stamps to their steps, if most gaps are uneven but every stamp is near a step."""
    if times.dtype.kind != "M":
        return times
    top = times.head(10_000)
    series = ids.head(len(top)).groupby(list(ids) or (top.index < 0)).ngroup()
    gaps = top.sort_values().groupby(series).diff().dropna()
    if len(gaps) < 5:
        return times
    step = _STEPS[abs(_STEPS - gaps.median()).argmin()]
    is_even = mostly(gaps == gaps.median()) or mostly(gaps % step == pd.Timedelta(0))
    if is_even or abs(gaps.median() - step) > step / 10:
        return times
    # Start from a typical stamp, on the round time if that is near.
    first = times.iloc[0]
    origin = first + _distance_from_steps(times - first, step).median()
    offset = _distance_from_steps(origin - origin.normalize(), step)
    origin -= offset if abs(offset) < step / 10 else offset % pd.Timedelta("1s")
    errors = _distance_from_steps(times - origin, step)
    if errors.abs().max() > step / 4:
        return times
    moved = times[errors != pd.Timedelta(0)]
    examples = (f"{time} to {time - errors[row]}" for row, time in moved.items())
    what = "time was moved to its step|times were moved to their steps"
    notify(len(moved), what, examples, "Each was off by under a quarter of a step.")
    return (times - errors).rename(times.name)


def _distance_from_steps(spans: Any, step: pd.Timedelta) -> Any:
    return (spans + step / 2) % step - step / 2
