"""Dask gives the forecasts of one process. The cluster has two worker processes on loopback."""

import re
import runpy
from copy import copy
from pathlib import Path

import dask
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from pandas.testing import assert_frame_equal
from sklearn.model_selection import RandomizedSearchCV, TimeSeriesSplit

import skly
from skly.data import limits


@pytest.fixture(scope="module")
def client():
    """Eight series train a model, here and on the workers, so that small tables are sampled."""
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=2, **options) as cluster,
        Client(cluster) as client,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setattr(limits, "MAX_TRAINING_SERIES", 8)
        client.run(exec, f"import {limits.__name__} as limits; limits.MAX_TRAINING_SERIES = 8", {})
        yield client


@pytest.fixture
def table(make_panel):
    """Forty series in shuffled rows, so that each spans all partitions."""
    return make_panel(range(50, 90)).sample(frac=1, random_state=0, ignore_index=True)


def assert_same(lazy, expected):
    computed = lazy.compute().sort_values(["unique_id", "ds"], ignore_index=True)
    # The models compute in float32, whose last bit depends on how many series share a product.
    assert_frame_equal(computed, expected, check_dtype=False, rtol=1e-6)


def test_forecasts_equal_those_of_one_process(client, table):
    forecaster = skly.Forecaster(5, random_state=3).fit(dd.from_pandas(table, npartitions=20))
    assert len(forecaster.ids_) == 8
    assert isinstance(forecaster.predict(), dd.DataFrame)
    assert_same(forecaster.predict(), skly.Forecaster(5, random_state=3).fit(table).predict())


def test_the_seed_chooses_the_sample(client, quick, table):
    lazy = dd.from_pandas(table, npartitions=2)
    assert not quick(random_state=1).fit(lazy).ids_.equals(quick(random_state=2).fit(lazy).ids_)


def test_covariates_updates_and_ids(client, quick, table):
    table = table.assign(price=np.cos(table["y"]), promo=np.where(table["y"] % 1 > 0.5, "a", "b"))
    old, new = (
        table[table["ds"] < "2024-02-05"],
        table[table["ds"].between("2024-02-05", "2024-02-10")],
    )
    ids = ["s03", "s31"]
    old = old.astype({"unique_id": "category"})
    expected = quick().fit(old, table).update(new).predict(ids=ids)
    lazy = dd.from_pandas(old, npartitions=3)
    forecaster = quick().fit(lazy, dd.from_pandas(table, npartitions=4)).update(new)
    assert_same(forecaster.predict(ids=ids), expected)


def test_ids_may_be_the_index(client, quick, table):
    forecaster = quick().fit(dd.from_pandas(table.set_index("unique_id"), npartitions=3))
    assert_same(forecaster.predict(ids="s07"), quick().fit(table).predict(ids="s07"))


def test_an_unknown_id_is_refused_but_one_from_an_update_is_known(client, quick, table):
    is_late = table["unique_id"] == "s39"
    forecaster = quick().fit(dd.from_pandas(table[~is_late], npartitions=3))
    with pytest.raises(ValueError, match=r"no known series \('s39'\)"):
        forecaster.predict(ids=["s00", "s39"])
    assert len(forecaster.update(table[is_late]).predict(ids=["s00", "s39"])) == 10


def test_covariates_that_all_series_share(client, quick, table):
    heat = pd.DataFrame({"heat": np.cos(range(99))}, pd.date_range("2024-01-01", periods=99))
    forecaster = quick().fit(dd.from_pandas(table, npartitions=3), heat)
    assert_same(forecaster.predict(), quick().fit(table, heat).predict())


def test_what_would_gather_the_whole_table_is_refused(client, quick, table, tmp_path):
    lazy = dd.from_pandas(table, npartitions=2)
    for call in (quick().backtest, quick().fill_gaps):
        with pytest.raises(ValueError, match="Dask"):
            call(lazy)
    with pytest.raises(ValueError, match="Dask"):
        quick().fit(lazy).save(tmp_path / "model.skly")


def test_a_search_runs_on_the_cluster(client):
    X, y = skly.LagWindow(n_lags=5).make_pairs(np.sin(np.arange(100) / 3))
    network = skly.BackpropMLPRegressor(max_iter=5, random_state=0)
    space = {"alpha": [1e-4, 1e-2, 1.0]}
    search = RandomizedSearchCV(network, space, n_iter=3, cv=TimeSeriesSplit(2), random_state=0)
    local = search.fit(X, y).cv_results_["mean_test_score"]
    with joblib.parallel_config(backend="dask"):
        remote = search.set_params(n_jobs=-1).fit(X, y).cv_results_["mean_test_score"]
    np.testing.assert_allclose(remote, local)


def test_the_example_goes_from_parquet_to_parquet_and_survives_a_stop(client, tmp_path, capsys):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "million_series.py"))
    example["run"](client, tmp_path, 30, check=True)
    expected = skly.Forecaster(18, random_state=0).fit(example["make_sales"](0, 30)).predict()
    assert_same(dd.read_parquet(tmp_path / "forecasts"), expected)
    assert_same(dd.read_parquet(tmp_path / "after_a_stop"), expected)
    differences = re.findall(r"from one process.*: (\S+)", capsys.readouterr().out)
    assert len(differences) == 2
    assert max(map(float, differences)) < 1e-6


@pytest.mark.filterwarnings("ignore::skly.DataNotice")
@pytest.mark.parametrize("covariates", [[], ["price"]])
def test_a_lazy_table_may_be_its_own_x_with_the_future_in_blank_rows(quick, make_panel, covariates):
    whole = make_panel([70] * 4)
    whole[covariates] = np.random.default_rng(0).random((len(whole), len(covariates)))
    days = whole["ds"].rank(method="dense")
    whole.loc[(days == 50) & (whole["unique_id"] == "s01"), "y"] = np.nan  # missing, and no future
    first = whole.assign(y=whole["y"].where(days <= 50))[days <= 55]
    second = whole.assign(y=whole["y"].where(days <= 65))[days > 50]
    lazy_first, lazy_second = (dd.from_pandas(each, npartitions=2) for each in (first, second))
    with dask.config.set({"scheduler": "sync", "dataframe.shuffle.method": "tasks"}):
        local, lazy = quick().fit(first, first), quick().fit(lazy_first, lazy_first)
        assert_same(lazy.predict(), local.predict())
        expected = local.update(second, second).predict()
        assert_same(copy(lazy).update(second, second).predict(), expected)
        assert_same(lazy.update(lazy_second, lazy_second).predict(), expected)
