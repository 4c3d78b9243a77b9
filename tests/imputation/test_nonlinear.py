import numpy as np
import pandas as pd
import pytest
from scipy.linalg import toeplitz

from skly import Forecaster
from skly.imputation.bridging import bridge
from skly.imputation.dynamics import Dynamics
from skly.imputation.nonlinear import follow_dynamics

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
MISSING = np.isin(np.arange(1500) % 200, [100, 101, 102])


@pytest.fixture(scope="module")
def chaos():
    """The logistic map, in which no linear model finds anything."""
    values = [0.3]
    for _ in range(len(MISSING) - 1):
        values.append(3.9 * values[-1] * (1 - values[-1]))
    return np.array(values)


def with_mean(values):
    return np.where(np.isnan(values), np.nanmean(values), values)


def first_fill(truth):
    return with_mean(np.where(MISSING, np.nan, truth))


class Fading(Dynamics):
    def predict(self, windows):
        return 0.9 * windows[..., -1]


def test_a_bridge_under_linear_dynamics_is_the_conditional_normal_mean():
    shocks = np.random.default_rng(0).normal(size=(2000, 6))
    shocks, dynamics = np.vstack([shocks, -shocks]), Fading((), 1, 1.0, np.inf)
    before, after = np.array([7.0, 4.0]), np.array([-3.0, 1.0, 5.0])
    covariance = toeplitz(0.9 ** np.arange(8))
    ends = np.linalg.solve(covariance[::7, ::7], [before[-1], after[0]])
    both_sides = bridge(dynamics, 0.5, before, after, shocks)
    np.testing.assert_allclose(both_sides, covariance[1:7, ::7] @ ends, atol=0.15)
    one_side = bridge(dynamics, 0.5, before, after[:0], shocks)
    np.testing.assert_allclose(one_side, 4 * 0.9 ** np.arange(1, 7))


@pytest.mark.parametrize(("factor", "shift"), [(1, 0), (1e200, 0), (-1, 1e6)])
def test_chaos_is_followed_through_the_gaps_in_any_unit(chaos, factor, shift):
    values = np.where(MISSING, np.nan, chaos) * factor + shift
    filled = Forecaster(1, random_state=0).fill_gaps(values)
    np.testing.assert_array_equal(filled[~MISSING], values[~MISSING])
    assert np.abs((filled - shift) / factor - chaos)[MISSING].mean() < 0.1 * chaos.std()


def test_a_gap_beside_an_outlier_keeps_its_first_fill(chaos):
    filled = first_fill(chaos)
    filled[303] = 1e4
    blended = follow_dynamics(filled, MISSING, lambda row: np.nan_to_num(row, nan=0.6), 0)
    np.testing.assert_array_equal(blended[300:303], filled[300:303])
    np.testing.assert_allclose(blended[500:503], chaos[500:503], atol=0.1)


def test_a_fill_that_wins_the_trials_stays(chaos):
    filled = first_fill(chaos)
    np.testing.assert_array_equal(follow_dynamics(filled, MISSING, lambda _: chaos, 0), filled)


def test_a_linear_series_keeps_its_fill_however_poor():
    filled = first_fill(np.random.default_rng(0).normal(size=len(MISSING)).cumsum())
    np.testing.assert_array_equal(follow_dynamics(filled, MISSING, with_mean, 0), filled)


def test_each_series_of_a_panel_is_followed_alike_on_two_threads(chaos):
    table = pd.DataFrame({"a": chaos, "b": 5 - chaos}, pd.date_range("2020", periods=len(chaos)))
    gappy = table.mask(np.column_stack([MISSING, np.roll(MISSING, 50)]))
    one, two = (Forecaster(1, n_jobs=n, random_state=0).fill_gaps(gappy) for n in (1, 2))
    pd.testing.assert_frame_equal(one, two)
    assert ((one - table)[gappy.isna()].abs().mean() < 0.1 * chaos.std()).all()


def test_blocks_cut_from_the_known_values_of_cats_beat_a_linear_fill(data_folder):
    table = pd.read_csv(data_folder / "cats.csv")
    known = table["y"].where(table["held_out"] == 0)[:4980]
    gappy = known.mask(known.index % 200 // 20 == 5)
    filled = Forecaster(20, random_state=0).fill_gaps(gappy)
    ours, line = (((fill - known) ** 2).sum() for fill in (filled, gappy.interpolate()))
    assert ours < 0.7 * line
