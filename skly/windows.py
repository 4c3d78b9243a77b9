"""Lag windows: from a series to the rows that a regressor learns from."""

import re
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from skly._series import Columns, Floats, column_name, place_name, read_columns, shape_of
from skly._validation import check_features, clean_floats

NEWEST_LAG = "lag_1"
_LAG_NAME = re.compile(r"(?:^|_)lag_(\d+)$")
_MAKE_PAIRS = "X, y = LagWindow(n_lags=...).make_pairs(series)"


class LagWindow(SelectorMixin, BaseEstimator):
    """Cut a series into windows of past values, each paired with the values that follow.

    `make_pairs` builds the rows, and `last_window` the row that forecasts the future. As a
    pipeline step it keeps the newest `n_lags` lags of such rows, so that a search can tune
    their number. It finds a frame's lags by name and passes the other columns through. A plain
    array is all lags, newest last.

    Parameters
    ----------
    n_lags : int, optional
        Past values in a window. As a pipeline step, the default keeps them all.
    horizon : int, default=1
        Future values that `make_pairs` pairs with each window.

    Attributes
    ----------
    lags_ : ndarray of shape (n_features,)
        How old each column seen in `fit` is: 1 for the newest lag, 0 if it is no lag.

    Examples
    --------
    >>> import pandas as pd
    >>> X, y = LagWindow(n_lags=2).make_pairs(pd.Series([10, 11, 13, 16]))
    >>> X.assign(target=y)
       lag_2  lag_1  target
    1   10.0   11.0    13.0
    2   11.0   13.0    16.0
    >>> LagWindow(n_lags=1).fit_transform(X)
    array([[11.],
           [13.]])
    """

    def __init__(self, n_lags: int | None = None, horizon: int = 1) -> None:
        self.n_lags = n_lags
        self.horizon = horizon

    def make_pairs(self, series: Any, X: Any = None) -> tuple[Any, Any]:
        """Build every window of a series, with its targets.

        Parameters
        ----------
        series : array-like of shape (n_times,)
            The values in time order; a dated Series is put in that order. A window or target
            that touches a missing value is dropped.
        X : array-like of shape (n_times, n_covariates), optional
            Other series, whose lags are added as ``<name>_lag_k``. Two pandas objects are
            matched by index, and anything else by position.

        Returns
        -------
        lags : DataFrame or ndarray of shape (n_pairs, n_lags * (n_covariates + 1))
            Oldest lag first, with the series' own lags last. From pandas, or with `X`, it is a
            frame indexed by each window's origin: the time of ``lag_1``.
        targets : Series, DataFrame or ndarray of shape (n_pairs,) or (n_pairs, horizon)
        """
        horizon = check_scalar(self.horizon, "horizon", Integral, min_val=1)
        n_lags = self._window_length()
        columns, times = read_columns(series, X)
        values = columns[""]
        _check_length(values, n_lags + horizon, f"{n_lags} lags and a horizon of {horizon} need")
        starts = _complete_starts(columns, n_lags, horizon)
        targets = _cut(values[n_lags:], horizon, starts)
        lags = _lag_rows(columns, times, n_lags, starts)
        if times is None:
            return lags, targets[:, 0] if horizon == 1 else targets
        if horizon == 1:
            return lags, pd.Series(targets[:, 0], lags.index, name=getattr(series, "name", None))
        steps = [f"step_{step}" for step in range(1, horizon + 1)]
        return lags, pd.DataFrame(targets, lags.index, steps, copy=False)

    def last_window(self, series: Any, X: Any = None) -> Any:
        """Build the one row that forecasts what follows the series.

        Parameters
        ----------
        series, X
            As in `make_pairs`.

        Returns
        -------
        DataFrame or ndarray of shape (1, n_lags * (n_covariates + 1))
        """
        n_lags = self._window_length()
        columns, times = read_columns(series, X)
        _check_length(columns[""], n_lags, f"{n_lags} lags need")
        start = len(columns[""]) - n_lags
        for prefix, values in columns.items():
            missing = np.flatnonzero(np.isnan(values[start:]))
            if missing.size:
                raise ValueError(
                    f"The last window lacks the value of {column_name(prefix)} at "
                    f"{place_name(times, start + missing[-1])}. Fill it in, for example with "
                    "Forecaster.fill_gaps, or end the series before it."
                )
        return _lag_rows(columns, times, n_lags, np.array([start]))

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the lags among the columns of X, the rows that `make_pairs` built."""
        if self.n_lags is not None:
            check_scalar(self.n_lags, "n_lags", Integral, min_val=1)
        self._refuse_raw_series(X, y)
        if isinstance(X, pd.DataFrame):  # a column that only passes through may hold anything
            validate_data(self, X, skip_check_array=True)
        else:
            check_features(self, X, reset=True)
        if hasattr(self, "feature_names_in_"):
            found = (_LAG_NAME.search(name) for name in self.feature_names_in_)
            lags = np.array([int(match[1]) if match else 0 for match in found])
        else:
            lags = np.arange(self.n_features_in_, 0, -1)
        if self.n_lags is not None and self.n_lags > lags.max():
            raise ValueError(
                f"n_lags={self.n_lags}, but X holds {lags.max()} lags (n_features={lags.size}; a "
                f"frame's lags are named lag_1, lag_2, ...). Build enough with {_MAKE_PAIRS}."
            )
        self.lags_ = lags
        return self

    def transform(self, X: Any) -> Any:
        """Keep the newest `n_lags` lags, and every column that is no lag."""
        check_is_fitted(self, "lags_")
        self._refuse_one_dimension(X)
        if shape_of(X)[1:] == (1,) and self.n_features_in_ > 1:
            raise ValueError(
                f"X has 1 features, but LagWindow is expecting {self.n_features_in_} features as "
                "input. Cut a raw series with make_pairs, or with last_window to forecast."
            )
        if isinstance(X, pd.DataFrame) and clean_floats(X) is None:
            return super().transform(X)
        return check_features(self, X, reset=False)[:, self._get_support_mask()]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self, "lags_")
        return self.lags_ <= (self.n_lags or np.inf)

    def _window_length(self) -> int:
        if self.n_lags is None:
            raise ValueError("Windows need a length. Give one, as in LagWindow(n_lags=20).")
        return int(check_scalar(self.n_lags, "n_lags", Integral, min_val=1))

    def _refuse_one_dimension(self, X: Any) -> None:
        if len(shape_of(X)) == 1:
            raise ValueError(
                "X is a raw series (n_features=1), and this step takes rows of lags. Reshape "
                f"your data with {_MAKE_PAIRS}, or with last_window to forecast."
            )

    def _refuse_raw_series(self, X: Any, y: Any) -> None:
        self._refuse_one_dimension(X)
        if shape_of(X)[1:] != (1,):
            return
        if hasattr(X, "columns"):
            is_lag = X.columns[0] == NEWEST_LAG
        else:  # one lag from make_pairs looks the same, but is not its own target
            is_lag = self.n_lags == 1 if y is None else not np.array_equal(np.ravel(X), np.ravel(y))
        if not is_lag:
            self._refuse_one_dimension(np.ravel(X))


def _check_length(values: Floats, needed: int, purpose: str) -> None:
    if len(values) < needed:
        raise ValueError(
            f"The series has {len(values)} values, and {purpose} at least {needed}. "
            "Give a longer series, or ask for shorter windows."
        )


def _complete_starts(columns: Columns, n_lags: int, horizon: int) -> NDArray[np.intp]:
    """Where the windows start that, with their targets, touch no missing value."""
    n_windows = len(columns[""]) - n_lags - horizon + 1
    complete = np.ones(n_windows, dtype=bool)
    for prefix, values in columns.items():
        missing = np.isnan(values)
        if not missing.any():
            continue
        span = n_lags if prefix else n_lags + horizon
        seen = np.concatenate([[0], np.cumsum(missing)])
        complete &= seen[span : span + n_windows] == seen[:n_windows]
        if not complete.any():
            raise ValueError(
                f"A window needs {span} known values in a row, and {column_name(prefix)} leaves "
                f"none: it lacks {seen[-1]} of {len(values)}. Fill the gaps, check that any X has "
                "the series' index, or ask for shorter windows."
            )
    return np.flatnonzero(complete)


def _cut(values: Floats, length: int, starts: NDArray[np.intp]) -> Floats:
    return sliding_window_view(values, length)[starts]


def _lag_rows(
    columns: Columns, times: pd.Index | None, n_lags: int, starts: NDArray[np.intp]
) -> Any:
    blocks = [_cut(values, n_lags, starts) for values in columns.values()]
    rows = blocks[0] if len(blocks) == 1 else np.hstack(blocks)
    if times is None:
        return rows
    names = [f"{prefix}lag_{age}" for prefix in columns for age in range(n_lags, 0, -1)]
    return pd.DataFrame(rows, times[starts + n_lags - 1], names, copy=False)
