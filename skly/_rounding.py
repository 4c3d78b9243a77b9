"""Whether numbers differ only by rounding. Ask before dividing by a spread."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

# As shares of a value. A double has digits to spare for long sums and for text; a single has not.
_DOUBLE_ROUNDING = 1e-12
_SINGLE_ROUNDING = 4 * float(np.finfo(np.float32).eps)
# What is left when nearly equal numbers are subtracted: a tiny number with only a few bits.
_LARGEST_RESIDUE, _RESIDUE_BITS = 1e-6, 12


def is_rounding(spread: ArrayLike, size: ArrayLike, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Whether a range or a standard deviation is mere rounding of `dtype` numbers near `size`.

    >>> is_rounding([0.0, 2e-15, 1e-6], 9.99).tolist()
    [True, True, False]
    >>> bool(is_rounding(1e-6, 9.99, np.float32))
    True
    """
    share = _SINGLE_ROUNDING if np.dtype(dtype) == np.float32 else _DOUBLE_ROUNDING
    return np.asarray(np.asarray(spread) <= share * np.abs(size))


def is_constant(values: NDArray[Any], axis: int = 0) -> NDArray[Any]:
    """Whether the values along `axis` are equal up to rounding. NaN is skipped.

    Singles that were widened to doubles, as in a table of both, are known by their digits. So is
    a zero that came from a subtraction, such as the list price less revenue over units.

    >>> singles = np.float32([9.99, 9.990001])
    >>> is_constant(np.column_stack([singles, [1e7, 1e7 + 1], [5, np.nan]])).tolist()
    [True, False, True]
    """
    values = values if values.dtype.kind == "f" else values.astype(np.float64)
    low = np.fmin.reduce(values, axis, initial=np.inf).astype(np.float64)
    high = np.fmax.reduce(values, axis, initial=-np.inf).astype(np.float64)
    return is_one_value(low, high, values.dtype)


def is_one_value(low: NDArray[Any], high: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    """`is_constant`, for a caller that has the least and the greatest value."""
    ends = np.array([low, high], np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        spread, size = ends[1] - ends[0], np.abs(ends).min(axis=0)
        # Whole numbers and short fractions fit a single too, but are exact.
        widened = (ends.astype(np.float32) == ends).all(axis=0) & (ends % 0.5 != 0).any(axis=0)
        is_residue = (np.abs(ends) < _LARGEST_RESIDUE) & (
            np.frexp(ends)[0] * 2**_RESIDUE_BITS % 1 == 0
        )
    is_blurred_single = widened & is_rounding(spread, size, np.float32)
    return np.asarray(is_rounding(spread, size, dtype) | is_blurred_single | is_residue.all(axis=0))
