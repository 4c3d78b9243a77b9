"""The axes, lines and look that all pictures share."""

import math
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import MaxNLocator

from skly._text import printable

KNOWN, FORECAST, ERROR = "#3d3d3d", "#1667b1", "#c8472b"


def make_axes(given: Any, count: int, **layout: Any) -> Any:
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


def draw_line(ax: Axes, values: pd.Series, **style: Any) -> None:
    """A value with no neighbour makes no line, so it gets a dot."""
    is_alone = values.notna() & values.shift(1).isna() & values.shift(-1).isna()
    ax.plot(values.index, values, marker="o", markersize=3, markevery=list(is_alone), **style)


def draw_known(ax: Axes, values: pd.Series, label: str) -> None:
    draw_line(ax, values, color=KNOWN, linewidth=1.1, label=label)


def finish(ax: Axes, title: str, is_dated: bool) -> None:
    title = "\n".join(map(printable, title.split("\n")))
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
