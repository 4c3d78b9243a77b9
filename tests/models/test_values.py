"""The rules that hold for any history, with the default ensemble and with a regressor."""

from contextlib import nullcontext

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge

from skly import DataNotice
from skly.data.panel import Panel
from skly.fitted.model import FittedModel
from skly.models.settings import Settings

pytestmark = pytest.mark.filterwarnings("error")
either = pytest.mark.parametrize("regressor", [None, Ridge()], ids=["ensemble", "regressor"])
NO_BOUNDS = (-np.inf, np.inf)
WEEK = np.array([10.0, 12, 11, 13, 20, 40, 5])


def weekly(length, seed=0):
    noise = np.random.default_rng(seed).normal(0, 0.5, length)
    return 50 + np.resize(WEEK, length) + 0.05 * np.arange(length) + noise


@either
@pytest.mark.parametrize("length", [8, 30, 400])
@pytest.mark.parametrize("value", [0.0, 7.0, -0.1])
def test_a_long_constant_stays(forecast, regressor, length, value):
    points, bounds = forecast([np.full(length, value)], 5, regressor=regressor, seasons=(7,))
    assert_array_equal(points, value)
    assert_array_equal(bounds, value)


@pytest.mark.parametrize("length", [1, 2, 4])
@pytest.mark.parametrize("value", [7.0, -0.1])
def test_a_very_short_constant_stays_within_a_band(forecast, length, value):
    points, bounds = forecast([np.full(length, value)], 5)
    assert_array_equal(points, value)
    assert (np.diff(bounds) > 0.01 * abs(value)).all()
    assert (np.ptp(bounds, axis=-1) < 2 * abs(value)).all()


@either
@pytest.mark.parametrize("length", [14, 300])
def test_a_line_continues_through_zero(forecast, regressor, length):
    line = 0.7 * np.arange(length + 10)[::-1] - 5.05
    points, _ = forecast(
        [line[:length]], 10, regressor=regressor, calendar_seasons=(4,), bounds=NO_BOUNDS
    )
    assert_allclose(points[0], line[length:], atol=0.01)


@pytest.mark.parametrize("length", [40, 300])
def test_a_noisy_decline_crosses_zero(forecast, length):
    line = np.arange(length + 20)[::-1] - 17.0
    noise = np.random.default_rng(0).normal(0, 0.3, length)
    assert_allclose(
        forecast([line[:length] + noise], 20, bounds=NO_BOUNDS)[0][0], line[length:], atol=2
    )


@either
def test_counts_stop_at_zero(forecast, regressor):
    points, bounds = forecast([np.arange(40, 0, -2)], 8, regressor=regressor)
    assert points.min() == bounds.min() == 0


@either
@pytest.mark.parametrize("length", [60, 350])
@pytest.mark.parametrize("unit", [1e-9, 1e12])
def test_the_unit_does_not_matter(forecast, regressor, length, unit):
    points, bounds = forecast([weekly(length)], 7, regressor=regressor)
    other_points, other_bounds = forecast([weekly(length) * unit], 7, regressor=regressor)
    assert_allclose(other_points / unit, points, rtol=1e-6)
    assert_allclose(other_bounds / unit, bounds, rtol=1e-6)


@either
def test_a_huge_level_does_no_harm(forecast, regressor):
    values = weekly(357)
    points, _ = forecast([values[:350] + 1e9], 7, regressor=regressor)
    assert np.abs(points[0] - 1e9 - values[350:]).mean() < 0.8


@either
@pytest.mark.parametrize("missing", [slice(100, 111), slice(-3, None), slice(3, None, 5)])
def test_missing_values_keep_the_phase(forecast, regressor, missing):
    values = weekly(214)
    history = values[:200].copy()
    history[missing] = np.nan
    points, _ = forecast([history], 14, regressor=regressor, calendar_seasons=(7,))
    assert np.abs(points[0] - values[200:]).mean() < 1


def test_a_long_gap_at_the_end_widens_the_bounds(forecast):
    walk = np.random.default_rng(0).normal(size=300).cumsum()
    widths = [
        np.ptp(forecast([np.r_[walk, np.full(gap, np.nan)]], 1)[1]) for gap in (0, 30, 100_000)
    ]
    assert 3 * widths[0] < widths[1] < widths[2] < np.inf


@either
@pytest.mark.parametrize("others", [0, 5])
@pytest.mark.parametrize("short", [[5.0, 6], [5.0, 7, 6], [np.nan, 6, np.nan], [5.0, 6, 7]])
def test_a_very_short_history_gets_a_sane_forecast(forecast, regressor, others, short):
    histories = [short, *(weekly(100, seed) for seed in range(others))]
    is_ignored = regressor is not None and not others
    with pytest.warns(DataNotice, match="regressor=") if is_ignored else nullcontext():
        points, bounds = forecast(histories, 10, regressor=regressor, calendar_seasons=(7,))
    assert (points[0] > 2).all()
    assert (points[0] < 14).all()
    assert np.isfinite(bounds).all()
    assert (np.diff(bounds) >= 0).all()


@either
@pytest.mark.parametrize("rate", [0.03, 0.2, 0.6])
def test_intermittent_totals(forecast, regressor, rate):
    rng = np.random.default_rng(0)
    counts = (rng.random((40, 400)) < rate) * (1 + rng.poisson(2, (40, 400)))
    points, bounds = forecast(counts, 8, regressor=regressor)
    assert points.mean() == pytest.approx(3 * rate, rel=0.1)
    assert bounds.min() == 0


def test_the_point_may_be_chosen(forecast):
    skewed = np.random.default_rng(0).lognormal(0, 1, (30, 200))
    median, mean = (forecast(skewed, 4, point=point)[0].mean() for point in ("median", "mean"))
    assert median == pytest.approx(1, rel=0.15)
    assert mean == pytest.approx(np.exp(0.5), rel=0.15)


@either
def test_values_known_once_a_season(forecast, regressor):
    history = np.full(600, np.nan)
    history[::24] = 20 + np.random.default_rng(0).normal(size=25)
    assert_allclose(forecast([history], 23, regressor=regressor, seasons=(24, 168))[0], 20, atol=4)


@either
@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_extreme_magnitudes(forecast, regressor, unit):
    values = weekly(307)
    points, _ = forecast([values[:300] * unit], 7, regressor=regressor, calendar_seasons=(7,))
    assert_allclose(points[0] / unit, values[300:], atol=3)


def test_a_seasonal_decline_crosses_zero(forecast):
    truth = np.resize(WEEK, 168) / 10 + 71 - 0.5 * np.arange(168)
    noise = np.random.default_rng(0).normal(0, 0.2, 140)
    points, _ = forecast([truth[:140] + noise], 28, calendar_seasons=(7,), bounds=NO_BOUNDS)
    assert_allclose(points[0], truth[140:], atol=3)


def test_sparse_sales_keep_their_weekday(forecast):
    counts = np.random.default_rng(0).poisson(np.resize([0, 0, 0, 0, 0, 6, 0], 350))
    points, _ = forecast([counts], 7, calendar_seasons=(7,))
    assert_allclose(points[0], [0, 0, 0, 0, 0, 6, 0], atol=0.8)


@pytest.mark.parametrize("point", [None, "mean"])
def test_the_point_is_the_same_without_bounds(point):
    counts = np.random.default_rng(0).poisson([[0.3], [9]], (2, 100)).astype(float)
    for values in (*counts, weekly(100)):
        panel = Panel.from_lengths(values, np.array([100]))
        model = FittedModel.fit(panel, Settings(5, point=point))
        assert_allclose(model.predict(panel, 5, [])[0], model.predict(panel, 5, [0.1])[0])
