"""Compare skly with a seasonal naive forecast on the airline passengers, using sktime's tools."""

import argparse

import numpy as np
import pandas as pd
from sktime.datasets import load_airline
from sktime.forecasting.compose import TransformedTargetForecaster, make_reduction
from sktime.forecasting.model_evaluation import evaluate
from sktime.forecasting.model_selection import ForecastingRandomizedSearchCV
from sktime.forecasting.naive import NaiveForecaster
from sktime.split import ExpandingWindowSplitter
from sktime.transformations.series.boxcox import LogTransformer

import skly
from skly.sktime import SklyForecaster

YEAR = np.arange(1, 13)


def candidates():
    default = SklyForecaster(random_state=0)
    network = skly.BackpropMLPRegressor(random_state=0)
    search = ForecastingRandomizedSearchCV(
        SklyForecaster(regressor=network, random_state=0),
        ExpandingWindowSplitter(YEAR, initial_window=84, step_length=12),
        {"n_lags": [12, 24, 36], "regressor__hidden_layer_sizes": [(8,), (32,)]},
        n_iter=3,
        backend=None,
        random_state=0,
    )
    return {
        "seasonal naive": NaiveForecaster(sp=12),
        "SklyForecaster": default,
        "SklyForecaster on logarithms": TransformedTargetForecaster([LogTransformer(), default]),
        "SklyForecaster with a tuned network": search,
        "a network in make_reduction": make_reduction(network, window_length=24),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="score the last year, not three")
    years = 1 if parser.parse_args().quick else 3
    passengers = load_airline()
    folds = ExpandingWindowSplitter(YEAR, len(passengers) - 12 * years, step_length=12)
    scores = {
        name: evaluate(forecaster, folds, passengers, error_score="raise").iloc[:, 0].mean()
        for name, forecaster in candidates().items()
    }
    print("Mean absolute percentage error, a year ahead")
    print((100 * pd.Series(scores)).round(1).to_string())

    forecaster = SklyForecaster(random_state=0).fit(passengers, fh=[1, 6, 12])
    print("\nIntervals for 1961")
    print(forecaster.predict_interval(coverage=[0.8, 0.95]).round())


if __name__ == "__main__":
    main()
