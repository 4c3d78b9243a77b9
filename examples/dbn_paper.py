"""Test the claims of Hirata and others' deep belief network on the CATS benchmark.

Repeats the paper's random search, scores every system that it names under three protocols, and
adds outliers. Every choice is made on the known values. Needs the extra `examples`.
"""

import os
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from benchmarks.reporting import median_and_range, print_machine, print_table
from papers import cats, tuning
from papers.common import mean_and_interval, new_parser, progress
from papers.systems import Hybrid, LastValue, LinearBase, Network, OnChanges, PerBlock, make_pairs
from pictures import keep

import skly

AS_PRINTED = {
    "linear_base": False,
    "activation": "logistic",
    "scaling": "minmax",
    "solver": "sgd",
    "learning_rate_init": 0.09,
    "momentum": 0.0,
    "alpha": 0.0,
    "batch_size": 1,
    "shuffle": False,
    "early_stopping": False,
}
TABLE_2_SGA = {
    "rbm_layer_sizes": (14, 18, 19),
    "rbm_learning_rate": (0.048, 0.055, 0.026),
    "hidden_layer_sizes": (18,),
    "gamma": 0.082,
    "beta": 1.32,
}
TABLE_2_BP = {"rbm_layer_sizes": (11,), "rbm_learning_rate": 0.042, "hidden_layer_sizes": (2,)}
TABLE_2 = {
    "SGA": (skly.DBNSGARegressor, TABLE_2_SGA, 14),
    "BP": (skly.DBNBackpropRegressor, TABLE_2_BP, 5),
}
PROPOSED, DEFAULT, FILL_GAPS = "DBN with SGA", "Default DBNSGARegressor", "Forecaster.fill_gaps"
ABSOLUTE = "BP, absolute error"
TOLERANCE = 15  # a little over the last value's typical error


class Size(NamedTuple):
    candidates: int
    epochs: int
    rehearsals: int
    seeds: int
    lag_counts: list[int]
    arima_orders: list[tuple[int, int, int]]


FULL = Size(40, 1000, 5, 3, [8, 16, 24, 32, 64], [(5, 1, 0), (10, 1, 0), (15, 1, 0), (15, 1, 1)])
QUICK = Size(2, 10, 1, 1, [5, 10], [(2, 1, 0)])


def load_series(options):
    """The whole series, hidden values included."""
    if options.quick:
        return cats.generated_series(1000)
    return skly.datasets.fetch_cats(options.data_home).sum(axis=1).to_numpy()


def describe(system):
    network = system.network if isinstance(system, Hybrid) else system
    model = network.model
    row = {
        "lags": network.n_lags,
        "RBMs": "-".join(map(str, model.rbm_layer_sizes)),
        "their rates": " ".join(
            f"{model.rbm_learning_rate[i]:.1g}" for i, _ in enumerate(model.rbm_layer_sizes)
        ),
        "MLP": "-".join(map(str, model.hidden_layer_sizes)),
    }
    rates = {name: getattr(model, name, None) for name in ("learning_rate_init", "gamma", "beta")}
    return row | {name: f"{rate:.2g}" for name, rate in rates.items() if rate is not None}


def table_2(epochs):
    """The paper trains a network for each block. In time order, it ends near the block's level."""
    systems = {}
    for rule, (regressor, layers, n_lags) in TABLE_2.items():
        printed = regressor(**AS_PRINTED, **layers, max_iter=epochs // 10)
        by_adam = tuning.patient(regressor, epochs).set_params(**layers)
        systems[f"Table 2 {rule}, as printed"] = PerBlock(Network(printed, n_lags))
        systems[f"Table 2 {rule}, by Adam"] = Network(by_adam, n_lags)
    return systems


def choose_systems(known, size):
    arima = tuning.choose_arima(known, size.arima_orders)
    found = list(tuning.search_all(known, arima, size.epochs, size.candidates))
    rows = [{"": name, "E1": f"{score:.0f}"} | describe(system) for name, system, score in found]
    print_table(f"The best of {size.candidates} candidates, cross-validated one step ahead", rows)
    default, _ = tuning.choose_lags(skly.DBNSGARegressor(random_state=0), known, size.lag_counts)
    plain = skly.BackpropMLPRegressor(random_state=0)
    on_changes, _ = tuning.choose_lags(plain, np.diff(known), size.lag_counts)
    print(
        f"\nARIMA's order is {arima.order}. The default networks take {default.n_lags} lags, "
        f"or {on_changes.n_lags} changes."
    )
    return {
        **{name: system for name, system, _ in found},
        **table_2(size.epochs),
        "Last value": LastValue(),
        "ARIMA": arima,
        "Linear base alone": LinearBase(default.n_lags),
        DEFAULT: default,
        f"{DEFAULT}, no base": Network(skly.DBNSGARegressor(linear_base=False), default.n_lags),
        "Default BackpropMLPRegressor, on changes": OnChanges(*on_changes),
    }


def forecast_all(systems, task):
    """The blocks as each system forecasts them, by system and protocol."""
    forecasts = {
        (name, protocol): blocks
        for name, system in systems.items()
        for protocol, blocks in cats.forecast(system, task).items()
    }
    filled = skly.Forecaster(horizon=20, random_state=task.seed).fill_gaps(task.known)
    return forecasts | {(FILL_GAPS, cats.GAP_FILL): filled[task.blocks]}


def score_all(systems, tasks, title):
    """Errors shaped (task, block) by system and protocol, and the first task's forecasts."""
    runs = [forecast_all(systems, task) for task in progress(tasks, title)]
    errors = {
        key: np.array([task.errors(run[key]) for task, run in zip(tasks, runs, strict=True)])
        for key in runs[0]
    }
    return errors, runs[0]


def print_cells(title, cells):
    """A table from a dict of cells by row and column."""
    rows = {}
    for (name, column), cell in cells.items():
        rows.setdefault(name, {"": name})[column] = cell
    print_table(title, list(rows.values()))


def report_rehearsals(systems, tasks):
    errors, _ = score_all(systems, tasks, "Blocks cut from the known values")
    cells = {key: f"{own.mean():.0f} / {own[:, :-1].mean():.0f}" for key, own in errors.items()}
    print_cells(f"Cut blocks: E1 / E2, mean of {len(tasks)} sets of five", cells)
    rivals = [name for name in systems if name != PROPOSED and not name.startswith("Table 2")]
    cells = {
        (name, protocol): mean_and_interval(np.ravel(errors[PROPOSED, protocol] - own), 0)
        for (name, protocol), own in errors.items()
        if name in rivals
    }
    print_cells(f"Cut blocks: E1 of {PROPOSED} minus each system's (95% interval)", cells)


def report_competition(systems, tasks, folder):
    errors, forecasts = score_all(systems, tasks, "Hidden blocks")
    cells = {
        key: f"{median_and_range(own.mean(axis=1), 0)} / {np.median(own[:, :-1].mean(axis=1)):.0f}"
        for key, own in errors.items()
    }
    print_cells(f"Hidden blocks: E1 (its range) / E2, median of {len(tasks)} seeds", cells)
    draw_blocks(tasks[0], forecasts)
    keep("cats_blocks", folder)


def draw_blocks(task, forecasts):
    axes = plt.subplots(3, 2, figsize=(9, 7.5), layout="constrained")[1].ravel()
    shown = [(PROPOSED, protocol) for protocol in cats.PROTOCOLS] + [(FILL_GAPS, cats.GAP_FILL)]
    series = pd.Series(task.truth, index=range(1, len(task.truth) + 1))
    for number, (ax, block) in enumerate(zip(axes, task.blocks + 1, strict=False)):
        ax.axvspan(block[0] - 0.5, block[-1] + 0.5, color="0.94", label="Hidden block")
        ax.plot(series.loc[block[0] - 15 : block[-1] + 15], color="0.15", label="Truth")
        for name, protocol in shown:
            label = f"{name}: {protocol.lower()}"
            ax.plot(block, forecasts[name, protocol][number], linewidth=1.2, label=label)
        ax.set_title(f"Block {number + 1}", loc="left", fontsize="medium")
        ax.spines[["top", "right"]].set_visible(False)
    axes[-1].axis("off")
    axes[-1].legend(*axes[0].get_legend_handles_labels(), loc="center", frameon=False)


def with_outliers(values, rng):
    """Move a tenth of the values up or down, by 2 to 4 standard deviations of the series."""
    jumps = rng.choice([-1, 1], len(values)) * rng.uniform(2, 4, len(values)) * np.nanstd(values)
    return values + jumps * (rng.random(len(values)) < 0.1)


def training_pairs(task, n_lags):
    X, y = make_pairs(task.known, n_lags)
    rng = np.random.default_rng(task.seed)
    return {
        "no outliers": (X, y),
        "outliers in the targets": (X, with_outliers(y, rng)),
        "outliers in the series": make_pairs(with_outliers(task.known, rng), n_lags),
    }


def report_noise(tasks, size):
    """Networks of one size under each rule, trained on spoiled values and scored on clean ones."""
    models = {"BP": tuning.patient(skly.DBNBackpropRegressor, size.epochs)}
    for beta in (TABLE_2_SGA["beta"], 0.5, 0.05):
        sga = tuning.patient(skly.DBNSGARegressor, size.epochs)
        models[f"SGA, beta {beta}"] = sga.set_params(beta=beta)
    sga = tuning.patient(skly.DBNSGARegressor, size.epochs)
    models[f"SGA, tolerance {TOLERANCE}"] = sga.set_params(tolerance=TOLERANCE)
    perceptron = tuning.patient(skly.BackpropMLPRegressor, size.epochs)
    models[ABSOLUTE] = perceptron.set_params(loss="absolute_error")
    errors = {}
    for task in progress(tasks, "Outliers"):
        for noise, pairs in training_pairs(task, tuning.MOST_LAGS).items():
            for name, model in models.items():
                follow = Network(model, tuning.MOST_LAGS).trained_on_pairs(*pairs, task.seed)
                own = errors.setdefault((name, noise), [])
                own.extend(task.errors(follow(task.truth)[task.blocks]))
    cells = {key: f"{np.mean(own):.0f}" for key, own in errors.items()}
    for (name, noise), own in errors.items():
        if name != ABSOLUTE:
            cells[name, noise] += (
                f"; {mean_and_interval(np.subtract(own, errors[ABSOLUTE, noise]), 0)}"
            )
    print_cells(
        f"Cut blocks: one-step E1, and that less the E1 of {ABSOLUTE} (95% interval)", cells
    )


def main():
    parser = new_parser(__doc__)
    parser.add_argument(
        "--known-only", action="store_true", help="leave the hidden blocks unscored"
    )
    parser.add_argument(
        "--data-home",
        default=os.environ.get("SKLY_DATA"),
        metavar="FOLDER",
        help="where the CATS files are kept, or downloaded to (default: SKLY_DATA, if it is set)",
    )
    options = parser.parse_args()
    options.pictures.mkdir(parents=True, exist_ok=True)
    truth, size = load_series(options), QUICK if options.quick else FULL
    contests = [cats.competition(truth, seed) for seed in range(size.seeds)]
    known = contests[0].known
    rehearsals = cats.rehearsals(known, size.rehearsals)

    print_machine(["skly", "numpy", "numba", "scikit-learn", "statsmodels"])
    systems = choose_systems(known, size)
    report_rehearsals(systems, rehearsals)
    report_noise(rehearsals, size)
    if not options.known_only:
        report_competition(systems, contests, options.pictures)


if __name__ == "__main__":
    main()
