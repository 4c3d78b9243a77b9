"""Splitting a forecast into a baseline and a part for each covariate and for the holidays.

It only asks a model for forecasts, so it serves any. The parts are Shapley values from one order
and its reverse, which is exact where no more than two causes act together.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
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
    ticks, forecasts, parts = model.forecast_with(
        partial(_parts, model, causes, history.options.holidays is not None, request.n_jobs),
        history.timeline,
        history.covariates,
        origins,
        request.horizon,
    )
    columns = {name: parts[..., at].ravel() for at, name in enumerate(names[:-1])}
    columns["forecast"] = forecasts.ravel()
    return write_table(history.style, rows.axis, rows.ids[series], ticks, columns)


def _parts(
    model: FittedModel, causes: list[str], has_holidays: bool, n_jobs: int, panel: Panel, reach: int
) -> tuple[Floats, Floats]:
    """The forecasts; and by history and step, the baseline and each cause's part."""

    def forecast(histories: Panel) -> Floats:
        return model.predict(histories, reach, (), n_jobs=n_jobs)[0]

    def peeled(order: list[str]) -> Iterator[Floats]:
        """The forecast after each of these causes is taken away, on top of those before it."""
        rest = replace(panel, covariates=panel.covariates.copy())
        for name in order:
            if has_holidays and name == _HOLIDAYS:
                rest = _without_holidays(rest, reach)
            else:
                _make_usual(rest, reach, name)
            yield forecast(rest)

    whole = forecast(panel)
    forwards = [whole, *peeled(causes)]
    backwards = [forwards[-1], *reversed([*peeled(causes[:0:-1])]), whole]
    parts = [
        (forwards[at] - forwards[at + 1] + (backwards[at + 1] - backwards[at])) / 2
        for at in range(len(causes))
    ]
    return whole, np.stack([forwards[-1], *parts], axis=-1)


def _make_usual(panel: Panel, reach: int, name: str) -> None:
    """Leave nothing unusual in one covariate of histories that do not overlap."""
    columns = np.flatnonzero([one.name == name for one in panel.columns])
    if len(columns):
        role = panel.columns[columns[0]].role
        # The past of what is known ahead stays, since the effect is measured from it.
        starts = panel.ends if role == "known" else panel.starts
        lengths = panel.ends + reach - starts
        usual = np.nan if role == "static" else np.repeat(_usual(panel, columns), lengths, axis=0)
        panel.covariates[ranges(starts, lengths)[:, None], columns] = usual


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
