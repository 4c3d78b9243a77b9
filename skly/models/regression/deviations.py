"""Random coefficients: how each segment of a history deviates from the pooled regression.

They are worked out from the history whenever it is forecast, and shrunk to zero as far as the
training segments were alike. So a store gets its own response, and a long series its recent one.
"""

from typing import NamedTuple, Self

import numpy as np

from skly.data.arrays import Floats, Mask
from skly.models.histories import ratio
from skly.models.regression.filters import whiten
from skly.models.regression.robust import huber_weights, slips_in, spreads_of

_CAUTION = 1.3  # deviations must be this much larger than chance for their variance to last
_SILENT = 1e30  # the noise of a segment that says nothing


class Evidence(NamedTuple):
    """For each segment, the cross products of its columns and, last, its residuals."""

    products: Floats
    counts: Floats

    @classmethod
    def of(cls, rows: Floats, known: Mask, period: int, smoothing: float) -> tuple[Self, Floats]:
        """From rows shaped (column, segment, step). Also returns them prewhitened."""
        errors = whiten(rows, known, period, smoothing).transpose(1, 0, 2)
        return cls(errors @ errors.mT, known.sum(axis=1) * 1.0), errors

    def noise(self, coefs: Floats) -> Floats:
        weights = np.concatenate([coefs, -np.ones((len(coefs), 1))], axis=1)
        squares = (weights[:, None, :] @ self.products @ weights[..., None])[:, 0, 0]
        total = self.products[:, -1, -1]
        noise = np.maximum(squares, 1e-10 * total) / np.maximum(self.counts - 1, 1)
        return np.where((total > 1e-20) & (self.counts > 3), noise, _SILENT)

    def posterior(self, noise: Floats, variances: Floats) -> tuple[Floats, Floats]:
        """The deviations, and the data's share in each."""
        # Exact data would make the system singular.
        noise = np.maximum(noise, 1e-10 * np.einsum("nii->ni", self.products)[:, :-1] @ variances)
        roots, scaled = np.sqrt(variances), self.products / noise[:, None, None]
        inverse = np.linalg.inv(roots[:, None] * scaled[:, :-1, :-1] * roots + np.eye(len(roots)))
        deviations = roots * (inverse @ (roots * scaled[:, :-1, -1])[..., None])[..., 0]
        return deviations, 1 - np.einsum("nii->ni", inverse)

    def deviations(self, variances: Floats, design_effect: float) -> Floats:
        coefs = np.zeros((len(self.counts), len(variances)))
        for _ in range(2):
            coefs = self.posterior(design_effect * self.noise(coefs), variances)[0]
        return coefs

    def variances(self, design_effect: float) -> Floats:
        """Of the deviations, by MacKay's (1992) updates. Zero where too few segments show any."""
        energies = np.einsum("nii->i", self.products)
        variances = ratio(np.full(len(energies) - 1, energies[-1]), energies[:-1])
        coefs = np.zeros((len(self.counts), len(variances)))
        for _ in range(8):
            coefs, shares = self.posterior(design_effect * self.noise(coefs), variances)
            variances = ratio((coefs**2).sum(axis=0), _CAUTION * shares.sum(axis=0))
        return np.asarray(variances * (shares.sum(axis=0) > max(0.7, 0.1 * len(self.counts))))


def robust_evidence(
    rows: Floats,
    known: Mask,
    period: int,
    smoothing: float,
    variances: Floats,
    design_effect: float,
) -> tuple[Evidence, Floats]:
    """`Evidence.of` without slips and with Huber's weights. Also returns the residuals."""
    evidence, errors = Evidence.of(rows, known, period, smoothing)
    residuals = _residuals(errors, evidence.deviations(variances, design_effect))
    slips = slips_in(residuals, spreads_of(residuals, known))
    if (some := slips.any(axis=1)).any():
        known = known & ~slips
        clean, errors[some] = Evidence.of(rows[:, some], known[some], period, smoothing)
        residuals[some] = _residuals(errors[some], clean.deviations(variances, design_effect))
    weights = huber_weights(residuals, spreads_of(residuals, known))
    errors *= np.sqrt(weights)[:, None]
    return evidence._replace(products=errors @ errors.mT), residuals


def _residuals(errors: Floats, coefs: Floats) -> Floats:
    return np.asarray(errors[:, -1] - (coefs[:, None] @ errors[:, :-1])[:, 0])
