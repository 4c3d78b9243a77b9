"""A picture of why a forecast is what it is."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes

from skly._text import printable
from skly.plotting.drawing import FORECAST, KNOWN, draw_line
from skly.plotting.forecasts import as_pandas, draw_each_series

_COLOURS = [colormaps["Set2"](number) for number in range(8)]


def plot_explanation(explanation: Any, *, ax: Any = None) -> Any:
    """Draw a forecast and its baseline, with each part stacked above or below the baseline.

    Parameters
    ----------
    explanation : DataFrame
        From `Forecaster.explain`. Past the seven largest, the parts are drawn as one.
    ax : Axes or sequence of Axes, default=None
        As in `plot_forecast`.

    Returns
    -------
    Axes, or for a panel an array of Axes

    Examples
    --------
    >>> from skly.plotting import plot_explanation
    >>> parts = pd.DataFrame({"baseline": [9, 9], "promo": [0, 4], "forecast": [9, 13]})
    >>> plot_explanation(parts).get_legend_handles_labels()[1]
    ['promo', 'baseline', 'forecast']
    """
    table = as_pandas(explanation)
    if not {"baseline", "forecast"} <= set(table.columns):
        raise ValueError("The table has no baseline and forecast. Pass what explain returned.")
    sizes = table.loc[:, "baseline":"forecast"].iloc[:, 1:-1].abs().mean()
    names = list(sizes.sort_values(ascending=False, kind="stable").index)
    groups = {str(name): [name] for name in names[: len(_COLOURS) - 1]}
    if others := names[len(groups) :]:
        groups[f"{len(others)} more"] = others

    def draw(ax: Axes, rows: pd.DataFrame, _: pd.Series) -> None:
        high = low = rows["baseline"].to_numpy(float)
        for (label, group), colour in zip(groups.items(), _COLOURS, strict=False):
            part = rows[group].sum(axis=1).to_numpy(float)
            start = np.where(part >= 0, high, low)
            style: dict[str, Any] = {"color": colour, "label": printable(label).replace("$", r"\$")}
            if len(rows) == 1:
                ax.vlines(rows.index, start, start + part, linewidth=12, **style)
            else:
                ax.fill_between(rows.index, start, start + part, step="mid", linewidth=0, **style)
            high, low = high + np.maximum(part, 0), low + np.minimum(part, 0)
        steps = {"drawstyle": "steps-mid"}
        draw_line(
            ax,
            rows["baseline"],
            color=KNOWN,
            linewidth=1,
            linestyle="--",
            label="baseline",
            **steps,
        )
        draw_line(ax, rows["forecast"], color=FORECAST, linewidth=1.6, label="forecast", **steps)

    return draw_each_series(table, None, "y", ax, draw)
