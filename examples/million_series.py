"""Forecast many series from Parquet to Parquet on a Dask cluster.

    python examples/million_series.py FOLDER --series 1000000 --check
    python examples/million_series.py FOLDER --address tcp://scheduler:8786

Without an address it starts two local workers of 2 GB each. On a real cluster, FOLDER must be
storage that every worker reaches. The series are generated: 120 months of level, trend, season
and noise. Each lies in two files. Peak memory is read as Linux reports it.
"""

import argparse
import copy
import resource
import time
from contextlib import contextmanager

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, as_completed, futures_of

import skly

MONTHS = pd.date_range("2015-01-31", periods=120, freq="ME")
HORIZON = 18
SERIES_PER_BLOCK = 10_000
MANY_WORKERS = 100


def make_sales(first, total):
    """A block of series, the same on every run."""
    numbers = np.arange(first, min(first + SERIES_PER_BLOCK, total))
    random, steps = np.random.default_rng(first), np.arange(len(MONTHS))
    level, trend, swing, phase = random.uniform(size=(4, len(numbers), 1))
    season = 0.3 * swing * np.sin(2 * np.pi * (steps / 12 + phase))
    noise = random.normal(0, 0.05, season.shape)
    sales = (50 + 500 * level) * (1 + (trend - 0.3) * steps / 200 + season + noise)
    ids = pd.Index([f"item_{number:07}" for number in numbers]).repeat(len(MONTHS))
    return pd.DataFrame({"unique_id": ids, "ds": np.tile(MONTHS, len(numbers)), "y": sales.ravel()})


def make_file(number, total):
    """The first five years of a block, or the last five."""
    block, is_late = divmod(number, 2)
    sales = make_sales(block * SERIES_PER_BLOCK, total)
    return sales[(sales["ds"] >= MONTHS[60]) == is_late]


def write_sales(folder, n_series):
    n_files = 2 * len(range(0, n_series, SERIES_PER_BLOCK))
    sales = dd.from_map(make_file, range(n_files), total=n_series)
    sales.to_parquet(f"{folder}/sales", write_index=False)


def forecast_folder(client, folder):
    """The job itself. Return the forecaster, and what each of its two steps cost."""
    sales = dd.read_parquet(f"{folder}/sales")
    with measured(client, "Fit") as fit:
        forecaster = skly.Forecaster(horizon=HORIZON, random_state=0).fit(sales)
    with measured(client, "Predict") as predict:
        forecaster.predict().to_parquet(f"{folder}/forecasts", write_index=False)
    return forecaster, [fit, predict]


@contextmanager
def measured(client, name):
    """Seconds on the clock, and of CPU in this process and on all workers."""

    def read_clocks():
        workers = sum(client.run(time.process_time).values())
        return pd.Series({"clock": time.time(), "here": time.process_time(), "workers": workers})

    cost, start = {}, read_clocks()
    yield cost
    cost.update(read_clocks() - start)
    print(
        f"{name}: {cost['clock']:.1f} s; CPU {cost['workers']:.1f} s on the workers and "
        f"{cost['here']:.1f} s in this process"
    )


def peak_gigabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def print_estimate(costs, n_partitions):
    """Amdahl's law. With a local cluster, this process also holds the scheduler."""
    serial, shared = (sum(cost[where] for cost in costs) for where in ("here", "workers"))
    rounds = -(-n_partitions // MANY_WORKERS)
    print(
        f"Estimate, not measured: {MANY_WORKERS} workers would take "
        f"{serial + shared * rounds / n_partitions:.0f} s. That is this process's {serial:.1f} s, "
        f"plus {rounds} in {n_partitions} partitions' share of the workers' {shared:.1f} s. It "
        "leaves out the network, storage and the scheduler's extra work."
    )


def forecast_with_a_stop(client, forecaster, folder):
    """Forecast again, and stop a worker once half of the partitions are done."""
    lazy = forecaster.predict().persist()
    finished = as_completed(futures_of(lazy))
    done = [next(finished) for _ in range(-(-lazy.npartitions // 2))]
    client.restart_workers(client.who_has(done[-1])[done[-1].key][:1])
    print(f"Stopped a worker after {len(done)} of {lazy.npartitions} partitions")
    lazy.to_parquet(f"{folder}/after_a_stop", write_index=False)


def forecast_without_dask(sample_ids, n_series):
    """The forecasts of one process and pandas alone, which takes a block of series at a time."""
    firsts = range(0, n_series, SERIES_PER_BLOCK)
    blocks = (make_sales(first, n_series) for first in firsts)
    sample = pd.concat(block[block["unique_id"].isin(sample_ids)] for block in blocks)
    forecaster = skly.Forecaster(horizon=HORIZON, random_state=0).fit(sample)
    blocks = (make_sales(first, n_series) for first in firsts)
    return pd.concat(
        copy.copy(forecaster).update(block).predict(ids=block["unique_id"].unique())
        for block in blocks
    )


def largest_difference(path, expected):
    """Relative, over all forecasts and bounds. Only this check gathers them in one process."""
    found = pd.read_parquet(path).astype({"unique_id": str})
    found = found.set_index(["unique_id", "ds"]).sort_index()
    if not found.index.equals(expected.index):
        raise SystemExit(f"{path} has other rows than one process gives.")
    return np.abs(found.to_numpy() / expected.to_numpy() - 1).max()


def run(client, folder, n_series, check):
    write_sales(folder, n_series)
    print(f"{n_series:,} series of {len(MONTHS)} months, on {len(client.nthreads())} workers")
    forecaster, costs = forecast_folder(client, folder)
    forecasts = dd.read_parquet(f"{folder}/forecasts")
    print(f"Wrote {len(forecasts):,} rows of forecasts")
    peaks = ", ".join(f"{peak:.2f}" for peak in client.run(peak_gigabytes).values())
    print(f"Peak memory: {peaks} GB on the workers and {peak_gigabytes():.2f} GB in this process")
    print_estimate(costs, forecasts.npartitions)
    if check:
        forecast_with_a_stop(client, forecaster, folder)
        expected = forecast_without_dask(forecaster.ids_, n_series).set_index(["unique_id", "ds"])
        for name in ("forecasts", "after_a_stop"):
            difference = largest_difference(f"{folder}/{name}", expected)
            print(f"Largest relative difference from one process, in {name}: {difference:.1e}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", help="a new folder for sales/ and forecasts/")
    parser.add_argument("--series", type=int, default=1_000_000)
    parser.add_argument("--address", help="a running scheduler, in place of local workers")
    parser.add_argument(
        "--check",
        action="store_true",
        help="forecast again with a worker restarted midway, and compare both with one process",
    )
    options = parser.parse_args()

    # By default a worker hands each freed array back to the system, and pays to get it again.
    dask.config.set({"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None})
    local = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "2GB"}
    local |= {"host": "127.0.0.1", "dashboard_address": None}
    with Client(options.address) if options.address else Client(**local) as client:
        run(client, options.folder, options.series, options.check)


if __name__ == "__main__":
    main()
