"""Every shape of input gives the same forecast, and bad input a plain error."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from skly import DataNotice, Forecaster, load

DAYS = pd.date_range("2024-01-01", periods=40)
SERIES = pd.Series(np.sin(np.arange(40.0)), DAYS, name="sales")


def test_columns_and_order_of_a_forecast(quick, make_panel):
    forecast = quick(2).fit(make_panel().iloc[::-1]).predict(level=[95, 50.5])
    assert " ".join(forecast.columns) == "unique_id ds forecast lo_50.5 hi_50.5 lo_95 hi_95"
    assert forecast["unique_id"].tolist() == ["s00", "s00", "s01", "s01", "s02", "s02"]
    ordered = forecast[["lo_95", "lo_50.5", "forecast", "hi_50.5", "hi_95"]]
    assert (np.diff(ordered, axis=1) > 0).all()


@given(st.lists(st.integers(4, 60), min_size=2, max_size=6), st.integers(0, 99))
def test_each_series_continues_from_its_own_end_in_any_row_order(quick, make_panel, lengths, seed):
    table = make_panel(lengths)
    forecast = quick(3).fit(table).predict()
    firsts = forecast.groupby("unique_id")["ds"].min()
    assert (firsts == table.groupby("unique_id")["ds"].max() + pd.Timedelta(days=1)).all()
    assert_frame_equal(quick(3).fit(table.sample(frac=1, random_state=seed)).predict(), forecast)


def test_wide_long_and_indexed_tables_agree(quick, make_panel):
    table = make_panel([50, 50, 50]).iloc[10:]
    expected = quick().fit(table).predict()
    wide = table.pivot(index="ds", columns="unique_id", values="y").iloc[:, ::-1]
    for other in (
        wide,
        wide.reset_index(),
        table.set_index(["unique_id", "ds"]),
        table.set_index(["ds", "unique_id"])["y"],
        table.set_index("ds"),
        table.assign(leak=table["y"], note="text"),
        table.assign(ds=table["ds"].dt.strftime("%Y-%m-%d")),
    ):
        assert_frame_equal(quick().fit(other).predict(), expected, check_dtype=False)


def in_arrow(table):
    return table.convert_dtypes(dtype_backend="pyarrow")


@pytest.mark.parametrize(
    "convert",
    [
        pd.DataFrame.convert_dtypes,
        in_arrow,
        lambda table: table.astype(object),
        lambda table: table.astype(dict.fromkeys(["unique_id", "ds", "promo"], "category")),
        lambda table: in_arrow(table).set_index("ds").rename_axis(None),
        lambda table: in_arrow(table).set_index(["ds", "unique_id"]).rename_axis([None, None]),
        lambda table: pa.table(table.astype({"promo": "category"})).to_pandas(
            types_mapper=pd.ArrowDtype
        ),
    ],
)
def test_any_dtypes_give_one_forecast_also_saved_and_updated(quick, make_panel, tmp_path, convert):
    X = make_panel([60, 60]).assign(promo=np.random.default_rng(0).choice(["a", "b"], 120))
    table = X[X["ds"] < "2024-02-25"]
    forecaster = quick().fit(convert(table), convert(X))
    forecast = forecaster.predict()
    assert forecast.to_numpy().tolist() == quick().fit(table, X).predict().to_numpy().tolist()
    forecaster.save(tmp_path / "model.skly")
    assert_frame_equal(load(tmp_path / "model.skly").update(convert(table)).predict(), forecast)


def test_a_misspelt_time_column_is_not_replaced_by_the_row_order(quick):
    newest_first = pd.DataFrame({"year": range(2020, 1990, -1), "sales": range(30)})
    with pytest.raises(ValueError, match=r'no column "yr".*"year"'):
        quick(time_col="yr", target_col="sales").fit(newest_first)


def test_a_result_shares_nothing_with_the_next(quick):
    forecaster = quick().fit(SERIES)
    forecaster.predict().columns.name = "changed"
    assert forecaster.predict().columns.name is None


@pytest.mark.parametrize("call", ["fit", "update", "backtest", "fill_gaps"])
def test_a_series_without_a_value_is_left_out_by_name(quick, call):
    table = pd.DataFrame({"a": SERIES.mask(DAYS[9] == DAYS), "b": np.nan, "c": SERIES})
    forecaster = quick().fit(table[["a", "c"]])
    with pytest.warns(DataNotice, match='no value and is left out .*"b"'):
        result = getattr(forecaster, call)(table)
    if call == "fill_gaps":
        assert result.isna().sum().tolist() == [0, 40, 0]
    else:
        result = result if call == "backtest" else result.predict()
        assert set(result["unique_id"]) == {"a", "c"}


@pytest.mark.parametrize("dtype", [pl.Date, pl.Datetime("ms"), pl.Datetime("ns", "Asia/Tokyo")])
def test_polars_in_gives_polars_out(quick, make_panel, dtype):
    table = make_panel()
    polars = pl.from_pandas(table).with_columns(pl.col("ds").cast(dtype))
    forecaster = quick().fit(polars.head(-1).lazy()).update(polars.tail(1))
    forecast, expected = forecaster.predict(), quick().fit(table[:-1]).update(table[-1:]).predict()
    assert forecast.schema["ds"] == dtype
    assert forecast["ds"].dt.date().to_list() == expected["ds"].dt.date.tolist()
    assert forecast["unique_id"].to_list() == expected["unique_id"].tolist()
    np.testing.assert_array_equal(forecast["forecast"], expected["forecast"])
    assert forecaster.backtest(polars, n_origins=2).schema["cutoff"] == dtype
    assert isinstance(quick().fit(polars["y"]).predict(), pl.DataFrame)


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
@pytest.mark.parametrize("convert", [pl.DataFrame.clone, pl.DataFrame.to_arrow])
def test_foreign_ids_and_times_keep_their_types(quick, make_panel, dtype, convert):
    types = {"unique_id": dtype, "ds": pl.Datetime("us", "Asia/Tokyo")}
    table = pl.from_pandas(make_panel()).cast(types)
    forecast = pl.DataFrame(quick(1).fit(convert(table)).predict())
    assert {name: forecast.schema[name] for name in types} == types
    assert forecast["unique_id"].to_list() == ["s00", "s01", "s02"]


@pytest.mark.parametrize("name", ["unique_id", "ds", "y", "tags"])
@pytest.mark.parametrize("cell", [[1, 2], {"a": 1}], ids=str)
@pytest.mark.parametrize(
    "convert",
    [
        pd.DataFrame.copy,
        pl.from_pandas,
        lambda table: pa.table(table).to_pandas(types_mapper=pd.ArrowDtype),
    ],
)
def test_cells_with_several_values_are_refused(quick, make_panel, name, cell, convert):
    table = make_panel([30]).assign(tags=1.0).assign(**{name: [cell] * 30})
    with pytest.raises(ValueError, match=f'"{name}".*single value|not a finite number'):
        quick().fit(convert(table), convert(table))


def test_the_users_data_is_neither_changed_nor_kept(quick):
    values = np.sin(np.arange(40.0))
    forecaster = quick().fit(values)
    before = forecaster.predict()
    np.testing.assert_array_equal(values, np.sin(np.arange(40.0)))
    values[:] = 0
    assert_frame_equal(forecaster.predict(), before)


def test_ids_and_horizon_choose_a_part(quick, make_panel):
    forecaster = quick(3).fit(make_panel())
    whole, part = forecaster.predict(), forecaster.predict(ids=["s02"], horizon=9)
    assert len(part) == 9
    assert_frame_equal(part.head(3), whole.tail(3).reset_index(drop=True))
    with pytest.raises(ValueError, match=r"'nobody'.*update"):
        forecaster.predict(ids=["s00", "nobody"])


@pytest.mark.parametrize("length", [1, 2, 3])
def test_a_very_short_series_is_named_and_stops_nothing(make_panel, length):
    table, forecaster = make_panel([70, 70, length]), Forecaster(5, random_state=0)
    with pytest.warns(DataNotice, match='"s02"'):
        forecast = forecaster.fit(table).predict(ids="s02")
    assert forecast["forecast"].between(20, 45).all()
    with pytest.warns(DataNotice, match='fewer than 2 folds.*"s02"'):
        folds = forecaster.backtest(table, n_origins=2, refit=False)
    assert set(folds["unique_id"]) == {"s00", "s01"}


def test_it_is_a_scikit_learn_estimator(quick):
    forecaster = quick(season=[7, 14]).set_params(regressor__alpha=2.0)
    assert clone(forecaster).get_params()["regressor__alpha"] == 2.0
    with pytest.raises(NotFittedError):
        forecaster.predict()
    forecaster.fit(SERIES)
    assert not hasattr(forecaster.regressor, "coef_")
    assert_frame_equal(pickle.loads(pickle.dumps(forecaster)).predict(), forecaster.predict())


def test_one_seed_gives_one_result_at_any_n_jobs(make_panel):
    one, two = (Forecaster(5, n_jobs=n, random_state=1).fit(make_panel()).predict() for n in (1, 2))
    assert_frame_equal(one, two, check_exact=True)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (SERIES.astype(object).mask(DAYS == "2024-01-09", "n/a"), '2024-01-09 in "sales".*"n/a"'),
        (SERIES.mask(DAYS == "2024-01-09", np.inf), '2024-01-09 in "sales".*"inf"'),
        (pd.DataFrame({"a": SERIES, "b": SERIES.mask(DAYS[2] == DAYS, -np.inf)}), '01-03 in "b"'),
        ([1.0, 2.0, "three"], 'step 2.*"three"'),
        (SERIES * 1j, "not a finite number"),
        (SERIES.iloc[:0], "empty"),
        ([], "empty"),
        (SERIES * np.nan, '"sales" is empty'),
        (SERIES.set_axis(DAYS.where(DAYS[5] != DAYS)), "Row 5 has no time"),
        (SERIES.set_axis(DAYS.strftime("%d/%m/%Y")), "01/01/2024.*to_datetime"),
        (SERIES.set_axis(np.arange(40) / 3), "whole number"),
        (SERIES.rename_axis("day").reset_index(), "time_col="),
        (pd.DataFrame({"day": DAYS.date, "sales": 1.0}), "time_col="),
        (pd.DataFrame({"day": DAYS.astype(str), "sales": 1.0}), "time_col="),
        (pd.DataFrame({"unique_id": 1, "ds": DAYS, "a": 1.0, "b": 2.0}), "target_col="),
        (pd.DataFrame({"unique_id": ["a", None], "ds": DAYS[:2], "y": 1.0}), "Row 1 has no id"),
        (np.zeros((4, 4, 4)), "3 dimensions"),
        ("sales.csv", "is a str"),
    ],
)
def test_bad_data_is_refused_by_cause_and_place(quick, data, message):
    with pytest.raises(ValueError, match=message):
        quick().fit(data)


@pytest.mark.parametrize(
    "params",
    [
        *({"horizon": horizon} for horizon in (0, -1, 2.5, 10**9, True)),
        *({"season": season} for season in (0, "weekly", [7, 10**9])),
        *({"n_lags": 10**9}, {"strategy": "both"}, {"point": 1}, {"absent": None}),
        *({"n_jobs": 0}, {"regressor": "ridge"}, {"random_state": -1}),
    ],
    ids=str,
)
def test_bad_parameters_are_refused_by_name(quick, params):
    with pytest.raises(ValueError, match=f"^{next(iter(params))}="):
        quick(**params).fit(SERIES)


@pytest.mark.parametrize("asked", [{"level": 0.95}, {"level": [80, 100]}, {"horizon": 10**9}])
def test_bad_requests_are_refused_by_name(quick, asked):
    with pytest.raises(ValueError, match=f"^{next(iter(asked))}="):
        quick().fit(SERIES).predict(**asked)


def test_results_past_the_limits_are_refused(quick, make_panel):
    with pytest.raises(ValueError, match="limit is 500,000,000"):
        quick().fit(make_panel([5] * 30)).predict(horizon=100_000, level=range(1, 100))
    yearly = SERIES.set_axis(pd.date_range("1980", periods=40, freq="YS"))
    with pytest.raises(ValueError, match="year 9999"):
        quick().fit(yearly).predict(horizon=9000)
