"""Past covariates, awkward futures, explanations, and that nothing leaks from after a cutoff."""

import warnings
from copy import copy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import skly
from skly import DataNotice, Forecaster
from skly.models import CovariateNetwork, DynamicRegression, Ensemble, FineTuned, Pretrained

DAYS = pd.date_range("2022-01-03", periods=320)


def regression(horizon=20, **params):
    return Forecaster(horizon, model=DynamicRegression(Pretrained()), random_state=0, **params)


def widths(forecast):
    return forecast["hi_80"] - forecast["lo_80"]


@pytest.fixture(scope="module")
def shop():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"price": random.uniform(8, 14, 320), "promo": random.random(320) < 0.3}, DAYS)
    truth = 150 - 4 * X["price"] + 20 * X["promo"]
    return regression().fit((truth + random.normal(size=320))[:300], X[:300]), X, truth[300:]


def test_a_blank_cell_overrules_a_remembered_one(shop):
    forecaster, X, _ = shop
    remembering, blank = copy(forecaster).update(X=X), X.assign(price=np.nan)
    with pytest.warns(DataNotice, match="blank in the future"):
        result, expected = remembering.predict(blank), forecaster.predict(blank)
    assert_frame_equal(result, expected)
    assert_frame_equal(remembering.predict(X[["promo"]]), remembering.predict())


def test_a_past_covariate_helps_as_far_ahead_as_it_leads():
    random = np.random.default_rng(1)
    X = pd.DataFrame({"orders": random.normal(size=320)}, DAYS)
    y = 100 + 15 * X["orders"].shift(4, fill_value=0).rename("y") + random.normal(size=320)
    forecast = regression(8, past_covariates=["orders"]).fit(y[:300], X[:300]).predict()
    assert_allclose(forecast["forecast"][:4], y[300:304], atol=4)
    assert_allclose(forecast["forecast"][4:], 100, atol=5)
    assert_allclose(widths(forecast)[4:], 2 * 1.28 * 15, rtol=0.2)
    assert widths(forecast)[:4].max() < 6


def test_past_covariates_must_be_columns_of_x(shop):
    _, X, _ = shop
    with pytest.raises(ValueError, match=r'"visits".*Choose among "price", "promo"'):
        regression(past_covariates="visits").fit(X["price"] + 1, X)
    with pytest.raises(ValueError, match="no X is given"):
        regression(past_covariates=["price"]).fit(X["price"])


@pytest.mark.parametrize("seed", range(3))
def test_nothing_unknown_at_a_cutoff_reaches_its_fold(seed):
    random = np.random.default_rng(seed)
    horizon, times = int(random.integers(3, 9)), pd.date_range("2022-03-01", periods=310)
    table = pd.DataFrame({"unique_id": np.repeat(["a", "b"], 310), "ds": np.tile(times, 2)})
    table[["visits", "price"]], table["promo"] = (
        random.normal(size=(620, 2)),
        random.random(620) < 0.2,
    )
    table["y"] = 50 + 5 * table["visits"].shift(2, fill_value=0) + 3 * table["price"]
    table["y"] += 9 * table["promo"].shift(-2, fill_value=False) + random.normal(size=620)
    table["y"] -= 30 * table["ds"].dt.strftime("%m-%d").isin(["05-01", "10-03", "12-25", "12-26"])
    network = FineTuned(n_samples=1200)
    model = DynamicRegression(Ensemble([Pretrained(), network]), companion=CovariateNetwork(1200))
    forecaster = Forecaster(
        horizon, model=model, holidays="DE", past_covariates=["visits"], random_state=0
    )

    def folds(data):
        return forecaster.backtest(data, data, n_origins=3, refit=False, level=80)

    before = folds(table)
    cutoff = before["cutoff"].unique()[random.integers(2)]
    changed, ahead = table.copy(), (table["ds"] - cutoff).dt.days
    changed.loc[ahead > 0, ["y", "visits"]] = random.normal(40, 9, ((ahead > 0).sum(), 2))
    changed.loc[ahead > horizon, "price"] += 2.0
    changed.loc[ahead > horizon, "promo"] = True
    after, columns = folds(changed), ["forecast", "lo_80", "hi_80"]
    is_earlier = before["cutoff"] <= cutoff
    assert_allclose(after[is_earlier][columns], before[is_earlier][columns], rtol=1e-6)
    assert not np.allclose(after[~is_earlier]["forecast"], before[~is_earlier]["forecast"])


def test_a_what_if_leaves_the_past_alone(shop):
    forecaster, X, truth = shop
    plan = X.assign(promo=True)
    forecast = forecaster.predict(plan)
    assert_frame_equal(forecast, forecaster.predict(plan[300:]))
    assert_frame_equal(forecaster.explain(plan), forecaster.explain(plan[300:]))
    assert_allclose(forecast["forecast"], truth + 20 * ~X["promo"][300:], atol=1.5)


def test_a_shared_what_if_starts_after_each_series_own_end(shop):
    _, X, _ = shop
    table = pd.concat(
        pd.DataFrame(
            {"unique_id": end, "ds": DAYS[:end], "y": 9 + 5.0 * X["promo"][:end].to_numpy()}
        )
        for end in (280, 300)
    )
    forecast = regression().fit(table, X).predict(X.assign(promo=True))
    assert_allclose(forecast["forecast"], 14, atol=0.1)


def test_a_blank_future_cell_is_unknown(shop):
    forecaster, X, truth = shop
    is_blank = np.arange(20) % 5 == 0
    with pytest.warns(DataNotice, match='blank in the future ."price" for 2022-10-30'):
        forecast = forecaster.predict(X[300:].assign(price=X["price"][300:].mask(is_blank)))
    assert_allclose(forecast["forecast"][~is_blank], truth[~is_blank], atol=1.5)
    # A price that is uniform over 6 moves sales by a standard deviation of 4 * 6 / sqrt(12).
    assert_allclose(widths(forecast)[is_blank], 2 * 1.28 * 7, rtol=0.15)
    assert widths(forecast)[~is_blank].max() < 4


def test_a_column_that_an_update_left_out_is_absent_and_not_blank(shop, tmp_path):
    forecaster, X, _ = shop
    forecaster.as_of(DAYS[299]).update(X=X[300:][["price"]]).save(tmp_path / "model.skly")
    loaded = skly.load(tmp_path / "model.skly")
    with pytest.raises(ValueError, match='no "promo" for 2022-10-30'):
        loaded.predict()
    assert_frame_equal(loaded.update(X=X[300:][["promo"]]).predict(), forecaster.predict(X))


@pytest.mark.parametrize("price", [30, 1e12])
def test_a_value_far_outside_its_range_is_damped_and_widens_the_band(shop, price):
    forecaster, X, truth = shop
    with pytest.warns(DataNotice, match='far outside its known range ."price"'):
        forecast = forecaster.predict(X[300:].assign(price=price))
    assert (forecast["forecast"] < truth).all()
    assert (forecast["forecast"] > 50).all()
    assert (forecast["lo_95"] < 150 - 4 * 30 + 20 * X["promo"][300:]).all()


def test_a_covariate_that_was_constant_up_to_rounding_has_no_effect():
    units = pd.Series(np.random.default_rng(2).poisson(100, 320) * 1.0, DAYS)
    X = (units * 9.99 / units).to_frame("price")
    assert X["price"].nunique() > 1
    forecaster = Forecaster(20, random_state=0).fit(units[:300], X)
    with warnings.catch_warnings(action="error"):
        usual = forecaster.predict()
    with pytest.warns(DataNotice, match='never varied and now does ."price"'):
        assert_frame_equal(forecaster.predict(X.assign(price=7.99)), usual)


def test_a_covariate_without_a_past_has_no_effect(shop):
    _, X, _ = shop
    X = X.assign(markdown=np.where(np.arange(320) < 300, np.nan, 5.0))
    with pytest.warns(DataNotice, match='blank in all of the past ."markdown"'):
        forecaster = regression().fit(2 * X["price"][:300], X)
    assert_allclose(forecaster.predict()["forecast"], 2 * X["price"][300:], atol=0.01)


def test_a_respelled_category_gives_a_notice(quick, shop):
    _, X, _ = shop
    kinds = pd.DataFrame({"ad": np.where(X["promo"], "radio", "aisle 1")}, DAYS)
    kinds.iloc[7, 0] = "aisle 2"
    with warnings.catch_warnings(action="error"):
        forecaster = quick().fit(X["price"][:300], kinds)
    kinds.iloc[[5, 302], 0] = "Radio "
    with pytest.warns(DataNotice, match='not seen in training ."Radio " in "ad" beside "radio"'):
        forecaster.predict(kinds)
    with pytest.warns(DataNotice, match='resembles a common one ."Radio " in "ad" beside "radio"'):
        quick().fit(X["price"][:300], kinds)


def test_booleans_may_be_objects_or_text(shop):
    forecaster, X, _ = shop
    for promo in X["promo"].astype(object), X["promo"].astype(str):
        assert_frame_equal(forecaster.predict(X.assign(promo=promo)), forecaster.predict(X))


def test_the_parts_of_an_explanation_are_the_effects(shop):
    forecaster, X, _ = shop
    parts, future = forecaster.explain(X), X[300:]
    assert list(parts) == ["baseline", "price", "promo", "forecast"]
    assert_allclose(parts["forecast"], forecaster.predict(X)["forecast"])
    assert_allclose(parts.iloc[:, :-1].sum(axis=1), parts["forecast"])
    assert_allclose(parts["promo"], 20 * future["promo"], atol=0.6)
    assert_allclose(parts["price"], -4 * (future["price"] - X["price"][:300].median()), atol=0.6)


def test_causes_that_act_together_share_their_effect():
    random = np.random.default_rng(3)
    X = pd.DataFrame(random.random((320, 2)) < 0.4, DAYS, ["a", "b"])
    forecaster = regression().fit((100 + 40.0 * X.all(axis=1) + random.normal(size=320))[:300], X)
    parts = forecaster.explain()
    assert_allclose(parts[["a", "b"]], np.outer(X.all(axis=1)[300:], [20, 20]), atol=1)
    with pytest.raises(ValueError, match='"baseline" of its own'):
        regression().fit(parts["a"], X.rename(columns={"a": "baseline"})).explain()


def test_the_plot_stacks_the_parts_on_the_baseline():
    plotting = pytest.importorskip("skly.plotting")
    parts = pd.DataFrame({"baseline": 10.0, "a": [1, 2], "b": [3, -4], "forecast": [14, 8]})
    areas = plotting.plot_explanation(parts).collections
    heights = {one.get_label(): set(one.get_paths()[0].vertices[:, 1]) for one in areas}
    assert heights == {"b": {6, 10, 13}, "a": {10, 12, 13, 14}}
