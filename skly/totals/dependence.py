"""The copula's correlations, between steps and between series, from errors at past origins.

A series' normal score is the sum of a few principal components of the panel, each with the series'
own loading, and of a rest. The rest is a mix of `components`, and the groups of each level have a
part of each in common. So no matrix of series by series is ever formed.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.optimize import lsq_linear
from sklearn.utils.extmath import randomized_svd

from skly.data.arrays import Floats, Ints
from skly.models.histories import known_mean, ratio
from skly.totals.components import N_COMPONENTS, NOISE, Spectrum, growth_of, prior_shares
from skly.totals.hierarchy import Level
from skly.totals.marginals import linearity_of, spread_of
from skly.totals.past import PastForecasts

_LARGEST_ERROR = 3.5  # standard deviations
_MOST_CLASSES, _TRIALS_PER_CLASS = 5, 20
# How many independent horizons the prior counts as for a class, and the class for a series.
_PRIOR_TRIALS, _CLASS_TRIALS = 2.0, 10.0
_MOST_FACTORS, _TRIALS_PER_FACTOR, _FACTOR_MARGIN = 8, 4, 1.3


@dataclass(frozen=True)
class Errors:
    """Standardised errors by series, origin and measured step; 0 where there is none."""

    values: Floats
    known: Floats
    """1 or 0."""
    linearity: Floats
    """For each series: see `linearity_of`."""
    trials: float
    """Independent horizons for each origin."""

    @classmethod
    def of(cls, past: PastForecasts, steps: Ints) -> Self:
        quantiles = past.quantiles[:, :, steps]
        spreads, misses = spread_of(quantiles), (past.actuals - past.means)[:, :, steps]
        is_known = (spreads > 0) & ~np.isnan(misses)
        linearity = np.where(is_known, linearity_of(quantiles), np.nan)
        values = np.where(is_known, ratio(misses, spreads) * np.sqrt(linearity), 0.0)
        linearity = np.maximum(known_mean(linearity.reshape(len(values), -1)), 0.25)
        trials = min(past.origins.trials / len(past.origins.backs), 1.0)
        clipped = np.clip(values, -_LARGEST_ERROR, _LARGEST_ERROR)
        return cls(clipped, is_known.astype(np.float64), linearity, trials).standardised()

    def standardised(self) -> Self:
        """With a mean square of 1 in each series. A bias stays in, as an error that persists."""
        squares = ratio((self.values**2).sum(axis=(1, 2)), self.known.sum(axis=(1, 2)))
        values = ratio(self.values, np.sqrt(squares).round(9)[:, None, None])
        return replace(
            self, values=values, known=self.known * values.any(axis=(1, 2), keepdims=True)
        )

    def take(self, series: Ints) -> Self:
        parts = self.values, self.known, self.linearity
        return type(self)(*(each[series] for each in parts), self.trials)

    def correlations(self, where: object, prior: Floats, prior_trials: float) -> Floats:
        """Of the steps' normal scores, in the forecasts at an index of series and origins."""
        shape = -1, self.values.shape[2]
        values, known = self.values[where].reshape(shape), self.known[where].reshape(shape)
        counts, squares = known.T @ known, values.T**2 @ known
        found = ratio(values.T @ values, np.sqrt(squares * squares.T))
        linearity = np.broadcast_to(self.linearity[:, None], self.values.shape[:2])[where]
        trials = self.trials * counts * (squares * squares.T > 0)
        found = _of_scores(found, float(linearity.mean()))
        return np.asarray((trials * found + prior_trials * prior) / (trials + prior_trials))


def _of_scores(correlations: Floats, linearity: float) -> Floats:
    """Skewed values correlate less than their normal scores: r = a p + (1 - a) p^2, solved for p."""
    root = np.sqrt(linearity**2 + 4 * (1 - linearity) * np.maximum(correlations, 0))
    return np.maximum(2 * correlations / (linearity + root), -1.0)


class Factors(NamedTuple):
    """Probabilistic principal components (Tipping and Bishop, 1999)."""

    loadings: Floats
    """By series and factor."""
    shares: Floats
    """By factor and component."""


class Dependence(NamedTuple):
    """It holds figures of a bounded sample of the series, and serves any series."""

    season: int
    growths: Floats
    class_shares: Floats
    """The components' shares where intervals widen at each of `growths`."""
    sample: pd.Index
    sample_shares: Floats
    factors: Factors
    levels: tuple[tuple[int, ...], ...]
    common: Floats
    """By level and component: the part that the series of a group have in common."""

    @classmethod
    def fit(
        cls,
        past: PastForecasts,
        sample: pd.Index,
        in_step: Ints,
        levels: list[Level],
        seasons: tuple[int, ...],
        is_whole: bool,
    ) -> Self:
        """`in_step` are the sample's series that end together, and `levels` group those."""
        horizon = past.origins.horizon
        season = min((each for each in seasons if each < horizon), default=horizon)
        spectrum = Spectrum(horizon, season)
        errors, spreads = Errors.of(past, spectrum.steps), spread_of(past.quantiles)
        factors = Factors(np.zeros((len(sample), 0)), np.zeros((0, N_COMPONENTS)))
        growth = growth_of(spreads)
        if is_whole and len(in_step) > 1:
            factors, errors = _split_factors(errors, in_step, spectrum, float(np.median(growth)))
        growths, class_shares, shares = _step_shares(errors, growth, spectrum)
        sizes = ratio(spreads.sum(axis=(1, 2)), np.count_nonzero(spreads, axis=(1, 2)))
        sizes *= np.sqrt(1 - np.vecdot(factors.loadings, factors.loadings))
        common = _common_parts(
            errors.take(in_step), sizes[in_step], shares[in_step], levels, spectrum, is_whole
        )
        columns = tuple(level.columns for level in levels)
        return cls(season, growths, class_shares, sample, shares, factors, columns, common)

    def loadings(self, places: Ints, spreads: Floats) -> Floats:
        """By series, source and component. The sources are each factor, each level and the series.

        `places` are the series' positions in the sample, or -1, and `spreads` their forecasts'.
        """
        is_sampled = (places >= 0)[:, None]
        alike = _interpolated(growth_of(spreads), self.growths, self.class_shares)
        own = self.sample_shares[places]
        shares = np.where(is_sampled & ~np.isnan(own), own, alike)
        weights = self.factors.loadings[places] * is_sampled
        rest = shares * (1 - np.vecdot(weights, weights))[:, None]
        parts = np.vstack([self.common, np.maximum(1 - self.common.sum(axis=0), 0)])
        on_factors = weights[..., None] * np.sqrt(self.factors.shares)
        return np.concatenate([on_factors, np.sqrt(rest[:, None] * parts)], axis=1)


def _interpolated(growth: Floats, growths: Floats, shares: Floats) -> Floats:
    return np.column_stack([np.interp(growth, growths, column) for column in shares.T])


def _step_shares(errors: Errors, growth: Floats, spectrum: Spectrum) -> tuple[Floats, ...]:
    """Classes of forecasts whose intervals widen alike, their shares, and those of each series."""
    is_made = errors.known.any(axis=2)
    n_series, n_trials = len(is_made), errors.trials * is_made.sum()
    if not n_trials or spectrum.horizon < 2:
        growths = np.linspace(0, 1, 5)
        shares = np.array([prior_shares(each) for each in growths])
        return growths, shares, np.full((n_series, N_COMPONENTS), np.nan)
    n_classes = int(np.clip(n_trials // _TRIALS_PER_CLASS, 1, min(n_series, _MOST_CLASSES)))
    edges = np.quantile(growth[is_made], np.arange(1, n_classes) / n_classes)
    classes = np.searchsorted(edges, growth)
    members = [is_made & (classes == each) for each in np.unique(classes[is_made])]
    growths = np.array([np.median(growth[each]) for each in members])

    def shares_of(where: object, prior: Floats, trials: float) -> Floats:
        matrix = np.tensordot(prior, spectrum.matrices, 1)
        return spectrum.shares(errors.correlations(where, matrix, trials))

    pairs = zip(members, growths, strict=True)
    shares = np.array([shares_of(each, prior_shares(at), _PRIOR_TRIALS) for each, at in pairs])
    typical = known_mean(np.where(is_made, growth, np.nan))
    alike = _interpolated(typical, growths, shares)
    own = np.array([shares_of(*each, _CLASS_TRIALS) for each in enumerate(alike)])
    own[~is_made.any(axis=1)] = np.nan
    return growths, shares, own


def _split_factors(
    errors: Errors, in_step: Ints, spectrum: Spectrum, growth: float
) -> tuple[Factors, Errors]:
    """The principal components that stand out by parallel analysis (Horn, 1965), and the rest."""
    series = in_step[errors.known[in_step].any(axis=(1, 2))]
    values = errors.values[series]
    n_trials = errors.trials * errors.values.shape[1]
    n_tried = min(_MOST_FACTORS, len(series) - 1, int(n_trials // _TRIALS_PER_FACTOR))
    count, loadings = 0, np.zeros((len(errors.values), 0))
    if n_tried > 0:
        # Series that are shifted against each other keep their own dependence, and share none.
        n_origins = values.shape[1]
        shifts = np.arange(len(series))[:, None] * max(n_origins // len(series), 1)
        apart = np.take_along_axis(
            values, (shifts + np.arange(n_origins))[..., None] % n_origins, 1
        )
        axes, variances, rests = _principal_axes(values, n_tried)
        _, by_chance, chance_rests = _principal_axes(apart, n_tried)
        floors = rests * ratio(by_chance, chance_rests)
        stands_out = (variances > _FACTOR_MARGIN * floors) & (variances > 1e-6) & (by_chance > 1e-6)
        count = int(np.flatnonzero(stands_out).max(initial=-1)) + 1
    if not count:
        return Factors(loadings, np.zeros((0, N_COMPONENTS))), errors

    axes, loadings = axes[:, :count], np.zeros((len(errors.values), count))
    squares = errors.known[series].mean(axis=(1, 2)) * errors.linearity[series]
    found = axes * np.sqrt(variances[:count] - floors[count - 1]) / np.sqrt(squares)[:, None]
    loadings[series] = found / np.maximum(np.linalg.norm(found, axis=1, keepdims=True) * 1.0001, 1)
    scores, rest = np.tensordot(axes.T, values, 1), errors.values.copy()
    rest[series] -= np.tensordot(axes, scores, 1) * errors.known[series]
    of_factors = Errors(scores, (scores != 0).astype(np.float64), np.ones(count), errors.trials)
    prior = np.tensordot(prior_shares(growth), spectrum.matrices, 1)
    shares = [
        spectrum.shares(of_factors.correlations(f, prior, _PRIOR_TRIALS)) for f in range(count)
    ]
    return Factors(loadings, np.array(shares)), replace(errors, values=rest).standardised()


def _principal_axes(values: Floats, count: int) -> tuple[Floats, Floats, Floats]:
    """The first axes, their variances, and the mean variance of all the axes after each."""
    rows = values.reshape(len(values), -1)
    axes, singular, _ = randomized_svd(rows, count, n_iter=4, random_state=0)
    left = np.maximum((rows**2).sum() - np.cumsum(singular**2), 0)
    return (
        axes,
        singular**2 / rows.shape[1],
        left / rows.shape[1] / (len(rows) - 1 - np.arange(count)),
    )


def _common_parts(
    errors: Errors,
    sizes: Floats,
    shares: Floats,
    levels: list[Level],
    spectrum: Spectrum,
    is_whole: bool,
) -> Floats:
    """Variance components, such that each level's sums vary as much as they did in the past."""
    sizes = sizes * errors.known.any(axis=(1, 2))
    if not levels or np.count_nonzero(sizes) < 2:
        return np.zeros((len(levels), N_COMPONENTS))
    sizes = sizes / sizes.max()
    shares = np.where(np.isnan(shares), np.eye(N_COMPONENTS)[NOISE], shares)
    values, known = (sizes[:, None, None] * each for each in (errors.values, errors.known))
    linearity = np.average(errors.linearity, weights=sizes)
    own = sizes**2 @ shares / (sizes @ sizes)
    roots = sizes[:, None] * np.sqrt(shares)

    def pairs(level: Level, rows: Floats) -> Floats:
        """Sums over the pairs of series in one group, beside the sum of their variances."""
        return np.asarray((level.sums(rows) ** 2).sum(axis=0) - (rows**2).sum(axis=0)) / (
            sizes @ sizes
        )

    def products(level: Level, rows: Floats) -> Floats:
        sums, rows = (each.reshape(-1, rows.shape[2]) for each in (level.sums(rows), rows))
        return np.asarray(sums.T @ sums - rows.T @ rows)

    design, targets, variances = [], [], []
    for level in levels:
        found = ratio(products(level, values), products(level, known).round(12))
        excess = pairs(level, sizes) * spectrum.of(_of_scores(found, linearity))
        alone = spectrum.of_components @ own
        weights = spectrum.weights(alone + np.maximum(excess, 0))
        overlaps = [pairs(level.crossed(other), roots) for other in levels]
        design.append(
            weights[:, None] * np.hstack([spectrum.of_components * each for each in overlaps])
        )
        targets.append(weights * excess)
        variances.append(np.array(overlaps))
    fit = lsq_linear(np.vstack(design), np.concatenate(targets), (0, 1), method="bvls")
    common = np.clip(fit.x, 0, 1).reshape(len(levels), N_COMPONENTS)
    common *= np.array([each[place] for place, each in enumerate(variances)]) > 1e-9
    if not is_whole:  # chance in the sample would be multiplied by the many series outside it
        draws = errors.trials * errors.values.shape[1] * (1 + (spectrum.horizon - 1) * own[NOISE])
        for place, (level, overlap) in enumerate(zip(levels, variances, strict=True)):
            parts = np.vecdot(overlap, common)
            if parts[place] < 2.5 * np.sqrt(2 / (draws * level.n_groups)) * (
                1 + parts.sum() - parts[place]
            ):
                common[place] = 0.0
    return np.asarray(common / np.maximum(common.sum(axis=0), 1))
