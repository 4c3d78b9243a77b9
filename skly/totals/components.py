"""How errors depend on each other from step to step: a mix of simple Gaussian processes.

Each component has variance 1 at every step, so any shares that add up to 1 make a correlation
matrix, and a path costs the same for each step however long the horizon is.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.fft import dct
from scipy.optimize import nnls

from skly.data.arrays import Floats, Ints
from skly.models.histories import ratio

NOISE, SEASONAL, WALK, LEVEL = range(4)
_AR_COEFFICIENTS = (0.0, 0.0, np.nan, 1.0, -0.5, 0.5, 0.85, 0.97)
"""White noise, an error for each phase of the season, a random walk, one error for the whole
horizon, and four AR(1) processes."""
N_COMPONENTS = len(_AR_COEFFICIENTS)
_MEMORIES = np.nan_to_num(_AR_COEFFICIENTS, nan=1.0)

PRIOR_TRIALS = 2.0
"""How many independent horizons `prior_shares` counts as."""

_MOST_STEPS = 128  # whose correlations are measured
_LEAST_VARIANCE = 0.01


def ar_coefficients(horizon: int) -> Floats:
    """By step and component: the correlation with the step before."""
    coefficients = np.tile(_AR_COEFFICIENTS, (horizon, 1))
    coefficients[:, WALK] = np.sqrt(np.arange(horizon) / np.arange(1, horizon + 1))
    coefficients[0] = 0.0
    return coefficients


def shock_times(ticks: Ints, season: int) -> Ints:
    """By series, step and component: series share the shocks of one time, wherever it lies."""
    times = np.repeat(ticks[..., None], N_COMPONENTS, axis=2)
    times[..., SEASONAL] = ticks[:, np.arange(ticks.shape[1]) % season]
    times[..., LEVEL] = 0
    return times


def growth_of(spreads: Floats) -> Floats:
    """The power of the step that spreads grow with, along the last axis: 0.5 for a random walk."""
    is_known = spreads > 0
    steps = np.log1p(np.arange(spreads.shape[-1])) * is_known
    steps -= ratio(steps.sum(axis=-1), is_known.sum(axis=-1))[..., None] * is_known
    logs = np.log(np.where(is_known, spreads, 1.0))
    return ratio(np.vecdot(steps, logs), np.vecdot(steps, steps).round(9))


def prior_shares(growth: float) -> Floats:
    """Errors that add up widen the intervals. So do those of a level, but only at the start."""
    shares, growths = np.zeros(N_COMPONENTS), (0.0, 0.25, 0.5, 1.0)
    shares[WALK] = np.interp(growth, growths, (0.0, 0.65, 1.0, 0.6))
    shares[LEVEL] = np.interp(growth, growths, (0.1, 0.1, 0.0, 0.4))
    shares[NOISE] = 1 - shares.sum()
    return shares


def with_surplus(shares: Floats, surplus: Floats) -> Floats:
    """Where intervals widen faster than errors grew, they allow for a drift that the past lacked.

    That surplus is one error for the whole horizon. It must not make the paths rougher.
    """
    return _moved_to_level(shares, surplus[:, None] * (_MEMORIES > 0))


def with_lasting(shares: Floats, lasting: float) -> Floats:
    """That share of the errors that pass within a few steps becomes one for the whole horizon."""
    return _moved_to_level(shares, np.where(_MEMORIES < 0.9, lasting, 0.0))


def _moved_to_level(shares: Floats, parts: Floats) -> Floats:
    moved = shares * parts
    shares = shares - moved
    shares[:, LEVEL] += moved.sum(axis=1)
    return shares


@dataclass(frozen=True)
class Spectrum:
    """Sums up a correlation matrix of steps by the variances that totals and paths depend on.

    They are those of the total, of each octave of the cosine transform, of the season's phases
    and of the change over the first and the last steps.
    """

    horizon: int
    season: int

    @cached_property
    def steps(self) -> Ints:
        """The steps that are measured: all the first ones, then evenly spread ones."""
        near = np.arange(min(self.horizon, _MOST_STEPS // 2))
        far = np.linspace(near[-1], self.horizon - 1, _MOST_STEPS // 2 + 1)
        return np.union1d(near, far.round().astype(np.int64))

    @cached_property
    def matrices(self) -> Floats:
        """The correlation matrix of each component."""
        counts = self.steps + 1
        lags = np.abs(counts[:, None] - counts)
        matrices = np.array(_AR_COEFFICIENTS)[:, None, None] ** lags
        matrices[SEASONAL] = lags % self.season == 0
        matrices[WALK] = np.sqrt(
            np.minimum.outer(counts, counts) / np.maximum.outer(counts, counts)
        )
        return np.asarray(matrices)

    @cached_property
    def _bands(self) -> Floats:
        size = len(self.steps)
        cosines = dct(np.eye(size), axis=0, norm="ortho")
        bands = np.split(cosines, 2 ** np.arange((size - 1).bit_length()))
        bands += np.array_split(np.diff(np.eye(size), axis=0) / 2**0.5, 2) if size > 3 else []
        if self.season < self.horizon:
            phases = np.unique(self.matrices[SEASONAL], axis=0)
            phases -= phases.mean(axis=1, keepdims=True)
            bands.append(ratio(phases, np.linalg.norm(phases, axis=1, keepdims=True)))
        return np.array([(band.T @ band).ravel() / len(band) for band in bands])

    @cached_property
    def of_components(self) -> Floats:
        """By band and component. Without a season in the horizon, that component is not offered."""
        variances = self._bands @ self.matrices.reshape(N_COMPONENTS, -1).T
        variances[:, SEASONAL] *= self.season < self.horizon
        return np.asarray(variances)

    def matrix(self, shares: Floats) -> Floats:
        return np.tensordot(shares, self.matrices, 1)

    def of(self, matrix: Floats) -> Floats:
        return np.asarray(self._bands @ matrix.ravel())

    def weights(self, variances: Floats) -> Floats:
        """For least squares on relative errors, in which the total counts most."""
        weights = 1 / np.maximum(variances, _LEAST_VARIANCE)
        weights[0] *= 3
        return weights

    def shares(self, matrix: Floats) -> Floats:
        """The mix of components that is nearest to a correlation matrix."""
        variances = np.maximum(self.of(matrix), 0)  # pairwise correlations can give less
        weights, firm = self.weights(variances), 30.0
        design = np.vstack([weights[:, None] * self.of_components, np.full(N_COMPONENTS, firm)])
        design[-1, SEASONAL] *= self.season < self.horizon
        shares = nnls(design, np.append(weights * variances, firm), maxiter=200)[0]
        return np.asarray(shares / shares.sum())
