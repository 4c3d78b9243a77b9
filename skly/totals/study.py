"""What a bounded sample of the series tells of all: their dependence, and how to reconcile them."""

from copy import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from skly.data.arrays import Floats, Ints
from skly.data.history import History
from skly.data.panel import Panel
from skly.fitted.bounds import Bounds
from skly.fitted.model import FittedModel
from skly.models import DefaultEnsemble, DynamicRegression, Pretrained
from skly.totals.aggregates import Aggregates, sizes_of
from skly.totals.dependence import Dependence
from skly.totals.hierarchy import Level
from skly.totals.marginals import spread_of
from skly.totals.past import PastForecasts, panels_of
from skly.totals.reconciliation import Means, Trust, learn_trust

_LONGEST_AGGREGATE = 4096  # steps, or four seasons
_MOST_AGGREGATE_NUMBERS = 10_000_000
_ALWAYS_AFFORDABLE = 2000  # groups to forecast; in a larger panel, half as many as it has series
_NO_QUANTILES = np.empty(0)


@dataclass(frozen=True)
class Grouping:
    """How the histories of groups are summed and forecast."""

    model: FittedModel
    end: int
    """The time of most series' last rows. Only those series are summed and reconciled."""
    like: Panel
    """One of them, which lends its dates."""
    length: int
    reach: int
    """The steps of the past, and of the future with its closed steps."""

    def sums(
        self, history: History, series: Ints, levels: list[Level]
    ) -> tuple[Floats, list[Aggregates]]:
        """The sizes of some of those series, and their sums in each of their `levels`."""
        sizes, sums, first = [], [], 0
        for panel in panels_of(history, series, self.reach):
            places, first = first + np.arange(len(panel)), first + len(panel)
            sizes.append(sizes_of(replace(panel, seasons=self.model.seasons)))
            parts = [
                Aggregates.of(panel, sizes[-1], level.take(places), self.length, self.reach)
                for level in levels
            ]
            sums = list(map(Aggregates.added, zip(sums, parts, strict=True))) if sums else parts
        return np.concatenate(sizes), sums

    def forecast(self, sums: Aggregates, n_jobs: int) -> Floats:
        """The groups' own means, by group and step."""
        panel = sums.panel(self.like)
        return self.model.predict(panel, self.reach, _NO_QUANTILES, "mean", n_jobs)[0]


@dataclass(frozen=True)
class Study:
    dependence: Dependence
    grouping: Grouping
    trusts: dict[tuple[int, ...], Trust]
    """For the id columns of each level that is reconciled with."""

    @classmethod
    def of(
        cls,
        history: History,
        series: Ints,
        model: FittedModel,
        levels: list[Level],
        places: Ints,
        horizon: int,
        n_jobs: int,
    ) -> Self:
        """The sample is `series` of this history, and `places` of the whole that `levels` group."""
        rows, n_series = history.rows, len(levels[0].groups) if levels else 1
        ends, counts = np.unique(rows.ticks[rows.lasts[series]], return_counts=True)
        end = int(ends[counts == counts.max()][-1])
        in_step = np.flatnonzero(rows.ticks[rows.lasts[series]] == end)
        groups = [level.among(places[in_step]) for level in levels]
        past = PastForecasts.of(history, series, model, horizon, n_jobs)
        dependence = Dependence.fit(
            past, rows.ids[series], in_step, groups, model.seasons, len(series) == n_series
        )
        series = series[in_step]
        grouping = _grouping(history, series, model, end, horizon)
        groups = [groups[each] for each in _affordable(levels, grouping)]
        limits = model.bounds.limits(history.timeline.panel.take(series))
        trusts = _trusts(history, series, past.take(in_step), limits, groups, grouping, n_jobs)
        return cls(
            dependence, grouping, {g.columns: t for g, t in zip(groups, trusts, strict=True)}
        )


def _grouping(
    history: History, series: Ints, model: FittedModel, end: int, horizon: int
) -> Grouping:
    reach = int(history.timeline.future(history.rows.lasts[series], horizon)[1].max())
    longest = series[[history.timeline.panel.lengths[series].argmax()]]
    like = next(panels_of(history, longest, reach))
    length = min(int(like.lengths[0]), max(_LONGEST_AGGREGATE, 4 * max(model.seasons, default=1)))
    like = replace(like, values=like.values[:0].copy(), covariates=like.covariates[:0].copy())
    # A total has other limits than its series, and those hold it in the end.
    of_sums = model.model if like.columns else _for_sums(model.model)
    return Grouping(replace(model, model=of_sums, bounds=Bounds(None)), end, like, length, reach)


def _for_sums(model: Any) -> Any:
    """Training on noisy parts teaches the default model to discount the trends that sums show."""
    if isinstance(model, DefaultEnsemble):
        return Pretrained()
    if isinstance(model, DynamicRegression):
        model = copy(model)
        model.model_ = _for_sums(model.model_)
    return model


def _affordable(levels: list[Level], grouping: Grouping) -> Ints:
    """The coarsest levels, as far as their forecasts cost less than those of the series."""
    numbers = (grouping.length + grouping.reach) * (1 + grouping.like.covariates.shape[1])
    most = max(_ALWAYS_AFFORDABLE, len(levels[0].groups) // 2 if levels else 0)
    from_the_top = np.cumsum([level.n_groups for level in levels[::-1]])[::-1]
    return np.flatnonzero(from_the_top <= max(min(most, _MOST_AGGREGATE_NUMBERS // numbers), 1))


def _trusts(
    history: History,
    series: Ints,
    past: PastForecasts,
    limits: tuple[Floats, Floats],
    levels: list[Level],
    grouping: Grouping,
    n_jobs: int,
) -> list[Trust]:
    if not levels or len(series) < 2:
        return [Trust()] * len(levels)
    sizes, sums = grouping.sums(history, series, levels)
    direct = [
        past.origins.forecast(each.panel(grouping.like), grouping.model, _NO_QUANTILES, n_jobs)[1]
        for each in sums
    ]
    actuals, values, spreads = (
        each.reshape(len(series), -1)
        for each in (past.actuals, past.means, spread_of(past.quantiles))
    )
    values = np.where(np.isnan(actuals), np.nan, values)
    means = Means(values, spreads, sizes, *(limit[:, None] for limit in limits))
    # Errors within a horizon are neither one draw nor independent ones.
    trials = past.origins.trials * past.origins.horizon**0.5
    return learn_trust(means, levels, [d.reshape(len(d), -1) for d in direct], actuals, trials)
