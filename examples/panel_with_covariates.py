"""A weekly retail panel with prices and promotions: backtest, forecast, save and update.

python examples/panel_with_covariates.py
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import skly

HORIZON = 8


def make_stores(n_stores=12, n_weeks=156):
    """Generated sales, which follow the price, the promotion, the store's format and the year."""
    random = np.random.default_rng(0)
    stores = pd.DataFrame({"store": [f"store_{number:02}" for number in range(n_stores)]})
    stores["format"] = random.choice(["city", "mall"], n_stores)
    weeks = pd.DataFrame({"week": pd.date_range("2022-01-02", periods=n_weeks, freq="W")})
    table = stores.merge(weeks, how="cross")
    table["price"] = random.uniform(8, 12, len(table)).round(2)
    table["promo"] = random.choice(["none", "mail", "tv"], len(table), p=[0.7, 0.2, 0.1])
    table["sales"] = (
        table["format"].map({"city": 150, "mall": 220})
        + table["promo"].map({"none": 0, "mail": 10, "tv": 25})
        - 6 * table["price"]
        + 15 * np.sin(2 * np.pi * table["week"].dt.day_of_year / 365)
        + random.normal(0, 2, len(table))
    )
    return table


def mean_error(folds):
    return (folds["forecast"] - folds["actual"]).abs().mean()


def main():
    table = make_stores()
    plan = table[["store", "week", "format", "price", "promo"]]  # known ahead of time
    today = table["week"].max() - pd.Timedelta(weeks=HORIZON + 1)
    history = table[table["week"] <= today]
    forecaster = skly.Forecaster(
        HORIZON, id_col="store", time_col="week", target_col="sales", random_state=0
    )

    for name, X in [("without covariates", None), ("with covariates", plan)]:
        folds = forecaster.backtest(history, X, n_origins=3, refit=False)
        print(f"Mean absolute error {name}: {mean_error(folds):.1f}")

    with tempfile.TemporaryDirectory() as folder:
        forecaster.fit(history, plan).save(Path(folder) / "stores.skly")
        next_week = table[table["week"] == today + pd.Timedelta(weeks=1)]
        forecaster = skly.load(Path(folder) / "stores.skly").update(next_week)

    print(forecaster.predict(ids=["store_00"], level=80).round({"forecast": 1}))


if __name__ == "__main__":
    main()
