import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import skly
from skly.models import Naive, Pretrained

DAYS = pd.bdate_range("2024-01-01", periods=40)
SALES = pd.DataFrame(np.random.default_rng(0).normal(50, 5, (40, 2)), DAYS, ["a", "b"])


def test_quantiles_and_future_times_are_those_of_predict():
    forecaster = skly.Forecaster(3, model=Pretrained()).fit(SALES)
    table, quantiles = forecaster.predict(), forecaster.predict_quantiles([0.9, 0.5])
    assert_allclose(quantiles[["q_0.5", "q_0.9"]], table[["forecast", "hi_80"]])
    pd.testing.assert_frame_equal(forecaster.future_times(), table[["unique_id", "ds"]])
    with pytest.raises(ValueError, match="probabilities=95"):
        forecaster.predict_quantiles(95)


def test_in_sample_forecasts_see_only_the_steps_before_them():
    sales = SALES.mask(SALES > 58)
    forecaster = skly.Forecaster(model=Naive(), outliers=False).fit(sales)
    table = forecaster.predict_in_sample(ids=["b"])
    assert_allclose(table["actual"], sales["b"])
    assert_allclose(table["forecast"], sales["b"].ffill().shift())
    assert_allclose(forecaster.predict_in_sample(2)["forecast"][2:], table["forecast"][-2:])


def test_as_of_forecasts_from_an_earlier_end_and_leaves_the_forecaster():
    forecaster = skly.Forecaster(model=Naive(), outliers=False).fit(SALES)
    assert_allclose(forecaster.as_of(DAYS[9]).predict()["forecast"], SALES.iloc[9])
    assert_allclose(forecaster.predict()["forecast"], SALES.iloc[-1])
    with pytest.raises(ValueError, match="No series has a value by 2020-01-01"):
        forecaster.as_of("2020-01-01")
