"""Inputs from covariates: means over short windows, and differences of such means.

A forecast starts from recent values and recent seasons, so a learner needs to know how far a
covariate is from what it was then.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from skly._engine.compiling import compiled
from skly._rounding import is_constant
from skly.data.arrays import Floats, Ints
from skly.data.panel import Covariate, Panel

_MOST_INPUTS = 192
_SAMPLED_CELLS = 200_000
_WIDE_RANGE = 20  # a positive covariate that spans more than this factor is read as its logarithm
_BOUND = 5.0
_STEP, _ORIGIN, _NONE = 0, 1, -1


class Window(NamedTuple):
    """`size` rows, `stride` apart, that begin `first` rows after an anchor."""

    anchor: int
    """The step, the origin or, if above 1, the history's last row in the step's phase of it."""
    first: int = 0
    size: int = 1
    stride: int = -1


class _Input(NamedTuple):
    tier: int
    """Where there are too many inputs, the higher tiers go first."""
    name: str
    window: Window
    less: Window | None = None


class InputTable(NamedTuple):
    """An entry for each input, in the form that the kernel reads."""

    columns: Ints
    windows: Ints
    less: Ints
    """The window that is subtracted, or `_NONE` for the column's centre."""
    weights: Floats
    blanks: Floats
    """The value where unknown."""


class ColumnScales(NamedTuple):
    """An entry for each column."""

    lows: Floats
    highs: Floats
    centres: Floats
    is_logged: NDArray[np.bool_]
    is_known: NDArray[np.bool_]
    """Its rows after the origin may be read."""


@dataclass(frozen=True)
class CovariateInputs:
    names: tuple[str, ...]
    windows: Ints
    """A row for each `Window`."""
    table: InputTable
    scales: ColumnScales

    @classmethod
    def fit(cls, panel: Panel, horizon: int) -> Self:
        scales, spreads, changes, has_blanks = _measure(panel)
        wanted = [
            (entry, int(column))
            for column in _by_relevance(panel, np.flatnonzero(spreads > 0))
            for entry in _inputs_of(panel.columns[column], panel.seasons, has_blanks[column])
            if entry.less is None or changes[column] > 0
        ]
        wanted = sorted(wanted, key=lambda pair: pair[0].tier)[:_MOST_INPUTS]
        used = {window for entry, _ in wanted for window in (entry.window, entry.less) if window}
        numbers: dict[Window | None, int] = {one: at for at, one in enumerate(sorted(used))}
        columns = np.array([column for _, column in wanted], np.int64)
        less = np.array([numbers.get(entry.less, _NONE) for entry, _ in wanted], np.int64)
        is_flag = np.array([entry.name == "is blank" for entry, _ in wanted], np.bool_)
        table = InputTable(
            columns,
            np.array([numbers[entry.window] for entry, _ in wanted], np.int64),
            less,
            ~is_flag / np.where(less == _NONE, spreads[columns], changes[columns]),
            2 * is_flag.astype(np.float64),
        )
        names = tuple(f"{_title(panel.columns[column])} {entry.name}" for entry, column in wanted)
        return cls(names, np.array(sorted(used), np.int64).reshape(-1, 4), table, scales)

    def write(self, panel: Panel, steps: Ints, horizon: int, out: NDArray[np.float32]) -> None:
        """Fill the last inputs of each row."""
        if self.names:
            covariates = np.require(panel.covariates, np.float64, ("C", "W"))
            starts, ends, steps = (
                np.array(a, np.int64, order="C") for a in (panel.starts, panel.ends, steps)
            )
            _write(
                covariates, starts, ends, steps, horizon, self.windows, self.table, self.scales, out
            )


def _title(column: Covariate) -> str:
    return column.name if column.category is None else f"{column.name}={column.category}"


def _inputs_of(column: Covariate, seasons: tuple[int, ...], has_blanks: bool) -> Iterator[_Input]:
    now, origin = Window(_STEP), Window(_ORIGIN)
    if column.role == "static":
        yield _Input(0, "of the series", origin)
        return
    cycle = seasons[0] if seasons else 8
    stride = -max(cycle // 6, 1)
    recent = Window(_ORIGIN, 0, min(cycle // -stride, 7), stride)
    usual = Window(_ORIGIN, -cycle, 4, -cycle)
    extra = 0 if column.category is None else 2  # categories are many, and seldom act late
    if column.role == "past":
        yield _Input(1, "at the origin, less its usual", origin, usual)
        yield _Input(2 + extra, "of late, less before", recent, recent._replace(first=-cycle))
        yield _Input(3 + extra, "at the origin, less a step before", origin, Window(_ORIGIN, -1))
        for period in seasons[:1]:
            yield _Input(
                3 + extra,
                "a season ago, less its usual",
                Window(period),
                Window(period, -period, 3, -period),
            )
        return
    yield _Input(0, "at the step", now)
    if has_blanks and column.category is None:
        yield _Input(1, "is blank", now)
    for period in seasons[:2]:
        yield _Input(1, f"less in recent seasons of {period}", now, Window(period, 0, 4, -period))
        yield _Input(2 + extra, f"less a season of {period} ago", now, Window(period))
    yield _Input(1 + extra, "less of late", now, recent)
    yield _Input(2 + extra, "less at the origin", now, origin)
    yield _Input(2 + extra, "a step before, less at the step", Window(_STEP, -1), now)
    yield _Input(2 + extra, "a step after, less at the step", Window(_STEP, 1), now)
    yield _Input(2 + extra, "at the origin, less its usual", origin, usual)
    yield _Input(3 + extra, "shortly before, less at the step", Window(_STEP, -2, 3), now)
    yield _Input(3 + extra, "shortly after, less at the step", Window(_STEP, 2, 3, 1), now)
    yield _Input(3 + extra, "over the season before", recent._replace(anchor=_STEP, first=stride))


def _sampled_rows(panel: Panel) -> tuple[Ints, Ints]:
    """Positions spread over the histories, and for each an earlier one of the same history."""
    rng, lengths = np.random.default_rng(0), panel.lengths
    size = max(_SAMPLED_CELLS // max(len(panel.columns), 1), 2_000) if panel.columns else 0
    total = int(lengths.sum())
    places = np.arange(total) if total <= size else rng.integers(total, size=size)
    ends = np.cumsum(lengths)
    series = np.searchsorted(ends, places, side="right")
    ages = places - (ends - lengths)[series]
    backs = np.minimum(rng.integers(1, 2 * max(panel.seasons[:1] or (8,)), len(ages)), ages)
    return panel.starts[series] + ages, panel.starts[series] + ages - backs


def _measure(panel: Panel) -> tuple[ColumnScales, Floats, Floats, NDArray[np.bool_]]:
    """The columns' ranges, their spreads, their usual changes and whether they have blanks."""
    rows, earlier = (panel.covariates[positions] for positions in _sampled_rows(panel))
    is_blank = np.isnan(rows)
    lows, highs = np.fmin.reduce(rows, initial=np.inf), np.fmax.reduce(rows, initial=-np.inf)
    is_logged = (lows > 0) & (highs > _WIDE_RANGE * lows)
    is_varied = ~is_constant(rows)
    for values in rows, earlier:
        values[:, is_logged] = np.log(np.clip(values, lows, highs)[:, is_logged])
    counts = np.maximum((~is_blank).sum(axis=0), 1)
    centres = np.nansum(rows, axis=0) / counts
    # The floor keeps a rare flag from becoming a huge score.
    floors = np.where(is_varied, np.fmax.reduce(np.abs(rows - centres), initial=0.0) / 4, 0.0)
    spreads = np.maximum(np.sqrt(np.nansum((rows - centres) ** 2, axis=0) / counts), floors)
    moves = np.nan_to_num(np.abs(rows - earlier))
    changes = np.maximum(np.sqrt((moves**2).sum(axis=0) / counts), moves.max(axis=0, initial=0) / 6)
    # A covariate that only drifts must not have its first real step magnified.
    changes = np.where(changes > 0, np.maximum(changes, spreads / 10), 0.0)
    is_known = np.array([column.role == "known" for column in panel.columns], np.bool_)
    scales = ColumnScales(lows, highs, centres, is_logged, is_known)
    return (
        scales,
        spreads * is_varied,
        changes,
        is_blank.mean(axis=0) > 0.01 if len(rows) else is_varied,
    )


def _by_relevance(panel: Panel, columns: Ints) -> Ints:
    """The columns whose changes go most with the signs of the values' changes come first."""
    now, earlier = _sampled_rows(panel)
    signs = np.nan_to_num(np.sign(panel.values[now] - panel.values[earlier]))
    moves = np.nan_to_num(panel.covariates[now] - panel.covariates[earlier])[:, columns]
    scores = np.abs(signs @ moves) / (np.linalg.norm(moves, axis=0) + np.finfo(float).tiny)
    return columns[np.argsort(-scores, kind="stable")]


@compiled
def _write(
    covariates: Floats,
    starts: Ints,
    ends: Ints,
    steps: Ints,
    horizon: int,
    windows: Ints,
    table: InputTable,
    scales: ColumnScales,
    out: NDArray[np.float32],
) -> None:
    lows, highs, centres, is_logged, is_known = scales
    columns, own_windows, less, weights, blanks = table
    width, skipped = covariates.shape[1], out.shape[2] - len(columns)
    means, counts = np.empty((len(windows) + 1, width)), np.empty(width)
    means[_NONE] = centres
    for i in range(len(starts)):
        origin = ends[i] - 1
        last = min(origin + horizon, len(covariates) - 1)
        for j in range(steps.shape[1]):
            for w in range(len(windows)):
                anchor = windows[w, 0]
                if anchor == _ORIGIN and j > 0:
                    continue
                at = origin + windows[w, 1]
                at += steps[i, j] if anchor == _STEP else steps[i, j] % -anchor
                for c in range(width):
                    means[w, c], counts[c] = 0.0, 0.0
                for _ in range(windows[w, 2]):
                    if starts[i] <= at <= last:
                        for c in range(width):
                            value = covariates[at, c]
                            if not math.isnan(value) and (at <= origin or is_known[c]):
                                means[w, c] += min(max(value, lows[c]), highs[c])
                                counts[c] += 1
                    at += windows[w, 3]
                for c in range(width):
                    mean = means[w, c] / counts[c]  # NaN where nothing is known
                    means[w, c] = math.log(mean) if is_logged[c] else mean
            for k in range(len(columns)):
                x = (means[own_windows[k], columns[k]] - means[less[k], columns[k]]) * weights[k]
                x = min(max(x, -_BOUND), _BOUND) if not math.isnan(x) else blanks[k]
                out[i, j, skipped + k] = x
