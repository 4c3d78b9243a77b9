"""What the default forecaster does with plain and with awkward values."""

import numpy as np
import pandas as pd
import pytest

from skly import Forecaster

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def forecast(data, horizon=10):
    return Forecaster(horizon, random_state=0).fit(data).predict()


def test_a_constant_and_a_line(inputs_folder):
    assert (forecast(pd.read_csv(inputs_folder / "constant.csv", index_col=0)) == 7).all().all()
    line = forecast(pd.read_csv(inputs_folder / "line.csv"))
    np.testing.assert_allclose(line["forecast"], np.arange(15, 25), atol=0.1)


def test_counts_stay_above_zero_and_a_trend_passes_through_it(inputs_folder):
    assert (forecast(pd.read_csv(inputs_folder / "counts.csv", index_col=0)) >= 0).all().all()
    free = Forecaster(12, bounds=(None, None), random_state=0).fit(np.linspace(20.3, 0.7, 30))
    assert free.predict()["forecast"].iloc[-1] < -5


def test_missing_values_at_the_end_keep_the_season_in_phase(inputs_folder):
    sales = pd.read_csv(inputs_folder / "absent_rows.csv", index_col=0, parse_dates=True)
    sales = sales["sales"].asfreq("D")
    sales.iloc[-3:] = np.nan
    week = forecast(sales, 7)["forecast"]
    assert week.index[0] == sales.index[-1] + pd.Timedelta(days=1)
    assert week.idxmax().day_name() == "Saturday"
    assert week.max() == pytest.approx(80, abs=4)
