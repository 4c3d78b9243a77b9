import holidays
import numpy as np
import pandas as pd
import pytest
from dateutil.easter import easter
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import skly
from skly import DataNotice, Forecaster
from skly.models import DynamicRegression, Pretrained

DAYS = pd.date_range("2021-01-01", "2023-07-20")


def regression(horizon, **params):
    return Forecaster(horizon, model=DynamicRegression(Pretrained()), random_state=0, **params)


def is_holiday(times, country, subdiv=None):
    listed = holidays.country_holidays(country, subdiv=subdiv, years=set(times.year))
    return times.normalize().isin(pd.to_datetime(list(listed)))


def noisy(truth, spread=1.0):
    return truth + np.random.default_rng(0).normal(0, spread, len(truth))


@pytest.fixture(scope="module")
def two_countries():
    table = pd.concat(
        pd.DataFrame(
            {
                "unique_id": name,
                "ds": DAYS,
                "code": code,
                "truth": 100.0 - 40 * is_holiday(DAYS, code),
            }
        )
        for name, code in [("boston", "US"), ("lyon", "FR")]
    )
    table["y"] = noisy(table["truth"])
    is_past = table["ds"] < "2023-07-01"
    return table[is_past], table[["unique_id", "code"]].drop_duplicates(), table[~is_past]


def test_each_series_keeps_the_holidays_of_its_code(two_countries, tmp_path):
    past, codes, future = two_countries
    forecaster = regression(20, holidays="code").fit(past, codes)
    forecast = forecaster.predict()
    assert_allclose(forecast["forecast"], future["truth"], atol=3)
    assert forecaster.covariates_ == ()
    forecaster.save(tmp_path / "model.skly")
    assert_frame_equal(skly.load(tmp_path / "model.skly").predict(), forecast)
    by_id = regression(20, holidays="code", id_col=["unique_id", "code"]).fit(past).predict()
    assert_allclose(by_id["forecast"], forecast["forecast"])


def test_a_series_added_later_brings_its_own_code(two_countries):
    past, codes, _ = two_countries
    forecaster = regression(20, holidays="code").fit(past, codes)
    new = past[past["unique_id"] == "lyon"].tail(20).assign(unique_id="nice")
    with pytest.warns(DataNotice, match='no holiday code .*"nice"'):
        forecaster.update(new)
    forecaster.update(X=pd.DataFrame({"unique_id": ["nice"], "code": ["FR"]}))
    forecast = forecaster.predict(ids=["nice"]).set_index("ds")["forecast"]
    assert forecast.idxmin() == pd.Timestamp("2023-07-14")


def test_dask_gives_the_same_forecasts_and_parts(two_countries):
    dd = pytest.importorskip("dask.dataframe")
    past, codes, _ = two_countries
    local = regression(20, holidays="code").fit(past, codes).explain()
    lazy = regression(20, holidays="code").fit(dd.from_pandas(past, npartitions=2), codes)
    parts = lazy.explain().compute().sort_values(["unique_id", "ds"])
    assert_allclose(parts.iloc[:, 2:], local.iloc[:, 2:])
    assert_allclose(local["baseline"], 100, atol=2)


def test_the_days_around_a_moving_holiday_are_learnt():
    times = pd.date_range("2019-01-01", "2024-04-10")
    offsets = pd.Series([(day.date() - easter(day.year)).days for day in times], times)
    truth = 100 + offsets.map({-3: 60, -2: -70, 2: 25}).fillna(0)
    forecast = regression(20, holidays="IT").fit(noisy(truth)[:-20]).predict()
    assert_allclose(forecast["forecast"], truth[-20:], atol=4)


def test_a_holiday_has_a_shape_within_the_day():
    hours = pd.date_range("2022-01-01", "2022-11-02 23:00", freq="h")
    is_working = (hours.day_of_week < 5) & ~is_holiday(hours, "DE", "BY")
    truth = pd.Series(50 + 40.0 * (is_working & (hours.hour >= 8) & (hours.hour < 17)), hours)
    forecast = regression(72, holidays="de-by").fit(noisy(truth)[:-72]).predict()
    assert_allclose(forecast["forecast"], truth[-72:], atol=4)


@pytest.mark.parametrize("rule", ["W-SUN", "MS", "ME"])
def test_longer_steps_count_their_holidays(rule):
    days = pd.date_range("2012-01-02", "2023-12-31")
    lost = pd.Series(is_holiday(days, "GB", "ENG") * 1.0, days).resample(rule).sum()
    truth, horizon = 500 - 30 * lost, 40 if rule == "W-SUN" else 10
    forecast = regression(horizon, holidays="GB-ENG").fit(noisy(truth)[:-horizon]).predict()
    assert_allclose(forecast["forecast"], truth[-horizon:], atol=6)


def test_a_trading_calendar_closes_on_the_holidays_that_it_has_kept(quick):
    weekdays = pd.bdate_range("2022-01-01", "2023-12-29")
    closed = pd.to_datetime(list(holidays.financial_holidays("NYSE", years=[2022, 2023])))
    sessions = weekdays.difference(closed)
    prices = pd.Series(100 + noisy(np.zeros(len(sessions))).cumsum(), sessions)
    for code in "NYSE", "US":  # the exchange trades on Columbus Day, which the country keeps
        forecast = quick(60, holidays=code).fit(prices[:-60]).predict()
        assert list(forecast.index) == list(sessions[-60:])
    always_open = pd.Series(noisy(np.zeros(len(weekdays))), weekdays.tolist())
    forecast = quick(60, holidays="US").fit(always_open[:-60]).predict()
    assert list(forecast.index) == list(weekdays[-60:])


def test_names_do_not_follow_the_locale(monkeypatch):
    from skly.data.holidays import Holidays

    monkeypatch.setenv("LANGUAGE", "de")
    assert "Good Friday" in Holidays.of(["AT-9", "DE-HH"], 10_000, 10_001).names


@pytest.mark.parametrize(
    ("code", "message"),
    [("DE-BAY", 'nearest are "DE-BY"'), ("Germany", 'nearest are "DE"'), (["DE"], "one code")],
)
def test_an_unknown_code_is_refused_with_the_nearest(quick, code, message):
    with pytest.raises(ValueError, match=message):
        quick(holidays=code).fit(pd.Series(1.0, DAYS[:30]))


def test_codes_need_dates_and_one_per_series(quick, two_countries):
    past = two_countries[0]
    with pytest.raises(ValueError, match="needs dates"):
        quick(holidays="DE").fit(np.arange(30.0))
    X = past[["unique_id", "ds", "code"]].reset_index(drop=True)
    with pytest.raises(ValueError, match='"XX" in the column "code"'):
        quick(holidays="code").fit(past, X.replace("FR", "XX"))
    X.loc[0, "code"] = "DE"
    with pytest.raises(ValueError, match=r'both "DE" and "US".*"boston"'):
        quick(holidays="code").fit(past, X)


@pytest.mark.filterwarnings("ignore::skly.DataNotice")
def test_fill_gaps_reads_the_codes_from_the_table_itself(two_countries):
    past = two_countries[0].reset_index(drop=True)
    past = past.assign(y=past["y"].mask(past.index % 50 == 7))
    forecaster = regression(1, holidays="code", past_covariates=["visitors"])
    by_id = regression(1, holidays="code", id_col=["unique_id", "code"]).fill_gaps(past)
    assert_frame_equal(forecaster.fill_gaps(past), by_id)
    assert by_id["y"].notna().all()
    with pytest.raises(ValueError, match="no column of the table to fill"):
        forecaster.fill_gaps(past.drop(columns="code"))
