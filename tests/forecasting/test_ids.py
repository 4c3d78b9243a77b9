"""Ids and times come back equal, in value and type, from one id column or several."""

import datetime as dt
from decimal import Decimal

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

from skly import DataNotice, Forecaster
from skly.models import Naive

pytestmark = pytest.mark.filterwarnings("error::skly.DataNotice")

DAYS = pd.date_range("2024-03-20", periods=16)
LONG = [Decimal(10**17 + 1), Decimal(10**17 + 2)]
DATES = [dt.date(2020, 1, 1), dt.date(2021, 1, 1)]
IDS = {
    "pandas": [
        *(([-5, 100], kind) for kind in ("int8", "Int16", "float32", "int32[pyarrow]", "category")),
        *((["a", "b"], kind) for kind in (object, "str", "string", pd.ArrowDtype(pa.string()))),
        ([2**63 + 1, 2**63 + 2], "uint64"),
        (["a", "b"], pd.CategoricalDtype(["b", "x", "a"], ordered=True)),
        ([False, True], bool),
        (LONG, pd.ArrowDtype(pa.decimal128(38, 0))),
    ],
    "polars": [
        *((["a", "b"], kind) for kind in (pl.String, pl.Categorical, pl.Enum(["b", "x", "a"]))),
        *(([2**63 + 1, 2**63 + 2], kind) for kind in (pl.UInt64, pl.Int128)),
        *(([-5, 100], pl.Int8), ([False, True], pl.Boolean), ([b"a", b"b"], pl.Binary)),
        *((LONG, pl.Decimal(38, 0)), (DATES, pl.Date)),
    ],
    "arrow": [
        *((["a", "b"], kind) for kind in (pa.string(), pa.large_string())),
        (["a", "b"], pa.dictionary(pa.int8(), pa.string())),
        ([9, 10], pa.dictionary(pa.int32(), pa.int64())),
        *(([-5, 100], pa.int8()), ([False, True], pa.bool_())),
        *((LONG, pa.decimal128(38, 0)), (DATES, pa.date32())),
    ],
}
TIMES = {
    "pandas": [
        *((range(16), kind) for kind in ("int32", "Int64", "uint8")),
        *((DAYS, kind) for kind in ("M8[s]", "M8[ns]", "timestamp[ms][pyarrow]")),
        *((DAYS.tz_localize(zone), None) for zone in ("Europe/Paris", "+05:30")),
        *((DAYS.date, "date32[pyarrow]"), (DAYS.to_period(), None), (DAYS - DAYS[0], None)),
    ],
    "polars": [
        *((DAYS.date, pl.Date), (range(16), pl.UInt8), (DAYS - DAYS[0], pl.Duration("ms"))),
        (DAYS, pl.Datetime("ns")),
        (DAYS.tz_localize("Europe/Paris"), pl.Datetime("ms", "Europe/Paris")),
    ],
    "arrow": [
        *((DAYS.date, pa.date32()), (DAYS.date, pa.date64()), (range(16), pa.int16())),
        *((DAYS, pa.timestamp("s")), (DAYS - DAYS[0], pa.duration("s"))),
        *((DAYS.tz_localize(z), pa.timestamp("us", z)) for z in ("+02:00", "-03:30", "Asia/Tokyo")),
    ],
}
COLUMN = {
    "pandas": lambda cells, dtype: pd.Series(cells, dtype=dtype),
    "polars": lambda cells, dtype: pl.Series(cells, dtype=dtype),
    "arrow": pa.array,
}
TABLE = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "arrow": pa.table}


@pytest.fixture(autouse=True)
def _one_thread():
    with dask.config.set(scheduler="sync"):
        yield


def naive(**params):
    return Forecaster(2, model=Naive(), random_state=0, **params)


def keyed_table(library, ids, times, steps):
    """Four series, by two id columns, whose values are their numbers."""
    rows = [(n, step) for n in range(4) for step in steps]
    cells = {
        "a": ([ids[0][0][n // 2] for n, _ in rows], ids[0][1]),
        "b": ([ids[1][0][n % 2] for n, _ in rows], ids[1][1]),
        "ds": ([times[0][step] for _, step in rows], times[1]),
        "y": ([float(n) for n, _ in rows], None),
    }
    return TABLE[library]({name: COLUMN[library](*column) for name, column in cells.items()})


def assert_equal(result, expected, value):
    names = ["a", "b", "ds"]
    if isinstance(result, pd.DataFrame):
        assert_frame_equal(result[names], expected[names])
    else:
        assert result.select(names).schema == expected.select(names).schema
        assert result.select(names).equals(expected.select(names))
    np.testing.assert_allclose(result[value], expected["y"])


def drawn_types(library):
    """Every type of id once as the first column, beside drawn types of the other columns."""
    random, ids, times = np.random.default_rng(0), IDS[library], TIMES[library]
    others, clocks = random.permutation(len(ids)), random.permutation(len(ids)) % len(times)
    return [((ids[n], ids[others[n]]), times[clocks[n]]) for n in range(len(ids))]


@pytest.mark.parametrize("library", IDS)
def test_ids_and_times_come_back_equal(library):
    for ids, times in drawn_types(library):
        old, new, future, whole = (
            keyed_table(library, ids, times, steps)
            for steps in (range(12), (12, 13), (14, 15), range(16))
        )
        forecaster = naive(id_col=["a", "b"]).fit(old)
        assert_equal(forecaster.predict(), new, "forecast")
        assert_equal(forecaster.update(new).predict(), future, "forecast")
        assert_equal(forecaster.backtest(whole, n_origins=1), future, "actual")
        gappy = keyed_table(library, ids, times, [step for step in range(16) if step != 7])
        assert_equal(naive(id_col=["a", "b"], absent="missing").fill_gaps(gappy), whole, "y")


def test_ids_and_times_come_back_equal_from_dask():
    for ids, times in drawn_types("pandas")[::2]:
        old, new = (keyed_table("pandas", ids, times, steps) for steps in (range(12), (12, 13)))
        lazy, expected = (dd.from_pandas(table, npartitions=2) for table in (old, new))
        result = naive(id_col=["a", "b"]).fit(lazy).predict().compute()
        result = result.sort_values(["forecast", "ds"], ignore_index=True)
        assert_equal(result, expected.compute(), "forecast")


def test_dates_stay_dates_in_pandas():
    forecast = naive().fit(pd.Series(1.0, pd.Index(DAYS.date[:14]))).predict()
    assert forecast.index.tolist() == DAYS.date[14:].tolist()


@pytest.mark.parametrize("convert", [pl.DataFrame, pa.table])
@pytest.mark.parametrize("offset", ["+02:00", "-03:30"])
def test_text_with_a_fixed_offset_keeps_its_instants(convert, offset):
    times = DAYS.tz_localize(offset)
    table = convert({"ds": [time.isoformat() for time in times[:14]], "y": np.ones(14)})
    assert pa.table(naive().fit(table).predict())["ds"].to_pylist() == times[14:].tolist()


@pytest.mark.parametrize(
    ("convert", "known", "new"),
    [
        (pd.DataFrame, np.int8(1), 257),
        (pd.DataFrame, np.uint64(2**63 + 1), -1),
        (lambda t: dd.from_pandas(pd.DataFrame(t), 2), np.int8(1), 257),
        (lambda t: dd.from_pandas(pd.DataFrame(t), 2).astype({"unique_id": "category"}), 1, 257),
        (pa.table, np.int8(1), 257),
        (pl.DataFrame, np.int8(1), 257),
        (lambda t: pl.DataFrame(t).cast({"unique_id": pl.Enum(["a"])}), "a", "b"),
    ],
)
def test_a_new_id_that_the_first_type_cannot_hold_keeps_its_value(convert, known, new):
    rows = {"unique_id": np.full(16, known), "ds": DAYS.to_numpy(), "y": np.ones(16)}
    forecaster = naive().fit(convert(rows)).update(pd.DataFrame(rows).assign(unique_id=new))
    ids = forecaster.predict()["unique_id"]
    assert set(ids.to_pylist() if isinstance(ids, pa.ChunkedArray) else ids) == {known, new}


@pytest.fixture(scope="module")
def shops():
    levels = [["north", "south"], [7, 8], pd.date_range("2024-01-01", periods=80)]
    table = pd.MultiIndex.from_product(levels, names=["store", "item", "ds"]).to_frame(index=False)
    promo = np.random.default_rng(0).integers(2, size=(2, 80)).repeat(2, axis=0).ravel()
    return table.assign(y=10.0 * table["item"] + 20 * promo, promo=promo)


def test_index_levels_and_columns_are_interchangeable(shops):
    old, new = shops[shops["ds"] < "2024-03-01"], shops[shops["ds"] >= "2024-03-01"]
    expected = naive(id_col=["store", "item"]).fit(old).update(new).predict()
    indexed = old.set_index(["store", "ds", "item"])["y"]
    for rows in (new, new.set_index(["item", "ds", "store"])):
        assert_frame_equal(naive().fit(indexed).update(rows).predict(), expected)
    unnamed = naive().fit(indexed.rename_axis([None] * 3)).predict()
    assert list(unnamed)[:3] == ["level_0", "level_1", "ds"]
    with pytest.raises(ValueError, match='no column "item" of ids'):
        naive().fit(indexed).update(new.drop(columns="item"))


@pytest.mark.parametrize("convert", [pd.DataFrame, lambda table: dd.from_pandas(table, 3)])
def test_series_are_chosen_by_tuples_or_by_a_table(shops, convert):
    forecaster = naive(id_col=["store", "item"]).fit(convert(shops))

    def chosen(ids):
        forecast = dask.compute(forecaster.predict(ids=ids))[0]
        return set(zip(forecast["store"], forecast["item"], strict=True))

    assert chosen(("south", 7)) == chosen([["south", 7]]) == {("south", 7)}
    assert chosen(pl.DataFrame({"item": [8]})) == {("north", 8), ("south", 8)}
    with pytest.raises(ValueError, match=r"no known series \(\('south', 9\)\)"):
        chosen([("south", 7), ("south", 9)])
    with pytest.raises(ValueError, match="list of tuples"):
        chosen(["south"])


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, lambda t: dd.from_pandas(t, 3)])
def test_covariates_may_be_keyed_by_some_of_the_id_columns(quick, shops, convert):
    old = shops[shops["ds"] < "2024-03-16"]
    by_store = shops[["store", "ds", "promo"]].drop_duplicates()
    expected = quick(id_col=["store", "item"]).fit(old, shops).predict()
    forecast = quick(id_col=["store", "item"]).fit(convert(old), convert(by_store)).predict()
    np.testing.assert_allclose(*(np.sort(t["forecast"]) for t in (forecast, expected)), rtol=1e-5)
    np.testing.assert_allclose(expected["forecast"], shops.drop(old.index)["y"], atol=1)


def test_dask_takes_object_booleans_as_covariates(quick, shops):
    old, X = (
        shops[shops["ds"] < "2024-03-16"],
        shops.astype({"promo": bool}).astype({"promo": object}),
    )
    forecast = quick(id_col=["store", "item"]).fit(dd.from_pandas(old, 2), X).predict().compute()
    np.testing.assert_allclose(
        np.sort(forecast["forecast"]), np.sort(shops.drop(old.index)["y"]), atol=1
    )


@pytest.mark.parametrize("id_col", ["unique_id", ["store", "item"]])
def test_the_column_levels_of_a_wide_table_are_id_columns(id_col):
    levels = [np.int8([2, 2, 1]), ["b", "a", "b"]]
    columns = pd.MultiIndex.from_arrays(levels, names=["store", "item"])
    wide = pd.DataFrame(np.arange(16.0)[:, None] + [0, 100, 200], DAYS.rename("ds"), columns)
    long = wide.melt(ignore_index=False, value_name="y").reset_index().astype({"store": "int8"})
    expected = Forecaster(2, model=Naive(), id_col=["store", "item"]).fit(long).history()

    forecaster = Forecaster(2, model=Naive(), id_col=id_col).fit(wide[:12])
    assert_frame_equal(forecaster.update(wide[12:].swaplevel(axis=1)).history(), expected)
    gappy = wide.mask(wide == 105).drop(DAYS[9]).swaplevel(axis=1)
    with pytest.warns(DataNotice, match="3 rows are absent"):
        filled = forecaster.fill_gaps(gappy)
    assert_frame_equal(filled, wide.swaplevel(axis=1), check_freq=False)


@pytest.mark.parametrize("name", ["ds", "y"])
def test_the_times_and_the_target_are_no_ids(name):
    with pytest.raises(ValueError, match="names the times or the target"):
        Forecaster(id_col=["store", name]).fit([1.0, 2.0, 3.0])
