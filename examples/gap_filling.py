"""Cut blocks from real series, and compare fill_gaps with linear and seasonal interpolation.

Blocks are cut from the values that the competitors saw, never from those that were hidden.
NN5, M4 Hourly, EUNITE, the laser and CATS are read from the folder that the variable SKLY_DATA
names, and are left out without it. The other series come with the extra `examples`.
"""

import argparse
import os

import numpy as np
import pandas as pd
from benchmarks.suites import load_suite, read_data

import skly


def real_cases():
    """Name, series, main season, length of a block, and copies of each series to cut from."""
    from arch.data import sp500

    for name in ("m3-monthly", "m1-monthly", "tourism-monthly"):
        yield name, load_suite(name).series(), 12, 6, 1
    yield "sp500-volume, daily", [sp500.load()["Volume"].reset_index(drop=True)], 5, 10, 5
    if "SKLY_DATA" in os.environ:
        load = read_data("eunite.csv").query("held_out == 0")
        load = load["peak_load"].set_axis(pd.to_datetime(load["date"]))
        yield "eunite, daily", [load], 7, 14, 20
        yield "nn5, daily", load_suite("nn5").series(), 7, 14, 1
        yield "m4-hourly", load_suite("m4-hourly").series(), 24, 30, 1
        yield "laser, chaotic", [read_data("laser.csv").query("held_out == 0")["y"]], 8, 10, 10


def generated_cases():
    yield "generated, monthly", load_suite("generated").series(), 12, 6, 1


def cut_blocks(series, block, rng):
    """Hide about a tenth of a series, in blocks that have a value on both sides."""
    gappy = series.astype(float)
    for start in rng.integers(1, len(series) - block, max(len(series) // (10 * block), 1)):
        gappy.iloc[start : start + block] = np.nan
    return gappy


def linear(gappy):
    return gappy.interpolate(limit_direction="both")


def same_phase(gappy, season):
    """A straight line from one Monday to the next, or from one March to the next."""
    return linear(gappy.groupby(np.arange(len(gappy)) % season).transform(linear))


def seasonal_profile(gappy, season):
    """A straight line through the series without its mean profile, which is then added back."""
    phases, profile = np.arange(len(gappy)) % season, 0.0
    for _ in range(3):
        level = linear(gappy - profile).rolling(season, center=True, min_periods=1).mean()
        profile = (gappy - level).groupby(phases).transform("mean").fillna(0.0)
    return linear(gappy - profile) + profile


def with_skly(gappy_series):
    """One call for all the series. It is not told the season."""
    table = pd.concat(dict(enumerate(gappy_series)), names=["unique_id", "ds"])
    filled = skly.Forecaster(horizon=1, random_state=0).fill_gaps(table.reset_index(name="y"))
    return [values.to_numpy() for _, values in filled.groupby("unique_id")["y"]]


def scaled_error(truth, gappy, filled):
    """The mean absolute error in the blocks, over the series' mean absolute change."""
    return (truth - filled)[gappy.isna()].abs().mean() / truth.diff().abs().mean()


def compare(truths, season, block, seed):
    rng = np.random.default_rng(seed)
    gappy = [cut_blocks(truth, block, rng) for truth in truths]
    fills = {
        "linear": map(linear, gappy),
        "same phase": (same_phase(series, season) for series in gappy),
        "profile": (seasonal_profile(series, season) for series in gappy),
        "fill_gaps": with_skly(gappy),
    }
    return {
        method: np.mean(list(map(scaled_error, truths, gappy, filled)))
        for method, filled in fills.items()
    }


def rehearse_cats():
    """Hide the competition's five blocks at earlier places, the last again with no right side."""
    table = read_data("cats.csv")
    known = table["y"].where(table["held_out"] == 0)
    fills = {"linear": linear, "fill_gaps": skly.Forecaster(20, random_state=0).fill_gaps}
    errors = []
    for shift in range(40, 960, 20):
        truth = known.iloc[:-shift]
        cut = (truth.index + shift) % 1000 >= 980
        squares = {name: (fill(truth.mask(cut)) - truth)[cut] ** 2 for name, fill in fills.items()}
        errors.append(pd.DataFrame(squares).reset_index(drop=True))
    mean, sets = sum(errors) / len(errors), pd.DataFrame([each.mean() for each in errors])
    parts = {"first four blocks (E2)": mean[:80], "last block": mean[80:], "all five (E1)": mean}
    rows = {name: part.mean() for name, part in parts.items()}
    rows |= {f"E1 of one set, percentile {p}": sets.quantile(p / 100) for p in (10, 50, 90)}
    return pd.DataFrame(rows).T


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="use a few generated series")
    parser.add_argument("--seed", type=int, default=0, help="where the blocks fall")
    options = parser.parse_args()
    cases = generated_cases() if options.quick else real_cases()
    results = {
        name: {"series": len(series), "block": block}
        | compare(series * copies, season, block, options.seed)
        for name, series, season, block, copies in cases
    }
    print("Mean absolute error in the blocks, over the mean absolute change from step to step")
    print(pd.DataFrame.from_dict(results, orient="index").round(3).to_string())
    if "SKLY_DATA" in os.environ and not options.quick:
        print("\nMean squared error on CATS, in blocks cut from the known values")
        print(rehearse_cats().round().to_string())


if __name__ == "__main__":
    main()
