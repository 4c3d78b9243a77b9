"""Whatever is done to the last digits of a column, no forecast lies absurdly far from its data."""

import numpy as np
import pandas as pd
import pytest

from skly import DataNotice, Forecaster

pytestmark = pytest.mark.filterwarnings("ignore::skly.DataNotice")

DAYS = pd.date_range("2024-01-01", periods=127)
BLURS = {
    "divided": lambda column, random: (
        (units := random.integers(1, 999, len(column))) * column / units
    ),
    "once": lambda column, random: np.where(
        np.arange(len(column)) == 99, np.nextafter(column, 0), column
    ),
    "single": lambda column, random: np.where(
        random.random(len(column)) < 0.5, column.astype("f4"), column
    ),
    "summed": lambda column, random: np.diff(np.cumsum(column), prepend=0),
    "typed": lambda column, random: column * (1 + 1e-10 * random.integers(-1, 2, len(column))),
}


def assert_near(result, y):
    reach = 5 * max(np.nanmax(y) - np.nanmin(y), 1e-3 * np.nanmax(np.abs(y)))
    assert np.abs(np.asarray(result) - np.nanmean(y)).max() <= reach


@pytest.mark.parametrize("seed", range(len(BLURS)), ids=list(BLURS))
@pytest.mark.parametrize("role", ["covariate", "target", "both"])
def test_a_constant_stays_one_whatever_its_last_digits(quick, seed, role):
    random, blur = np.random.default_rng([seed, len(role)]), list(BLURS.values())[seed]
    price = blur(np.full(127, random.uniform(1, 10) * 10.0 ** random.integers(-6, 9)), random)
    y = random.poisson(100, 127) * 1.0 if role == "covariate" else blur(np.full(127, 9.99), random)
    price[120:] *= 1.05
    X = None if role == "target" else pd.DataFrame({"price": price}, DAYS)
    series = pd.Series(y[:120], DAYS[:120])
    for forecaster in (Forecaster(7, random_state=0), quick(7)):
        assert_near(forecaster.fit(series, X).predict(), y)
        later = series[-3:] * 1.05
        assert_near(forecaster.update(later).predict(), np.append(y, later))
    assert_near(forecaster.fill_gaps(series.mask(np.arange(120) % 17 > 13)), y)


def test_a_zero_up_to_rounding_has_no_effect_once_it_changes(quick):
    units = pd.Series(np.random.default_rng(0).poisson(100, 127) * 1.0, DAYS)
    plan = np.where(np.arange(127) < 120, 0, 0.5)
    blurred, exact = (
        pd.DataFrame({"discount": plan + zero}, DAYS) for zero in (units * 0.1 * 3 - units * 0.3, 0)
    )
    with pytest.warns(DataNotice, match="never varied and now does"):
        forecast = quick(7).fit(units[:120], blurred).predict()
    pd.testing.assert_frame_equal(forecast, quick(7).fit(units[:120], exact).predict())
