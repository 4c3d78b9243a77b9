import re
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pandas.testing import assert_frame_equal

from skly import DataNotice, Forecaster
from skly.data.limits import MAX_CATEGORIES

EFFECTS = {"none": 0.0, "mail": 5.0, "tv": 10.0}


@pytest.fixture(scope="module")
def shop():
    """260 days of demand, and the drivers and the noiseless truth for 10 more."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {"price": random.uniform(8, 14, 270), "promo": random.choice(list(EFFECTS), 270)},
        index=pd.date_range("2024-01-01", periods=270),
    )
    truth = 150 - 4 * X["price"] + X["promo"].map(EFFECTS)
    return (truth + random.normal(0, 0.5, 270)).iloc[:260], X, truth.iloc[260:]


def test_forecasts_lie_within_two_of_the_truth(shop):
    y, X, truth = shop
    forecaster = Forecaster(10, random_state=0).fit(y, X.iloc[:260])
    np.testing.assert_allclose(forecaster.predict(X.iloc[260:])["forecast"], truth, atol=2)
    folds = forecaster.backtest(y, X, n_origins=3, refit=False)
    np.testing.assert_allclose(folds["forecast"], folds["actual"], atol=3)


def test_extra_rows_and_another_order_change_nothing(quick, shop):
    y, X, _ = shop
    expected = quick(10).fit(y, X.iloc[:260]).predict(X.iloc[260:])
    extra = pd.DataFrame(
        {"price": 1e6, "promo": "radio"}, index=pd.to_datetime(["2020-01-01", "2030-01-01"])
    )
    jumbled = pd.concat([X, extra]).sample(frac=1, random_state=0).iloc[:, ::-1]
    assert_frame_equal(quick(10).fit(y, jumbled).predict(), expected, check_exact=True)
    as_column = X.rename_axis("ds").reset_index().astype({"promo": "category"})
    assert_frame_equal(quick(10).fit(y, as_column).predict(X.assign(other=1)), expected)
    assert_frame_equal(quick(10).fit(y, pl.from_pandas(as_column)).predict(), expected)


def test_new_future_values_hold_for_that_call_only(quick, shop):
    y, X, _ = shop
    forecaster = quick(10).fit(y, X)
    planned = forecaster.predict()["forecast"]
    dearer = forecaster.predict(X.iloc[260:][["price"]] + 1)["forecast"]
    np.testing.assert_allclose(dearer - planned, -4, atol=0.5)
    assert forecaster.predict()["forecast"].equals(planned)


def test_a_missing_future_row_or_column_is_refused_by_date_and_name(quick, shop):
    y, X, _ = shop
    forecaster, future = quick(10).fit(y, X.iloc[:260]), X.iloc[260:]
    for given, message in [
        (None, '"price", "promo" for 2024-09-17'),
        (future.drop(pd.Timestamp("2024-09-20")), "for 2024-09-20"),
        (future[["price"]], 'no "promo" for 2024-09-17'),
        (future.assign(price="cheap"), '"cheap" in "price"'),
        (future.to_numpy(), "never matched by position"),
        (future.tz_localize("UTC"), "time zone"),
    ]:
        with pytest.raises(ValueError, match=message):
            forecaster.predict(given)


def test_covariates_that_match_no_row_or_no_fit_are_refused(quick, shop):
    y, X, _ = shop
    with pytest.raises(ValueError, match="for any row"):
        quick().fit(y, X.shift(12, freq="h"))
    with pytest.raises(ValueError, match="fit had no covariates"):
        quick().fit(y).predict(X)
    with pytest.raises(ValueError, match=r'2024-01-01.*differ in "price"'):
        quick().fit(y, pd.concat([X, X.iloc[:1].assign(price=1.0)]))


@pytest.mark.parametrize("name", ["demand", "other", None])
def test_the_target_is_never_its_own_covariate(quick, shop, name):
    y, X, _ = shop
    with pytest.warns(DataNotice, match='equals the target.*"demand"'):
        assert quick().fit(y.rename(name), X.assign(demand=y)).covariates_ == ("price", "promo")


@pytest.mark.parametrize("shape", ["long", "indexed", "wide"])
def test_a_panel_is_never_its_own_covariate_under_any_name(quick, make_panel, shape):
    sales = make_panel([60, 60]).rename(columns={"y": "sales"})
    if shape == "indexed":
        sales = sales.set_index(["unique_id", "ds"])
    elif shape == "wide":
        sales = sales.pivot(index="ds", columns="unique_id", values="sales")
    X = sales.assign(heat=np.cos(np.arange(len(sales))))
    with pytest.warns(DataNotice, match="the target"):
        assert quick().fit(sales, X).covariates_ == ("heat",)


def test_a_name_that_the_series_inherited_is_still_a_covariate(quick, shop):
    y, X, _ = shop
    assert quick().fit(y.rename("price"), X).covariates_ == ("price", "promo")


def test_an_unseen_category_is_the_average_of_the_known_ones(quick, shop):
    y, X, _ = shop
    forecaster, future = quick(1).fit(y, X.iloc[:260]), X.iloc[260:]
    shares = X["promo"].iloc[:260].value_counts(normalize=True)
    each = {promo: forecaster.predict(future.assign(promo=promo)).iloc[0, 0] for promo in EFFECTS}
    with pytest.warns(DataNotice, match='"radio" in "promo"'):
        unseen = forecaster.predict(future.assign(promo="radio")).iloc[0, 0]
    assert unseen == pytest.approx((pd.Series(each) * shares).sum(), abs=0.2)


def test_blanks_are_a_category_where_training_had_them(quick, shop):
    y, X, truth = shop
    sparse = X.assign(promo=X["promo"].mask(X["promo"] == "none"))
    np.testing.assert_allclose(quick(10).fit(y, sparse).predict()["forecast"], truth, atol=2)


def test_categories_are_capped(quick, shop):
    y, X, _ = shop
    forecaster = quick().fit(y, X.assign(promo=[f"code {n}" for n in range(270)]))
    assert len(forecaster._history.covariates.columns) == 1 + MAX_CATEGORIES


def test_a_panel_is_matched_by_id_and_keeps_its_constants(quick, make_panel):
    table = make_panel([90, 90, 90])
    table["price"] = np.random.default_rng(1).uniform(0, 5, len(table))
    table["region"] = table["unique_id"].map({"s00": "north", "s01": "south", "s02": "north"})
    table["y"] = 50 - 3 * table["price"]
    is_past = table["ds"] < "2024-03-26"
    forecaster = quick(5).fit(table[is_past], table[is_past])
    assert forecaster.covariates_ == ("price", "region")
    future = table[~is_past].drop(columns="region")
    forecast = forecaster.predict(future.sample(frac=1, random_state=0))
    np.testing.assert_allclose(forecast["forecast"], future["y"], atol=0.5)
    with pytest.raises(ValueError, match=r'2024-03-26 in "s01".*ids='):
        forecaster.predict(future[future["unique_id"] != "s01"])


def test_constants_and_shared_covariates_need_one_key_only(quick, make_panel):
    table = make_panel([60, 60, 60])
    sizes = pd.DataFrame({"unique_id": ["s02", "s00", "s01"], "size": [3.0, 1.0, 2.0]})
    heat = pd.DataFrame({"ds": pd.date_range("2024-01-01", periods=65), "heat": np.cos(range(65))})
    every_row = sizes.merge(heat, how="cross")
    for X, name in [(sizes, "size"), (sizes.set_index("unique_id"), "size"), (heat, "heat")]:
        expected = quick().fit(table, every_row[["unique_id", "ds", name]]).predict()
        assert_frame_equal(quick().fit(table, X).predict(), expected)


def test_updates_bring_covariates(quick, shop):
    y, X, truth = shop
    forecaster = quick(10).fit(y.iloc[:200], X.iloc[:200]).update(y.iloc[200:], X.iloc[200:])
    np.testing.assert_allclose(forecaster.predict()["forecast"], truth, atol=2)


def test_an_update_may_bring_covariates_alone(quick, shop):
    y, X, _ = shop
    forecaster = quick(10).fit(y, X.iloc[:260]).update(X=X.iloc[260:])
    assert_frame_equal(forecaster.predict(), quick(10).fit(y, X).predict())


def test_arrays_without_dates_continue_by_step(quick, shop):
    y, X, _ = shop
    price = X[["price"]].to_numpy()
    expected = quick(10).fit(y.to_numpy(), price).predict()
    assert_frame_equal(quick(10).fit(y.to_numpy(), price[:260]).predict(price[260:]), expected)


def test_trading_days_need_covariates_on_open_days_only(quick):
    days = pd.bdate_range("2024-01-01", periods=205).delete([30, 90, 197])
    X = pd.DataFrame({"x": np.random.default_rng(0).normal(size=len(days))}, index=days)
    forecast = quick(4).fit((50 + 3 * X["x"]).iloc[:-4], X).predict()
    np.testing.assert_allclose(forecast["forecast"], 50 + 3 * X["x"].iloc[-4:], atol=0.3)


def test_the_example_gains_from_its_covariates(capsys):
    example = Path(__file__).parents[2] / "examples" / "panel_with_covariates.py"
    runpy.run_path(str(example), run_name="__main__")
    without, with_them = map(float, re.findall(r"covariates: (\S+)", capsys.readouterr().out))
    assert with_them < without / 2
