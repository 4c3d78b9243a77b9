"""Time and memory of each call through each interface, at a usual size and at ten times it.

    python examples/benchmarks/speed_calls.py --old ../released
    python examples/benchmarks/speed_calls.py explain total

The data is two years of generated daily sales, with three covariates and holidays. Each call runs
in a copy of one warm process, and its memory is what it adds to that. Dask runs on one thread, and
the command without its start-up. Shared libraries put 10 to 20 MB into every figure. Runs on Linux.
"""

import one_thread  # noqa: F401

# isort: split
import argparse
import io
import tempfile
import warnings
from contextlib import redirect_stderr
from functools import cached_property, partial
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from reporting import print_machine, print_table
from shops import IDS, receipts, shop_sales
from speed_release import run_with
from timing import duration, in_fork, ratio

import skly
from skly.cli import main as command
from skly.models import Naive
from skly.sktime import SklyForecaster

HORIZON, N_SHOPS, N_DAYS = 28, 10, 730
SETTINGS = {"horizon": HORIZON, "holidays": "DE", "random_state": 0}
Forecaster = partial(skly.Forecaster, **SETTINGS, id_col=IDS)
SAVE_IN_OLD_RELEASE = (
    "import sys, pandas, skly; table = pandas.read_parquet(sys.argv[1]);"
    "y, X = table[['unique_id', 'ds', 'y']].dropna(), table.drop(columns='y');"
    f"skly.Forecaster({HORIZON}, random_state=0).fit(y, X).save(sys.argv[2])"
)


class Job:
    """The inputs of one size, each made when a call first needs it, and outside the timing."""

    def __init__(self, folder, scale, n_shops, n_days, old_release):
        self.folder, self.old_release = Path(tempfile.mkdtemp(dir=folder)), old_release
        self.n_shops, self.n_days = scale * n_shops, n_days
        self.table = shop_sales(self.n_shops, n_days, HORIZON, 3)
        self.wide = shop_sales(n_shops, n_days, HORIZON, 3 * scale)
        self.y, self.X = self.table[[*IDS, "ds", "y"]].dropna(), self.table.drop(columns="y")
        self.results = {}

    def result(self, name):
        """What another call returned. It is made now if it was not asked for."""
        if name not in self.results:
            self.results[name] = in_fork(CALLS[name](self))[0]
        return self.results[name]

    def fitted(self, interface="Python"):
        return self.result(("fit", interface))

    def file(self, suffix):
        path = self.folder / f"sales.{suffix}"
        if not path.exists():
            write = getattr(self.table, f"to_{suffix.replace('xlsx', 'excel')}")
            in_fork(partial(write, path, index=False))
        return path

    @cached_property
    def saved(self):
        self.fitted().save(path := self.folder / "model.skly")
        return path

    @cached_property
    def indexed(self):
        """`y`, its `X` and the future `X`, as sktime has them."""
        table = self.table.assign(ds=self.table["ds"].dt.to_period("D"))
        table = table.set_index([*IDS, "ds"]).sort_index()
        past, future = table.dropna(), table[table["y"].isna()]
        return past[["y"]], past.drop(columns="y"), future.drop(columns="y")

    def command(self, name, *options):
        arguments = [name, self.file("csv"), *options, "--output", self.folder / "out.csv"]
        if "--load" not in options:
            arguments += ["--horizon", HORIZON, "--holidays", "DE", "--id", IDS[0], "--id", IDS[1]]

        def run():
            with redirect_stderr(io.StringIO()):
                command(list(map(str, arguments)), standalone_mode=False)

        return run


def computed(method, **arguments):
    return lambda: method(**arguments).compute()


def fit_on_dask(job):
    y, X = (dd.from_pandas(table, npartitions=4) for table in (job.y, job.X))
    return partial(Forecaster().fit, y, X)


def fit_raw_rows(job):
    forecaster = skly.Forecaster(HORIZON, model=Naive(), freq="day", aggregate="sum")
    return partial(forecaster.fit, receipts(job.n_shops, job.n_days, 10))


def fit_raw_rows_on_dask(job):
    fit = fit_raw_rows(job)
    return partial(fit.func, dd.from_pandas(*fit.args, npartitions=4))


def predict_in_sktime(job):
    fh = np.arange(1, HORIZON + 1)
    return partial(job.fitted("sktime").predict_interval, fh, job.indexed[2], [0.8, 0.95])


def next_day(job):
    last = job.y[job.y["ds"] == job.y["ds"].max()]
    return last.assign(ds=last["ds"] + pd.Timedelta(days=1))


def update_in_sktime(job):
    y = next_day(job)
    y = y.assign(ds=y["ds"].dt.to_period("D")).set_index([*IDS, "ds"]).sort_index()
    return partial(job.fitted("sktime").update, y, job.indexed[2].loc[y.index], False)


def load_old_file(job):
    table, path = job.folder / "old.parquet", job.folder / "old.skly"
    job.table.drop(columns="region").rename(columns={"shop": "unique_id"}).to_parquet(table)
    run_with(job.old_release, "-W", "ignore", "-c", SAVE_IN_OLD_RELEASE, table, path)
    return partial(skly.load, path)


MANY = "fit, 3 and 30 covariates", "Python"
OLD = "load a file of 0.1.0", "Python"
# Each entry prepares a call. A call's first interface is the one that the others are set against.
CALLS = {
    ("fit, no covariates or holidays", "Python"): lambda job: partial(
        Forecaster(holidays=None).fit, job.y
    ),
    ("fit, holidays alone", "Python"): lambda job: partial(Forecaster().fit, job.y),
    ("fit", "Python"): lambda job: partial(Forecaster().fit, job.y, job.X),
    ("fit", "sktime"): lambda job: partial(SklyForecaster(**SETTINGS).fit, *job.indexed[:2]),
    ("fit", "Dask"): fit_on_dask,
    ("fit", "command, with the forecast"): lambda job: job.command("forecast"),
    MANY: lambda job: partial(Forecaster().fit, job.wide, job.wide),
    ("fit Naive to raw rows, 10 a day", "Python"): fit_raw_rows,
    ("fit Naive to raw rows, 10 a day", "Dask"): fit_raw_rows_on_dask,
    ("predict", "Python"): lambda job: job.fitted().predict,
    ("predict", "sktime"): predict_in_sktime,
    ("predict", "Dask"): lambda job: computed(job.fitted("Dask").predict),
    ("predict", "command, with --load"): lambda job: job.command("forecast", "--load", job.saved),
    ("update, a day", "Python"): lambda job: partial(job.fitted().update, next_day(job)),
    ("update, a day", "sktime"): update_in_sktime,
    ("explain", "Python"): lambda job: job.fitted().explain,
    ("explain", "Dask"): lambda job: computed(job.fitted("Dask").explain),
    ("explain, 3 and 30 covariates", "Python"): lambda job: job.result(MANY).explain,
    ("predict_total", "Python"): lambda job: partial(job.fitted().predict_total, "region", 7),
    ("predict_total", "Dask"): lambda job: computed(
        job.fitted("Dask").predict_total, by="region", over=7
    ),
    ("predict_total", "command, with --load"): lambda job: job.command(
        "forecast", "--load", job.saved, "--total-by", "region", "--total-over", 7
    ),
    ("simulate", "Python"): lambda job: job.fitted().simulate,
    ("simulate", "Dask"): lambda job: computed(job.fitted("Dask").simulate),
    ("read CSV", "pandas"): lambda job: partial(pd.read_csv, job.file("csv"), parse_dates=["ds"]),
    ("read CSV", "read_file"): lambda job: partial(skly.read_file, job.file("csv")),
    ("read Excel", "pandas"): lambda job: partial(
        pd.read_excel, job.file("xlsx"), engine="calamine"
    ),
    ("read Excel", "read_file"): lambda job: partial(skly.read_file, job.file("xlsx")),
    ("read Parquet", "pandas"): lambda job: partial(pd.read_parquet, job.file("parquet")),
    ("read Parquet", "read_file"): lambda job: partial(skly.read_file, job.file("parquet")),
    ("compare", "Python"): lambda job: partial(
        skly.compare, job.y, X=job.X, id_col=IDS, **SETTINGS
    ),
    ("compare", "command"): lambda job: job.command("compare"),
    ("report", "Python"): lambda job: partial(
        skly.write_report, job.folder / "report.html", job.fitted(), job.y, job.X
    ),
    ("report", "command, with the fit"): lambda job: job.command(
        "forecast", "--report", job.folder / "report.html"
    ),
    ("load", "Python"): lambda job: partial(skly.load, job.saved),
    OLD: load_old_file,
}


def measure(job, name):
    """CPU seconds and added GB. Only a forecaster is sent back, for the calls that need one."""
    call = CALLS[name](job)

    def run():
        result = call()
        return result if name[0] in ("fit", MANY[0]) else None

    job.results[name], *cost = in_fork(run)
    return cost


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("words", nargs="*", help="only the calls whose names hold one of these")
    parser.add_argument("--old", type=Path, help="a checkout of 0.1.0, to write an old file with")
    parser.add_argument("--quick", action="store_true", help="tiny sizes: figures mean nothing")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    dask.config.set(scheduler="synchronous")
    print_machine(["skly", "pandas", "sktime", "dask"])
    names = [name for name in CALLS if any(word in name[0] for word in options.words or [""])]
    names = [name for name in names if options.old or name != OLD]
    with tempfile.TemporaryDirectory() as folder:
        warm_up(Job(folder, 1, 5, N_DAYS, None))
        sizes = (2, 70) if options.quick else (N_SHOPS, N_DAYS)
        scales = (1, 2) if options.quick else (1, 10)
        jobs = [Job(folder, scale, *sizes, options.old) for scale in scales]
        costs = {name: [measure(job, name) for job in jobs] for name in names}
    rows, first_seconds = [], {}
    for (call, interface), (small, large) in costs.items():
        cells = {
            f"{job.n_shops} shops": f"{duration(seconds)}, {1000 * memory:.0f} MB"
            for job, (seconds, memory) in zip(jobs, (small, large), strict=True)
        }
        cells["Time's growth"], cells["Memory's"] = map(ratio, np.divide(large, small))
        cells["Of the first"] = ratio(large[0] / first_seconds.setdefault(call, large[0]))
        rows.append({"Call": call, "Through": interface, **cells})
    print_table("CPU time and added memory", rows)


def warm_up(job):
    """Import, and load the kernels, in this process."""
    job.command("forecast", "--report", job.folder / "report.html")()
    skly.compare(job.y["y"].to_numpy()[:100], 2)
    fit_raw_rows_on_dask(job)()
    SklyForecaster(model=Naive()).fit(*job.indexed[:2]).predict([1], job.indexed[2])


if __name__ == "__main__":
    main()
