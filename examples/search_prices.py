"""Search all four networks on the S&P 500, and score them on a stretch the search never saw."""

import argparse

import numpy as np
import pandas as pd
from sklearn.model_selection import RandomizedSearchCV, TimeSeriesSplit
from sklearn.pipeline import Pipeline

import skly
from skly import metrics

NETWORKS = [
    skly.BackpropMLPRegressor,
    skly.LyapunovMLPRegressor,
    skly.DBNBackpropRegressor,
    skly.DBNSGARegressor,
]
SCORING = {"theil": skly.theil_scorer, "r": skly.correlation_scorer, "e1": skly.e1_scorer}
LAG_COUNTS = [5, 10, 20, 30]


def load_prices(quick):
    if quick:
        steps = np.random.default_rng(0).normal(0, 0.01, 600)
        return pd.Series(100 * np.exp(steps.cumsum()), pd.bdate_range("2020-01-01", periods=600))
    from arch.data import sp500

    return sp500.load()["Adj Close"]


def search(network, X, y, n_candidates):
    """The best pipeline by Theil, refitted on all of X."""
    return RandomizedSearchCV(
        Pipeline([("lags", skly.LagWindow()), ("net", network)]),
        {"lags__n_lags": LAG_COUNTS, **skly.search_space(network, prefix="net__")},
        n_iter=n_candidates,
        scoring=SCORING,
        refit="theil",
        cv=TimeSeriesSplit(5),
        random_state=0,
    ).fit(X, y)


def print_scores(name, n_lags, truth, forecast, last):
    theil, r = metrics.theil(truth, forecast, last), metrics.correlation(truth, forecast, last)
    print(
        f"{name:22}{n_lags:5}{theil:8.3f}{r:14.3f}{metrics.e1(truth, forecast):10.1f}", flush=True
    )


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a short generated random walk")
    quick = parser.parse_args(arguments).quick

    X, y = skly.LagWindow(n_lags=max(LAG_COUNTS)).make_pairs(load_prices(quick))
    split = len(X) * 4 // 5
    unseen, truth = X.iloc[split:], y.iloc[split:]
    print(f"One day ahead, on {len(unseen)} unseen days from {unseen.index[0]:%Y-%m-%d}")
    print("The first run also compiles the networks, which takes some seconds.\n")
    print(f"{'':22}{'Lags':>5}{'Theil':>8}{'R of changes':>14}{'E1':>10}")
    print_scores("Last value", 1, truth, unseen["lag_1"], unseen["lag_1"])
    for network in NETWORKS:
        found = search(network(random_state=0), X.iloc[:split], y.iloc[:split], 2 if quick else 12)
        n_lags = found.best_params_["lags__n_lags"]
        print_scores(network.__name__, n_lags, truth, found.predict(unseen), unseen["lag_1"])
    print("\nPrices are close to a random walk, so expect a Theil near 1 and an R near 0.")
    print("A Theil far below 1 would mean that the future had leaked into the inputs.")
    print("Rows that agree are the linear base alone: those networks found nothing to add to it.")


if __name__ == "__main__":
    main()
