"""Measures of forecast error.

Each takes the true values and the forecasts in the same shape, (n_samples,) or
(n_samples, horizon), and pools all of them. A missing true value (NaN) is skipped. A missing
forecast is an error.
"""

from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

__all__ = ["correlation", "e1", "hit_rate", "largest_error", "mase", "smape", "theil"]

Floats = NDArray[np.float64]
Reference = Literal["last", "step", "zero"]
Over = Literal["window", "all"]

_ROUNDING = 64 * np.finfo(np.float64).eps


def theil(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    y_last: ArrayLike | None = None,
    *,
    reference: Reference = "last",
    sample_weight: ArrayLike | None = None,
) -> float:
    """Theil's coefficient: the root mean squared error over that of a naive forecast.

    Below 1 is better than the naive forecast. Where that forecast makes no error, as on a
    constant series, an exact forecast scores 1 and any other a huge finite number.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,) or (n_samples, horizon)
    y_last : array-like of shape (n_samples,), or float
        The last value known to each forecast. With a single number, `y_true` is the path
        that follows it. Not needed for ``reference="zero"``.
    reference : {"last", "step", "zero"}, default="last"
        The naive forecast: `y_last` at every step; the true value one step earlier, as in
        Cristea and Okamoto's formula; or zero, which suits returns.
    sample_weight : array-like of shape (n_samples,), optional

    Examples
    --------
    >>> theil([3.0, 5.0], [2.0, 4.0], y_last=[1.0, 3.0])
    0.5
    """
    truth, forecast = _read_pair(y_true, y_pred)
    naive = _naive_forecast(truth, y_last, reference)
    weights, truth, forecast, naive = _known(sample_weight, truth, forecast, naive)
    error = np.sqrt(_mean_square(forecast - truth, weights))
    return _ratio(error, np.sqrt(_mean_square(naive - truth, weights)), truth)


def correlation(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    y_last: ArrayLike | None = None,
    *,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Pearson's R between forecast and truth, or 0 where either is constant.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,) or (n_samples, horizon)
    y_last : array-like of shape (n_samples,), or float, optional
        The last value known to each forecast. With it, R is of the changes from that value.
        Prefer that: on the levels of a price, even repeating the last value scores near 1.
    sample_weight : array-like of shape (n_samples,), optional

    Examples
    --------
    >>> round(correlation([11, 19, 32], [9, 21, 28]), 2)
    0.96
    >>> round(correlation([11, 19, 32], [9, 21, 28], y_last=[10, 20, 30]), 2)
    -1.0
    """
    truth, forecast = _read_pair(y_true, y_pred)
    origin = _naive_forecast(truth, y_last, "zero" if y_last is None else "last")
    weights, truth, forecast, origin = _known(sample_weight, truth, forecast, origin)
    noise = _ROUNDING * np.abs(truth).max()
    truth, forecast = truth - origin, forecast - origin
    truth -= np.average(truth, weights=weights)
    forecast -= np.average(forecast, weights=weights)
    spreads = np.sqrt([_mean_square(truth, weights), _mean_square(forecast, weights)])
    if spreads.min() <= noise:
        return 0.0
    return float(np.clip(np.average(truth * forecast, weights=weights) / spreads.prod(), -1, 1))


def e1(y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None) -> float:
    """The score of the CATS competition: the mean squared error over all values.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,) or (n_samples, horizon)
    sample_weight : array-like of shape (n_samples,), optional

    Examples
    --------
    >>> e1([1.0, 2.0], [2.0, 5.0])
    5.0
    """
    weights, truth, forecast = _known(sample_weight, *_read_pair(y_true, y_pred))
    return _mean_square(forecast - truth, weights)


def largest_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    over: Over = "window",
    sample_weight: ArrayLike | None = None,
) -> float:
    """The largest absolute error of each row, averaged; or the largest of all.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,) or (n_samples, horizon)
    over : {"window", "all"}, default="window"
        With one step in a row, "window" is the mean absolute error.
    sample_weight : array-like of shape (n_samples,), optional
        Under "all", it only matters whether a weight is zero.

    Examples
    --------
    >>> largest_error([[1.0, 2.0], [3.0, 4.0]], [[2.0, 2.0], [4.0, 7.0]])
    2.0
    """
    if over not in ("window", "all"):
        raise ValueError(f'over must be "window" or "all", not {over!r}.')
    truth, forecast = _read_pair(y_true, y_pred)
    weights, errors = _known(sample_weight, np.fmax.reduce(np.abs(forecast - truth), axis=1))
    if over == "window":
        return float(np.average(errors, weights=weights))
    return float((errors if weights is None else errors[weights > 0]).max())


def hit_rate(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    tolerance: float,
    *,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The share of forecasts that lie within `tolerance` of the truth, in the target's unit.

    The other parameters are those of `e1`.

    Examples
    --------
    >>> hit_rate([1.0, 2.0], [1.5, 3.0], tolerance=0.5)
    0.5
    """
    if not (isinstance(tolerance, Real) and tolerance >= 0):
        raise ValueError(f"tolerance must be a number of 0 or more, not {tolerance!r}.")
    weights, truth, forecast = _known(sample_weight, *_read_pair(y_true, y_pred))
    return float(np.average(np.abs(forecast - truth) <= tolerance, weights=weights))


def smape(y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None) -> float:
    """Symmetric mean absolute percentage error, from 0 to 200. Zero for zero is no error.

    The parameters are those of `e1`.

    Examples
    --------
    >>> smape([0.0, 30.0], [0.0, 10.0])
    50.0
    """
    weights, truth, forecast = _known(sample_weight, *_read_pair(y_true, y_pred))
    size = np.abs(truth) + np.abs(forecast)
    shares = np.abs(forecast - truth) / np.where(size > 0, size, 1)
    return 200 * float(np.average(shares, weights=weights))


def mase(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    y_train: ArrayLike,
    season: int = 1,
    *,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Mean absolute error over that of the seasonal naive forecast on the history.

    A history that repeats exactly is treated as `theil` treats a constant series.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,) or (n_samples, horizon)
    y_train : array-like of shape (n_times,)
        The series' history, which may have missing values.
    season : int, default=1
        How far back the naive forecast looks.
    sample_weight : array-like of shape (n_samples,), optional

    Examples
    --------
    >>> mase([7.0, 9.0], [8.0, 8.0], y_train=[1.0, 3.0, 5.0])
    0.5
    """
    history = np.asarray(y_train, dtype=np.float64)
    if history.shape[1:] not in ((), (1,)) or season < 1:
        raise ValueError(
            f"y_train must be one series and season at least 1, but the shape is {history.shape} "
            f"and season={season}. Score each series by itself."
        )
    changes = np.abs(history[season:] - history[:-season])
    changes = changes[np.isfinite(changes)]
    if not changes.size:
        raise ValueError(
            f"y_train has no two known values {season} steps apart. "
            f"Give at least {season + 1} values, or a shorter season."
        )
    weights, truth, forecast = _known(sample_weight, *_read_pair(y_true, y_pred))
    return _ratio(np.average(np.abs(forecast - truth), weights=weights), changes.mean(), truth)


def _read_pair(y_true: ArrayLike, y_pred: ArrayLike) -> tuple[Floats, Floats]:
    truth, forecast = _as_rows(y_true), _as_rows(y_pred)
    if truth.shape != forecast.shape or not truth.size:
        raise ValueError(
            f"y_true has the shape {np.shape(y_true)} and y_pred {np.shape(y_pred)}. "
            "Give one forecast for each true value, and at least one."
        )
    _refuse(~np.isfinite(forecast) & ~np.isnan(truth), "y_pred is missing or infinite")
    _refuse(np.isinf(truth), "y_true is infinite")
    return truth, forecast


def _as_rows(values: ArrayLike) -> Floats:
    if isinstance(values, np.ma.MaskedArray):
        values = np.where(values.mask, np.nan, values.data)
    array = np.atleast_1d(np.asarray(values, dtype=np.float64))
    return array[:, None] if array.ndim == 1 else array


def _refuse(faults: NDArray[np.bool_], fault: str) -> None:
    if faults.any():
        raise ValueError(f"{fault} in row {np.nonzero(faults)[0][0]}. Correct or drop that row.")


def _naive_forecast(truth: Floats, y_last: ArrayLike | None, reference: str) -> Floats:
    if reference not in ("last", "step", "zero"):
        raise ValueError(f'reference must be "last", "step" or "zero", not {reference!r}.')
    if reference == "zero":
        return np.zeros_like(truth)
    if y_last is None:
        raise ValueError('Give y_last, the last value known to each forecast, or reference="zero".')
    last = _as_rows(y_last)
    paths = truth.T if last.size == 1 and truth.shape[1] == 1 else truth
    if last.shape != (len(paths), 1):
        raise ValueError(
            f"y_last has the shape {np.shape(y_last)} for {len(truth)} forecasts. "
            "Give one value for each."
        )
    _refuse(~np.isfinite(last), "y_last is missing or infinite")
    if reference == "last":
        return np.broadcast_to(last, paths.shape).reshape(truth.shape)
    return np.hstack([last, paths[:, :-1]]).reshape(truth.shape)


def _known(sample_weight: ArrayLike | None, *tables: Floats) -> tuple[Any, ...]:
    """The weights (or None), then each table, flat and without the places that any lacks."""
    weights = None
    if sample_weight is not None:
        weights = np.asarray(sample_weight, dtype=np.float64)
        if weights.shape != tables[0].shape[:1]:
            raise ValueError(
                f"sample_weight has the shape {weights.shape} for {len(tables[0])} rows. "
                "Give one weight for each."
            )
        _refuse(~(np.isfinite(weights) & (weights >= 0)), "sample_weight is negative or not finite")
        weights = np.repeat(weights, tables[0][0].size)
    flat = [table.ravel() for table in tables]
    missing = np.logical_or.reduce([np.isnan(values) for values in flat])
    if missing.any():
        flat = [values[~missing] for values in flat]
        weights = None if weights is None else weights[~missing]
    if not flat[0].size or (weights is not None and not weights.any()):
        raise ValueError("Nothing to score: every true value is missing or has a weight of zero.")
    return weights, *flat


def _mean_square(errors: Floats, weights: Floats | None) -> float:
    if weights is None:
        return float(errors @ errors / errors.size)
    return float((errors * weights) @ errors / weights.sum())


def _ratio(error: float, naive_error: float, truth: Floats) -> float:
    """Divide, staying finite where the naive forecast is exact: a search cannot rank NaN."""
    if naive_error > 0:
        return float(error / naive_error)
    rounding = _ROUNDING * max(np.abs(truth).max(), error)
    return float(error / rounding) if error > rounding else 1.0
