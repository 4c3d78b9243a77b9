import numpy as np
import pytest

from skly.data.panel import Panel
from skly.models import fit_model
from skly.models.settings import Settings


def _panel(histories, covariates=None, future=0):
    """Histories end to end. Each array of covariates runs `future` rows past its history."""
    histories = [np.asarray(history, float) for history in histories]
    values = np.concatenate([np.r_[history, np.full(future, np.nan)] for history in histories])
    lengths = np.array([len(history) + future for history in histories])
    if covariates is not None:
        covariates = np.vstack([np.reshape(one, (len(one), -1)) for one in covariates]) * 1.0
    return Panel.from_lengths(values, lengths, covariates).without_last(future)


@pytest.fixture(scope="session")
def panel_of():
    return _panel


@pytest.fixture(scope="session")
def forecast():
    """Fit and forecast: the points, and the bounds at levels 95 and 80 from low to high."""

    def run(histories, horizon, covariates=None, **settings):
        panel = _panel(histories, covariates, future=horizon)
        model = fit_model(panel, Settings(horizon, **settings))
        return model.forecast(panel, horizon, [0.025, 0.1, 0.9, 0.975])

    return run
