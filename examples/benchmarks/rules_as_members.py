"""Would the papers' networks improve the default ensemble as further members?

    python examples/benchmarks/rules_as_members.py

Each is given a tenth of the forecast, and scored on the last known values of each suite.
"""

import one_thread  # noqa: F401

# isort: split
import argparse
import warnings

from reporting import print_machine, print_table
from scores import Forecast, score
from suites import SUITES, load_suite

import skly

SHARE = 0.1
NETWORKS = {
    "Backpropagation": skly.BackpropMLPRegressor(),
    "Lyapunov": skly.LyapunovMLPRegressor(),
    "DBN, backpropagation": skly.DBNBackpropRegressor(),
    "DBN, SGA": skly.DBNSGARegressor(),
}


def points(suite, **settings):
    forecaster = skly.Forecaster(horizon=suite.horizon, random_state=0, **settings)
    with warnings.catch_warnings(action="ignore"):
        forecasts = forecaster.fit(suite.table()).predict(level=None)
    return forecasts["forecast"].to_numpy().reshape(suite.hidden.shape)


def changes_in_mase(suite):
    default = points(suite)
    before = score(suite, Forecast(default))["mase"]
    for name, network in NETWORKS.items():
        own = points(suite, regressor=network, strategy="direct")
        after = score(suite, Forecast(default + SHARE * (own - default)))["mase"]
        yield name, f"{after / before - 1:+.1%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--suites", nargs="+", choices=[*SUITES, "generated"], default=SUITES[:5])
    options = parser.parse_args()
    print_machine(["skly"])
    rows = [
        {"Suite": name, **dict(changes_in_mase(load_suite(name, holdout=True)))}
        for name in options.suites
    ]
    print_table("Change in MASE", rows)


if __name__ == "__main__":
    main()
