import numpy as np
import pytest

from skly._rounding import is_constant


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("price", [9.99, -0.19, 3e-20, 12345.678])
def test_revenue_over_units_is_constant(price, dtype):
    units = np.arange(1, 500, dtype=dtype)
    prices = units * dtype(price) / units
    assert np.ptp(prices) > 0
    assert is_constant(prices)
    assert is_constant(prices.astype(np.float64))


@pytest.mark.parametrize(
    "values",
    [[1.7e9, 1.7e9 + 1], [10**7, 10**7 + 1], [1e-30, 2e-30], [0, 1e-9], [True, False], [1, np.inf]],
)
def test_small_but_real_changes_are_not(values):
    assert not is_constant(np.array(values))


def test_missing_values_are_skipped():
    rows = np.array([[np.nan, np.nan, np.nan], [2, np.nan, 2], [2, np.nan, 3]])
    assert is_constant(rows, axis=1).tolist() == [True, True, False]


@pytest.mark.parametrize("price", [9.99, 0.19, 12345.678])
def test_a_discount_of_nothing_is_constant(price):
    units = np.arange(1.0, 500)
    paid = units * price / units
    for discount in price - paid, 100 * (1 - paid / price), units * price - np.cumsum(paid):
        assert np.ptp(discount) > 0
        assert is_constant(discount)
