from dataclasses import replace

import numpy as np
import pytest

from skly.data.panel import Covariate, Panel
from skly.fitted.model import FittedModel
from skly.models.settings import Settings


def _panel(histories, covariates=None, future=0, calendar_seasons=None):
    """Histories end to end. Each array of covariates runs `future` rows past its history."""
    histories = [np.asarray(history, float) for history in histories]
    values = np.concatenate([np.r_[history, np.full(future, np.nan)] for history in histories])
    lengths = np.array([len(history) + future for history in histories])
    panel = replace(Panel.from_lengths(values, lengths), calendar_seasons=calendar_seasons)
    if covariates is not None:
        covariates = np.vstack([np.reshape(one, (len(one), -1)) for one in covariates]) * 1.0
        columns = tuple(Covariate(f"x{place}", "known") for place in range(covariates.shape[1]))
        panel = replace(panel, covariates=covariates, columns=columns)
    return panel.without_last(future)


@pytest.fixture(scope="session")
def panel_of():
    return _panel


@pytest.fixture(scope="session")
def forecast():
    """Fit and forecast: the points, and the bounds at levels 95 and 80 from low to high."""

    def run(histories, horizon, covariates=None, calendar_seasons=None, **settings):
        panel = _panel(histories, covariates, horizon, calendar_seasons)
        model = FittedModel.fit(panel, Settings(horizon, **settings))
        return model.predict(panel, horizon, [0.025, 0.1, 0.9, 0.975])

    return run
