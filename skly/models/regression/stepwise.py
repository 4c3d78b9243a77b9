"""Stepwise regression on cross products, with tests that allow for correlated errors."""

from typing import NamedTuple

import numpy as np

from skly.data.arrays import Floats, Mask
from skly.models.histories import ratio


class Fit(NamedTuple):
    is_chosen: Mask
    coefs: Floats
    """Of the chosen columns."""
    design_effects: Floats
    """For each of them, how many rows say as much as one independent row."""


def stepwise(
    products: Floats, null_scores: Floats, freedom: float, hurdles: Floats, start: Mask, most: int
) -> Fit:
    """Let columns enter while their squared t values pass their hurdles, and leave when they fail.

    Parameters
    ----------
    products
        Of the columns and, last, the target.
    null_scores
        The columns' products with noise of variance 1 that is correlated as the errors are, a
        column for each draw. They show how far an ordinary t value overstates the evidence.
    start
        The columns to begin with.
    """
    size = len(hurdles)
    table = np.hstack([products, np.vstack([null_scores, np.zeros(null_scores.shape[1])])])
    is_chosen, floors = np.zeros(size, dtype=bool), 1e-7 * np.diagonal(products)[:-1]
    for place in np.flatnonzero(start).tolist():
        if table[place, place] > floors[place]:
            _sweep(table, place, 1.0)
            is_chosen[place] = True
    for turn in range(3 * size + 1):
        residual = max(table[size, size], 1e-12 * products[-1, -1])
        variance = residual / max(freedom - is_chosen.sum(), 1e-9)
        pivots = np.abs(np.diagonal(table)[:size])
        effects = np.maximum(ratio((table[:size, size + 1 :] ** 2).mean(axis=1), pivots), 1.0)
        is_distinct = is_chosen | (pivots > floors)
        evidence = ratio(table[:size, size] ** 2 * is_distinct, pivots * variance * effects)
        # Of two that explain as much, the one with the lower hurdle is the simpler.
        gains = (evidence - hurdles) / hurdles**0.1 * (is_chosen.sum() < most)
        is_failing = is_chosen & (evidence < 0.9 * hurdles)
        gains = np.where(is_chosen, -1.0, gains)
        place = int(np.argmax(is_failing * (hurdles - evidence) if is_failing.any() else gains))
        if turn == 3 * size or not (is_failing.any() or gains[place] > 0):
            break
        _sweep(table, place, -1.0 if is_chosen[place] else 1.0)
        is_chosen[place] ^= True
    # What barely passed is probably overstated: each coefficient's prior is as wide as it is large.
    penalties = ratio(variance * effects, table[:size, size] ** 2)[is_chosen]
    gram = products[:-1, :-1][np.ix_(is_chosen, is_chosen)] + np.diag(penalties)
    coefs = np.linalg.solve(gram, products[:-1, -1][is_chosen])
    return Fit(is_chosen, coefs, effects[is_chosen])


def _sweep(table: Floats, place: int, direction: float) -> None:
    """Move a column into the regression, or out of it (Goodnight, 1979)."""
    pivot, column, row = table[place, place], table[:, place].copy(), table[place].copy()
    table -= np.outer(column / pivot, row)
    table[place], table[:, place] = direction * row / pivot, direction * column / pivot
    table[place, place] = -1 / pivot
