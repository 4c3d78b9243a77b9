"""Leaning towards the best forecast of a textbook process, where a history looks like one.

The processes are white noise and the random walk, each with or without a straight trend.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from skly.forecasting.models.ensemble import Member
from skly.forecasting.models.histories import Floats, fit_lines, known_mean, ratio, tails
from skly.forecasting.models.quantiles import MEDIAN
from skly.forecasting.panel import Panel

_REACH = 200
_LAGS = (1, 2, 3, 4)
_WHITE = 12.0  # about the 98th percentile of the Box-Pierce statistic at these lags


@dataclass(frozen=True)
class Textbook:
    member: Member
    period: int

    def learn(self, panel: Panel) -> Self:
        return replace(self, member=self.member.learn(panel))

    def forecast(self, panel: Panel, horizon: int) -> Floats:
        grid, rows = self.member.forecast(panel, horizon), tails(panel, _REACH)
        last = rows[:, -1:]
        rows = rows - last
        size = known_mean(np.abs(rows))[:, None]
        levels, slopes, shares = self._judge(ratio(rows, size))
        points = last + size * (levels + slopes * np.arange(1, horizon + 1))
        return np.asarray(grid + (shares * (points - grid[..., MEDIAN]))[..., None])

    def _judge(self, rows: Floats) -> Floats:
        """For rows that end on zero: the process's level and slope, and the share it deserves."""
        count = (~np.isnan(rows)).sum(axis=1)
        level, slope, off_line = fit_lines(rows)
        changes = np.diff(rows, prepend=np.nan)
        drift = known_mean(changes)
        off_drift = changes - drift[:, None]
        line_noise, walk_noise = known_mean(off_line**2), known_mean(off_drift**2)

        walks = walk_noise < 1.2 * line_noise
        residuals = np.where(walks[:, None], off_drift, off_line)
        noise = np.where(walks, walk_noise, line_noise)
        lags = {*_LAGS, self.period if self.period < _REACH // 2 else 1}
        echoes = sum(known_mean(residuals[:, lag:] * residuals[:, :-lag]) ** 2 for lag in lags)
        white = count * echoes < _WHITE * noise**2

        slope = np.where(walks, drift, slope)
        trend_score = np.abs(slope) * np.sqrt(ratio(np.where(walks, count, count**3 / 12), noise))
        flat = trend_score < 2.5
        slope = slope * ~flat
        # Real series often pass for flat ones by chance, but seldom for sharp lines.
        shares = np.where(flat, 0.3 * np.minimum(count / 120, 1) ** 2, (trend_score - 15) / 40)
        shares = np.clip(shares, 0.0, 0.95)
        levels = np.where(walks, 0.0, np.where(flat, known_mean(rows), level))
        return np.stack([levels, slope, shares * white * (count >= 10)])[..., None]
