"""The one way in which values are set aside: typos, half-filled periods, outages and lockdowns."""

from skly.fitted.outliers.launches import since_launch
from skly.fitted.outliers.screen import Screen, Screened

__all__ = ["Screen", "Screened", "since_launch"]
