"""Models that learn from windows of lags: skly's networks, and any scikit-learn regressor."""

from skly.models.lags.network import LagNetwork
from skly.models.lags.reduction import Reduction

__all__ = ["LagNetwork", "Reduction"]
