"""fill_gaps returns the user's own table, with its gaps filled and nothing else touched."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

from skly import DataNotice, Forecaster

pytestmark = pytest.mark.filterwarnings("ignore::skly.DataNotice")

fill_gaps = Forecaster(random_state=0).fill_gaps


def test_a_long_table_keeps_its_order_index_and_other_columns(make_panel):
    table = make_panel().assign(note="text", count=3).sample(frac=1, random_state=0)
    holed = table.assign(y=table["y"].mask(table.index % 17 == 5))
    original, filled = holed.copy(), fill_gaps(holed)
    assert_frame_equal(holed, original)
    assert_frame_equal(
        filled.assign(y=filled["y"].where(holed["y"].notna())), holed, check_exact=True
    )
    np.testing.assert_allclose(filled["y"], table["y"], atol=2)


@pytest.mark.parametrize(
    "shape",
    [
        lambda table: table,
        lambda table: table.astype({"unique_id": "category"}),
        lambda table: table.assign(ds=table["ds"].dt.date),
        lambda table: table.assign(ds=table["ds"].astype(str)),
        lambda table: table.set_index(["unique_id", "ds"]),
        lambda table: table.set_index("ds"),
        lambda table: table.set_index(["ds", "unique_id"], drop=False),
        lambda table: table.astype({"ds": "date32[pyarrow]"}),
        lambda table: table.pivot(index="ds", columns="unique_id", values="y"),
    ],
)
def test_absent_rows_are_added(make_panel, shape):
    table = make_panel([60, 60])
    assert_frame_equal(
        fill_gaps(shape(table.drop([9, 69, 100]))), shape(table), atol=2, check_freq=False
    )


def test_a_series_and_an_array_come_back_in_kind(make_panel):
    series = make_panel([60]).set_index("ds")["y"].astype("float32").rename(None)
    holed = series.mask(np.isin(np.arange(60), [0, 20, 21, 59]))
    assert_series_equal(fill_gaps(holed), series, atol=2)
    np.testing.assert_allclose(fill_gaps(holed.to_numpy()), series, atol=2, strict=False)
    assert_series_equal(fill_gaps(series.astype(int)), series.astype(int))


def test_polars_comes_back_as_polars(make_panel):
    table = pl.from_pandas(make_panel([60, 60])).with_columns(pl.col("ds").cast(pl.Date), note=1)
    holed = table.with_columns(table["y"].clone().scatter(70, None))
    filled = fill_gaps(pl.concat([holed[:9], holed[10:]]))
    assert filled.drop("y", "note").equals(table.drop("y", "note"))
    assert filled["note"].null_count() == 1
    np.testing.assert_allclose(filled["y"], table["y"], atol=2)


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.table])
def test_added_rows_write_their_times_as_text_if_the_others_do(make_panel, convert):
    table = make_panel([60, 60]).astype({"ds": str})
    filled = fill_gaps(convert(table.drop(9).reset_index(drop=True)))
    assert_frame_equal(filled.to_pandas(), table, atol=2)


def test_other_levels_of_the_index_stay(make_panel):
    table = make_panel([60, 60]).assign(region="north").set_index(["region", "unique_id", "ds"])
    filled = fill_gaps(table.drop(table.index[9]))
    assert filled.index.delete(9).equals(table.index.delete(9))


def test_closed_days_are_left_alone(inputs_folder):
    clean, dotted = (
        pd.read_csv(inputs_folder / "prices" / name, index_col=0, parse_dates=True, na_values=".")
        for name in ("clean.csv", "dot_for_closed_days.csv")
    )
    for prices in (clean, dotted, clean.asfreq("D")):
        assert_frame_equal(fill_gaps(prices), prices)
    clean.iloc[100] = np.nan
    assert fill_gaps(clean).notna().all().all()
    assert fill_gaps(clean).index.equals(clean.index)
    assert Forecaster(absent="missing").fill_gaps(dotted).notna().all().all()


def test_absent_rows_can_be_zeros_while_blanks_are_filled():
    sales = pd.Series(5.0, pd.date_range("2024-01-01", periods=30))
    sales.iloc[3] = np.nan
    filled = Forecaster(absent="zero").fill_gaps(sales.drop(sales.index[20]))
    assert filled.iloc[20] == 0
    assert filled.iloc[3] > 3


def test_what_stays_unfilled_is_told_with_the_way_out():
    prices = pd.Series(np.sin(np.arange(300) / 9), pd.bdate_range("2023-06-01", periods=300))
    blanks = prices.mask(
        prices.index.isin(pd.to_datetime(["2023-12-25", "2024-01-01", "2024-03-06"]))
    )
    for gappy, message in [
        (blanks, '3 blanks are taken for holidays.*absent="missing"'),
        (blanks.dropna(), '3 absent rows are taken for holidays.*absent="missing"'),
        (prices.asfreq("D"), "blanks are at closed times.*plain array"),
    ]:
        with pytest.warns(DataNotice, match=message):
            assert_series_equal(fill_gaps(gappy), gappy)


def test_an_intermittent_series_is_filled_with_its_mean():
    random = np.random.default_rng(0)
    sales = pd.DataFrame((random.random((300, 20)) < 0.04) * random.gamma(2, 20, (300, 20)))
    is_gap = np.arange(300) % 100 // 10 == 5
    filled = fill_gaps(sales.mask(np.tile(is_gap[:, None], 20)))
    assert filled[is_gap].mean(axis=None) == pytest.approx(sales[~is_gap].mean(axis=None), rel=0.2)
