from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

from skly.data.panel import Covariate
from skly.fitted.model import FittedModel
from skly.models.settings import Settings

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("regressor", [None, Ridge()])
@pytest.mark.parametrize("wandering", [False, True])
def test_price_and_category(forecast, regressor, wandering):
    rng = np.random.default_rng(0)
    price = 10 + rng.normal(0, 0.3, 274).cumsum() if wandering else rng.uniform(5, 15, 274)
    kind = np.eye(3)[rng.integers(3, size=274)]
    truth = 150 - 4 * price + kind @ [0, 8, -5]
    history = truth[:260] + rng.normal(0, 0.5, 260)
    points, _ = forecast([history], 14, [np.c_[price, kind]], regressor=regressor, seasons=(7,))
    assert_allclose(points[0], truth[260:], atol=0.8)


def test_the_drivers_file(forecast, inputs_folder):
    table = pd.read_csv(inputs_folder / "drivers.csv")
    covariates = pd.get_dummies(table[["driver", "promo"]]).to_numpy(float)
    truth = 3 * table["driver"] + table["promo"].map({"none": 0, "mail": 5, "tv": 10})
    points, _ = forecast([table["demand"][:-10]], 10, [covariates], calendar_seasons=(7,))
    assert_allclose(points[0], truth[-10:], atol=1)


def test_a_bent_effect_under_trend_and_season(forecast):
    rng, time = np.random.default_rng(1), np.arange(420)
    heat = 15 + 10 * np.sin(time / 20) + rng.normal(0, 4, 420)
    truth = 200 + 0.2 * time + 10 * (time % 7 > 4) + 0.2 * (heat - 17) ** 2
    points, _ = forecast([truth[:400] + rng.normal(size=400)], 20, [heat], seasons=(7,))
    assert np.abs(points[0] - truth[400:]).mean() < 1.5


def test_promotions_multiply_in_each_series_own_size(forecast):
    rng = np.random.default_rng(2)
    lengths = [150] * 11 + [8]
    promotions = [rng.random(length + 10) < 0.2 for length in lengths]
    promotions[-1][:] = np.arange(18) > 12  # the new series has never had one
    truths = [
        10.0 ** (place % 4) * np.exp(0.01 * np.arange(-len(on), 0)) * (1 + 0.8 * on)
        for place, on in enumerate(promotions)
    ]
    histories = [truth[:-10] * rng.lognormal(0, 0.02, len(truth) - 10) for truth in truths]
    points, _ = forecast(histories, 10, promotions)
    assert_allclose(points[:-1], [truth[-10:] for truth in truths[:-1]], rtol=0.06)
    assert_allclose(points[-1], truths[-1][-10:], rtol=0.15)


def test_series_may_respond_in_opposite_ways(forecast):
    rng = np.random.default_rng(3)
    drivers, slopes = rng.normal(size=(10, 125)), np.linspace(-5, 5, 10)[:, None]
    truth = 40 + slopes * drivers
    points, _ = forecast(truth[:, :120] + rng.normal(0, 0.5, (10, 120)), 5, drivers)
    assert_allclose(points, truth[:, 120:], atol=0.7)


def test_useless_covariates_do_no_harm(forecast):
    rng = np.random.default_rng(4)
    plain = helped = 0
    for _ in range(60):
        walk = 50 + rng.normal(size=112).cumsum()
        useless = np.c_[rng.normal(size=112), rng.normal(size=112).cumsum(), np.arange(112)]
        plain += np.abs(forecast([walk[:100]], 12)[0] - walk[100:]).mean()
        helped += np.abs(forecast([walk[:100]], 12, [useless])[0] - walk[100:]).mean()
    assert helped < 1.02 * plain


def test_unknown_covariates_in_the_past(forecast):
    rng = np.random.default_rng(5)
    driver = rng.normal(size=210)
    truth = 20 + 6 * driver
    driver[rng.choice(200, 20)] = driver[:30] = np.nan
    points, _ = forecast([truth[:200] + rng.normal(0, 0.3, 200)], 10, [driver])
    assert_allclose(points[0], truth[200:], atol=0.6)


def test_a_static_covariate_tells_what_the_lags_cannot(panel_of):
    # Each series rises or falls from a random age on, by its kind; those forecast are still young.
    rng, kinds = np.random.default_rng(6), np.tile([-1.0, 1.0], 200)
    ages = rng.integers(10, 25, 400)
    ages[:20] = 10
    histories = [
        50 + kind * np.maximum(np.arange(age) - 9, 0) + rng.normal(0, 0.5, age)
        for kind, age in zip(kinds, ages, strict=True)
    ]
    statics = [np.full(age + 3, kind) for kind, age in zip(kinds, ages, strict=True)]
    panel = replace(panel_of(histories, statics, 3), columns=(Covariate("kind", "static"),))
    points, _ = FittedModel.fit(panel, Settings(3)).predict(panel, 3, [])
    assert ((points[:20, -1] - 50) * kinds[:20]).mean() > 1.5
