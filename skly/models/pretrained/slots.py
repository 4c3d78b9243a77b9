"""The names of the shipped network's inputs, and where each lies in a row.

"Adjusted" is the history less its seasonal profiles; the rest refer to the values as they are.
A feature with ``step`` in its name is measured over spans proportional to the step ahead. Those
of a season come twice, for the shorter season and for the longer.
"""

from collections import namedtuple
from itertools import accumulate
from typing import Any

MEAN_SPANS = (3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 128, 256, 512, 2048)
SLOPE_SPANS = (3, 4, 6, 8, 12, 16, 24, 32, 64, 128, 512)
STEP_MULTIPLES = (0.5, 1.0, 2.0, 5.0)
ALLAN_SPANS = (4, 16, 64, 256)
RECENT_SPANS = (4, 12, 36, 144)
PERSISTENCE_SPANS = (1, 3, 10, 30)
SMOOTHING_RATES = (0.08, 0.2, 0.5)
LAGS, ORDER_STATISTICS, CYCLES = 8, 7, 3

# Adjusted values, as distances from the line that the base forecast follows.
_LEVELS = {
    "lag": LAGS,
    "mean": len(MEAN_SPANS),
    "line_end": len(SLOPE_SPANS) // 2,
    "smoothed": len(SMOOTHING_RATES),
    "step_mean": len(STEP_MULTIPLES),
    "cycle_mean": 2,
    "same_phase_level": 2,
    "recent_quantile": ORDER_STATISTICS,
    "overall_quantile": ORDER_STATISTICS,
}
# Values, as distances from the base forecast.
_VALUES = {
    "zero": 1,
    "last": 1,
    "extreme": 2,
    "seasonal_naive": 2 * CYCLES,
    "seasonal_naive_grown": 2,
    "phase_quantile": 2 * 5,
    "phase_climate": 2 * 5,
}
# Moves from the base forecast that a trend or a season suggests.
_MOVES = {
    "base_trend": 1,
    "drift": 2,
    "slope": len(SLOPE_SPANS),
    "step_slope": len(STEP_MULTIPLES),
    "profile": 2,
    "profile_curvature": 2,
    "profile_now": 2,
    "profile_growth": 2 * 4,
    "unshrunk": 2,
    "unshrunk_now": 2,
    "lately": 2,
    "lately_beside": 2,
    "lately_now": 2,
    "remainder": 2 * CYCLES,
    "same_stretch": 2 * 4,
}
# Logarithms of mean absolute changes and errors.
_SPREADS = {
    "change": 9,
    "change_beside_drift": 4,
    "step_error": 3,
    "step_change": 2,
    "allan_deviation": len(ALLAN_SPANS),
    "recent_change": len(RECENT_SPANS),
    "smoothing_error": len(SMOOTHING_RATES),
    "untamed_change": 1,
    "profile_size": 2,
    "seasonal_naive_error": 2 * 2,
    "phase_spread": 2,
    "phase_spread_now": 2,
}
# Numbers without a unit.
_SHAPES = {
    "step": 4,
    "step_skew": 1,
    "step_peakedness": 1,
    "length": 2,
    "is_logged": 1,
    "is_whole": 1,
    "relative_scale": 1,
    "missing_share": 1,
    "zero_share": 3,
    "ceiling_share": 1,
    "rising_share": 1,
    "unchanged_share": 1,
    "unchanged_run": 1,
    "kurtosis": 1,
    "spike_skew": 1,
    "persistence": len(PERSISTENCE_SPANS),
    "period": 2,
    "cycles": 2,
    "profile_share": 2 * 2,
    "seasonal_autocorrelation": 2 * 2,
    "amplitude_growth": 2 * 3,
    "phase_zero_share": 2,
}

_WIDTHS = _LEVELS | _VALUES | _MOVES | _SPREADS | _SHAPES
FEATURE_NAMES = tuple(
    f"{name}_{number}" if width > 1 else name
    for name, width in _WIDTHS.items()
    for number in range(width)
)
N_FEATURES = len(FEATURE_NAMES)
Slots = namedtuple("Slots", list(_WIDTHS))  # type: ignore[misc]
AT: Any = Slots(*list(accumulate(_WIDTHS.values(), initial=0))[:-1])
"""The first slot of each feature."""
VALUES, MOVES, SPREADS, SHAPES = AT.zero, AT.base_trend, AT.change, AT.step
