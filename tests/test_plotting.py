import io
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest

import skly
from skly.models import Naive
from skly.plotting import plot_backtest, plot_forecast, plot_learning, plot_training

VALUES = np.tile([3.0, 5.0, 4.0, 9.0], 10) + np.random.default_rng(0).normal(0, 0.2, 40)
DAYS = pd.date_range("2024-01-01", periods=40)


@pytest.fixture(autouse=True)
def _drawn_and_closed():
    yield
    for number in plt.get_fignums():
        plt.figure(number).savefig(io.BytesIO(), dpi=20)
    plt.close("all")


def lines_of(ax, label):
    return [line for line in ax.lines if line.get_label() == label]


@pytest.mark.parametrize(
    "times",
    [None, DAYS, DAYS.tz_localize("Asia/Tokyo"), pd.period_range("2020Q1", periods=40, freq="Q")],
)
def test_a_forecast_follows_its_history_inside_its_bands(times):
    history = VALUES if times is None else pd.Series(VALUES, times)
    forecast = skly.Forecaster(4, random_state=0).fit(history).predict()
    given = plt.subplots()[1]
    assert plot_forecast(forecast, history, n_past=12, ax=given) is given
    (past,), (future,) = lines_of(given, "history"), lines_of(given, "forecast")
    assert list(past.get_ydata()) == list(VALUES[-12:])
    assert list(future.get_ydata()) == forecast["forecast"].tolist()
    assert past.get_xydata()[-1, 0] < future.get_xydata()[0, 0]
    for band, level in zip(given.collections, (80, 95), strict=True):
        edges = set(forecast[[f"lo_{level}", f"hi_{level}"]].to_numpy().ravel())
        assert set(band.get_paths()[0].vertices[:, 1]) == edges


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
def test_a_panel_gets_a_chart_for_each_series_titled_as_typed(library):
    ids = [r"$\frac$", "007", "[/bold]"]
    columns = {"shop": np.repeat(ids, 40), "day": np.tile(DAYS.to_numpy("M8[us]"), 3)}
    table = library(columns | {"sales": np.concatenate([VALUES, VALUES * 10, VALUES * 100])})
    forecaster = skly.Forecaster(1, id_col="shop", time_col="day", target_col="sales")
    axes = plot_forecast(forecaster.fit(table).predict(), table, target_col="sales")
    assert [ax.get_title("left") for ax in axes] == ids
    ends = [lines_of(ax, "history")[0].get_ydata()[-1] for ax in axes]
    assert ends == pytest.approx(VALUES[-1] * np.array([1, 10, 100]))


def test_long_titles_stay_off_their_neighbours():
    names = [f"Product {n}, with a name that goes on and on, and then on again" for n in range(6)]
    axes = plot_forecast(pd.DataFrame({"id": names, "step": 1, "forecast": 1.0}))
    assert [ax.get_title("left").replace("\n", " ") for ax in axes] == names
    axes[0].figure.draw_without_rendering()
    assert axes[0].get_tightbbox().x1 < axes[1].get_window_extent().x0


def test_a_large_panel_is_cut_with_a_notice():
    forecast = pd.DataFrame({"id": range(14), "step": 1, "forecast": 1.0})
    with pytest.warns(skly.DataNotice, match="2 series are not drawn"):
        assert len(plot_forecast(forecast)) == 12
    with pytest.raises(ValueError, match="2 are needed"):
        plot_forecast(forecast[:2], ax=plt.subplots()[1])


def test_a_backtest_shows_each_fold():
    history = pd.Series(VALUES, DAYS)
    folds = skly.Forecaster(4, random_state=0).backtest(history, n_origins=3, step=2)
    ax = plot_backtest(folds)
    assert list(lines_of(ax, "actual")[0].get_ydata()) == list(VALUES[-8:])
    drawn = [line.get_ydata() for line in lines_of(ax, "forecast")]
    np.testing.assert_array_equal(drawn, folds["forecast"].to_numpy().reshape(3, 4))


@pytest.mark.parametrize(
    ("network", "curves"),
    [
        (skly.BackpropMLPRegressor, ["loss_curve_"]),
        (skly.LyapunovMLPRegressor, ["loss_curve_", "radius_curve_"]),
        (skly.DBNSGARegressor, ["loss_curve_", "reward_curve_"]),
    ],
)
def test_training_curves(network, curves):
    fitted = network(random_state=0).fit(*skly.LagWindow(4).make_pairs(VALUES))
    for ax, name in zip(plot_training(fitted), curves, strict=True):
        assert list(ax.lines[0].get_ydata()) == list(getattr(fitted, name))
    with pytest.raises(ValueError, match="fitted"):
        plot_training(network())


def test_the_error_square_has_a_ray_for_each_output():
    class Zeros:
        def predict(self, X):
            return np.zeros((1, 3))

    X = pd.DataFrame({"lag_2": [7.0], "lag_1": [8.0], "price_lag_1": [99.0]})
    chart, square = plot_learning(Zeros(), X, np.array([[1.0, -4.0, 2.0]]))
    assert list(chart.lines[0].get_ydata()) == [7, 8, 1, -4, 2]
    *rays, outline = (line.get_xydata() for line in square.lines)
    assert [ray.tolist() for ray in rays] == [[[0, 0], end] for end in ([3, 1], [0, 4], [2, 2])]
    assert outline.max() == 4


def test_a_control_character_leaves_an_svg_well_formed(tmp_path):
    forecast = pd.DataFrame({"id": ["a\x01\x1b", "b"], "ds": 1, "forecast": 2.0})
    plot_forecast(forecast)[0].figure.savefig(tmp_path / "chart.svg")
    assert ElementTree.parse(tmp_path / "chart.svg").getroot().tag.endswith("svg")


@pytest.mark.filterwarnings("ignore::skly.DataNotice")
@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
def test_totals_follow_a_history_that_is_summed_alike(library):
    columns = {"shop": np.repeat(["a", "a", "b"], 40), "item": np.repeat([1, 2, 1], 40)}
    table = library(columns | {"ds": np.tile(DAYS.to_numpy("M8[us]"), 3), "y": np.tile(VALUES, 3)})
    forecaster = skly.Forecaster(8, id_col=["shop", "item"], model=Naive()).fit(table)

    def history_before(by, over, steps):
        totals = forecaster.predict_total(by, over)
        if library is pd.DataFrame:
            axes = plot_forecast(totals, table)
        else:
            axes = plot_forecast(totals, forecaster, over=steps)
        return lines_of(np.ravel(axes)[0], "history")[0].get_ydata()

    assert history_before([], None, 8) == pytest.approx(3 * VALUES.reshape(5, 8).sum(axis=1))
    weeks = VALUES[:35].reshape(5, 7).sum(axis=1)
    assert history_before("shop", "week", "week") == pytest.approx(2 * weeks)
    assert history_before(None, 1, 1) == pytest.approx(VALUES)
