"""Raw rows become the steps that pandas' resample gives, less the partly covered ones."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

from skly import DataNotice, Forecaster
from skly.models import Naive

pytestmark = pytest.mark.filterwarnings("ignore::skly.DataNotice")


def naive(freq="month", aggregate="sum", **params):
    return Forecaster(2, model=Naive(), freq=freq, aggregate=aggregate, random_state=0, **params)


def orders(start="2023-01-01", end="2024-06-09", per_day=12, freq="D"):
    """Lines from 8:00 to 18:00 in two shops."""
    random, days = np.random.default_rng(0), pd.date_range(start, end, freq=freq).repeat(per_day)
    times = days + pd.to_timedelta(random.integers(8 * 3600, 18 * 3600, len(days)), "s")
    shops, amounts = random.choice(["a", "b"], len(days)), random.integers(1, 40, len(days)) * 1.0
    return pd.DataFrame({"unique_id": shops, "ds": times.sort_values(), "y": amounts})


def stored(forecaster):
    rows = forecaster._history.rows
    return pd.Series(rows.values, rows.axis.index(rows.ticks))


@pytest.mark.parametrize("zone", [None, "America/Santiago"])  # whose clock skips a midnight
@pytest.mark.parametrize(
    ("freq", "aggregate"),
    [
        *(("hour", "sum"), ("day", "count"), ("week", "mean"), ("month", "last")),
        *(("quarter", "min"), ("5h", "max"), ("3D", "sum"), ("B", "sum"), ("W", "sum")),
        *(("2W-WED", "mean"), ("ME", "sum"), ("BQE", "sum"), ("SMS", "sum")),
    ],
)
def test_steps_are_those_of_resample(freq, aggregate, zone):
    times = pd.date_range("2023-01-03 07:00", "2024-02-09 10:00", freq="30min", tz=zone)
    y = pd.Series(np.random.default_rng(0).normal(size=len(times)), times)
    rule = {"hour": "h", "day": "D", "week": "W-MON", "month": "MS", "quarter": "QS"}.get(
        freq, freq
    )
    side = "left" if freq == "week" else None
    # pandas ends a week an hour late if its last day had no midnight, so it gets the local clock.
    local = y if rule.endswith("h") else y.tz_localize(None)
    expected = local.resample(rule, closed=side, label=side).agg(aggregate).astype(float)
    if zone and local is not y:
        expected = expected.tz_localize(zone, nonexistent="shift_forward")
    forecaster = naive(freq, aggregate).fit(y.sample(frac=1, random_state=0))
    steps = stored(forecaster)
    assert len(expected) - 2 <= len(steps) < len(expected)
    assert_series_equal(steps, expected[steps.index[0] : steps.index[-1]], check_freq=False)
    assert forecaster.predict().index[0] == expected.index[-1]


@pytest.mark.parametrize(
    ("lines", "freq", "first", "next_step"),
    [
        (orders(), "month", "2023-01-01", "2024-06-01"),
        (orders("2023-01-20", "2024-05-31"), "month", "2023-02-01", "2024-06-01"),
        (orders(end="2024-05-30"), "month", "2023-01-01", "2024-05-01"),
        # The weekend is never active, so Monday the 2nd and Friday the 29th are the ends.
        (orders(end="2024-03-29", freq="B"), "month", "2023-01-01", "2024-04-01"),
        (orders(end="2024-06-07", freq="B"), "week", "2023-01-02", "2024-06-10"),
        (orders(end="2024-06-06", freq="B"), "week", "2023-01-02", "2024-06-03"),
        (orders(per_day=60), "day", "2023-01-01", "2024-06-10"),
        (orders(per_day=60)[20:-20], "day", "2023-01-02", "2024-06-09"),
        (orders(end="2024-06-01", freq="MS"), "quarter", "2023-01-01", "2024-07-01"),
        (orders(end="2024-05-31", freq="ME"), "quarter", "2023-01-01", "2024-04-01"),
        (orders("2015", "2024-10-01", freq="QS"), "year", "2015-01-01", "2025-01-01"),
        (orders(end="2024-05-27", freq="W-MON"), "month", "2023-01-01", "2024-06-01"),
    ],
)
def test_only_whole_periods_are_learnt_from(lines, freq, first, next_step):
    forecaster = naive(freq).fit(lines[["ds", "y"]])
    assert stored(forecaster).index[0] == pd.Timestamp(first)
    assert forecaster.predict().index[0] == pd.Timestamp(next_step)


def test_a_partial_period_and_a_late_start_are_told():
    lines = orders()
    lines = lines[(lines["unique_id"] == "a") | (lines["ds"] > "2024-02-25")]
    with pytest.warns(DataNotice) as caught:
        forecaster = naive().fit(lines)
    said = " ".join(str(notice.message) for notice in caught)
    assert "2024-06-01 has rows until 2024-06-09" in said
    assert "starts within a period (2024-02-25" in said
    assert stored(forecaster).min() > 2000


def test_a_step_without_rows_is_zero_up_to_the_tables_end():
    lines = orders(end="2024-05-31")
    lines = lines[(lines["unique_id"] == "a") | lines["ds"].dt.month.isin([1, 3])]
    with pytest.warns(DataNotice, match='stops before the others .2024-03-31.* in "b"'):
        forecaster = naive(aggregate="count").fit(lines.drop(columns="y"))
    expected = (
        lines.groupby([lines["ds"].dt.to_period("M"), "unique_id"]).size().unstack(fill_value=0)
    )
    np.testing.assert_array_equal(stored(forecaster), expected.to_numpy().ravel("F"))
    assert forecaster.predict()["ds"].nunique() == 2
    assert naive(absent="missing").fill_gaps(lines)["y"].min() > 0


@pytest.mark.parametrize("aggregate", ["sum", "mean", "count", "last"])
@pytest.mark.parametrize("since", ["2023-01-01", "2024-04-17 12:00", "2024-06-10"])
def test_an_update_counts_nothing_twice(aggregate, since):
    whole = orders(end="2024-07-31")
    forecaster = naive(aggregate=aggregate).fit(whole[whole["ds"] < "2024-06-10"])
    new = whole[whole["ds"] >= since]
    for shop in "aba":
        forecaster.update(new[new["unique_id"] == shop])
    assert_series_equal(stored(forecaster), stored(naive(aggregate=aggregate).fit(whole)))


def test_a_line_that_a_new_export_lacks_is_gone():
    lines = orders()
    with pytest.warns(DataNotice, match="1 value replaces"):
        forecaster = naive().fit(lines).update(lines.drop(3000))
    assert_series_equal(stored(forecaster), stored(naive().fit(lines.drop(3000))))


def test_rows_that_an_update_displaces_are_told_also_in_the_open_period():
    lines = orders().assign(ds=lambda table: table["ds"].dt.normalize(), unique_id="a")
    forecaster = naive().fit(lines[:-4])
    with pytest.warns(DataNotice) as caught:
        forecaster.update(lines[-12:])
    assert not any("stored row" in str(notice.message) for notice in caught)
    with pytest.warns(DataNotice, match="8 stored rows are not among the new ones .2024-06-09"):
        forecaster.update(lines[-4:])


def test_a_late_row_among_the_new_ones_erases_no_history():
    lines = orders()
    late, is_new = lines.index == 3000, lines["ds"] >= "2024-05-20"
    forecaster = naive().fit(lines[~late & ~is_new])
    before = forecaster.history()
    with pytest.raises(ValueError, match=r"stored rows, such as 2023-09-0.* would give way to 1\."):
        forecaster.update(lines[late | is_new])
    assert_frame_equal(forecaster.history(), before)
    assert_frame_equal(forecaster.update(lines[3000:]).history(), naive().fit(lines).history())


def test_identical_lines_all_count_also_without_freq():
    lines = pd.DataFrame({"ds": pd.date_range("2024", periods=30).repeat(3), "y": 2.0})
    assert stored(naive(None).fit(lines)).tolist() == [6.0] * 30
    assert stored(naive("day", None).fit(lines)).tolist() == [2.0] * 30


def test_backtest_fill_gaps_and_polars_see_the_same_steps():
    lines = orders()
    months = lines.set_index("ds").groupby("unique_id")["y"].resample("MS").sum().reset_index()
    months = months[months["ds"] < "2024-06"].reset_index(drop=True)
    plain = naive(None, None)
    assert_frame_equal(naive().fill_gaps(lines), months)
    assert_frame_equal(naive().backtest(lines, n_origins=2), plain.backtest(months, n_origins=2))
    forecast = naive().fit(pl.from_pandas(lines)).predict()
    assert_frame_equal(forecast.to_pandas(), plain.fit(months).predict())


@pytest.mark.parametrize("absent", ["auto", "zero", "missing"])
@pytest.mark.parametrize("resolution", ["s", "min", "D"])
def test_lines_without_freq_are_refused_with_the_options_to_type(absent, resolution):
    lines = orders()[["ds", "y"]].assign(ds=lambda table: table["ds"].dt.floor(resolution))
    lines = lines if resolution == "D" else lines.drop_duplicates("ds")
    with pytest.raises(ValueError, match='freq="day" and aggregate="sum"'):
        naive(None, None, absent=absent).fit(lines)


@pytest.mark.parametrize(
    ("params", "change", "message"),
    [
        ({"aggregate": None}, {}, '2023-01-01 in "a" has rows with different.*aggregate="sum"'),
        ({"aggregate": "total"}, {}, "^aggregate='total'"),
        ({"freq": "fortnight"}, {}, "^freq='fortnight'.*week"),
        ({"freq": "-1D"}, {}, "^freq="),
        ({"freq": "10YS"}, {}, "no period whole"),
        ({"freq": "100ms"}, {}, "more than 20,000,000 periods"),
        ({"freq": "hour"}, {"ds": lambda t: t["ds"].dt.date}, "no time of day"),
        ({}, {"ds": 5}, "no date"),
        ({}, {"ds": lambda t: t["ds"].mask(t.index == 9, pd.Timestamp("2204"))}, "2204-01-01 lies"),
        ({}, {"y": np.nan}, "no known value"),
    ],
)
def test_what_cannot_be_aggregated_is_refused_by_its_cause(params, change, message):
    with pytest.raises(ValueError, match=message):
        naive(**params).fit(orders().assign(**change))


@pytest.fixture(scope="module")
def promotions():
    """Lines whose amounts double on the days of a promotion, and the days' table of those."""
    days = pd.date_range("2022-01-01", "2024-09-30")
    shares = np.random.default_rng(1).random(33)[(days.year - 2022) * 12 + days.month - 1]
    X = pd.DataFrame({"promo": np.random.default_rng(2).random(len(days)) < shares}, days)
    X["kind"] = np.where(days.day < 3 + 25 * shares, "much", "little")
    lines = orders("2022-01-01")
    return lines.assign(y=1.0 + X["promo"][lines["ds"].dt.normalize()].to_numpy()), X


def test_covariates_are_averaged_and_categories_take_the_commonest(quick, promotions):
    lines, X = promotions
    by_month = X.resample("MS").agg(
        {"promo": "mean", "kind": lambda k: k.value_counts(sort=False).idxmax()}
    )
    forecaster = quick(3, freq="month", aggregate="mean")
    expected = forecaster.fit(lines, by_month).predict()
    np.testing.assert_allclose(expected["forecast"][:3], 1 + by_month["promo"][-4:-1], atol=0.1)
    assert_frame_equal(forecaster.fit(lines, X).predict(), expected)
    assert_frame_equal(forecaster.fit(lines, X[:"2024-06-09"]).predict(X), expected)
    assert_frame_equal(forecaster.update(X=X["2024-06-10":]).predict(), expected)
    never = by_month.assign(promo=0.0)
    assert (forecaster.update(lines).predict(never)["forecast"] < 1.1).all()


@pytest.mark.parametrize("aggregate", ["mean", "last"])
def test_dask_aggregates_on_its_workers_as_one_process_does(promotions, aggregate):
    lines, X = promotions
    lines = lines.assign(item=lines.index % 2, ds=lines["ds"].dt.floor("D"), y=lines.index % 7)
    old, new = lines[lines["ds"] < "2024-03-12"], lines[lines["ds"] >= "2024-02-20"]
    forecaster = naive(aggregate=aggregate, id_col=["unique_id", "item"])
    expected = forecaster.fit(old, X).update(new).predict()
    with dask.config.set(scheduler="sync"):
        forecaster.fit(dd.from_pandas(old, 7), X).update(dd.from_pandas(new, 2))
        assert len(forecaster._history.bins.table) < len(lines) / 50
        forecast = forecaster.predict().compute().sort_values(list(expected)[:3], ignore_index=True)
    assert_frame_equal(forecast, expected, check_dtype=False)


def test_dask_counts_the_lines_of_a_single_series():
    lines = orders()[["ds"]]
    with dask.config.set(scheduler="sync"):
        forecast = naive(aggregate="count").fit(dd.from_pandas(lines, 3)).predict().compute()
    assert forecast["forecast"].tolist() == [12 * 31] * 2


def test_an_earlier_state_forgets_the_later_lines():
    lines = orders()
    march = lines[lines["ds"].between("2024-03-01", "2024-04-01")]
    forecaster = naive().fit(lines).as_of(pd.Timestamp("2024-02-01")).update(march)
    assert_series_equal(stored(forecaster), stored(naive().fit(lines[lines["ds"] < "2024-04"])))


def daily(name, start, periods, freq="D"):
    times = pd.date_range(start, periods=periods, freq=freq)
    return pd.DataFrame({"unique_id": name, "ds": times, "y": 100.0 + np.arange(periods) % 5})


def test_a_series_that_an_update_leaves_behind_is_named_before_it_gets_zeros():
    table = pd.concat([daily("a", "2024-01-01", 60), daily("b", "2024-01-01", 60)])
    forecaster = naive("day").fit(table)
    with pytest.warns(DataNotice, match='stops before the others .2024-02-29 in "b"'):
        forecaster.update(daily("a", "2024-03-01", 2))


@pytest.mark.filterwarnings("error::skly.DataNotice")
def test_a_usual_pause_is_no_early_end():
    weekdays = daily("b", "2024-01-01", 45, "B")
    history = naive("day").fit(pd.concat([daily("a", "2024-01-01", 63), weekdays])).history()
    assert history["y"].tail(2).tolist() == [0, 0]


@pytest.mark.parametrize("aggregate", [None, "mean", "last"])
def test_a_freq_finer_than_one_series_does_not_hide_mixed_spacings(aggregate):
    table = pd.concat([daily("a", "2023-01-01", 420), daily("weekly", "2023-01-01", 60, "W")])
    with pytest.raises(ValueError, match='"weekly" has a value only every 7'):
        naive("day", aggregate).fit(table)
    assert naive("week", "mean").fit(table).ids_.tolist() == ["a", "weekly"]
