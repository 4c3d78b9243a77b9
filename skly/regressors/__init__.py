"""The papers' networks as scikit-learn regressors."""

from skly.regressors.backprop import BackpropMLPRegressor
from skly.regressors.dbn_backprop import DBNBackpropRegressor
from skly.regressors.dbn_sga import DBNSGARegressor
from skly.regressors.lyapunov import LyapunovMLPRegressor
from skly.regressors.search import search_space

__all__ = [
    "BackpropMLPRegressor",
    "DBNBackpropRegressor",
    "DBNSGARegressor",
    "LyapunovMLPRegressor",
    "search_space",
]
