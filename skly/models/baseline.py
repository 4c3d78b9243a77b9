"""Forecasts with nothing to learn: the seasonal naive one with drift, and a mean rate."""

import math
from typing import NamedTuple

import numpy as np

from skly._engine.compiling import compiled
from skly.data.arrays import Floats
from skly.data.panel import Panel
from skly.models.histories import known_mean, ratio, tails
from skly.models.quantiles import NORMAL_SCORES

_REACH, _RECENT = 400, 50


class Baseline(NamedTuple):
    """It is exact, with no spread, for a constant, a line, and a fixed season on a line."""

    points: Floats
    cycles: Floats
    """How many changes add up to each step's error."""
    usual: Floats
    """Each history's mean absolute change beside the drift, as a column."""
    largest: Floats
    counts: Floats
    """How many changes those come from."""

    @classmethod
    def of(cls, panel: Panel, horizon: int, seasons: tuple[int, ...]) -> "Baseline":
        reach = min(max(_REACH, 2 * max(seasons, default=1)), int(panel.lengths.max()))
        baseline = cls(*np.empty((2, len(panel), horizon)), *np.zeros((3, len(panel), 1)))
        _extrapolate(tails(panel, reach), int(min(seasons, default=1)), baseline)
        return baseline

    def offsets(self) -> Floats:
        """Normal quantiles of the errors, shaped (history, step, grid)."""
        return np.asarray((1.25 * self.usual * np.sqrt(self.cycles))[..., None] * NORMAL_SCORES)

    def hold(self, grid: Floats) -> Floats:
        """Keep quantiles within what the history's largest changes could add up to."""
        # No more of them are trusted to point one way than the history has shown.
        run = np.sqrt(self.cycles * np.minimum(self.cycles, self.counts))
        return held(grid, self.points, (4 * self.usual + 1.5 * self.largest) * run)


def held(grid: Floats, centre: Floats, room: Floats) -> Floats:
    """Quantiles no further than ``room`` from ``centre``, which also replaces NaN."""
    centre, room = centre[..., None], room[..., None]
    return np.clip(np.where(np.isnan(grid), centre, grid), centre - room, centre + room)


@compiled
def _extrapolate(rows: Floats, season: int, out: Baseline) -> None:
    size = rows.shape[1]
    for i in range(len(rows)):
        row = rows[i]
        # The season serves where it gives enough changes; otherwise any known value before does.
        pairs = 0
        for t in range(season, size):
            pairs += not math.isnan(row[t] - row[t - season])
        period = season if pairs >= max(season, 4) else 1
        first = 0
        while math.isnan(row[first]):
            first += 1
        drift = count = 0.0
        for turn in range(2):  # the drift, then the changes beside it
            total = 0.0
            for phase in range(first, first + period):
                before = -1
                for t in range(phase, size, period):
                    if not math.isnan(row[t]):
                        if before >= 0:
                            change = row[t] - row[before] - drift * (t - before)
                            total += abs(change) if turn else change / (t - before)
                            out.largest[i, 0] = max(out.largest[i, 0], abs(change) * turn)
                            count += 1 - turn
                        before = t
            if turn:
                out.usual[i, 0], out.counts[i, 0] = total / max(count, 1), count
            elif count >= 4:  # fewer values line up by chance
                drift = total / count
        for step in range(out.points.shape[1]):
            t = size - period + step % period
            while t >= 0 and math.isnan(row[t]):
                t -= period
            t = t if t >= 0 else size - 1
            out.points[i, step] = row[t] + drift * (size + step - t)
            out.cycles[i, step] = 1 + step / period


def mean_rate(panel: Panel, horizon: int, period: int) -> Floats:
    """The mean of sparse histories, which follows recent values and phases if they differ."""
    cycles, lately = max(-(-_REACH // period), 8), -(-_RECENT // period) * period
    rows = tails(panel, cycles * period)
    rows[np.cumsum(np.abs(np.nan_to_num(rows)), axis=1) == 0] = np.nan  # before the first sale
    level, count = known_mean(rows)[:, None], (~np.isnan(rows)).sum(axis=1, keepdims=True)
    size = np.where(level == 0, 1.0, np.abs(level))
    rows = (rows - level) / size
    variance = known_mean(rows**2)[:, None]

    def believed(shifts: Floats, noise: Floats) -> Floats:
        signal = (shifts**2).mean(axis=1, keepdims=True)
        return shifts * ratio(np.maximum(signal - noise, 0.0), signal)

    recent = believed(known_mean(rows[:, -lately:])[:, None], 2 * variance / lately)
    phases = known_mean(rows.reshape(len(rows), cycles, period))
    within = known_mean((rows - np.tile(phases, cycles)) ** 2)[:, None]
    phases = believed(phases, 1.5 * period * within / np.maximum(count - period, 1)) * (
        count >= 2 * period
    )
    factors = (1 + recent) * (1 + phases[:, np.arange(horizon) % period])
    return np.asarray(level + size * (factors - 1))
