"""The reader and the comparison, as Python gets them."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import Ridge

import skly
from skly.io import Export
from skly.models import Naive, SeasonalNaive

DAYS = pd.date_range("2024-01-01", periods=70, name="date")
SALES = np.array([20, 21, 20, 24, 40, 80, 60])[DAYS.day_of_week] + np.arange(70) % 3 / 2


def as_file(table):
    return io.StringIO(table.to_csv(index=False))


def shops():
    keys = [("1", "a"), ("1", "b"), ("2", "a")]
    return pd.concat(
        pd.DataFrame({"shop": shop, "item": item, "date": DAYS, "sales": SALES * size})
        for size, (shop, item) in enumerate(keys, 1)
    )


@pytest.mark.parametrize("convert", [lambda table: table, pl.from_pandas])
def test_a_file_serves_as_its_own_x(inputs_folder, convert):
    table = skly.read_file(inputs_folder / "drivers.csv")
    assert list(table) == ["ds", "y", "driver", "promo"]
    future = table.tail(10)
    truth = 3 * future["driver"] + future["promo"].astype(str).map({"none": 0, "mail": 5, "tv": 10})
    given = convert(table)
    forecast = skly.Forecaster(10, random_state=0).fit(given, X=given).predict()
    np.testing.assert_allclose(forecast["forecast"], truth, atol=2)


def test_a_file_without_covariates_serves_as_its_own_x_too():
    table = skly.read_file(as_file(shops()))
    assert list(table) == ["unique_id", "ds", "y"]
    forecaster = skly.Forecaster(model=Naive()).fit(table, X=table).update(table, X=table)
    assert forecaster.predict()["forecast"].tolist() == [SALES[-1] * size for size in (1, 2, 3)]


def test_fewer_blank_rows_than_the_horizon_are_missing_values():
    table = pd.DataFrame({"ds": DAYS, "y": [*SALES[:-1], np.nan], "x": np.arange(70) % 4})
    forecaster = skly.Forecaster(3, model=Naive()).fit(table, X=table)
    assert forecaster.history().index[-1] == DAYS[-1]


def test_an_export_keeps_the_files_names():
    export = Export.read(as_file(shops()))
    forecaster = skly.Forecaster(model=Naive(), **export.columns).fit(*export.split())
    pd.testing.assert_frame_equal(forecaster.history(), shops().reset_index(drop=True))


def test_the_history_has_absent_steps():
    with pytest.warns(skly.DataNotice, match="absent"):
        forecaster = skly.Forecaster(model=Naive()).fit(pd.Series(SALES, DAYS).drop(DAYS[30]))
    assert forecaster.history()["y"].isna().tolist() == [day == DAYS[30] for day in DAYS]


def test_a_covariate_named_y_is_not_the_target():
    file = as_file(pd.DataFrame({"date": DAYS, "sales": SALES, "y": -SALES}))
    table = skly.read_file(file, covariates="y")
    assert (table["y"].tolist(), table["y (in the file)"].tolist()) == (list(SALES), list(-SALES))


def test_messages_name_pythons_options():
    with pytest.raises(ValueError, match="target_col=") as error:
        skly.read_file(as_file(shops().assign(cost=np.arange(210) / 7)))
    assert "--" not in str(error.value)


@pytest.mark.parametrize("convert", [lambda table: table, pl.from_pandas])
def test_compare_takes_any_models(convert):
    models = [SeasonalNaive(21), SeasonalNaive(2), Ridge(), skly.Forecaster(model=Naive())]
    columns = {"id_col": ["shop", "item"], "time_col": "date", "target_col": "sales"}
    scores = skly.compare(convert(shops()), 7, models=models, **columns)
    errors = scores.set_index("model")["MASE"]
    assert list(errors.index[:4]) == ["SeasonalNaive 1", "SeasonalNaive 2", "Ridge", "Forecaster"]
    scale = np.abs(SALES[7:35] - SALES[:28]).mean()
    assert errors["seasonal naive"] == pytest.approx(
        np.abs(SALES[35:] - SALES[28:-7]).mean() / scale
    )
    assert errors["SeasonalNaive 1"] == pytest.approx(0)
    assert errors["Forecaster"] == pytest.approx(errors["last value"])
    assert scores.attrs["winners"][0] == "SeasonalNaive 1"


@pytest.mark.parametrize("models", [[], Naive(), {"last value": Naive()}])
def test_compare_refuses_what_is_no_list_of_models(models):
    with pytest.raises(ValueError, match="model"):
        skly.compare(SALES, 7, models=models)
