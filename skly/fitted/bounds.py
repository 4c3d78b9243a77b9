"""The floor and the ceiling of each history."""

import math
from typing import NamedTuple

import numpy as np

from skly._engine.compiling import compiled
from skly._engine.network import read_only
from skly.data.arrays import Floats, Ints
from skly.data.panel import Panel

_FEWEST_VISITS = 4
_COARSEST = 0.05  # the step below a ceiling, as a share of it. Coarser values are small counts.


class Bounds(NamedTuple):
    """The user's limits, infinite for none. None reads them from each history."""

    given: tuple[float, float] | None = None

    def limits(self, panel: Panel) -> tuple[Floats, Floats]:
        """The least and the greatest value that each history may take.

        Zero is the floor of one that was never negative. Its maximum is a ceiling if it has come
        back to it several times, and more often than to the next value below.

        >>> values = np.array([98, 100, 97, 100, 99, 100, 96, 100, 2, -1.0])
        >>> Bounds().limits(Panel.from_lengths(values, np.array([8, 2])))
        (array([  0., -inf]), array([100.,  inf]))
        """
        lows, highs = np.full((len(panel), 2), self.given or (-np.inf, np.inf)).T.copy()
        if self.given is None:
            stretches = np.array(panel.starts), np.array(panel.ends)
            _read_limits(read_only(panel.values), *stretches, lows, highs)
        return lows, highs


@compiled
def _read_limits(values: Floats, starts: Ints, ends: Ints, lows: Floats, highs: Floats) -> None:
    top = second = before = -math.inf
    at = n_top = n_second = visits = negatives = 0
    for i in range(len(starts)):
        # The next origin of the same series goes on from the last.
        if i == 0 or starts[i] != starts[i - 1] or ends[i] < at:
            top = second = before = -math.inf
            at, n_top, n_second, visits, negatives = starts[i], 0, 0, 0, 0
        for value in values[at : ends[i]]:
            if value > top:
                top, second, n_top, n_second, visits = value, top, 0, n_top, 0
            elif second < value < top:
                second, n_second = value, 0
            n_top, n_second = n_top + (value == top), n_second + (value == second)
            visits, negatives = visits + (before < value == top), negatives + (value < 0)
            before = before if math.isnan(value) else value
        at = ends[i]
        if not negatives:
            lows[i] = 0.0
        if visits >= _FEWEST_VISITS and n_top > n_second and top - second < _COARSEST * abs(top):
            highs[i] = top
