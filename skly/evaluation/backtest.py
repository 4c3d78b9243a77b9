"""Forecasts from past cutoffs, each made from the rows up to its cutoff and nothing else."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from skly._progress import stage
from skly.data.arrays import Ints, owner_of, ranges
from skly.data.history import History, read_tables
from skly.data.notices import notify, quoted
from skly.data.options import DataOptions
from skly.data.rows import Rows
from skly.data.tables.covariates import Covariates
from skly.data.tables.style import ParsedTable
from skly.data.tables.writing import forecast_columns, write_table
from skly.fitted.notices import find_held, find_outliers, notify_of_held, notify_of_outliers
from skly.fitted.request import Forecasts, Request
from skly.fitted.sequence import train
from skly.models.settings import Settings

_FITS_PER_ORIGIN = 4  # the most, where series end at different times and so have other cutoffs


@dataclass(frozen=True)
class Backtest:
    options: DataOptions
    settings: Settings
    request: Request

    def run(self, data: Any, X: Any, n_origins: int, step: int, refit: bool) -> Any:
        table, given = read_tables(data, X, self.options)
        # The whole table's calendar only checks it and places the cutoffs. Each fit finds its own.
        whole = History.of(table, given, self.options).checked()
        table, rows = table._replace(rows=whole.rows), whole.timeline.completed()
        origins = _choose_origins(rows, self.request, n_origins, step)
        fit_times = _fit_times(rows, origins, n_origins) if refit else _one_fit_time(rows, origins)
        origins = origins[rows.ticks[origins] >= fit_times[0]]
        _notify_of_few_origins(rows, origins, n_origins)

        fits = np.searchsorted(fit_times, rows.ticks[origins], side="right") - 1
        results = []
        with stage("Backtest"):
            for number, time in enumerate(fit_times):
                with stage(f"fit {number + 1} of {len(fit_times)}"):
                    results.append(
                        self._forecast(table, given, time, rows, origins[fits == number])
                    )
        folds, outliers, held = zip(*results, strict=True)
        notify_of_held(rows, np.unique(np.concatenate(held)))
        notify_of_outliers(rows, *map(np.concatenate, zip(*outliers, strict=True)))
        order = np.argsort(np.argsort(fits, kind="stable"))
        ticks, point, bounds = (np.concatenate(parts)[order] for parts in zip(*folds, strict=True))
        series, horizon = owner_of(rows.bounds, origins), self.request.horizon
        columns = {
            "cutoff": np.repeat(rows.ticks[origins], horizon),
            "actual": rows.values_at(np.repeat(series, horizon), ticks.ravel()),
            **forecast_columns(point, bounds, self.request.levels),
        }
        return write_table(table.style, rows.axis, rows.ids[series], ticks, columns)

    def _forecast(
        self, table: ParsedTable, given: Covariates | None, time: int, rows: Rows, origins: Ints
    ) -> tuple[Forecasts, tuple[Ints, Ints], Ints]:
        """Train on all that was known at `time`, and forecast from origins at or after it.

        Also returns the series and the times of the values that were set aside, and the series
        of the forecasts that were held at a bound.
        """
        past = History.of(table._replace(rows=table.rows.known_at(time)), given, self.options)
        model = train(past, self.settings)

        owner = owner_of(rows.bounds, origins)
        series, firsts, which = np.unique(owner, return_index=True, return_inverse=True)
        lengths = origins - rows.bounds[owner] + 1
        # Weekdays and rules come from the user's rows up to a series' first origin. Those added
        # for absent steps would tell of later opening days.
        evidence = table.rows.until(series, rows.ticks[origins[firsts]])
        seen = rows.take(series, np.maximum.reduceat(lengths, firsts))
        timeline = past.lay(seen, evidence)
        lasts = seen.bounds[which] + lengths - 1
        doubted, ticks = find_outliers(model, timeline, past.covariates, lasts)
        forecasts = model.forecast(timeline, past.covariates, lasts, self.request)
        held = find_held(timeline, lasts, forecasts.point, model)
        return forecasts, (series[doubted], ticks), series[held]


def _choose_origins(rows: Rows, request: Request, n_origins: int, step: int) -> Ints:
    """Count back from each series' own end, as far as two known values remain."""
    known = np.append(np.flatnonzero(~np.isnan(rows.values)), [len(rows)] * 2)
    earliest = known[np.searchsorted(known, rows.bounds[:-1]) + 1]
    latest = rows.lasts - request.horizon
    counts = np.clip((latest - earliest) // step + 1, 0, n_origins)
    if counts.max() < n_origins:
        raise ValueError(
            f"The data has room for {counts.max():,} origins, not {n_origins:,}: its longest "
            f"series has {rows.lengths.max():,} rows. Lower n_origins=..., step=... or horizon=..."
        )
    request.check_size(int(counts.sum()))
    return np.repeat(latest, counts) + step * ranges(1 - counts, counts)


def _fit_times(rows: Rows, origins: Ints, n_origins: int) -> Ints:
    """Every cutoff, or if there are too many an even choice of them, from the first."""
    cutoffs = rows.ticks[origins]
    times, most = np.unique(cutoffs), _FITS_PER_ORIGIN * max(n_origins, 5)
    if len(times) <= most:
        return times
    times = np.unique(np.sort(cutoffs)[np.arange(most) * len(cutoffs) // most])
    shared = origins[~np.isin(cutoffs, times)]
    notify(
        len(shared),
        "fold uses a model from an earlier cutoff|folds use a model from an earlier cutoff",
        rows.places(shared),
        f"The series end at so many different times that only {len(times)} cutoffs get a fit.",
    )
    return times


def _one_fit_time(rows: Rows, origins: Ints) -> Ints:
    """The earliest first cutoff that has most of the training rows behind it.

    A series that ended long ago would otherwise leave the one model next to nothing to learn from.
    """
    series, firsts = np.unique(owner_of(rows.bounds, origins), return_index=True)
    starts, times = rows.bounds[series], np.unique(rows.ticks[origins[firsts]])
    training = rows.ticks[ranges(starts, origins[firsts] - starts + 1)]
    middle = np.partition(training, len(training) // 2)[len(training) // 2]
    return times[np.flatnonzero(times >= middle)[:1]]


def _notify_of_few_origins(rows: Rows, origins: Ints, n_origins: int) -> None:
    counts = np.bincount(owner_of(rows.bounds, origins), minlength=len(rows.ids))
    short = np.flatnonzero(counts < n_origins)
    notify(
        len(short),
        f"series has fewer than {n_origins} folds|series have fewer than {n_origins} folds",
        (quoted(rows.ids[series]) for series in short),
        "They are too short or, with refit=False, end before the model is fitted.",
    )
