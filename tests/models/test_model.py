from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from skly.fitted.model import FittedModel
from skly.models.quantiles import GRID, at_probabilities, mean_of
from skly.models.settings import Settings

pytestmark = pytest.mark.filterwarnings("error")
LEVELS = [0.025, 0.1, 0.9, 0.975]


def coverage(truth, bounds):
    return [((bounds[..., i] <= truth) & (truth <= bounds[..., -1 - i])).mean() for i in (1, 0)]


@pytest.fixture(scope="module")
def fitted(panel_of):
    rng = np.random.default_rng(0)
    lengths = [3, 30, 90, 140, 150, 160]
    prices = [rng.normal(size=length + 6) for length in lengths]
    histories = [
        (50 + 5 * np.sin(np.arange(len(x)) * np.pi / 6) + rng.normal(size=len(x)).cumsum() - x)[:-6]
        for x in prices
    ]
    histories[2][[40, -2, -1]] = np.nan
    panel, settings = panel_of(histories, prices, 6, calendar_seasons=(12,)), Settings(6)
    return panel, settings, FittedModel.fit(panel, settings)


def test_a_forecast_does_not_depend_on_the_other_histories(fitted):
    panel, _, model = fitted
    together = model.predict(panel, 6, LEVELS)
    for place in range(len(panel)):
        alone = model.predict(panel.take(slice(place, place + 1)), 6, LEVELS)
        assert_array_equal(alone[0][0], together[0][place])
        assert_array_equal(alone[1][0], together[1][place])


def test_nothing_past_the_end_is_read(fitted):
    panel, _, model = fitted
    earlier = panel.take(slice(2, 3)).without_last(49)
    values = panel.values.copy()
    values[earlier.ends[0] :] = 1e6
    changed = replace(earlier, values=values)
    assert_array_equal(model.predict(changed, 6, LEVELS)[1], model.predict(earlier, 6, LEVELS)[1])


def test_one_seed_gives_one_result_on_any_number_of_threads(fitted):
    panel, settings, model = fitted
    threaded = FittedModel.fit(panel, replace(settings, n_jobs=2)).predict(
        panel, 6, LEVELS, n_jobs=2
    )
    assert_array_equal(threaded[1], model.predict(panel, 6, LEVELS)[1])
    assert model.predict(panel, 6, [])[1].shape == (len(panel), 6, 0)


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize("walk", [True, False])
def test_no_harm_on_chance(forecast, walk, together):
    rows = np.random.default_rng(3).normal(size=(300, 132))
    rows = 100 + (rows.cumsum(axis=1) if walk else rows)
    known, truth = rows[:, :120], rows[:, 120:]
    results = [forecast(known, 12)] if together else [forecast([row], 12) for row in known]
    points, bounds = map(np.concatenate, zip(*results, strict=True))
    best = known[:, -1:] if walk else known.mean(axis=1, keepdims=True)
    assert np.abs(points - truth).mean() < 1.03 * np.abs(best - truth).mean()
    assert_allclose(coverage(truth, bounds), [0.8, 0.95], atol=0.035)
    widths = (bounds[..., 2] - bounds[..., 1]).mean(axis=0)
    assert_allclose(widths / widths[0], np.arange(1, 13) ** (0.5 * walk), rtol=0.15)


def test_bounds_keep_widening_past_the_fitted_horizon(panel_of):
    panel = panel_of(np.random.default_rng(0).normal(size=(8, 150)).cumsum(axis=1))
    _, bounds = FittedModel.fit(panel, Settings(5)).predict(panel, 200, [0.1, 0.9])
    widths = np.diff(bounds)[..., 0]
    assert (np.diff(widths) > -1e-9).all()
    assert (np.diff(widths[:, 4::15]) > 0).all()
    assert widths[:, -1].mean() == pytest.approx(2.563 * 200**0.5, rel=0.4)


def test_a_horizon_of_thousands(forecast):
    time = np.arange(5000)
    truth = 20 + 5 * np.sin(2 * np.pi * time / 24) + 0.002 * time
    noisy = truth + np.random.default_rng(0).normal(0, 0.3, 5000)
    points, _ = forecast([noisy[:3000]], 2000)
    assert np.abs(points[0] - truth[3000:]).mean() < 0.5


def test_chaos_is_forecast_recursively(panel_of):
    henon = [0.1, 0.1]
    for _ in range(1300):
        henon.append(1 - 1.4 * henon[-1] ** 2 + 0.3 * henon[-2])
    whole = panel_of([henon[100:]])
    model = FittedModel.fit(whole.without_last(200), Settings(10))
    origins = whole.take(np.zeros(50, int)).without_last(np.arange(50) * 3 + 10)
    truth = whole.values[origins.ends[:, None] + np.arange(5)]
    assert model.strategy == "recursive"
    assert ((model.predict(origins, 5, [])[0] - truth) ** 2).mean() < 0.05 * np.var(henon)


@pytest.mark.parametrize("strategy", ["direct", "recursive"])
def test_the_users_choices_hold(panel_of, strategy):
    truth = 10 + np.sin(np.arange(310) * 0.9) + np.sin(np.arange(310) * 0.37)
    panel = panel_of([truth[:300]])
    model = FittedModel.fit(panel, Settings(10, n_lags=9, strategy=strategy, seasons=()))
    assert (model.strategy, model.n_lags, model.seasons) == (strategy, 9, ())
    assert_allclose(model.predict(panel, 10, [])[0][0], truth[300:], atol=0.25)


def test_any_probability_is_read_from_the_grid():
    grid, wanted = stats.logistic(3, 2).ppf(GRID), [0.001, 0.05, 0.5, 0.6, 0.995]
    assert_allclose(at_probabilities(grid, wanted), stats.logistic(3, 2).ppf(wanted))
    assert mean_of(stats.expon.ppf(GRID)) == pytest.approx(1, rel=0.02)
