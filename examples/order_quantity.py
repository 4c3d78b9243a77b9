"""From daily sales to an order quantity at a 95% service level, and the level that it reached.

    python examples/order_quantity.py                          # generated sales
    python examples/order_quantity.py online_retail.parquet    # lines with item, time and units

Stock is reviewed every week and arrives a week later, so it must last for fourteen days.
"""

import sys
import warnings

import numpy as np
import pandas as pd

import skly

DAYS, SERVICE = 14, 95
LEVEL = 2 * SERVICE - 100  # the upper bound of a 90% interval is exceeded 5% of the time


def generated_sales(n_items=60, n_days=250):
    """Counts around rates that differ, drift, and rise at weekends."""
    random, days = np.random.default_rng(0), pd.date_range("2024-01-01", periods=n_days)
    drift = random.normal(0, 0.03, (n_days, n_items)).cumsum(axis=0)
    weekend = np.where(days.day_of_week >= 5, 1.5, 1.0)[:, None]
    rates = random.lognormal(1, 1, n_items) * np.exp(drift) * weekend
    return pd.DataFrame(random.poisson(rates * random.gamma(3, 1 / 3, rates.shape)), days)


def real_sales(path, n_items=200):
    """A column for each of the items that were ordered most often in the first quarter."""
    lines = pd.read_parquet(path)
    early = lines[lines["time"] < lines["time"].min() + pd.Timedelta(days=91)]
    lines = lines[lines["item"].isin(early["item"].value_counts().index[:n_items])]
    sales = lines.pivot_table("units", lines["time"].dt.normalize(), "item", "sum", observed=True)
    return sales.asfreq("D").fillna(0)


def stock_needed(forecaster):
    totals = forecaster.predict_total(level=LEVEL).set_index("unique_id")
    return np.ceil(totals[f"hi_{LEVEL}"])


def backtest(sales, n_folds=8):
    """Train once, then plan each fortnight from the sales before it."""
    cutoffs = len(sales) - DAYS * np.arange(n_folds, 0, -1)
    forecaster, folds = skly.Forecaster(DAYS, random_state=0).fit(sales[: cutoffs[0]]), []
    for cutoff in cutoffs:
        daily = forecaster.update(sales[:cutoff]).predict(level=LEVEL)
        stock = {
            "Bound of the total": stock_needed(forecaster),
            "Sum of daily bounds": np.ceil(daily.groupby("unique_id")[f"hi_{LEVEL}"].sum()),
        }
        folds.append(pd.DataFrame(stock).assign(demand=sales[cutoff : cutoff + DAYS].sum()))
    return pd.concat(folds), forecaster


def main():
    warnings.simplefilter("ignore", skly.DataNotice)
    sales = real_sales(sys.argv[1]) if sys.argv[1:] else generated_sales()
    folds, forecaster = backtest(sales)
    demand = folds.pop("demand")
    for name, stock in folds.items():
        served, ratio = (demand <= stock).mean(), stock.sum() / demand.sum()
        print(f"{name}: served {served:.1%} of fortnights, with {ratio:.2f} times the demand")

    plan = stock_needed(forecaster.update(sales)).to_frame("needed")
    plan["in_stock"] = sales[-DAYS:].sum()  # a stand-in for what is on hand or on its way
    plan["order"] = (plan["needed"] - plan["in_stock"]).clip(lower=0)
    print(plan.head().astype(int))


if __name__ == "__main__":
    main()
