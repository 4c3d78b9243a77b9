"""Stamps of a logger, which aims at a fixed step and misses it a little, or ever more."""

from dataclasses import replace

import numpy as np

from skly.data.arrays import Ints, Mask, bounds_of, inner_differences, owners
from skly.data.axis import DAY, HOUR, MINUTE, SECOND, WEEK, Axis
from skly.data.calendars.even import Even
from skly.data.calendars.spacing import Spacing
from skly.data.notices import notify
from skly.data.rows import Rows

_ROUND_STEPS = np.concatenate(
    [
        np.outer([1000, 10_000, 100_000], [1, 2, 5]).ravel(),
        np.outer([SECOND, MINUTE], [1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30]).ravel(),
        HOUR * np.array([1, 2, 3, 4, 6, 8, 12]),
        [DAY, WEEK],
    ]
)
_EXAMINED = 100_000  # of the table's last rows
_LEAST_GAPS = 5
_TIMETABLE = 5 * MINUTE  # stamps as round as this are meant as they are


def find_logger_step(rows: Rows) -> int:
    """The step that the stamps aim at and miss; 0 if they hit it, or aim at none."""
    if rows.axis.kind != "datetime":
        return 0
    skipped = max(len(rows) - _EXAMINED, 0)
    ticks, bounds = rows.ticks[skipped:], np.unique((rows.bounds - skipped).clip(0))
    gaps = inner_differences(ticks, bounds)
    if len(gaps) < _LEAST_GAPS or gaps.min() == gaps.max():
        return 0
    usual = float(np.median(gaps))
    step = _round_step(usual)
    is_near = np.abs(gaps - usual) <= usual / 4
    if step > WEEK or is_near.mean() < 0.6 or np.mean(gaps < usual / 2) > 0.05:
        return 0
    clock = _clock(rows.axis, ticks, step)
    gaps = inner_differences(clock, bounds)
    resolution = np.gcd.reduce(gaps)
    if resolution > 0.9 * step:
        return 0
    # The calendar itself allows for a few moved days, and names a lone stray row.
    if step >= DAY:
        misses = _distance(gaps, DAY)
        return step if np.mean(misses != 0) > 0.4 else 0
    misses = np.abs(_distance(clock - np.repeat(clock[bounds[1:] - 1], np.diff(bounds)), step))
    is_general = np.mean(misses > 0) > 0.1 or misses.max() <= step / 10
    return step if resolution < _TIMETABLE and is_general else 0


def find_slight_jitter(new: Rows, latest: Ints, spacing: Spacing) -> int:
    """The step, if new stamps just miss those that follow each series' `latest`; else 0."""
    if new.axis.kind != "datetime" or not isinstance(spacing, Even) or spacing.step >= DAY:
        return 0
    misses = _distance(new.ticks - np.repeat(latest, new.lengths), spacing.step)
    return spacing.step if 0 < np.abs(misses).max() <= min(spacing.step / 10, _TIMETABLE) else 0


def snap_to_steps(
    rows: Rows, step: int, known: Ints | None = None, is_known: Mask | bool = True
) -> Rows:
    """Move each row to the nearest step, and keep the nearer of two that meet there.

    `known` is a step of each series, where `is_known`. The others' steps come from their stamps.
    """
    clock, series = _clock(rows.axis, rows.ticks, step), owners(rows.bounds)
    phases = _phases(clock, rows.bounds, step)
    if known is not None:
        phases = np.where(is_known, _clock(rows.axis, known, step), phases)
    ticks = _nearest_steps(rows.axis, rows.ticks, phases[series], step)
    is_first = (np.diff(ticks, prepend=0) != 0) | (np.diff(series, prepend=-1) != 0)
    kept = np.arange(len(rows))
    if not is_first.all():
        is_blank = np.isnan(rows.values).reshape(len(rows), -1).all(axis=1)
        kept = np.lexsort((np.abs(ticks - rows.ticks), is_blank, np.cumsum(is_first)))[is_first]
    axis, bounds = replace(rows.axis, nanoseconds=0), bounds_of(rows.count(is_first))
    return Rows(rows.ids, bounds, axis, ticks[kept], rows.values[kept])


def _nearest_steps(axis: Axis, ticks: Ints, phases: Ints, step: int) -> Ints:
    clock = _clock(axis, ticks, step)
    clock = clock - _distance(clock - phases, step)
    return clock if step % DAY else axis.from_wall(clock)


def steps_of(snapped: Rows, series: Ints, ticks: Ints, step: int) -> Ints:
    """The steps that some stamps have been moved to."""
    phases = _clock(snapped.axis, snapped.ticks[snapped.lasts], step)
    return _nearest_steps(snapped.axis, ticks, phases[series], step)


def notify_of_moves(given: Rows, snapped: Rows, step: int) -> None:
    ticks = steps_of(snapped, owners(given.bounds), given.ticks, step)
    moved, dropped = np.flatnonzero(ticks != given.ticks), len(given) - len(snapped)
    notify(
        len(moved),
        "time was moved to its step|times were moved to their steps",
        (
            f"{given.axis.label(given.ticks[row])} to {snapped.axis.label(ticks[row])}"
            for row in moved
        ),
        f"The stamps miss their spacing ({Even(step)}) a little."
        + f" Where two met at one step, the nearer is used ({dropped:,} in all)." * bool(dropped),
    )


def _round_step(usual: float) -> int:
    nearest = int(_ROUND_STEPS[np.abs(_ROUND_STEPS - usual).argmin()])
    if abs(usual - nearest) <= nearest / 20:
        return nearest
    unit = next((u for u in (DAY, HOUR, MINUTE, SECOND) if usual > 1.5 * u), 1000)
    rounded = max(round(usual / unit), 1) * unit
    if abs(usual - rounded) > rounded / 20:
        unit = max(unit // 60, 1000)
        rounded = max(round(usual / unit), 1) * unit
    return rounded


def _clock(axis: Axis, ticks: Ints, step: int) -> Ints:
    """Days follow the local clock, and a timer real time."""
    return ticks if step % DAY else axis.to_wall(ticks)


def _phases(clock: Ints, bounds: Ints, step: int) -> Ints:
    """One step of each series: its stamps' circular mean, or if they creep that of the last few."""
    turns = np.exp(2j * np.pi * (clock % step / step))
    means = np.add.reduceat(turns, bounds[:-1]) / np.diff(bounds)
    centres = np.round(np.angle(means) / (2 * np.pi) * step).astype(np.int64)
    spread = np.sqrt(-2 * np.log(np.abs(means).clip(1e-9, 1))) / (2 * np.pi) * step
    # Jitter shows from one stamp to the next, and creep only over many.
    changes = _distance(np.diff(clock, prepend=0), step).astype(float) ** 2
    changes[bounds[:-1]] = 0
    jitter = np.sqrt(np.add.reduceat(changes, bounds[:-1]) / np.diff(bounds) / 2)
    phases = np.where(spread <= 2 * jitter, centres, Even(step).anchors(clock, bounds)[:, 0])
    # On the round time if that is within the jitter, and else at least on a whole minute or second.
    cycle = min(step, DAY)
    unit = next((unit for unit in (15 * MINUTE, MINUTE, SECOND, 1000) if 10 * unit <= cycle), 1)
    unit = max(unit, SECOND) if step >= SECOND else unit
    is_round = np.abs(_distance(phases, cycle)) <= np.minimum(2.5 * jitter, cycle / 8)
    return phases - np.where(is_round, _distance(phases, cycle), _distance(phases, unit))


def _distance(spans: Ints, step: int) -> Ints:
    """From the nearest multiple of the step, with its sign."""
    return (spans + step // 2) % step - step // 2
