"""Whether a history is better seen as it is, or in logarithms."""

import math

import numpy as np

from skly._engine.compiling import compiled
from skly._engine.network import read_only
from skly.data.arrays import Floats, Ints
from skly.data.panel import Panel
from skly.models.pretrained.features import context_length

_RECENT = 400
_BURST = math.log(30)  # after such a leap, a small error in logarithms is a huge one in values


def log_shares(panel: Panel, periods: tuple[float, ...], temperature: float = 1.0) -> Floats:
    """The weight of the logarithms for each history: 0 unless all that is read of it is positive.

    It follows the Box-Cox likelihood of the changes, within a season and over one. A higher
    `temperature` moves it towards a half.
    """
    odds = np.empty(len(panel))
    places = np.array([panel.starts, panel.ends], dtype=np.int64)
    period = int(min(periods, default=1))
    _log_odds(read_only(panel.values), places, context_length(periods), period, odds)
    # A view of little weight is not worth its pass through the network.
    return np.asarray(np.clip(0.5 + 0.65 * np.tanh(odds / 2 / temperature), 0.0, 1.0))


@compiled
def _log_odds(values: Floats, places: Ints, context: int, period: int, out: Floats) -> None:
    logs = np.empty(_RECENT + period)
    for i in range(len(out)):
        start, end = places[0, i], places[1, i]
        while end > start + 1 and math.isnan(values[end - 1]):
            end -= 1
        is_positive = True
        for t in range(max(start, end - context), end):
            is_positive &= not values[t] <= 0
        out[i] = -100.0
        if not is_positive:
            continue
        recent = values[max(start, end - len(logs)) : end]
        is_bursty = False
        for t in range(len(recent)):
            logs[t] = math.log(recent[t])
            is_bursty |= t > 0 and abs(logs[t] - logs[t - 1]) > _BURST
        if is_bursty:
            continue
        # Second differences, or the changes of the seasonal ones, are free of any trend.
        lag = period if len(recent) >= 2 * period + 2 else 1
        plain = logged = sizes = count = 0.0
        for t in range(lag + 1, len(recent)):
            bend = logs[t] - logs[t - 1] - logs[t - lag] + logs[t - lag - 1]
            if not math.isnan(bend):
                plain += abs(recent[t] - recent[t - 1] - recent[t - lag] + recent[t - lag - 1])
                sizes += (logs[t] + logs[t - 1] + logs[t - lag] + logs[t - lag - 1]) / 4
                logged, count = logged + abs(bend), count + 1
        if plain > 1e-12 * count * recent[len(recent) - 1]:
            gain = math.log(plain) - math.log(logged + 1e-300) - sizes / count
            out[i] = min(max(1.2 * math.sqrt(count) * gain + 0.2, -30.0), 30.0)
        elif not count:
            out[i] = -1.0
