"""Cheap scores for thousands of candidate terms, so that only the promising ones are fitted.

A score is the squared product of a candidate with the residuals, over its own sum of squares.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from skly.data.arrays import Floats
from skly.models.regression.sample import Sample
from skly.models.regression.terms import MOST_LEAD, Factor, Reading, Term, product

Singles = NDArray[np.float32]

_MOST_LAG = 28
_HALF_LIVES = (1, 3, 9, 27)
_WINDOWS = ((1, 3), (1, 7), (-3, 3), (-5, 5), (-7, 7))  # lags and widths
_KNOTS = (0.03, 0.12, 0.3, 0.5, 0.7, 0.88, 0.97)
_MOST_SHAPED = 16  # columns
_MOST_FACTORS = 3
_LEAST_BEND = 0.1  # standard deviations
_FEWEST_BENT = 8  # independent rows beyond a knot


class Screen:
    """Candidates from some covariate columns, which are all known ahead or all only measured."""

    def __init__(self, sample: Sample, columns: Sequence[int], is_past: bool) -> None:
        self.sample, self.columns, self.is_past = sample, columns, is_past
        self.design, self.known = design, known = sample.design, sample.known
        length = int(known.sum(axis=1).max())
        seasons = {design.setup.period, design.setup.short_period}
        lags = {*range(1, min(_MOST_LAG, length // 10) + 1), *seasons, 1}
        self.lags = sorted(
            lags if is_past else lags | {0, *range(-min(MOST_LEAD, length // 20), 0)}
        )
        self.half_lives = [one for one in _HALF_LIVES if 20 * one <= length]
        self.windows = [pair for pair in _WINDOWS if {pair[0], sum(pair) - 1} <= set(self.lags)]
        self._shapes: tuple[list[Reading], Singles] | None = None

    @property
    def n_shapes(self) -> int:
        return len(self.columns) * len(self.lags) + len(self._shapes[0] if self._shapes else ())

    def readings(self, residuals: Floats) -> tuple[list[int], list[Reading]]:
        """The columns and the readings of them, both from the most promising down."""
        shifted = np.zeros((len(self.lags), *residuals.shape), np.float32)
        for rows, lag in zip(shifted, self.lags, strict=True):
            kept = max(residuals.shape[1] - abs(lag), 0)
            rows[:, max(-lag, 0) :][:, :kept] = residuals[:, max(lag, 0) :][:, :kept]
        by_lag = (self._plain @ shifted.reshape(len(self.lags), -1).T) ** 2
        ranked = [self.columns[at] for at in np.argsort(-by_lag.max(axis=1), kind="stable")]
        self._shapes = self._shapes or self._build_shapes(ranked[:_MOST_SHAPED])
        shapes, matrix = self._shapes
        scores = np.append(by_lag, (matrix @ residuals.ravel().astype(np.float32)) ** 2)
        best = []
        for at in np.argsort(-scores, kind="stable")[:256].tolist():
            column, lag = divmod(at, len(self.lags))
            is_lag = at < by_lag.size
            best.append(
                Reading(self.columns[column], self.lags[lag])
                if is_lag
                else shapes[at - by_lag.size]
            )
        return ranked, best

    def products(
        self, residuals: Floats, parents: list[Term], partners: list[Factor]
    ) -> list[Term]:
        """From the most promising down."""
        parents = [term for term in parents if len(term) < _MOST_FACTORS]
        if not parents or not partners:
            return []
        left = self._unit_rows([self.design.term(term) for term in parents])
        right = self._unit_rows([self.design.factor(factor) for factor in partners])
        sums = (left * residuals.ravel().astype(np.float32)) @ right.T
        scores = sums**2 / (left**2 @ (right**2).T + 1e-30)
        best = np.argsort(-scores, axis=None, kind="stable")[:256]
        pairs = zip(*np.unravel_index(best, scores.shape), strict=True)
        return [product(parents[i], partners[j]) for i, j in pairs if partners[j] not in parents[i]]

    @cached_property
    def _plain(self) -> Singles:
        columns = [self.design.evaluate(Reading(column)) for column in self.columns]
        gains = np.array([self._gain(values) for values in columns], np.float32)
        return self._unit_rows(columns) * gains[:, None]

    def _build_shapes(self, columns: list[int]) -> tuple[list[Reading], Singles]:
        """Windows, decays and hinges, each scaled as its prewhitened form would be."""
        shapes, blocks = [], [np.empty((0, self.known.size), np.float32)]
        for column in columns:
            plain = Reading(column, int(self.is_past))
            decays = [plain._replace(half_life=one) for one in self.half_lives]
            windows = [Reading(column, lag, width) for lag, width in self.windows]
            for reading in [plain, *decays, *windows]:
                values = self.design.evaluate(reading)
                readings, rows = [reading], [values.astype(np.float32)]
                if reading not in windows and not self.design.setup.columns.is_flag[column]:
                    seen = values[self.known]
                    knots = np.quantile(seen[:: len(seen) // 5000 + 1], _KNOTS).tolist()
                    for share, knot in zip(_KNOTS, knots, strict=True):
                        side = 1 if share >= 0.5 else -1
                        # Ties can leave next to nothing beyond a knot, at an enormous slope.
                        n_bent = np.count_nonzero(side * (seen - knot) > _LEAST_BEND)
                        if n_bent >= _FEWEST_BENT * max(reading.half_life, 1):
                            readings.append(reading._replace(knot=knot, side=side))
                            rows.append(np.maximum(side * (rows[0] - knot), 0))
                shapes += readings
                blocks.append(self._unit_rows(rows) * np.float32(self._gain(values)))
        return shapes, np.concatenate(blocks)

    def _gain(self, values: Floats) -> float:
        """How much shorter prewhitening makes a column; zero if next to nothing is left."""
        before = values[self.known].var() * self.known.sum()
        after = (self.sample.whiten(values) ** 2).sum()
        return float(np.sqrt(before / after)) if after > 1e-8 * before else 0.0

    def _unit_rows(self, columns: Sequence[Floats | Singles]) -> Singles:
        """Flattened, centred and of length 1 over the known steps, and zero elsewhere."""
        rows = np.array(columns, np.float32).reshape(len(columns), self.known.size)
        known = self.known.ravel().astype(np.float32)
        rows -= (rows @ known)[:, None] / known.sum()
        rows *= known
        rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None] + np.float32(1e-6)
        return rows
