import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from skly import Forecaster


@pytest.fixture(scope="session")
def quick():
    """Make a forecaster that trains in milliseconds, for tests of tables and not of models."""

    def make(horizon=5, **params):
        defaults = {"regressor": Ridge(1e-3, solver="svd"), "strategy": "direct", "random_state": 0}
        return Forecaster(horizon, **(defaults | params))

    return make


@pytest.fixture(scope="session")
def make_panel():
    """Make a long daily table of weekly patterns, whose series start together."""

    def make(lengths=(60, 80, 70), seed=0):
        random = np.random.default_rng(seed)
        steps = np.concatenate([np.arange(length) for length in lengths])
        series = np.repeat(np.arange(len(lengths)), lengths)
        values = (
            20 + 5 * series + 4 * np.sin(2 * np.pi * steps / 7) + random.normal(0, 0.5, len(steps))
        )
        times = pd.Timestamp("2024-01-01") + pd.to_timedelta(steps, "D")
        return pd.DataFrame({"unique_id": [f"s{n:02}" for n in series], "ds": times, "y": values})

    return make
