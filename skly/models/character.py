"""What kind of histories a panel holds, judged on a sample of them."""

import numpy as np

from skly.data.panel import Panel
from skly.models.histories import known_mean, ratio, spread_sample, tails
from skly.models.seasons import autocorrelation, detrended, phase_means

_SAMPLE = 64


def typical_length(panel: Panel) -> int:
    """That of a long series, but not of the longest."""
    return int(np.sort(panel.lengths)[len(panel) * 4 // 5])


def count_known(panel: Panel) -> int:
    missing = np.flatnonzero(np.isnan(panel.values))
    gaps = np.searchsorted(missing, panel.ends) - np.searchsorted(missing, panel.starts)
    return int((panel.lengths - gaps).sum())


def oscillates(panel: Panel) -> bool:
    """Whether most histories swing to and fro, six times or more, apart from their seasons."""
    longest = min(int(panel.lengths.max()), 1000)
    if longest < 36:
        return False
    rows = tails(spread_sample(panel, _SAMPLE), longest)
    known = ~np.isnan(rows)
    rest = rows = detrended(ratio(rows, known_mean(np.abs(rows))[:, None]), known)
    for period in panel.seasons:
        if 3 * period <= longest:
            rest = known * (rest - phase_means(rest, known, period))
    swings = autocorrelation(rest)[:, 2 : longest // 12 + 3].min(axis=1) < -0.55
    return bool(np.mean(swings & (np.vecdot(rest, rest) > 0.6 * np.vecdot(rows, rows))) > 0.5)


def repeats_closely(panel: Panel, period: int) -> bool:
    """Whether several histories change far less over a season than within it."""
    if period == 1 or len(panel) == 1:
        return False
    rows = tails(spread_sample(panel, _SAMPLE), 8 * period)
    over = known_mean(np.abs(rows[:, period:] - rows[:, :-period]))
    within = known_mean(np.abs(rows - known_mean(rows)[:, None]))
    return bool(np.mean(over < 0.4 * within) > 0.4)


def is_steady(panel: Panel) -> bool:
    """Whether most histories keep their level: long stretches of them have much the same mean."""
    period, longest = min(panel.seasons, default=1), min(int(panel.lengths.max()), 4096)
    stretch = period * -(-max(longest // 8, 12) // period)
    if longest < 4 * stretch:
        return False
    rows = tails(spread_sample(panel, _SAMPLE), longest // stretch * stretch)
    rows = rows - known_mean(rows)[:, None]
    rows = ratio(rows, known_mean(np.abs(rows))[:, None])
    means = known_mean(rows.reshape(-1, stretch)).reshape(len(rows), -1)
    wandering = ratio((means**2).mean(axis=1), known_mean(rows**2))
    return bool(np.sort(wandering)[len(rows) * 4 // 5] < 0.12)
