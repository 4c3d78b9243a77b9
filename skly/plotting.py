"""Pictures of forecasts, backtests and training. They need the extra ``plot``."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from skly._extras import needs_extra
from skly.forecasting.notices import notify, quoted
from skly.forecasting.tables.layout import Columns
from skly.forecasting.tables.reading import as_source, read_table

with needs_extra("plot", "Plotting"):
    import matplotlib.pyplot as plt
    from matplotlib.axes import Axes
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
    from matplotlib.ticker import MaxNLocator

__all__ = ["plot_backtest", "plot_forecast", "plot_learning", "plot_training"]

_KNOWN, _FORECAST, _ERROR = "#3d3d3d", "#1667b1", "#c8472b"
_MOST_SERIES = 12
_CURVES = {"loss_curve_": "Loss", "radius_curve_": "Error radius", "reward_curve_": "Mean reward"}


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
            _draw_known(ax, past[past.index < rows.index[0]].tail(shown), "history")
        _draw_forecast(ax, rows)

    return _draw_each_series(forecast, history, target_col, ax, draw)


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
    Axes, or for a panel an array of Axes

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
        _draw_known(ax, actual, "actual")
        for cutoff, fold in rows.groupby(_drawable(pd.Index(rows["cutoff"]))):
            _draw_forecast(ax, fold)
            ax.axvline(cutoff, color="0.6", linewidth=0.8, linestyle=":")

    return _draw_each_series(backtest, history, target_col, ax, draw)


def plot_training(regressor: Any, *, ax: Any = None) -> Any:
    """Draw a network's loss by epoch, and its error radius or its reward if it has one.

    Parameters
    ----------
    regressor : fitted regressor of skly, or a pipeline or search that ends in one
    ax : Axes or sequence of Axes, default=None
        Where to draw, one for each curve; by default a new figure.

    Returns
    -------
    array of Axes

    Examples
    --------
    >>> import numpy as np
    >>> from skly import LagWindow, LyapunovMLPRegressor
    >>> from skly.plotting import plot_training
    >>> X, y = LagWindow(n_lags=5).make_pairs(np.sin(np.arange(60) ** 1.2))
    >>> [ax.get_title("left") for ax in plot_training(LyapunovMLPRegressor().fit(X, y))]
    ['Loss', 'Error radius']
    """
    network = getattr(regressor, "best_estimator_", regressor)
    network = network[-1] if hasattr(network, "steps") else network
    curves = {name: title for name, title in _CURVES.items() if hasattr(network, name)}
    if not curves:
        raise ValueError(f"{type(network).__name__} has no loss_curve_. Pass a fitted network.")
    axes = _axes(ax, len(curves))
    for each, (name, title) in zip(axes, curves.items(), strict=True):
        curve = getattr(network, name)
        _draw_line(each, pd.Series(curve, np.arange(len(curve)) + 1), color=_FORECAST)
        if name == "loss_curve_" and 0 < 20 * min(curve) < max(curve):
            each.set_yscale("log")
        each.set_xlabel("epoch")
        _finish(each, title, is_dated=False)
    return axes


def plot_learning(regressor: Any, X: Any, y: Any, *, window: int = -1, ax: Any = None) -> Any:
    """Draw the display of Cristea and Okamoto: one window, and the square of its errors.

    The square's side is the largest error. Each output has a ray from the lower left corner to
    the falling diagonal, which it meets at the height of its own error.

    Parameters
    ----------
    regressor : fitted regressor
    X, y
        Pairs from `LagWindow.make_pairs`.
    window : int, default=-1
        The position of the pair to show.
    ax : two Axes, default=None
        Where to draw; by default a new figure.

    Returns
    -------
    array of two Axes

    Examples
    --------
    >>> import numpy as np
    >>> from skly import LagWindow, LyapunovMLPRegressor
    >>> from skly.plotting import plot_learning
    >>> X, Y = LagWindow(n_lags=10, horizon=10).make_pairs(np.sin(np.arange(60) ** 1.2))
    >>> chart, square = plot_learning(LyapunovMLPRegressor().fit(X, Y), X, Y)
    """
    row = X.iloc[[window]] if isinstance(X, pd.DataFrame) else np.asarray(X)[[window]]
    lags = row.filter(regex=r"^lag_\d+$") if isinstance(row, pd.DataFrame) else row
    past, wanted = np.ravel(lags), np.ravel(np.asarray(y)[window])
    predicted, ahead = np.ravel(regressor.predict(row)), np.arange(len(wanted)) + 1
    chart, square = axes = _axes(ax, 2, width_ratios=[2, 1])
    _draw_known(chart, pd.Series([*past, *wanted], [*range(1 - len(past), 1), *ahead]), "wanted")
    chart.plot(ahead, predicted, ":o", color=_FORECAST, markersize=3, label="predicted")
    chart.axvspan(1 - len(past), 0, color="0.94", label="past")
    chart.set_xlabel("steps from the last known value")
    chart.legend(frameon=False)
    _finish(chart, "One window", is_dated=False)
    _draw_error_square(square, np.abs(predicted - wanted))
    return axes


def _draw_error_square(ax: Axes, errors: Any) -> None:
    side = errors.max()
    for error in errors:
        ax.plot([0, side - error], [0, error], "-o", color=_ERROR, linewidth=1, ms=3, markevery=[1])
    ax.plot([0, side, side, 0, 0, side], [side, side, 0, 0, side, 0], color=_KNOWN, lw=1, zorder=1)
    ax.set(aspect="equal", xticks=[], ylabel="absolute error")
    ax.spines[:].set_visible(False)
    ax.set_title(f"Largest error {side:.3g}", loc="left", fontsize="medium")


def _draw_each_series(
    result: Any,
    history: Any,
    target_col: Any,
    ax: Any,
    draw: Callable[[Axes, pd.DataFrame, pd.Series], None],
) -> Any:
    table = as_source(result, Columns(None, None, None), "The forecast").frame
    if "forecast" not in table or table.empty:
        raise ValueError("The table has no forecasts. Pass what predict or backtest returned.")
    keys = list(table.columns[: table.columns.isin(["cutoff", "forecast"]).argmax()])
    table = table.set_index(keys[-1]) if keys else table
    table = table.set_axis(_drawable(table.index))
    is_panel = len(keys) > 1
    columns = Columns(keys[0] if is_panel else "unique_id", table.index.name or "ds", target_col)
    known = None if history is None else read_table(history, columns).rows
    if is_panel:
        names = table[columns.id].unique()
        left_out = names[_MOST_SERIES:]
        what = "series is not drawn|series are not drawn"
        notify(len(left_out), what, map(quoted, left_out), f"A picture holds {_MOST_SERIES}.")
        parts = {name: table[table[columns.id] == name] for name in names[:_MOST_SERIES]}
    else:
        parts = {"" if known is None else known.ids[0]: table}
    axes = _axes(ax, len(parts))
    for each, (name, rows) in zip(axes, parts.items(), strict=True):
        past = pd.Series(dtype=float)
        if known is not None and name in known.ids:
            one = known.take(known.ids.get_indexer([name]))
            past = pd.Series(one.values, _drawable(one.axis.index(one.ticks)))
        draw(each, rows, past)
        _finish(each, str(name), isinstance(rows.index, pd.DatetimeIndex))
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


def _axes(given: Any, count: int, **layout: Any) -> Any:
    if given is not None:
        if np.size(given) < count:
            raise ValueError(f"ax holds {np.size(given)} Axes, but {count} are needed.")
        return np.ravel(given)[:count]
    n_columns = min(count, 2 if count <= 4 else 3)
    n_rows = math.ceil(count / n_columns)
    size = (max(8, 3.6 * n_columns), max(3.4, 2.3 * n_rows))
    axes = plt.subplots(
        n_rows, n_columns, figsize=size, layout="constrained", squeeze=False, **layout
    )[1].ravel()
    for spare in axes[count:]:
        spare.remove()
    return axes[:count]


def _draw_line(ax: Axes, values: pd.Series, **style: Any) -> None:
    """A value with no neighbour makes no line, so it gets a dot."""
    is_alone = values.notna() & values.shift(1).isna() & values.shift(-1).isna()
    ax.plot(values.index, values, marker="o", markersize=3, markevery=list(is_alone), **style)


def _draw_known(ax: Axes, values: pd.Series, label: str) -> None:
    _draw_line(ax, values, color=_KNOWN, linewidth=1.1, label=label)


def _draw_forecast(ax: Axes, rows: pd.DataFrame) -> None:
    _draw_line(ax, rows["forecast"], color=_FORECAST, linewidth=1.6, label="forecast")
    levels = sorted((name[3:] for name in rows if str(name).startswith("lo_")), key=float)
    for number, level in enumerate(levels):
        low, high = rows[f"lo_{level}"], rows[f"hi_{level}"]
        style: dict[str, Any] = {"color": _FORECAST, "alpha": 0.26 / (1 + number)}
        if len(rows) == 1:
            ax.vlines(rows.index, low, high, linewidth=6, label=f"{level}%", **style)
        else:
            ax.fill_between(rows.index, low, high, linewidth=0, label=f"{level}%", **style)


def _finish(ax: Axes, title: str, is_dated: bool) -> None:
    ax.set_title(title, loc="left", fontsize="medium", parse_math=False, usetex=False)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis="y", color="0.9")
    ax.set_axisbelow(True)
    if is_dated:
        locator = AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    else:
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
