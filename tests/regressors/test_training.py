"""When training stops, how it goes on, and what it does with trouble."""

import _thread
import signal
import threading
import time

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from skly import BackpropMLPRegressor, DBNBackpropRegressor, DBNSGARegressor, LyapunovMLPRegressor
from skly._engine.steps import RateSchedule

ENDLESS = {"early_stopping": False, "tol": 0, "n_iter_no_change": 10**9, "random_state": 0}


def test_without_a_reason_to_stop_every_epoch_runs(network, curved, capsys):
    model = network(max_iter=37, verbose=True, **ENDLESS).fit(*curved)
    assert model.n_iter_ == len(model.loss_curve_) == capsys.readouterr().out.count("loss") == 37


def test_only_the_last_rows_are_held_out(network, curved):
    X, y = curved
    mixed = np.r_[X[:320], X[:319:-1]]
    model = network(max_iter=5, linear_base=False, random_state=0)
    first, second = (model.fit(rows, y).curves_ for rows in (X, mixed))
    assert_allclose(first.energy, second.energy)
    assert second.validation_energy[-1] > first.validation_energy[-1]


def test_rows_are_shuffled_unless_told_otherwise(curved):
    model = BackpropMLPRegressor(max_iter=2, random_state=0)
    assert (
        model.fit(*curved).loss_curve_ != model.set_params(shuffle=False).fit(*curved).loss_curve_
    )


def test_beyond_the_training_range_only_the_base_goes_on(curved):
    model = BackpropMLPRegressor(max_iter=30, random_state=0).fit(*curved)
    far = np.array([[5.0] * 3, [500.0] * 3])
    near_part, far_part = model.predict(far) - model.base_.predict(far)
    assert abs(near_part) > 0.1
    assert far_part == pytest.approx(near_part)


def test_early_stopping_restores_the_best_epoch(curved):
    X, y = curved[0][:80], curved[1][:80] + np.random.default_rng(1).normal(size=80)
    model = BackpropMLPRegressor(linear_base=False, n_iter_no_change=8, random_state=0).fit(X, y)
    best, forecasts = np.argmin(model.validation_loss_curve_) + 1, model.predict(X)
    assert model.n_iter_ == best + 9
    assert_array_equal(model.set_params(max_iter=best).fit(X, y).predict(X), forecasts)


def test_a_network_that_learns_only_noise_leaves_the_base_alone(network):
    X = np.random.default_rng(0).normal(size=(300, 6))
    model = network(random_state=0).fit(X[:, 1:], X[:, 0])
    assert_allclose(model.predict(X[:, 1:]), model.base_.predict(X[:, 1:]), atol=0.05)


def test_warm_starts_and_partial_fits_continue_one_run(network, curved):
    options = {"shuffle": False, **ENDLESS}
    whole = network(max_iter=4, **options).fit(*curved)
    parts = network(max_iter=1, warm_start=True, **options).partial_fit(*curved).fit(*curved)
    parts.partial_fit(*curved).fit(*curved)
    assert parts.loss_curve_ == whole.loss_curve_
    assert_array_equal(parts.predict(curved[0]), whole.predict(curved[0]))


def test_the_first_call_fixes_the_scaling_and_the_base(curved):
    X, y = curved
    model = BackpropMLPRegressor(random_state=0).partial_fit(X, y)
    before = model.base_.coef.copy()
    model.partial_fit(3 * X + 1, -y)
    assert_array_equal(model.base_.coef, before)
    assert_allclose(model.units_.inputs.offset, X.mean(axis=0))


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_training_stops_at_the_error_margin(solver, curved):
    X, y = curved
    model = BackpropMLPRegressor(scaling="minmax", linear_base=False, solver=solver, **ENDLESS)

    def largest_error(**options):
        return np.abs(model.set_params(**options).fit(X, y).predict(X) - y).max() / np.ptp(y)

    assert largest_error(error_margin=0.25) <= 0.25 < largest_error(max_iter=model.n_iter_ - 1)


def test_the_step_doubles_after_three_falls_and_halves_after_a_rise():
    schedule, factors = RateSchedule(), []
    for energy in [9, 8, 7, 6, 7, 5, 4, 3]:
        schedule.after_epoch("doubling", energy, 1)
        factors.append(schedule.factor)
    assert factors == [1, 1, 2, 2, 1, 1, 1, 2]


@pytest.mark.filterwarnings("error")
def test_doubling_escapes_a_step_that_is_far_too_small(curved):
    model = LyapunovMLPRegressor(solver="sgd", learning_rate_init=1e-6, max_iter=120, **ENDLESS)
    constant, doubling = (
        model.set_params(learning_rate=name).fit(*curved).loss_curve_[-1]
        for name in ("constant", "doubling")
    )
    assert doubling < constant / 5


def test_invscaling_and_adaptive_lower_the_rate(curved):
    model = BackpropMLPRegressor(learning_rate="invscaling", max_iter=3, **ENDLESS).fit(*curved)
    assert model.state_.schedule.factor == pytest.approx(1201**-0.5)
    model = BackpropMLPRegressor(learning_rate="adaptive", tol=0.9, n_iter_no_change=1).fit(*curved)
    assert model.state_.schedule.factor == pytest.approx(5.0**-5)


@pytest.mark.parametrize("early_stopping", [True, False])
@pytest.mark.parametrize("solver", ["adam", "sgd"])
def test_a_run_that_diverges_recovers(network, solver, early_stopping, curved):
    X, y = curved[0], curved[1] + 3 * curved[0][:, 0]
    model = network(solver=solver, learning_rate_init=1e4, linear_base=False, random_state=0)
    with pytest.warns(ConvergenceWarning, match="learning_rate_init=10000"):
        model.set_params(max_iter=50, early_stopping=early_stopping).fit(X, y)
    assert model.score(X, y) > 0.5


@pytest.mark.parametrize("solver", ["adam", "sgd"])
def test_no_rate_leaves_a_network_with_every_unit_dead(solver, curved):
    X, y = curved[0], curved[1] + curved[0][:, 0]
    model = LyapunovMLPRegressor((8,), solver=solver, linear_base=False, **ENDLESS)
    model.set_params(max_iter=30)
    with pytest.warns(ConvergenceWarning, match=r"again at a learning rate of 0\.01"):
        spreads = [
            model.set_params(learning_rate_init=rate).fit(X, y).predict(X).std()
            for rate in np.geomspace(0.3, 5, 12)
        ]
    assert min(spreads) > 0.01


@pytest.mark.filterwarnings("error")
def test_a_network_with_good_reason_to_be_silent_has_not_diverged(curved):
    X, y = curved
    model = BackpropMLPRegressor(learning_rate_init=0.02, linear_base=False, random_state=0)
    assert np.ptp(model.fit(0 * X, y).predict(0 * X)) == 0
    assert np.ptp(model.set_params(alpha=1e3, early_stopping=False).fit(X, y).predict(X)) < 0.01


def test_a_fit_that_cannot_recover_names_the_rate_and_changes_nothing(curved):
    X, y = curved
    model = BackpropMLPRegressor(max_iter=3, solver="sgd", random_state=0).fit(X, y)
    forecasts = model.predict(X)
    with pytest.raises(ValueError, match=r"learning_rate_init=0\.003"):
        model.set_params(scaling=None).fit(1e30 * X[:, :2], y)
    assert_array_equal(model.predict(X), forecasts)


@pytest.mark.parametrize(
    "model",
    [BackpropMLPRegressor(max_iter=10**9, **ENDLESS), DBNBackpropRegressor(rbm_max_iter=10**9)],
)
def test_ctrl_c_stops_a_fit(model, curved):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    DBNBackpropRegressor(max_iter=1).fit(*curved)  # the signal must not land in the compiler
    start = time.process_time()
    threading.Timer(0.1, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(*curved)
    assert time.process_time() - start < 1
    assert not hasattr(model, "coefs_")


@pytest.mark.parametrize(
    "model",
    [
        BackpropMLPRegressor(hidden_layer_sizes=(4, 0)),
        BackpropMLPRegressor(batch_size=0),
        BackpropMLPRegressor(learning_rate_init=np.nan),
        BackpropMLPRegressor(quantile=1),
        BackpropMLPRegressor(output_activation="relu"),
        BackpropMLPRegressor(random_state="seed"),
        LyapunovMLPRegressor(radius="both"),
        DBNSGARegressor(solver="lbfgs"),
        DBNSGARegressor(rbm_learning_rate=()),
    ],
    ids=repr,
)
def test_a_bad_parameter_is_named(model, curved):
    name = repr(model).partition("(")[2].partition("=")[0]
    with pytest.raises(ValueError, match=name):
        model.fit(*curved)


def test_a_warm_start_refuses_other_layers(curved):
    model = BackpropMLPRegressor(max_iter=1, warm_start=True).fit(*curved)
    with pytest.raises(ValueError, match="warm_start=False"):
        model.set_params(hidden_layer_sizes=3).fit(*curved)
