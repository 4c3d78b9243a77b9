"""The papers' experiments run, and their protocols see only what they claim to see."""

import runpy
import sys
from importlib import import_module
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.signal import lfilter
from statsmodels.tsa.arima.model import ARIMA

import skly

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(autouse=True)
def examples_on_the_path(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    matplotlib.use("agg")


@pytest.fixture
def cats():
    return import_module("papers.cats")


@pytest.fixture
def systems():
    return import_module("papers.systems")


@pytest.fixture
def lyapunov():
    return import_module("lyapunov_paper")


@pytest.fixture
def task(cats):
    return cats.competition(cats.generated_series(500), seed=0)


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    def run_script(script, *arguments):
        monkeypatch.setattr(sys, "argv", [script, "--pictures", str(tmp_path), *arguments])
        runpy.run_path(str(EXAMPLES / script), run_name="__main__")
        return capsys.readouterr().out

    return run_script


@pytest.mark.parametrize("script", ["lyapunov_paper.py", "dbn_paper.py"])
def test_help(run, capsys, script):
    with pytest.raises(SystemExit, match="0"):
        run(script, "--help")
    assert "--quick" in capsys.readouterr().out


def test_a_quick_run_of_the_first_paper(run, tmp_path):
    tables = run("lyapunov_paper.py", "--quick")
    assert "20 to 10: Lyapunov minus backpropagation" in tables
    assert "nan" not in tables
    assert {path.stem for path in tmp_path.iterdir()} == {"lyapunov_weights", "lyapunov_window"}


def test_a_quick_run_of_the_second_paper(run, tmp_path):
    tables = run("dbn_paper.py", "--quick")
    hidden = tables.partition("Hidden blocks")[2]
    for name in ("MLP with SGA", "RBMs alone", "ARIMA with a DBN", "as printed", "fill_gaps"):
        assert name in hidden
    assert "nan" not in tables
    assert (tmp_path / "cats_blocks.png").exists()


def test_the_blocks_are_the_competitions(cats):
    blocks = cats.competition(np.zeros(5000), 0).blocks + 1
    assert blocks[:, 0].tolist() == [981, 1981, 2981, 3981, 4981]
    assert blocks[:, -1].tolist() == [1000, 2000, 3000, 4000, 5000]


def test_rehearsals_cut_only_known_values_and_end_with_a_block(cats):
    rehearsals = cats.rehearsals(cats.competition(np.arange(5000.0), 0).known, 5)
    assert len(np.unique([task.blocks for task in rehearsals])) == 500
    for task in rehearsals:
        assert np.isfinite(task.truth[task.blocks]).all()
        assert task.blocks[-1, -1] == len(task.truth) - 1


def test_the_last_value_under_each_protocol_is_what_pandas_gives(cats, systems, task):
    forecasts = cats.forecast(systems.LastValue(), task)
    expected = {
        cats.ONE_STEP: pd.Series(task.truth).shift(),
        cats.TWENTY_STEPS: pd.Series(task.known).ffill(),
        cats.GAP_FILL: pd.Series(task.known).interpolate(),
    }
    for protocol, series in expected.items():
        np.testing.assert_allclose(forecasts[protocol], series.to_numpy()[task.blocks])


def test_arima_follows_a_block_as_its_own_forecast_does(cats, systems, task):
    arima = systems.Arima((2, 1, 0))
    before = ARIMA(task.known[: task.blocks[0, 0]], order=arima.order)
    expected = before.filter(arima.fitted(task.known).params).forecast(20)
    np.testing.assert_allclose(cats.forecast(arima, task)[cats.TWENTY_STEPS][0], expected)


def test_a_hybrid_learns_what_its_arima_leaves(cats, systems):
    changes = lfilter([1], [1, 0.9], np.random.default_rng(0).normal(size=1000))
    task, walk = cats.competition(changes.cumsum(), 0), systems.Arima((0, 1, 0))
    hybrid = systems.Hybrid(walk, systems.LinearBase(2))
    alone, both = (task.errors(cats.forecast(s, task)[cats.ONE_STEP]) for s in (walk, hybrid))
    assert both.mean() < 1.5 < 3 < alone.mean()  # the noise has a variance of 1


def test_each_block_has_a_model_of_the_stretch_before_it(cats, systems):
    slopes = np.repeat([1.0, -2, 3, -4, 5], 100)
    task = cats.competition(slopes.cumsum(), 0)
    forecasts = cats.forecast(systems.PerBlock(systems.LinearBase(1), stretch=60), task)
    np.testing.assert_allclose(forecasts[cats.TWENTY_STEPS], task.truth[task.blocks], atol=0.1)


@pytest.mark.parametrize("kind", ["network", "hybrid", "per block", "on changes"])
def test_no_forecast_sees_a_value_that_its_protocol_hides(cats, systems, task, kind):
    network = systems.Network(skly.DBNSGARegressor(linear_base=False, max_iter=5), 4)
    system = {
        "network": network,
        "hybrid": systems.Hybrid(systems.Arima((1, 1, 0)), network),
        "per block": systems.PerBlock(network),
        "on changes": systems.OnChanges(*network),
    }[kind]
    truth = task.truth.copy()
    truth[task.blocks[:, 10]] += 50
    before, after = cats.forecast(system, task), cats.forecast(system, task._replace(truth=truth))
    for protocol in (cats.TWENTY_STEPS, cats.GAP_FILL):
        np.testing.assert_array_equal(before[protocol], after[protocol])
    changed = np.abs(before[cats.ONE_STEP] - after[cats.ONE_STEP]) > 1e-3
    assert not changed[:, :11].any()
    assert changed[:, 11].all()


@pytest.mark.parametrize("n_lags", [10, 20])
def test_prices_are_tested_after_training_and_scaled_without_them(lyapunov, n_lags):
    sets, long_history = lyapunov.cut_sets(np.arange(1000.0), 600, n_lags)
    (X, training), (_, first), (_, second) = sets.values()
    assert (X.min(), training.max(), long_history[1].max()) == (0, 1, 1)
    assert 1 < first.min() < first.max() < second.min()


def test_looking_ahead_brings_the_test_prices_into_range(lyapunov):
    sets, _ = lyapunov.cut_sets(np.arange(1000.0), 600, 20, look_ahead=True)
    assert (sets["Training"][0].min(), sets["Test 2"][1].max()) == (0, 1)


def test_a_tally_counts_close_runs_as_level(lyapunov):
    races = pd.DataFrame({"constant": [100] * 6, "doubling": [10, 50, 89, 95, 105, 120]})
    assert lyapunov.tally(races) == "3 / 1 / 2"


def test_the_interval_is_students():
    differences = np.random.default_rng(0).normal(1, 2, 8)
    low, high = stats.ttest_1samp(differences, 0).confidence_interval()
    cell = import_module("papers.common").mean_and_interval(differences, 3)
    assert cell == f"{differences.mean():+.3f} ({low:+.3f} to {high:+.3f})"
