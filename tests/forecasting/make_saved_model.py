"""Remake the saved model of the current format version, and the forecast that it must give.

Run this only while that version is unreleased. After a release, raise FORMAT_VERSION first, so
that the older file stays as a test.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import skly
from skly.persistence import FORMAT_VERSION

if __name__ == "__main__":
    random = np.random.default_rng(0)
    months = pd.date_range("2020-01-31", periods=51, freq="ME")
    X = pd.DataFrame({"promo": random.choice(["none", "tv"], 51)}, index=months)
    sales = 100 + 10 * np.sin(months.month * np.pi / 6) + 8 * (X["promo"] == "tv")
    sales = (sales + random.normal(size=51)).iloc[:48]
    network = skly.BackpropMLPRegressor(hidden_layer_sizes=(4,), max_iter=20)
    forecaster = skly.Forecaster(3, regressor=network, random_state=0).fit(sales, X)

    path = Path(__file__).parent / "saved" / f"version_{FORMAT_VERSION}.skly"
    forecaster.save(path)
    forecaster.predict().to_csv(path.with_suffix(".csv"))
