"""Histories that would mislead a plain average: regular zeros, returns, slips and new levels."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

from skly.fitted.model import FittedModel
from skly.models.settings import Settings

pytestmark = pytest.mark.filterwarnings("error")
HOURS, MONTHS = np.arange(24 * 7 * 7), np.arange(72)


@pytest.mark.parametrize(
    ("rates", "seasons"),
    [
        (80.0 * np.isin(HOURS % 24, range(9, 17)) * (HOURS // 24 % 7 < 5), (24, 168)),
        ((300.0 + 2 * MONTHS) * (MONTHS % 12 < 4), (12,)),
        (300.0 * 2 ** (MONTHS / 12) * (MONTHS % 12 < 4), (12,)),
    ],
    ids=["office", "ski season", "doubling each year"],
)
def test_regular_zeros_do_not_flatten_the_open_times(forecast, rates, seasons):
    horizon, counts = seasons[-1], np.random.default_rng(0).poisson(rates)
    points, bounds = forecast([counts[:-horizon]], horizon, calendar_seasons=seasons)
    closed = rates[-horizon:] == 0
    assert points[0, ~closed].sum() == pytest.approx(rates[-horizon:].sum(), rel=0.1)
    assert np.mean(bounds[0, closed, 1] == 0) > 0.9


def test_one_return_leaves_sparse_sales_their_total(forecast):
    sales = np.random.default_rng(0).poisson(0.3, (40, 300))
    sales[:, 10] = -1
    assert forecast(sales, 14)[0].mean() == pytest.approx(0.3, rel=0.1)


def test_the_bounds_of_an_ended_product_hold_zero(forecast):
    sales = np.random.default_rng(0).poisson(30, (12, 200))
    sales[:4, 100:] = 0
    points, bounds = forecast(sales, 7)
    assert points[:4].max() < 1
    assert (bounds[:4, :, :2] == 0).all()


@pytest.mark.parametrize("wild", [0.0, 10_000.0])
def test_one_wild_value_is_doubted_and_several_are_believed(forecast, wild):
    calm = np.random.default_rng(0).normal(100, 3, 120)
    points, bounds = forecast([np.r_[calm, wild]], 5)
    assert_allclose(points, 100, atol=3)
    assert (bounds[..., 0] <= min(wild, 100)).all()
    assert (bounds[..., -1] >= max(wild, 100)).all()
    points, _ = forecast([np.r_[calm, wild, wild, wild]], 1)
    assert abs(points[0, 0] - wild) < 0.3 * abs(wild - 100)


def test_a_walk_keeps_its_jump(forecast):
    walk = np.random.default_rng(0).normal(size=200).cumsum()
    points, bounds = forecast([np.r_[walk, 200]], 3)
    assert_allclose(points, 200, atol=2)
    assert (bounds[..., 0] < walk[-1]).all()


def test_a_part_filled_last_month_is_doubted(forecast):
    truth = 200 + MONTHS + 40 * np.sin(MONTHS * np.pi / 6)
    sales = truth[:60] + np.random.default_rng(0).normal(0, 3, 60)
    sales[-1] *= 0.2
    assert_allclose(forecast([sales], 12, calendar_seasons=(12,))[0][0], truth[60:], rtol=0.06)


@pytest.mark.parametrize("choice", [{"regressor": Ridge()}, {"strategy": "recursive"}])
def test_a_trained_model_follows_a_new_level(panel_of, choice):
    values = np.random.default_rng(0).normal(100, 3, 640) + 100 * (np.arange(640) >= 600)
    model = FittedModel.fit(panel_of([values[:600]]), Settings(10, **choice))
    assert_allclose(model.predict(panel_of([values]), 10, [])[0], 200, atol=5)


def test_a_first_discount_lifts_a_dear_product_like_a_cheap_one(forecast):
    rng = np.random.default_rng(0)
    shares = np.where(rng.random((40, 120)) < 0.15, rng.uniform(0.7, 0.9, (40, 120)), 1.0)
    shares[30:], shares[:, -4:], shares[:, -2:] = 1.0, 1.0, 0.75
    prices, sales = np.geomspace(1, 300, 40)[:, None] * shares, rng.poisson(200 * shares**-2.5)
    points, _ = forecast(sales[:, :-4], 4, covariates=prices)
    assert_allclose(points[:, 2:].sum(axis=1) / points[:, :2].sum(axis=1), 0.75**-2.5, rtol=0.1)


def test_verbose_tells_the_stages(forecast, capsys):
    forecast([np.arange(20.0)], 2)
    assert not capsys.readouterr().err
    forecast([np.arange(20.0)], 2, verbose=True)
    assert "Learning from 1 series" in capsys.readouterr().err
