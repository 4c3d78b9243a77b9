"""The shipped network as a model."""

from typing import Self

import numpy as np

from skly._engine import Network
from skly.data.arrays import Floats, Ints, Mask
from skly.data.panel import Panel
from skly.models.contract import Distribution, OnePassModel
from skly.models.pretrained.features import Description, describe, expanded
from skly.models.pretrained.processes import shifts_to_processes
from skly.models.pretrained.samples import LEVELS
from skly.models.pretrained.slots import AT
from skly.models.pretrained.views import log_shares
from skly.models.pretrained.weights import shipped_network
from skly.models.quantiles import at_probabilities

_ROWS_AT_ONCE = 2**12
_MEDIAN = LEVELS.index(0.5)
_YEARS = {52: 52.1775, 261: 260.8875, 365: 365.2425}
_LARGEST_LOG = 700.0
# Twice at the median, 20 times at 0.995. Any more, and that tail would decide a young series' mean.
_LOG_ROOM = np.log(2 / (1 - np.maximum(LEVELS, 0.5))) / 2
_MEAN_WEIGHTS = at_probabilities(np.eye(len(LEVELS)), np.arange(0.5, 4000) / 4000, LEVELS).mean(1)


class Pretrained(OnePassModel):
    """The shipped network, which has seen only simulated series. It trains nothing.

    Examples
    --------
    >>> from skly import Forecaster
    >>> Forecaster(2, model=Pretrained()).fit(range(20)).predict()["forecast"].round(6).tolist()
    [20.0, 21.0]
    """

    calibration_prior_sd = 0.07
    _shrinks_to_processes = True
    _temperature = 3.0  # on real series, a mean of both views does better than the likelier one

    def fit(self, panel: Panel, horizon: int) -> Self:
        """There is nothing to learn."""
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def predict_distribution(
        self, panel: Panel, horizon: int, probabilities: Floats, with_mean: bool
    ) -> Distribution:
        """Quantiles, and the mean if asked, from one pass."""
        parts = panel.in_parts(_ROWS_AT_ONCE // horizon + 1)
        own = np.concatenate([self._blend_views(part, horizon) for part in parts])
        mean = None
        if with_mean:  # distances from the median keep a constant exact
            median = own[..., _MEDIAN]
            mean = median + np.vecdot(own - median[..., None], _MEAN_WEIGHTS)
        return Distribution(at_probabilities(own, probabilities, LEVELS), mean)

    def _network(self) -> Network:
        return shipped_network()

    def _describe(self, panel: Panel, steps: Ints, logged: Mask) -> Description:
        return describe(panel, periods_of(panel), steps, logged)

    def _blend_views(self, panel: Panel, horizon: int) -> Floats:
        """Forecast the values and their logarithms, each only where it has any weight."""
        shares = log_shares(panel, periods_of(panel), self._temperature)
        plain, logs = np.flatnonzero(shares < 1), np.flatnonzero(shares > 0)
        rows = np.concatenate([plain, logs])
        steps = np.broadcast_to(np.arange(1, horizon + 1), (len(rows), horizon))
        seen = self._describe(panel.take(rows), steps, np.arange(len(rows)) >= len(plain))
        outputs = self._network().predict(seen.features.reshape(steps.size, -1))
        moves = expanded(np.sort(outputs, axis=1)).reshape(*steps.shape, len(LEVELS))
        views = seen.base[..., None] + seen.scale[..., None] * moves
        views[seen.rests_on_zero] = np.maximum(views[seen.rests_on_zero], 0.0)
        quantiles = np.zeros((len(panel), horizon, len(LEVELS)))
        quantiles[plain] = views[: len(plain)]
        from_logs = np.exp(np.minimum(views[len(plain) :], _log_ceilings(seen, len(plain))))
        quantiles[logs] += shares[logs, None, None] * (from_logs - quantiles[logs])
        if self._shrinks_to_processes:
            shifts = shifts_to_processes(panel, quantiles[..., _MEDIAN])
            shifts[rows[seen.rests_on_zero]] = 0.0
            quantiles += shifts[..., None]
        return quantiles


def _log_ceilings(seen: Description, first: int) -> Floats:
    """For the rows from `first` on: the highest value so far, its drift, and room for the tails."""
    features = seen.features[first:, :, [AT.extreme + 1, AT.drift]]
    rise = np.maximum(expanded(features), 0).sum(axis=-1) * seen.scale[first:]
    return np.asarray(np.minimum((seen.base[first:] + rise)[..., None] + _LOG_ROOM, _LARGEST_LOG))


def periods_of(panel: Panel) -> tuple[float, ...]:
    """The first two seasons. A calendar's year is no whole number of days or weeks."""
    offered = panel.calendar_seasons or ()
    return tuple(_YEARS.get(one, one) if one in offered else one for one in panel.seasons[:2])
