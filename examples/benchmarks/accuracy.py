"""Score skly and its peers on public suites: same data, same run, one thread.

    python examples/benchmarks/accuracy.py --results results.csv
    python examples/benchmarks/accuracy.py --holdout --suites m3-monthly --sample 100 --seeds 0

CPU seconds cover fitting and forecasting, with intervals where a model gives them. A first call
on a few series, which is not timed, takes care of imports and compiling.
"""

import one_thread  # noqa: F401

# isort: split
import argparse
import sys
import tempfile
import time
import warnings
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
from forecasters import ENTRANTS
from reporting import median_and_range, print_machine, print_table
from scores import score
from suites import SUITES, load_suite

KEYS = ["suite", "values", "series", "model", "seed"]
SCORES = {
    "smape": ("sMAPE", 2),
    "mase": ("MASE", 3),
    "cover_80": ("Cover 80", 1),
    "cover_95": ("Cover 95", 1),
    "msis": ("MSIS", 2),
    "worst_ratio": ("Worst / naive", 1),
    "seconds": ("CPU s", 1),
}


def parse_options():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    add(
        "--suites",
        nargs="+",
        choices=SUITES,
        default=SUITES,
        metavar="SUITE",
        help=" ".join(SUITES),
    )
    add(
        "--models",
        nargs="+",
        choices=ENTRANTS,
        default=list(ENTRANTS),
        metavar="MODEL",
        help=" ".join(ENTRANTS),
    )
    add("--seeds", nargs="+", type=int, default=[0, 1, 2], help="skly's; a peer runs on the first")
    add("--sample", type=int, help="score this many series of each suite")
    add("--holdout", action="store_true", help="score the last known values, not the hidden ones")
    add("--results", type=Path, help="a CSV file: runs in it are reused, and new ones appended")
    add("--quick", action="store_true", help="a few generated series, one seed and no slow peer")
    options = parser.parse_args()
    if options.quick:
        options.suites, options.seeds = ["generated"], options.seeds[:1]
        options.models = [model for model in options.models if model not in ("NHITS", "Chronos-2")]
    return options


def measure(entrant, suite, seed):
    with warnings.catch_warnings(action="ignore"):
        (entrant.warm_up or entrant.forecast)(suite.sample(3), seed)
        start = time.process_time()
        forecast = entrant.forecast(suite, seed)
        seconds = time.process_time() - start
    return {**score(suite, forecast), "seconds": seconds}


def stored_runs(path, **keys):
    """The rows of the results file that have these keys."""
    runs = pd.read_csv(path)
    return runs[(runs[list(keys)] == pd.Series(keys)).all(axis=1)]


def summarise(path, suite, model, seeds, keys):
    """Run the seeds that the file lacks, and return the model's row of the table."""
    entrant = ENTRANTS[model]
    seeds = seeds if entrant.package == "skly" else seeds[:1]
    for seed in seeds:
        if stored_runs(path, **keys, model=model, seed=seed).empty and find_spec(entrant.package):
            print(f"Running {model} with seed {seed}", file=sys.stderr, flush=True)
            run = {**keys, "model": model, "seed": seed, **measure(entrant, suite, seed)}
            row = pd.DataFrame([run], columns=[*KEYS, *SCORES])
            row.to_csv(path, mode="a", header=False, index=False)
    runs = stored_runs(path, **keys, model=model)
    runs = runs[runs["seed"].isin(seeds)]
    if runs.empty:
        return {"Model": f"{model} (not installed)"}
    cells = {
        title: median_and_range(runs[name], digits) for name, (title, digits) in SCORES.items()
    }
    return {"Model": model, **cells}


def report_suite(name, options, path):
    try:
        data = load_suite(name, options.holdout).sample(options.sample)
    except (FileNotFoundError, ModuleNotFoundError) as error:
        print(f"\nSkipped {name}: {error}")
        return
    values = "last known" if options.holdout else "hidden"
    keys = {"suite": name, "values": values, "series": len(data.known)}
    rows = [summarise(path, data, model, options.seeds, keys) for model in options.models]
    print_table(f"{name}: {len(data.known):,} series, {data.horizon} {values} values", rows)


def main():
    options = parse_options()
    print_machine(ENTRANTS[model].package for model in options.models)
    with tempfile.TemporaryDirectory() as folder:
        path = options.results or Path(folder) / "results.csv"
        if not path.exists():
            pd.DataFrame(columns=[*KEYS, *SCORES]).to_csv(path, index=False)
        for name in options.suites:
            report_suite(name, options, path)


if __name__ == "__main__":
    main()
