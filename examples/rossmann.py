"""Real drugstore sales: what promotions and holidays add, and why a forecast is high or low.

python examples/rossmann.py train.csv

The file is that of Kaggle's competition "Rossmann Store Sales", by Dirk Rossmann GmbH.
"""

import sys

import pandas as pd

import skly

N_STORES, LAST_DAY = 30, "2014-03-31"


def main(path):
    table = pd.read_csv(path, usecols=["Store", "Date", "Sales", "Promo"], parse_dates=["Date"])
    table = table[(table["Store"] <= N_STORES) & (table["Date"] <= LAST_DAY)]
    forecaster = skly.Forecaster(
        28, id_col="Store", time_col="Date", target_col="Sales", random_state=0
    )
    for name, X, holidays in [
        ("sales alone", None, None),
        ("with promotions", table, None),
        ("and with holidays", table, "DE"),
    ]:
        folds = forecaster.set_params(holidays=holidays).backtest(table, X, 4, refit=False)
        error = (folds["forecast"] - folds["actual"]).abs().sum() / folds["actual"].sum()
        print(f"{name}: errors are {error:.1%} of sales")

    forecaster.fit(table[table["Date"] < "2013-12-16"], table)
    parts = forecaster.explain(ids=[1]).drop(columns="Store").set_index("Date")
    print(parts[:"2013-12-27"].round())


if __name__ == "__main__":
    main(sys.argv[1])
