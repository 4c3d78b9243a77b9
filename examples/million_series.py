"""Forecast many series from Parquet to Parquet on a Dask cluster.

    python examples/million_series.py FOLDER --series 1000000
    python examples/million_series.py FOLDER --address tcp://scheduler:8786

Without an address it starts two local workers of 2 GB each. On a real cluster, FOLDER must be
storage that every worker reaches. The series are generated: 120 months of level, trend, season
and noise.
"""

import argparse
import time

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client

import skly

MONTHS = pd.date_range("2015-01-31", periods=120, freq="ME")
SERIES_PER_FILE = 10_000


def make_sales(first, total):
    """One file's series, the same on every run."""
    numbers = np.arange(first, min(first + SERIES_PER_FILE, total))
    random, steps = np.random.default_rng(first), np.arange(len(MONTHS))
    level, trend, swing, phase = random.uniform(size=(4, len(numbers), 1))
    season = 0.3 * swing * np.sin(2 * np.pi * (steps / 12 + phase))
    noise = random.normal(0, 0.05, season.shape)
    sales = (50 + 500 * level) * (1 + (trend - 0.3) * steps / 200 + season + noise)
    ids = pd.Index([f"item_{number:07}" for number in numbers]).repeat(len(MONTHS))
    return pd.DataFrame({"unique_id": ids, "ds": np.tile(MONTHS, len(numbers)), "y": sales.ravel()})


def forecast_folder(folder, n_series):
    """Write the input, then forecast it. Return the seconds that fit and predict took."""
    sales = dd.from_map(make_sales, range(0, n_series, SERIES_PER_FILE), total=n_series)
    sales.to_parquet(f"{folder}/sales", write_index=False)

    start = time.perf_counter()
    forecaster = skly.Forecaster(horizon=18, random_state=0).fit(dd.read_parquet(f"{folder}/sales"))
    fitted = time.perf_counter()
    forecaster.predict().to_parquet(f"{folder}/forecasts", write_index=False)
    return fitted - start, time.perf_counter() - fitted


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", help="a new folder for sales/ and forecasts/")
    parser.add_argument("--series", type=int, default=1_000_000)
    parser.add_argument("--address", help="a running scheduler, in place of local workers")
    options = parser.parse_args()

    local = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "2GB"}
    local |= {"host": "127.0.0.1", "dashboard_address": None}
    with Client(options.address) if options.address else Client(**local):
        fit, predict = forecast_folder(options.folder, options.series)
        forecasts = dd.read_parquet(f"{options.folder}/forecasts")
        print(forecasts.head(npartitions=1))
        print(f"{len(forecasts):,} rows; fit took {fit:.1f} s and predict {predict:.1f} s")


if __name__ == "__main__":
    main()
