"""scikit-learn's input checks, with a short cut for input that needs no conversion."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.validation import validate_data

FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


def clean_floats(data: Any) -> NDArray[Any] | None:
    """The values of an array or pandas object if they are all finite floats, or else None."""
    values = data.to_numpy() if isinstance(data, pd.DataFrame | pd.Series) else data
    if type(values) is not np.ndarray or values.dtype not in FLOATS or not values.size:
        return None
    flat = values.ravel(order="K")
    return values if np.isfinite(np.vdot(flat, flat)) else None


def check_features(estimator: Any, X: Any, *, reset: bool) -> NDArray[Any]:
    """Return X as a matrix of finite floats, and record or check its columns."""
    values = clean_floats(X)
    if values is None or values.ndim != 2:
        values = validate_data(estimator, X, reset=reset, dtype=list(FLOATS))
        return np.asarray(values)
    if reset or not _has_fitted_columns(estimator, X):
        validate_data(estimator, X, reset=reset, skip_check_array=True)
    return values


def _has_fitted_columns(estimator: Any, X: Any) -> bool:
    names = getattr(estimator, "feature_names_in_", None)
    if isinstance(X, pd.DataFrame):
        return names is not None and X.columns.tolist() == names.tolist()
    return names is None and X.shape[1] == estimator.n_features_in_
