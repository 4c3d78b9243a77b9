"""The components that a file can hold, each under a lasting name and a version.

A name never changes, whatever becomes of its class. Raise the version when the stored fields, the
features or their meaning change: older files then train again. The tests say when that is due.
"""

import hashlib
from functools import cache
from typing import Any, NamedTuple

from skly import models, regressors
from skly._engine import Network
from skly.data.covariates.encoding import Encoding
from skly.fitted.calibration import Calibration
from skly.fitted.model import FittedModel
from skly.fitted.outliers import Screen
from skly.models.inputs import Inputs
from skly.models.lags.regressor import LagRegressor
from skly.models.pretrained.slots import FEATURE_NAMES
from skly.models.pretrained.weights import shipped_network
from skly.windows import LagWindow


class Kind(NamedTuple):
    cls: Any
    version: int


KINDS = {
    "fitted model": Kind(FittedModel, 1),
    "calibration": Kind(Calibration, 1),
    "outlier screen": Kind(Screen, 1),
    "covariate encoding": Kind(Encoding, 1),
    "inputs": Kind(Inputs, 1),
    "network": Kind(Network, 1),
    "default ensemble": Kind(models.DefaultEnsemble, 1),
    "ensemble": Kind(models.Ensemble, 1),
    "best of": Kind(models.BestOf, 1),
    "dynamic regression": Kind(models.DynamicRegression, 1),
    "pretrained": Kind(models.Pretrained, 1),
    "fine-tuned": Kind(models.FineTuned, 1),
    "covariate network": Kind(models.CovariateNetwork, 1),
    "lag network": Kind(models.LagNetwork, 1),
    "reduction": Kind(models.Reduction, 1),
    "lag regressor": Kind(LagRegressor, 1),
    "naive": Kind(models.Naive, 1),
    "seasonal naive": Kind(models.SeasonalNaive, 1),
    "lag window": Kind(LagWindow, 1),
    "backprop MLP": Kind(regressors.BackpropMLPRegressor, 1),
    "Lyapunov MLP": Kind(regressors.LyapunovMLPRegressor, 1),
    "DBN with backprop": Kind(regressors.DBNBackpropRegressor, 1),
    "DBN with SGA": Kind(regressors.DBNSGARegressor, 1),
}
KIND_OF = {kind.cls: name for name, kind in KINDS.items()}


def edition_of(cls: type) -> dict[str, Any]:
    """What must be the same in a file and here for state of this class, or subclass, to be used."""
    name = next((KIND_OF[base] for base in cls.__mro__ if base in KIND_OF), None)
    edition = {} if name is None else {"kind": name, "version": KINDS[name].version}
    if issubclass(cls, models.Pretrained):
        edition["fingerprint"] = shipped_fingerprint()
    return edition


@cache
def shipped_fingerprint() -> str:
    """Of the shipped weights, which are in no file, and of the features that they read."""
    network, digest = shipped_network(), hashlib.sha256(" ".join(FEATURE_NAMES).encode())
    for array in network.coefs + network.intercepts:
        digest.update(array.astype("<f4").tobytes())
    return digest.hexdigest()[:16]
