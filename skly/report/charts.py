"""Where a chart's lines and labels lie, in percent of its box. The page draws them as SVG."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

_MOST_TICKS = 5
_BUCKETS = 500  # about one for each pixel
_UNITS = {
    "second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800, "month": 2.63e6,
    "quarter": 7.9e6, "year": 3.15e7,
}  # fmt: skip
# Spacings of the time axis, each with its rough length in seconds and its label.
_CALENDAR = (
    *((f"{n}s", n, "%H:%M:%S") for n in (1, 5, 15, 30)),
    *((f"{n}min", 60 * n, "%H:%M") for n in (1, 5, 15, 30)),
    *((f"{n}h", 3600 * n, "%H:%M") for n in (1, 3, 6, 12)),
    *((f"{n}D", 86_400 * n, "%d %b") for n in (1, 2, 4)),
    *((f"{n}W-MON", 604_800 * n, "%d %b") for n in (1, 2)),
    ("MS", 2.6e6, "%b %Y"),
    ("2MS", 5.2e6, "%b %Y"),
    *((f"{n}QS", 7.9e6 * n, "%b %Y") for n in (1, 2)),
    *((f"{n}YS", 3.15e7 * n, "%Y") for n in (1, 2, 5, 10, 20, 50, 100, 500, 2000)),
)


class Chart(NamedTuple):
    history: str
    forecast: str
    bands: list[str]
    """SVG paths, the widest first."""
    start: float
    """Where the history ends."""
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]


def lay_out(history: pd.Series, forecast: pd.DataFrame, levels: list[str]) -> Chart:
    """Place a forecast after the end of its history. Both are indexed by time."""
    history = history.tail(max(5 * len(forecast), 60))
    times = drawable(history.index.append(forecast.index))
    ticks = _as_numbers(times)
    x = 100 * (ticks - ticks[0]) / (ticks[-1] - ticks[0] or 1)
    values = np.append(history, forecast)
    low, high = np.nanmin(values), np.nanmax(values)
    low = 0 if 0 < low < high / 3 else low  # a little more room shows the true proportions
    marks = _round_numbers(
        *(
            (low, high)
            if high - low > 1e-9 * abs(high)
            else (low - 1 - abs(low) / 10, high + 1 + abs(high) / 10)
        )
    )

    def y(values: Any) -> Any:
        return 100 * (marks[-1] - np.asarray(values, float)) / (marks[-1] - marks[0])

    past, ahead = x[: len(history)], x[len(history) :]
    # A single step would make a band without width.
    edges = ahead if len(ahead) > 1 else ahead + np.array([-1.0, 1.0])
    bands = [
        _band(
            edges, *(np.resize(y(forecast[f"{side}_{level}"]), len(edges)) for side in ("lo", "hi"))
        )
        for level in reversed(levels)
    ]
    x_ticks = [
        (100 * (tick - ticks[0]) / (ticks[-1] - ticks[0] or 1), label)
        for tick, label in _time_ticks(times)
        if ticks[0] <= tick <= ticks[-1]
    ]
    return Chart(
        history=_line(past, y(history)),
        forecast=_line(edges, np.resize(y(forecast["forecast"]), len(edges))),
        bands=bands,
        start=float(past[-1]) if len(past) else 0,
        x_ticks=x_ticks,
        y_ticks=list(zip(y(marks), _short_numbers(marks), strict=True)),
    )


def name_times(times: pd.Index) -> list[str]:
    """Spell times no finer than they need to be."""
    if isinstance(times, pd.PeriodIndex) and times.freqstr != "M":
        return list(times.astype(str))
    times = drawable(times)
    if not isinstance(times, pd.DatetimeIndex):
        return list(times.astype(str))
    if times.is_normalized:
        form = "%b %Y" if (times.day == 1).all() else "%a %d %b %Y"
    else:
        form = (
            "%d %b %Y %H:%M"
            + ":%S" * bool(times.second.any())
            + ".%f" * bool(times.microsecond.any())
        )
    return [
        name.replace(" 0", " ", 1) if form.startswith("%a") else name
        for name in times.strftime(form)
    ]


def name_steps(count: int, times: pd.Index) -> str:
    """Say "6 months" where the steps of these times have a name, and otherwise "6 steps"."""
    times, unit = drawable(times.unique().sort_values()), "step"
    if isinstance(times, pd.DatetimeIndex) and len(times) > 1:
        gap = np.median(np.diff(_as_numbers(times)))
        unit = next((name for name, size in _UNITS.items() if abs(gap / size - 1) < 0.05), unit)
    return f"{count:,} {unit}{'s' * (count > 1)}"


def drawable(times: pd.Index) -> pd.Index:
    """Periods by their start, and times as the local clock shows them."""
    if isinstance(times, pd.PeriodIndex):
        return times.to_timestamp()
    if times.inferred_type == "date":
        return pd.DatetimeIndex(times)
    return times.tz_localize(None) if isinstance(times, pd.DatetimeIndex) else times


def _as_numbers(times: pd.Index) -> Any:
    if times.dtype.kind in "mM":
        return times.as_unit("us").asi8 / 1e6
    return times.to_numpy(float)


def _time_ticks(times: pd.Index) -> list[tuple[float, str]]:
    first, last = _as_numbers(times[[0, -1]])
    if not isinstance(times, pd.DatetimeIndex):
        marks = _round_numbers(first, max(last, first + _MOST_TICKS))
        return [(mark, f"{mark:.0f}") for mark in marks]
    freq, seconds, form = next(each for each in _CALENDAR if last - first < 4.5 * each[1])
    start = times[0].floor(freq) if seconds < 86_400 else times[0].normalize()
    marks = pd.date_range(start, times[-1], freq=freq)
    labels = np.where(
        (marks == marks.normalize()) & (seconds < 86_400),
        marks.strftime("%d %b"),
        marks.strftime(form),
    )
    return [
        (at, label.lstrip("0") if " " in label else label)
        for at, label in zip(_as_numbers(marks), labels, strict=True)
    ]


def _round_numbers(low: float, high: float) -> Any:
    """A few multiples of 1, 2 or 5 times a power of ten that span the range."""
    least = (high - low) / _MOST_TICKS
    power = 10.0 ** math.floor(math.log10(least))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)
    return step * np.arange(math.floor(low / step), math.ceil(high / step) + 1)


def _short_numbers(marks: Any) -> list[str]:
    size, step = np.abs(marks).max(), marks[1] - marks[0]
    if not 1e-4 < size < 1e15:
        return [f"{mark:.3g}" for mark in marks]
    thousands = min(int(math.log10(size) // 3), 4) if step >= 1000 else 0
    unit, suffix = 1000**thousands, ("", "k", "M", "bn", "tn")[thousands]
    decimals = max(0, -math.floor(math.log10(step / unit) + 1e-9))
    return [f"{mark / unit:,.{decimals}f}{suffix}" if mark else "0" for mark in marks]


def _line(x: Any, y: Any) -> str:
    """A path that breaks at missing values, and keeps the extremes of those that share a pixel."""
    points = pd.DataFrame({"x": x, "y": y, "run": np.cumsum(np.isnan(y))}).dropna()
    if len(points) > 2 * _BUCKETS:
        buckets = points["y"].groupby(points["x"] * _BUCKETS // 100)
        points = points.loc[np.union1d(buckets.idxmin(), buckets.idxmax())].assign(run=0)
    is_first = points["run"].diff() != 0
    # A move with a stroke of no length shows as a dot, if nothing follows it.
    return "".join(
        f"M{x:.2f} {y:.1f}h0" if first else f"L{x:.2f} {y:.1f}"
        for x, y, first in zip(points["x"], points["y"], is_first, strict=True)
    )


def _band(x: Any, low: Any, high: Any) -> str:
    edges = pd.DataFrame({"x": x, "low": low, "high": high})
    edges = edges.groupby(x * _BUCKETS // 100).agg({"x": "mean", "low": "max", "high": "min"})
    around = [
        *zip(edges["x"], edges["high"], strict=True),
        *zip(edges["x"][::-1], edges["low"][::-1], strict=True),
    ]
    return "M" + "L".join(f"{x:.2f} {y:.1f}" for x, y in around) + "Z"
