"""The rows that terms are chosen on: prewhitened, and weighed by their latest residuals."""

import numpy as np

from skly.data.arrays import Floats, Mask
from skly.models.histories import known_mean, ratio
from skly.models.regression.design import Design
from skly.models.regression.filters import FEWEST_CYCLES, whiten
from skly.models.regression.robust import huber_weights, slips_in, spreads_of

_SMOOTHINGS = (0.003, 0.01, 0.03, 0.1, 0.25, 0.5, 1.0)
_STEPS_TO_SPARE = 300  # with more, the level may follow slowly, so that slow effects count too
_QUIETEST = 0.3  # of the median series' spread, so that no quiet series outvotes the rest
_SLIPS_SHARE = 0.2  # of a series' sum of squares
_NULL_DRAWS = 32


class Sample:
    """A design's past with its `target`. `measure` sets the weights, and may change the filter."""

    def __init__(self, design: Design, target: Floats, may_be_slow: bool) -> None:
        self.design, self.target = design, target
        self.known: Mask = ~np.isnan(target)
        most = _STEPS_TO_SPARE / max(self.known.sum(axis=1).max(), 1) if may_be_slow else 1.0
        self._smoothings = [one for one in _SMOOTHINGS if one <= max(most, _SMOOTHINGS[0])]
        self.measure(np.zeros(target.shape))

    def measure(self, effect: Floats) -> None:
        """Choose the smoothing that suits what an effect leaves, and weigh the rows by that."""
        self._counts = self.known.sum(axis=1)
        tried = {one: self.whiten(self.target - effect, one) for one in self._smoothings}
        costs = {
            one: np.log(np.abs(rows).sum(axis=1) + 1e-300).sum() for one, rows in tried.items()
        }
        self.smoothing = min(costs, key=costs.__getitem__)
        self.residuals = tried[self.smoothing]
        self.spreads = spreads_of(self.residuals, self.known)
        floor = _QUIETEST * np.median(self.spreads[self.spreads > 0]) if self.spreads.any() else 1
        self.precisions = (self.spreads > 0) / np.maximum(self.spreads, floor)
        self.root_weights = np.sqrt(huber_weights(self.residuals, self.spreads)) * self.precisions

    def whiten(self, rows: Floats, smoothing: float | None = None, direction: int = 1) -> Floats:
        """Backwards, it makes residuals on which raw columns score as prewhitened ones would."""
        rows_cut, known = (self.design.segments(one)[:, ::direction] for one in (rows, self.known))
        errors = whiten(
            rows_cut[None], known, self.design.setup.period, smoothing or self.smoothing
        )
        return errors[0, :, ::direction].reshape(rows.shape)

    @property
    def is_explained(self) -> bool:
        """Whether the residuals are mere rounding."""
        return not self.spreads.max() > 1e-9 * np.abs(self.target[self.known]).max(initial=0)

    @property
    def freedom(self) -> int:
        """The rows, less the seasonal means and the level of each segment."""
        counts, period = self.design.segments(self.known).sum(axis=1), self.design.setup.period
        means = np.where(counts >= FEWEST_CYCLES * period, period, 1)
        return int(np.maximum(counts - means - 1, 0).sum())

    @property
    def deviance(self) -> float:
        """Minus twice the log-likelihood, in the values' own units."""
        scale, counts = self.design.scale, self.known.sum(axis=1, keepdims=True)
        logs = np.log(np.maximum(self.spreads * scale.units, 1e-300))
        if scale.offsets is not None:
            logs += known_mean(np.where(self.known, self.target, np.nan))[:, None]
        return float(2 * (logs * counts)[self.spreads > 0].sum())

    def slips(self) -> Mask:
        """The grossest residuals, unless they are just the tail of many large ones."""
        slips, squares = slips_in(self.residuals, self.spreads), self.residuals**2
        shares = ratio((squares * slips).sum(axis=1), squares.sum(axis=1))
        return np.asarray(slips & (shares > _SLIPS_SHARE)[:, None])

    def variances_by_step(self, rows: Floats) -> Floats:
        """What each step adds to the variance of some rows about their histories' means."""
        rows = np.where(self.known, rows, 0.0)
        means = ratio(rows.sum(axis=1), self._counts)[:, None]
        rows -= means * self.known
        return np.asarray(np.einsum("ij,ij->j", rows, rows) / self._counts.sum())

    def null_scores(self, columns: Floats, residuals: Floats) -> Floats:
        """Flat columns' products with the residuals, rotated in time and scaled to variance 1.

        All series turn by the same steps. So the draws keep their correlations along time and
        across series, and owe nothing to any column.
        """
        known, period = self.known, self.design.setup.period
        first = int(known.any(axis=0).argmax())
        rows = residuals.reshape(known.shape)[:, first:]
        stride = period if rows.shape[1] > 1.5 * _NULL_DRAWS * period else 1
        turns = np.unique(np.linspace(0.05, 0.95, _NULL_DRAWS) * rows.shape[1] // stride)
        draws = np.zeros((len(turns), *known.shape))
        for draw, turn in zip(draws, turns, strict=True):
            draw[:, first:] = np.roll(rows, stride * int(turn), axis=1)
            draw *= known
        draws = draws.reshape(len(turns), -1)
        return ratio(columns @ draws.T, np.sqrt(np.vecdot(draws, draws) / known.sum()))
