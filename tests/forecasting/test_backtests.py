"""No fold may know anything that came after its cutoff."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from skly import DataNotice, Forecaster

pytestmark = pytest.mark.filterwarnings("ignore::skly.DataNotice")

RESULTS = ["ds", "forecast", "lo_80", "hi_80"]
FLOAT32 = 1e-6  # the models' rounding depends on how many histories share a product


@st.composite
def tables(draw):
    """Ragged panels on several calendars, with blanks and absent rows near their ends."""
    random = np.random.default_rng(draw(st.integers(0, 999)))
    times = pd.date_range("2020-01-01", periods=70, freq=draw(st.sampled_from(["D", "B", "ME"])))
    strength = draw(st.sampled_from([0, 5]))
    parts = []
    for name, length in enumerate(draw(st.lists(st.integers(64, 70), min_size=1, max_size=2))):
        values = 50 + random.normal(size=70).cumsum() + strength * times.day_of_week.to_numpy()
        values[list(draw(st.sets(st.integers(45, 69), max_size=6)))] = np.nan
        part = pd.DataFrame({"unique_id": name, "ds": times, "y": values}).iloc[:length]
        parts.append(part.drop(draw(st.sets(st.integers(10, 60), max_size=2))))
    return pd.concat(parts, ignore_index=True)


def fold(folds, cutoff):
    return folds[folds["cutoff"] == cutoff].reset_index(drop=True)


@given(tables(), st.booleans(), st.sampled_from([1e4, -3.0, np.nan]), st.data())
def test_values_after_a_cutoff_do_not_reach_its_fold(quick, table, refit, other, data):
    options = {"n_origins": 3, "step": 2, "refit": refit, "level": 80}
    folds = quick(3).backtest(table, **options)
    cutoff = data.draw(st.sampled_from(sorted(set(folds["cutoff"]))))
    changed = table.assign(y=table["y"].mask(table["ds"] > cutoff, other))
    again = fold(quick(3).backtest(changed, **options), cutoff)
    if len(again) == len(fold(folds, cutoff)) or not np.isnan(other):
        assert_frame_equal(again[RESULTS], fold(folds, cutoff)[RESULTS], rtol=FLOAT32)


@given(tables(), st.data())
def test_a_refitted_fold_equals_fit_then_predict(quick, table, data):
    folds = quick(3).backtest(table, n_origins=2, level=80)
    cutoff = data.draw(st.sampled_from(sorted(set(folds["cutoff"]) & set(table["ds"]))))
    actual = fold(folds, cutoff)
    ids = table["unique_id"][(table["ds"] == cutoff) & table["unique_id"].isin(actual["unique_id"])]
    if len(ids):
        expected = quick(3).fit(table[table["ds"] <= cutoff]).predict(level=80, ids=ids)
        actual = actual[actual["unique_id"].isin(ids)].reset_index(drop=True)
        assert_frame_equal(actual[RESULTS], expected[RESULTS], rtol=FLOAT32)


@pytest.mark.parametrize("refit", [True, False])
def test_the_default_model_does_not_leak_when_a_gap_ends_at_the_cutoff(make_panel, refit):
    table = make_panel([90, 90])
    cutoff = pd.Timestamp("2024-03-25")
    table.loc[table["ds"].between("2024-03-22", cutoff), "y"] = np.nan
    changed = table.assign(y=table["y"].mask(table["ds"] > cutoff, -1e3))
    first, second = (
        fold(Forecaster(5, random_state=0).backtest(t, n_origins=2, refit=refit, level=80), cutoff)
        for t in (table, changed)
    )
    assert len(first) == 10
    assert_frame_equal(first[RESULTS], second[RESULTS], check_exact=True)


def test_without_refit_a_fold_equals_update_then_predict(quick, make_panel):
    table = make_panel([80, 80])
    folds = quick(4).backtest(table, n_origins=6, step=3, refit=False, level=80)
    cutoffs = sorted(set(folds["cutoff"]))
    assert cutoffs == pd.date_range(end="2024-03-16", periods=6, freq="3D").tolist()
    forecaster = quick(4).fit(table[table["ds"] <= cutoffs[0]])
    for cutoff in cutoffs:
        expected = forecaster.update(table[table["ds"] <= cutoff]).predict(level=80)
        assert_frame_equal(fold(folds, cutoff)[RESULTS], expected[RESULTS], rtol=FLOAT32)
    assert folds["actual"].equals(folds.merge(table, on=["unique_id", "ds"], how="left")["y"])


@pytest.mark.parametrize("refit", [True, False])
def test_later_opening_days_do_not_reach_an_earlier_fold(quick, refit):
    days = pd.date_range("2024-01-01", periods=140)
    days = days[(days.day_of_week < 6) | (days > "2024-03-01")]
    series = pd.Series(np.random.default_rng(0).normal(size=len(days)) + days.day_of_week, days)
    folds = quick(7).backtest(series, n_origins=2, step=80, refit=refit)
    first = folds[folds["cutoff"] == folds["cutoff"].min()]
    expected = quick(7).fit(series[: first["cutoff"].iloc[0]]).predict(level=None)
    assert_frame_equal(first[["forecast"]], expected, atol=FLOAT32)
    assert 6 not in first.index.day_of_week


@pytest.mark.parametrize("refit", [True, False])
def test_later_categories_do_not_reach_an_earlier_fold(quick, make_panel, refit):
    """A category that starts after the cutoff is unseen, though the table has values for it."""
    table = make_panel([90, 90])
    promo = np.random.default_rng(0).choice(["a", "a", "a", "b"], len(table))
    table["y"] += 10 * (promo == "b")
    X = table.assign(promo=np.where(table["ds"] > "2024-03-20", "new", promo))
    first = fold(quick().backtest(table, X, n_origins=2, refit=refit, level=80), "2024-03-20")
    expected = quick().fit(table[table["ds"] <= "2024-03-20"], X).predict(level=80)
    assert_frame_equal(first[RESULTS], expected[RESULTS], rtol=FLOAT32)


@pytest.mark.parametrize("refit", [True, False])
def test_later_opening_days_of_one_series_do_not_reach_its_earlier_fold(quick, make_panel, refit):
    table = make_panel([140, 140])
    is_shut = (table["ds"].dt.day_of_week == 6) & (table["ds"] < "2024-03-01")
    table = table[~is_shut | (table["unique_id"] == "s00")]
    folds = quick(7).backtest(table, n_origins=2, step=80, refit=refit)
    first = folds[folds["cutoff"] < "2024-03-01"]
    assert set(first["unique_id"]) == {"s00", "s01"}
    assert first["unique_id"][first["ds"].dt.day_of_week == 6].tolist() == ["s00"]


def test_a_fold_does_not_know_how_long_a_closure_will_last(quick):
    days = pd.bdate_range("2024-01-01", periods=200)
    prices = pd.Series(100 + np.random.default_rng(0).normal(size=200).cumsum(), days)
    prices.iloc[[40, 175, 176]] = np.nan
    longer = prices.mask((days > days[176]) & (days < days[190]))
    first, second = (
        fold(quick(3).backtest(y, n_origins=2, step=20, refit=False, level=80), days[176])
        for y in (prices, longer)
    )
    assert len(first) == 3
    assert_frame_equal(first[RESULTS[1:]], second[RESULTS[1:]], rtol=FLOAT32)


def test_without_refit_a_series_that_ended_before_the_fit_gets_no_fold(quick, make_panel):
    """The one model has seen the other series' later rows."""
    with pytest.warns(DataNotice, match='fewer than 2 folds.*"s00"'):
        folds = quick().backtest(make_panel([30, 120, 120]), n_origins=2, refit=False)
    assert set(folds["unique_id"]) == {"s01", "s02"}


def test_many_different_ends_share_fits_without_leaking(quick, make_panel):
    table = make_panel(range(40, 70))
    with pytest.warns(DataNotice, match="model from an earlier cutoff"):
        folds = quick(2).backtest(table, n_origins=1, level=80)
    assert folds["unique_id"].nunique() == 30
    cutoff = pd.Timestamp("2024-02-21")
    changed = table.assign(y=table["y"].mask(table["ds"] > cutoff, 0.0))
    is_early = folds["cutoff"] <= cutoff
    again = quick(2).backtest(changed, n_origins=1, level=80)
    assert_frame_equal(again[is_early][RESULTS], folds[is_early][RESULTS])


def test_a_backtest_leaves_the_forecaster_as_it_was(quick, make_panel):
    forecaster = quick().fit(make_panel())
    before = forecaster.predict()
    forecaster.backtest(make_panel(seed=1), n_origins=1)
    assert_frame_equal(forecaster.predict(), before)


def test_too_many_origins_are_refused(quick):
    with pytest.raises(ValueError, match="room for 3 origins, not 1,000,000"):
        quick().backtest(np.arange(20.0), n_origins=10**6)
