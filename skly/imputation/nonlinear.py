"""Better fills for a long series with nonlinear dynamics, as far as cut-out gaps bear them out."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from skly.data.arrays import Floats, Ints, Mask, runs
from skly.imputation.bridging import bridge
from skly.imputation.departures import JUMP
from skly.imputation.dynamics import WIDTH, Dynamics, find_dynamics
from skly.models.histories import ratio

FEWEST_STEPS = 1000
_FEWEST_WINDOWS, _MOST_WINDOWS = 400, 8192
_LONGEST_GAP, _MOST_GAPS = 64, 128
_FEWEST_TRIALS, _MOST_TRIALS = 4, 24
_LEAST_TRUST = 0.3
_NETWORKS, _PATHS = 4, 256


def follow_dynamics(
    filled: Floats, missing: Mask, refill: Callable[[Floats], Floats], seed: int
) -> Floats:
    """Blend the fills of one series with those of its own dynamics, if it shows any.

    `refill` fills a series in the way that gave `filled`. It is the rival in the trials.
    """
    centre, unit, jumps = _measure(filled, missing)
    gaps = _choose_gaps(missing, jumps)
    firsts = _clear_stretches(missing | jumps, WIDTH)[-_MOST_WINDOWS:]
    if not len(gaps) or len(firsts) < _FEWEST_WINDOWS or not unit:
        return filled
    row, rng = (filled - centre) / unit, np.random.default_rng(seed)
    windows, split = sliding_window_view(row, WIDTH)[firsts], len(firsts) * 4 // 5
    trials = _trial_gaps(missing | jumps, firsts[split], int(np.median(np.diff(gaps))))
    if len(trials) < _FEWEST_TRIALS:
        return filled
    dynamics = find_dynamics(windows[: split - WIDTH], windows[split:], rng)
    if dynamics is None:
        return filled

    noise, hidden = dynamics.noise(windows[split:]), missing.copy()
    cut = np.concatenate([np.arange(*gap) for gap in trials])
    hidden[cut] = True
    rival = (refill(np.where(hidden, np.nan, filled)) - centre) / unit
    tried = np.concatenate([_bridged(dynamics, noise, rival, hidden, gap, rng) for gap in trials])
    trust = _best_share(tried - rival[cut], row[cut] - rival[cut])
    if trust < _LEAST_TRUST:
        return filled

    dynamics = Dynamics.learn(windows, dynamics.n_lags, noise, rng, _NETWORKS)
    blended, floor = filled.copy(), 0.0 if filled.min() >= 0 else -np.inf
    for gap in gaps:
        fill = np.maximum(centre + unit * _bridged(dynamics, noise, row, missing, gap, rng), floor)
        # At the end stands a forecast, which is a stronger rival than the one in the trials.
        share = trust / 2 if gap[1] == len(row) else trust
        blended[slice(*gap)] += share * (fill - filled[slice(*gap)])
    return blended


def _measure(filled: Floats, missing: Mask) -> tuple[float, float, Mask]:
    """The centre, the size of a usual change, and the steps that an outsized change arrives at."""
    sizes = np.abs(np.diff(filled, prepend=filled[0]))
    decile = np.quantile(sizes[~missing], 0.9)
    deviation = 0.6 * decile  # were the changes normal
    return float(np.median(filled)), float(deviation), sizes > JUMP * decile


def _choose_gaps(missing: Mask, jumps: Mask) -> Ints:
    """The starts and ends of the longest gaps that have a past, and no jump near them."""
    gaps = np.column_stack(runs(missing))
    lengths = gaps[:, 1] - gaps[:, 0]
    first, last = np.searchsorted(np.flatnonzero(jumps), gaps + np.array([-WIDTH, WIDTH])).T
    usable = (gaps[:, 0] >= WIDTH) & (lengths <= _LONGEST_GAP) & (first == last)
    longest = np.argsort(-lengths[usable], kind="stable")[:_MOST_GAPS]
    return np.asarray(gaps[usable][longest])


def _clear_stretches(spoiled: Mask, length: int) -> Ints:
    """The first step of every stretch of this length that has no spoiled step."""
    counts = np.r_[0, np.cumsum(spoiled)]
    return np.flatnonzero(counts[length:] == counts[:-length])


def _trial_gaps(spoiled: Mask, first: int, length: int) -> Ints:
    """Known stretches to cut out, from `first` on, with known values between them."""
    margin = WIDTH // 4
    clear = _clear_stretches(spoiled, length + 2 * margin)
    starts = clear[clear >= first][:: length + 2 * margin] + margin
    starts = starts[:: len(starts) // (_MOST_TRIALS + 1) + 1]
    return np.column_stack([starts, starts + length])


def _bridged(
    dynamics: Dynamics,
    noise: float,
    row: Floats,
    missing: Mask,
    gap: Ints,
    rng: np.random.Generator,
) -> Floats:
    start, end = gap
    is_evidence = np.logical_and.accumulate(~missing[end : end + WIDTH])
    shocks = rng.standard_normal((_PATHS // 2, end - start))
    after = row[end : end + is_evidence.sum()]
    return bridge(dynamics, noise, row[:start], after, np.vstack([shocks, -shocks]))


def _best_share(offered: Floats, wanted: Floats) -> float:
    """How much of the offered corrections to take, by least squares, from 0 to 1."""
    return float(np.clip(ratio(offered @ wanted, offered @ offered), 0, 1))
