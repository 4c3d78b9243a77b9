"""The shipped network, and the script that makes it."""

from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm

from skly.data.panel import Panel
from skly.models.pretrained import Pretrained, shipped_network
from skly.models.pretrained.features import N_FEATURES
from skly.models.pretrained.summary import N_LEVELS, N_SLOPES, summarise
from skly.models.pretrained.weights import WEIGHTS_FILE
from skly.models.quantiles import GRID, MEDIAN


def panel_of(rows):
    return Panel.from_lengths(np.ravel(rows), np.full(len(rows), len(rows[0])))


def test_the_weights_fit_the_features_and_the_wheel():
    sizes = shipped_network().sizes
    assert (sizes[0], sizes[-1]) == (N_FEATURES, len(GRID))
    assert WEIGHTS_FILE.stat().st_size < 5e6


def test_the_summary_holds_least_squares_lines():
    z = np.random.default_rng(0).normal(size=300).cumsum()
    levels, slopes = np.zeros(N_LEVELS), np.zeros(N_SLOPES)
    summarise(z, levels, slopes, np.zeros(99), np.zeros(9))
    for span in (4, 16, 256):
        slope, end = np.polyfit(np.arange(1 - span, 1), z[-span:], 1)
        assert np.isclose(slopes, slope).any()
        assert np.isclose(levels, end).any()
        assert np.isclose(levels, z[-span:].mean()).any()


def test_a_walk_gets_its_own_quantiles():
    walks = np.random.default_rng(0).normal(size=(300, 200)).cumsum(axis=1)
    grid = Pretrained(shipped_network(), ()).forecast(panel_of(walks), 16)
    spreads = (grid[..., -2] - grid[..., 1]).mean(axis=0)
    assert_allclose(spreads, 2 * norm.ppf(0.9) * np.sqrt(np.arange(1, 17)), rtol=0.12)


@pytest.mark.parametrize("period", [3, 11, 37, 200])
def test_any_season_and_horizon_are_served(period):
    rng = np.random.default_rng(period)
    truth = np.tile(rng.normal(size=period), 9) * 5
    past = truth[: 6 * period] + rng.normal(0, 0.3, 6 * period)
    grid = Pretrained(shipped_network(), (period,)).forecast(panel_of([past]), 3 * period)
    assert np.abs(grid[0, :, MEDIAN] - truth[6 * period :]).mean() < 0.5


def test_fine_tuning_learns_what_simulation_lacks_and_spares_the_shipped_network():
    rows = np.random.default_rng(0).uniform(0.1, 0.9, (50, 201))
    for t in range(200):
        rows[:, t + 1] = 3.9 * rows[:, t] * (1 - rows[:, t])
    panel, before = panel_of(rows[:, :200]), shipped_network().parameters.copy()
    member = Pretrained(shipped_network(), (), horizon=1, n_lessons=100_000)
    shipped, tuned = (
        np.abs(one.forecast(panel, 1)[:, 0, MEDIAN] - rows[:, 200]).mean()
        for one in (member, member.learn(panel))
    )
    assert tuned < 0.5 * shipped
    assert_array_equal(shipped_network().parameters, before)


def test_the_script_makes_one_network_from_one_seed(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples" / "pretraining")
    pretrain = import_module("pretrain").pretrain
    first, again, other = (pretrain(seed, 3000, (8,)).parameters for seed in (0, 0, 1))
    assert np.isfinite(first).all()
    assert_array_equal(first, again)
    assert not np.array_equal(first, other)
