"""The part of their errors that the series of a group have in common, at each level."""

import numpy as np
from scipy.optimize import lsq_linear

from skly.data.arrays import Floats, Mask
from skly.models.histories import ratio
from skly.totals.components import N_COMPONENTS, NOISE, Spectrum
from skly.totals.errors import Errors, of_normal_scores
from skly.totals.hierarchy import Level

_SIGNIFICANCE = 2.5  # standard errors


def common_parts(
    errors: Errors,
    sizes: Floats,
    shares: Floats,
    levels: list[Level],
    spectrum: Spectrum,
    is_whole: bool,
) -> Floats:
    """Variance components by level and component, such that sums vary as they did in the past.

    `sizes` are the series' spreads, `shares` their components', and `is_whole` says that they are
    all the series that there are.
    """
    sizes = sizes * errors.known.any(axis=(1, 2))
    if not levels or np.count_nonzero(sizes) < 2:
        return np.zeros((len(levels), N_COMPONENTS))
    sizes = sizes / sizes.max()
    sizes, shares = sizes / np.linalg.norm(sizes), np.nan_to_num(shares)
    values, known = (sizes[:, None, None] * each for each in (errors.values, errors.known))
    linearity, own = np.average(errors.linearity, weights=sizes), sizes**2 @ shares
    # What a part of 1 at the second level adds to the variance of the first level's sums.
    roots = sizes[:, None] * np.sqrt(shares)
    gains = np.array([[_pairs(one.crossed(other), roots) for other in levels] for one in levels])

    design, targets = [], []
    for level, gain in zip(levels, gains, strict=True):
        found = ratio(_products(level, values), _products(level, known).round(12))
        excess = _pairs(level, sizes) * spectrum.of(of_normal_scores(found, linearity))
        weights = spectrum.weights(spectrum.of_components @ own + np.maximum(excess, 0))
        design.append(weights[:, None] * np.hstack(list(spectrum.of_components * gain[:, None])))
        targets.append(weights * excess)
    fit = lsq_linear(np.vstack(design), np.concatenate(targets), (0, 1), method="bvls")
    common = np.clip(fit.x, 0, 1).reshape(len(levels), N_COMPONENTS) * (gains.diagonal().T > 1e-9)
    if not is_whole:
        draws = errors.trials_per_series * (1 + (spectrum.horizon - 1) * own[NOISE])
        common[_may_be_chance(np.vecdot(gains, common), levels, draws)] = 0.0
    return np.asarray(common / np.maximum(common.sum(axis=0), 1))


def _may_be_chance(added: Floats, levels: list[Level], draws: float) -> Mask:
    """Chance in a sample would be multiplied by the many series outside it."""
    own, counts = added.diagonal(), np.array([level.n_groups for level in levels])
    errors = np.sqrt(2 / (draws * counts)) * (1 + added.sum(axis=1) - own)
    return np.asarray(own < _SIGNIFICANCE * errors)


def _pairs(level: Level, rows: Floats) -> Floats:
    """The sum of the products of each two series in one group."""
    return np.asarray((level.sums(rows) ** 2).sum(axis=0) - (rows**2).sum(axis=0))


def _products(level: Level, errors: Floats) -> Floats:
    """As `_pairs`, for each two steps, and summed over the origins."""
    sums, rows = (each.reshape(-1, errors.shape[2]) for each in (level.sums(errors), errors))
    return np.asarray(sums.T @ sums - rows.T @ rows)
