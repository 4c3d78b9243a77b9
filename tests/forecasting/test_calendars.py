"""Future dates, checked against pandas' own offsets and hand-written dates."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from pandas.tseries.holiday import USFederalHolidayCalendar

from skly import DataNotice, Forecaster
from skly.data.calendars.opening import read_opening
from skly.models import Naive

pytestmark = pytest.mark.filterwarnings("error::skly.DataNotice", "error::RuntimeWarning")

HOLIDAYS = USFederalHolidayCalendar().holidays("2022", "2026")
WEEK = np.array([20.0, 22, 25, 30, 60, 80, 45])


def walk(times, seed=0):
    """A series whose index has no freq."""
    values = 100 + np.random.default_rng(seed).normal(size=len(times)).cumsum()
    return bare(pd.Series(values, index=times))


def bare(series):
    index = series.index
    return (
        series.set_axis(pd.DatetimeIndex(index, freq=None)) if index.dtype.kind == "M" else series
    )


def weekly_pattern(times):
    noise = np.random.default_rng(0).normal(0, 0.3, len(times))
    return bare(pd.Series(WEEK[times.day_of_week] + noise, index=times))


def long_table(**series):
    return pd.concat(series, names=["unique_id", "ds"]).rename("y").reset_index()


def seen_by_a_model(series, **params):
    """The history that a model is asked to continue."""

    class Spy(Naive):
        def predict_quantiles(self, panel, horizon, probabilities):
            seen[:] = panel.histories()
            return super().predict_quantiles(panel, horizon, probabilities)

    seen = []
    Forecaster(5, model=Spy(), outliers=False, **params).fit(series).predict()
    return seen[0]


def assert_continues(quick, times, horizon=6, **params):
    forecast = quick(horizon, **params).fit(walk(times[:-horizon])).predict()
    assert forecast.index.tolist() == times[-horizon:].tolist()
    assert forecast.index.dtype == times.dtype


FREQUENCIES = [
    *(
        "D",
        "3D",
        "B",
        "W-MON",
        "W-SAT",
        "2W-THU",
        "4W-SUN",
        "30D",
        "h",
        "7h",
        "15min",
        "s",
        "250ms",
    ),
    *("MS", "ME", "2MS", "BMS", "BME", "QS-FEB", "QE-NOV", "BQE-MAR", "YS-JUL", "YE-FEB", "6ME"),
    *("WOM-3FRI", pd.offsets.LastWeekOfMonth(weekday=3), "SMS", "SME", "bh"),
]


@pytest.mark.parametrize("freq", FREQUENCIES, ids=str)
def test_every_pandas_frequency_is_found_without_being_set(quick, freq):
    assert_continues(quick, pd.date_range("1999-11-03", periods=130, freq=freq))


@given(st.sampled_from(FREQUENCIES), st.dates(dt.date(1950, 1, 1), dt.date(2050, 1, 1)), st.data())
def test_any_start_and_row_order_gives_the_same_dates(quick, freq, start, data):
    times = pd.date_range(start, periods=data.draw(st.integers(90, 120)), freq=freq)
    series = walk(times[:-3]).sample(frac=1, random_state=0)
    assert quick(3).fit(series).predict().index.tolist() == times[-3:].tolist()


@pytest.mark.parametrize("day", [15, 28, 29, 30, 31])
@pytest.mark.parametrize("year", [2023, 2024])
def test_a_day_of_the_month_survives_an_end_in_february(quick, day, year):
    months = pd.period_range(end=f"{year}-08", periods=40, freq="M")
    times = pd.DatetimeIndex([m.start_time.replace(day=min(day, m.days_in_month)) for m in months])
    assert_continues(quick, times)


@pytest.mark.parametrize("variation", ["nearest", "last"])
@pytest.mark.parametrize("long_quarter", [1, 4])
@pytest.mark.parametrize("month", [1, 9])
def test_fiscal_quarters_of_13_and_14_weeks(quick, variation, long_quarter, month):
    freq = pd.offsets.FY5253Quarter(
        weekday=5, startingMonth=month, qtr_with_extra_week=long_quarter, variation=variation
    )
    assert_continues(quick, pd.date_range("1990", periods=160, freq=freq), horizon=28)


def test_retail_months_of_4_5_and_4_weeks(quick):
    freq = pd.offsets.FY5253(weekday=5, startingMonth=1, variation="nearest")
    weeks = pd.to_timedelta(7 * np.cumsum([0, *[4, 5, 4] * 4])[:12], "D")
    years = pd.date_range("2010", periods=16, freq=freq)
    assert_continues(quick, pd.DatetimeIndex([year + w for year in years for w in weeks]), 40)


def test_a_payday_that_rolls_to_the_next_weekday(quick):
    fifteenths = pd.date_range("2020-01-01", periods=60, freq="MS") + pd.Timedelta(days=14)
    assert_continues(quick, pd.DatetimeIndex([day + pd.offsets.BDay(0) for day in fifteenths]), 12)


def test_last_trading_days_continue_as_last_weekdays(quick):
    times = pd.date_range("2021-01-01", periods=42, freq="BME")
    moved = times.where(
        ~times.isin(pd.to_datetime(["2021-05-31", "2024-03-29"])), times - pd.offsets.BDay()
    )
    forecast = quick(2).fit(walk(moved[:40])).predict()
    assert forecast.index.tolist() == times[40:].tolist()


def test_weekly_rows_that_holidays_moved_keep_their_weekday(quick):
    fridays = pd.date_range(end="2021-01-15", periods=60, freq="W-FRI")
    is_holiday = fridays.isin(pd.to_datetime(["2020-07-03", "2020-12-25", "2021-01-01"]))
    moved = fridays.where(~is_holiday, fridays - pd.Timedelta(days=1))
    assert quick(2).fit(walk(moved[:-2])).predict().index.tolist() == fridays[-2:].tolist()


@pytest.mark.parametrize(
    "weekmask",
    ["Mon Tue Wed Thu Fri", "Sun Mon Tue Wed Thu", "Mon Tue Wed Thu Fri Sat", "Mon Wed Fri"],
)
@pytest.mark.parametrize("end", ["2024-07-05", "2024-12-03", "2025-01-03"])
def test_a_closed_day_does_not_move_the_weekly_pattern(quick, weekmask, end):
    times = pd.bdate_range("2023-06-01", end, freq="C", weekmask=weekmask, holidays=list(HOLIDAYS))
    forecast = quick(12).fit(weekly_pattern(times)).predict()
    expected = pd.bdate_range(times[-1], periods=13, freq="C", weekmask=weekmask)[1:]
    assert forecast.index.tolist() == expected.tolist()
    np.testing.assert_allclose(forecast["forecast"], WEEK[expected.day_of_week], atol=3)


@given(
    st.sets(st.integers(0, 6), min_size=2, max_size=6),
    st.dates(dt.date(2000, 1, 1), dt.date(2030, 1, 1)),
    st.sets(st.integers(1, 140), max_size=3),
    st.sampled_from([None, "America/New_York"]),
)
def test_any_open_weekdays_continue_whatever_the_holidays(quick, weekdays, start, holidays, zone):
    days = pd.date_range(start, periods=600, tz=zone)
    days = days[days.day_of_week.isin(weekdays)][:160]
    forecast = quick(10).fit(weekly_pattern(days[:150].delete(list(holidays)))).predict()
    assert forecast.index.tolist() == days[150:].tolist()
    np.testing.assert_allclose(forecast["forecast"], WEEK[days[150:].day_of_week], atol=3)


def test_holidays_are_no_step_where_there_is_no_weekly_pattern():
    prices = walk(pd.bdate_range("2023-01-01", "2024-12-27").difference(HOLIDAYS))
    np.testing.assert_array_equal(seen_by_a_model(prices), prices)


def test_blank_holidays_and_weekends_equal_absent_ones(quick, inputs_folder):
    clean, dotted = (
        pd.read_csv(inputs_folder / "prices" / name, index_col=0, na_values=".").iloc[:, 0]
        for name in ("clean.csv", "dot_for_closed_days.csv")
    )
    expected = quick().fit(clean).predict()
    np.testing.assert_array_equal(quick().fit(dotted).predict(), expected)
    every_day = clean.set_axis(pd.to_datetime(clean.index)).asfreq("D")
    assert_frame_equal(quick().fit(every_day).predict(), expected)


def test_a_long_hole_in_trading_days_is_missing_and_not_closed(quick):
    days = pd.bdate_range("2024-01-01", periods=200)
    with pytest.warns(DataNotice, match="20 rows are absent"):
        quick().fit(walk(days.delete(slice(100, 120))))


def test_custom_business_days_skip_future_holidays_and_keep_the_pattern(quick):
    times = pd.date_range("2024-01-02", "2025-01-08", freq=pd.offsets.CDay(holidays=HOLIDAYS))
    series = weekly_pattern(times[:-12]).set_axis(times[:-12])
    forecast = quick(12).fit(series).predict()
    assert forecast.index.tolist() == times[-12:].tolist()
    np.testing.assert_allclose(forecast["forecast"], WEEK[times[-12:].day_of_week], atol=3)


@pytest.mark.parametrize(
    "freq",
    [
        *("B", "ME", "W-WED", "bh", "2B", "SMS-10", "YS"),
        pd.offsets.CustomBusinessMonthEnd(holidays=["2024-03-29"]),
        pd.offsets.FY5253Quarter(weekday=5, startingMonth=1, variation="nearest"),
    ],
    ids=str,
)
def test_a_set_frequency_is_honoured_even_on_two_rows(freq):
    times = pd.date_range("2024-01-01", periods=14, freq=freq)
    with pytest.warns(DataNotice, match="fewer than 4 values"):
        forecast = (
            Forecaster(12, model=Naive()).fit(pd.Series([1.0, 2.0], index=times[:2])).predict()
        )
    assert forecast.index.tolist() == times[2:].tolist()


def test_rare_sunday_openings_do_not_open_all_sundays(quick):
    days = pd.date_range("2024-01-01", "2024-12-31")
    sales = weekly_pattern(days[(days.day_of_week < 6) | days.isin(pd.to_datetime(["2024-12-22"]))])
    with pytest.warns(DataNotice, match="1 row falls on a closed time.*2024-12-22"):
        forecaster = quick(12).fit(sales)
    assert 6 not in forecaster.predict().index.day_of_week


@pytest.mark.parametrize("zone", [None, "America/New_York"])
@pytest.mark.parametrize("step", ["30min", "65min"])
def test_intraday_data_keeps_its_opening_hours_and_daily_shape(quick, zone, step):
    days = pd.bdate_range("2024-01-02", "2024-03-11").difference(HOLIDAYS)
    bars = pd.timedelta_range("9h30min", "15h30min", freq=step)
    times = pd.DatetimeIndex([day + bar for day in days for bar in bars]).tz_localize(zone)
    shape = np.tile((np.arange(len(bars)) - 3.0) ** 2, len(days))
    horizon = len(bars) + 2
    forecast = quick(horizon).fit(pd.Series(shape, times).iloc[:-horizon]).predict()
    assert forecast.index.tolist() == times[-horizon:].tolist()
    np.testing.assert_allclose(forecast["forecast"], shape[-horizon:], atol=1)


def test_shorter_hours_on_saturday(quick):
    hours = pd.date_range("2024-01-01", "2024-03-05", freq="h")
    closing = np.array([18, 18, 18, 18, 18, 13, 0])[hours.day_of_week]
    assert_continues(quick, hours[(hours.hour >= 9) & (hours.hour < closing)], horizon=30)


@pytest.mark.parametrize(
    "times",
    [
        pd.period_range("2020-01", periods=40, freq="M"),
        pd.period_range("2010Q1", periods=40, freq="Q-MAR"),
        pd.period_range("1500", periods=40, freq="Y"),
        pd.period_range("2020-01-01", periods=40, freq="W"),
        pd.period_range("2020-01-01", periods=40, freq="h"),
        pd.bdate_range("2020-01-01", periods=40).to_period("D"),
        pd.period_range("2020-01", periods=40, freq="M").to_timestamp(how="end"),
        pd.timedelta_range(0, periods=40, freq="10s"),
        pd.date_range("2020", periods=40, unit="s"),
        pd.Index(range(1980, 2020)),
        pd.Index(range(1800, 2000, 5)),
    ],
    ids=lambda times: f"{times.dtype}",
)
def test_times_continue_in_kind(quick, times):
    assert_continues(quick, times)


def test_an_array_continues_its_positions(quick):
    assert quick(2).fit(np.arange(30.0)).predict().index.tolist() == [30, 31]


@pytest.mark.parametrize("freq", ["h", "30min"])
@pytest.mark.parametrize(
    ("zone", "change"),
    [
        ("Europe/Berlin", "2024-03-31"),
        ("Europe/Berlin", "2024-10-27"),
        ("America/Santiago", "2024-09-08 01:00"),
    ],
)
@pytest.mark.parametrize("hours_after", [-10, 2, 3, 40])
def test_the_daily_peak_keeps_its_local_hour(quick, freq, zone, change, hours_after):
    end = pd.Timestamp(change, tz=zone) + pd.Timedelta(hours=hours_after + 30)
    times = pd.date_range(end=end, periods=700, freq=freq)
    values = 50 + 20 * np.exp(-((times.hour + times.minute / 60 - 9) ** 2) / 8).to_numpy()
    horizon = 30 if freq == "h" else 60
    forecaster = quick(horizon, season=24 if freq == "h" else 48)
    forecast = forecaster.fit(bare(pd.Series(values, times)).iloc[:-horizon]).predict()
    assert forecast.index.tolist() == times[-horizon:].tolist()
    assert str(forecast.index.tz) == zone
    np.testing.assert_allclose(forecast["forecast"], values[-horizon:], atol=0.7)


@pytest.mark.parametrize("end", ["2024-03-29", "2024-04-03", "2024-10-30", "2024-11-20"])
@pytest.mark.parametrize("freq", ["D", "W", "MS"])
def test_local_midnight_stays_midnight(quick, end, freq):
    assert_continues(quick, pd.date_range(end=end, periods=80, freq=freq, tz="Europe/Paris"))


@pytest.mark.parametrize("zone", ["Europe/Paris", "America/New_York", "Australia/Perth"])
@pytest.mark.parametrize("freq", ["MS", "QS"])
def test_local_month_starts_that_are_stored_in_utc_keep_their_summer_time(quick, zone, freq):
    times = pd.date_range(end="2024-12-01", periods=50, freq=freq, tz=zone)
    assert_continues(quick, times.tz_convert("UTC"), horizon=12)


def test_a_monthly_time_that_moved_for_good_does_not_move_back(quick):
    days = pd.date_range("2021-01-01", periods=48, freq="MS")
    assert_continues(quick, days + pd.to_timedelta(9 + (np.arange(48) > 30), "h"), horizon=12)


def test_steps_that_are_even_in_utc_stay_so(quick):
    times = pd.date_range("2024-02-01", "2024-04-20", freq="6h", tz="UTC")
    assert_continues(quick, times.tz_convert("Europe/Paris"))


@pytest.mark.parametrize("keeps_freq", [True, False])
def test_hours_that_are_even_in_utc_stay_so_before_the_first_change(quick, keeps_freq):
    """Either the frequency tells, or stamps that are round in UTC and not on the local clock."""
    zone = "Europe/Paris" if keeps_freq else "UTC"
    times = pd.date_range("2024-03-10", "2024-04-02", freq="6h", tz=zone).tz_convert("Europe/Paris")
    series = walk(times[:-12]).set_axis(times[:-12]) if keeps_freq else walk(times[:-12])
    assert quick(12).fit(series).predict().index.tolist() == times[-12:].tolist()


@pytest.mark.parametrize("zone", [None, "Europe/Paris"])
@pytest.mark.parametrize("hour", [0, 1])
def test_an_update_past_a_first_clock_change_shows_which_clock_holds(quick, zone, hour):
    times = pd.date_range(f"2024-03-10 {hour}:00", periods=110, freq="6h", tz=zone)
    times = times if zone else times.tz_localize("Europe/Paris")
    series = walk(times)
    forecaster = quick(4).fit(series.iloc[:70]).update(series.iloc[70:-4])
    assert forecaster.predict().index.tolist() == times[-4:].tolist()


def test_local_hours_without_their_zone_are_told_to_get_one(quick):
    times = pd.date_range("2024-10-20", periods=200, freq="h", tz="Europe/Paris")
    naive = walk(times).tz_localize(None)
    with pytest.raises(ValueError, match=r"2024-10-27 02:00.*tz_localize"):
        quick().fit(naive)
    localised = naive.tz_localize("Europe/Paris", ambiguous="infer")
    assert_frame_equal(quick().fit(localised).predict(), quick().fit(walk(times)).predict())


def test_text_with_changing_offsets(quick, inputs_folder):
    load = pd.read_csv(inputs_folder / "clock_change.csv", index_col=0)["load"]
    forecast = quick(24).fit(load).predict()["forecast"]
    assert (
        forecast.index.tolist()
        == pd.date_range("2022-11-05 00:00+01:00", periods=24, freq="h").tolist()
    )
    assert forecast.idxmax().hour == 6


@given(st.sets(st.integers(1, 97), min_size=1, max_size=12), st.sampled_from(["D", "MS", "W", "h"]))
def test_absent_rows_equal_missing_values(quick, absent, freq):
    series = walk(pd.date_range("2015-01-01", periods=100, freq=freq))
    is_absent = np.isin(np.arange(100), list(absent))
    with pytest.warns(DataNotice, match=f"^{len(absent)} rows? (is|are) absent") as notices:
        forecast = quick().fit(series[~is_absent]).predict()
    assert len(notices) == 1
    assert notices[0].filename == __file__
    assert_frame_equal(forecast, quick().fit(series.mask(is_absent)).predict())


def test_absent_rows_can_be_zeros(quick):
    counts = np.random.default_rng(0).poisson(0.3, 200).astype(float)
    counts[[0, -1]] = 1
    sales = bare(pd.Series(counts, pd.date_range("2024-01-01", periods=200)))
    expected = quick().fit(sales).predict()
    assert_frame_equal(quick(absent="zero").fit(sales[sales > 0]).predict(), expected)


def test_zeros_need_no_two_sales_in_a_row_but_events_still_need_freq(quick):
    gaps = np.random.default_rng(0).integers(2, 9, 40).cumsum()
    sales = walk(pd.Timestamp("2024-01-01") + pd.to_timedelta(gaps, "D"))
    expected = quick().fit(sales.asfreq("D", fill_value=0)).predict()
    assert_frame_equal(quick(absent="zero").fit(sales).predict(), expected)
    with pytest.raises(ValueError, match=r"regular spacing.*aggregate=.*last\)\.$"):
        quick(absent="zero").fit(walk(pd.Timestamp("2024-01-01") + pd.to_timedelta(gaps, "s")))


def test_absent_rows_can_be_closed_days():
    series = walk(pd.date_range("2024-01-01", periods=200).delete([20, 21, 90, 150, 197]))
    np.testing.assert_array_equal(seen_by_a_model(series, absent="closed"), series)


def test_a_repeated_time_counts_once_or_is_refused(quick, inputs_folder):
    same, conflict = (
        pd.read_csv(inputs_folder / name, index_col=0)["y"]
        for name in ("repeat_same.csv", "repeat_conflict.csv")
    )
    with pytest.warns(DataNotice, match="1 row repeats.*2022-09-01"):
        forecast = quick().fit(same).predict()
    assert_frame_equal(forecast, quick().fit(same[~same.index.duplicated()]).predict())
    with pytest.raises(ValueError, match=r"2022-09-01.*109\.3 and 118\.3"):
        quick().fit(conflict)


@pytest.mark.parametrize(
    ("unit", "most"), [("D", 6), ("D", 40), ("h", 30), ("min", 300), ("s", 5000)]
)
@pytest.mark.parametrize("count", [12, 300])
def test_no_regular_spacing_is_refused(quick, unit, most, count):
    gaps = np.random.default_rng(1).integers(1, most, count)
    times = pd.Timestamp("2020-01-01") + pd.to_timedelta(gaps.cumsum(), unit)
    with pytest.raises(ValueError, match=r"regular spacing.*freq="):
        quick().fit(walk(times))


def test_one_stray_row_is_named(quick):
    times = pd.date_range("2024-01-01", periods=100, freq="h").insert(11, "2024-01-01 10:17")
    with pytest.raises(ValueError, match="2024-01-01 10:17"):
        quick().fit(walk(times))


@pytest.mark.parametrize(("freq", "year"), [("s", 2204), ("min", 1024), ("D", 2204), ("B", 2204)])
def test_a_mistyped_year_is_named(quick, freq, year):
    times = pd.date_range("2024-01-01", periods=600, freq=freq, unit="us").tolist()
    times[300] = times[300].replace(year=year)
    with pytest.raises(ValueError, match=f"^{year}-.*mistyped"):
        quick().fit(walk(pd.Index(np.array([time.to_datetime64() for time in times]))))


@pytest.mark.parametrize(("length", "n_mistyped"), [(20, 1), (600, 2)])
def test_a_mistyped_year_is_named_in_a_short_series_and_in_two_rows(quick, length, n_mistyped):
    times = pd.date_range("2024", periods=length).append(pd.date_range("2204", periods=n_mistyped))
    with pytest.raises(ValueError, match=r"^2204-01-01.*mistyped"):
        quick().fit(walk(times))


def test_dates_packed_in_integers_are_refused(quick):
    months = pd.date_range("2020", periods=40, freq="MS").strftime("%Y%m").astype(int)
    with pytest.raises(ValueError, match=r"202001.*to_datetime"):
        quick().fit(walk(months))


@pytest.mark.parametrize(
    "frequencies",
    [
        ("W-MON", "W-THU", "W-SUN"),
        ("MS", "ME", "BME", "WOM-2TUE"),
        ("QS-JAN", "QS-FEB", "QE-DEC"),
        ("D", "B", pd.offsets.CDay(weekmask="Sun Mon Tue Wed Thu")),
        ("B", pd.offsets.CDay(weekmask="Mon Tue Wed Thu Fri Sat")),
        ("bh", pd.offsets.BusinessHour(start="12:00", end="21:00")),
    ],
    ids=str,
)
def test_each_series_of_a_panel_keeps_its_own_days(quick, frequencies):
    times = {
        f"s{number}": pd.date_range("2001-01-01", periods=130 + 7 * number, freq=freq)
        for number, freq in enumerate(frequencies)
    }
    table = long_table(**{name: walk(index[:-9]) for name, index in times.items()})
    forecast = quick(9).fit(table).predict()
    for name, index in times.items():
        assert forecast["ds"][forecast["unique_id"] == name].tolist() == index[-9:].tolist()


@pytest.mark.parametrize("frequencies", [("MS", "ME"), ("W-MON", "W-THU")])
def test_the_padding_of_a_wide_table_is_no_row(quick, frequencies):
    series = {
        freq.lower(): walk(pd.date_range("2020", periods=50, freq=freq)) for freq in frequencies
    }
    wide = pd.DataFrame(series)
    assert_frame_equal(quick().fit(wide).predict(), quick().fit(long_table(**series)).predict())
    assert_frame_equal(quick().fill_gaps(wide), wide)


def test_a_shop_closed_on_sundays_keeps_its_pattern_among_open_ones(quick):
    days = pd.date_range("2024-01-01", periods=200)
    table = long_table(open=weekly_pattern(days), shut=weekly_pattern(days[days.day_of_week < 6]))
    forecast = quick(14, regressor=None).fit(table).predict()
    np.testing.assert_allclose(forecast["forecast"], WEEK[forecast["ds"].dt.day_of_week], atol=3)


def test_series_with_different_spacings_are_refused(quick):
    monthly, quarterly = (
        pd.date_range("2010", periods=n, freq=f) for n, f in [(90, "MS"), (20, "QS")]
    )
    with pytest.raises(ValueError, match='"b" has a value only every 3'):
        quick().fit(long_table(a=walk(monthly), b=walk(quarterly)))


@pytest.mark.parametrize(
    ("freq", "phrase"), [("ME", "month ends"), ("B", "weekdays"), ("15min", "every 15 minutes")]
)
def test_the_calendar_reads_as_a_phrase(quick, freq, phrase):
    assert str(quick().fit(walk(pd.date_range("2020", periods=40, freq=freq))).calendar_) == phrase


@pytest.mark.parametrize(
    ("fine", "coarse"), [("D", "W"), ("B", "W-FRI"), ("D", "MS"), ("W", "MS"), ("12h", "B")]
)
def test_another_spacing_is_refused_however_its_steps_are_left_out(quick, fine, coarse):
    a, b = (walk(pd.date_range("2020", "2023", freq=freq)) for freq in (fine, coarse))
    table = long_table(a=a, b=b)
    for attempt in (
        lambda: quick().fit(table),
        lambda: quick(absent="missing").fit(table.sample(frac=0.9, random_state=0)),
        lambda: quick().fit(long_table(a=a)).update(table),
        lambda: quick().fit(pd.concat({"a": a, "b": b}, axis=1, sort=True)),
    ):
        with pytest.raises(ValueError, match=r"spacing"):
            attempt()


def test_many_sparse_series_are_not_of_another_spacing(quick):
    random, days = np.random.default_rng(0), pd.date_range("2024", periods=60)
    wide = pd.DataFrame(random.normal(size=(60, 400)), days).mask(random.random((60, 400)) < 0.75)
    with pytest.warns(DataNotice, match="absent"):
        assert (
            str(quick().fit(wide.assign(full=1.0).rename(columns=str).drop(days[9])).calendar_)
            == "days"
        )


@pytest.mark.parametrize(
    ("freq", "zone"),
    [
        *((freq, "Europe/Paris") for freq in ("36h", "24h", "45min")),
        (pd.offsets.BusinessHour(start="09:30", end="16:00"), None),
        (pd.offsets.BusinessHour(start=["09:00", "13:30"], end=["12:00", "17:30"]), "Asia/Tokyo"),
    ],
    ids=str,
)
def test_the_freq_of_an_index_is_kept_past_a_clock_change(quick, freq, zone):
    start = pd.date_range(end="2024-03-28 10:00", periods=40, freq=freq, tz=zone)[0]
    times = pd.date_range(start, periods=160, freq=freq)
    series = pd.Series(walk(times[:40]).to_numpy(), times[:40])
    assert quick().fit(series).predict(horizon=120).index.equals(times[40:])


@pytest.mark.parametrize("days", [30, 100, 364])
def test_a_sensor_that_is_sparser_at_night_is_closed_only_if_it_has_no_rows_then(days):
    times = pd.date_range("2024-01-15", periods=96 * days, freq="15min")
    chances = 0.27 + 0.15 * np.sin(times.hour.to_numpy() * np.pi / 12)
    known = np.random.default_rng(0).random((8, len(times))) < chances
    rows = np.nonzero(known)[1]
    bounds = np.append(0, known.sum(axis=1).cumsum())
    assert read_opening(rows, bounds, np.ones(len(rows), dtype=bool), 96).is_open.all()
    by_day = rows % 96 >= 32
    bounds = np.append(0, known[:, np.arange(len(times)) % 96 >= 32].sum(axis=1).cumsum())
    is_open = read_opening(rows[by_day], bounds, np.ones(by_day.sum(), dtype=bool), 96).is_open
    assert days < 100 or (is_open == (np.arange(7 * 96) % 96 >= 32)).all()
