"""The tables of totals and of paths."""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skly.data.arrays import Floats, Ints, bounds_of
from skly.data.axis import Axis
from skly.data.tables.style import TableStyle
from skly.data.tables.writing import forecast_columns, write_table
from skly.fitted.request import Request, include_points
from skly.models.threads import spread_over_threads
from skly.totals.hierarchy import number_groups
from skly.totals.joint import Joint, Times
from skly.totals.periods import Layout
from skly.totals.query import TotalQuery

_SUMS_AT_ONCE = 2**21  # totals times paths


class Outlook(NamedTuple):
    """The future of some series, wherever their distribution is kept."""

    ids: pd.Index
    times: Times
    mean: Floats
    draw: Callable[[Ints, Ints, int], Floats]
    """As `Joint.draw`, for positions among these series."""
    bounds: Callable[[Ints, Request], Floats] | None = None
    """As `Joint.bounds`."""

    @classmethod
    def of(cls, joint: Joint, series: Ints) -> "Outlook":
        return cls(
            joint.ids[series],
            Times(*(each[series] for each in joint.times)),
            joint.mean[series],
            lambda these, places, n_paths: joint.draw(series[these], places, n_paths),
            lambda these, request: joint.bounds(series[these], request),
        )


def total_table(
    outlook: Outlook, query: TotalQuery, n_paths: int, style: TableStyle, axis: Axis
) -> Any:
    ids, times, request = outlook.ids, outlook.times, query.request
    groups, names = number_groups(ids, query.by)
    is_by_series = len(query.by) == ids.nlevels
    layout = Layout.of(times, groups, query.over, axis, is_by_series)
    style = replace(style, is_panel=style.is_panel and bool(query.by))
    layout.notify(names if style.is_panel else None, times, axis, is_by_series)

    mean = np.bincount(layout.places.ravel(), outlook.mean.ravel()).astype(np.float64)
    bounds = np.empty((len(mean), 2 * len(request.levels)))
    if request.levels and outlook.bounds and len(mean) == layout.places.size:
        bounds[layout.places] = outlook.bounds(np.arange(len(ids)), request)
    elif request.levels:
        _fill_bounds(bounds, outlook, groups, layout, request, n_paths)
        include_points(bounds, mean)
    columns = forecast_columns(mean, bounds, request.levels)
    table = write_table(style, axis, names[layout.groups], layout.ticks[:, None], columns)
    if style.library == "pandas":  # so that a plot can sum the history alike
        over = getattr(query.over, "freqstr", query.over) or request.horizon
        table.attrs = {"over": over, "id_col": list(style.id_names)}
    return table


def _fill_bounds(
    bounds: Floats, outlook: Outlook, groups: Ints, layout: Layout, request: Request, n_paths: int
) -> None:
    """Draw the totals of a few whole groups at a time."""
    order, series_bounds = np.argsort(groups, kind="stable"), bounds_of(np.bincount(groups))
    firsts = layout.bounds
    batches = firsts[:-1] * n_paths // _SUMS_AT_ONCE
    edges = np.flatnonzero(np.diff(batches, prepend=-1, append=-1))
    ranks = request.probabilities * (n_paths - 1)
    below = ranks.astype(np.int64)

    def fill(span: tuple[int, int]) -> None:
        first, stop = span
        series = order[series_bounds[first] : series_bounds[stop]]
        sums = outlook.draw(series, layout.places[series] - firsts[first], n_paths)
        sums.sort(axis=1)  # several times as fast as the partitions of np.quantile
        lower, upper = sums[:, below], sums[:, below + 1]
        bounds[firsts[first] : firsts[stop]] = lower + (ranks - below) * (upper - lower)

    spread_over_threads(fill, list(pairwise(edges.tolist())), request.n_jobs)


def path_table(joint: Joint, series: Ints, n_paths: int, style: TableStyle, axis: Axis) -> Any:
    """Sorted by series, path and time."""
    horizon = joint.mean.shape[1]
    values = np.empty((len(series), n_paths, horizon))
    size = _SUMS_AT_ONCE // (n_paths * horizon) + 1
    for first in range(0, len(series), size):
        these = series[first : first + size]
        places = np.arange(len(these) * horizon).reshape(-1, horizon)
        values[first : first + size] = joint.draw(these, places, n_paths)[places].swapaxes(1, 2)
    paths = np.tile(np.arange(n_paths).repeat(horizon), len(series))
    ticks = np.tile(joint.times.ticks[series], n_paths)
    columns = {"path": paths, "value": values.ravel()}
    return write_table(style, axis, joint.ids[series], ticks, columns)
