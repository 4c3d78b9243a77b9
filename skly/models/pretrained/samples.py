"""Training samples for the network, from simulated and real series alike."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from skly.data.arrays import Floats, Mask
from skly.data.panel import Panel
from skly.models.pretrained.features import Description, compressed
from skly.models.pretrained.slots import N_FEATURES, SPREADS
from skly.models.pretrained.views import log_shares

LEVELS = (0.005, 0.025, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.975, 0.995)
"""The probabilities of the network's outputs."""

# A zero is taught as slightly below zero. Quantiles are cut off there, so they reach it exactly.
_BELOW_ZERO = 0.15
_FURTHEST = 200.0  # scales
_JITTERS, _DISTANCE_JITTER, _OTHER_JITTER = 4096, 0.25, 0.1


def draw_views(panel: Panel, periods: tuple[float, ...], rng: np.random.Generator) -> Mask:
    """Which histories to see in logarithms: each as often as a forecast would weigh them."""
    return rng.random(len(panel)) < log_shares(panel, periods)


def targets_of(seen: Description, truths: Floats, logged: Mask) -> Floats:
    """What the network should give for each history and step; NaN where nothing is learnt."""
    truths = truths.copy()
    truths[logged] = np.log(np.maximum(truths[logged], 1e-300))
    distances = (truths - seen.base) / np.where(seen.scale > 0, seen.scale, np.nan)
    distances -= _BELOW_ZERO * (seen.rests_on_zero[:, None] & (truths == 0))
    return compressed(np.clip(distances, -_FURTHEST, _FURTHEST))


def jitter(features: NDArray[np.float32], rng: np.random.Generator) -> None:
    """Add noise to the histories' features, in place.

    It keeps the network from recognising single origins, and from leaning on fine differences
    between features, which hold on simulated series alone.
    """
    features[..., :N_FEATURES] += _noise()[rng.integers(_JITTERS, size=features.shape[:-1])]


@cache
def _noise() -> NDArray[np.float32]:
    sizes = np.where(np.arange(N_FEATURES) < SPREADS, _DISTANCE_JITTER, _OTHER_JITTER)
    draws = np.random.default_rng(0).standard_normal((_JITTERS // 2, N_FEATURES), np.float32)
    return np.asarray(np.concatenate([draws, -draws]) * sizes.astype(np.float32))
