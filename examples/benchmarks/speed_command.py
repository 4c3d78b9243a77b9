"""The command: start-up by the clock, the first run after installing, and reading a large file."""

import os
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from reporting import print_table
from suites import monthly_series
from timing import duration, installed, race, ratio, versus

from skly import read_file

SKLY = str(Path(sysconfig.get_path("scripts")) / "skly")
REFERENCE = "import sklearn.neural_network, pandas"
IMPORTS = {
    "skly": "from skly import Forecaster",
    "skforecast": "from skforecast.recursive import ForecasterRecursive",
    "mlforecast": "from mlforecast import MLForecast",
}


def run(quick):
    with tempfile.TemporaryDirectory() as folder:
        print_table("Start-up, by the clock", start_up(Path(folder), quick))
        n_series, rounds = (2, 1) if quick else (1000, 3)
        tables = {
            "One series": minutes(1000 * n_series),
            "Many series": monthly_series(n_series, length=1000).table(),
        }
        rows = [reading(name, table, Path(folder), rounds) for name, table in tables.items()]
        print_table("Reading a clean CSV file", rows)


def start_up(folder, quick):
    small = folder / "small.csv"
    monthly_series(1).table()[["ds", "y"]].to_csv(small, index=False)
    forecast = [SKLY, "forecast", str(small), "--horizon", "12"]
    statements = [REFERENCE] if quick else [REFERENCE, *installed(IMPORTS).values()]
    commands = {f"`{line}`": [sys.executable, "-c", line] for line in statements}
    commands |= {"`skly --help`": [SKLY, "--help"], "`skly forecast`, 120 rows": forecast}
    best = dict.fromkeys(commands, np.inf)
    for name in [*commands] * (1 if quick else 3):
        best[name] = min(best[name], clock_seconds(commands[name]))
    if not quick:
        empty_cache = str(folder / "cache")
        best["The same, compiling first"] = clock_seconds(forecast, NUMBA_CACHE_DIR=empty_cache)
    reference = best[f"`{REFERENCE}`"]
    return [
        {
            "Command": name,
            "Time": duration(seconds),
            "Against the first": ratio(seconds / reference),
        }
        for name, seconds in best.items()
    ]


def clock_seconds(command, **variables):
    # Let the first round write the bytecode that an installation by pip would have.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", **variables}
    start = time.perf_counter()
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return time.perf_counter() - start


def reading(name, table, folder, rounds):
    path = folder / "large.csv"
    table.to_csv(path, index=False, float_format="%.3f")
    calls = {
        "skly": lambda: read_file(path),
        "`read_csv`, `to_datetime`": lambda: pd.to_datetime(pd.read_csv(path)["ds"]),
    }
    return {"File": f"{name}, {len(table):,} rows", **versus(race(calls, rounds))}


def minutes(n_rows):
    values = 1000 + np.random.default_rng(0).normal(size=n_rows).cumsum()
    return pd.DataFrame({"ds": pd.date_range("2020", periods=n_rows, freq="min"), "y": values})
