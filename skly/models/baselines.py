"""Forecasts with nothing to learn: the naive and the seasonal naive one."""

import math
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri
from sklearn.base import BaseEstimator

from skly._engine.compiling import compiled
from skly.data.arrays import Floats
from skly.data.limits import MAX_SEASON
from skly.data.panel import Panel
from skly.models.contract import Probabilities
from skly.models.histories import tails
from skly.models.settings import check_count

_REACH = 400
_SD_PER_MEAN_ABSOLUTE = math.sqrt(math.pi / 2)


class Naive(BaseEstimator):
    """The last known value, with a random walk's normal intervals.

    See Hyndman and Athanasopoulos (2021), Forecasting: Principles and Practice, section 5.2.

    Parameters
    ----------
    drift : bool, default=False
        Add the mean change of the last 400 steps for each step ahead.

    Examples
    --------
    >>> from skly import Forecaster
    >>> Forecaster(2, model=Naive()).fit([3, 5, 4]).predict()["forecast"].tolist()
    [4.0, 4.0]
    """

    def __init__(self, *, drift: bool = False) -> None:
        self.drift = drift

    def fit(self, panel: Panel, horizon: int) -> Self:
        """There is nothing to learn."""
        return self

    def predict_quantiles(self, panel: Panel, horizon: int, probabilities: Probabilities) -> Floats:
        """Quantiles shaped (series, step, probability)."""
        naive = Extrapolation.of(panel, horizon, self._period(panel), self.drift)
        return naive.points[..., None] + naive.offsets(probabilities)

    def _period(self, panel: Panel) -> int:
        return 1


class SeasonalNaive(Naive):
    """The last known value of the same phase, or the last of all if that phase has none.

    Parameters
    ----------
    season : int, default=None
        The period in steps. None takes the panel's shortest.
    drift : bool, default=False
        Add the mean change of the last 400 steps for each step ahead.
    """

    def __init__(self, season: int | None = None, *, drift: bool = False) -> None:
        self.season = season
        self.drift = drift

    def _period(self, panel: Panel) -> int:
        if self.season is None:
            return min(panel.seasons, default=1)
        return check_count("season", self.season, MAX_SEASON)


class Extrapolation(NamedTuple):
    """A seasonal naive forecast. With drift it is exact for a fixed season on a straight line."""

    points: Floats
    cycles: Floats
    """How many changes add up to each step's error."""
    usual: Floats
    """Each history's mean absolute change beside the drift, as a column."""
    largest: Floats
    counts: Floats
    """How many changes those come from."""

    @classmethod
    def of(cls, panel: Panel, horizon: int, period: int, drift: bool = True) -> "Extrapolation":
        reach = min(max(_REACH, 2 * max((period, *panel.seasons))), int(panel.lengths.max()))
        naive = cls(*np.empty((2, len(panel), horizon)), *np.zeros((3, len(panel), 1)))
        _extrapolate(tails(panel, reach), int(period), bool(drift), naive)
        return naive

    def offsets(self, probabilities: Probabilities) -> Floats:
        """Normal quantiles of the errors, shaped (series, step, probability)."""
        spreads = _SD_PER_MEAN_ABSOLUTE * self.usual * np.sqrt(self.cycles)
        return np.asarray(spreads[..., None] * ndtri(probabilities))

    @property
    def room(self) -> Floats:
        """How far from the points the history's largest changes could lead."""
        # No more of them are trusted to point one way than the history has shown.
        run = np.sqrt(self.cycles * np.minimum(self.cycles, self.counts))
        return np.asarray((4 * self.usual + 1.5 * self.largest) * run)


@compiled
def _extrapolate(rows: Floats, season: int, with_drift: bool, out: Extrapolation) -> None:
    size = rows.shape[1]
    for i in range(len(rows)):
        row = rows[i]
        # Changes are taken over a season where it gives enough; otherwise between known values.
        pairs = 0
        for t in range(season, size):
            pairs += not math.isnan(row[t] - row[t - season])
        lag = season if pairs >= max(season, 4) else 1
        first, last = 0, size - 1
        while first < last and math.isnan(row[first]):
            first += 1
        while last > first and math.isnan(row[last]):
            last -= 1
        drift = count = 0.0
        for turn in range(2):  # the drift, then the changes beside it
            total = 0.0
            for phase in range(first, first + lag):
                before = -1
                for t in range(phase, size, lag):
                    if not math.isnan(row[t]):
                        if before >= 0:
                            change = row[t] - row[before] - drift * (t - before)
                            total += abs(change) if turn else change / (t - before)
                            out.largest[i, 0] = max(out.largest[i, 0], abs(change) * turn)
                            count += 1 - turn
                        before = t
            if turn:
                out.usual[i, 0], out.counts[i, 0] = total / max(count, 1), count
            elif with_drift and count >= 4:  # fewer values line up by chance
                drift = total / count
        period = lag if with_drift else season
        for step in range(out.points.shape[1]):
            t = size - period + step % period
            while t >= 0 and math.isnan(row[t]):
                t -= period
            t = t if t >= 0 else last
            out.points[i, step] = row[t] + drift * (size + step - t)
            # The error of a drift grows with every step, and not only with every season.
            out.cycles[i, step] = 1 + (step / period if with_drift else step // period)
