"""Each rule on what it optimises, against the best that the known distribution allows."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from skly import BackpropMLPRegressor, DBNSGARegressor, LyapunovMLPRegressor, metrics

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")

RNG = np.random.default_rng(0)
X = RNG.uniform(-1, 1, (5000, 3))
SIGNAL = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2]
TRAIN, TEST = slice(2000), slice(2000, None)
SMALL = RNG.normal(0, 0.07, len(X))
NOISES = {
    "skewed": 0.5 * RNG.lognormal(size=len(X)),
    "two modes": SMALL + 1.5 * (RNG.random(len(X)) < 0.4),
    "a peak far from the mass": np.where(
        RNG.random(len(X)) < 0.35, SMALL, RNG.normal(2, 0.6, len(X))
    ),
    "gross outliers": SMALL + 1000 * RNG.random(len(X)) * (RNG.random(len(X)) < 0.15),
}
TWO_MODES = SIGNAL + NOISES["two modes"]


def hit(truth, guess):
    return np.abs(truth - guess) <= 0.15


def auction(rival, bid):
    return (bid >= rival) * (2 - bid)


def all_or_nothing(demand, stock):
    return (stock >= demand) - np.maximum(stock - demand, 0)


def forecasts(model, y):
    return model.set_params(random_state=0).fit(X[TRAIN], y[TRAIN]).predict(X[TEST])


def share_of_best(reward, y, guesses):
    best = max(reward(y, SIGNAL + shift)[TEST].mean() for shift in np.linspace(-1, 3, 201))
    return reward(y[TEST], guesses).mean() / best


@pytest.mark.parametrize("noise", NOISES)
def test_a_tolerance_is_hit_nearly_as_often_as_is_possible(noise):
    y = SIGNAL + NOISES[noise]
    assert share_of_best(hit, y, forecasts(DBNSGARegressor(tolerance=0.15), y)) > 0.88


@pytest.mark.parametrize(
    ("reward", "unit", "money"), [(auction, 1e6, 1e-9), (all_or_nothing, 1e-6, 1e9)]
)
def test_a_reward_is_earned_in_any_unit(reward, unit, money):
    model = DBNSGARegressor(
        reward=lambda truth, guess: money * (5 + reward(truth / unit, guess / unit))
    )
    assert share_of_best(reward, TWO_MODES, forecasts(model, unit * TWO_MODES) / unit) > 0.9


def test_the_best_guess_may_lie_far_from_the_truth():
    value = 100 + 10 * SIGNAL
    model = DBNSGARegressor(reward=lambda value, bid: (value - bid) * bid)
    assert np.abs(forecasts(model, value) - value[TEST] / 2).mean() < 0.5


@pytest.mark.parametrize("per_row", [False, True])
def test_several_outputs_are_rewarded_apart_or_together(per_row):
    def reward(truth, guess):
        hits = np.abs(truth - guess) <= [0.15, 15]
        return hits.all(axis=1) if per_row else hits

    Y = np.c_[TWO_MODES, 100 * (X[:, 0] ** 2 - NOISES["two modes"])]
    assert reward(Y[TEST], forecasts(DBNSGARegressor(reward=reward), Y)).mean() > 0.9 * 0.58


def test_the_reward_gets_the_exact_truths_and_reports_in_its_own_unit():
    seen = []

    def reward(truth, guess):
        seen.append(truth.copy())
        truth[:] = 0  # must do no harm
        return 7 + hit(seen[-1], guess)

    y = TWO_MODES[:200].copy()
    model = DBNSGARegressor(reward=reward, max_iter=3).fit(X[:200].astype(np.float32), y)
    assert set(np.concatenate(seen)) == set(y) == set(TWO_MODES[:200])
    assert all(7 < mean < 8 for mean in model.reward_curve_)
    assert_allclose(model.loss_curve_, np.negative(model.reward_curve_))


@pytest.mark.parametrize("side", [-1, 1])
def test_a_tolerance_goes_to_the_rows_that_weigh_more(side):
    y = np.tile([-1.0, 1.0], 100)
    model = DBNSGARegressor(tolerance=0.2, max_iter=20, random_state=0)
    assert model.fit(X[:200], y, 1 + 2 * (y == side)).predict(X[:9]) == pytest.approx(side, abs=0.2)


def test_partial_fits_climb_a_tolerance_and_survive_pickling():
    model = DBNSGARegressor(tolerance=0.15, random_state=0)
    for _ in range(2):
        model = pickle.loads(pickle.dumps(model))
        for _ in range(50):
            model.partial_fit(X[TRAIN], TWO_MODES[TRAIN])
    assert share_of_best(hit, TWO_MODES, model.predict(X[TEST])) > 0.88


def test_a_tolerance_recovers_from_a_rate_that_diverges():
    with pytest.warns(ConvergenceWarning, match="learning_rate_init=100") as caught:
        guesses = forecasts(DBNSGARegressor(tolerance=0.15, learning_rate_init=100.0), TWO_MODES)
    assert share_of_best(hit, TWO_MODES, guesses) > 0.88
    assert caught[0].filename == __file__


def test_a_reward_without_a_slope_is_reported():
    with pytest.warns(ConvergenceWarning, match="unit of y"):
        DBNSGARegressor(tolerance=1e6, max_iter=2).fit(X[:50], TWO_MODES[:50])


def raises(truth, guess):
    return 1 if guess > truth else 0


def gives_nan(truth, guess):
    return np.where(guess > truth + 1, np.nan, 0)


def gives_a_mean(truth, guess):
    return hit(truth, guess).mean()


def gives_a_column(truth, guess):
    return hit(truth, guess)[:, None]


def gives_words(truth, guess):
    return np.where(hit(truth, guess), "good", "bad")


@pytest.mark.parametrize("reward", [raises, gives_nan, gives_a_mean, gives_a_column, gives_words])
def test_a_faulty_reward_is_named_and_changes_nothing(reward):
    model = DBNSGARegressor(reward=hit, max_iter=2).fit(X[:99], TWO_MODES[:99])
    before = model.predict(X[:9])
    for train in (model.set_params(reward=reward).fit, model.partial_fit):
        with pytest.raises(ValueError, match=f"reward function {reward.__name__}"):
            train(X[:99], TWO_MODES[:99])
    assert_array_equal(model.predict(X[:9]), before)


@pytest.mark.parametrize(
    "options",
    [
        {"tolerance": 0},
        {"reward": "profit"},
        {"tolerance": 1, "reward": hit},
        {"reward": hit, "n_guesses": 1},
    ],
)
def test_settings_that_cannot_work_are_named(options):
    with pytest.raises(ValueError, match=".*".join(options)):
        DBNSGARegressor(**options).fit(X[:9], SIGNAL[:9])


def test_the_papers_reward_leaves_a_base_of_lower_squared_error_for_more_hits():
    y = X[:, 0] + SMALL + 3 * (np.arange(len(X)) % 4 == 0)
    model = DBNSGARegressor(beta=0.1)
    guesses, base = forecasts(model, y), model.base_.predict(X[TEST])
    assert metrics.e1(y[TEST], guesses) > 1.2 * metrics.e1(y[TEST], base)
    assert hit(y[TEST], guesses).mean() > 0.6 > 10 * hit(y[TEST], base).mean()


def test_the_sigma_unit_narrows_the_search_where_the_floor_would_not():
    model = DBNSGARegressor(linear_base=False, random_state=0)
    outputs = []
    for _ in range(2):
        model.set_params(max_iter=30 if outputs else 1, batch_size=2000).fit(
            X[TRAIN], SIGNAL[TRAIN]
        )
        outputs.append(model.network_.predict(model.units_.to_inputs(X, np.float64)))
    first, last = (np.abs(each[:, 1]).mean() for each in outputs)
    assert last < first / 2


@pytest.mark.parametrize(("jump", "share"), [(1, 0.1), (-2, 0.02)])
def test_a_shared_radius_lowers_the_largest_error_under_adam(jump, share):
    rng = np.random.default_rng(1)
    y = SIGNAL + jump * (rng.random(len(X)) < share) + rng.uniform(-0.05, 0.05, len(X))
    ours, theirs = (
        metrics.largest_error(y[TEST], forecasts(model, y), over="all")
        for model in (LyapunovMLPRegressor(radius="shared"), BackpropMLPRegressor())
    )
    assert ours < 0.7 * theirs


@pytest.mark.parametrize(
    "model", [LyapunovMLPRegressor(radius="shared"), DBNSGARegressor(tolerance=0.2)]
)
def test_the_stages_share_the_epochs_and_end_at_the_margin(model):
    model.set_params(max_iter=23, n_iter_no_change=np.inf, random_state=0)
    assert model.fit(X[:200], SIGNAL[:200]).n_iter_ == len(model.validation_loss_curve_) == 23
    assert model.set_params(error_margin=50).fit(X[:200], SIGNAL[:200]).n_iter_ == 1


def test_a_windows_largest_error_is_taken_in_the_targets_unit():
    rng = np.random.default_rng(0)
    Y = rng.normal(size=(200, 2)) * [1, 100]
    model = LyapunovMLPRegressor(nu=1e-6, learning_rate_init=1e-30).partial_fit(X[:200], Y)
    radius = model.radius_curve_[0] * model.units_.targets.unit[0]
    assert radius == pytest.approx(metrics.largest_error(Y, model.predict(X[:200])), rel=1e-3)


def test_a_narrow_tolerance_that_is_always_met_is_no_cause_to_warn():
    X = np.random.default_rng(0).normal(size=(60, 2))
    model = DBNSGARegressor(tolerance=0.5, random_state=0).fit(X, 10 * X[:, 0])
    assert np.abs(model.predict(X) - 10 * X[:, 0]).max() < 0.5
