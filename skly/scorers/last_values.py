"""Find the last value known to each forecast, and check it against the targets.

A scorer is given X as some tool left it: with a column shuffled, or with only a few columns.
The wrong column can make any forecast look nearly perfect, so none is taken on trust.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skly._series import Floats
from skly.windows import NEWEST_LAG

_MOST_ROWS = 0.9  # must repeat the targets, in a column that is a lag; gaps break the others
_ROWS_PROBED, _FEWEST_PROBES, _LONGEST_LAG = 64, 4, 1024
_ROWS_TESTED, _STEPS_APART = 4096, 2.0
_CLEARLY = 4.0  # standard errors of a sign test


class UnknownLastValue(ValueError):
    """X does not hold the last known values. The message says why."""


class LastValues(NamedTuple):
    values: Floats
    are_recovered: bool = False
    """They are earlier targets, and NaN in the rows that have none."""
    doubtful_age: int = 0
    """Of a plain array's last column, where that is an older lag and so might be meant."""


def last_values(X: Any, y_true: Any, last: str | int | None) -> LastValues:
    """The value before each row's targets. `last` names its column, if the user did."""
    columns, targets = _Columns(X), np.asarray(y_true, dtype=np.float64)
    targets = targets.reshape(len(targets), -1)[:, 0]
    at = columns.place(last)
    values = columns[at]
    if len(values) != len(targets) or len(values) < 2 or _repeats(values, targets, 1).all():
        return LastValues(values)
    is_guess = last is None and not columns.names
    shift = _shift(values, targets)
    # Targets may lie several steps ahead, and several series may be dealt out in turn.
    if shift == 1 or (shift and (not is_guess or _shift(columns[at - 1], targets) == 2 * shift)):
        return LastValues(values)
    if last is None and (recovered := _from_other_lags(columns, targets, at, shift)) is not None:
        return recovered
    older = columns.older_lags(at) if last is None else [np.full(len(values), np.nan)] * 2
    rows = slice(-_ROWS_TESTED, None)
    tested = [column[rows] for column in (values, targets, *older)]
    if _is_unrelated(*tested) or (is_guess and _is_apart(*tested)):
        raise UnknownLastValue(
            f"The column {columns.label(at)} of X is not the last known value: it lies much "
            "further from the targets than one value does from the next"
        )
    return LastValues(values)


class _Columns:
    """The columns of an array or of any library's frame, as floats."""

    def __init__(self, X: Any) -> None:
        self.names = names = list(getattr(X, "column_names", getattr(X, "columns", ())))
        self._table = X if names else np.asarray(X)
        self.count = len(names) or self._table.shape[1]

    def __getitem__(self, at: int) -> Floats:
        """NaN for a column that is absent or holds no numbers."""
        if 0 <= at < self.count:
            column = self._table[self.names[at]] if self.names else self._table[:, at]
            try:
                return np.asarray(column, dtype=np.float64)
            except (TypeError, ValueError):
                pass
        return np.full(len(self._table), np.nan)

    def place(self, last: str | int | None) -> int:
        if last is None:
            last = NEWEST_LAG if self.names else -1
        if isinstance(last, str) and last in self.names:
            return self.names.index(last)
        if isinstance(last, str) or not -self.count <= last < self.count:
            raise UnknownLastValue(f"X has no column {last!r} with the last known value")
        return last % self.count

    def label(self, at: int) -> str:
        return repr(self.names[at]) if self.names else str(at)

    def older_lags(self, at: int) -> list[Floats]:
        """What should be the two values before the last known one."""
        if not self.names:
            return [self[at - 1], self[at - 2]]
        places = {name: place for place, name in enumerate(self.names)}
        return [self[places.get(name, -1)] for name in ("lag_2", "lag_3")]


def _from_other_lags(columns: _Columns, targets: Floats, at: int, shift: int) -> LastValues | None:
    """Where lags show that the rows follow each other, an earlier target is the last value."""
    if columns.names:
        second, third = columns.older_lags(at)
        shift = _shift(second, targets)
        if shift < 2 or _shift(third, targets) != shift + 1:
            return None
        return LastValues(_earlier_targets(targets, shift - 1, second, shift), True)
    # In either order of the lags, the newest lie near an end.
    places = sorted({*range(min(columns.count, 32)), *range(max(at - 32, 0), at + 1)})
    shifts = {found: place for place in places if (found := _shift(columns[place], targets))}
    # Rows that skip times have lags that repeat the targets too, but not side by side.
    in_a_row = any(abs(shifts.get(found + 1, -2) - place) == 1 for found, place in shifts.items())
    if not shift and not in_a_row:
        return None
    newest = min(shifts)
    if newest == 1:
        return LastValues(columns[shifts[1]])
    return LastValues(_earlier_targets(targets, 1, columns[shifts[newest]], newest), True, shift)


def _earlier_targets(targets: Floats, steps: int, witness: Floats, shift: int) -> Floats:
    """The targets `steps` rows back, wherever a lag of `shift` rows shows that none is left out."""
    ends = np.flatnonzero(_repeats(witness, targets, shift)) + shift
    edges = np.zeros(len(targets) + 1)
    edges[ends - shift + steps] += 1
    edges[ends + 1] -= 1
    return np.where(edges.cumsum()[:-1] > 0, np.roll(targets, steps), np.nan)


def _repeats(column: Floats, targets: Floats, shift: int) -> NDArray[np.bool_]:
    """Whether the column holds the target of `shift` rows before, from row `shift` on."""
    return _are_same(column[shift:], targets[:-shift])


def _shift(column: Floats, targets: Floats) -> int:
    """By how many rows the column lags behind the targets, or 0 if it is no lag of them."""
    longest = min(len(targets) // 2, _LONGEST_LAG)
    # Where the column stands still, any shift would fit.
    rows = np.flatnonzero(column[longest:] != column[longest - 1 : -1]) + longest
    rows = rows[:: len(rows) // _ROWS_PROBED + 1, None]
    if len(rows) < _FEWEST_PROBES:
        return 0
    shares = _are_same(column[rows], targets[rows - np.arange(1, longest + 1)]).mean(axis=0)
    return int(shares.argmax()) + 1 if shares.max() >= _MOST_ROWS else 0


def _are_same(first: Floats, second: Floats) -> NDArray[np.bool_]:
    """X may be in float32."""
    return np.asarray((first == second) | (first == second.astype(np.float32)))


def _is_unrelated(values: Floats, targets: Floats, second: Floats, third: Floats) -> bool:
    """Whether the values belong to other rows, or to another series.

    Steps count from their median, as rows at one time of day may all share a jump.
    """

    def exceeds(first: Floats, other: Floats) -> bool:
        return _is_clearly_larger(_centred(first), _centred(other))

    step = targets - values
    if exceeds(values - second, second - third) and exceeds(step, targets - second):
        return True
    is_unlike_lags = np.isnan(second).all() or exceeds(step, values - second)
    return bool(is_unlike_lags and exceeds(step, np.diff(targets, prepend=np.nan)))


def _is_apart(values: Floats, targets: Floats, second: Floats, third: Floats) -> bool:
    """Whether the values lie at another level than the targets."""
    steps = np.fmin(np.abs(values - second), np.abs(second - third))
    steps = np.fmax(steps, np.abs(np.diff(targets, prepend=np.nan)))
    return _is_clearly_larger(np.abs(targets - values), _STEPS_APART * steps)


def _centred(steps: Floats) -> Floats:
    known = steps[~np.isnan(steps)]
    return np.asarray(np.abs(steps - (np.median(known) if len(known) else 0.0)))


def _is_clearly_larger(first: Floats, second: Floats) -> bool:
    """A sign test of the rows where one is over twice the other."""
    more, fewer = np.count_nonzero(first > 2 * second), np.count_nonzero(second > 2 * first)
    return bool(more - fewer > _CLEARLY * np.sqrt(more + fewer) and more > 3 * fewer)
