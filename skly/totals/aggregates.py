"""The histories of the groups of series, as a panel that the model can forecast."""

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from typing import NamedTuple, Self

import numpy as np

from skly.data.arrays import Floats
from skly.data.panel import Panel
from skly.models.histories import gather_tails, known_mean, ratio, tails
from skly.totals.hierarchy import Level

_RECENT = 60  # steps, or two seasons, that give a series' size
_NUMBERS_AT_ONCE = 2**20


def sizes_of(panel: Panel) -> Floats:
    """Each series' recent mean absolute value: its weight in its groups. It is never zero."""
    length = min(max(_RECENT, 2 * min(panel.seasons, default=1)), int(panel.lengths.max()))
    parts = panel.in_parts(_NUMBERS_AT_ONCE // length + 1)
    return np.concatenate([known_mean(np.abs(tails(part, length))) for part in parts]) + 1e-200


class Aggregates(NamedTuple):
    """Sums over series that end together, by group and step. Those of batches add up."""

    values: Floats
    present: Floats
    """The sizes of the series that have a value."""
    sizes: Floats
    covariates: Floats
    """Times the series' sizes. They reach into the future."""
    covered: Floats
    """The sizes of the series that have the covariate."""

    @classmethod
    def of(cls, panel: Panel, sizes: Floats, level: Level, length: int, reach: int) -> Self:
        """The last `length` steps."""
        size = _NUMBERS_AT_ONCE // ((length + reach) * (1 + panel.covariates.shape[1])) + 1
        batches = np.split(np.arange(len(panel)), range(size, len(panel), size))
        return cls.added(
            cls._of_batch(panel.take(each), sizes[each], level.take(each), length, reach)
            for each in batches
        )

    @classmethod
    def added(cls, parts: Iterable[Self]) -> Self:
        return reduce(lambda one, other: cls(*map(np.add, one, other)), parts)

    @classmethod
    def _of_batch(cls, panel: Panel, sizes: Floats, level: Level, length: int, reach: int) -> Self:
        values = tails(panel, length)
        covariates = np.empty((len(panel), length + reach, 0))
        if panel.covariates.shape[1]:
            longer = replace(panel, ends=panel.ends + reach)
            covariates = gather_tails(panel.covariates, longer, length + reach)
        weights = sizes[:, None, None] * ~np.isnan(covariates)
        present = sizes[:, None] * ~np.isnan(values)
        parts = np.nan_to_num(values), present, sizes, weights * np.nan_to_num(covariates), weights
        return cls(*map(level.sums, parts))

    def panel(self, like: Panel) -> Panel:
        """On the dates of the one history `like`, which is no shorter.

        Where series are missing or have not begun, the sum is scaled up by their sizes, so that it
        shows no false step. A covariate is the series' weighted mean: the share on promotion.
        """
        (count, length), stride = self.values.shape, self.covariates.shape[1]
        is_known = self.present >= 0.5 * self.present.max(axis=1, keepdims=True)
        shares = ratio(self.present, self.sizes[:, None]).round(12)
        values = np.full((count, stride), np.nan)
        values[:, :length] = np.where(is_known, ratio(self.values, shares), np.nan)
        means = np.where(self.covered > 0, ratio(self.covariates, self.covered), np.nan)
        firsts = stride * np.arange(count)
        dates = like.dates
        if dates is not None:
            dates = dates._replace(shifts=like.ends + dates.shifts - firsts - length)
        return replace(
            like,
            values=values.ravel(),
            starts=firsts + is_known.argmax(axis=1),
            ends=firsts + length,
            covariates=means.reshape(values.size, means.shape[2]),
            dates=dates,
        )
