"""Search all four networks on the S&P 500, and score them on a stretch the search never saw."""

import argparse
import warnings

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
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
LAG_COUNTS = [5, 10, 20, 30]


def load_prices(quick):
    if quick:
        steps = np.random.default_rng(0).normal(0, 0.01, 600)
        return pd.Series(100 * np.exp(steps.cumsum()), pd.bdate_range("2020-01-01", periods=600))
    from arch.data import sp500

    return sp500.load()["Adj Close"]


def search(network, X, y, scorer, n_candidates):
    """The best pipeline by Theil, refitted on all of X."""
    return RandomizedSearchCV(
        Pipeline([("lags", skly.LagWindow()), ("net", network)]),
        {"lags__n_lags": LAG_COUNTS, **skly.search_space(network, prefix="net__")},
        n_iter=n_candidates,
        scoring=scorer,
        cv=TimeSeriesSplit(5),
        random_state=0,
    ).fit(X, y)


def compare(series, on_changes, n_candidates):
    """Search on the first four fifths, and score on the rest."""
    X, y = skly.LagWindow(n_lags=max(LAG_COUNTS)).make_pairs(series)
    split = len(X) * 4 // 5
    unseen, truth = X.iloc[split:], y.iloc[split:]
    naive = np.zeros(len(truth)) if on_changes else unseen["lag_1"]
    scorer = skly.TheilScorer(reference="zero" if on_changes else "last")

    def print_scores(name, n_lags, forecast):
        theil = metrics.theil(truth, forecast, naive)
        r, e1 = metrics.correlation(truth, forecast, naive), metrics.e1(truth, forecast)
        print(f"{name:22}{n_lags:5}{theil:8.3f}{r:14.3f}{e1:10.1f}", flush=True)

    print(f"one day ahead, on {len(unseen)} unseen days from {unseen.index[0]:%Y-%m-%d}")
    print(f"{'':22}{'Lags':>5}{'Theil':>8}{'R of changes':>14}{'E1':>10}")
    print_scores("Last value", 1, naive)
    for kind in NETWORKS:
        network = kind(linear_base=not on_changes, random_state=0)
        found = search(network, X.iloc[:split], y.iloc[:split], scorer, n_candidates)
        print_scores(kind.__name__, found.best_params_["lags__n_lags"], found.predict(unseen))


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a short generated random walk")
    quick = parser.parse_args(arguments).quick
    prices, n_candidates = load_prices(quick), 2 if quick else 12

    print("The first run also compiles the networks, which takes some seconds.")
    # A candidate whose rate is too high begins again at a lower one, and would say so each time.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        print("\nWith the linear base, on prices:", end=" ")
        compare(prices.iloc[1:], on_changes=False, n_candidates=n_candidates)
        print("Rows that agree are the base alone: those networks found nothing to add to it.")
        print("\nEach network alone, on changes:", end=" ")
        compare(prices.diff().iloc[1:], on_changes=True, n_candidates=n_candidates)
    print("\nPrices are close to a random walk, so expect a Theil near 1 and an R near 0.")
    print("A Theil far below 1 would mean that the future had leaked into the inputs.")


if __name__ == "__main__":
    main()
