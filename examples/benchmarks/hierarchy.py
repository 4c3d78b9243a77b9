"""Reconciled forecasts of Australian tourism, beside hierarchicalforecast's MinT over AutoETS.

    SKLY_DATA=folder python examples/benchmarks/hierarchy.py

Both forecast eight quarters of every level from three cutoffs, on one thread. CPU seconds cover
all the work from the table of trips to the reconciled means. skly's include intervals.
"""

import one_thread  # noqa: F401

# isort: split
import os
import time
import warnings
from pathlib import Path

import pandas as pd
from reporting import print_machine, print_table

import skly

HORIZON, CUTOFFS = 8, ("2011-12-31", "2013-12-31", "2015-12-31")
IDS = ["state", "region", "purpose"]
LEVELS = {
    "Total": [],
    "State": ["state"],
    "Purpose": ["purpose"],
    "State by purpose": ["state", "purpose"],
    "Region": ["state", "region"],
    "Region by purpose": IDS,
}


def with_skly(past):
    forecaster = skly.Forecaster(HORIZON, id_col=IDS, random_state=0).fit(past)
    tables = {name: forecaster.predict_total(by, over=1) for name, by in LEVELS.items()}
    return tables["Region by purpose"]


def with_mint(past):
    from hierarchicalforecast.core import HierarchicalReconciliation
    from hierarchicalforecast.methods import MinTrace
    from hierarchicalforecast.utils import aggregate
    from statsforecast import StatsForecast
    from statsforecast.models import AutoETS

    spec = [["country", *by] for by in LEVELS.values()]
    levels, summing, tags = aggregate(past.assign(country="Australia"), spec)
    models = StatsForecast([AutoETS(season_length=4)], freq="QS")
    base = models.forecast(df=levels, h=HORIZON, fitted=True)
    table = HierarchicalReconciliation([MinTrace("mint_shrink")]).reconcile(
        Y_hat_df=base, Y_df=models.forecast_fitted_values(), S_df=summing, tags=tags
    )
    names = past[IDS].drop_duplicates()
    names["unique_id"] = "Australia/" + names.astype(str).agg("/".join, axis=1)
    return table.rename(columns={table.columns[-1]: "forecast"}).merge(names)


def measure(forecast, trips):
    """Both add up, so the errors of any level are sums of those of the series."""
    forecast(trips[trips["state"].isin(trips["state"].unique()[-2:])])  # imports and compiles
    start = time.process_time()
    folds = pd.concat([forecast(trips[trips["ds"] <= cutoff]) for cutoff in CUTOFFS])
    seconds = time.process_time() - start
    folds = folds.merge(trips).eval("error = forecast - y")
    errors = {name: folds.groupby([*by, "ds"])["error"].sum() for name, by in LEVELS.items()}
    cells = {name: f"{each.abs().mean():.1f}" for name, each in errors.items()}
    return {**cells, "CPU s": f"{seconds:.1f}"}


def main():
    trips = pd.read_parquet(Path(os.environ["SKLY_DATA"]) / "tourism.parquet")
    trips = trips.rename(columns={"quarter": "ds", "trips": "y"}).astype(dict.fromkeys(IDS, str))
    print_machine(["skly", "statsforecast", "hierarchicalforecast"])
    warnings.simplefilter("ignore")
    entrants = {"skly": with_skly, "MinT over AutoETS": with_mint}
    rows = [{"Model": name, **measure(forecast, trips)} for name, forecast in entrants.items()]
    print_table("Mean absolute error, in thousands of trips", rows)


if __name__ == "__main__":
    main()
