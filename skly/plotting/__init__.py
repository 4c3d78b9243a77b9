"""Pictures of forecasts, backtests and training. They need the extra ``plot``."""

from skly._extras import needs_extra

with needs_extra("plot", "Plotting"):
    import matplotlib  # noqa: F401

from skly.plotting.explanations import plot_explanation
from skly.plotting.forecasts import plot_backtest, plot_forecast
from skly.plotting.networks import plot_learning, plot_training

__all__ = ["plot_backtest", "plot_explanation", "plot_forecast", "plot_learning", "plot_training"]
