"""What a model from outside may rely on, and how the public models compose."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge

from skly import Forecaster
from skly.models import (
    BestOf,
    Ensemble,
    LagNetwork,
    Naive,
    Panel,
    Pretrained,
    Reduction,
    SeasonalNaive,
)

pytestmark = pytest.mark.filterwarnings("error")
DAYS = pd.date_range("2021-01-04", periods=127)
TRUTH = pd.Series(70 + 15.0 * (DAYS.day_of_week == 5), DAYS)
SALES = (TRUTH + np.random.default_rng(0).normal(size=127))[:120]


class LastValuePlus(BaseEstimator):
    def __init__(self, shift=0.0, width=4.0):
        self.shift = shift
        self.width = width

    def fit(self, panel, horizon):
        return self

    def predict_quantiles(self, panel, horizon, probabilities):
        last = np.array([history[-1] for history in panel.histories()])
        offsets = self.width * stats.norm.ppf(probabilities) * np.sqrt(np.c_[1 : horizon + 1])
        return last[:, None, None] + self.shift + offsets


@pytest.fixture
def spy():
    """A class of models, and the list of their calls: a tag, a method and the longest history."""
    calls = []

    class Spy(LastValuePlus):
        def fit(self, panel, horizon):
            calls.append((self.shift, "fit", panel.lengths.max()))
            return self

        def partial_fit(self, panel, horizon):
            calls.append((self.shift, "partial_fit", panel.lengths.max()))
            return self

        def predict_quantiles(self, panel, horizon, probabilities):
            calls.append((self.shift, "predict", panel.lengths.max()))
            return super().predict_quantiles(panel, horizon, probabilities)

    return Spy, calls


def test_an_outside_model_is_cloned_and_keeps_its_median():
    model = LastValuePlus()
    forecaster = clone(Forecaster(7, model=model)).set_params(model__shift=3.0).fit(SALES)
    assert_array_equal(forecaster.predict()["forecast"], SALES.iloc[-1] + 3)
    assert model.shift == 0
    assert forecaster.model_ is not forecaster.model
    folds = forecaster.backtest(SALES, n_origins=3, level=80)
    assert_array_equal(folds["forecast"], SALES[folds["cutoff"]] + 3)


def test_only_bounds_move_an_outside_median():
    forecaster = Forecaster(2, model=LastValuePlus(50.0), bounds=(None, 100)).fit(SALES)
    with pytest.warns(UserWarning, match="bounds="):
        assert_array_equal(forecaster.predict()["forecast"], 100)


def test_histories_end_on_a_known_value_and_are_read_only():
    class Writer(LastValuePlus):
        def fit(self, panel, horizon):
            next(panel.histories())[0] = 0.0

    gappy = SALES.mask(SALES.index > SALES.index[-4])
    result = Forecaster(2, model=LastValuePlus()).fit(gappy).predict()
    assert_array_equal(result["forecast"], SALES.iloc[-4])
    with pytest.raises(ValueError, match="read-only"):
        Forecaster(2, model=Writer()).fit(SALES)


@pytest.mark.parametrize("width", [0.2, 5.0])
def test_an_outside_models_intervals_are_calibrated(width):
    walks = 500 + np.random.default_rng(0).normal(size=(103, 400)).cumsum(axis=0)
    known = pd.DataFrame(walks[:100], DAYS[:100])
    result = Forecaster(3, model=LastValuePlus(width=width)).fit(known).predict()
    inside = pd.Series(walks[100:].T.ravel()).between(result["lo_80"], result["hi_80"])
    assert inside.mean() == pytest.approx(0.8, abs=0.06)


def test_the_mean_is_the_models_own_or_comes_from_its_quantiles():
    class Exponential(LastValuePlus):
        def predict_quantiles(self, panel, horizon, probabilities):
            return np.tile(stats.expon(scale=10).ppf(probabilities), (len(panel), horizon, 1))

    class WithMean(Exponential):
        def predict_mean(self, panel, horizon):
            return np.full((len(panel), horizon), 12.0)

    for model, mean in (Exponential(), 10), (WithMean(), 12), (Ensemble([WithMean()]), 12):
        result = Forecaster(2, model=model, point="mean").fit(SALES).predict()
        assert_allclose(result["forecast"], mean, rtol=0.02)


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda quantiles: quantiles[..., 0], "shape"),
        (lambda quantiles: quantiles * np.nan, "not finite"),
        (lambda quantiles: quantiles + np.inf, "not finite"),
        (lambda quantiles: quantiles[..., ::-1], "fall as the probabilities rise"),
        (lambda quantiles: "soon", "array of numbers"),
    ],
)
def test_a_bad_result_names_the_model(spoil, words, nested):
    class Faulty(LastValuePlus):
        def predict_quantiles(self, panel, horizon, probabilities):
            return spoil(super().predict_quantiles(panel, horizon, probabilities))

    model = Ensemble([Naive(), Ensemble([Faulty()])]) if nested else Faulty()
    with pytest.raises(ValueError, match=rf"Faulty\.predict_quantiles.*{words}"):
        Forecaster(7, model=model).fit(SALES).predict()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"model": Naive(), "regressor": Ridge()}, "model=.*regressor="),
        ({"model": Naive(), "n_lags": 3}, "n_lags"),
        ({"model": Ridge()}, "goes in regressor="),
        ({"model": Naive}, "instance"),
        ({"model": Ensemble([])}, "one or more"),
        ({"model": Ensemble([Naive(), Ridge()])}, "member ridge"),
        ({"model": Ensemble([Naive()], priors=[1, 2])}, "priors"),
        ({"model": LagNetwork(0)}, "n_lags"),
    ],
)
def test_a_wrong_choice_is_refused(options, words):
    with pytest.raises(ValueError, match=words):
        Forecaster(7, **options).fit(SALES)


def test_the_naive_forecasts_are_the_textbooks():
    values = np.array([3.0, 9, 4, 5, 11, np.nan, 6, 12])
    panel = Panel.from_lengths(values, np.array([8]), seasons=(3,))
    assert SeasonalNaive().predict_quantiles(panel, 4, [0.5]).ravel().tolist() == [4, 6, 12, 4]
    walk = np.random.default_rng(0).normal(size=400).cumsum()
    quantiles = Naive().predict_quantiles(Panel.from_lengths(walk, np.array([400])), 9, [0.9])
    assert_allclose(quantiles.ravel() - walk[-1], 1.2816 * np.sqrt(np.arange(1, 10)), rtol=0.05)


def test_an_ensemble_drops_a_useless_member():
    model = Ensemble([Pretrained(), SeasonalNaive(), LastValuePlus(50.0)])
    forecaster = Forecaster(7, model=model).fit(SALES)
    assert np.abs(forecaster.predict()["forecast"] - TRUTH[120:]).mean() < 1
    assert "lastvalueplus" not in forecaster.model_.names_


def test_the_least_weight_decides_who_stays():
    def names(least):
        model = Ensemble([Naive(), Naive()], priors=[9, 1], least_weight=least)
        return Forecaster(7, model=model).fit(SALES).model_.names_

    assert (names(0.05), names(0.2)) == (("naive-1", "naive-2"), ("naive-1",))
    with pytest.raises(ValueError, match="least_weight"):
        names(2)


def test_nested_members_train_twice_and_forecast_the_holdout_once(spy):
    Spy, calls = spy
    model = Ensemble([Spy(0.0), Ensemble([Spy(0.1), Spy(90.0)]), BestOf([Spy(80.0), Spy(0.2)])])
    Forecaster(7, model=model).fit(SALES)
    for kept in 0.0, 0.1, 0.2:
        own = [call[1:] for call in calls if call[0] == kept]
        assert [method for method, _ in own] == ["fit", "predict", "partial_fit"]
        assert own[0][1] < own[1][1] < own[2][1] == 120
    for dropped in 80.0, 90.0:
        assert [call[1] for call in calls if call[0] == dropped] == ["fit", "predict"]


def test_members_are_named_as_in_a_pipeline():
    model = Ensemble([Naive(), Ensemble([SeasonalNaive()]), Naive()])
    forecaster = Forecaster(model=model)
    forecaster.set_params(**{"model__naive-2__drift": True})
    forecaster.set_params(model__ensemble__seasonalnaive__season=4)
    assert [model.members[0].drift, model.members[2].drift] == [False, True]
    assert clone(forecaster).get_params()["model__ensemble__seasonalnaive__season"] == 4
    model.set_params(ensemble=Pretrained())
    assert list(model.named_members) == ["naive-1", "pretrained", "naive-2"]


def test_an_anchored_member_cannot_run_away():
    panel = Panel.from_lengths(SALES.to_numpy()[:20], np.array([20]))
    model = Ensemble([LastValuePlus(), LastValuePlus(1e300)], anchored=True).fit(panel, 9)
    assert model.predict_quantiles(panel, 9, [0.5]).max() < 120


def test_the_regressor_option_is_short_for_a_reduction():
    short = Forecaster(7, regressor=Ridge(), random_state=0).fit(SALES.to_numpy())
    spelt_out = Forecaster(7, model=Reduction(Ridge()), random_state=0).fit(SALES.to_numpy())
    assert short.predict().equals(spelt_out.predict())


@pytest.mark.parametrize("model", [LagNetwork(n_networks=2), Ensemble([Naive(), LagNetwork()])])
def test_a_model_works_without_a_forecaster(model):
    panel = Panel.from_lengths(SALES.to_numpy(), np.array([120]), seasons=(7,))
    with pytest.raises(NotFittedError):
        model.predict_quantiles(panel, 7, [0.5])
    medians = clone(model).fit(panel, 7).predict_quantiles(panel, 7, [0.5]).ravel()
    assert np.abs(medians - TRUTH[120:]).mean() < 2.5
