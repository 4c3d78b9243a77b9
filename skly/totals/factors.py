"""Series that move together, or against each other, whatever their ids."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from sklearn.utils.extmath import randomized_svd

from skly.data.arrays import Floats, Ints
from skly.models.histories import ratio
from skly.totals.components import N_COMPONENTS, PRIOR_TRIALS, Spectrum, prior_shares
from skly.totals.errors import Errors

_MOST_FACTORS, _TRIALS_PER_FACTOR = 8, 4
_MOST_SERIES = 250  # More have too few origins each, and only the levels say what they share.
_MARGIN = 1.3  # over the variance that chance gives


class Factors(NamedTuple):
    """Probabilistic principal components (Tipping and Bishop, 1999) of the series' errors."""

    loadings: Floats
    """By series and factor."""
    shares: Floats
    """By factor and component."""

    @classmethod
    def none(cls, n_series: int) -> Self:
        return cls(np.zeros((n_series, 0)), np.zeros((0, N_COMPONENTS)))

    @classmethod
    def split(
        cls, errors: Errors, in_step: Ints, spectrum: Spectrum, growth: float
    ) -> tuple[Self, Errors]:
        """The factors of the series that end together, and the errors without them."""
        series = in_step[errors.known[in_step].any(axis=(1, 2))]
        most = min(_MOST_FACTORS, len(series) - 1, errors.trials_per_series // _TRIALS_PER_FACTOR)
        if most < 1 or len(series) > _MOST_SERIES:
            return cls.none(len(errors.values)), errors
        axes, variances = _outstanding_axes(errors.values[series], int(most))
        if not (count := len(variances)):
            return cls.none(len(errors.values)), errors

        squares = errors.known[series].mean(axis=(1, 2)) * errors.linearity[series]
        found, loadings = (
            axes * np.sqrt(variances / squares[:, None]),
            np.zeros((len(errors.values), count)),
        )
        loadings[series] = found / np.maximum(1.0001 * np.linalg.norm(found, axis=1)[:, None], 1)
        scores, rest = np.tensordot(axes.T, errors.values[series], 1), errors.values.copy()
        rest[series] -= np.tensordot(axes, scores, 1) * errors.known[series]
        own = Errors(scores, (scores != 0).astype(np.float64), np.ones(count), errors.trials)
        prior = spectrum.matrix(prior_shares(growth))
        shares = [spectrum.shares(own.correlations(n, prior, PRIOR_TRIALS)) for n in range(count)]
        return cls(loadings, np.array(shares)), replace(errors, values=rest).standardised()


def _outstanding_axes(values: Floats, most: int) -> tuple[Floats, Floats]:
    """Parallel analysis (Horn, 1965): the axes that beat chance, and their variances beyond it."""
    # Series that are shifted against each other keep their own dependence, and share none.
    n_series, n_origins, _ = values.shape
    shifts = np.arange(n_series)[:, None] * max(n_origins // n_series, 1)
    apart = np.take_along_axis(values, (shifts + np.arange(n_origins))[..., None] % n_origins, 1)
    axes, variances, rests = _principal_axes(values, most)
    _, by_chance, chance_rests = _principal_axes(apart, most)
    floors = rests * ratio(by_chance, chance_rests)
    stands_out = (variances > _MARGIN * floors) & (np.minimum(variances, by_chance) > 1e-6)
    count = int(np.flatnonzero(stands_out).max(initial=-1)) + 1
    return axes[:, :count], variances[:count] - floors[count - 1]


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
