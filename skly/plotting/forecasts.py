"""Pictures of a forecaster's results."""

import textwrap
import warnings
from collections.abc import Callable
from numbers import Integral
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

import skly
from skly.models import Naive
from skly.plotting.drawing import FORECAST, draw_known, draw_line, finish, make_axes

_MOST_SERIES = 12


def plot_forecast(
    forecast: Any,
    history: Any = None,
    *,
    target_col: Any = "y",
    n_past: int | None = None,
    over: Any = None,
    ax: Any = None,
) -> Any:
    """Draw a forecast with its bands, after the end of its history.

    Parameters
    ----------
    forecast : DataFrame
        From `Forecaster.predict` or `predict_total`. A panel gets one chart for each of its first
        12 series.
    history : Series, array, DataFrame or Forecaster, default=None
        The data as `Forecaster.fit` took it, or the fitted forecaster. Before totals, it is
        summed as they are.
    target_col : str, default="y"
        The column of values, if `history` is a long table.
    n_past : int, default=None
        How many rows of history to show; by default five horizons, and at least 60.
    over : int or str, default=None
        The steps or the period of each total. Only a pandas table knows that itself.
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

    over = getattr(forecast, "attrs", {}).get("over", 1) if over is None else over

    def draw(ax: Axes, rows: pd.DataFrame, past: pd.Series) -> None:
        if len(past) and len(past := _summed(past[past.index < rows.index[0]], over)):
            shown = max(5 * len(rows), 60 if over == 1 else 20) if n_past is None else n_past
            draw_known(ax, past.tail(shown), "history")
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
    table = as_pandas(result)
    if "forecast" not in table or table.empty:
        raise ValueError("The table has no forecasts. Pass what predict or backtest returned.")
    keys = list(table.columns[: table.columns.isin(["cutoff", "baseline", "forecast"]).argmax()])
    ids, table = keys[:-1], table.set_index(keys[-1]) if keys else table
    known = _known_values(history, ids, table.index.name or "ds", target_col, table.attrs)
    table = table.set_axis(_drawable(table.index))
    names = list(table[ids].drop_duplicates().itertuples(False, None)) if ids else [()]
    if (count := len(names) - _MOST_SERIES) > 0:
        message = f"{count:,} series {'is' if count == 1 else 'are'} not drawn."
        message += f" A picture holds {_MOST_SERIES}: choose them with ids=..."
        warnings.warn(message, skly.DataNotice, stacklevel=3)
        names = names[:_MOST_SERIES]
    axes = make_axes(ax, len(names))
    for each, name in zip(axes, names, strict=True):
        past, title = pd.Series(dtype=float), ", ".join(map(str, name))
        if known is not None:
            *own_ids, time, target = known.columns
            own = _rows_of(known, ids, name)
            past = own[target].groupby(_drawable(pd.Index(own[time]))).sum(min_count=1)
            if not ids:
                first, is_lone = own[own_ids].iloc[0], not own[time].duplicated().any()
                title = ", ".join(map(str, first)) if is_lone else "Total"
        draw(each, _rows_of(table, ids, name), past)
        title = textwrap.fill(title, 40 if len(names) > 1 else 90, max_lines=3)
        finish(each, title, isinstance(table.index, pd.DatetimeIndex))
    handles, labels = axes[0].get_legend_handles_labels()
    entries = dict(zip(labels, handles, strict=True))
    style: dict[str, Any] = {"frameon": False, "fontsize": "small"}
    if ax is None:
        style |= {"loc": "outside lower center", "ncols": len(entries)}
    (axes[0].figure if ax is None else axes[0]).legend(entries.values(), entries, **style)
    return axes if ids else axes[0]


def as_pandas(table: Any) -> pd.DataFrame:
    if isinstance(table, pd.DataFrame):
        return table
    frame = nw.from_native(table, eager_only=True, pass_through=True)
    return pd.DataFrame(frame.to_dict(as_series=False) if isinstance(frame, nw.DataFrame) else {})


def _known_values(
    history: Any, ids: list[Any], time_col: Any, target_col: Any, attrs: dict[Any, Any]
) -> pd.DataFrame | None:
    """The history as id columns, times and values. Totals may have kept only some of the ids."""
    if history is None:
        return None
    ids = attrs.get("id_col", ids)
    if isinstance(history, skly.Forecaster):
        history, target_col = history.history(), history.target_col
        ids = list(as_pandas(history).columns[:-2])
    id_col = ids if len(ids) > 1 else next(iter(ids), "unique_id")
    return skly.to_long(history, id_col=id_col, time_col=time_col, target_col=target_col)


def _rows_of(table: pd.DataFrame, ids: list[Any], name: tuple[Any, ...]) -> pd.DataFrame:
    for column, value in zip(ids, name, strict=True):
        table = table[table[column] == value]
    return table


def _summed(past: pd.Series, over: Any) -> pd.Series:
    """The whole blocks or periods of a history, each dated by its start."""
    if isinstance(over, Integral):
        size = int(over)
        past = past.iloc[len(past) % size :]
        return pd.Series(np.reshape(past, (-1, size)).sum(axis=1), past.index[::size])
    summing = skly.Forecaster(model=Naive(), outliers=False, freq=over, aggregate="sum")
    with warnings.catch_warnings(action="ignore", category=skly.DataNotice):
        try:
            return summing.fit(past).history().iloc[:, 0]
        except ValueError:  # it holds no whole period
            return past[:0]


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
