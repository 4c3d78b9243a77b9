"""Slow waves and cycles are continued, and none is seen where there is none."""

import numpy as np
import pytest

DAYS = np.arange(530)


def test_a_year_is_continued_from_fourteen_months(forecast):
    truth = 50 + 10 * np.sin(2 * np.pi * DAYS / 365 + 1) + np.resize([0, 0, 1, 1, 3, 5, -4], 530)
    noise = np.random.default_rng(0).normal(size=430)
    points, _ = forecast([truth[:430] + noise], 100, calendar_seasons=(7, 365))
    level_alone = np.abs(truth[430:] - np.resize(truth[423:430], 100)).mean()
    assert np.abs(points[0] - truth[430:]).mean() < 0.3 * level_alone


def test_walks_show_no_year(forecast):
    walks = np.random.default_rng(0).normal(size=(60, 530)).cumsum(axis=1)
    points, _ = forecast(walks[:, :500], 30, calendar_seasons=(7, 365))
    errors = [np.abs(guess - walks[:, 500:]).mean() for guess in (points, walks[:, 499:500])]
    assert errors[0] < 1.05 * errors[1]


@pytest.mark.parametrize(("length", "period"), [(70, 9.3), (120, 17.0), (180, 25.1)])
def test_a_cycle_that_is_no_season_continues(forecast, length, period):
    truth = 10 * np.sin(2 * np.pi * DAYS / period)
    noise = np.random.default_rng(0).normal(0, 0.5, length)
    points, _ = forecast([truth[:length] + noise], 24, calendar_seasons=(7, 365))
    assert np.abs(points[0] - truth[length : length + 24]).mean() < 1.5
