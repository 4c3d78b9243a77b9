"""Totals and paths of models whose errors have a known distribution."""

import runpy
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import ndtri
from sklearn.base import BaseEstimator

import skly
from skly.models import Naive, Pretrained, SeasonalNaive
from skly.totals.calibration import calibrated
from skly.totals.components import LEVEL, N_COMPONENTS, NOISE, WALK, Spectrum
from skly.totals.dependence import Dependence
from skly.totals.hierarchy import Level
from skly.totals.marginals import KNOTS
from skly.totals.past import Origins, PastForecasts
from skly.totals.reconciliation import Direct, Means, Trust

Z = 2 * ndtri(0.9)  # the width of an 80% interval, in standard deviations
QUIET = pytest.mark.filterwarnings("ignore::skly.DataNotice")


class Mean(BaseEstimator):
    """Right for white noise. It is linear, so reconciling has nothing to move."""

    def fit(self, panel, horizon):
        return self

    def predict_quantiles(self, panel, horizon, probabilities):
        rows = [np.nanmean(y) + np.nanstd(y) * ndtri(probabilities) for y in panel.histories()]
        return np.repeat(np.array(rows)[:, None], horizon, axis=1)


class MeanOrLast(Mean):
    """Right for white noise and for random walks."""

    def predict_quantiles(self, panel, horizon, probabilities):
        quantiles = super().predict_quantiles(panel, horizon, probabilities)
        scores = np.sqrt(np.arange(1, horizon + 1))[:, None] * ndtri(probabilities)
        for row, y in zip(quantiles, panel.histories(), strict=True):
            if np.diff(y).std() < y.std():
                row[:] = y[-1] + np.diff(y).std() * scores
        return quantiles


def fitted(y, horizon, model=None, **options):
    settings = {"season": 1, "outliers": False, "random_state": 0} | options
    return skly.Forecaster(horizon, model=model or Mean(), **settings).fit(y)


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


def dated(values, start="2024-01-01", **options):
    return pd.DataFrame(values, pd.date_range(start, periods=len(values), **options))


def long(values, **ids):
    keys = pd.MultiIndex.from_product([*ids.values(), range(len(values))], names=[*ids, "ds"])
    return pd.Series(values.T.ravel(), keys, name="y").reset_index()


def spreads(table):
    return (table["hi_80"] - table["lo_80"]).to_numpy() / Z


@pytest.mark.parametrize("most_series", [500, 12])
def test_noise_and_walks_in_one_panel_each_get_their_own_total(most_series, monkeypatch):
    """With a small sample, most series are known by how their intervals widen alone."""
    monkeypatch.setattr("skly.totals.past._MOST_SERIES", most_series)
    values = 1000 + np.hstack([noise(300, 20), noise(20, 300).T.cumsum(axis=0)])
    found = spreads(fitted(pd.DataFrame(values), 10, MeanOrLast()).predict_total())
    assert found[:20].mean() == pytest.approx(np.sqrt(10), rel=0.15)
    assert found[20:].mean() == pytest.approx(np.sqrt((np.arange(1, 11) ** 2).sum()), rel=0.12)


@pytest.mark.parametrize("most_series", [500, 30])
def test_groups_share_their_shocks_and_not_those_of_others(most_series, monkeypatch):
    monkeypatch.setattr("skly.totals.past._MOST_SERIES", most_series)
    draws = noise(200, 6, 11)
    values = 100 + (draws[..., :1] + draws[..., 1:]).reshape(200, 60)
    forecaster = fitted(long(values, shop=range(6), item=range(10)), 3, id_col=["shop", "item"])
    for by, variance in [("shop", 110), ("item", 12), ([], 660)]:
        found = spreads(forecaster.predict_total(by, over=1)).mean()
        assert found == pytest.approx(np.sqrt(variance), rel=0.17)


def test_series_that_take_from_each_other_have_a_steady_total():
    swing, own = 5 * noise(300, 1), noise(2, 300).T
    forecaster = fitted(pd.DataFrame(100 + swing * [1, -1] + own), 4)
    assert spreads(forecaster.predict_total([], 1)).mean() == pytest.approx(2**0.5, rel=0.2)
    paths = forecaster.simulate(500).pivot(index=["path", "ds"], columns="unique_id")["value"]
    assert paths.corr().iloc[0, 1] == pytest.approx(-25 / 26, abs=0.02)


def test_the_paths_of_a_walk_are_walks_with_the_quantiles_of_predict():
    forecaster = fitted(500 + noise(600).cumsum(), 8, MeanOrLast())
    paths = forecaster.simulate(8000).pivot(columns="path", values="value")
    steps, bounds = paths.diff().iloc[1:], forecaster.predict()
    assert steps.stack().std() == pytest.approx(1, abs=0.15)
    assert_allclose(paths.quantile(0.9, axis=1), bounds["hi_80"], atol=0.15)
    assert_allclose(forecaster.predict_total(over=1), bounds, rtol=1e-9)
    total = forecaster.predict_total().iloc[0]
    assert_allclose(paths.sum().quantile([0.1, 0.9]), total[["lo_80", "hi_80"]], atol=0.7)


def test_a_weekly_error_that_repeats_shows_in_the_paths():
    values = 100 + noise(200, 7).cumsum(axis=0).ravel()
    model = SeasonalNaive()
    paths = fitted(values, 14, model, season=7).simulate(2000)["value"].to_numpy()
    correlations = np.corrcoef(paths.reshape(-1, 14).T)
    assert np.diag(correlations, 7).mean() == pytest.approx(0.5**0.5, abs=0.12)
    assert abs(np.diag(correlations, 3).mean()) < 0.12


def test_paths_keep_the_bounds_and_the_mean():
    values = np.random.default_rng(0).poisson([0.3, 1, 30], (150, 3)).clip(max=33)
    forecaster = fitted(pd.DataFrame(values), 5, Pretrained(), bounds=(0, 33))
    paths = forecaster.simulate(4000)
    assert (paths["value"].min(), paths["value"].max()) == (0, pytest.approx(33, abs=0.3))
    assert paths["value"].max() <= 33
    means = paths.groupby("unique_id")["value"].mean()
    assert_allclose(5 * means, forecaster.predict_total()["forecast"], rtol=0.04)


def test_paths_repeat_and_do_not_depend_on_which_are_asked_for():
    y = pd.DataFrame(100 + noise(60, 4))
    paths = fitted(y, 3).simulate(20)
    some = fitted(y, 3).simulate(5, ids=[2])
    assert_allclose(some["value"], paths.query("unique_id == 2 and path < 5")["value"])
    assert not np.allclose(fitted(y, 3, random_state=1).simulate(20)["value"], paths["value"])


@QUIET
def test_a_trend_that_only_the_sum_shows_reaches_every_level_and_not_predict():
    class ClearTrend(Mean):
        def predict_quantiles(self, panel, horizon, probabilities):
            quantiles = super().predict_quantiles(panel, horizon, probabilities)
            for row, y in zip(quantiles, panel.histories(), strict=True):
                slope = np.polyfit(np.arange(len(y)), y, 1)[0]
                if slope * len(y) > 2.4 * y.std():
                    row += slope * (np.arange(horizon)[:, None] + (len(y) + 1) / 2)
            return quantiles

    values = 100 + 0.4 * np.arange(60)[:, None] + 25 * noise(60, 100)
    ids = {"state": range(4), "shop": range(5), "item": range(5)}
    forecaster = fitted(long(values, **ids), 6, ClearTrend(), id_col=list(ids), point="mean")
    before, truth = forecaster.predict(), 100 * (100 + 0.4 * np.arange(60, 66)).sum()
    series = forecaster.predict_total(over=1, level=None)
    assert abs(series["forecast"].sum() - truth) < 0.3 * abs(before["forecast"].sum() - truth)
    for by in (["state"], ["item"], ["shop", "state"]):
        sums = series.groupby([*by, (series["ds"] - 60) // 4])["forecast"].sum()
        assert_allclose(forecaster.predict_total(by, over=4, level=None)["forecast"], sums)
    pd.testing.assert_frame_equal(forecaster.predict(), before)


def test_a_series_that_began_late_makes_no_false_step_in_the_sum():
    y = pd.DataFrame(100 + noise(80, 8))
    y.iloc[:60, :3] = np.nan
    assert_allclose(fitted(y, 2).predict_total([], 1)["forecast"], 800, atol=2)


def test_a_forecast_of_the_sum_that_failed_in_the_past_is_not_followed():
    class Saturating(Mean):
        def predict_quantiles(self, panel, horizon, probabilities):
            return super().predict_quantiles(panel, horizon, probabilities).clip(max=150)

    total = fitted(pd.DataFrame(100 + noise(80, 8)), 2, Saturating()).predict_total([], 1)
    assert_allclose(total["forecast"], 800, atol=2)


def test_calendar_periods_follow_the_local_clock_and_say_if_they_are_cut():
    y = dated(np.ones(24 * 10), "2024-03-20", freq="h", tz="Europe/Berlin")[0]
    with pytest.warns(skly.DataNotice, match=r"1 total covers .* in part \(from 2024-04-01"):
        totals = fitted(y, 50, Naive()).predict_total(over="day", level=None)
    assert totals["forecast"].tolist() == [24, 23, 3]
    assert list(totals.index) == list(pd.date_range("2024-03-30", periods=3, tz=y.index.tz))


@pytest.mark.filterwarnings("error")
def test_whole_periods_get_no_notice():
    y = dated(np.ones(24), freq="ME")[0]
    assert fitted(y, 6, Naive()).predict_total(over="quarter")["hi_95"].tolist() == [3, 3]
    y = dated(np.ones(20), freq="B")[0]
    assert fitted(y, 10, Naive()).predict_total(over="week")["forecast"].tolist() == [5, 5]


def test_series_that_end_apart_are_summed_by_time_with_a_notice():
    y = long(np.tile([1.0, 10, 100], (20, 1)), unique_id=range(3))[:-1]
    forecaster = fitted(y, 4, Naive())
    with pytest.warns(skly.DataNotice, match="2 totals .* step 19, from step 23.* different times"):
        totals = forecaster.predict_total([], 1)
    assert totals["forecast"].to_dict() == {19: 100, 20: 111, 21: 111, 22: 111, 23: 11}
    assert forecaster.predict_total(over=2)["ds"].tolist() == [20, 22, 20, 22, 19, 21]
    assert forecaster.predict_total([], 2, ids=[0, 1])["forecast"].tolist() == [22, 22]


@QUIET
@pytest.mark.parametrize("length", [1, 2, 5, 12])
@pytest.mark.parametrize("unit", [0, 1e-100, 1e100])
def test_short_histories_in_any_unit(length, unit):
    y = pd.DataFrame(unit * (10 + noise(length, 3)))
    totals = fitted(y, 7, Pretrained()).predict_total([]).iloc[0]
    assert totals["lo_95"] <= totals["forecast"] <= totals["hi_95"]
    assert totals["forecast"] == pytest.approx(210 * unit, rel=0.4, abs=0)


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({"by": "region"}, "by='region' is not an id column"),
        ({"over": 0}, "over=0"),
        ({"over": "fortnight"}, "over='fortnight' is not known"),
        ({"over": "hour"}, "shorter than a step"),
        ({"level": 99.99}, "at most level=99.9"),
    ],
)
def test_what_cannot_be_totalled_is_refused(asked, words):
    with pytest.raises(ValueError, match=words):
        fitted(dated(noise(30, 2)), 3).predict_total(**asked)


def test_too_many_paths_are_refused_before_anything_is_allocated():
    forecaster = fitted(pd.DataFrame(noise(30, 20)), 10)
    forecaster.simulate(1)
    tracemalloc.start()
    with pytest.raises(ValueError, match=r"1,000,000 paths of 20 series.*n_paths"):
        forecaster.simulate(1_000_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e6


def test_the_example_reaches_its_service_level():
    example = runpy.run_path(Path(__file__).parents[2] / "examples" / "order_quantity.py")
    folds, _ = example["backtest"](example["generated_sales"](40, 100), n_folds=3)
    assert 0.89 <= (folds["demand"] <= folds["Bound of the total"]).mean() < 1
    assert folds["Bound of the total"].sum() < 0.8 * folds["Sum of daily bounds"].sum()


def test_pairwise_correlations_that_no_process_has_still_give_shares():
    impossible = 1.9 * np.eye(14) - 0.9
    shares = Spectrum(14, 7).shares(impossible)
    assert shares.sum() == pytest.approx(1)
    assert Spectrum(14, 7).matrix(shares).sum() <= 14


@pytest.mark.parametrize("power", [0.5, 0.65])
def test_widening_beyond_the_errors_of_a_walk_counts_as_a_level(power):
    steps, origins = np.arange(1, 13), Origins(12 * np.arange(1, 1001), 12)
    walks = noise(1, 1000, 12).cumsum(axis=2)
    quantiles = np.broadcast_to(steps[:, None] ** power * KNOTS, (*walks.shape, len(KNOTS)))
    past = PastForecasts(origins, walks, 0 * walks, quantiles)
    shares = Dependence.fit(past, pd.Index([0]), np.arange(1), [], (), True).sample_shares[0]
    unused = 1 - np.mean(steps / steps ** (2 * power))
    assert shares[[WALK, LEVEL]] == pytest.approx([1 - unused, unused], abs=0.12)


def test_a_series_held_at_a_ceiling_passes_nothing_to_the_others():
    noise = np.random.default_rng(0).normal(0, 5, (100, 2))
    table = pd.DataFrame(
        noise + np.array([50, 500]), pd.date_range("2024", periods=100), ["a", "b"]
    )
    with pytest.warns(skly.DataNotice, match="held at a floor or a ceiling"):
        totals = fitted(table, 10, bounds=(0, 400)).predict_total()
    assert_allclose(totals["forecast"], [10 * table["a"].mean(), 4000], rtol=0.005)


@QUIET
@pytest.mark.parametrize("last", [150.0, 5e3, 5e6])
def test_paths_and_totals_cover_both_readings_of_a_last_value(last):
    y = np.append(np.random.default_rng(0).normal(500, 10, 200), last)
    forecaster = fitted(y, 10, outliers=True)
    bands = forecaster.predict(level=80)
    paths = forecaster.simulate(2000)["value"].groupby(level=0)
    assert_allclose(paths.median(), bands["forecast"], rtol=0.01)
    total = forecaster.predict_total(level=95).iloc[0]
    ends = np.sort([10 * last, 5000])
    assert_allclose(total[["lo_95", "hi_95"]], ends, atol=350, rtol=0.01)


@QUIET
@pytest.mark.parametrize("last", [0.5, 50.0])
def test_the_total_of_a_constant_covers_both_readings_too(last):
    total = fitted(np.append(np.full(100, 5.0), last), 10, outliers=True).predict_total(level=95)
    assert_allclose(total[["lo_95", "hi_95"]].iloc[0], np.sort([50, 10 * last]), rtol=0.01)


@pytest.mark.parametrize("lasting", [0.0, 0.05, 0.15])
def test_errors_are_made_to_last_until_past_totals_are_covered(lasting):
    """The correlations are said to be none, and the errors have that share in common."""
    draws, origins = noise(40, 100, 15), Origins(14 * np.arange(1, 101), 14)
    errors = lasting**0.5 * draws[..., :1] + (1 - lasting) ** 0.5 * draws[..., 1:]
    past = PastForecasts(origins, errors, 0 * errors, np.broadcast_to(KNOTS, (40, 100, 14, 13)))
    white = Dependence.fit(past, pd.RangeIndex(40), np.arange(40), [], (), False)
    white = white._replace(sample_shares=np.eye(N_COMPONENTS)[[NOISE] * 40])
    found = calibrated(white, past, (np.full(40, -np.inf), np.full(40, np.inf))).lasting
    assert found == pytest.approx(lasting, abs=0.025)


def test_a_total_of_rare_sales_may_be_nothing():
    class Blurred(Mean):
        """One sale in twenty steps, with quantiles that are slight where they should be zero."""

        def predict_quantiles(self, panel, horizon, probabilities):
            row = np.interp(probabilities, [0.25, 0.5, 0.75, 0.9, 0.96], [0, 0.002, 0.01, 0.1, 1])
            return np.tile(row, (len(panel), horizon, 1))

    sales = pd.DataFrame(np.random.default_rng(0).binomial(1, 0.05, (200, 10)))
    assert (fitted(sales, 12, Blurred()).predict_total()["lo_80"] == 0).all()  # 0.95^12 is 0.54


def test_the_forecast_of_a_sum_counts_as_far_as_noise_cancels_in_it():
    many = np.ones((100, 1))
    means = Means.of(10 * many, many, None, many[:, 0], -np.inf * many, np.inf * many)
    level = Level((), np.zeros(100, np.int64), 1)
    for spread, closed in [(10.0, 0.9), (60.0, 0.4), (100.0, 0.0)]:
        moved = means.moved(level, Direct(np.array([[1100.0]]), np.array([[spread]])), Trust())
        assert moved.values.sum() == pytest.approx(1000 + 100 * closed)
    sure = Direct(np.array([[500.0]]), np.array([[10.0]]))
    moved = means.moved(level, sure, Trust(usual=(-1.0, 3.0)))  # a gap of 5 spreads counts as 1
    assert moved.values.sum() == pytest.approx(1000 - 100 * 0.9)
