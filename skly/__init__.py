"""Small neural forecasters that behave like any scikit-learn estimator."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from skly import datasets as datasets
    from skly import io as io
    from skly import metrics as metrics
    from skly import models as models
    from skly import plotting as plotting
    from skly import scorers as scorers
    from skly import sktime as sktime
    from skly._engine.compiling import can_cache as can_cache
    from skly.data import limits as limits
    from skly.data.notices import DataNotice as DataNotice
    from skly.data.tables.long import to_long as to_long
    from skly.evaluation.compare import compare as compare
    from skly.forecaster import Forecaster as Forecaster
    from skly.forecaster import load as load
    from skly.io import read_file as read_file
    from skly.regressors import BackpropMLPRegressor as BackpropMLPRegressor
    from skly.regressors import DBNBackpropRegressor as DBNBackpropRegressor
    from skly.regressors import DBNSGARegressor as DBNSGARegressor
    from skly.regressors import LyapunovMLPRegressor as LyapunovMLPRegressor
    from skly.regressors import search_space as search_space
    from skly.report import write_report as write_report
    from skly.scorers import HitRateScorer as HitRateScorer
    from skly.scorers import TheilScorer as TheilScorer
    from skly.scorers import correlation_scorer as correlation_scorer
    from skly.scorers import e1_scorer as e1_scorer
    from skly.scorers import largest_error_scorer as largest_error_scorer
    from skly.scorers import theil_scorer as theil_scorer
    from skly.windows import LagWindow as LagWindow

__version__ = "0.2.0"

# Names load on first use, so that `skly --help` imports nothing heavy.
_HOMES = {
    "BackpropMLPRegressor": "regressors",
    "DBNBackpropRegressor": "regressors",
    "DBNSGARegressor": "regressors",
    "DataNotice": "data.notices",
    "Forecaster": "forecaster",
    "HitRateScorer": "scorers",
    "LagWindow": "windows",
    "LyapunovMLPRegressor": "regressors",
    "TheilScorer": "scorers",
    "can_cache": "_engine.compiling",
    "compare": "evaluation.compare",
    "correlation_scorer": "scorers",
    "e1_scorer": "scorers",
    "largest_error_scorer": "scorers",
    "load": "forecaster",
    "read_file": "io",
    "search_space": "regressors",
    "theil_scorer": "scorers",
    "to_long": "data.tables.long",
    "write_report": "report",
}
_MODULES = ("datasets", "io", "metrics", "models", "plotting", "scorers", "sktime")

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"skly.{name}")
    if name == "limits":
        return import_module("skly.data.limits")
    if name in _HOMES:
        return getattr(import_module(f"skly.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'skly' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
