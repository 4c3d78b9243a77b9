"""The papers' measures as scikit-learn scorers. Greater is better, so errors are negated."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.metadata_routing import MetadataRequest

from skly import metrics
from skly.scorers.last_values import UnknownLastValue, last_values


class _Scorer:
    """What a search asks of a scorer before it passes on `sample_weight`."""

    def get_metadata_routing(self) -> MetadataRequest:
        """Ask for `sample_weight` when metadata routing is on."""
        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="sample_weight", alias=True)
        return request

    def _accept_sample_weight(self) -> bool:
        return True  # without routing, a search calls this on each of several scorers


@dataclass(frozen=True)
class TheilScorer(_Scorer):
    """Score minus `skly.metrics.theil`, reading the last known value from X.

    Parameters
    ----------
    last : str or int, optional
        The name or position of the column with the last known value. By default it is
        ``lag_1`` in a frame and the last column of an array, as `LagWindow` builds them.
        A column that the targets contradict is replaced by the earlier targets, or refused.
    reference : {"last", "step", "zero"}, default="last"
        The naive forecast, as in `skly.metrics.theil`.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> X, y = [[1.0, 0.0], [5.0, 0.0]], [2.0, 4.0]
    >>> TheilScorer(last=0)(DummyRegressor().fit(X, y), X, y)
    -1.0
    """

    last: str | int | None = None
    reference: metrics.Reference = "last"

    def __call__(self, estimator: Any, X: Any, y_true: Any, sample_weight: Any = None) -> float:
        """Score a fitted estimator's forecasts from X."""
        y_pred, y_last = estimator.predict(X), None
        if self.reference != "zero":
            y_true, y_last = _with_last_values(self, X, y_true, y_pred)
        return -metrics.theil(
            y_true, y_pred, y_last, reference=self.reference, sample_weight=sample_weight
        )


@dataclass(frozen=True)
class CorrelationScorer(_Scorer):
    """Score `skly.metrics.correlation` of the changes from the last known value.

    Parameters
    ----------
    last : str or int, optional
        The column with the last known value, as in `TheilScorer`.
    changes : bool, default=True
        With False, correlate the values themselves, which suits returns and flatters prices.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> X, y = [[1.0], [5.0]], [2.0, 4.0]
    >>> round(CorrelationScorer()(DummyRegressor().fit(X, y), X, y), 6)
    1.0
    """

    last: str | int | None = None
    changes: bool = True

    def __call__(self, estimator: Any, X: Any, y_true: Any, sample_weight: Any = None) -> float:
        """Score a fitted estimator's forecasts from X."""
        y_pred, y_last = estimator.predict(X), None
        if self.changes:
            y_true, y_last = _with_last_values(self, X, y_true, y_pred)
        return metrics.correlation(y_true, y_pred, y_last, sample_weight=sample_weight)


@dataclass(frozen=True)
class E1Scorer(_Scorer):
    """Score minus `skly.metrics.e1`, the mean squared error.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> X, y = [[1.0], [5.0]], [1.0, 5.0]
    >>> E1Scorer()(DummyRegressor().fit(X, y), X, y)
    -4.0
    """

    def __call__(self, estimator: Any, X: Any, y_true: Any, sample_weight: Any = None) -> float:
        """Score a fitted estimator's forecasts from X."""
        return -metrics.e1(y_true, estimator.predict(X), sample_weight=sample_weight)


@dataclass(frozen=True)
class LargestErrorScorer(_Scorer):
    """Score minus `skly.metrics.largest_error`, which `LyapunovMLPRegressor` lowers.

    Parameters
    ----------
    over : {"window", "all"}, default="window"
        The mean of each window's largest error, or the largest of all.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> X, Y = [[0.0], [0.0]], [[1.0, 0.0], [3.0, 6.0]]
    >>> LargestErrorScorer()(DummyRegressor().fit(X, Y), X, Y)
    -3.0
    """

    over: metrics.Over = "window"

    def __call__(self, estimator: Any, X: Any, y_true: Any, sample_weight: Any = None) -> float:
        """Score a fitted estimator's forecasts from X."""
        y_pred = estimator.predict(X)
        return -metrics.largest_error(y_true, y_pred, over=self.over, sample_weight=sample_weight)


@dataclass(frozen=True)
class HitRateScorer(_Scorer):
    """Score `skly.metrics.hit_rate`, which `DBNSGARegressor` raises when given a `tolerance`.

    Parameters
    ----------
    tolerance : float
        In the target's unit.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> X, y = [[0.0]] * 4, [0.0, 2.0, 2.0, 4.0]
    >>> HitRateScorer(tolerance=0.5)(DummyRegressor().fit(X, y), X, y)
    0.5
    """

    tolerance: float

    def __post_init__(self) -> None:
        metrics.hit_rate(0, 0, self.tolerance)  # inside a search, a refusal would be only a warning

    def __call__(self, estimator: Any, X: Any, y_true: Any, sample_weight: Any = None) -> float:
        """Score a fitted estimator's forecasts from X."""
        y_pred = estimator.predict(X)
        return metrics.hit_rate(y_true, y_pred, self.tolerance, sample_weight=sample_weight)


def _with_last_values(
    scorer: TheilScorer | CorrelationScorer, X: Any, y_true: Any, y_pred: Any
) -> tuple[Any, Any]:
    """The truths and the last known values. A row whose last value is lost is not scored."""
    name = type(scorer).__name__
    if y_pred is X or np.ndim(X) != 2:
        raise ValueError(
            f"{name} needs the last known value from X, and was given forecasts in its place, as "
            "RidgeCV does. Use this scorer with GridSearchCV, or use skly.e1_scorer here."
        )
    try:
        y_last, is_recovered, age = last_values(X, y_true, scorer.last)
    except UnknownLastValue as error:
        raise ValueError(
            f"{error}. Build X with LagWindow.make_pairs, whose lag_1 it is, or name that column "
            f"with {name}(last=...). Where a tool shuffles or drops columns, use skly.e1_scorer."
        ) from None
    if age:
        warnings.warn(
            f"The last column of X is {age} steps older than the target, so {name} takes the "
            f"previous target as the last known value. If the forecasts are for {age} steps "
            f"ahead, use {name}(last=-1).",
            stacklevel=3,
        )
    if not is_recovered:
        return y_true, y_last
    truths, is_lost = np.array(y_true, dtype=np.float64), np.isnan(y_last)
    truths[is_lost] = np.nan
    return truths, np.where(is_lost, 0.0, y_last)


theil_scorer = TheilScorer()
correlation_scorer = CorrelationScorer()
e1_scorer = E1Scorer()
largest_error_scorer = LargestErrorScorer()
