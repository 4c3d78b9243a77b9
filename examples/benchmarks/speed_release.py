"""Time default fits and forecasts beside another release of skly, in one run on one thread.

    git worktree add ../released 787ada4
    python examples/benchmarks/speed_release.py ../released --rossmann FOLDER/rossmann_1D.parquet

The releases take turns, each in a process of its own and after a first call that compiles.
"""

import one_thread  # noqa: F401

# isort: split
import argparse
import math
import os
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import chdir
from pathlib import Path

import pandas as pd
from reporting import print_table
from suites import load_suite, monthly_series
from timing import cpu_seconds, versus

ROOT = Path(__file__).resolve().parents[2]
JOBS = ["m3-monthly", "nn5", "m4-hourly", "50,000 monthly series"]


def read_job(job):
    """The horizon, the series and their covariates."""
    if job.endswith(".parquet"):
        table = pd.read_parquet(job)
        past = table[table["ds"] <= table["ds"].max() - pd.Timedelta(days=48)]
        whole = past.groupby("unique_id")["y"].count().loc[lambda count: count == count.max()]
        X = table[["unique_id", "ds", "Open", "Promo", "StateHoliday", "SchoolHoliday"]]
        return 48, past.loc[past["unique_id"].isin(whole.index), ["unique_id", "ds", "y"]], X
    suite = monthly_series(50_000) if job == JOBS[-1] else load_suite(job)
    return suite.horizon, suite.table(), None


def time_job(job):
    import skly

    warnings.simplefilter("ignore")
    horizon, y, X = read_job(job)
    forecaster = skly.Forecaster(horizon, random_state=0)
    forecaster.fit(y[y["unique_id"].isin(y["unique_id"].unique()[:6])], X).predict()
    return cpu_seconds(lambda: forecaster.fit(y, X).predict())


def run_with(checkout, *arguments, **variables):
    environment = os.environ | {"PYTHONPATH": str(checkout.resolve())} | variables
    command = [sys.executable, "-P", *map(str, arguments)]
    return subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout


def in_release(checkout, job):
    code = f"import sys; sys.path.append({str(Path(__file__).parent)!r}); import speed_release"
    return float(run_with(checkout, "-c", f"{code}; print(speed_release.time_job({job!r}))"))


def first_run(checkout, readme):
    """The first command of a README, by the clock, with an empty cache of kernels."""
    lines = (readme / "README.md").read_text("utf-8").splitlines()
    command = next(line[line.index("skly forecast") :] for line in lines if "skly forecast" in line)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("examples").symlink_to(readme / "examples")
        start = time.perf_counter()
        run_with(checkout, "-m", *command.split(), NUMBA_CACHE_DIR=folder)
        return time.perf_counter() - start


def two_cores(job):
    """By the clock, with the best of three rounds each."""
    import skly

    horizon, y, _ = read_job(job)
    best = {1: math.inf, 2: math.inf}
    for n_jobs in [*best] * 3:
        start = time.perf_counter()
        skly.Forecaster(horizon, random_state=0, n_jobs=n_jobs).fit(y).predict()
        best[n_jobs] = min(best[n_jobs], time.perf_counter() - start)
    return {"Job": job, **versus({f"n_jobs={n}": best[n] for n in best}, "n_jobs=2")}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("other", type=Path, help="a checkout of the other release")
    parser.add_argument("--rossmann", help="fev-bench's Rossmann table, to time covariates")
    options = parser.parse_args()
    releases, rows = {"skly": ROOT, "other": options.other.resolve()}, []
    for job in [*JOBS, *filter(None, [options.rossmann])]:
        times = {name: in_release(checkout, job) for name, checkout in releases.items()}
        rows.append({"Job": Path(job).stem, **versus(times)})
    own = {name: first_run(checkout, checkout) for name, checkout in releases.items()}
    same = own | {"skly": first_run(ROOT, releases["other"])}
    rows.append({"Job": "First run, each with its own README's command", **versus(own)})
    rows.append({"Job": "First run, both with the other's", **versus(same)})
    print_table("Fit and forecast", rows)
    with warnings.catch_warnings(action="ignore"):
        print_table("Two cores", [two_cores(job) for job in ("nn5", JOBS[-1])])


if __name__ == "__main__":
    main()
