"""The benchmarks run, and their scores are right. No test looks at a time."""

import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

FOLDER = Path(__file__).parents[2] / "examples" / "benchmarks"


@pytest.fixture
def modules(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    return import_module("suites"), import_module("scores")


def run(script, *arguments):
    command = [sys.executable, FOLDER / script, "--quick", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_scores_match_a_sum_by_hand(modules):
    suites, scores = modules
    suite = suites.Suite([np.array([2.0, 4, 6])], np.array([[10, np.nan, 4]]), season=1)
    point = np.array([[6.0, 100, 12]])
    found = scores.score(suite, scores.Forecast(point, {95: (point - 5, point + 5)}))
    smape = (200 * 4 / 16 + 200 * 8 / 16) / 2
    msis = (10 + (10 + 40 * 3)) / 2 / 2
    assert found == pytest.approx(
        {"smape": smape, "mase": 3, "worst_ratio": 2, "cover_95": 50, "msis": msis}
    )


def test_a_missing_forecast_is_a_failure(modules):
    suites, scores = modules
    suite = suites.monthly_series(1)
    with pytest.raises(ValueError, match="missing"):
        scores.score(suite, scores.Forecast(np.full(suite.hidden.shape, np.nan)))


def test_a_holdout_holds_no_hidden_value(modules):
    known = [np.arange(8.0), np.arange(4.0)]
    suite = modules[0].Suite(known, np.full((2, 2), 99.0), season=1).holdout()
    assert [values.tolist() for values in suite.known] == [[0, 1, 2, 3, 4, 5]]
    assert suite.hidden.tolist() == [[6, 7]]


@pytest.mark.parametrize(
    ("name", "smape", "mase"), [("m4-hourly", 13.91, 1.193), ("m3-yearly", 17.88, 3.172)]
)
@pytest.mark.usefixtures("data_folder")
def test_the_seasonal_naive_gets_its_known_scores(modules, name, smape, mase):
    suites, scores = modules
    suite = suites.load_suite(name)
    found = scores.score(suite, scores.Forecast(scores.seasonal_naive(suite)))
    assert (round(found["smape"], 2), round(found["mase"], 3)) == (smape, mase)


@pytest.mark.quick_form
def test_accuracy_resumes_from_its_results(tmp_path):
    results = tmp_path / "results.csv"
    run("accuracy.py", "--results", results, "--models", "seasonal-naive")
    pd.read_csv(results).assign(smape=12345).to_csv(results, index=False)
    models = ["seasonal-naive", "skly-together", "skly-alone"]
    assert "| seasonal-naive | 12345.00 |" in run(
        "accuracy.py", "--results", results, "--models", *models
    )
    assert pd.read_csv(results)["model"].tolist() == models


@pytest.mark.quick_form
def test_other_series_runs():
    assert run("other_series.py").count("| alone |") == 3


@pytest.mark.quick_form
def test_speed_runs():
    assert run("speed.py").count("This group took") == 5


@pytest.mark.quick_form
def test_the_speed_of_calls_runs():
    table = run("speed_calls.py")
    assert all(f"| {name}" in table for name in ("Python", "sktime", "Dask", "command"))


@pytest.mark.quick_form
def test_the_speed_of_totals_runs():
    assert "| All three |" in run("speed_totals.py")


@pytest.mark.quick_form
def test_the_coverage_of_totals_runs():
    assert "| generated | 8 |" in run("total_coverage.py")
