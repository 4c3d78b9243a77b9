from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skly.data.holidays import Holidays
from skly.data.panel import Covariate, Dates, Panel
from skly.models.inputs import Inputs

TIMES = pd.date_range("2019-01-01", periods=830, unit="us")
STEPS = np.arange(1, 31)[None]


@pytest.fixture(scope="module")
def panel():
    random = np.random.default_rng(0)
    columns = Covariate("price", "known"), Covariate("visits", "past")
    holidays = Holidays.of(["DE"], 17_897, 18_730)
    dates = Dates(TIMES.to_numpy(), np.zeros(1, int), holidays, np.zeros(830, int))
    ends = np.array([800])
    values, covariates = random.normal(size=830), random.normal(size=(830, 2))
    return Panel(values, 0 * ends, ends, covariates, columns, (7,), dates=dates)


@pytest.fixture(scope="module")
def rows(panel):
    inputs = Inputs.fit(panel, 30)
    return pd.DataFrame(inputs.rows(panel, STEPS)[0], TIMES[800:], inputs.names)


def test_dates_and_holidays_agree_with_pandas(rows):
    assert_array_equal(rows["Saturday"] > 0, rows.index.day_name() == "Saturday")
    assert rows["end of the month"].idxmax() == pd.Timestamp("2021-03-31")
    assert list(rows.index[rows["holidays"] > 0].day) == [2, 5]  # Good Friday and Easter Monday
    assert list(rows.index[rows["holidays from +1 to +1"] > 0].day) == [1, 4]


def test_covariate_windows_agree_with_pandas(panel, rows):
    price = pd.Series(panel.covariates[:, 0], TIMES)
    price = price.clip(price[:800].min(), price[:800].max())
    usual = price[772:800].groupby(TIMES[772:800].day_of_week).mean()
    for name, expected in {
        "price at the step": price[800:] - price[:800].mean(),
        "price less in recent seasons of 7": price[800:] - usual[rows.index.day_of_week].to_numpy(),
        "price less at the origin": price[800:] - price.iloc[799],
        "price a step after, less at the step": (price.shift(-1) - price)[800:].fillna(0),
    }.items():
        assert_allclose(rows[name] / rows[name].std(), expected / expected.std(), atol=1e-5)


def test_inputs_are_bounded_and_read_no_past_covariate_ahead(panel, rows):
    inputs, covariates = Inputs.fit(panel, 30), panel.covariates.copy()
    covariates[800:, 1] = 7.0
    assert_array_equal(inputs.rows(replace(panel, covariates=covariates), STEPS)[0], rows)
    covariates[790::2], covariates[791::4] = 1e300, np.nan
    assert np.abs(inputs.rows(replace(panel, covariates=covariates), STEPS)).max() <= 5


def test_a_cycle_is_an_input_once_it_has_repeated(panel):
    names = Inputs.fit(panel.without_last(500), 30).names
    assert "Monday" in names
    assert not any("year" in name for name in names)
