"""Which values are set aside, and which are kept."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skly import DataNotice, Forecaster
from skly.data.panel import Panel
from skly.fitted.outliers import Screen, since_launch
from skly.models import Naive, Pretrained, SeasonalNaive

pytestmark = pytest.mark.filterwarnings("error")
MONTHS = pd.date_range("2018-01-01", periods=63, freq="MS")
DAYS = pd.date_range("2021-01-01", periods=800)


def noisy(truth, times, spread=2.0, seed=0):
    return pd.Series(truth + np.random.default_rng(seed).normal(0, spread, len(times)), times)


def set_aside(*histories, seasons=()):
    """The places, for each history."""
    lengths = np.array([len(history) for history in histories])
    panel = Panel.from_lengths(np.concatenate(histories) * 1.0, lengths, seasons)
    found = Screen().inspect(panel, whole=True)
    places = lengths[found.histories] - 1 - found.ages
    return [sorted(places[found.histories == one]) for one in range(len(histories))]


def notices_of(action):
    with warnings.catch_warnings(record=True, action="always") as caught:
        action()
    return [str(one.message) for one in caught if "set aside" in str(one.message)]


@pytest.mark.parametrize("factor", [0.0, 0.2, 10.0, -1.0, 1e6])
@pytest.mark.parametrize("place", [0, 40, 82, 83])
def test_a_slip_is_found_wherever_it_lies(place, factor):
    time = np.arange(84)
    values = (200 + 2 * time) * (1 + 0.3 * np.sin(time * np.pi / 6))
    values *= np.random.default_rng(0).lognormal(0, 0.03, 84)
    values[place] *= factor
    values[[10, 55]] = np.nan
    assert set_aside(values, seasons=(12,)) == [[place]]


def test_slips_that_share_a_phase_by_chance_or_follow_a_dip_are_found():
    values = np.random.default_rng(0).normal(100, 3, 60)
    values[[10, 14, 59]] *= 10
    values[57:59] *= 0.3
    values = np.r_[np.random.default_rng(1).normal(100, 3, 500), values]
    assert set_aside(values, seasons=(4,)) == [[510, 514, 557, 558, 559]]


def walk(size, start=100.0):
    return start + np.random.default_rng(0).normal(size=size).cumsum()


@pytest.mark.parametrize("start", [100.0, -100.0])
@pytest.mark.parametrize("factors", [(10, 10), (0, 0), (10, 0, 10)])
def test_several_bad_last_values_are_no_jump_of_a_price(factors, start):
    values = walk(200, start)
    values[-len(factors) :] *= factors
    assert set_aside(values) == [list(range(200 - len(factors), 200))]


def test_three_wild_values_that_disagree_are_no_level():
    values = walk(200)
    values[-3:] *= 20, 200, 20
    assert set_aside(values) == [[197, 198, 199]]


def test_five_slips_do_not_hide_each_other():
    values = np.random.default_rng(0).normal(100, 3, 72)
    values[[14, 25, 37, 67, 71]] *= 10, 0, 10, 10, 0.1
    assert set_aside(values) == [[14, 25, 37, 67, 71]]


def test_an_outage_is_found_among_dips_as_deep():
    values = np.random.default_rng(0).normal(100, 5, 600)
    values[np.random.default_rng(1).choice(500, 12)] = 10
    values[540:570] = 10
    assert set_aside(values) == [list(range(540, 570))]


def test_a_slow_recovery_belongs_to_its_shock():
    values = np.random.default_rng(0).normal(100, 1, 400)
    values[300:360] *= np.linspace(0.2, 0.9, 60)
    three_quarters_back = 348
    assert set(range(300, three_quarters_back)) <= set(set_aside(values)[0]) <= set(range(300, 360))


def test_one_spike_does_not_end_a_long_drop():
    values = np.random.default_rng(0).normal(35, 1, 400)
    values[360:] /= 100
    values[-1] = 8
    assert set_aside(values) == [[399]]


@pytest.mark.parametrize(("firsts", "is_kept"), [([50, 217], False), ([50, 131, 217], True)])
def test_bursts_that_keep_coming_are_kept(firsts, is_kept):
    values = np.random.default_rng(0).normal(100, 3, 600)
    places = [first + step for first in firsts for step in range(4)]
    values[places] *= 5
    assert set_aside(values) == [[] if is_kept else places]


def test_a_slip_long_ago_is_found_too():
    values = np.random.default_rng(0).normal(100, 3, 10_000)
    values[[77, 5000]] = 900
    assert set_aside(values) == [[77, 5000]]


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, size: rng.normal(100, 5, size),
        lambda rng, size: rng.normal(size=size).cumsum(axis=1),
        lambda rng, size: rng.poisson(0.05, size),
        lambda rng, size: rng.poisson(8, size),
        lambda rng, size: rng.poisson(rng.gamma(0.2, 100, size)),
        lambda rng, size: (
            rng.normal(40, 2, size) + (rng.random(size) < 0.05) * rng.gamma(3, 50, size)
        ),
    ],
    ids=["noise", "walk", "sparse", "counts", "lumpy", "spiky"],
)
def test_natural_variation_is_kept(draw):
    places = set_aside(*draw(np.random.default_rng(0), (200, 300)), seasons=(7,))
    assert sum(map(bool, places)) <= 6


def test_a_half_filled_month_is_named_and_both_readings_are_covered():
    y = noisy(100 + 2 * np.arange(60), MONTHS[:60])
    y.iloc[-1] *= 0.3
    with pytest.warns(DataNotice, match="2022-12.*outliers=False"):
        forecaster = Forecaster(3, model=Pretrained()).fit(y)
    result = forecaster.predict()
    assert_allclose(result["forecast"], [220, 222, 224], atol=4)
    assert (result["lo_80"] < 72).all()
    assert_array_equal(forecaster.history().iloc[:, -1], y)
    kept = Forecaster(3, model=Naive(), outliers=False).fit(y)
    assert_array_equal(kept.predict()["forecast"], y.iloc[-1])


def test_an_update_names_each_value_once_and_three_make_a_new_level():
    y = noisy(np.where(np.arange(203) < 200, 100, 300), DAYS[:203])
    forecaster = Forecaster(7, model=SeasonalNaive()).fit(y[:200])
    for day, level in (200, 100), (201, 100), (202, 300):
        said = notices_of(lambda day=day: forecaster.update(y[day : day + 1]))
        assert [text[:8] for text in said] == ["1 value "] * (level == 100)
        assert all(f"{DAYS[day]:%Y-%m-%d}" in text for text in said)
        assert_allclose(forecaster.predict()["forecast"], level, rtol=0.07)


def test_each_fold_is_judged_by_its_own_past():
    y = noisy(np.where(np.arange(206) < 200, 100, 300), DAYS[:206])
    forecaster = Forecaster(1, model=Naive())
    with pytest.warns(DataNotice, match="2 values are set aside"):
        folds = forecaster.backtest(y, n_origins=5, refit=False)
    assert_array_equal(folds["forecast"], y.iloc[[199, 199, 202, 203, 204]])


def test_a_series_gets_one_verdict_in_any_company():
    table = pd.DataFrame({name: noisy(100, DAYS[:90], seed=name) for name in range(3)})
    table.iloc[-1, 1] = 900
    with pytest.warns(DataNotice, match='2021-03-31 in "1"'):
        forecaster = Forecaster(3, model=Pretrained()).fit(table)
    together = forecaster.predict().iloc[:, -5:].to_numpy().reshape(3, 3, 5)
    for name in range(3):
        assert_array_equal(forecaster.predict(ids=[name]).iloc[:, -5:], together[name])


def test_a_slip_is_dated_rightly_among_closed_days():
    days = pd.bdate_range("2023-01-02", periods=200).delete([30, 150, 180])
    y = pd.Series(100 + np.random.default_rng(0).normal(size=197).cumsum(), days)
    y.iloc[140] *= 10
    with pytest.warns(DataNotice, match=f"set aside.*{days[140]:%Y-%m-%d}"):
        Forecaster(3, model=Naive()).fit(y)


def test_a_price_keeps_its_jump():
    y = pd.Series(100 + np.random.default_rng(0).normal(size=300).cumsum(), DAYS[:300])
    y.iloc[-1] += 15
    result = Forecaster(5, model=Pretrained()).fit(y).predict()
    assert_allclose(result["forecast"], y.iloc[-1], atol=2)
    assert (result["lo_80"] < y.iloc[-2]).all()


@pytest.mark.parametrize(("earlier", "length"), [(0, 14), (20, 314)], ids=["launch", "reopening"])
def test_a_launch_starts_the_history_afresh(earlier, length):
    rates = np.r_[np.full(30, earlier), np.full(270, 0.05), np.full(14, 20)]
    values = np.random.default_rng(0).poisson(rates) * 1.0
    values[299] = 0
    assert since_launch(Panel.from_lengths(values, np.array([314]))).lengths == [length]


@pytest.mark.parametrize("steps", [3, 14])
def test_a_model_learns_from_the_launch_on(steps):
    class Recorder(Naive):
        def fit(self, panel, horizon):
            self.lengths_ = panel.lengths.tolist()
            return super().fit(panel, horizon)

    values = np.r_[np.zeros(300), np.random.default_rng(0).poisson(20, steps)]
    assert Forecaster(7, model=Recorder()).fit(values).model_.lengths_ == [steps]


def test_a_lockdown_does_not_return():
    is_closed = (MONTHS >= "2022-04") & (MONTHS < "2022-08")
    y = noisy(np.where(is_closed, 200, 1000), MONTHS, 20)
    with pytest.warns(DataNotice, match="4 values"):
        forecaster = Forecaster(12, model=SeasonalNaive()).fit(y)
    assert_allclose(forecaster.predict()["forecast"], 1000, atol=80)


@pytest.mark.parametrize(
    ("peaks", "options", "is_kept"),
    [
        (["2021-06-10"], {}, False),
        (["2021-06-10", "2022-06-16"], {}, True),
        (["2021-06-10"], {"flag": ["2021-06-10"]}, True),
        (["2021-06-10"], {"flag": DAYS[::5]}, False),
        (["2021-04-02"], {}, False),
        (["2021-04-02"], {"holidays": "DE"}, True),
    ],
    ids=["once", "yearly", "flagged", "a common flag", "no calendar", "a holiday"],
)
def test_a_peak_with_a_reason_is_kept(peaks, options, is_kept):
    y = noisy(100 + 200 * DAYS.isin(pd.to_datetime(peaks)), DAYS)[:790]
    X = pd.DataFrame({"flag": DAYS.isin(pd.to_datetime(options.get("flag", [])))}, DAYS)
    forecaster = Forecaster(3, model=Naive(), holidays=options.get("holidays"))
    said = notices_of(lambda: forecaster.fit(y, X if "flag" in options else None))
    assert bool(said) != is_kept


@pytest.mark.parametrize(
    ("day", "n_series", "is_kept"),
    [("2021-07-12", 1, False), ("2021-07-12", 6, True), ("2021-12-20", 1, True)],
)
def test_an_event_seen_once_needs_the_panel_or_the_calendar(day, n_series, is_kept):
    table = pd.DataFrame({name: noisy(100, DAYS[:420], seed=name) for name in range(6)})
    table.loc[day, : n_series - 1] += 200
    assert bool(notices_of(lambda: Forecaster(3, model=Naive()).fit(table))) != is_kept


def test_the_option_is_checked():
    with pytest.raises(ValueError, match="outliers="):
        Forecaster(outliers="no").fit([1.0, 2, 3])


def test_a_few_neighbours_among_gaps_set_no_drift():
    y = np.full(57, np.nan)
    y[[0, 3, 6, 9, 10, 21, 25, 29, 30, 35, 53, 56]] = [-20, 4, 7, 7, 12, 3, 17, -2, 6, 5, 5, 3]
    assert not len(Screen().inspect(Panel.from_lengths(y / 10, np.array([57]))).ages)


def test_a_rise_and_a_fall_on_one_day_are_no_common_season():
    table = pd.DataFrame({name: noisy(100, DAYS[:420], seed=name) for name in range(6)})
    table.loc["2021-07-12", [0, 1]] += [200, -90]
    assert "2 values" in str(notices_of(lambda: Forecaster(3, model=Naive()).fit(table)))


def test_brief_dips_do_not_hide_a_long_rush():
    y = 100 * np.random.default_rng(0).lognormal(0, 0.03, 640)
    for first in range(30, 640, 75):
        y[first : first + 6] *= 0.4
    y[270:315] *= 2
    aside = 639 - Screen().inspect(Panel.from_lengths(y, np.array([640]))).ages
    assert set(range(270, 315)) <= set(aside)


@pytest.mark.filterwarnings("ignore")
def test_a_launch_of_three_days_has_a_sane_mean_and_band():
    def fitted(*values):
        return Forecaster(14, random_state=0).fit(pd.Series([0.0] * 200 + [*values], DAYS[:203]))

    assert fitted(50, 58, 47).predict_total()["forecast"].item() == pytest.approx(14 * 52, rel=0.4)
    assert fitted(1, 1, 1).predict(level=95)["hi_95"].min() > 1.5
