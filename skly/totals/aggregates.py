"""The histories of the groups of series, and their own forecasts."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple, Self

import numpy as np

from skly.data.arrays import Floats, Ints
from skly.data.history import History
from skly.data.panel import Panel
from skly.fitted.bounds import Bounds
from skly.fitted.model import FittedModel
from skly.models import DefaultEnsemble, DynamicRegression, Pretrained
from skly.models.contract import Probabilities
from skly.models.histories import known_mean, ratio, tails
from skly.totals.hierarchy import Level
from skly.totals.past import panels_of

_LONGEST = 4096  # steps of a group's history, or four seasons
_RECENT = 60  # steps, or two seasons, that give a series' size
_NUMBERS_AT_ONCE = 2**20


class Sums(NamedTuple):
    """Over series that end together, by group and past step. Those of batches add up."""

    values: Floats
    present: Floats
    """The sizes of the series that have a value."""
    sizes: Floats

    @classmethod
    def added(cls, parts: Iterable[Self]) -> Self:
        return reduce(lambda one, other: cls(*map(np.add, one, other)), parts)


@dataclass(frozen=True)
class Aggregation:
    """How the series of a group are summed, and what forecasts the sum."""

    model: FittedModel
    is_blind: bool
    """Covariates and holidays act on single series, and a sum's forecast would mute them. It then
    leaves them out, and is compared with forecasts of the series that leave them out too."""
    regression: DynamicRegression | None
    """Whose effects are taken out of the values."""
    end: int
    """The time of most series' last rows. Only those series are summed and reconciled."""
    like: Panel
    """One of them, which lends its dates."""
    reach: int
    """The steps of the horizon, with the closed ones among them."""

    @classmethod
    def of(cls, history: History, series: Ints, model: FittedModel, horizon: int) -> Self:
        """From a sample of the series that end together."""
        rows, timeline = history.rows, history.timeline
        reach = int(timeline.future(rows.lasts[series], horizon)[1].max())
        like = next(panels_of(history, series[[timeline.panel.lengths[series].argmax()]], reach))
        inner: Any = model.model
        regression = inner if isinstance(inner, DynamicRegression) and inner.effects_ else None
        is_blind = bool(regression or like.columns or history.options.holidays)
        inner = inner.model_ if isinstance(inner, DynamicRegression) else inner
        # Training on noisy parts teaches the default model to discount the trends that sums show.
        inner = Pretrained() if is_blind or isinstance(inner, DefaultEnsemble) else inner
        # A sum has other bounds than its series, and theirs hold it in the end.
        model = replace(model, model=inner, bounds=Bounds(None))
        starts = np.maximum(
            like.starts, like.ends - max([_LONGEST, *(4 * n for n in model.seasons)])
        )
        like = replace(
            like, values=np.empty(0), starts=starts, covariates=np.empty((0, 0)), columns=()
        )
        return cls(model, is_blind, regression, int(rows.ticks[rows.lasts[series[0]]]), like, reach)

    @property
    def length(self) -> int:
        return int(self.like.lengths[0])

    def parts(self, history: History, series: Ints) -> Iterator[Panel]:
        """The histories to sum, in batches of bounded size."""
        for panel in panels_of(history, series, self.reach):
            panel = replace(panel, seasons=self.model.seasons)
            if self.regression is not None:
                panel = self.regression.without_effects(panel).from_first_values()
            panel = replace(panel, covariates=np.empty((len(panel.values), 0)), columns=())
            yield from panel.in_parts(_NUMBERS_AT_ONCE // self.length + 1)

    def sum(self, parts: list[Panel], levels: list[Level]) -> tuple[Floats, list[Sums]]:
        """Each series' size (its recent mean absolute value), and the sums of each level."""
        recent, sizes, first = max(_RECENT, 2 * min(self.model.seasons, default=1)), [], 0
        sums: list[Sums] = []
        for part in parts:
            values, places = tails(part, self.length), first + np.arange(len(part))
            sizes.append(known_mean(np.abs(values[:, -recent:])) + 1e-200)
            rows = np.nan_to_num(values), sizes[-1][:, None] * ~np.isnan(values), sizes[-1]
            more = [Sums(*map(level.take(places).sums, rows)) for level in levels]
            sums = list(map(Sums.added, zip(sums, more, strict=True))) if sums else more
            first += len(part)
        return np.concatenate(sizes), sums

    def panel(self, sums: Sums) -> Panel:
        """Where series are missing or have not begun, a sum is scaled up, to show no false step."""
        is_known = sums.present >= 0.5 * sums.present.max(axis=1, keepdims=True)
        shares = ratio(sums.present, sums.sizes[:, None]).round(12)
        values = np.where(is_known, ratio(sums.values, shares), np.nan).ravel()
        ends, dates = self.length * np.arange(1, len(shares) + 1), self.like.dates
        return replace(
            self.like,
            values=values,
            starts=ends - self.length + is_known.argmax(axis=1),
            ends=ends,
            covariates=np.empty((len(values), 0)),
            dates=dates and dates._replace(shifts=self.like.ends + dates.shifts - ends),
        )

    def forecast(self, panel: Panel, band: Probabilities, n_jobs: int) -> tuple[Floats, Floats]:
        """Means and quantiles, by history and step."""
        return self.model.predict(panel, self.reach, band, "mean", n_jobs)
