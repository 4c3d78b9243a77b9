"""Pictures of what a network has learned."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from skly.plotting.drawing import ERROR, FORECAST, KNOWN, draw_known, draw_line, finish, make_axes

_CURVES = {"loss_curve_": "Loss", "radius_curve_": "Error radius", "reward_curve_": "Mean reward"}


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
    axes = make_axes(ax, len(curves))
    for each, (name, title) in zip(axes, curves.items(), strict=True):
        curve = getattr(network, name)
        draw_line(each, pd.Series(curve, np.arange(len(curve)) + 1), color=FORECAST)
        if name == "loss_curve_" and 0 < 20 * min(curve) < max(curve):
            each.set_yscale("log")
        each.set_xlabel("epoch")
        finish(each, title, is_dated=False)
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
    chart, square = axes = make_axes(ax, 2, width_ratios=[2, 1])
    draw_known(chart, pd.Series([*past, *wanted], [*range(1 - len(past), 1), *ahead]), "wanted")
    chart.plot(ahead, predicted, ":o", color=FORECAST, markersize=3, label="predicted")
    chart.axvspan(1 - len(past), 0, color="0.94", label="past")
    chart.set_xlabel("steps from the last known value")
    chart.legend(frameon=False)
    finish(chart, "One window", is_dated=False)
    _draw_error_square(square, np.abs(predicted - wanted))
    return axes


def _draw_error_square(ax: Axes, errors: Any) -> None:
    side = errors.max()
    for error in errors:
        ax.plot([0, side - error], [0, error], "-o", color=ERROR, linewidth=1, ms=3, markevery=[1])
    ax.plot([0, side, side, 0, 0, side], [side, side, 0, 0, side, 0], color=KNOWN, lw=1, zorder=1)
    ax.set(aspect="equal", xticks=[], ylabel="absolute error")
    ax.spines[:].set_visible(False)
    ax.set_title(f"Largest error {side:.3g}", loc="left", fontsize="medium")
