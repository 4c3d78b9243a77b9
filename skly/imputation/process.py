"""Gap filling for series of one length, each by a Gaussian process of its own."""

import numpy as np
from numpy.typing import NDArray

from skly.data.arrays import Floats
from skly.imputation.departures import jump_regressors
from skly.imputation.kriging import krige
from skly.imputation.spectrum import Mixture
from skly.models.histories import ratio

LONGEST_SEASON = 400
_FEWEST_LAGS, _MOST_LAGS = 128, 2 * LONGEST_SEASON
_ROUNDS = 5


def refine(
    guess: Floats,
    missing: NDArray[np.bool_],
    regressors: Floats,
    seasons: tuple[int, ...],
    seed: int,
) -> Floats:
    """Improve on a guess at each row's missing steps. `regressors` is (row, regressor, step)."""
    jumps = jump_regressors(guess, missing, seasons)
    jumpy = jumps.any(axis=(1, 2))
    refined = np.empty_like(guess)
    # Regressors cost time, so the rows without a jump go by themselves.
    for rows, count in ((~jumpy, 0), (jumpy, jumps.shape[1])):
        if rows.any():
            both = np.concatenate([regressors[rows], jumps[rows, :count]], axis=1)
            refined[rows] = _fit_and_fill(guess[rows], missing[rows], both, seasons, seed)
    return refined


def _fit_and_fill(
    guess: Floats,
    missing: NDArray[np.bool_],
    regressors: Floats,
    seasons: tuple[int, ...],
    seed: int,
) -> Floats:
    """Fit and fill in turn (stochastic EM).

    A mean is smoother than the truth, so each fit sees the fill plus a draw of its error.
    """
    n_steps = guess.shape[1]
    n_lags = min(max(_FEWEST_LAGS, 5 * max(seasons, default=0) // 2), _MOST_LAGS, n_steps)
    centre, scale = guess.mean(axis=1, keepdims=True), guess.std(axis=1, keepdims=True)
    sample = ratio(guess - centre, scale)
    regressors = regressors - regressors[..., :1]
    regressors = ratio(regressors, regressors.std(axis=2, keepdims=True))
    columns = np.concatenate([sample[:, None], regressors], axis=1)
    mixture = Mixture(n_steps, seasons)
    weights = mixture.first_weights(sample)
    for noise in np.random.default_rng(seed).standard_normal((_ROUNDS, n_steps)):
        weights = mixture.improve(weights, sample)
        autocovariance = mixture.autocovariance(weights, n_lags)
        filled, products, errors = krige(columns, missing, autocovariance, noise)
        effects = _effects(products)
        remainder = filled[:, 0] - (effects @ filled[:, 1:])[:, 0]
        sample = remainder + errors
    return np.asarray(centre + scale * (remainder + (effects @ regressors)[:, 0]))


def _effects(products: Floats) -> Floats:
    """Generalised least squares, in which a regressor that shows little effect is given less."""
    gram, moments = products[:, 1:, 1:], products[:, 1:, :1]
    effects = np.ones_like(moments)
    for _ in range(3):
        ridge = np.eye(gram.shape[1]) * (1 / (effects**2 + 1e-12) + 1e-10 * gram)
        effects = np.asarray(np.linalg.solve(gram + ridge, moments))
    return effects.transpose(0, 2, 1)
