"""Score the default forecaster on series unlike the competitions' suites.

    python examples/benchmarks/other_series.py
    python examples/benchmarks/other_series.py --holdout --checks laser eunite

Random walks and white noise have a known best forecast, so they show harm. The laser and EUNITE
are read from the folder that the variable SKLY_DATA names.
"""

import one_thread  # noqa: F401

# isort: split
import argparse

import numpy as np
import pandas as pd
from forecasters import skly_alone, skly_together
from reporting import median_and_range, print_machine, print_table
from scores import score
from suites import Suite, read_data

import skly

LENGTH, HORIZON = 120, 12
FITS = {"together": skly_together, "alone": skly_alone}


def walks(options):
    suite = generated_suite(lambda rng, shape: 100 + rng.normal(size=shape).cumsum(axis=1), options)
    last = np.array([values[-1:] for values in suite.known])
    title = f"Random walks, against the last value (a band should widen {HORIZON**0.5:.2f} times)"
    print_table(title, compare_with_best(suite, last))


def noise(options):
    suite = generated_suite(lambda rng, shape: 100 + rng.normal(size=shape), options)
    mean = np.mean(suite.known, axis=1, keepdims=True)
    print_table("White noise, against the mean", compare_with_best(suite, mean))


def counts(options):
    def draw(rng, shape):
        chance, size = rng.uniform([0.05, 0.5], [0.45, 5], size=(shape[0], 2)).T[..., None]
        return (rng.random(shape) < chance) * (1.0 + rng.poisson(size, shape))

    suite = generated_suite(draw, options)
    totals = {name: fit(suite, 0).point.sum() / suite.hidden.sum() for name, fit in FITS.items()}
    rows = [
        {"Fit": name, "Forecast total / true": f"{total:.3f}"} for name, total in totals.items()
    ]
    print_table("Intermittent counts", rows)


def laser(options):
    known, hidden = split(read_data("laser.csv"), options.holdout)

    def nmse(seed):
        forecaster = skly.Forecaster(horizon=len(hidden), random_state=seed)
        forecast = forecaster.fit(known["y"].to_numpy(float)).predict()["forecast"].to_numpy()
        return np.mean((forecast - hidden["y"]) ** 2) / hidden["y"].var(ddof=0)

    cell = median_and_range([nmse(seed) for seed in range(5)], 3)
    print_table("The Santa Fe laser, 100 steps", [{"Seeds": 5, "NMSE": cell}])


def eunite(options):
    table = read_data("eunite.csv")
    known, hidden = split(table.set_index(pd.to_datetime(table["date"])), options.holdout)
    drivers = ["temperature", "holiday"]

    def mape(seed):
        forecaster = skly.Forecaster(horizon=len(hidden), random_state=seed)
        forecaster.fit(known["peak_load"], X=known[drivers])
        forecast = forecaster.predict(X=hidden[drivers])["forecast"].to_numpy()
        return 100 * np.mean(np.abs(forecast / hidden["peak_load"] - 1))

    cell = median_and_range([mape(seed) for seed in range(3)], 2)
    title = "EUNITE, 31 days, given the true temperatures (which the competition withheld)"
    print_table(title, [{"Seeds": 3, "MAPE": cell}])


def generated_suite(draw, options):
    """Monthly dates invite a season that is not there. A holdout gets draws of its own."""
    values = draw(np.random.default_rng(int(options.holdout)), (options.series, LENGTH + HORIZON))
    return Suite(list(values[:, :LENGTH]), values[:, LENGTH:], season=1, frequency="MS")


def compare_with_best(suite, best):
    rows = []
    for name, fit in FITS.items():
        forecast = fit(suite, 0)
        errors, least = forecast.point - suite.hidden, best - suite.hidden
        scores = score(suite, forecast)
        lower, upper = forecast.bounds[80]
        widths = (upper - lower).mean(axis=0)
        row = {
            "Fit": name,
            "MAE ratio": f"{np.abs(errors).mean() / np.abs(least).mean():.3f}",
            "RMSE ratio": f"{np.linalg.norm(errors) / np.linalg.norm(least):.3f}",
            "Cover 80": f"{scores['cover_80']:.1f}",
            "Cover 95": f"{scores['cover_95']:.1f}",
            "Last width / first": f"{widths[-1] / widths[0]:.2f}",
        }
        rows.append(row)
    return rows


def split(table, holdout):
    """The known rows and the hidden ones, or in their place as many of the last known."""
    known, hidden = table[table["held_out"] == 0], table[table["held_out"] == 1]
    return (known[: -len(hidden)], known[-len(hidden) :]) if holdout else (known, hidden)


def main():
    checks = {check.__name__: check for check in (walks, noise, counts, laser, eunite)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    add("--checks", nargs="+", choices=checks, default=list(checks))
    add("--series", type=int, default=400, help="how many of each generated kind")
    add("--holdout", action="store_true", help="score the last known values, not the hidden ones")
    add("--quick", action="store_true", help="a few series of the generated kinds only")
    options = parser.parse_args()
    if options.quick:
        options.checks, options.series = ["walks", "noise", "counts"], 2
    print_machine(["skly"])
    for name in options.checks:
        try:
            checks[name](options)
        except FileNotFoundError as error:
            print(f"\nSkipped {name}: {error}")


if __name__ == "__main__":
    main()
