"""Gaps at the end of a history, which have one side only and so are forecasts."""

from dataclasses import replace

import numpy as np

from skly.forecasting.models import fit_model
from skly.forecasting.models.histories import Floats
from skly.forecasting.models.rules import describe
from skly.forecasting.models.settings import Settings
from skly.forecasting.panel import Panel

_SHARE = 0.75  # of the forecast; on ends cut from known values the blend beat either part
_LONGEST = 1024  # steps


def blend_in_forecasts(filled: Floats, panel: Panel, settings: Settings) -> None:
    """Move the fills after each history's last known value towards the forecaster's forecasts."""
    gaps = describe(panel).gaps
    wanted = gaps[(gaps > 0) & (gaps <= _LONGEST)]
    if not len(wanted):
        return
    model = fit_model(panel, replace(settings, horizon=int(np.median(wanted))))
    for gap in np.unique(wanted).tolist():
        histories = panel.take(gaps == gap).without_last(gap)
        forecasts, _ = model.forecast(histories, gap, (), settings.n_jobs)
        positions = histories.ends[:, None] + np.arange(gap)
        filled[positions] += _SHARE * (forecasts - filled[positions])
