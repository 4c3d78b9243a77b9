import numpy as np
import pytest

import skly

NETWORKS = [
    "BackpropMLPRegressor",
    "LyapunovMLPRegressor",
    "DBNBackpropRegressor",
    "DBNSGARegressor",
]


@pytest.fixture(params=NETWORKS)
def network(request):
    """Each of the four classes."""
    return getattr(skly, request.param)


@pytest.fixture
def curved():
    """Rows of a smooth map that no line fits, with a little noise."""
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (400, 3))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] / 2 + 0.05 * rng.normal(size=400)
