import numpy as np
import pandas as pd
import pytest
from scipy.stats import pearsonr
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import Ridge
from sklearn.metrics import mean_squared_error, root_mean_squared_error
from sklearn.model_selection import GridSearchCV, KFold, cross_validate

import skly
from skly import metrics
from skly.scorers import CorrelationScorer

SCORING = {"theil": skly.theil_scorer, "r": skly.correlation_scorer, "e1": skly.e1_scorer}
WALK = pd.Series(100 + np.random.default_rng(0).normal(size=90).cumsum())
TRUTH, FORECAST = np.random.default_rng(1).normal(size=(2, 30, 3))
LAST = np.random.default_rng(2).normal(size=30)


class LastValue(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.horizon_ = np.size(y) // len(y)
        return self

    def predict(self, X):
        return np.tile(np.asarray(X)[:, -1:], self.horizon_)


@pytest.mark.parametrize(
    ("reference", "naive"),
    [
        ("last", np.column_stack([LAST] * 3)),
        ("step", np.column_stack([LAST, TRUTH[:, :2]])),
        ("zero", 0 * TRUTH),
    ],
)
def test_theil_is_a_ratio_of_root_mean_squared_errors(reference, naive):
    error, naive_error = (
        root_mean_squared_error(TRUTH.ravel(), guess.ravel()) for guess in (FORECAST, naive)
    )
    score = metrics.theil(TRUTH, FORECAST, LAST, reference=reference)
    assert score == pytest.approx(error / naive_error)


def test_one_last_value_makes_the_truth_a_path():
    assert metrics.theil([3, 5], [2, 4], 1, reference="step") == pytest.approx(0.5)
    assert metrics.theil([4, 5], [4, 4], 1) == pytest.approx(0.2)


def test_correlation_and_e1_match_scipy_and_scikit_learn():
    changes = [(values - LAST[:, None]).ravel() for values in (TRUTH, FORECAST)]
    levels = pearsonr(TRUTH.ravel(), FORECAST.ravel())[0]
    assert metrics.correlation(TRUTH, FORECAST) == pytest.approx(levels)
    assert metrics.correlation(TRUTH, FORECAST, LAST) == pytest.approx(pearsonr(*changes)[0])
    assert metrics.e1(TRUTH, FORECAST) == pytest.approx(mean_squared_error(TRUTH, FORECAST))


def test_smape_and_mase_by_hand_skip_missing_truth():
    assert metrics.smape([100, np.nan, -1], [300, 7, 1]) == pytest.approx(150)
    assert metrics.e1(np.ma.masked_equal([1, -999], -999), [3, 3]) == 4
    assert metrics.mase([5, np.nan], [8, 0], [1, 9, 3, np.nan, 7], season=2) == pytest.approx(1)


@pytest.mark.parametrize(
    "measure",
    [
        metrics.theil,
        metrics.correlation,
        lambda truth, forecast, _, **weights: metrics.smape(truth, forecast, **weights),
        lambda truth, forecast, _, **weights: metrics.mase(truth, forecast, WALK, **weights),
    ],
)
def test_a_weight_counts_as_repeated_rows(measure):
    counts = np.arange(30) % 4
    repeated = (np.repeat(values, counts, axis=0) for values in (TRUTH, FORECAST, LAST))
    assert measure(TRUTH, FORECAST, LAST, sample_weight=counts) == pytest.approx(measure(*repeated))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2], [1, np.nan], [0, 0]), "y_pred is missing.* row 1"),
        (([1, 2], [1, 2, 3], [0, 0]), "shape"),
        (([1, 2, 3], [1, 2, 3], [0, 0]), "y_last"),
        (([1, 2], [1, 2]), "y_last"),
        (([np.nan], [1], [0]), "Nothing to score"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        metrics.theil(*arguments)


@pytest.mark.parametrize("horizon", [1, 7])
@pytest.mark.parametrize("series", [WALK, WALK.to_numpy(), np.full(40, 0.1), np.zeros(40)])
def test_the_last_value_scores_a_theil_of_exactly_one(series, horizon):
    X, y = skly.LagWindow(4, horizon).make_pairs(series)
    folds = KFold(3, shuffle=True, random_state=0)
    scores = cross_validate(LastValue(), X, y, scoring=SCORING, cv=folds)
    assert list(scores["test_theil"]) == [-1, -1, -1]
    assert list(scores["test_r"]) == [0, 0, 0]


def test_a_wrong_forecast_of_a_constant_scores_badly_but_finitely():
    assert 1e6 < metrics.theil([0, 0], [0, 1], [0, 0]) < np.inf


def test_rounding_is_no_correlation():
    last, truth = WALK[:-1].to_numpy(), WALK[1:].to_numpy()
    assert metrics.correlation(truth, last * 0.1 * 10, last) == 0


def test_the_scorers_pass_on_their_options():
    X, Y = skly.LagWindow(4, 3).make_pairs(WALK)
    X = X.set_axis(["a", "b", "c", "close"], axis=1)
    model = Ridge().fit(X, Y)
    pair = Y, model.predict(X)
    expected = {
        skly.TheilScorer("close", "step"): -metrics.theil(*pair, X["close"], reference="step"),
        skly.TheilScorer(reference="zero"): -metrics.theil(*pair, reference="zero"),
        CorrelationScorer("close"): metrics.correlation(*pair, X["close"]),
        CorrelationScorer(changes=False): metrics.correlation(*pair),
    }
    assert {scorer: scorer(model, X, Y) for scorer in expected} == expected


def test_theil_finds_the_last_value_by_name_and_never_guesses():
    X, y = skly.LagWindow(4).make_pairs(WALK)
    expected = skly.theil_scorer(Ridge().fit(X, y), X, y)
    X = X.iloc[:, ::-1].rename(columns={"lag_1": "close"})
    model = Ridge().fit(X, y)
    for last in ("close", 0):
        assert skly.TheilScorer(last=last)(model, X, y) == pytest.approx(expected)
    with pytest.raises(ValueError, match=r"lag_1.*TheilScorer\(last="):
        skly.theil_scorer(model, X, y)


@pytest.mark.parametrize("routing", [False, True])
def test_a_search_passes_its_weights_to_the_scorers(routing):
    X, y = skly.LagWindow(4).make_pairs(WALK.to_numpy())
    weights = np.arange(len(y)) % 5.0
    train, test = np.arange(50), np.arange(50, len(y))
    with config_context(enable_metadata_routing=routing):
        model = Ridge().set_fit_request(sample_weight=True) if routing else Ridge()
        search = GridSearchCV(model, {}, scoring=SCORING, refit=False, cv=[(train, test)])
        results = search.fit(X, y, sample_weight=weights).cv_results_
    forecast = Ridge().fit(X[train], y[train], weights[train]).predict(X[test])
    scored = {"y_true": y[test], "y_pred": forecast, "sample_weight": weights[test]}
    assert -results["mean_test_e1"] == pytest.approx(mean_squared_error(**scored))
    assert -results["mean_test_theil"] == pytest.approx(metrics.theil(y_last=X[test, -1], **scored))
    assert results["mean_test_r"] == pytest.approx(
        metrics.correlation(y_last=X[test, -1], **scored)
    )
