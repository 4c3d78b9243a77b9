"""Plug Amazon's Chronos-2 into skly, alone and in an ensemble, on monthly CO2 at Mauna Loa.

It needs `pip install chronos-forecasting`, which brings PyTorch. skly itself needs neither.
"""

import argparse
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from chronos import BaseChronosPipeline
from sklearn.base import BaseEstimator

import skly
from skly.models import Ensemble, Pretrained

# Models are cloned, so the weights are kept apart from the parameters.
load = cache(BaseChronosPipeline.from_pretrained)


class Chronos(BaseEstimator):
    def __init__(self, name="amazon/chronos-2"):
        self.name = name

    def fit(self, panel, horizon):
        return self

    def predict_quantiles(self, panel, horizon, probabilities):
        histories = [history.astype(np.float32) for history in panel.histories()]
        quantiles, _ = load(self.name).predict_quantiles(histories, horizon, list(probabilities))
        return np.concatenate(quantiles)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="amazon/chronos-2", help="a hub name or a folder")
    chronos = Chronos(parser.parse_args().model)
    weekly = pd.read_csv(Path(__file__).with_name("co2.csv"), index_col=0, parse_dates=True)
    co2 = weekly["co2"].resample("MS").mean()
    for model in Pretrained(), chronos, Ensemble([Pretrained(), chronos]):
        folds = skly.Forecaster(12, model=model).backtest(co2, n_origins=8, refit=False, level=80)
        error = (folds["forecast"] - folds["actual"]).abs().mean()
        covered = folds["actual"].between(folds["lo_80"], folds["hi_80"]).mean()
        print(f"{type(model).__name__:<10}  MAE {error:.3f}  inside the 80% band {covered:.0%}")


if __name__ == "__main__":
    main()
