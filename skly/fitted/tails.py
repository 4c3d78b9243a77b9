"""Bands past 95%, which serve as alerts, from each history's own past one-step errors.

A holdout is too small to size them, and they must follow what arrives after the fit. The model's
own errors would cost a forecast from every past step. So those of a simple forecast stand in,
scaled down as far as the model's band is narrower than theirs has lately been.
"""

import numpy as np

from skly.data.arrays import Floats
from skly.data.panel import Panel
from skly.fitted.spread import at_least
from skly.models.histories import known_mean, tails
from skly.models.quantiles import GRID

_REACH, _RECENT = 2000, 100
_FEWEST_ERRORS = 40
_TOP = 10  # the largest errors, whose spacing extends the tail past them


def follow_errors(offsets: Floats, panel: Panel, probabilities: Floats, widths: Floats) -> Floats:
    """Widen the outer distances from the median. `widths` are the first step's 80% bands."""
    chances = np.minimum(probabilities, 1 - probabilities)
    outer = np.flatnonzero(chances < GRID[0] - 1e-9)
    if not len(outer) or panel.lengths.max() <= _FEWEST_ERRORS:
        return offsets
    errors = _one_step_errors(panel)
    recent, counts = _Ranked(errors[:, -_RECENT:]), (~np.isnan(errors)).sum(axis=1)
    lately = recent.beyond(0.1, 1) - recent.beyond(0.1, -1)
    scales = np.divide(widths, lately, out=np.ones(len(panel)), where=lately > widths)
    scales *= counts >= _FEWEST_ERRORS
    ranked, least = _Ranked(errors), np.zeros((len(panel), 1, len(probabilities)))
    for at in outer:
        share = min(np.log(GRID[0] / chances[at]), 1.0)  # no jump from the 95% band
        side = 1 if probabilities[at] > 0.5 else -1
        least[:, 0, at] = share * scales * ranked.beyond(chances[at], side)
    return at_least(offsets, least, probabilities)


def _one_step_errors(panel: Panel) -> Floats:
    """Of the best of the simple forecasts: the last value or the median of three, by any season."""
    longest = max(panel.seasons, default=0)
    rows = tails(panel, min(_REACH + longest, int(panel.lengths.max())) + 3)
    best = np.full((len(panel), min(_REACH, rows.shape[1])), np.nan)
    least = np.full(len(panel), np.inf)
    for period in (0, *(one for one in panel.seasons if one + 3 < rows.shape[1])):
        z = rows[:, period:] - rows[:, :-period] if period else rows
        a, b, c = z[:, :-3], z[:, 1:-2], z[:, 2:-1]
        for forecasts in c, np.fmax(np.fmin(a, b), np.fmin(np.fmax(a, b), c)):
            errors = (z[:, 3:] - forecasts)[:, -_REACH:]
            sizes = known_mean(np.abs(errors))
            suits = (sizes < 0.999 * least) & ((~np.isnan(errors)).sum(axis=1) >= _FEWEST_ERRORS)
            best[suits], least[suits] = np.nan, sizes[suits]
            best[suits, -errors.shape[1] :] = errors[suits]
    return np.asarray(best)


class _Ranked:
    def __init__(self, errors: Floats) -> None:
        self.sorted, self.counts = np.sort(errors), (~np.isnan(errors)).sum(axis=1)

    def beyond(self, chance: float, side: int) -> Floats:
        """The error that the next exceeds on one side with that chance (the conformal quantile)."""
        ranks = np.maximum((self.counts + 1) * chance, 1e-12)
        whole = np.maximum(ranks.astype(np.int64), 1)
        outer, inner = self._ranked(whole, side), self._ranked(whole + 1, side)
        slopes = (self._ranked(1, side) - self._ranked(_TOP, side)) / np.log(_TOP)
        past_all = -slopes * np.log(ranks)
        errors = outer + np.where(ranks < 1, past_all, (ranks % 1) * (inner - outer))
        return np.asarray(np.nan_to_num(errors))

    def _ranked(self, rank: np.typing.ArrayLike, side: int) -> Floats:
        inward = np.minimum(rank, self.counts) - 1
        places = self.counts - 1 - inward if side > 0 else inward
        return np.asarray(self.sorted[np.arange(len(places)), np.maximum(places, 0)])
