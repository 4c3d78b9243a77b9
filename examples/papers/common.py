"""What the two papers' experiments share: options, progress and intervals."""

import argparse
import sys
from pathlib import Path

import numpy as np
from scipy import stats


def new_parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--quick", action="store_true", help="a small run on generated data")
    parser.add_argument(
        "--pictures", type=Path, default=Path(), metavar="FOLDER", help="default: the current one"
    )
    return parser


def progress(items, title):
    """Count the items on standard error, which leaves the tables alone on standard output."""
    for done, item in enumerate(items, 1):
        yield item
        end = "\n" if done == len(items) else ""
        print(f"\r{title}: {done} of {len(items)}", end=end, file=sys.stderr, flush=True)


def mean_and_interval(differences, digits):
    """A cell such as "+1.5 (-0.2 to +3.2)": Student's 95% interval for independent values."""
    mean = np.mean(differences)
    reach = stats.sem(differences) * stats.t.ppf(0.975, len(differences) - 1)
    return f"{mean:+.{digits}f} ({mean - reach:+.{digits}f} to {mean + reach:+.{digits}f})"
