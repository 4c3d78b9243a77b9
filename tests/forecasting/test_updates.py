import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from skly import DataNotice

pytestmark = pytest.mark.filterwarnings("error::skly.DataNotice")


@pytest.fixture
def table(make_panel):
    return make_panel([80, 80])


@pytest.fixture
def forecaster(quick, table):
    return quick().fit(table[table["ds"] < "2024-03-01"])


def test_new_rows_move_the_forecast_without_training(forecaster, table):
    model, new = forecaster._model, table[table["ds"] >= "2024-03-01"]
    once = forecaster.update(new).predict()
    assert forecaster._model is model
    assert once["ds"].min() == pd.Timestamp("2024-03-21")
    np.testing.assert_allclose(once["forecast"][:5], table["y"][73:78], atol=2.5)
    assert_frame_equal(
        forecaster.update(new).update(table).update(new[:0]).predict(), once, check_exact=True
    )


@given(st.lists(st.integers(1, 50), min_size=1, max_size=4), st.integers(2, 5), st.integers(0, 99))
def test_any_batches_in_any_order_equal_one_update(quick, make_panel, lengths, n_batches, seed):
    table = make_panel([60, *lengths])
    at_once, in_batches = (quick().fit(table[:40]) for _ in range(2))
    shuffled = table.sample(frac=1, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=DataNotice):
        at_once.update(table)
        for number in range(n_batches):
            in_batches.update(shuffled[number::n_batches])
    assert_frame_equal(in_batches.predict(), at_once.predict(), check_exact=True)


def test_a_new_id_joins_and_the_others_stay(forecaster, table):
    before = forecaster.predict()
    twin = table[(table["unique_id"] == "s01") & (table["ds"] < "2024-03-01")]
    after = forecaster.update(twin.assign(unique_id="a twin")).predict()
    assert forecaster.ids_.tolist() == ["a twin", "s00", "s01"]
    assert_frame_equal(after.iloc[5:].reset_index(drop=True), before)
    np.testing.assert_allclose(after["forecast"][:5], before["forecast"][5:])


def test_a_new_value_replaces_the_old_but_a_missing_one_does_not(forecaster, table):
    before, row = forecaster.predict(), table.iloc[[59]]
    assert_frame_equal(forecaster.update(row.assign(y=np.nan)).predict(), before)
    with (
        pytest.warns(DataNotice, match="set aside as a slip"),
        pytest.warns(DataNotice, match='1 value replaces.*2024-02-29 in "s00"'),
    ):
        assert not forecaster.update(row.assign(y=99.0)).predict().equals(before)
    with pytest.warns(DataNotice):
        assert_frame_equal(forecaster.update(row).predict(), before)


def test_a_skipped_stretch_is_told_once(forecaster, table):
    with pytest.warns(DataNotice, match="3 rows are absent"):
        forecaster.update(table.iloc[[63]])
    forecaster.update(table.iloc[[64]])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": np.inf}, "finite"),
        ({"ds": pd.Timestamp("2024-03-01 12:00")}, "regular spacing"),
        ({"ds": pd.Timestamp("2204-03-01")}, "2204-03-01"),
        ({"ds": pd.Timestamp("2024-03-01", tz="UTC")}, "time zone"),
        ({"unique_id": 7}, "another type"),
    ],
)
def test_a_failed_update_changes_nothing(forecaster, table, change, message):
    before = forecaster.predict()
    with pytest.raises(ValueError, match=message):
        forecaster.update(table.iloc[[60]].assign(**change))
    assert_frame_equal(forecaster.predict(), before)


def test_updates_from_threads_lose_nothing(forecaster, table):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: forecaster.update(table[:20].assign(unique_id=f"t{n}")), range(48)))
    assert len(forecaster.ids_) == 50
    assert len(pickle.loads(pickle.dumps(forecaster)).update(table).predict()) == 250


def test_a_failed_fit_changes_nothing(forecaster, table):
    before = forecaster.predict()
    with pytest.raises(ValueError, match="alpha"):
        forecaster.set_params(regressor__alpha=-1).fit(table)
    with warnings.catch_warnings(action="error"), pytest.raises(DataNotice):
        forecaster.update(table.iloc[[70]])
    assert_frame_equal(forecaster.predict(), before)


def test_an_array_continues_where_the_history_ended(quick):
    forecast = quick(2).fit(np.arange(30.0)).update([30.0, 31.0]).predict()
    assert forecast.index.tolist() == [32, 33]
    np.testing.assert_allclose(forecast["forecast"], [32, 33], atol=0.01)


def test_hourly_updates_pass_through_a_repeated_hour(quick):
    times = pd.date_range(end="2024-10-27 05:00", periods=300, freq="h", tz="Europe/Berlin")
    series = pd.Series(np.sin(times.hour * np.pi / 12), times)
    forecaster = quick(2).fit(series.iloc[:290])
    for row in range(290, 298):
        forecast = forecaster.update(series.iloc[[row]]).predict()
        assert forecast.index.tolist() == times[row + 1 : row + 3].tolist()
