import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

import skly
from skly.models import Naive, Pretrained

pytest.importorskip("sktime")

from sktime.datasets import load_airline
from sktime.forecasting.base import ForecastingHorizon
from sktime.forecasting.compose import TransformedTargetForecaster, make_reduction
from sktime.forecasting.model_evaluation import evaluate
from sktime.forecasting.model_selection import ForecastingRandomizedSearchCV
from sktime.forecasting.reconcile import ReconcilerForecaster
from sktime.split import ExpandingWindowSplitter
from sktime.transformations.series.boxcox import LogTransformer

from skly.sktime import SklyForecaster

AIRLINE = load_airline()
PAST, LAST_YEAR = AIRLINE[:-12], AIRLINE[-12:]
YEAR = np.arange(1, 13)
MONTHS = pd.period_range("2020-01", periods=40, freq="M")
OPEN_DAY = pd.offsets.CustomBusinessDay(holidays=["2024-01-15", "2024-02-19", "2024-03-29"])


def mape(forecast):
    return (forecast / LAST_YEAR - 1).abs().mean(skipna=False)


def line(index, start=0.0):
    return pd.Series(start + np.arange(len(index)), index, name="sales")


def ragged_lines(keys):
    """Three lines that rise by 1 a month from 100, 200 and 300, and end in different months."""
    lines = [line(MONTHS[:n], 100 * (i + 1)) for i, n in enumerate([30, 27, 29])]
    return pd.concat(lines, keys=keys).to_frame()


def test_importing_skly_does_not_import_sktime():
    code = "import sys, skly; skly.Forecaster; sys.exit('sktime' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_forecasts_intervals_and_quantiles_are_those_of_the_forecaster():
    own = skly.Forecaster(12, random_state=0).fit(PAST).predict(level=[80, 95])
    adapter = SklyForecaster(random_state=0).fit(PAST, fh=YEAR)
    pd.testing.assert_series_equal(adapter.predict(), own["forecast"].rename(PAST.name))
    assert_allclose(adapter.predict_interval(coverage=[0.8, 0.95]), own.iloc[:, 1:])
    quantiles = adapter.predict_quantiles(alpha=[0.025, 0.5, 0.9])
    assert_allclose(quantiles, own[["lo_95", "forecast", "hi_80"]])


@pytest.mark.parametrize("in_fit", [True, False])
@pytest.mark.parametrize("relative", [True, False])
@pytest.mark.parametrize(
    "index",
    [
        MONTHS,
        pd.RangeIndex(1980, 2020),
        pd.date_range("2020-01-31", periods=40, freq="ME"),
        pd.date_range("2020-01-01", periods=40, freq="MS") + pd.Timedelta(days=14),
        pd.date_range("2024-02-24 13:00", periods=40, freq="D", tz="Europe/Berlin"),
        pd.date_range("2024-01-02", periods=65, freq=OPEN_DAY),
        pd.DatetimeIndex(pd.date_range("2024-01-02", periods=90, freq=OPEN_DAY), freq=None),
    ],
)
def test_a_gapped_horizon_lands_on_the_right_times(index, relative, in_fit):
    truth = line(index)
    expected = truth.iloc[[-5, -1]]
    fh = [3, 7] if relative else ForecastingHorizon(expected.index, is_relative=False)
    forecaster = SklyForecaster().fit(truth.iloc[:-7], fh=fh if in_fit else None)
    forecast = forecaster.predict(None if in_fit else fh)
    assert list(forecast.index) == list(expected.index)
    assert_allclose(forecast, expected, atol=0.01)


def test_in_sample_forecasts_are_one_step_ahead():
    forecaster = SklyForecaster(model=Naive(), outliers=False).fit(AIRLINE)
    forecast = forecaster.predict(fh=[-2, 0, 1])
    assert list(forecast.index) == list(pd.PeriodIndex(["1960-10", "1960-12", "1961-01"], freq="M"))
    assert_allclose(forecast, AIRLINE.iloc[[-4, -2, -1]])
    assert_allclose(forecaster.predict_residuals(AIRLINE), AIRLINE.diff().fillna(0))
    with pytest.raises(NotImplementedError):
        forecaster.predict_interval(fh=[0, 1])


def test_times_may_lie_in_one_series_past_and_before_anothers_start():
    lines = ragged_lines(["a", "b", "c"]).drop(("c", MONTHS[0]))
    forecast = SklyForecaster(model=Naive()).fit(lines).predict(MONTHS[[0, 28]])
    assert_allclose(forecast["sales"], [100, 127, 200, 226, np.nan, 327])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("method", ["mint_shrink", "wls_var"])
def test_reconcilers_that_need_residuals(method):
    rng = np.random.default_rng(0)
    index = pd.MultiIndex.from_product([["a", "b"], ["x", "y"], MONTHS], names=["p", "q", "t"])
    y = pd.DataFrame({"y": rng.normal(100, 5, len(index))}, index)
    reconciler = ReconcilerForecaster(SklyForecaster(model=Pretrained()), method).fit(y, fh=[1])
    forecast = reconciler.predict()["y"]
    assert_allclose(forecast["__total", "__total"], forecast.drop("__total", level=1).sum())
    assert_allclose(forecast["__total", "__total"], 400, rtol=0.05)
    assert np.linalg.cond(reconciler.error_cov_matrix_) < 200


def test_every_option_of_the_forecaster_is_passed_on():
    options = skly.Forecaster().get_params().keys() - {"id_col", "time_col", "target_col"}
    assert SklyForecaster().get_params().keys() == options
    assert SklyForecaster(bounds=(0, 450)).fit(PAST[:90]).predict(YEAR + 36).max() <= 450


def test_a_date_off_the_calendar_is_refused_by_name():
    forecaster = SklyForecaster().fit(line(pd.bdate_range("2024-01-01", "2024-03-01")))
    with pytest.raises(ValueError, match="2024-03-09"):
        forecaster.predict(pd.DatetimeIndex(["2024-03-08", "2024-03-09"]))


@pytest.mark.parametrize("keys", [[2, 10, 11], [("a", 2), ("a", 10), ("b", 2)]])
def test_a_ragged_panel_is_one_fit_and_each_series_continues_from_its_end(keys):
    forecaster = SklyForecaster().fit(ragged_lines(keys))
    assert len(forecaster.forecaster_.ids_) == 3
    ahead = forecaster.predict([2])
    assert list(ahead.index.droplevel(-1)) == keys
    assert list(ahead.index.get_level_values(-1)) == list(MONTHS[[31, 28, 30]])
    assert_allclose(ahead["sales"], [131, 228, 330])
    assert_allclose(forecaster.predict(MONTHS[[33]])["sales"], [133, 233, 333])


@pytest.mark.parametrize("update_params", [True, False])
def test_an_update_of_one_series_leaves_the_others_and_a_new_one_joins(update_params):
    forecaster = SklyForecaster().fit(ragged_lines(["a", "c", "d"]))
    new = pd.concat({"b": line(MONTHS[:20], 900), "c": line(MONTHS[27:28], 227)}).to_frame()
    forecaster.update(new, update_params=update_params)
    assert_allclose(forecaster.predict([1])["sales"], [130, 920, 228, 329])


def test_update_trains_again_only_if_asked():
    settings = {"horizon": 12, "regressor": Ridge(), "random_state": 0}
    moved = skly.Forecaster(**settings).fit(PAST).update(LAST_YEAR).predict()["forecast"]
    refitted = skly.Forecaster(**settings).fit(AIRLINE).predict()["forecast"]
    assert not np.allclose(moved, refitted)
    for update_params, expected in [(False, moved), (True, refitted)]:
        adapter = SklyForecaster(**settings).fit(PAST).update(LAST_YEAR, None, update_params)
        assert_allclose(adapter.predict(YEAR), expected)


@pytest.mark.parametrize("update_params", [True, False])
def test_arrays_continue_the_history(update_params):
    X = np.random.default_rng(0).normal(size=(70, 1))
    y = np.arange(70) + 5 * X[:, 0]
    forecaster = SklyForecaster(random_state=0).fit(y[:60], X[:60], fh=[1, 2])
    forecaster.update(y[60:63], X[60:63], update_params)
    assert forecaster.cutoff[0] == 62
    assert_allclose(forecaster.predict(X=X[63:65]).ravel(), y[63:65], atol=1)
    ahead = forecaster.update_predict_single(y[63:68], X=X[63:], update_params=update_params)
    assert_allclose(ahead.ravel(), y[68:], atol=1)


def test_a_cutoff_that_moves_back_is_forecast_from():
    forecaster = SklyForecaster().fit(line(MONTHS))
    forecaster.update(line(MONTHS)[:20], update_params=False)
    assert forecaster.predict([1]).round(6).to_dict() == {MONTHS[20]: 20}
    lines = ragged_lines([("a", 1), ("a", 2), ("b", 1)])
    panel = SklyForecaster().fit(lines).update(lines[30:50], update_params=False)
    assert_allclose(panel.predict([1])["sales"], [130, 220, 329])


@pytest.mark.parametrize("update_params", [True, False])
def test_numeric_and_categorical_covariates_of_any_name(update_params):
    rng, days = np.random.default_rng(0), pd.date_range("2024-01-01", periods=270)
    price, kind = rng.uniform(5, 15, 270), rng.integers(3, size=270)
    X = pd.DataFrame({"y": price, "ds": pd.Categorical(kind)}, days)
    y = pd.Series(150 - 4 * price + np.array([0, 9, -6])[kind], days, name="y")
    y += rng.normal(0, 0.5, 270)
    forecaster = SklyForecaster(random_state=0).fit(y[:250], X[:250], fh=np.arange(1, 11))
    forecaster.update(y[250:260], X[250:260], update_params=update_params)
    assert_allclose(forecaster.predict(X=X[260:]), y[260:], atol=2.5)
    with pytest.raises(ValueError, match="2024-09-26"):
        forecaster.predict(X=X[260:-1])


@pytest.mark.parametrize("strategy", ["refit", "update", "no-update_params"])
def test_evaluate(strategy):
    folds = ExpandingWindowSplitter(YEAR, initial_window=108, step_length=12)
    forecaster = SklyForecaster(random_state=0)
    scores = evaluate(forecaster, folds, AIRLINE, strategy=strategy, error_score="raise")
    assert len(scores) == 3
    assert scores["test_MeanAbsolutePercentageError"].mean() < 0.08


def test_evaluate_on_days_with_holidays_and_no_freq():
    days = pd.DatetimeIndex(pd.date_range("2024-01-02", periods=70, freq=OPEN_DAY), freq=None)
    folds = ExpandingWindowSplitter([1, 2, 3], initial_window=56, step_length=4)
    scores = evaluate(SklyForecaster(), folds, line(days, 100), error_score="raise")
    assert (scores["test_MeanAbsolutePercentageError"] < 0.01).all()


def test_a_randomised_search_reaches_the_regressor():
    search = ForecastingRandomizedSearchCV(
        SklyForecaster(regressor=Ridge(), n_lags=12, random_state=0),
        ExpandingWindowSplitter(YEAR, initial_window=108, step_length=12),
        {"regressor__alpha": [0.1, 1e9], "season": [12]},
        n_iter=2,
        backend=None,
        error_score="raise",
    ).fit(PAST)
    errors = {}
    for alpha in (0.1, 1e9):
        own = skly.Forecaster(12, regressor=Ridge(alpha), n_lags=12, season=12, random_state=0)
        folds = own.backtest(PAST, n_origins=2)
        errors[alpha] = (folds["forecast"] / folds["actual"] - 1).abs().mean()
    tried = [params["regressor__alpha"] for params in search.cv_results_["params"]]
    scores = search.cv_results_["mean_test_MeanAbsolutePercentageError"]
    assert dict(zip(tried, scores, strict=True)) == pytest.approx(errors)
    assert errors[0.1] != pytest.approx(errors[1e9], rel=0.01)
    assert mape(search.predict(YEAR)) < 0.1


def test_in_a_transformed_target_forecaster():
    pipeline = TransformedTargetForecaster([LogTransformer(), SklyForecaster(random_state=0)])
    forecast = pipeline.fit(PAST, fh=YEAR).predict()
    lower, upper = pipeline.predict_interval().to_numpy().T
    assert mape(forecast) < 0.08
    assert ((lower < forecast) & (forecast < upper)).all()


@pytest.mark.parametrize("strategy", ["recursive", "direct", "multioutput"])
@pytest.mark.parametrize("network", ["BackpropMLP", "LyapunovMLP", "DBNBackprop", "DBNSGA"])
def test_the_networks_in_make_reduction(network, strategy):
    regressor = getattr(skly, f"{network}Regressor")(random_state=0)
    forecaster = make_reduction(regressor, strategy=strategy, window_length=24)
    assert mape(forecaster.fit(PAST, fh=YEAR).predict()) < 0.1


def test_the_example_runs(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["with_sktime.py", "--quick"])
    runpy.run_path(Path(__file__).parents[2] / "examples" / "with_sktime.py", run_name="__main__")
    assert "Intervals for 1961" in capsys.readouterr().out
