"""The default forecaster on large inputs. Each call runs in a process of its own.

Peak memory is that process's, so it includes the interpreter, the libraries and the input.
"""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from reporting import print_table
from scores import Forecast, score, seasonal_naive
from suites import monthly_series
from timing import cpu_seconds, duration, in_child, ratio

import skly
from skly.cli import main as command

HORIZON = 12
Forecaster = partial(skly.Forecaster, horizon=HORIZON, random_state=0)


def run(quick):
    many, points, few = (3, 300, 2) if quick else (100_000, 10_000_000, 2000)
    print_table("Fit and forecast, with intervals", [largest_panel(many), longest_series(points)])
    print_table("Ten times the series, of 120 months each", growth(few))
    sizes = [many] if quick else [10 * few, many]
    print_table("Two cores against one, by the clock", [two_cores(size) for size in sizes])


def largest_panel(n_series):
    (seconds, gain), peak = in_child(_forecast_panel, n_series)
    cells = {"CPU time": duration(seconds), "Peak": f"{peak:.2f} GB"}
    return {
        "Input": f"{n_series:,} series of 120 months",
        **cells,
        "MASE / seasonal naive's": f"{gain:.2f}",
    }


def longest_series(n_points):
    seconds, peak = in_child(_forecast_series, n_points)
    return {
        "Input": f"One series of {n_points:,} minutes",
        "CPU time": duration(seconds),
        "Peak": f"{peak:.2f} GB",
    }


def growth(n_series):
    sizes = (n_series, 10 * n_series)
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name, prepare in CALLS.items():
            small, large = (in_child(_time_call, prepare, n, Path(folder) / str(n)) for n in sizes)
            cells = {
                f"{n:,} series": f"{duration(seconds)}, {peak:.2f} GB"
                for n, (seconds, peak) in zip(sizes, (small, large), strict=True)
            }
            time_growth, peak_growth = map(ratio, np.divide(large, small))
            rows.append({"Call": name, **cells, "Time": time_growth, "Memory": peak_growth})
    return rows


def two_cores(n_series):
    table = monthly_series(n_series).table()
    _warm_up()
    times = {}
    for n_jobs in (1, 2):
        start = time.perf_counter()
        _forecast(table, n_jobs=n_jobs)
        times[n_jobs] = time.perf_counter() - start
    cells = {f"n_jobs={n_jobs}": duration(seconds) for n_jobs, seconds in times.items()}
    gains = {"Gain": ratio(times[1] / times[2]), "sgemm's gain": ratio(_gain_of_sgemm(n_series))}
    return {"Series": f"{n_series:,}", **cells, **gains}


def _gain_of_sgemm(size):
    """The most that a second core can give here: two virtual ones may share one real one."""
    square, seconds = np.ones((min(size, 3000),) * 2, np.float32), []
    for threads in (1, 2):
        start = time.perf_counter()
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(np.matmul, [square] * 8, [square] * 8))
        seconds.append(time.perf_counter() - start)
    return seconds[0] / seconds[1]


# Each of these prepares a call, outside the timing. Those after "fit" use the model that it saves.


def _fit(table, stem):
    return lambda: Forecaster().fit(table).save(stem.with_suffix(".skly"))


def _predict(table, stem):
    return partial(_load(table, stem)().predict, level=[80, 95])


def _update(table, stem):
    last = table[table["ds"] == table["ds"].max()]
    return partial(
        _load(table, stem)().update, last.assign(ds=last["ds"] + pd.DateOffset(months=1))
    )


def _save(table, stem):
    return partial(_load(table, stem)().save, stem.with_suffix(".copy"))


def _load(table, stem):
    return partial(skly.load, stem.with_suffix(".skly"))


def _backtest(table, stem):
    return partial(Forecaster().backtest, table, n_origins=3, refit=False)


def _fill_gaps(table, stem):
    gaps = np.random.default_rng(0).random(len(table)) < 0.05
    return partial(Forecaster().fill_gaps, table.assign(y=table["y"].mask(gaps)))


def _command(table, stem):
    source, target = stem.with_suffix(".csv"), stem.with_suffix(".out.csv")
    table.to_csv(source, index=False, float_format="%.3f")
    arguments = ["forecast", str(source), "--horizon", str(HORIZON), "--output", str(target)]
    return partial(command, arguments, standalone_mode=False)


CALLS = {
    "fit, then save": _fit,
    "predict": _predict,
    "update, a row each": _update,
    "save": _save,
    "load": _load,
    "backtest, 3 origins, one fit": _backtest,
    "fill_gaps, 5% missing": _fill_gaps,
    "skly forecast": _command,
}


def _time_call(prepare, n_series, stem):
    _warm_up()
    return cpu_seconds(prepare(monthly_series(n_series).table(), stem))


def _forecast_panel(n_series):
    _warm_up()
    suite = monthly_series(n_series, horizon=HORIZON)
    table = suite.table()
    start = time.process_time()
    point = _forecast(table)["forecast"].to_numpy().reshape(suite.hidden.shape)
    seconds = time.process_time() - start
    ours, naive = (score(suite, Forecast(f))["mase"] for f in (point, seasonal_naive(suite)))
    return seconds, ours / naive


def _forecast_series(n_points):
    _warm_up()
    values = np.sin(2 * np.pi * np.arange(n_points) / 1440)
    values += np.random.default_rng(0).normal(scale=0.2, size=n_points)
    series = pd.Series(values, index=pd.date_range("2000", periods=n_points, freq="min"))
    return cpu_seconds(partial(_forecast, series))


def _forecast(data, **settings):
    return Forecaster(**settings).fit(data).predict(level=[80, 95])


def _warm_up():
    """Load the compiled kernels."""
    _forecast(monthly_series(2, length=40).table())
