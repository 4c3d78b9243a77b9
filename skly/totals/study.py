"""What a bounded sample of the series tells of all: their dependence, and how to reconcile them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from skly.data.arrays import Floats, Ints
from skly.data.history import History
from skly.data.panel import Panel
from skly.fitted.model import FittedModel
from skly.totals.aggregates import Aggregation
from skly.totals.calibration import calibrated
from skly.totals.dependence import Dependence
from skly.totals.hierarchy import Level
from skly.totals.marginals import spread_of
from skly.totals.past import PastForecasts
from skly.totals.reconciliation import BAND, Direct, Means, Trust, learn_trust

_MOST_SUMMED_VALUES = 10_000_000
_ALWAYS_AFFORDABLE = 2000  # groups to forecast; in a larger panel, half as many as it has series


@dataclass(frozen=True)
class Study:
    dependence: Dependence
    aggregation: Aggregation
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
        in_step = np.flatnonzero(rows.ticks[rows.lasts[series]] == ends[counts == counts.max()][-1])
        groups = [level.among(places[in_step]) for level in levels]
        past = PastForecasts.of(history, series, model, horizon, n_jobs)
        dependence = Dependence.fit(
            past, rows.ids[series], in_step, groups, model.seasons, len(series) == n_series
        )
        limits = model.bounds.limits(history.timeline.panel.take(series))
        dependence, series = calibrated(dependence, past, limits), series[in_step]
        aggregation = Aggregation.of(history, series, model, horizon)
        groups = [groups[each] for each in _affordable(levels, aggregation.length)]
        trusts = [Trust()] * len(groups)
        if groups and len(series) > 1:
            limits = limits[0][in_step], limits[1][in_step]
            parts = list(aggregation.parts(history, series))
            trusts = _trusts(parts, past.take(in_step), limits, groups, aggregation, n_jobs)
        columns = (level.columns for level in groups)
        return cls(dependence, aggregation, dict(zip(columns, trusts, strict=True)))


def _affordable(levels: list[Level], length: int) -> Ints:
    """The coarsest levels, as far as their forecasts cost less than those of the series."""
    most = max(_ALWAYS_AFFORDABLE, len(levels[0].groups) // 2 if levels else 0)
    from_the_top = np.cumsum([level.n_groups for level in levels[::-1]])[::-1]
    return np.flatnonzero(from_the_top <= max(min(most, _MOST_SUMMED_VALUES // length), 1))


def _trusts(
    parts: list[Panel],
    past: PastForecasts,
    limits: tuple[Floats, Floats],
    levels: list[Level],
    aggregation: Aggregation,
    n_jobs: int,
) -> list[Trust]:
    """Hold the groups' own forecasts from the past origins against those of their series."""

    def by_time(numbers: Floats) -> Floats:
        return numbers.reshape(len(numbers), -1)

    def forecast(panel: Panel) -> Direct:
        direct = Direct.of(*past.origins.forecast(panel, aggregation.model, BAND, n_jobs)[1:])
        return Direct(*map(by_time, direct))

    sizes, sums = aggregation.sum(parts, levels)
    actuals, spreads = by_time(past.actuals), by_time(spread_of(past.quantiles))
    values = np.where(np.isnan(actuals), np.nan, by_time(past.means))
    blind = np.vstack([forecast(part).means for part in parts]) if aggregation.is_blind else None
    means = Means.of(values, spreads, blind, sizes, *(limit[:, None] for limit in limits))
    direct = [forecast(aggregation.panel(each)) for each in sums]
    return learn_trust(means, levels, direct, actuals, past.origins)
