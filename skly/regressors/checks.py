"""Checks of the networks' parameters and training data."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_array, validate_data

from skly._engine.columns import Floats
from skly._validation import FLOATS, check_features, clean_floats


class Allowed(NamedTuple):
    """The values that a parameter may take: in words, and as a test."""

    words: str
    test: Callable[[Any], bool]


def one_of(*choices: Any) -> Allowed:
    words = " or ".join(map(repr, choices))
    return Allowed(words, lambda value: isinstance(value, str | None) and value in choices)


def either(first: Allowed, second: Allowed) -> Allowed:
    words = f"{first.words}, or {second.words}"
    return Allowed(words, lambda value: first.test(value) or second.test(value))


def one_or_more(item: Allowed) -> Allowed:
    words = f"{item.words}, or a tuple of them"
    return Allowed(words, lambda value: all(map(item.test, as_tuple(value))))


def as_tuple(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, tuple | list | np.ndarray) else (value,)


FLAG = Allowed("True or False", lambda x: isinstance(x, Integral | np.bool_))
FINITE = Allowed("a finite number", lambda x: isinstance(x, Real) and math.isfinite(x))
POSITIVE = Allowed("a number above 0", lambda x: FINITE.test(x) and x > 0)
NON_NEGATIVE = Allowed("a number of 0 or more", lambda x: FINITE.test(x) and x >= 0)
BELOW_ONE = Allowed("at least 0 and below 1", lambda x: FINITE.test(x) and 0 <= x < 1)
SHARE = Allowed("above 0 and below 1", lambda x: FINITE.test(x) and 0 < x < 1)
WHOLE = Allowed("a whole number of 0 or more", lambda x: isinstance(x, Integral) and int(x) >= 0)
COUNT = Allowed("a whole number above 0", lambda x: WHOLE.test(x) and x > 0)
GENERATOR = Allowed(
    "a NumPy generator or None",
    lambda x: isinstance(x, np.random.RandomState | np.random.Generator | None),
)
FUNCTION = Allowed("a function", callable)
INFINITY = Allowed("inf", lambda x: isinstance(x, Real) and x == math.inf)


def check_parameters(estimator: Any, allowed: dict[str, Allowed]) -> None:
    for name, (words, test) in allowed.items():
        value = getattr(estimator, name)
        if not test(value):
            raise ValueError(
                f"The '{name}' parameter of {type(estimator).__name__} must be {words}, "
                f"not {value!r}."
            )


def check_pairs(estimator: Any, X: Any, y: Any, *, reset: bool) -> tuple[NDArray[Any], Floats]:
    """X as a matrix of finite floats, and y in float64 with the dimensions that it had."""
    rows, targets = clean_floats(X), clean_floats(y)
    if rows is None or targets is None or targets.ndim > 2 or rows.shape[:1] != targets.shape[:1]:
        rows, targets = validate_data(
            estimator, X, y, reset=reset, dtype=list(FLOATS), multi_output=True
        )
        targets = check_array(targets, dtype=np.float64, ensure_2d=False, input_name="y")
    else:
        rows = check_features(estimator, X, reset=reset)
    return np.ascontiguousarray(rows), np.asarray(targets, dtype=np.float64)


def check_weights(sample_weight: Any, n_rows: int) -> Floats:
    if sample_weight is None or isinstance(sample_weight, Real):
        weights = np.full(n_rows, 1.0 if sample_weight is None else float(sample_weight))
    else:
        weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight has the shape {weights.shape} for {n_rows} rows. Give one for each."
        )
    sound = np.isfinite(weights) & (weights >= 0)
    if not sound.all():
        row = sound.argmin()
        raise ValueError(f"sample_weight is {weights[row]} in row {row}. Give 0 or more.")
    if not weights.any():
        raise ValueError("Every sample_weight is zero. Give at least one row a weight above zero.")
    return weights
