"""Models: from a panel of histories to quantiles. `Model` is the contract that they share."""

from skly.data.panel import Panel
from skly.models.baselines import Naive, SeasonalNaive
from skly.models.contract import Model
from skly.models.covariate_network import CovariateNetwork
from skly.models.default import DefaultEnsemble
from skly.models.ensemble import BestOf, Ensemble
from skly.models.lags import LagNetwork, Reduction
from skly.models.pretrained import FineTuned, Pretrained
from skly.models.regression import DynamicRegression

__all__ = [
    "BestOf",
    "CovariateNetwork",
    "DefaultEnsemble",
    "DynamicRegression",
    "Ensemble",
    "FineTuned",
    "LagNetwork",
    "Model",
    "Naive",
    "Panel",
    "Pretrained",
    "Reduction",
    "SeasonalNaive",
]
