"""Simulated series: all that the shipped network ever sees."""

import math
from typing import NamedTuple

import numpy as np
from faults import disturb, misrecord
from processes import between
from rhythms import climate, diffusion, machine, sensor, spare_part, sunshine, textbook, trade
from structural import structural

from skly.data.panel import Panel


class Calendar(NamedTuple):
    periods: tuple[float, ...]
    share: float
    """Of the training rows."""
    shortest: int
    longest: int
    horizon: int
    pace: float
    """How far a trend moves in one step."""
    rhythmic: float
    """The share of its series that come from `rhythms`, and not from the structural model."""


CALENDARS = [
    Calendar((), 0.11, 6, 50, 8, 1.0, 0),
    Calendar((), 0.055, 20, 512, 60, 0.2, 0.2),
    Calendar((4,), 0.10, 9, 150, 10, 0.5, 0),
    Calendar((12,), 0.20, 20, 330, 24, 0.22, 0.08),
    Calendar((7,), 0.07, 14, 420, 60, 0.05, 0.55),
    Calendar((7, 365.25), 0.08, 400, 2048, 120, 0.03, 0.8),
    Calendar((5, 260.9), 0.01, 300, 2048, 60, 0.05, 0.4),
    Calendar((52.18,), 0.07, 40, 800, 52, 0.08, 0.7),
    Calendar((24,), 0.02, 48, 250, 72, 0.04, 0.7),
    Calendar((24, 168), 0.14, 200, 4000, 720, 0.03, 0.85),
    Calendar((48, 336), 0.02, 400, 4000, 500, 0.02, 0.9),
    Calendar((96, 672), 0.045, 800, 8000, 720, 0.02, 1),
    Calendar((144, 1008), 0.035, 1200, 11000, 720, 0.02, 1),
    Calendar((288, 2016), 0.035, 2400, 20000, 900, 0.02, 1),
    Calendar((0,), 0.04, 2, 12, 2, 0.15, 0.2),  # any other period; lengths count its cycles
]


def draw_calendar(rng):
    shares = np.array([calendar.share for calendar in CALENDARS])
    calendar = CALENDARS[rng.choice(len(shares), p=shares / shares.sum())]
    if calendar.periods != (0,):
        return calendar
    period = round(between(rng, 2, 300))
    longest, horizon = max(calendar.longest * period, 150), max(calendar.horizon * period, 20)
    pace = calendar.pace * (12 / period) ** 0.5
    return calendar._replace(
        periods=(period,), shortest=2 * period, longest=longest, horizon=horizon, pace=pace
    )


def one_series(rng, end, calendar):
    periods, kind, n = calendar.periods, rng.random(), end + calendar.horizon
    period = int(periods[0]) if periods else 0
    is_intraday = period >= 24 and period == periods[0]  # a year is no whole number of steps
    if kind < (0.045 if periods else 0.13) * (1 - 0.85 * calendar.pace):
        y = textbook(rng, n, period)
    elif kind < (0.15 if periods else 0.2) and periods in ((), (7,)) and calendar.pace < 1:
        y = diffusion(rng, n, period)
    elif kind > 0.92 and (is_intraday or (not periods and n > 200)):
        y = machine(rng, n, period or 24)
    elif kind > 0.96 and calendar.pace < 0.5 and not is_intraday:
        y = spare_part(rng, n)
    elif rng.random() >= calendar.rhythmic:
        y = structural(rng, n, np.array(periods, dtype=np.int64), calendar.pace)
    elif is_intraday and rng.random() < 0.09:
        y = sunshine(rng, n, period)
    elif is_intraday or not periods:
        y = sensor(rng, n, period or round(between(rng, 3, 100)))
    else:
        y = (climate if rng.random() < 0.25 else trade)(rng, n, periods)
    # Coarse calendars sum over many events, and so show fewer of them.
    return disturb(rng, y, periods, end) if rng.random() > calendar.pace else y


def simulate(rng, n_rows):
    """Series of one calendar: its periods, their histories, some steps ahead, and the truths."""
    calendar = draw_calendar(rng)
    # A long series is dear to make and to describe, so it gives more origins and more steps.
    n_steps = int(np.clip(calendar.longest**0.5 / 3, 4, 32))
    n_origins = int(np.clip(calendar.longest**0.5 / 12, 2, 5))
    histories, steps, truths = [], [], []
    for _ in range(n_rows // (n_steps * n_origins)):
        ratio = calendar.longest / calendar.shortest
        length = round(calendar.shortest * ratio ** rng.beta(1.7, 1.3))
        if rng.random() < 0.05:
            length = round(between(rng, 2, calendar.shortest))
        y = one_series(rng, length, calendar)
        for origin in range(n_origins):
            end = max(math.ceil(length * (1 - 0.35 * rng.random() * (origin > 0))), 2)
            reach = calendar.horizon
            if reach > 60:
                reach = min(between(rng, 24, 2 * reach), reach, 2 * end)
            steps.append(1 + (reach * rng.random(n_steps) ** 1.3).astype(np.int64))
            truths.append(y[end - 1 + steps[-1]])
            histories.append(y[:end].copy())
            if rng.random() > 0.7 * calendar.pace:
                misrecord(rng, histories[-1])
    lengths = np.array([len(history) for history in histories])
    panel = Panel.from_lengths(np.concatenate(histories), lengths)
    return calendar.periods, panel, np.array(steps), np.array(truths)
