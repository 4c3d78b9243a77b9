"""Score each paper's rule on its own objective, against the rivals that a user has.

Every family of models chooses its setting on the fourth fifth of a series, learns again from
the first four, and is scored on the last. Needs the extra `examples`.
"""

import argparse
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from benchmarks.reporting import print_machine, print_table
from papers import real_series
from papers.common import mean_and_interval, progress
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import RidgeCV
from sklearn.multioutput import MultiOutputRegressor

import skly

N_BLOCKS = 10
QUANTILES = (0.3, 0.4, 0.6, 0.7, 0.8, 0.9)


class Shifted(BaseEstimator):
    """Absolute-error backpropagation, plus the constant that earns the most on its rows."""

    def __init__(self, reward, random_state=None):
        self.reward, self.random_state = reward, random_state

    def fit(self, X, y):
        self.network_ = skly.BackpropMLPRegressor(loss="absolute_error")
        fitted = self.network_.set_params(random_state=self.random_state).fit(X, y).predict(X)
        shifts = np.quantile(y - fitted, np.linspace(0.01, 0.99, 99))
        self.shift_ = max(shifts, key=lambda shift: self.reward(y, fitted + shift).mean())
        return self

    def predict(self, X):
        return self.network_.predict(X) + self.shift_


class Objective(NamedTuple):
    score: object
    """Of some rows' truths and forecasts."""
    sign: int
    """1 if greater is better."""
    families: dict
    """The rule's candidates, and any further rival's."""


def rivals(whole_window):
    backprop, trees = skly.BackpropMLPRegressor, HistGradientBoostingRegressor
    boosted = [trees(), trees(loss="absolute_error")]
    boosted += [trees(loss="quantile", quantile=q) for q in ((0.7,) if whole_window else QUANTILES)]
    for each in boosted:
        each.set_params(random_state=0)
    return {
        "Squared": [backprop()],
        "Absolute": [backprop(loss="absolute_error")],
        "Quantile": [backprop(loss="quantile", quantile=q) for q in QUANTILES],
        "Boosting": [MultiOutputRegressor(each) for each in boosted] if whole_window else boosted,
    }


def window_objectives(X, Y):
    def largest(over, radius, nus):
        def score(truth, forecast):
            return 100 * skly.metrics.largest_error(truth, forecast, over=over)

        candidates = [skly.LyapunovMLPRegressor(radius=radius, nu=nu) for nu in nus]
        return Objective(score, -1, {"Rule": candidates})

    return {
        "A window's largest error": largest("window", "window", (1.0, 0.1, 0.01)),
        "A block's largest error": largest("all", "shared", (0.1, 0.01, 0.001)),
    }


def value_objectives(X, y):
    typical = np.median(np.abs(y - RidgeCV(np.logspace(-4, 3, 8)).fit(X, y).predict(X)))

    def hit(truth, guess):
        return np.abs(truth - guess) <= typical / 2

    def profit(demand, stock):
        return (stock >= demand) - np.maximum(stock - demand, 0) / (4 * typical)

    def earned(reward, /, **options):
        families = {"Rule": [skly.DBNSGARegressor(**options)], "Shifted": [Shifted(reward)]}
        return Objective(lambda truth, guess: 100 * reward(truth, guess).mean(), 1, families)

    return {
        "Hits within a band": earned(hit, tolerance=typical / 2),
        "Profit on a stock": earned(profit, reward=profit),
    }


def contest(X, y, whole_window, n_seeds):
    """A row of results for each objective."""
    cuts = [len(X) * fifths // 5 for fifths in (3, 4, 5)]
    gap = 0 if y.ndim == 1 else len(X) // 100 + y.shape[1]  # no target is both learnt and scored

    @cache
    def forecasts(model, stage, seed):
        learnt, scored = slice(cuts[stage] - gap), slice(cuts[stage], cuts[stage + 1])
        model = clone(model)
        if "random_state" in model.get_params():
            model.set_params(random_state=seed)
        return y[scored], model.fit(X[learnt], y[learnt]).predict(X[scored])

    def block_scores(objective, model, stage, seed):
        blocks = (np.array_split(part, N_BLOCKS) for part in forecasts(model, stage, seed))
        return np.array(list(map(objective.score, *blocks)))

    def tested(objective, candidates):
        best = candidates[0]
        if len(candidates) > 1:
            best = max(
                candidates, key=lambda m: objective.sign * block_scores(objective, m, 0, 0).sum()
            )
        is_boosting = isinstance(best, HistGradientBoostingRegressor | MultiOutputRegressor)
        seeds = range(1 if is_boosting else n_seeds)  # on so few rows it draws nothing
        return np.mean([block_scores(objective, best, 1, seed) for seed in seeds], axis=0)

    objectives = (window_objectives if whole_window else value_objectives)(
        X[: cuts[0]], y[: cuts[0]]
    )
    others = rivals(whole_window)
    for title, objective in objectives.items():
        families = {"Rule": None} | others | objective.families
        scores = {name: tested(objective, candidates) for name, candidates in families.items()}
        row = {name: f"{blocks.mean():.1f}" for name, blocks in scores.items()}
        rule = scores.pop("Rule")
        rival = max(scores, key=lambda name: objective.sign * scores[name].mean())
        yield title, row | {"Rule less the best": mean_and_interval(rule - scores[rival], 1)}


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--data", type=Path, help="the folder that papers/real_series.py reads")
    source.add_argument("--quick", action="store_true", help="one generated series and one seed")
    options = parser.parse_args(arguments)
    all_series = real_series.generated() if options.quick else real_series.read(options.data)

    print_machine(["skly", "numpy", "numba", "scikit-learn"])
    tables = {}
    for name in progress(all_series, "Series"):
        for whole_window in (True, False):
            X, y = all_series[name].pairs(whole_window)
            for title, row in contest(X, y, whole_window, 1 if options.quick else 3):
                tables.setdefault(title, []).append({"": name} | row)
    for title, rows in tables.items():
        print_table(title, rows)


if __name__ == "__main__":
    main()
