"""The shipped network, its features, and the script that makes it."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm

from skly.data.panel import Panel
from skly.models import FineTuned, Pretrained
from skly.models.pretrained.features import compressed, describe, expanded
from skly.models.pretrained.samples import LEVELS
from skly.models.pretrained.slots import FEATURE_NAMES, MEAN_SPANS, SLOPE_SPANS
from skly.models.pretrained.views import log_shares
from skly.models.pretrained.weights import WEIGHTS_FILE, shipped_network


def panel_of(rows, seasons=()):
    lengths = np.full(len(rows), len(rows[0]))
    return Panel.from_lengths(np.ravel(rows).astype(float), lengths, seasons)


def medians(rows, horizon, seasons=(), model=None):
    return (model or Pretrained()).predict_quantiles(panel_of(rows, seasons), horizon, [0.5])[
        ..., 0
    ]


def test_the_weights_fit_the_features_and_the_wheel():
    sizes = shipped_network().sizes
    assert (sizes[0], sizes[-1]) == (len(set(FEATURE_NAMES)), len(LEVELS))
    assert WEIGHTS_FILE.stat().st_size < 4e6


def test_expanding_undoes_compressing():
    distances = np.array([-200, -3, -1e-9, 0, 0.5, 40])
    assert_allclose(expanded(compressed(distances)), distances, rtol=1e-12)


def test_named_features_hold_least_squares_lines():
    z = np.random.default_rng(0).uniform(-1, 1, 300).cumsum()
    seen = describe(panel_of([z]), (), np.ones((1, 1), int), np.zeros(1, bool))
    values = seen.scale[0, 0] * expanded(seen.features[0, 0].astype(float))
    named = dict(zip(FEATURE_NAMES, values, strict=True))
    trend = named["base_trend"]
    for span in (4, 16, 128):
        slope = np.polyfit(np.arange(span), z[-span:], 1)[0]
        damped = (slope - trend) / (1 + 1 / (4 * span))
        assert named[f"slope_{SLOPE_SPANS.index(span)}"] == pytest.approx(damped, abs=1e-5)
        mean = z[-span:].mean() + trend * (span + 1) / 2 - seen.base[0, 0]
        assert named[f"mean_{MEAN_SPANS.index(span)}"] == pytest.approx(mean, abs=1e-4)


@pytest.mark.parametrize(("slope", "swing"), [(0, 0), (-3, 0), (0, 10), (0.7, 10)])
def test_constants_lines_and_fixed_seasons_continue_exactly(slope, swing):
    t = np.arange(90)
    truth = 50 + slope * t + swing * np.array([0.3, -1, 0.2, 2, 0, -0.4])[t % 6]
    quantiles = Pretrained().predict_quantiles(panel_of([truth[:60]], (6,)), 30, [0.01, 0.99])
    assert_allclose(quantiles[0], np.column_stack([truth[60:]] * 2), atol=1e-8)


def test_a_walk_gets_its_own_quantiles():
    walks = np.random.default_rng(0).normal(size=(300, 200)).cumsum(axis=1)
    spreads = np.diff(Pretrained().predict_quantiles(panel_of(walks), 16, [0.1, 0.9])).mean(axis=0)
    assert_allclose(spreads[:, 0], 2 * norm.ppf(0.9) * np.sqrt(np.arange(1, 17)), rtol=0.12)


@pytest.mark.parametrize("period", [3, 11, 37, 200])
def test_any_season_and_horizon_are_served(period):
    rng = np.random.default_rng(period)
    truth = np.tile(rng.normal(size=period), 9) * 5
    past = truth[: 6 * period] + rng.normal(0, 0.3, 6 * period)
    assert np.abs(medians([past], 3 * period, (period,)) - truth[6 * period :]).mean() < 0.5


def test_a_calendars_year_keeps_its_dates_over_many_years():
    weeks = np.arange(52 * 21)
    truth = 100 + 50 * np.sin(2 * np.pi * weeks * 7 / 365.2425) ** 9
    past = truth[:-52] + np.random.default_rng(0).normal(0, 3, len(truth) - 52)
    panel = replace(panel_of([past], (52,)), calendar_seasons=(52,))
    points = Pretrained().predict_quantiles(panel, 52, [0.5])[0, :, 0]
    assert np.abs(points - truth[-52:]).mean() < 2


def test_one_spike_and_blanks_hardly_move_the_forecast():
    truth = 1000 + 500 * np.sin(np.arange(24 * 29) * np.pi / 12)
    past = (truth + np.random.default_rng(0).normal(0, 50, len(truth)))[:-24]
    past[-30], past[100:140], past[-2:] = 350_000, np.nan, np.nan
    assert np.abs(medians([past], 24, (24, 168)) - truth[-24:]).mean() < 30


def test_a_phase_that_was_always_zero_stays_so_but_not_by_chance():
    rng = np.random.default_rng(0)
    is_open = np.arange(140) % 7 != 5
    busy, sparse = rng.poisson(5, 140) * is_open, rng.poisson(0.1, 140) * is_open
    means = Pretrained().predict_mean(panel_of([busy, sparse], (7,)), 7)
    assert_array_equal(means == 0, [~is_open[:7], np.zeros(7, bool)])


def test_a_stray_negative_value_leaves_the_nights_at_zero():
    rng = np.random.default_rng(0)
    sun = np.maximum(np.sin(np.arange(24 * 30) * np.pi / 12), 0).round(9)
    past = 800 * sun * rng.uniform(0.3, 1, len(sun))
    past[300] = -9999
    lows = Pretrained().predict_quantiles(panel_of([past], (24,)), 48, [0.01])[0, :, 0]
    assert_array_equal(lows[sun[:48] == 0], 0)


@pytest.mark.parametrize("quiet", [0.1, 4.0])
def test_the_start_of_a_burst_is_not_extrapolated(quiet):
    rng = np.random.default_rng(0)
    load = quiet * rng.lognormal(0, 0.02, (20, 600))
    load[:, 300:310], load[:, -1] = 90, rng.uniform(30, 90, 20)
    assert medians(load, 3, (288,)).max() < 2.1 * 90


def test_a_few_rising_weeks_do_not_rescale_a_long_history():
    sales = np.random.default_rng(0).poisson(20, 700) * (np.arange(700) % 7 != 0)
    sales[-35:] = np.repeat(20 * 1.1 ** np.arange(5), 7) * (np.arange(35) % 7 != 0)
    assert medians([sales], 14, (7,)).max() < 1.5 * sales.max()


def test_logarithms_count_where_changes_are_relative():
    noise, t = np.random.default_rng(0).normal(size=120), np.arange(120)
    growth, line = np.exp(0.04 * t + 0.05 * noise), 10 + 3 * t + noise
    assert log_shares(panel_of([growth, line, growth - 2]), ()).tolist() == [1, 0, 0]


def test_fine_tuning_learns_what_simulation_lacks_and_spares_the_shipped_network():
    rows = np.random.default_rng(0).uniform(0.1, 0.9, (50, 201))
    for t in range(200):
        rows[:, t + 1] = 3.9 * rows[:, t] * (1 - rows[:, t])
    past, before = rows[:, :200], shipped_network().parameters.copy()
    tuned = FineTuned(100_000, random_state=0).fit(panel_of(past), 1)
    errors = [np.abs(medians(past, 1, (), one) - rows[:, 200:]).mean() for one in (None, tuned)]
    assert errors[1] < 0.5 * errors[0]
    assert_array_equal(shipped_network().parameters, before)


def test_the_script_makes_one_network_from_one_seed(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples" / "pretraining")
    pretrain = import_module("pretrain").pretrain
    first, again, other = (pretrain(seed, 3000, (32,)).parameters for seed in (0, 0, 1))
    assert np.isfinite(first).all()
    assert_array_equal(first, again)
    assert not np.array_equal(first, other)
