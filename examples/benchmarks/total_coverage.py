"""How often the intervals of totals over the horizon cover, on the public suites.

    python examples/benchmarks/total_coverage.py
    python examples/benchmarks/total_coverage.py --holdout --suites m3-monthly --sample 200

Each suite is one fit. A series with a missing hidden value has no total, and is left out.
"""

import one_thread  # noqa: F401

# isort: split
import argparse
import warnings

import numpy as np
from reporting import print_machine, print_table
from suites import SUITES, load_suite

import skly


def parse_options():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    add("--suites", nargs="+", choices=SUITES, default=SUITES, metavar="SUITE")
    add("--sample", type=int, help="score this many series of each suite")
    add("--holdout", action="store_true", help="score the last known values, not the hidden ones")
    add("--seed", type=int, default=0)
    add("--quick", action="store_true", help="a few generated series")
    return parser.parse_args()


def coverage(table, actual, level):
    is_inside = (table[f"lo_{level}"] <= actual) & (actual <= table[f"hi_{level}"])
    return f"{100 * is_inside[~np.isnan(actual)].mean():.1f}"


def measure(suite, seed):
    forecaster = skly.Forecaster(suite.horizon, random_state=seed).fit(suite.table())
    totals, actual = forecaster.predict_total(), suite.hidden.sum(axis=1)
    return {
        "Totals": f"{np.isfinite(actual).sum():,}",
        "At 80": coverage(totals, actual, 80),
        "At 95": coverage(totals, actual, 95),
        "Single steps at 80": coverage(forecaster.predict(), suite.hidden.ravel(), 80),
    }


def main():
    options, rows = parse_options(), []
    print_machine(["skly"])
    warnings.simplefilter("ignore", skly.DataNotice)
    for name in ["generated"] if options.quick else options.suites:
        try:
            suite = load_suite(name, options.holdout).sample(options.sample)
        except (FileNotFoundError, ModuleNotFoundError) as error:
            print(f"\nSkipped {name}: {error}")
        else:
            rows.append({"Suite": name, **measure(suite, options.seed)})
    print_table(f"Totals of the {'last known' if options.holdout else 'hidden'} values", rows)


if __name__ == "__main__":
    main()
