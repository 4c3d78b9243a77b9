"""Covariate effects, taken out of the values before the members see them and put back after.

The regression runs on values and terms alike freed of trend, season and autocorrelation, so
that none of those passes for an effect. Each history has its own coefficients, worked out from
its past whenever it is forecast, and shrunk to those of the whole panel.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from skly.data.arrays import Floats, ranges
from skly.data.panel import Panel
from skly.models.histories import (
    gather_tails,
    known_mean,
    packed,
    per_value,
    ratio,
    spread_sample,
    tails,
)
from skly.models.terms import Term, candidate_terms, evaluate

_LONGEST_SPAN = 4096
_FLOATS_PER_FIT = 2**22
# The squared t value below which a term is dropped: a plain one, a bend or delay, and the
# differences between series.
_PLAIN, _EXTRA, _OWN = 3.0, 7.0, 1.3


class _Design(NamedTuple):
    """Each history's last rows, freed of trend and season. The target is the last column."""

    rows: Floats
    known: Floats
    units: Floats
    """What one unit of the target stands for."""
    offsets: Floats
    """What was added before taking logarithms."""

    def products(self, carry: float) -> tuple[Floats, Floats]:
        """Cross products and counts, after removing the share that each step carries over."""
        pairs = self.known[:, 1:] * self.known[:, :-1]
        rows = pairs[..., None] * (self.rows[:, 1:] - carry * self.rows[:, :-1])
        return rows.mT @ rows, pairs.sum(axis=1)


@dataclass(frozen=True)
class Effects:
    terms: tuple[Term, ...]
    sizes: Floats
    """Each term is divided by its size."""
    multiplicative: bool
    period: int
    """The season that is removed phase by phase."""
    cycle: int
    """A longer one that is removed as smooth waves, or 0."""
    span: int
    """How many of a history's last values its coefficients come from."""
    reach: int
    """How many of them the members get."""
    carry: float
    pooled: Floats
    variances: Floats
    """Of the histories' coefficients about the pooled ones."""

    @classmethod
    def fit(cls, panel: Panel, seasons: tuple[int, ...]) -> Self | None:
        """None where no covariate shows an effect."""
        panel = packed(panel, int(panel.lengths.max()))
        if not panel.covariates.shape[1] or not (terms := candidate_terms(panel)):
            return None
        longest = int(panel.lengths.max())
        span = min(max(2 * longest, 128), _LONGEST_SPAN)
        sample = packed(spread_sample(panel, _FLOATS_PER_FIT // (span * len(terms)) + 1), span)
        columns = evaluate(terms, sample)
        sizes = np.sqrt(known_mean((columns - known_mean(columns.T)).T ** 2))
        seen = [one for one in seasons if 1.5 * one <= min(longest, span)]
        period = max([1, *(one for one in seen if 4 * one <= longest and one % seen[0] == 0)])
        cycle = max([0, *(one for one in seen if one > max(period, 11))])
        reach, zeros = max(span, 1024, 4 * max(seasons, default=1)), np.zeros(len(terms))
        forms = [False] if (panel.values < 0).mean() > 0.01 else [False, True]
        blank = cls(terms, sizes, False, period, cycle, span, reach, 0.5, zeros, zeros)
        fits = [replace(blank, multiplicative=form)._fitted(sample, columns) for form in forms]
        best, _ = min(fits, key=lambda fit: fit[1])
        used = (best.pooled != 0) | (best.variances > 0)
        if not used.any():
            return None
        terms = tuple(term for term, keep in zip(terms, used, strict=True) if keep)
        pooled, variances = best.pooled[used], best.variances[used]
        return replace(best, terms=terms, sizes=sizes[used], pooled=pooled, variances=variances)

    def remove(self, panel: Panel, horizon: int) -> tuple[Panel, Floats, Floats]:
        """The histories without the effects, and what restores a forecast: a factor, a shift."""
        panel = packed(panel, self.reach, room=horizon)
        values, stretch, shift = self._split(panel)
        future = panel.ends[:, None] + np.arange(horizon)
        return replace(panel, values=values), stretch[future, None], shift[future, None]

    def split(self, panel: Panel) -> Floats:
        """As `_split`, in the places of a panel whose histories do not overlap."""
        split = np.full((3, len(panel.values)), np.nan)
        for part in panel.in_parts(_FLOATS_PER_FIT // (self.span * len(self.terms)) + 1):
            places = ranges(part.starts, part.lengths)
            split[:, places] = self._split(packed(part, len(panel.values)))
        return split

    def _split(self, panel: Panel) -> tuple[Floats, Floats, Floats]:
        """Plain values, factors and shifts, such that a value is plain * factor + shift."""
        columns = evaluate(self.terms, panel)
        design = self._design(panel, columns)
        products, counts = design.products(self.carry)
        coefs = ratio(self._own_coefs(products, counts)[0] * design.units[:, None], self.sizes)
        # An unknown covariate counts as the history's mean, which has no effect.
        columns -= per_value(panel, known_mean(gather_tails(columns, panel, self.span)))
        effect = np.nansum(columns * per_value(panel, coefs), axis=1)
        stretch, shift = np.ones_like(effect), effect
        if self.multiplicative:
            stretch = np.exp(np.clip(effect, -5.0, 5.0))
            shift = per_value(panel, design.offsets) * (stretch - 1)
        return (panel.values - shift) / stretch, stretch, shift

    def _design(self, panel: Panel, columns: Floats) -> _Design:
        targets, offsets = tails(panel, self.span), np.zeros(len(panel))
        if self.multiplicative:
            size, lowest = known_mean(np.abs(targets)), np.fmin.reduce(targets, axis=1)
            offsets = np.where(lowest > 0.02 * size, 0.0, 0.25 * size - lowest)
            targets = np.log(np.maximum(ratio(targets + offsets[:, None], size[:, None]), 1e-9))
        terms = ratio(gather_tails(columns, panel, self.span), self.sizes)
        rows = np.concatenate([terms, targets[..., None]], axis=2)
        known = ~np.isnan(targets)
        rows[~known] = np.nan
        rows = _without_trend_and_season(rows, known, self.period, self.cycle)
        units = np.ones(len(panel))
        if not self.multiplicative:
            units = np.sqrt(ratio((np.diff(rows[..., -1]) ** 2).sum(axis=1), known.sum(axis=1)))
            rows[..., -1] = ratio(rows[..., -1], units[:, None])
        return _Design(rows, known.astype(np.float64), units, offsets)

    def _fitted(self, panel: Panel, columns: Floats) -> tuple[Self, float]:
        """The effects of this form, and minus twice their log-likelihood."""
        design, fit = self._design(panel, columns), self
        plain = np.array([term.plain for term in self.terms])
        for _ in range(3):
            products, counts = design.products(fit.carry)
            noise = fit._own_coefs(products, counts)[1]
            pooled = _pooled(products, counts, noise, np.where(plain, _PLAIN, _EXTRA))
            fit = replace(fit, pooled=pooled, variances=0.1 * pooled**2)
            if len(panel) > 1:
                fit = fit._with_variances(products, counts, plain | (pooled != 0))
            coefs, noise = fit._own_coefs(products, counts)
            residuals = design.rows[..., -1] - (design.rows[..., :-1] @ coefs[..., None])[..., 0]
            residuals /= np.sqrt(noise)[:, None]
            carry = (residuals[:, 1:] * residuals[:, :-1]).sum() / ((residuals**2).sum() + 1e-300)
            fit = replace(fit, carry=float(np.clip(carry, 0.0, 1.0)))
        log_units = np.log(np.maximum(design.units, 1e-300))
        if self.multiplicative:
            shifted = tails(panel, self.span) + design.offsets[:, None]
            log_units = known_mean(np.log(np.maximum(shifted, 1e-300)))
        moving = (counts > 2) & (products[:, -1, -1] > 1e-20)
        deviance = (counts * (np.log(noise) + 2 * log_units))[moving].sum()
        return fit, float(deviance + 4 * np.count_nonzero(fit.pooled) + 4 * self.multiplicative)

    def _own_coefs(self, products: Floats, counts: Floats) -> tuple[Floats, Floats]:
        """Each history's coefficients, and the variance of its noise."""
        coefs = np.tile(self.pooled, (len(products), 1))
        for _ in range(2):
            noise = _noise(products, counts, coefs)
            coefs = self.pooled + _posterior(products, noise, self.pooled, self.variances)[0]
        return coefs, _noise(products, counts, coefs)

    def _with_variances(self, products: Floats, counts: Floats, free: Floats) -> Self:
        """Estimate how much the histories' coefficients differ."""
        spread = ratio(products[:, -1, -1].sum(), np.einsum("nii->i", products)[:-1])
        variances, noise = free * spread, self._own_coefs(products, counts)[1]
        for _ in range(8):
            moves, shares = _posterior(products, noise, self.pooled, variances)
            noise = _noise(products, counts, self.pooled + moves)
            variances = ratio((moves**2).sum(axis=0), _OWN * shares.sum(axis=0))
        # The shares add up to the number of series in which a difference shows.
        variances *= shares.sum(axis=0) > max(0.7, 0.1 * len(products))
        return replace(self, variances=np.maximum(variances, 0.01 * self.pooled**2))


def _without_trend_and_season(rows: Floats, known: Floats, period: int, cycle: int) -> Floats:
    """Residuals of the phases' means, a line and a cycle's waves; zero where a row is unknown."""
    count, span, _ = rows.shape
    time = np.arange(span)[:, None]
    angles = 2 * np.pi * time * np.arange(1, 3 if cycle else 1) / max(cycle, 1)
    shapes = np.where(known[..., None], np.hstack([time, np.sin(angles), np.cos(angles)]), np.nan)
    shapes[known.sum(axis=1) < cycle, :, 1:] = np.nan
    rows = np.concatenate([shapes, rows], axis=2)
    rows -= known_mean(rows)[:, None]
    if period > 1:
        padded = np.pad(rows, ((0, 0), (0, -span % period), (0, 0)), constant_values=np.nan)
        means = known_mean(padded.reshape(count, -1, period, rows.shape[2]))
        means[known.sum(axis=1) < 3 * period] = 0.0
        rows -= means[:, np.arange(span) % period]
    rows[np.isnan(rows)] = 0.0
    shapes, rows = np.split(rows, [shapes.shape[2]], axis=2)
    gram = shapes.mT @ shapes + 1e-9 * np.eye(shapes.shape[2])
    return np.asarray(rows - shapes @ np.linalg.solve(gram, shapes.mT @ rows))


def _noise(products: Floats, counts: Floats, coefs: Floats) -> Floats:
    weights = np.concatenate([coefs, -np.ones((len(coefs), 1))], axis=1)
    squares = (weights[:, None, :] @ products @ weights[..., None])[:, 0, 0]
    total = products[:, -1, -1]
    noise = np.maximum(squares, 1e-10 * total) / np.maximum(counts - 1, 1)
    # A flat or very short history says nothing about effects.
    return np.where((total > 1e-20) & (counts > 3), noise, 1e30)


def _posterior(
    products: Floats, noise: Floats, means: Floats, variances: Floats
) -> tuple[Floats, Floats]:
    """How far each regression moves from the prior means, and the data's share in each move."""
    roots, scaled = np.sqrt(variances), products / noise[:, None, None]
    gram, moments = scaled[:, :-1, :-1], scaled[:, :-1, -1]
    inverse = np.linalg.inv(roots[:, None] * gram * roots + np.eye(len(roots)))
    moves = roots * (inverse @ (roots * (moments - gram @ means))[..., None])[..., 0]
    return moves, 1 - np.einsum("nii->ni", inverse)


def _pooled(products: Floats, counts: Floats, noise: Floats, hurdles: Floats) -> Floats:
    """Coefficients for all histories, from the terms that clear their hurdles.

    Terms enter one at a time while they gain enough, and may leave again once others are in.
    """
    total = (products / noise[:, None, None]).sum(axis=0)
    count, size = counts[noise < 1e30].sum(), len(hurdles)
    chosen, table = np.zeros(size, np.bool_), total.copy()
    hurdles = hurdles + np.log(size) * 0.5
    for _ in range(3 * size):
        variance = max(table[-1, -1], 1e-12 * total[-1, -1]) / max(count - chosen.sum() - 2, 1e-9)
        pivots = np.abs(np.diagonal(table)[:-1])
        distinct = chosen | (pivots > 1e-6 * np.diagonal(total)[:-1] + 1e-14 * np.trace(total))
        evidence = ratio(table[:-1, -1] ** 2 * distinct, pivots * variance)
        gains = np.where(chosen, hurdles - evidence, evidence / hurdles**0.1 - hurdles**0.9)
        if gains.max() <= 1e-6:
            break
        place = int(np.argmax(gains))
        _sweep(table, place, -1.0 if chosen[place] else 1.0)
        chosen[place] ^= True
    # What barely cleared its hurdle is probably overstated.
    return np.asarray(chosen * table[:-1, -1] * np.maximum(1 - ratio(np.ones(size), evidence), 0))


def _sweep(table: Floats, place: int, direction: float) -> None:
    """Move a term into the regression, or out of it (Goodnight, 1979)."""
    pivot, column = table[place, place], table[:, place].copy()
    table -= np.outer(column, column) / pivot
    table[place, :] = table[:, place] = direction * column / pivot
    table[place, place] = -1 / pivot
