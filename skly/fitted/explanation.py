"""Splitting a forecast into a baseline and a part for each covariate and for the holidays.

It only asks a model for forecasts, so it serves any. The parts are Shapley values from one order
and its reverse, which is exact where no more than two causes act together.
"""

from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from skly.data.arrays import Floats, bounds_of, ranges
from skly.data.history import History
from skly.data.holidays import NO_REGION
from skly.data.limits import MAX_RESULT_NUMBERS
from skly.data.notices import quoted
from skly.data.panel import Panel
from skly.data.tables.writing import write_table
from skly.fitted.model import FittedModel
from skly.fitted.request import Request
from skly.models.histories import gather_tails, known_mean

_HOLIDAYS = "holidays"
_RECENT = 1024  # steps, whose median is a covariate's usual value


def part_names(history: History) -> list[str]:
    """The columns of an explanation."""
    covariates = history.covariates.names if history.covariates else ()
    own = [_HOLIDAYS] * (history.options.holidays is not None)
    if clash := {"baseline", *own, "forecast"} & set(covariates):
        raise ValueError(f"explain has a column {quoted(clash.pop())} of its own. Rename X's.")
    return ["baseline", *covariates, *own, "forecast"]


def explain(history: History, model: FittedModel, X: Any, ids: Any, request: Request) -> Any:
    rows, series, names = history.rows, history.series_of(ids), part_names(history)
    origins, causes = rows.lasts[series], names[1:-1]
    if (size := len(series) * request.horizon * len(names)) > MAX_RESULT_NUMBERS:
        raise ValueError(
            f"The explanation would be {size:,} numbers, and the limit is {MAX_RESULT_NUMBERS:,}. "
            "Choose fewer series with ids=..."
        )
    history = history.planned(X, origins, request.horizon)
    timeline, horizon = history.timeline, request.horizon

    @cache
    def without(absent: tuple[str, ...]) -> Floats:
        edit = partial(_without, names=absent, has_holidays=history.options.holidays is not None)
        return model.forecast_at(
            timeline, history.covariates, origins, horizon, (), n_jobs=request.n_jobs, edit=edit
        ).point.ravel()

    columns = {"baseline": without(tuple(causes))}
    for at, name in enumerate(causes):
        forwards = without(tuple(causes[at + 1 :])) - without(tuple(causes[at:]))
        backwards = without(tuple(causes[:at])) - without(tuple(causes[: at + 1]))
        columns[name] = (forwards + backwards) / 2
    columns["forecast"] = without(())
    ticks = timeline.future(origins, horizon)[0]
    return write_table(history.style, rows.axis, rows.ids[series], ticks, columns)


def _without(panel: Panel, reach: int, names: tuple[str, ...], has_holidays: bool) -> Panel:
    """Histories that do not overlap, with nothing unusual in some of their causes."""
    if has_holidays and _HOLIDAYS in names:
        panel = _without_holidays(panel, reach)
    covariates, titles = panel.covariates.copy(), np.array([one.name for one in panel.columns])
    for name in set(names) & set(titles):
        columns = np.flatnonzero(titles == name)
        role = panel.columns[columns[0]].role
        # The past of what is known ahead stays, since the effect is measured from it.
        starts = panel.ends if role == "known" else panel.starts
        lengths = panel.ends + reach - starts
        usual = np.repeat(_usual(panel, columns), lengths, axis=0)
        covariates[ranges(starts, lengths)[:, None], columns] = (
            np.nan if role == "static" else usual
        )
    return replace(panel, covariates=covariates)


def _usual(panel: Panel, columns: Any) -> Floats:
    """Each history's commonest category, or its median."""
    rows = gather_tails(panel.covariates[:, columns], panel, min(int(panel.lengths.max()), _RECENT))
    if panel.columns[columns[0]].category is not None:
        return np.asarray(np.eye(len(columns))[known_mean(rows).argmax(axis=1)])
    middles = ((~np.isnan(rows)).sum(axis=1, keepdims=True) - 1) // 2
    return np.take_along_axis(np.sort(rows, axis=1), middles, axis=1)[:, 0]


def _without_holidays(panel: Panel, reach: int) -> Panel:
    """Give each history slots of its own, of which the future ones keep no holidays."""
    dates = panel.dates
    assert dates is not None
    slots = ranges(panel.starts + dates.shifts, panel.lengths + reach)
    bounds, regions = bounds_of(panel.lengths + reach), dates.regions[slots]
    regions[bounds[1:, None] + np.arange(-reach, 0)] = NO_REGION
    shifts = bounds[:-1] - panel.starts
    return replace(
        panel, dates=dates._replace(clock=dates.clock[slots], shifts=shifts, regions=regions)
    )
