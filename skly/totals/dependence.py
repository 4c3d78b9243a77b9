"""The copula's correlations, between steps and between series, from errors at past origins.

A series' normal score is the sum of a few principal components of the panel, each with the series'
own loading, and of a rest. The rest is a mix of `components`, and the groups of each level have a
part of each in common. So no matrix of series by series is ever formed.
"""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from skly.data.arrays import Floats, Ints
from skly.models.histories import known_mean, ratio
from skly.totals.common import common_parts
from skly.totals.components import (
    N_COMPONENTS,
    PRIOR_TRIALS,
    Spectrum,
    growth_of,
    prior_shares,
    with_lasting,
    with_surplus,
)
from skly.totals.errors import Errors
from skly.totals.factors import Factors
from skly.totals.hierarchy import Level
from skly.totals.marginals import spread_of
from skly.totals.past import PastForecasts

_MOST_CLASSES, _TRIALS_PER_CLASS = 5, 20
_CLASS_TRIALS = 10.0  # independent horizons that its class counts as, beside a series' own errors


class Dependence(NamedTuple):
    """It holds figures of a bounded sample of the series, and serves any series."""

    season: int
    growths: Floats
    class_shares: Floats
    """The components' shares where intervals widen at each of `growths`."""
    sample: pd.Index
    sample_shares: Floats
    """Those of each sampled series; NaN where it has no past errors."""
    factors: Factors
    levels: tuple[tuple[int, ...], ...]
    common: Floats
    """By level and component: the part that the series of a group have in common."""
    lasting: float = 0.0
    """The share of a series' own passing errors that is made to last, so that totals cover."""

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
        factors = Factors.none(len(sample))
        growth = growth_of(spreads)
        if is_whole:
            factors, errors = Factors.split(errors, in_step, spectrum, float(np.median(growth)))
        growths, class_shares, shares = _step_shares(errors, growth, spectrum)
        sizes = ratio(spreads.sum(axis=(1, 2)), np.count_nonzero(spreads, axis=(1, 2)))
        sizes *= np.sqrt(1 - np.vecdot(factors.loadings, factors.loadings))
        common = common_parts(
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
        variances = rest[:, None] * parts
        variances[:, -1] = with_lasting(variances[:, -1], self.lasting)
        return np.concatenate([on_factors, np.sqrt(variances)], axis=1)


def _interpolated(growth: Floats, growths: Floats, shares: Floats) -> Floats:
    return np.column_stack([np.interp(growth, growths, column) for column in shares.T])


def _step_shares(errors: Errors, growth: Floats, spectrum: Spectrum) -> tuple[Floats, ...]:
    """Classes of forecasts whose intervals widen alike, their shares, and those of each series."""
    is_made = np.asarray(errors.known.any(axis=2))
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

    def shares_of(where: Any, prior: Floats, trials: float) -> Floats:
        matrix = spectrum.matrix(prior)
        return spectrum.shares(errors.correlations(where, matrix, trials))

    pairs = zip(members, growths, strict=True)
    shares = np.array([shares_of(each, prior_shares(at), PRIOR_TRIALS) for each, at in pairs])
    typical = known_mean(np.where(is_made, growth, np.nan))
    alike = _interpolated(typical, growths, shares)
    own = np.array([shares_of(*each, _CLASS_TRIALS) for each in enumerate(alike)])
    own[~is_made.any(axis=1)] = np.nan
    # Intervals that hardly widen have no surplus but by chance. A walk's widen at a power of 0.5.
    surplus = np.array([errors.surplus(each) for each in members]) * np.clip(2 * growths, 0, 1)
    own = with_surplus(own, np.interp(typical, growths, surplus))
    return growths, with_surplus(shares, surplus), own
