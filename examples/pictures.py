"""Draw the pictures of the manual. Run from the project's root: python examples/pictures.py"""

import io
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from PIL import Image

import skly
from skly.plotting import plot_backtest, plot_forecast, plot_learning, plot_training

EXAMPLES = Path(__file__).parent


def keep(name, folder):
    """Save the current figure with a small palette, which takes a third of the bytes."""
    picture = io.BytesIO()
    plt.savefig(picture, format="png", dpi=110)
    plt.close()
    small = Image.open(picture).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE)
    small.save(folder / f"{name}.png", optimize=True)


def simulated_shops():
    generator = np.random.default_rng(0)
    days = pd.date_range("2024-01-01", periods=180)
    week = np.array([0.8, 0.75, 0.85, 0.95, 1.25, 1.5, 0.9])[days.day_of_week]
    growth = np.linspace(0, 1, len(days))
    sizes = {"Airport": 220 + 90 * growth, "Harbour": 60, "Market": 130 - 40 * growth, "Mill": 12}
    return pd.DataFrame(
        {shop: generator.poisson(size * week) for shop, size in sizes.items()}, days
    )


def main(folder=EXAMPLES.parent / "docs" / "images"):
    co2 = pd.read_csv(EXAMPLES / "co2.csv", index_col="date", parse_dates=True)["co2"]
    co2 = co2.rename("Carbon dioxide at Mauna Loa, ppm")
    forecaster = skly.Forecaster(horizon=104, random_state=0)
    plot_forecast(forecaster.fit(co2).predict(), co2, n_past=312)
    keep("forecast", folder)

    forecaster = skly.Forecaster(horizon=52, random_state=0)
    plot_backtest(forecaster.backtest(co2, n_origins=4, level=[80, 95]), co2)
    keep("backtest", folder)

    shops = simulated_shops()
    forecast = skly.Forecaster(horizon=14, random_state=0).fit(shops).predict()
    plot_forecast(forecast, shops, n_past=35)
    keep("panel", folder)

    wave = np.sin(np.arange(600) / 3) ** 3 + np.random.default_rng(0).normal(0, 0.05, 600)
    X, Y = skly.LagWindow(n_lags=10, horizon=10).make_pairs(wave)
    lyapunov = skly.LyapunovMLPRegressor(linear_base=False, random_state=0).fit(X, Y)
    plot_learning(lyapunov, X, Y)
    keep("learning", folder)

    axes = plt.subplots(2, 2, figsize=(8, 5), layout="constrained")[1]
    plot_training(lyapunov, ax=axes[0])
    plot_training(skly.DBNSGARegressor(linear_base=False, random_state=0).fit(X, Y), ax=axes[1])
    axes[0, 0].set_ylabel("Lyapunov")
    axes[1, 0].set_ylabel("DBN with SGA")
    keep("training", folder)


if __name__ == "__main__":
    main()
