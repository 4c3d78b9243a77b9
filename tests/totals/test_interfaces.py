import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import skly
from skly.models import Pretrained

pytestmark = pytest.mark.filterwarnings("ignore::skly.DataNotice")
IDS = ["store", "item"]
QUERIES = [{}, {"by": "store", "over": "week"}, {"by": [], "over": 1}, {"by": IDS[::-1], "over": 2}]


@pytest.fixture(scope="module")
def shop():
    """Sales and prices of twelve series, one of which ends a day early. The prices go on."""
    rng, days = np.random.default_rng(0), pd.date_range("2024-01-01", periods=64)
    keys = pd.MultiIndex.from_product([["a", "b", "c"], range(4), days], names=[*IDS, "ds"])
    table = keys.to_frame(index=False).assign(price=rng.uniform(1, 2, len(keys)))
    table["y"] = 50 - 9 * table["price"] + rng.normal(size=len(keys))
    table["y"] += np.tile(rng.normal(size=64), 12)
    return table[table["ds"] < days[60]].drop(columns="price")[:-1], table.drop(columns="y")


def forecaster(**options):
    options = options or {"model": Pretrained()}
    return skly.Forecaster(4, id_col=IDS, random_state=0, **options)


def assert_same(table, expected):
    keys = [name for name in (*IDS, "path", "ds") if name in expected]
    table, expected = (
        (each.sort_values(keys, ignore_index=True) if keys else each.reset_index())
        for each in (table, expected)
    )
    pd.testing.assert_frame_equal(table, expected, check_dtype=False, rtol=1e-6)


def test_dask_gives_the_totals_and_paths_of_one_process(shop):
    dd = pytest.importorskip("dask.dataframe")
    y, X = shop
    past, future = X[X["ds"] <= y["ds"].max()], X[X["ds"] > y["ds"].max()]
    local = forecaster(regressor=Ridge()).fit(y, past)
    lazy = forecaster(regressor=Ridge()).fit(dd.from_pandas(y, npartitions=2), past)
    for query in QUERIES[1:]:
        expected = local.predict_total(**query, X=future)
        assert_same(lazy.predict_total(**query, X=future).compute(), expected)
    asked = {"n_paths": 3, "X": future, "ids": [("b", 1)]}
    assert_same(lazy.simulate(**asked).compute(), local.simulate(**asked))


def test_polars_in_gives_polars_out(shop):
    pl = pytest.importorskip("polars")
    local, foreign = forecaster().fit(shop[0]), forecaster().fit(pl.from_pandas(shop[0]))
    for query in QUERIES:
        expected = local.predict_total(**query)
        expected = expected.reset_index() if query.get("by") == [] else expected
        assert_same(foreign.predict_total(**query).to_pandas(), expected)
    assert_same(foreign.simulate(2).to_pandas(), local.simulate(2))


def test_an_update_moves_the_totals_to_the_new_end(shop):
    y = shop[0]
    updated = forecaster().fit(y[y["ds"] < "2024-02-25"])
    assert (updated.predict_total()["ds"] == "2024-02-25").all()
    totals = updated.update(y).predict_total()
    assert list(totals["ds"]) == list(updated.predict().groupby(IDS)["ds"].min())


def test_a_saved_forecaster_draws_the_same_paths_without_a_seed(shop, tmp_path):
    fitted = skly.Forecaster(4, id_col=IDS, model=Pretrained()).fit(shop[0])
    size, paths = len(pickle.dumps(fitted)), fitted.simulate(5)
    assert len(pickle.dumps(fitted)) < 1.05 * size
    fitted.save(tmp_path / "model.skly")
    assert_same(skly.load(tmp_path / "model.skly").simulate(5), paths)


def test_totals_follow_the_planned_covariates(shop):
    y, X = shop
    fitted = forecaster(regressor=Ridge()).fit(y, X[X["ds"] <= y["ds"].max()])
    with pytest.raises(ValueError, match="price"):
        fitted.predict_total()
    cheap, dear = (
        fitted.predict_total(by="store", X=X.assign(price=price))["forecast"] for price in (1, 2)
    )
    np.testing.assert_allclose((cheap - dear)[:2], 9 * 4 * 4, rtol=0.1)


def test_a_shop_that_was_closed_for_long_and_will_be_again_totals_zero(shop):
    y, X = shop
    is_closed = (X["store"] == "a") & ~X["ds"].between("2024-02-05", "2024-02-29")
    X = X.assign(open=1 - is_closed)
    y = y.assign(y=y["y"] * X["open"])
    totals = forecaster(regressor=Ridge()).fit(y, X).predict_total(by="store")
    np.testing.assert_allclose(totals["forecast"], [0, 16 * 36.5, 16 * 36.5], rtol=0.1)
