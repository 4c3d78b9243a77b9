"""A logger's stamps are put on their steps, and no others."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from skly import DataNotice, Forecaster
from skly.models import SeasonalNaive

pytestmark = pytest.mark.filterwarnings("ignore::skly.DataNotice")


def logged(step, jitter=0.0, creep=0.0, count=600, start="2024-03-01", zone=None, resolution="s"):
    """A cycle of 24 steps, read at stamps that miss the steps by these shares of one."""
    noise = np.random.default_rng(0).uniform(-jitter, jitter, count)
    places = np.arange(count) * (1 + creep) + noise
    times = pd.Timestamp(start, tz=zone) + pd.to_timedelta(places * pd.Timedelta(step).value)
    return pd.Series(
        np.sin(places * np.pi / 12),
        times.tz_convert("UTC").floor(resolution).tz_convert(zone)
        if zone
        else times.floor(resolution),
    )


def seasonal():
    return Forecaster(24, model=SeasonalNaive(), season=24, random_state=0)


@pytest.mark.parametrize(
    ("step", "options"),
    [
        ("1h", {"jitter": 0.002}),
        ("1h", {"jitter": 0.2, "resolution": "ns"}),
        ("1h", {"jitter": 0.05, "zone": "Europe/Paris", "start": "2024-03-20"}),
        ("10min", {"jitter": 0.01, "start": "2024-03-01 00:03"}),
        ("45s", {"jitter": 0.05}),
        ("1D", {"jitter": 0.03, "resolution": "15min", "start": "2024-03-01 08:00"}),
    ],
)
def test_jitter_is_taken_out(step, options):
    exact = logged(step, **(options | {"jitter": 0}))
    y = exact.set_axis(logged(step, **options).index)
    with pytest.warns(DataNotice, match="moved to their steps"):
        forecaster = seasonal().fit(y[:-5])
    expected = seasonal().fit(exact[:-5]).update(exact[-5:]).predict()
    assert_frame_equal(forecaster.update(y[-5:-1]).update(y[-1:]).predict(), expected)
    assert seasonal().fill_gaps(y.mask(y.index == y.index[9])).index.equals(y.index)


@pytest.mark.parametrize("creep", [0.001, -0.001, 0.02, -0.02])
def test_stamps_that_creep_keep_their_time_of_day(creep):
    y = logged("1h", creep=creep)
    forecast = seasonal().fit(y).predict()["forecast"]
    hours = (forecast.index - y.index[0]) / pd.Timedelta("1h")
    assert abs(forecast.index[0] - y.index[-1] - pd.Timedelta("1h")) < pd.Timedelta("5min")
    assert np.abs(forecast - np.sin(hours * np.pi / 12)).mean() < 0.1
    assert seasonal().fill_gaps(y)[y.index].equals(y)


def test_a_timetable_is_no_jitter():
    bars = pd.to_timedelta([9.5, 10, 11, 12, 13, 14, 15, 16], "h")
    times = pd.DatetimeIndex(
        [day + bar for day in pd.bdate_range("2024", periods=31) for bar in bars]
    )
    assert seasonal().fit(pd.Series(1.0, times[:-24])).predict().index.equals(times[-24:])


def test_covariates_of_the_same_logger_move_with_it(quick):
    times = logged("1h", jitter=0.1).index
    X = pd.DataFrame({"x": np.random.default_rng(0).normal(size=len(times))}, times)
    forecast = quick().fit(3 * X["x"][:-5].rename("y"), X).predict()["forecast"]
    np.testing.assert_allclose(forecast, 3 * X["x"][-5:], atol=0.1)


def test_a_first_late_stamp_may_come_in_an_update():
    y = logged("1h")
    forecaster = seasonal().fit(y[:-1]).update(y[-1:].shift(freq="2s"))
    assert_frame_equal(forecaster.predict(), seasonal().fit(y[:-1]).update(y[-1:]).predict())
