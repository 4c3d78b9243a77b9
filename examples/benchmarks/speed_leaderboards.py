"""Time skly beside Chronos-2 on some tasks of each leaderboard, in one run on one thread.

    python examples/benchmarks/speed_leaderboards.py FOLDER

FOLDER is that of leaderboards.py. Each forecasts every window of a task, with its covariates, and
skly's time includes its fits. Chronos-2 takes some minutes.
"""

import one_thread  # noqa: F401

# isort: split
import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from forecasters import load_chronos
from leaderboards import PROBABILITIES, forecasts, windows
from reporting import print_table
from timing import cpu_seconds, versus

# From each board: one long series, a few, and a panel.
TASKS = ["us_births/D/short", "ett2/H/medium", "hierarchical_sales/W/short"]
TASKS += ["epf_np", "proenfo_gfc14", "rohlik_orders_1D"]


def chronos_inputs(task, history, truth):
    known, past = (list(filter(None, names.split("|"))) for names in (task.known, task.past))
    futures = dict(list(truth.groupby("unique_id")))
    for name, rows in history.groupby("unique_id"):
        yield {
            "target": rows["y"].to_numpy(np.float32),
            "past_covariates": {one: rows[one].to_numpy(np.float32) for one in known + past},
            "future_covariates": {one: futures[name][one].to_numpy(np.float32) for one in known},
        }


def time_task(task, folder):
    cases, pipeline = list(windows(task, folder)), load_chronos()
    inputs = [list(chronos_inputs(task, *case)) for case in cases]

    def chronos():
        for window in inputs:
            pipeline.predict_quantiles(window, task.horizon, list(PROBABILITIES))

    list(forecasts(task, cases[:2]))  # compiles
    ours = cpu_seconds(lambda: list(forecasts(task, cases)))
    return {"Task": task.name, **versus({"skly": ours, "Chronos-2": cpu_seconds(chronos)})}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("tasks", nargs="*", default=TASKS)
    options = parser.parse_args()
    tasks = pd.read_csv(options.folder / "tasks.csv", keep_default_na=False)
    chosen = tasks[tasks["name"].isin(options.tasks)].itertuples()
    with warnings.catch_warnings(action="ignore"):
        print_table("Every window", [time_task(task, options.folder) for task in chosen])


if __name__ == "__main__":
    main()
