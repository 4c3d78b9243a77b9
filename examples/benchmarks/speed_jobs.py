"""Whole jobs with a 20-32-1 network: a search, each network's calls, windows and scorers."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from networks import Job, fit_call
from reporting import print_table
from scipy.stats import loguniform
from sklearn.linear_model import Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import RandomizedSearchCV, TimeSeriesSplit
from timing import installed, race, versus

import skly

N_LAGS = 20
JOB = Job((N_LAGS, 32, 1), batch=32, rows=1024, epochs=50)
OTHER_NETWORKS = {
    "Lyapunov": skly.LyapunovMLPRegressor,
    "DBN-BP": skly.DBNBackpropRegressor,
    "DBN-SGA": skly.DBNSGARegressor,
}


def run(quick):
    job, large, rounds = (replace(JOB, epochs=1), 2000, 1) if quick else (JOB, 1_000_000, 4)
    rows = network_calls(job, large, rounds)
    print_table("Each network (the DBNs add their default RBMs)", rows)
    print_table("Search", [search(job, candidates=1 if quick else 50)])
    title = "make_pairs, 20 lags (skforecast returns a view, with no copy)"
    print_table(title, [pairs(length, rounds) for length in (1000, large)])
    print_table("Scorers, on one fitted ridge", [scorers(n, rounds) for n in (1000, large)])


def network_calls(job, large, rounds):
    networks = {
        "skly": job.skly_network(),
        "MLPRegressor": job.sklearn_network(),
        **{name: job.skly_network(kind) for name, kind in OTHER_NETWORKS.items()},
    }
    fits = {name: fit_call(network, job) for name, network in networks.items()}
    rows = [{"Call": f"fit, {job.epochs} epochs", **versus(race(fits, rounds))}]
    for n_rows in (1, large):
        X = np.random.default_rng(0).standard_normal((n_rows, N_LAGS), np.float32)
        calls = {name: partial(network.predict, X) for name, network in networks.items()}
        rows.append({"Call": f"predict, rows: {n_rows:,}", **versus(race(calls, rounds))})
    return rows


def search(job, candidates):
    """One round, since hundreds of fits even out noise and the kernels are compiled by now."""
    space = {"learning_rate_init": loguniform(1e-4, 1e-2), "alpha": loguniform(1e-6, 1e-1)}
    settings = {"n_iter": candidates, "cv": TimeSeriesSplit(5), "random_state": 0}
    networks = {"skly": job.skly_network(), "MLPRegressor": job.sklearn_network()}
    calls = {
        name: partial(
            RandomizedSearchCV(network, space, error_score="raise", **settings).fit, *job.data()
        )
        for name, network in networks.items()
    }
    title = f"{candidates} candidates, 5 folds, {job.rows:,} rows, {job.epochs} epochs"
    return {"Job": title, **versus(race(calls, rounds=1))}


def pairs(length, rounds):
    series = random_walk(length)
    peers = installed(
        {"pandas": pandas_pairs, "skforecast": skforecast_pairs, "mlforecast": mlforecast_pairs}
    )
    calls = {
        "skly": partial(skly.LagWindow(n_lags=N_LAGS).make_pairs, series),
        **{name: make_call(series) for name, make_call in peers.items()},
    }
    return {"Points": f"{length:,}", **versus(race(calls, rounds))}


def pandas_pairs(series):
    return lambda: series.shift(range(N_LAGS + 1)).dropna()


def skforecast_pairs(series):
    from skforecast.recursive import ForecasterRecursive

    return partial(ForecasterRecursive(Ridge(), lags=N_LAGS).create_train_X_y, series)


def mlforecast_pairs(series):
    from mlforecast import MLForecast

    table = pd.DataFrame({"unique_id": 0, "ds": series.index, "y": series})
    model = MLForecast([], freq=1, lags=range(1, N_LAGS + 1))
    return partial(model.preprocess, table, return_X_y=True, as_numpy=True, validate_data=False)


def scorers(length, rounds):
    X, y = skly.LagWindow(n_lags=N_LAGS).make_pairs(random_walk(length))
    model = Ridge().fit(X[:500], y[:500])
    named = {
        "scikit-learn's MSE": get_scorer("neg_mean_squared_error"),
        "Theil": skly.theil_scorer,
        "correlation": skly.correlation_scorer,
        "E1": skly.e1_scorer,
    }
    times = race({name: partial(scorer, model, X, y) for name, scorer in named.items()}, rounds)
    return {"Points": f"{length:,}", **versus(times, ours="Theil")}


def random_walk(length):
    return pd.Series(np.random.default_rng(0).normal(size=length).cumsum(), name="y")
