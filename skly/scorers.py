"""The papers' measures as scikit-learn scorers. Greater is better, so errors are negated."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.metadata_routing import MetadataRequest

from skly import metrics
from skly.windows import NEWEST_LAG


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
        y_last = None if self.reference == "zero" else _last_values(X, self.last, self)
        y_pred = estimator.predict(X)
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
        y_last = _last_values(X, self.last, self) if self.changes else None
        y_pred = estimator.predict(X)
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


def _last_values(X: Any, last: str | int | None, scorer: _Scorer) -> ArrayLike:
    names = list(getattr(X, "columns", ()))
    if last is None:
        last = NEWEST_LAG if names else -1
    if not isinstance(last, str):
        return np.asarray(X)[:, last]
    if last not in names:
        # A guess would be worse: the wrong column can make any forecast look nearly perfect.
        raise ValueError(
            f'X has no column "{last}" with the last known value. Build X with '
            f"LagWindow.make_pairs, or name that column with {type(scorer).__name__}(last=...)."
        )
    return np.asarray(X[last])


theil_scorer = TheilScorer()
correlation_scorer = CorrelationScorer()
e1_scorer = E1Scorer()
