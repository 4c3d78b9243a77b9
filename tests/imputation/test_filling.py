from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from skly import Forecaster
from skly.data.panel import Covariate, Panel
from skly.imputation import fill_panel
from skly.imputation.departures import jump_regressors
from skly.models.settings import Settings

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def fill(values, seasons=(), covariates=None, lengths=None, **settings):
    panel = Panel.from_lengths(values, np.array(lengths or [len(values)]))
    if covariates is not None:
        columns = tuple(Covariate(f"x{n}", "known") for n in range(covariates.shape[1]))
        panel = replace(panel, covariates=covariates, columns=columns)
    return fill_panel(panel, Settings(horizon=1, seasons=seasons, **settings))


def cut(truth, where):
    values = np.array(truth, dtype=float)
    values[where] = np.nan
    return values


def error(truth, where, *args, **kwargs):
    """The root mean squared error at the places cut out."""
    return np.sqrt(np.mean((fill(cut(truth, where), *args, **kwargs) - truth)[where] ** 2))


def noise(n, seed=0):
    return np.random.default_rng(seed).normal(size=n)


def seasonal(n, season):
    return 5 * np.resize(noise(season, seed=season), n)


@given(
    st.lists(
        st.lists(st.just(np.nan) | st.floats(-1e9, 1e9) | st.integers(0, 2), max_size=30),
        min_size=1,
        max_size=4,
    ),
    st.sampled_from([None, (), (2,), (4, 12)]),
)
def test_known_values_stay_and_the_others_become_finite(histories, seasons):
    histories = [np.array([*history, 1.5, np.nan]) for history in histories]
    values = np.concatenate(histories)
    original, known = values.copy(), ~np.isnan(values)
    filled = fill(values, seasons, lengths=[len(history) for history in histories])
    np.testing.assert_array_equal(values, original)
    np.testing.assert_array_equal(filled[known], original[known])
    assert np.isfinite(filled).all()


def test_only_histories_with_a_known_value_are_filled():
    values = np.array([np.nan, np.nan, 3, np.nan, np.nan])
    panel = Panel(values, np.array([0, 2]), np.array([2, 4]), np.empty((5, 0)))
    filled = fill_panel(panel, Settings(horizon=1))
    np.testing.assert_array_equal(filled, [np.nan, np.nan, 3, 3, np.nan])


@pytest.mark.parametrize("n", [14, 300, 20_000])
@pytest.mark.parametrize(("start", "slope"), [(0.1, 0), (0, 0), (-3.3, 0.7), (1e9, -0.1)])
def test_a_constant_and_a_line_continue_at_both_ends(n, start, slope):
    line = start + slope * np.arange(n)
    np.testing.assert_allclose(fill(cut(line, [0, 1, 5, 6, -2, -1]), (4,)), line, rtol=1e-12)


def test_a_few_values_are_joined_and_not_extrapolated():
    filled = fill(np.array([np.nan, 1, np.nan, 5]))
    np.testing.assert_allclose(filled, [1, 1, 3, 5])


@pytest.mark.parametrize(("factor", "shift"), [(1e-9, 0), (1e12, 0), (1e200, 0), (1, 1e9)])
def test_the_unit_does_not_matter(factor, shift):
    values = cut(seasonal(120, 12) + noise(120).cumsum(), np.r_[:3, 50:60, 114:119])
    changed = fill(values * factor + shift, (12,))
    np.testing.assert_allclose((changed - shift) / factor, fill(values, (12,)), atol=1e-3)


def test_a_series_that_was_never_negative_stops_at_zero_unless_bounds_say_otherwise():
    falling = cut(61 - 2 * np.arange(40) + 0.3 * noise(40), np.r_[30:40])
    assert fill(falling).min() == 0
    assert fill(falling, bounds=(-np.inf, np.inf))[-1] < -10
    assert fill(falling.round()).min() == 0
    assert fill(falling - np.nanmin(falling)).min() == 0


@pytest.mark.parametrize(
    "where", [np.r_[:20], np.r_[300:360], np.r_[-20:0], np.flatnonzero(noise(840, 1) > 0)]
)
def test_a_trend_and_two_seasons_are_filled_to_near_the_noise(where):
    truth = 0.05 * np.arange(840) + seasonal(840, 6) + seasonal(840, 42) + noise(840)
    assert error(truth, where, (6, 42)) < 1.4


def test_a_season_is_found_without_being_named():
    assert error(seasonal(300, 7) + noise(300), np.r_[100:130], None) < 1.3


def test_a_random_walk_is_bridged_from_both_sides():
    walk = noise(3000).cumsum()
    where = np.flatnonzero(np.arange(3000) % 100 // 20 == 2)
    kept = np.setdiff1d(np.arange(3000), where)
    best = np.sqrt(np.mean((np.interp(where, kept, walk[kept]) - walk[where]) ** 2))
    assert error(walk, where) < 1.05 * best


def test_noise_is_not_mistaken_for_signal_when_half_is_missing():
    assert error(noise(1000), noise(1000, 1) > 0) < 1.08  # a straight line gives 1.25


def test_a_cycle_of_no_fixed_period_is_followed():
    cycle = lfilter([1], [1, -2 * 0.99 * np.cos(0.55), 0.99**2], noise(1500))
    assert error(cycle, np.arange(1500) % 100 // 10 == 5) < 0.45 * cycle.std()


def test_covariates_explain_what_the_neighbours_cannot():
    rng = np.random.default_rng(0)
    price, kind = rng.uniform(5, 15, 260), rng.integers(3, size=260)
    truth = 150 - 4 * price + np.array([0, 9, -6])[kind] + 0.5 * noise(260, 1)
    useless = [noise(260, 2), np.full(260, 0.1), np.full(260, np.nan), cut(noise(260, 3), [7, 105])]
    covariates = np.column_stack([price, np.eye(3)[kind], *useless])
    assert error(truth, np.r_[100:130, 250:260], (7,), covariates) < 0.7


def test_a_long_series_is_filled_across_its_pieces_and_its_long_gaps():
    n = 30_000
    wave = 20 * np.sin(2 * np.pi * np.arange(n) / 1440)
    driver = noise(n, 1)
    truth = wave + seasonal(n, 24) + 0.001 * np.arange(n) + noise(n)
    assert error(truth, np.r_[10_000:19_000], (24, 1440)) < 1.5
    edges = np.r_[:30, 6100:6200, 12_000:12_600, -31:-1]
    assert error(truth + 3 * driver, edges, (24, 1440), driver[:, None]) < 1.3


def test_a_history_is_filled_alike_alone_in_a_panel_and_on_two_threads():
    lengths = [60, 45, 60, 9]
    histories = [cut(seasonal(n, 4) + noise(n, i), [2, i + 3]) for i, n in enumerate(lengths)]
    together = fill(np.concatenate(histories), (4,), lengths=lengths)
    np.testing.assert_allclose(together, np.concatenate([fill(h, (4,)) for h in histories]), 1e-5)
    threaded = fill(np.concatenate(histories), (4,), lengths=lengths, n_jobs=2)
    np.testing.assert_array_equal(threaded, together)


@pytest.mark.parametrize("place", [50, 99, 110, 113])
def test_an_outlier_stays_out_of_the_gaps_even_beside_it(place):
    truth = seasonal(300, 7) + noise(300)
    truth[place] += 1e4
    assert error(truth, np.r_[100:110, 111:113, 200:220], (7,)) < 1.3


def test_a_shift_of_level_does_not_disturb_the_other_gaps():
    truth = seasonal(300, 7) + noise(300) + 500 * (np.arange(300) > 150)
    assert error(truth, np.r_[100:120, 155:175, 290:300], (7,)) < 1.3


def test_a_rare_promotion_is_learnt_and_not_taken_for_an_outlier():
    promotion = np.isin(np.arange(200), [31, 88, 150]) * 1.0
    truth = 20 + 100 * promotion + noise(200)
    assert error(truth, np.r_[148:153], (7,), promotion[:, None]) < 2


def test_a_season_that_grows_with_the_level_is_continued():
    truth = np.exp(np.arange(144) / 60 + 0.04 * seasonal(144, 12) + 0.02 * noise(144))
    filled = fill(cut(truth, np.r_[:12]), (12,))
    np.testing.assert_allclose(filled, truth, rtol=0.1)


def test_a_gap_at_the_end_is_the_forecast():
    past = seasonal(60, 4) + noise(60).cumsum()
    forecast = Forecaster(5, season=4, random_state=0).fit(past).predict()["forecast"]
    np.testing.assert_allclose(fill(np.r_[past, [np.nan] * 5], (4,))[60:], forecast)


def test_a_gap_at_the_end_too_long_to_forecast_keeps_its_season():
    assert error(seasonal(1600, 7) + noise(1600), np.r_[500:1600], (7,)) < 1.5


def test_normal_changes_are_not_jumps():
    rows = noise(80_000).reshape(10, -1).cumsum(axis=1) + seasonal(8000, 12)
    missing = noise(80_000, 1).reshape(10, -1) > 1.6
    assert not jump_regressors(rows, missing, (24, 168)).any()
