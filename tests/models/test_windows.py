import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skly.models.lags.windows import Source, View, Windows

VIEWS = [
    View(8, 4),
    View(8, 4, logs=True),
    View(8, 4, logs=True, difference=4),
    View(8, 4, difference=4),
]


def cut(view, panel, origin, steps=3):
    windows = Windows.blank(np.empty((1, 0)), view.lookback, steps)
    Source.of(view, panel).cut(panel, np.array([origin]), windows)
    return windows


def test_a_window_is_centred_on_its_last_season_and_scaled(panel_of):
    values = np.random.default_rng(0).normal(size=12)
    windows = cut(View(8, 4), panel_of([values, [1e9]]), origin=10)
    centred = values - values[6:10].mean()
    scaled = centred / np.abs(centred[2:10]).mean()
    assert_allclose(windows.inputs[0], scaled[2:10], atol=1e-4)
    assert_allclose(windows.targets[0], [*scaled[10:], np.nan], atol=1e-4)


def test_a_short_history_is_padded(panel_of):
    windows = cut(View(5), panel_of([[1, 3, 9]]), origin=2, steps=1)
    assert_array_equal(windows.inputs[0], [0, 0, 0, -2, 0])


@pytest.mark.parametrize("view", VIEWS)
def test_targets_lead_back_to_the_values(panel_of, view):
    values = np.random.default_rng(1).uniform(5, 6, 40) * np.tile([1, 2, 3, 1], 10)
    windows = cut(view, panel_of([values]), origin=30)
    restored = windows.bases[0] + windows.scales[0] * windows.targets[0]
    assert_allclose(np.exp(restored) if view.logs else restored, values[30:33], rtol=1e-4)


@pytest.mark.parametrize("view", VIEWS)
def test_missing_lags_are_filled_from_the_past_alone(panel_of, view):
    values = np.random.default_rng(2).uniform(5, 6, 40)
    values[27:30] = np.nan
    before, after = (
        cut(view, panel_of([np.r_[values[:30], values[30:] * factor]]), 30) for factor in (1, 9)
    )
    assert_array_equal(before.inputs, after.inputs)
    assert_array_equal(before.bases, after.bases)


def test_filling_keeps_the_season(panel_of):
    values = np.tile([1.0, 5, 2, 9], 10)
    holed = np.where(np.isin(np.arange(40), [24, 28, 29]), np.nan, values)
    whole, filled = (cut(View(8, 4), panel_of([one]), 31).inputs for one in (values, holed))
    assert_allclose(filled, whole, atol=1e-4)
