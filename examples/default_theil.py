"""Print the mean Theil of each network at its defaults, beside RidgeCV and MLPRegressor.

One step ahead, from 20 lags of the raw values, over TimeSeriesSplit(5).
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from arch.data import sp500, vix
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import TimeSeriesSplit, cross_val_score
from sklearn.neural_network import MLPRegressor
from sktime.datasets import load_airline, load_lynx
from statsmodels import datasets

import skly

MODELS = {
    "RidgeCV": lambda random_state: RidgeCV(),
    "MLPRegressor": MLPRegressor,
    "Backprop": skly.BackpropMLPRegressor,
    "Lyapunov": skly.LyapunovMLPRegressor,
    "DBN backprop": skly.DBNBackpropRegressor,
    "DBN SGA": skly.DBNSGARegressor,
}


def shipped_series():
    """Series that come with arch, statsmodels and sktime."""
    return {
        "S&P 500": sp500.load()["Adj Close"],
        "VIX": vix.load()["vix"].dropna(),
        "Sunspots": datasets.sunspots.load_pandas().data["SUNACTIVITY"],
        "CO2": datasets.co2.load_pandas().data["co2"],
        "El Nino": datasets.elnino.load_pandas().data.drop(columns="YEAR").stack(),
        "Nile": datasets.nile.load_pandas().data["volume"],
        "Airline": load_airline(),
        "Lynx": load_lynx(),
    }


def competition_series(folder):
    """The first known stretch of CATS; the Santa Fe laser, without and with its test values."""
    laser = pd.read_csv(folder / "laser.csv")["y"]
    return {
        "CATS, first 980": pd.read_csv(folder / "cats.csv")["y"][:980],
        "Laser, first 1,000": laser[:1000],
        "Laser, first 1,100": laser[:1100],
    }


def mean_theil(model, series):
    X, y = skly.LagWindow(n_lags=20).make_pairs(series.to_numpy(dtype=float))
    return -cross_val_score(model, X, y, scoring=skly.theil_scorer, cv=TimeSeriesSplit(5)).mean()


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with cats.csv and laser.csv (column y)")
    parser.add_argument("--seeds", type=int, default=3, help="how many seeds to average")
    parser.add_argument("--quick", action="store_true", help="one short series and one seed")
    options = parser.parse_args(arguments)
    all_series = {"Lynx": load_lynx()} if options.quick else shipped_series()
    if options.data:
        all_series |= competition_series(options.data)
    seeds = range(1 if options.quick else options.seeds)

    print("| Series |", " | ".join(MODELS), "|")
    print("|---" * (len(MODELS) + 1) + "|")
    for name, series in all_series.items():
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", category=ConvergenceWarning, module="sklearn.neural")
            scores = [
                np.mean([mean_theil(model(random_state=seed), series) for seed in seeds])
                for model in MODELS.values()
            ]
        print(f"| {name} |", " | ".join(f"{score:.3f}" for score in scores), "|", flush=True)


if __name__ == "__main__":
    main()
