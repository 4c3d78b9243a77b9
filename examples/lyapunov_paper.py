"""Test the claims of Cristea and Okamoto's Lyapunov network on the S&P 500.

Compares the rule with backpropagation and the doubling step with a constant one, and draws the
weights' growth and the learning display. Needs the extra `examples`.
"""

from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from benchmarks.reporting import print_machine, print_table
from papers.common import mean_and_interval, new_parser, progress
from pictures import keep
from sklearn.base import clone

import skly
from skly.metrics import correlation, theil
from skly.plotting import plot_learning

# The paper gives no layer size, step or nu. These reached its margin reliably on the NASDAQ.
SETTING = {
    "hidden_layer_sizes": (20,),
    "activation": "logistic",
    "output_activation": "logistic",
    "scaling": None,  # `scaled` puts all of a run's prices on one scale
    "linear_base": False,
    "solver": "sgd",
    "learning_rate_init": 1.0,  # twice this makes a shared radius swing
    "momentum": 0.0,
    "alpha": 0.0,
    "batch_size": 1,
    "early_stopping": False,
    "n_iter_no_change": np.inf,
    "error_margin": 0.1,
}
RULES = {
    "Backpropagation": skly.BackpropMLPRegressor(**SETTING),
    "Lyapunov, shared, nu 0.3": skly.LyapunovMLPRegressor(**SETTING, radius="shared", nu=0.3),
    "Lyapunov, shared, nu 0.1": skly.LyapunovMLPRegressor(**SETTING, radius="shared", nu=0.1),
    "Lyapunov, window, nu 0.3": skly.LyapunovMLPRegressor(**SETTING, radius="window", nu=0.3),
}
BASELINE, *RIVALS = RULES
WINDOW_RULE = RULES["Lyapunov, window, nu 0.3"]
PUBLISHED = {  # Fig. 3: correlation and Theil in each of the three sets
    "Paper: backpropagation": ("0.951 / 0.448", "0.227 / 0.854", "0.308 / 0.810"),
    "Paper: Lyapunov": ("0.961 / 0.357", "0.480 / 0.872", "0.511 / 0.796"),
}
SETS = ("Training", "Test 1", "Test 2")
SCORES = ["correlation", "Theil", "Theil, last value"]
TRAINING_DAYS, TEST_DAYS, LONG_HISTORY, HORIZON = 40, 30, 500, 10
# None has one output: on a single window, skly starts such a network at the answer.
STEP_SHAPES = [(5, 5), (5, 10), (10, 2), (10, 10), (20, 5), (20, 10)]


class Size(NamedTuple):
    runs: int
    groups: int
    """Neighbouring runs share prices, so intervals rest on the means of groups of them."""
    starts_per_shape: int
    epochs: int


FULL = Size(runs=100, groups=20, starts_per_shape=50, epochs=20_000)
QUICK = Size(runs=4, groups=2, starts_per_shape=2, epochs=400)


def load_prices(quick):
    if quick:
        return 100 * np.exp(np.random.default_rng(0).normal(0, 0.01, 1000).cumsum())
    from arch.data import sp500

    return sp500.load()["Close"].to_numpy()


def scaled(prices, seen):
    """The prices that training sees span 0 to 1. Later ones may leave that range."""
    return (prices - prices[seen].min()) / np.ptp(prices[seen])


def cut_sets(prices, end, n_lags, look_ahead=False):
    """Pairs for the training days that stop at `end`, and for two test sets that follow them.

    To look ahead is to scale by the test days too, so that a sigmoid can reach every price.
    """
    window = skly.LagWindow(n_lags, HORIZON)
    prices = scaled(prices, slice(end - TRAINING_DAYS, end + 2 * TEST_DAYS * look_ahead))
    spans = [(end - TRAINING_DAYS, end)]
    spans += [(first - n_lags, first + TEST_DAYS) for first in (end, end + TEST_DAYS)]
    sets = [window.make_pairs(prices[first:stop]) for first, stop in spans]
    return dict(zip(SETS, sets, strict=True)), window.make_pairs(prices[end - LONG_HISTORY : end])


def training_ends(prices, n_runs):
    return np.linspace(LONG_HISTORY, len(prices) - 2 * TEST_DAYS, n_runs).astype(int)


def score(X, Y, forecasts):
    values = [
        correlation(Y, forecasts),
        theil(Y, forecasts, X[:, -1], reference="step"),  # the paper's formula
        theil(Y, forecasts, X[:, -1]),
    ]
    return dict(zip(SCORES, values, strict=True))


def weight_norm(model):
    return np.linalg.norm(np.concatenate([layer.ravel() for layer in model.coefs_]))


def paired_run(sets, long_history, seed, size):
    """Each rule starts from the same weights and sees the same windows in the same order."""
    (X, Y), training = sets["Training"], []
    forecasters = {}
    for name, rule in RULES.items():
        model = clone(rule).set_params(max_iter=size.epochs, random_state=seed).fit(X, Y)
        reached = np.abs(model.predict(X) - Y).max() <= model.error_margin
        norm = weight_norm(model)
        training.append({"model": name, "reached": reached, "epochs": model.n_iter_, "norm": norm})
        forecasters[name] = model.predict
    default = skly.LyapunovMLPRegressor(random_state=seed)
    forecasters["skly's defaults"] = clone(default).fit(X, Y).predict
    forecasters[f"skly's defaults, {LONG_HISTORY} days"] = default.fit(*long_history).predict
    forecasters["Last value"] = lambda lags: lags[:, -1:].repeat(HORIZON, axis=1)
    scores = [
        {"model": name, "set": part} | score(*pairs, forecast(pairs[0]))
        for name, forecast in forecasters.items()
        for part, pairs in sets.items()
    ]
    group = seed * size.groups // size.runs
    return pd.DataFrame(scores).assign(group=group), pd.DataFrame(training).assign(group=group)


def lead(results, column, rival, digits):
    """The rival's value minus backpropagation's, with its interval."""
    means = results.pivot_table(column, "group", "model")
    return mean_and_interval(means[rival] - means[BASELINE], digits)


def compare_rules(prices, n_lags, size, look_ahead=False):
    shape = f"{n_lags} to {HORIZON}" + ", scaled by all days" * look_ahead
    ends = progress(training_ends(prices, size.runs), f"Paired runs, {shape}")
    runs = [
        paired_run(*cut_sets(prices, end, n_lags, look_ahead), seed, size)
        for seed, end in enumerate(ends)
    ]
    scores, training = map(pd.concat, zip(*runs, strict=True))

    means = scores.groupby(["model", "set"])[SCORES].mean().map("{:.3f}".format)
    cells = PUBLISHED | {
        name: [" / ".join(means.loc[name, part]) for part in SETS]
        for name in scores["model"].unique()
    }
    rows = [{"": name} | dict(zip(SETS, row, strict=True)) for name, row in cells.items()]
    print_table(f"{shape}: mean {' / '.join(SCORES)}", rows)

    rows = [
        {"": rival, "score": column}
        | {part: lead(scores[scores["set"] == part], column, rival, 3) for part in SETS}
        for column in SCORES[:2]
        for rival in RIVALS
    ]
    print_table(f"{shape}: Lyapunov minus backpropagation (95% interval)", rows)

    rows = [
        {
            "": name,
            "reached the margin": f"{own['reached'].sum()} of {len(own)}",
            "median epochs": f"{own['epochs'].median():.0f}",
            "final norm of the weights": f"{own['norm'].mean():.1f}",
            "minus backpropagation's": lead(training, "norm", name, 1) if name in RIVALS else "",
        }
        for name, own in training.groupby("model", sort=False)
    ]
    print_table(f"{shape}: training", rows)


def race_steps(prices, shape, n_windows, step, seed, size):
    """The epochs to the margin under a constant step and a doubling one, from the same start."""
    n_days = sum(shape) + n_windows - 1
    first = np.random.default_rng([seed, *shape]).integers(len(prices) - n_days)
    X, Y = skly.LagWindow(*shape).make_pairs(scaled(prices[first : first + n_days], slice(None)))
    # In a fixed order, a rise in the energy comes from the step and not from the shuffle.
    model = clone(WINDOW_RULE).set_params(
        learning_rate_init=step, shuffle=False, max_iter=size.epochs // 4, random_state=seed
    )
    return {
        schedule: model.set_params(learning_rate=schedule).fit(X, Y).n_iter_
        for schedule in ("constant", "doubling")
    }


def tally(races):
    """Runs within a tenth of each other are level."""
    faster = (races["doubling"] * 1.1 < races["constant"]).sum()
    slower = (races["constant"] * 1.1 < races["doubling"]).sum()
    return f"{faster} / {slower} / {len(races) - faster - slower}"


def compare_steps(prices, size):
    rows = []
    for n_windows, step in progress([(1, 0.5), (1, 4.0), (5, 0.5), (5, 4.0)], "Steps"):
        races = pd.DataFrame(
            {"shape": "{} to {}".format(*shape)}
            | race_steps(prices, shape, n_windows, step, seed, size)
            for shape in STEP_SHAPES
            for seed in range(size.starts_per_shape)
        )
        medians = "{doubling:.0f} / {constant:.0f}".format(**races.median(numeric_only=True))
        by_shape = {shape: tally(own) for shape, own in races.groupby("shape", sort=False)}
        rows.append(
            {"windows": n_windows, "first step": step, "all shapes": tally(races)}
            | by_shape
            | {"median epochs, doubling / constant": medians}
        )
    rows.append({"windows": "Paper", "all shapes": "165 / 81 / 54", "20 to 10": "all faster"})
    print_table("Starts at which doubling is faster / slower / level", rows)


def norm_curve(rule, pairs, seed, stride):
    """The norm of the weights at the start, and after each of 40 strides of epochs."""
    model = clone(rule).set_params(error_margin=None, warm_start=True, random_state=seed)
    start = {"max_iter": 1, "learning_rate_init": 1e-12}
    # At the full step, a stride that ends in a swing of the shared radius passes for divergence.
    onward = {"max_iter": stride, "learning_rate_init": rule.learning_rate_init / 2}
    return [weight_norm(model.set_params(**leg).fit(*pairs)) for leg in [start] + [onward] * 40]


def compare_growth(prices, size, folder):
    """Train each rule for the same number of epochs, once in each group of runs."""
    stride, ends = size.epochs // 200, training_ends(prices, size.groups)
    sets = [cut_sets(prices, end, 20)[0]["Training"] for end in ends]
    ax, records = plt.subplots(figsize=(7, 3.5), layout="constrained")[1], []
    for name in progress(RULES, "Weights"):
        curves = np.array(
            [norm_curve(RULES[name], pairs, seed, stride) for seed, pairs in enumerate(sets)]
        )
        ax.plot(stride * np.arange(curves.shape[1]), curves.mean(axis=0), label=name)
        gains = np.diff(curves)
        # How much the growth changes from one stride to the next, as a share of the growth.
        roughness = np.abs(np.diff(gains)).mean(axis=1) / np.abs(gains).mean(axis=1)
        measures = {"growth": gains.sum(axis=1), "roughness": roughness}
        records.append(pd.DataFrame(measures).reset_index(names="group").assign(model=name))
    ax.set(xlabel="epoch", ylabel="mean norm of the weights")
    ax.legend(frameon=False)
    ax.spines[["top", "right"]].set_visible(False)
    keep("lyapunov_weights", folder)

    results, rows = pd.concat(records), []
    for name, own in results.groupby("model", sort=False):
        row = {"": name}
        for column, digits in (("growth", 1), ("roughness", 3)):
            row[column] = f"{own[column].mean():.{digits}f}"
            if name in RIVALS:
                row[f"{column} minus backpropagation's"] = lead(results, column, name, digits)
        rows.append(row)
    print_table(f"The weights over {40 * stride} epochs, 20 to {HORIZON}", rows)


def learn_one_window(prices, size, folder):
    """The paper's Fig. 1, early in training and at its end."""
    days = prices[-2 * HORIZON :]
    # A sigmoid never quite reaches 0 or 1, so zero error needs room at both ends.
    X, Y = skly.LagWindow(HORIZON, HORIZON).make_pairs(0.1 + 0.8 * scaled(days, slice(None)))
    model = clone(WINDOW_RULE).set_params(error_margin=1e-6, random_state=0)
    axes = plt.subplots(2, 2, figsize=(8, 5.5), width_ratios=[2, 1], layout="constrained")[1]
    rows = []
    for row, epochs in zip(axes, (5, size.epochs), strict=True):
        plot_learning(model.set_params(max_iter=epochs).fit(X, Y), X, Y, ax=row)
        row[0].set_title(f"After {model.n_iter_} epochs", loc="left", fontsize="medium")
        percent = 100 * np.abs(model.predict(X) - Y).max() / 0.8 * np.ptp(days) / days.max()
        rows.append({"epochs": model.n_iter_, "largest error, % of top price": f"{percent:.6f}"})
    keep("lyapunov_window", folder)
    print_table("One window", rows)


def main():
    options = new_parser(__doc__).parse_args()
    options.pictures.mkdir(parents=True, exist_ok=True)
    prices, size = load_prices(options.quick), QUICK if options.quick else FULL
    print_machine(["skly", "numpy", "numba"])
    for n_lags in (10, 20):
        compare_rules(prices, n_lags, size)
    compare_rules(prices, 20, size, look_ahead=True)
    compare_steps(prices, size)
    compare_growth(prices, size, options.pictures)
    learn_one_window(prices, size, options.pictures)


if __name__ == "__main__":
    main()
