"""What all models of lag windows share: they forecast a block of steps, and feed it back."""

from abc import ABC, abstractmethod

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from skly.data.arrays import Floats
from skly.data.panel import Panel
from skly.models.baselines import Extrapolation
from skly.models.character import typical_length
from skly.models.lags.inputs import WindowInputs
from skly.models.lags.samples import WindowSampler
from skly.models.lags.windows import Singles, Source, View, Windows
from skly.models.quantiles import GRID, held, offsets_of, widened

SHORTEST_TO_TRAIN = 7  # steps
LONGEST_BLOCK, _LONGEST_LOOKBACK = 96, 384
_STEADY_REACH = 4096


def block_for(panel: Panel, horizon: int) -> int:
    """How many steps to forecast at once: at least four, which show how fast intervals widen."""
    return max(min(max(horizon, 4), LONGEST_BLOCK, typical_length(panel) // 3), 1)


def lags_for(panel: Panel, horizon: int, blocks: float, season: int) -> int:
    """A window of some blocks, and of a season if that is not too long, as the histories allow."""
    block = block_for(panel, horizon)
    season = season if season <= _LONGEST_LOOKBACK + block else 0
    wanted = min(max(int(blocks * block), 6, season), _LONGEST_LOOKBACK)
    return int(max(min(wanted, typical_length(panel) * 3 // 5), 1))


class LagModel(BaseEstimator, ABC):
    view_: View
    inputs_: WindowInputs
    """It also holds the length of a block."""

    @property
    def n_lags_(self) -> int:
        return self.view_.lookback

    @abstractmethod
    def _predict_windows(self, inputs: Singles) -> Floats:
        """For each window, step after step: ordered quantiles at the grid, or one figure."""

    def _sampler(self, panel: Panel) -> WindowSampler:
        recent = self.inputs_.pack(panel, int(panel.lengths.max()), 0)
        return WindowSampler(Source.of(self.view_, recent), self.inputs_)

    def _forecast(self, panel: Panel, horizon: int) -> tuple[Floats, Extrapolation]:
        """The grid, held within what the history's changes allow, and the forecast that says so."""
        check_is_fitted(self, "view_")
        with np.errstate(over="ignore", invalid="ignore"):
            grid = self._feed_back(panel, horizon)
        naive = Extrapolation.of(panel, horizon, self.view_.period)
        return held(grid, naive.points, naive.room), naive

    def _feed_back(self, panel: Panel, horizon: int) -> Floats:
        view, steps = self.view_, self.inputs_.steps
        # The inputs look back over a few seasons.
        reach = 5 * max(panel.seasons, default=8) if self.inputs_.width else 0
        reach = max(reach, view.reach, _STEADY_REACH if view.steady else 0)
        recent, starts = self.inputs_.pack(panel, reach, horizon), np.arange(0, horizon, steps)
        source, series = Source.of(view, recent), np.tile(np.arange(len(panel)), len(starts))
        extra = self.inputs_.rows(recent, series, (starts[:, None] + recent.ends).ravel())
        windows = Windows.blank(extra[: len(panel)], view.lookback, steps)
        for start, rows in zip(starts, np.split(extra, len(starts)), strict=True):
            origins, windows.inputs[:, : rows.shape[1]] = recent.ends + start, rows
            source.cut(recent, origins, windows)
            grid = source.extend(origins, windows, self._predict_windows(windows.inputs))
            if start == 0:
                offsets = offsets_of(np.broadcast_to(grid, (*grid.shape[:2], len(GRID))))
        medians = source.panel.values[recent.ends[:, None] + np.arange(horizon)]
        grid = medians[..., None] + widened(offsets, horizon)
        return np.asarray(source.centres[:, None, None] + source.scales[:, None, None] * grid)
