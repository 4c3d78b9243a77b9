"""A launch starts a history afresh: the dormant time before it says nothing of what follows."""

from dataclasses import replace

import numpy as np

from skly.data.panel import Panel
from skly.models.histories import known_mean, tails

_SHORTEST, _LONGEST = 3, 100  # steps since a launch
_DORMANT = 0.02  # the mean before it, as a share of the mean since


def since_launch(panel: Panel) -> Panel:
    """Cut each history that has lately left zero for a level far above all its earlier values."""
    is_off = tails(panel, _LONGEST + 1)[:, ::-1] <= 0
    steps = is_off.argmax(axis=1)
    rows = np.flatnonzero((steps >= _SHORTEST) & (panel.lengths >= 3 * steps))
    if not len(rows):
        return panel
    steps, recent = steps[rows], panel.take(rows)
    before = np.abs(tails(recent.without_last(steps), int(recent.lengths.max())))
    level = known_mean(tails(replace(recent, starts=recent.ends - steps), _LONGEST))
    is_new = (known_mean(before) < _DORMANT * level) & (np.fmax.reduce(before, axis=1) < level / 2)
    if not is_new.any():
        return panel
    starts = panel.starts.copy()
    starts[rows[is_new]] = (recent.ends - steps)[is_new]
    return replace(panel, starts=starts)
