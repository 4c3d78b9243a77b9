"""Pictures of a forecaster's results."""

import textwrap
from collections.abc import Callable
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from skly.data.notices import notify, quoted
from skly.data.tables.reading import parse_table
from skly.data.tables.style import Columns
from skly.data.tables.view import as_pandas
from skly.plotting.drawing import FORECAST, draw_known, draw_line, finish, make_axes

_MOST_SERIES = 12


def plot_forecast(
    forecast: Any,
    history: Any = None,
    *,
    target_col: Any = "y",
    n_past: int | None = None,
    ax: Any = None,
) -> Any:
    """Draw a forecast with its bands, after the end of its history.

    Parameters
    ----------
    forecast : DataFrame
        From `Forecaster.predict`. A panel gets one chart for each of its first 12 series.
    history : Series, array or DataFrame, default=None
        The data, as `Forecaster.fit` took it.
    target_col : str, default="y"
        The column of values, if `history` is a long table.
    n_past : int, default=None
        How many rows of history to show; by default five horizons, and at least 60.
    ax : Axes or sequence of Axes, default=None
        Where to draw, one for each series; by default a new figure.

    Returns
    -------
    Axes, or for a panel an array of Axes

    Examples
    --------
    >>> from skly import Forecaster
    >>> from skly.plotting import plot_forecast
    >>> values = [3.0, 5.0, 4.0, 6.0] * 8
    >>> ax = plot_forecast(Forecaster(horizon=4).fit(values).predict(), values)
    >>> [line.get_label() for line in ax.lines]
    ['history', 'forecast']
    """

    def draw(ax: Axes, rows: pd.DataFrame, past: pd.Series) -> None:
        if len(past):
            shown = max(5 * len(rows), 60) if n_past is None else n_past
            draw_known(ax, past[past.index < rows.index[0]].tail(shown), "history")
        _draw_forecast(ax, rows)

    return draw_each_series(forecast, history, target_col, ax, draw)


def plot_backtest(
    backtest: Any, history: Any = None, *, target_col: Any = "y", ax: Any = None
) -> Any:
    """Draw each fold's forecast over what really happened, with a dotted line at its cutoff.

    Parameters
    ----------
    backtest : DataFrame
        From `Forecaster.backtest`.
    history, target_col, ax
        As in `plot_forecast`. With `history`, the values before the first fold show too.

    Returns
    -------
    As `plot_forecast` does

    Examples
    --------
    >>> from skly import Forecaster
    >>> from skly.plotting import plot_backtest
    >>> folds = Forecaster(horizon=4).backtest([3.0, 5.0, 4.0, 6.0] * 8, n_origins=2)
    >>> plot_backtest(folds).lines[0].get_label()
    'actual'
    """

    def draw(ax: Axes, rows: pd.DataFrame, past: pd.Series) -> None:
        if "cutoff" not in rows:
            raise ValueError("The table has no column 'cutoff'. Pass what backtest returned.")
        actual = rows["actual"].groupby(level=0).first()
        if len(past):
            before = (past.index < actual.index[0]).sum()
            actual = past.iloc[max(before - len(actual) // 2 - 1, 0) :]
        draw_known(ax, actual, "actual")
        for cutoff, fold in rows.groupby(_drawable(pd.Index(rows["cutoff"]))):
            _draw_forecast(ax, fold)
            ax.axvline(cutoff, color="0.6", linewidth=0.8, linestyle=":")

    return draw_each_series(backtest, history, target_col, ax, draw)


def draw_each_series(
    result: Any,
    history: Any,
    target_col: Any,
    ax: Any,
    draw: Callable[[Axes, pd.DataFrame, pd.Series], None],
) -> Any:
    table = as_pandas(result, Columns(None, None, None), "The forecast").frame
    if "forecast" not in table or table.empty:
        raise ValueError("The table has no forecasts. Pass what predict or backtest returned.")
    keys = list(table.columns[: table.columns.isin(["cutoff", "baseline", "forecast"]).argmax()])
    table = table.set_index(keys[-1]) if keys else table
    table = table.set_axis(_drawable(table.index))
    is_panel = len(keys) > 1
    columns = Columns(keys[0] if is_panel else "unique_id", table.index.name or "ds", target_col)
    known = None if history is None else parse_table(history, columns).rows
    if is_panel:
        names = table[columns.id].unique()
        left_out = names[_MOST_SERIES:]
        what = "series is not drawn|series are not drawn"
        notify(len(left_out), what, map(quoted, left_out), f"A picture holds {_MOST_SERIES}.")
        parts = {name: table[table[columns.id] == name] for name in names[:_MOST_SERIES]}
    else:
        parts = {"" if known is None else known.ids[0]: table}
    axes = make_axes(ax, len(parts))
    for each, (name, rows) in zip(axes, parts.items(), strict=True):
        past = pd.Series(dtype=float)
        if known is not None and name in known.ids:
            one = known.take(known.ids.get_indexer([name]))
            past = pd.Series(one.values, _drawable(one.axis.index(one.ticks)))
        draw(each, rows, past)
        title = textwrap.fill(str(name), 40 if len(parts) > 1 else 90, max_lines=3)
        finish(each, title, isinstance(rows.index, pd.DatetimeIndex))
    handles, labels = axes[0].get_legend_handles_labels()
    entries = dict(zip(labels, handles, strict=True))
    style: dict[str, Any] = {"frameon": False, "fontsize": "small"}
    if ax is None:
        style |= {"loc": "outside lower center", "ncols": len(entries)}
    (axes[0].figure if ax is None else axes[0]).legend(entries.values(), entries, **style)
    return axes if is_panel else axes[0]


def _drawable(times: pd.Index) -> pd.Index:
    """Matplotlib knows neither periods nor durations, and would show a zone's times in UTC."""
    if isinstance(times, pd.PeriodIndex):
        return times.to_timestamp()
    if isinstance(times, pd.TimedeltaIndex):
        return times.total_seconds()
    if times.inferred_type == "date":
        return pd.DatetimeIndex(times)
    return times.tz_localize(None) if isinstance(times, pd.DatetimeIndex) else times


def _draw_forecast(ax: Axes, rows: pd.DataFrame) -> None:
    draw_line(ax, rows["forecast"], color=FORECAST, linewidth=1.6, label="forecast")
    levels = sorted((name[3:] for name in rows if str(name).startswith("lo_")), key=float)
    for number, level in enumerate(levels):
        low, high = rows[f"lo_{level}"], rows[f"hi_{level}"]
        style: dict[str, Any] = {"color": FORECAST, "alpha": 0.26 / (1 + number)}
        if len(rows) == 1:
            ax.vlines(rows.index, low, high, linewidth=6, label=f"{level}%", **style)
        else:
            ax.fill_between(rows.index, low, high, linewidth=0, label=f"{level}%", **style)
