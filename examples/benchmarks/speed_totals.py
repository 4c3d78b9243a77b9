"""The cost of totals for 100,000 series of 120 months, beside that of `predict`.

    python examples/benchmarks/speed_totals.py

Peak memory is the whole process's, with the input and the fit.
"""

import one_thread  # noqa: F401

# isort: split
import sys
import warnings
from functools import partial

from reporting import print_machine, print_table
from suites import monthly_series
from timing import cpu_seconds, duration, in_child, ratio

import skly


def time_calls(n_series):
    table = monthly_series(n_series).table()
    table["group"] = table["unique_id"] % 100
    forecaster = skly.Forecaster(12, id_col=["group", "unique_id"], random_state=0).fit(table)
    del table
    calls = {
        "`predict`": forecaster.predict,
        "First totals, by series": forecaster.predict_total,
        "Then by 100 groups": partial(forecaster.predict_total, by="group"),
        "Then in all": partial(forecaster.predict_total, by=[]),
    }
    return {name: cpu_seconds(call) for name, call in calls.items()}


def warm_and_time(n_series):
    warnings.simplefilter("ignore", skly.DataNotice)
    time_calls(6)
    return time_calls(n_series)


def main():
    n_series = 6 if "--quick" in sys.argv else 100_000
    print_machine(["skly"])
    times, peak = in_child(warm_and_time, n_series)
    times["All three"] = sum(times.values()) - times["`predict`"]
    rows = [
        {
            "Call": name,
            "CPU time": duration(seconds),
            "Of predict": ratio(seconds / times["`predict`"]),
        }
        for name, seconds in times.items()
    ]
    print_table(f"{n_series:,} series, in at most {peak:.2f} GB", rows)


if __name__ == "__main__":
    main()
