"""The simple forecasts that a model has to beat, for the folds of a backtest."""

import numpy as np
import pandas as pd

from skly.data.arrays import owners
from skly.data.axis import to_ticks
from skly.data.steps.timeline import Timeline
from skly.fitted.parameters import check_settings
from skly.forecaster import Forecaster
from skly.models.seasons import choose_seasons

SIMPLE_FORECASTS = ("last value", "seasonal naive")


def simple_forecasts(
    model: Forecaster, given: Timeline, backtest: pd.DataFrame
) -> tuple[pd.DataFrame, int]:
    """Give the season, and a row for each of the backtest's.

    Its columns are the two forecasts, "actual", the "origin" counted from the series' end, and
    the "scale" of MASE.
    """
    timeline = Timeline.lay(given.completed(), given.calendar, given.alignment)
    rows, horizon, season = timeline.rows, model.horizon, _choose_season(model, timeline)
    folds = backtest.iloc[::horizon]
    series = np.zeros(len(folds), dtype=np.int64)
    if model.id_col in folds:
        series = rows.ids.get_indexer(folds[model.id_col])
    origins = rows.find(series, to_ticks(folds["cutoff"], "the cutoffs")[1])[0]
    cutoffs, ahead = timeline.position_of(origins), timeline.future(origins, horizon)[1]

    # Carrying values forward lets a missing one give way to the latest known before it.
    values, owner = pd.Series(timeline.values), owners(timeline.bounds)
    last = values.groupby(owner).ffill().to_numpy()[cutoffs].repeat(horizon)
    same_phase = values.groupby([owner, np.arange(len(values)) % season]).ffill().to_numpy()
    sources = cutoffs[:, None] - -ahead % season
    is_early = sources < timeline.bounds[series, None]
    seasonal = pd.Series(np.where(is_early, np.nan, same_phase[sources.clip(0)]).ravel())

    first_cutoff = pd.Series(cutoffs).groupby(series).min().reindex(owner).to_numpy()
    changes = values.groupby(owner).diff(season).abs().where(values.index <= first_cutoff)
    scale = changes.groupby(owner).mean().replace(0, np.nan).fillna(1).to_numpy()
    origin = pd.Series(series).groupby(series).cumcount(ascending=False).to_numpy()
    columns = {
        "last value": last,
        "seasonal naive": seasonal.fillna(pd.Series(last)),
        "actual": backtest["actual"].to_numpy(),
        "origin": origin.repeat(horizon),
        "scale": scale[series].repeat(horizon),
    }
    return pd.DataFrame(columns), season


def _choose_season(model: Forecaster, timeline: Timeline) -> int:
    """The user's shortest period, or the calendar's, or without dates that of the values."""
    settings = check_settings(model.get_params())
    seasons = timeline.calendar.seasons if settings.seasons is None else settings.seasons
    if seasons is None:
        panel = timeline.panel
        seasons = choose_seasons(panel.without_last(panel.lengths // 2))
    return min(seasons, default=1)
