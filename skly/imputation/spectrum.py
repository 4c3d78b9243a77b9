"""The autocovariance of a series, as a non-negative mixture of simple processes."""

import numpy as np
from scipy import fft

from skly.data.arrays import Floats

_STEPS = 12
_PEAK_WIDTH, _PEAK_SPACING = 0.045, 1.075  # both relative to a peak's frequency
_PROFILE_WIDTHS = (0.2, 0.06, 0.02, 1e-6)  # in cycles; the last leaves every phase to itself
_PROFILE_LIVES = (3, 15, 200)  # in cycles


class Mixture:
    """Fits series of one length by Whittle's likelihood of their first differences."""

    def __init__(self, n_steps: int, seasons: tuple[int, ...]) -> None:
        lags = np.arange(n_steps + 1.0)
        usual = _levels(lags) + [part for season in seasons for part in _profiles(lags, season)]
        peaks = _peaks(lags)
        parts = np.array(usual + peaks)
        self._size = fft.next_fast_len(2 * (n_steps - 1), real=True)
        spectra = _expected_periodograms(parts, self._size)
        power = spectra.mean(axis=1, keepdims=True)
        self._parts, self._spectra = parts / power, spectra / power
        # The prior counts as this many frequencies, which keeps the usual parts from dying out.
        # Chance makes peaks in any periodogram, so one lives only by explaining more than its cost.
        self._prior = np.repeat([3.0, 0.3], [len(usual), len(peaks)])
        self._cost = np.repeat([0.0, 2.0], [len(usual), len(peaks)])

    def first_weights(self, rows: Floats) -> Floats:
        """Share out the power of each row's differences as the prior does."""
        power = np.mean(np.diff(rows) ** 2, axis=1, keepdims=True) + 1e-14
        return np.asarray(power * self._prior / self._prior.sum())

    def improve(self, weights: Floats, rows: Floats) -> Floats:
        """Grow each weight where the rows show more power than the mixture, else shrink it."""
        differences = np.diff(rows)
        periodogram = np.abs(fft.rfft(differences, self._size)) ** 2 / differences.shape[1] + 1e-14
        for _ in range(_STEPS):
            inverse = 1 / (weights @ self._spectra)
            seen = weights * ((periodogram * inverse * inverse) @ self._spectra.T)
            expected = weights * (inverse @ self._spectra.T)
            weights = weights * (seen + self._prior) / (expected + self._prior + self._cost)
        return weights

    def autocovariance(self, weights: Floats, n_lags: int) -> Floats:
        autocovariance = weights @ self._parts[:, :n_lags]
        autocovariance += autocovariance[:, :1]  # the mean is not known either
        autocovariance[:, 0] *= 1 + 1e-10  # keeps the solve stable for a series without noise
        return np.asarray(autocovariance)


def _expected_periodograms(parts: Floats, size: int) -> Floats:
    """What each part's differences show in a sample this long, leakage included."""
    n = parts.shape[1] - 2
    before = np.hstack([parts[:, 1:2], parts[:, : n - 1]])
    tapered = (2 * parts[:, :n] - before - parts[:, 1 : n + 1]) * (1 - np.arange(n) / n)
    return np.asarray(np.maximum(2 * fft.rfft(tapered, size).real - tapered[:, :1], 0.0))


def _levels(lags: Floats) -> list[Floats]:
    """White noise, and rough and smooth levels that forget over ever longer times."""
    longest = 16 * len(lags)
    times = longest / 3.0 ** np.arange(np.log(longest) / np.log(3))
    rough = [np.exp(-lags / time) for time in times]
    smooth = [np.exp(-lags / time) * (1 + lags / time) for time in times]
    return [(lags == 0) * 1.0, *rough, *smooth]


def _profiles(lags: Floats, season: int) -> list[Floats]:
    """Seasonal profiles from smooth to jagged, each lasting for a few cycles or for many."""
    distance = np.sin(np.pi * lags / season) / np.pi
    shapes = [np.exp(-0.5 * (distance / width) ** 2) for width in _PROFILE_WIDTHS]
    return [
        (shape - shape[:season].mean()) * np.exp(-lags / (life * season))
        for shape in shapes
        for life in _PROFILE_LIVES
    ]


def _peaks(lags: Floats) -> list[Floats]:
    """Narrow peaks that cover the spectrum, for cycles that no calendar foretells."""
    count = np.log(len(lags) / 16) / np.log(_PEAK_SPACING)
    angles = [np.pi * lags / _PEAK_SPACING**k for k in np.arange(count)]
    return [np.exp(-0.5 * (_PEAK_WIDTH * angle) ** 2) * np.cos(angle) for angle in angles]
