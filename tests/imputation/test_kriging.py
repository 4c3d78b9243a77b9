import numpy as np
import pytest
from scipy.linalg import toeplitz

from skly.imputation.kriging import krige

N = 40
LAGS = np.arange(N)
# An AR(2), which any three lags describe exactly, and a process that needs every lag.
ROOTS = 0.9**LAGS * 0.9 / (1 - 0.81) - (-0.5) ** LAGS * -0.5 / (1 - 0.25)
LONG = np.exp(-((LAGS / 9) ** 2)) + 0.5 * np.cos(LAGS) + 0.1 * (LAGS == 0)


@pytest.mark.parametrize(("covariance", "n_lags"), [(ROOTS, 3), (ROOTS, 7), (LONG, N)])
def test_agrees_with_the_dense_conditional_normal(covariance, n_lags):
    rng = np.random.default_rng(0)
    columns, missing = rng.normal(size=(3, 2, N)), rng.random((3, N)) < 0.4
    missing[0, [0, 1, -1]] = True
    lags = np.tile(covariance[:n_lags], (3, 1))
    filled, products, _ = krige(columns, missing, lags, np.zeros(N))
    draws = np.array([krige(columns, missing, lags, unit)[2] for unit in np.eye(N)])
    dense = toeplitz(covariance)
    for s, gap in enumerate(missing):
        inverse = np.linalg.inv(dense[~gap][:, ~gap])
        known, across = columns[s][:, ~gap], dense[~gap]
        np.testing.assert_allclose(filled[s], known @ inverse @ across, atol=1e-9)
        np.testing.assert_allclose(products[s], known @ inverse @ known.T, atol=1e-9)
        spread = dense - across.T @ inverse @ across
        np.testing.assert_allclose(draws[:, s].T @ draws[:, s], spread, atol=1e-9)
