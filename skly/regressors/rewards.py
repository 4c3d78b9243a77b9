"""Rewards in the target's unit: calling one safely, and the constant shift that earns the most."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skly._engine.columns import Floats

RewardFunction = Callable[[Floats, Floats], Any]

_VALUES_SEARCHED, _FEWEST_ROWS_SEARCHED = 4096, 256
_SHIFTS_AT_FIRST, _SHIFTS_PER_REFINEMENT, _REFINEMENTS = 33, 10, 2
_FURTHEST_SHIFT, _DIVERGED = 10.0, 1e3  # in multiples of the largest true value
_CLEAR_GAIN = 1.5  # in standard errors


@dataclass(frozen=True)
class Hit:
    """The reward of `tolerance=`."""

    tolerance: float

    def __call__(self, y_true: Floats, y_pred: Floats) -> Floats:
        return np.where(np.abs(y_true - y_pred) <= self.tolerance, 1.0, -1.0)


class _Curve(NamedTuple):
    """The mean reward at some shifts, in their order. Both are shaped (target, shift)."""

    shifts: Floats
    means: Floats

    @property
    def width(self) -> Floats:
        return np.asarray(np.ptp(self.shifts, axis=1))

    @property
    def peak(self) -> NDArray[np.intp]:
        """Among equally good shifts, the smallest."""
        is_best = self.means == self.means.max(axis=1, keepdims=True)
        return np.asarray(np.where(is_best, np.abs(self.shifts), np.inf).argmin(axis=1))

    def neighbour(self, by: int) -> Floats:
        """The shift so many places from the peak, shaped (target, 1)."""
        places = (self.peak + by).clip(0, self.shifts.shape[1] - 1)
        return np.take_along_axis(self.shifts, places[:, None], axis=1)

    def outward(self, if_level: int) -> NDArray[np.int64]:
        """The side, -1 or 1, beyond which a better shift may lie; or 0."""
        ends = [self.peak == 0, self.peak == self.shifts.shape[1] - 1]
        return np.select([np.ptp(self.means, axis=1) == 0, *ends], [if_level, -1, 1])

    def with_points(self, shifts: Floats, means: Floats) -> "_Curve":
        shifts, means = np.hstack([self.shifts, shifts]), np.hstack([self.means, means])
        order = shifts.argsort(axis=1)
        return _Curve(*(np.take_along_axis(part, order, axis=1) for part in (shifts, means)))


@dataclass(frozen=True, eq=False)
class Reward:
    """A reward function, with the true values and the weights of the rows that it judges."""

    function: RewardFunction
    y: Floats
    """With the dimensions that the user gave."""
    weights: Floats

    def __call__(self, rows: NDArray[np.int64], guesses: Floats) -> Floats:
        """The rewards of these rows' guesses. Both are shaped (row, target, guess)."""
        n_rows, n_targets, n_guesses = guesses.shape
        truths = self.y.take(rows, axis=0).repeat(n_guesses, axis=0)
        flat = guesses.transpose(0, 2, 1).reshape(truths.shape)
        rewards = self._checked(truths, flat).reshape(n_rows, n_guesses, -1)
        if rewards.shape[2] < n_targets:  # one reward for a whole row is shared among its targets
            rewards = rewards.repeat(n_targets, axis=2) / n_targets
        return rewards.transpose(0, 2, 1)

    def mean(self, rows: NDArray[np.int64], forecasts: Floats) -> float:
        """The weighted mean over the rows, of the sum over the targets."""
        rewards = self(rows, forecasts[:, :, None]).sum(axis=(1, 2))
        return float(np.average(rewards, weights=self.weights[rows]))

    @cached_property
    def searched_rows(self) -> NDArray[np.int64]:
        """Evenly spaced rows. The methods below take the forecasts of these."""
        wanted = max(_VALUES_SEARCHED // self.y[0].size, _FEWEST_ROWS_SEARCHED)
        return np.arange(0, len(self.y), len(self.y) // wanted + 1)

    def sensitivity(self, forecasts: Floats, step: Floats) -> float:
        """How much a reward changes when its forecast moves by about `step`."""
        moves = step[:, None] * np.array([-1, -0.3, 0, 0.3, 1])
        rewards = self(self.searched_rows, forecasts[:, :, None] + moves)
        return math.sqrt(rewards.var(axis=2).mean())

    def best_shift(self, forecasts: Floats, step: Floats) -> Floats:
        """For each target, the constant to add that earns the most; 0 without a clear gain.

        A gradient finds only the nearest peak. This looks wherever the errors lie, and further
        out for as long as the reward is level or still rises there.
        """
        errors = self.y[self.searched_rows].reshape(forecasts.shape) - forecasts
        shifts = np.quantile(errors, np.linspace(0.01, 0.99, _SHIFTS_AT_FIRST), axis=0).T
        shifts = np.column_stack([shifts[:, 0] - step, shifts, shifts[:, -1] + step])
        curve = _Curve(shifts, self._means(forecasts, shifts))

        def with_points(shifts: Floats) -> _Curve:
            return curve.with_points(shifts, self._means(forecasts, shifts))

        for side in cycle((-1, 1)):
            has_room = (curve.width > 0) & (curve.width < _FURTHEST_SHIFT * self._size)
            outward = curve.outward(side) * has_room
            if not outward.any():
                break
            curve = with_points(curve.neighbour(0) + (2 * outward * curve.width)[:, None])
        for _ in range(_REFINEMENTS):
            around = np.linspace(curve.neighbour(-1), curve.neighbour(1), _SHIFTS_PER_REFINEMENT)
            curve = with_points(around[:, :, 0].T)
        shift = curve.neighbour(0)[:, 0]
        return np.where(self.is_clearly_better(forecasts + shift, forecasts), shift, 0.0)

    def is_clearly_better(self, forecasts: Floats, others: Floats) -> NDArray[np.bool_]:
        """For each target, by a paired test."""
        gains = np.diff(self(self.searched_rows, np.stack([others, forecasts], axis=2)))[:, :, 0]
        gain = self._shares @ gains
        return np.asarray(gain > _CLEAR_GAIN * np.sqrt(self._shares**2 @ (gains - gain) ** 2))

    def _means(self, forecasts: Floats, shifts: Floats) -> Floats:
        rewards = self(self.searched_rows, forecasts[:, :, None] + shifts)
        return np.asarray((self._shares[:, None, None] * rewards).sum(axis=0))

    @cached_property
    def _shares(self) -> Floats:
        weights: Floats = self.weights[self.searched_rows]
        return weights / float(weights.sum())

    def _checked(self, truths: Floats, guesses: Floats) -> Floats:
        try:
            rewards = np.asarray(self.function(truths, guesses), dtype=np.float64)
        except Exception as error:
            raise self._fault(
                f"failed with {type(error).__name__}: {error}",
                "It gets y_true and y_pred as NumPy arrays, of any rows and in any order, and must "
                "return an array of numbers",
            ) from error
        if rewards.shape not in (truths.shape, truths.shape[:1]):
            raise self._fault(
                f"returned the shape {rewards.shape} for guesses of the shape {truths.shape}",
                "Return a reward for each guess, not their sum or mean",
            )
        # Where training has diverged, the fault is not the reward's.
        if not np.isfinite(rewards).all() and np.abs(guesses).max() <= _DIVERGED * self._size:
            at = tuple(np.argwhere(~np.isfinite(rewards))[0])
            raise self._fault(
                f"returned {rewards[at]} for y_true={truths[at]} and y_pred={guesses[at]}",
                "Guesses explore on both sides of the truth, so give each a finite reward",
            )
        return rewards

    @cached_property
    def _size(self) -> float:
        return float(np.abs(self.y).max()) or 1.0

    def _fault(self, fault: str, remedy: str) -> ValueError:
        name = getattr(self.function, "__name__", None) or repr(self.function)
        return ValueError(f"The reward function {name} {fault}. {remedy}.")
