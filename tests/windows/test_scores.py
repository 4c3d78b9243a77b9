import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.stats import pearsonr
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.dummy import DummyRegressor
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.inspection import permutation_importance
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.metrics import max_error, mean_squared_error, root_mean_squared_error
from sklearn.model_selection import GridSearchCV, KFold, cross_validate

import skly
from skly import metrics
from skly.scorers import CorrelationScorer, HitRateScorer, LargestErrorScorer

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
        lambda truth, forecast, _, **weights: metrics.largest_error(truth, forecast, **weights),
        lambda truth, forecast, _, **w: metrics.largest_error(truth, forecast, over="all", **w),
        lambda truth, forecast, _, **weights: metrics.hit_rate(truth, forecast, 1, **weights),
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
        LargestErrorScorer(): -np.abs(pair[0] - pair[1]).to_numpy().max(axis=1).mean(),
        LargestErrorScorer("all"): -max_error(*map(np.ravel, pair)),
        HitRateScorer(0.7): (np.abs(pair[0] - pair[1]) <= 0.7).to_numpy().mean(),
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


def test_the_largest_error_and_the_hit_rate_skip_missing_truth():
    truth, forecast = [[np.nan, 1], [np.nan, np.nan], [0, 0]], [[9, 2], [9, 9], [3, -5]]
    assert metrics.largest_error(truth, forecast) == 3
    assert metrics.hit_rate(truth, forecast, 3) == pytest.approx(2 / 3)
    with pytest.raises(ValueError, match="tolerance"):
        HitRateScorer(-1)


def long_series(kind):
    rng = np.random.default_rng(0)
    noise = rng.normal(size=600)
    return pd.Series(
        {
            "walk": 100 + noise.cumsum(),
            "noise": noise,
            "season": np.sin(np.arange(600) * np.pi / 2) + noise / 20,
            "growth": 1.02 ** np.arange(600) * (1 + noise / 1000),
            "counts": rng.poisson(0.3, 600).astype(float),
            "gaps": np.where(np.arange(600) % 170 == 99, np.nan, noise.cumsum()),
        }[kind]
    )


each_series = pytest.mark.parametrize(
    "kind", ["walk", "noise", "season", "growth", "counts", "gaps"]
)


@each_series
@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("horizon", [1, 4])
@pytest.mark.parametrize("as_array", [False, True])
def test_any_choice_of_true_rows_is_scored_by_its_newest_lag(kind, horizon, as_array):
    series, window = long_series(kind), skly.LagWindow(8, horizon)
    X, y = window.make_pairs(series)
    other = window.make_pairs(3 * series[::-1].reset_index(drop=True))
    panel = [pd.concat(part).sort_index(kind="stable") for part in zip((X, y), other, strict=True)]
    shuffled = np.random.default_rng(0).permutation(len(X))
    choices = [slice(None), slice(1), slice(5), slice(None, None, 2), slice(None, None, 4)]
    choices += [shuffled, shuffled[:20], np.sort(shuffled[:200]), slice(None, None, -1)]
    for rows, truth in [panel, *((X.iloc[at], y.iloc[at]) for at in choices)]:
        given = rows.to_numpy(np.float32) if as_array else rows
        model = DummyRegressor().fit(given, truth)
        right = metrics.theil(truth, model.predict(given), np.asarray(given)[:, -1])
        assert skly.theil_scorer(model, given, truth) == -right


@each_series
@pytest.mark.parametrize("as_array", [False, True])
@pytest.mark.parametrize("scorer", [skly.theil_scorer, skly.correlation_scorer])
def test_a_shuffled_newest_lag_spoils_the_forecasts_only(kind, as_array, scorer):
    X, y = skly.LagWindow(5).make_pairs(long_series(kind))
    spoiled = X.assign(lag_1=np.random.default_rng(0).permutation(X["lag_1"]))
    given = [rows.to_numpy() if as_array else rows for rows in (X, spoiled)]
    model = Ridge().fit(given[0], y)
    measure = metrics.theil if scorer is skly.theil_scorer else metrics.correlation
    follows = np.diff(X.index, prepend=-9) == 1
    right = measure(y[follows], model.predict(given[1])[follows], X["lag_1"][follows])
    assert abs(scorer(model, given[1], y)) == pytest.approx(abs(right))


def test_tools_that_change_the_columns_find_the_newest_lag():
    X, y = skly.LagWindow(6).make_pairs(long_series("walk"))
    options = {"scoring": skly.theil_scorer}
    found = permutation_importance(Ridge().fit(X, y), X, y, n_repeats=1, random_state=0, **options)
    assert found.importances_mean[-1] > 10 * found.importances_mean[:-1].max()
    for direction in ("forward", "backward"):
        selector = SequentialFeatureSelector(Ridge(), n_features_to_select=1, cv=2, **options)
        with pytest.warns(UserWarning, match=r"steps ahead, use TheilScorer\(last=-1\)"):
            selector.set_params(direction=direction).fit(X, y)
        assert selector.get_feature_names_out() == ["lag_1"]


def test_an_array_is_scored_by_its_newest_lag_wherever_that_lies():
    X, y = skly.LagWindow(4).make_pairs(long_series("walk").to_numpy())
    for rows in (X[:, ::-1], np.c_[X, np.arange(len(X)) % 7]):
        model = Ridge().fit(rows, y)
        assert skly.theil_scorer(model, rows, y) == -metrics.theil(y, model.predict(rows), X[:, -1])


def test_a_named_column_may_be_several_steps_old():
    X, Y = skly.LagWindow(4, horizon=5).make_pairs(long_series("walk"))
    model = Ridge().fit(X, Y["step_5"])
    right = metrics.theil(Y["step_5"], model.predict(X), X["lag_1"])
    assert skly.theil_scorer(model, X, Y["step_5"]) == -right


def test_a_last_value_that_is_wrong_and_cannot_be_recovered_is_refused():
    X, y = skly.LagWindow(4).make_pairs(long_series("walk"))
    order = np.random.default_rng(0).permutation(len(X))
    for scorer, rows, truth in [
        (
            skly.theil_scorer,
            X.assign(lag_1=X["lag_1"].to_numpy()[order]).iloc[order],
            y.iloc[order],
        ),
        (skly.theil_scorer, np.c_[X, X.index % 7, X.index % 5][order], y.iloc[order]),
        (skly.correlation_scorer, (X - X.mean()) / X.std(), y),
        (skly.theil_scorer, np.c_[X.index % 7], 100 + y.diff().fillna(0)),
        (skly.TheilScorer(last=0), X[["lag_1"]].to_numpy()[order], y),
    ]:
        with pytest.raises(ValueError, match=r"not the last known value.*e1_scorer"):
            scorer(Ridge().fit(rows, truth), rows, truth)


@pytest.mark.parametrize("horizon", [1, 3])
def test_ridge_cv_is_told_what_to_use(horizon):
    with pytest.raises(ValueError, match="GridSearchCV"):
        RidgeCV(scoring=skly.theil_scorer).fit(*skly.LagWindow(3, horizon).make_pairs(WALK))


def test_an_arrow_table_names_its_last_value():
    X, y = skly.LagWindow(4).make_pairs(WALK)
    table, model = pa.Table.from_pandas(X, preserve_index=False), Ridge().fit(X, y)
    assert skly.theil_scorer(model, table, y) == pytest.approx(skly.theil_scorer(model, X, y))
