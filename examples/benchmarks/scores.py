"""The competitions' scores, written apart from skly so that they can judge it."""

from dataclasses import dataclass, field

import numpy as np

LEVELS = (80, 95)


@dataclass(frozen=True)
class Forecast:
    """One row per series and one column per step. `bounds` maps a level to (lower, upper)."""

    point: np.ndarray
    bounds: dict = field(default_factory=dict)


def score(suite, forecast):
    """Means over series. A missing true value is skipped, and a missing forecast is a failure."""
    if not np.isfinite(
        [forecast.point, *(b for pair in forecast.bounds.values() for b in pair)]
    ).all():
        raise ValueError("a forecast or a bound is missing")
    truth, scales = suite.hidden, naive_scales(suite)
    errors = np.abs(truth - forecast.point)
    sizes = np.abs(truth) + np.abs(forecast.point)
    scores = {
        "smape": _by_series(200 * errors / np.where(sizes == 0, 1, sizes)).mean(),
        "mase": (_by_series(errors) / scales).mean(),
        "worst_ratio": _worst_ratio(suite, errors),
    }
    for level, (lower, upper) in forecast.bounds.items():
        inside = np.where(np.isnan(truth), np.nan, (lower <= truth) & (truth <= upper))
        scores[f"cover_{level}"] = 100 * _by_series(inside).mean()
    if 95 in forecast.bounds:
        lower, upper = forecast.bounds[95]
        misses = np.maximum(lower - truth, 0) + np.maximum(truth - upper, 0)
        scores["msis"] = (_by_series(upper - lower + 2 / 0.05 * misses) / scales).mean()
    return scores


def naive_scales(suite):
    """Each series' mean absolute change over one season, on its known values."""
    lag = suite.season
    return np.array([np.nanmean(np.abs(values[lag:] - values[:-lag])) for values in suite.known])


def seasonal_naive(suite):
    """The last season, repeated."""
    last = [fill_from_last_season(values, suite.season)[-suite.season :] for values in suite.known]
    return np.array([np.resize(values, suite.horizon) for values in last])


def fill_from_last_season(values, season):
    """Fill each gap from one season earlier, or with the mean during the first season."""
    filled = values.copy()
    for gap in np.flatnonzero(np.isnan(values)):
        filled[gap] = filled[gap - season] if gap >= season else np.nanmean(values)
    return filled


def _worst_ratio(suite, errors):
    """The largest ratio to the seasonal naive's error, where that forecast is not exact."""
    naive = _by_series(np.abs(suite.hidden - seasonal_naive(suite)))
    return (_by_series(errors)[naive > 0] / naive[naive > 0]).max()


def _by_series(values):
    return np.nanmean(values, axis=1)
