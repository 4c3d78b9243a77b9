"""The joint distribution of all series and steps: building it, and drawing from it."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from skly.data.arrays import Floats, Ints
from skly.data.history import History
from skly.data.ids import id_columns
from skly.data.steps.sampling import hash_ids
from skly.fitted.model import FittedModel, Point
from skly.fitted.request import Request, include_points
from skly.totals.aggregates import Sums
from skly.totals.components import LEVEL, N_COMPONENTS, ar_coefficients, shock_times
from skly.totals.dependence import Dependence
from skly.totals.hierarchy import Level, higher_levels
from skly.totals.kernel import add_paths, normal_pool
from skly.totals.marginals import KNOTS, PROBABILITIES, Marginals, quantiles_at, spread_of
from skly.totals.past import sample_of
from skly.totals.reconciliation import BAND, Direct, Means, reconcile
from skly.totals.study import Study

_CELLS_AT_ONCE = 2**15


class Times(NamedTuple):
    """A row for each series."""

    ticks: Ints
    """The times that are forecast."""
    before: Ints
    after: Ints
    """Those of the last row, and of the first step past the horizon."""


class Summary(NamedTuple):
    """All that reconciling needs of some series: those of them that end with most others."""

    series: Ints
    means: Means
    ahead: Ints
    """The column of `means` for each step of the horizon, from 1."""
    sums: list[Sums]


@dataclass(frozen=True)
class Joint:
    """Of any series. Their paths do not depend on which others it holds."""

    ids: pd.Index
    times: Times
    marginals: Marginals
    """The model's own."""
    mean: Floats
    """Reconciled."""
    dependence: Dependence
    seed: int
    point: Point
    """What `predict` gives, whose intervals take in a mean."""

    @classmethod
    def of(cls, history: History, model: FittedModel, horizon: int, n_jobs: int) -> Self:
        ids = history.rows.ids
        levels, sample = higher_levels(ids), sample_of(ids, horizon, history.options.seed)
        study = Study.of(history, sample, model, levels, sample, horizon, n_jobs)
        joint = cls.unreconciled(history, model, study.dependence, horizon, n_jobs)
        if (summary := joint.summary(history, study, levels, n_jobs)) is None:
            return joint
        return joint.moved(summary.series, reconciled(summary, study, levels, n_jobs))

    @classmethod
    def unreconciled(
        cls, history: History, model: FittedModel, dependence: Dependence, horizon: int, n_jobs: int
    ) -> Self:
        rows, timeline = history.rows, history.timeline
        ticks, mean, quantiles = model.forecast_at(
            timeline, history.covariates, rows.lasts, horizon, PROBABILITIES, "mean", n_jobs
        )
        after = timeline.future(rows.lasts, horizon + 1)[0][:, -1].copy()
        low, high = (limit[:, None] for limit in model.bounds.limits(timeline.panel))
        times = Times(ticks, rows.ticks[rows.lasts], after)
        marginals = Marginals(mean, quantiles, low, high)
        return cls(rows.ids, times, marginals, mean, dependence, history.options.seed, model.point)

    def summary(
        self, history: History, study: Study, levels: list[Level], n_jobs: int
    ) -> Summary | None:
        """`levels` group this history's series. None if none of them is to be reconciled."""
        aggregation = study.aggregation
        series = np.flatnonzero(self.times.before == aggregation.end)
        levels = [level.take(series) for level in levels if level.columns in study.trusts]
        if not levels or not len(series):
            return None
        parts, blind = list(aggregation.parts(history, series)), None
        sizes, sums = aggregation.sum(parts, levels)
        if aggregation.is_blind:
            blind = np.vstack([aggregation.forecast(part, (), n_jobs)[0] for part in parts])
        ahead = history.timeline.future(history.rows.lasts[series], self.mean.shape[1])[1]
        ahead = np.where(ahead <= aggregation.reach, ahead, 0)
        spreads = [spread_of(self.marginals.quantiles[each]) for each in self.batches(series)]
        by_time = np.full((2, len(series), 1 + aggregation.reach), np.nan)
        by_time[:, np.arange(len(series))[:, None], ahead] = self.mean[series], np.vstack(spreads)
        low, high = self.marginals.low[series], self.marginals.high[series]
        means = Means.of(by_time[0, :, 1:], by_time[1, :, 1:], blind, sizes, low, high)
        return Summary(series, means, ahead, sums)

    def moved(self, series: Ints, moves: Floats) -> Self:
        mean = self.mean.copy()
        mean[series] += moves
        return replace(self, mean=np.clip(mean, self.marginals.low, self.marginals.high))

    def batches(self, series: Ints) -> list[Ints]:
        size = _CELLS_AT_ONCE // self.mean.shape[1] + 1
        return np.split(series, range(size, len(series), size))

    def bounds(self, series: Ints, request: Request) -> Floats:
        """The intervals of single steps, which need no paths: by series, step and probability."""
        wanted = request.probabilities
        parts = (self._reconciled(each).quantiles for each in self.batches(series))
        bounds = np.concatenate([quantiles_at(part, wanted) for part in parts])
        if self.point == "mean":
            include_points(bounds, self.mean[series])
        return bounds

    def draw(self, series: Ints, places: Ints, n_paths: int) -> Floats:
        """Totals by path, where `places` numbers the total of each of the series' steps."""
        sums = np.zeros((places.max() + 1, n_paths))
        coefficients, pool = ar_coefficients(places.shape[1]), normal_pool(self.seed, n_paths)
        for batch in self.batches(np.arange(len(series))):
            these = series[batch]
            ids, marginals = self.ids[these], self._reconciled(these)
            spreads = spread_of(self.marginals.quantiles[these])
            loadings = self.dependence.loadings(self.dependence.sample.get_indexer(ids), spreads)
            # If the last values were misjudged, they were so for every step.
            doubted = marginals.has_two_readings
            loadings[doubted] = 0.0
            loadings[doubted, -1, LEVEL] = 1.0
            sources = self._sources(ids)
            clocks = shock_times(self.times.ticks[these], self.dependence.season)
            quantiles, bends = marginals.curves()
            rows = places[batch]
            add_paths(
                sums, rows, quantiles, bends, KNOTS, sources, loadings, coefficients, clocks, pool
            )
        return sums

    def _reconciled(self, series: Ints) -> Marginals:
        return self.marginals.take(series).with_mean(self.mean[series])

    def _sources(self, ids: pd.Index) -> Ints:
        """A number for each source of `Dependence.loadings`, equal for series that share it."""
        dependence = self.dependence
        hashes = np.column_stack([hash_ids(each, n) for n, each in enumerate(id_columns(ids))])
        factors = [()] * len(dependence.factors.shares)
        choices = [*factors, *dependence.levels, range(ids.nlevels)]
        keys = np.column_stack([hashes[:, list(columns)].sum(axis=1) for columns in choices])
        return np.asarray(keys + N_COMPONENTS * np.arange(len(choices)))


def reconciled(summary: Summary, study: Study, levels: list[Level], n_jobs: int) -> Floats:
    """How far the summary's means move, by series and step. `levels` group the whole panel."""
    levels = [level for level in levels if level.columns in study.trusts]
    panels = map(study.aggregation.panel, summary.sums)
    direct = [Direct.of(*study.aggregation.forecast(each, BAND, n_jobs)) for each in panels]
    groups, trusts = [level.take(summary.series) for level in levels], list(study.trusts.values())
    moves = reconcile(summary.means, groups, direct, trusts) - summary.means.values
    return np.take_along_axis(np.pad(moves, ((0, 0), (1, 0))), summary.ahead, axis=1)
