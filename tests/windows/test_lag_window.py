import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.utils.estimator_checks import parametrize_with_checks

from skly import LagWindow

DAYS = pd.date_range("2020-01-01", periods=12)
PRICES = pd.Series(np.arange(12.0) ** 2, DAYS, name="close")
VOLUME = pd.DataFrame({"volume": -np.arange(12.0)}, DAYS)


@parametrize_with_checks([LagWindow()])
def test_estimator_checks(estimator, check):
    check(estimator)


@given(
    st.lists(st.sampled_from([1.0, 2.0, 3.0, 5.0, 8.0, np.nan]), max_size=30),
    st.integers(1, 4),
    st.integers(1, 3),
)
def test_pairs_are_the_complete_slices(values, n_lags, horizon):
    span = n_lags + horizon
    slices = [values[start : start + span] for start in range(len(values) - span + 1)]
    complete = [row for row in slices if not np.isnan(row).any()]
    window = LagWindow(n_lags, horizon)
    if not complete:
        with pytest.raises(ValueError, match=rf"(least|needs) {span}\b"):
            window.make_pairs(values)
        return
    X, y = window.make_pairs(values)
    assert y.ndim == (1 if horizon == 1 else 2)
    assert_array_equal(np.column_stack([X, y]), complete)


@given(st.data(), st.integers(1, 4), st.integers(1, 3))
def test_no_row_sees_past_its_origin_whatever_the_order_of_the_input(data, n_lags, horizon):
    days = pd.date_range("2020-01-01", periods=20)
    series = pd.Series(np.arange(20.0), days)  # each value is its own day's number
    absent = data.draw(st.sets(st.integers(7, 19), max_size=4))
    kept = [day for day in data.draw(st.permutations(range(20))) if day not in absent]
    shuffled = series.iloc[data.draw(st.permutations(range(20)))]
    X, Y = LagWindow(n_lags, horizon).make_pairs(shuffled, series.iloc[kept].rename("driver"))

    ages = range(n_lags)
    origins = [t for t in range(n_lags - 1, 20 - horizon) if not absent & {t - a for a in ages}]
    assert list(X.index) == list(Y.index) == list(days[origins])
    assert_array_equal(pd.DataFrame(Y), np.add.outer(origins, range(1, horizon + 1)))
    for age in ages:
        assert_array_equal(X[f"lag_{age + 1}"] + age, origins)
        assert_array_equal(X[f"driver_lag_{age + 1}"] + age, origins)


@given(st.integers(1, 8), st.integers(1, 8), st.booleans())
def test_the_step_gives_the_windows_of_fewer_lags(n_lags, extra, as_array):
    series = np.arange(20.0) if as_array else pd.Series(np.arange(20.0))
    kept = LagWindow(n_lags).fit_transform(*LagWindow(n_lags + extra).make_pairs(series))
    assert_array_equal(kept, LagWindow(n_lags).make_pairs(series)[0][extra:])


@pytest.mark.parametrize(
    "times",
    [
        DAYS.date,
        DAYS.astype(str),
        DAYS.astype("timestamp[s][pyarrow]"),
        DAYS.to_period(),
        DAYS - DAYS[0],
    ],
)
def test_times_of_any_type_put_a_series_in_order(times):
    _, y = LagWindow(2).make_pairs(PRICES.set_axis(times).iloc[::-1])
    assert_array_equal(y, PRICES[2:])
    assert list(y.index) == list(times[1:-1])


@pytest.mark.parametrize("labels", [range(2020, 2008, -1), list("lkjihgfedcba")])
def test_other_labels_leave_the_order_alone(labels):
    assert_array_equal(LagWindow(2).make_pairs(PRICES.set_axis(labels))[1], PRICES[2:])


def test_a_masked_value_is_missing():
    masked = np.ma.masked_equal([1, 2, -999, 4, 5], -999)
    assert LagWindow(1).make_pairs(masked)[1].tolist() == [2, 5]
    assert LagWindow(1).make_pairs(np.arange(5), masked)[1].tolist() == [1, 2, 4]


def test_frames_name_their_lags_and_are_indexed_by_origin():
    X, Y = LagWindow(2, 3).make_pairs(PRICES, VOLUME)
    assert list(X) == ["volume_lag_2", "volume_lag_1", "lag_2", "lag_1"]
    assert X.index.equals(DAYS[1:-3])
    assert_array_equal(X["lag_1"], PRICES[X.index])
    assert_array_equal(X["volume_lag_2"], VOLUME["volume"].shift(1)[X.index])
    assert_array_equal(Y["step_3"], PRICES.shift(-3)[X.index])


@pytest.mark.parametrize(
    ("series", "X"),
    [
        (PRICES[::-1], VOLUME),
        (PRICES[::-1], pl.DataFrame({"volume": VOLUME["volume"].to_numpy()[::-1]})),
        (PRICES.to_frame(), VOLUME.sample(frac=1, random_state=0)),
        (PRICES.astype("Int64"), VOLUME["volume"]),
        (PRICES.to_numpy(), VOLUME),
    ],
)
def test_the_form_and_order_of_the_input_change_nothing(series, X):
    expected = LagWindow(3).make_pairs(PRICES, VOLUME)[0]
    pd.testing.assert_frame_equal(LagWindow(3).make_pairs(series, X)[0], expected, check_freq=False)


def test_arrays_with_covariates_give_a_named_frame():
    X, _ = LagWindow(1).make_pairs(PRICES.to_numpy(), VOLUME.to_numpy())
    assert list(X) == ["x0_lag_1", "lag_1"]


def test_a_missing_covariate_drops_only_the_windows_that_hold_it():
    X, _ = LagWindow(2).make_pairs(PRICES, VOLUME.drop(DAYS[5]))
    assert list(DAYS[1:-1].difference(X.index)) == list(DAYS[5:7])


def test_pairs_do_not_share_memory_with_the_series():
    values = np.arange(5.0)
    assert not any(np.shares_memory(part, values) for part in LagWindow(1).make_pairs(values))


def test_last_window_is_the_row_that_the_next_value_would_get():
    X, _ = LagWindow(3).make_pairs(PRICES, VOLUME)
    pd.testing.assert_frame_equal(LagWindow(3).last_window(PRICES[:-1], VOLUME), X[-1:])
    with pytest.raises(ValueError, match="2020-01-11"):
        LagWindow(3).last_window(PRICES.mask(DAYS[10] == DAYS))


def test_the_step_finds_lags_by_name_and_passes_other_columns():
    X, y = LagWindow(11).make_pairs(PRICES, VOLUME)
    X = X.assign(flag_3=1.0).iloc[:, ::-1]
    kept = LagWindow(2).set_output(transform="pandas").fit_transform(X, y)
    pd.testing.assert_frame_equal(
        kept, X[["flag_3", "lag_1", "lag_2", "volume_lag_1", "volume_lag_2"]]
    )


def test_the_step_passes_text_and_missing_values_through():
    X, y = LagWindow(3).make_pairs(PRICES)
    X = X.assign(day=X.index.day_name().astype("category"), rate=np.nan)
    kept = LagWindow(2).set_output(transform="pandas").fit_transform(X, y)
    pd.testing.assert_frame_equal(kept, X.drop(columns="lag_3"))


def test_the_step_keeps_the_last_columns_of_an_array():
    X, y = LagWindow(5).make_pairs(PRICES.to_numpy())
    assert_array_equal(LagWindow(2).fit_transform(X, y), X[:, -2:])
    with pytest.raises(ValueError, match="holds 5 lags"):
        LagWindow(6).fit(X, y)


@pytest.mark.parametrize("series", [PRICES, PRICES.to_numpy()])
def test_the_step_takes_a_single_lag(series):
    assert LagWindow().fit_transform(*LagWindow(1).make_pairs(series)).shape == (11, 1)


@pytest.mark.parametrize("n_lags", [None, 3])
@pytest.mark.parametrize(
    "raw", [PRICES, list(PRICES), PRICES.to_frame(), PRICES.to_numpy()[:, None]]
)
def test_the_step_refuses_a_raw_series(raw, n_lags):
    with pytest.raises(ValueError, match=r"n_features=1.*make_pairs"):
        LagWindow(n_lags).fit(raw, PRICES)
    with pytest.raises(ValueError, match="last_window"):
        LagWindow(n_lags).fit(*LagWindow(4).make_pairs(PRICES)).transform(raw)


@pytest.mark.parametrize(
    ("series", "X", "message"),
    [
        (PRICES.replace(4.0, np.inf), None, "2020-01-03.* infinite"),
        (["1", "2", "n/a", "4"], None, "n/a"),
        (DAYS.to_series(), None, "not all numbers"),
        (PRICES.iloc[[0, 1, 1, 2]], None, "2020-01-02.* twice"),
        (PRICES.set_axis(DAYS.where(DAYS[3] != DAYS)), None, "Row 3 .* no time"),
        (pd.concat({"a": PRICES, "b": PRICES}), None, "several series"),
        (np.ones((9, 2)), None, "one column"),
        (PRICES, np.ones(5), "5 rows"),
        (PRICES, VOLUME.iloc[[0, 0, 1]], "2020-01-01.* twice in the index of X"),
        (PRICES, VOLUME[["volume", "volume"]], "volume appears twice in the columns"),
        (PRICES, VOLUME.reset_index(drop=True), '"volume".*index'),
    ],
)
def test_bad_input_is_named(series, X, message):
    with pytest.raises(ValueError, match=message):
        LagWindow(2).make_pairs(series, X)
