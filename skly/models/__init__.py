"""Models that turn a panel of histories into forecasts with quantiles."""

from skly.models.fitting import fit_model
from skly.models.model import Model

__all__ = ["Model", "fit_model"]
