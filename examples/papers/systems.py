"""Forecasting systems that the CATS protocols can treat alike.

`system.trained(known, seed)` returns a function. Given a series, that function forecasts each
step from the values before it, and puts its own forecasts in the place of missing ones.
"""

from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.base import clone
from statsmodels.tsa.arima.model import ARIMA

import skly


def follow(predict, n_lags, series):
    """One-step forecasts along a series, fed back wherever it is missing."""
    filled, forecasts = series.copy(), np.full(len(series), np.nan)
    lags = sliding_window_view(filled[:-1], n_lags)  # a view, so it sees what is filled in
    waiting = np.ones(len(lags), bool)
    while (ready := waiting & ~np.isnan(lags).any(axis=1)).any():
        forecasts[n_lags:][ready] = np.ravel(predict(lags[ready]))
        np.copyto(filled, forecasts, where=np.isnan(filled))
        waiting &= ~ready
    return forecasts


def make_pairs(series, n_lags):
    """In float32, in which the networks train fastest."""
    X, y = skly.LagWindow(n_lags).make_pairs(series)
    return X.astype(np.float32), y


class LastValue:
    def trained(self, known, seed):
        return partial(follow, np.ravel, 1)


class Network(NamedTuple):
    model: Any
    n_lags: int

    def trained(self, known, seed):
        return self.trained_on_pairs(*make_pairs(known, self.n_lags), seed)

    def trained_on_pairs(self, X, y, seed):
        model = clone(self.model).set_params(random_state=seed).fit(X, y)
        return partial(follow, model.predict, self.n_lags)


class OnChanges(NamedTuple):
    """A network that sees the changes from step to step, and forecasts the next one."""

    model: Any
    n_lags: int

    def trained(self, known, seed):
        model = clone(self.model).set_params(random_state=seed)
        model.fit(*make_pairs(np.diff(known), self.n_lags))
        return partial(
            follow, lambda lags: lags[:, -1] + model.predict(np.diff(lags)), self.n_lags + 1
        )


class PerBlock(NamedTuple):
    """A network for each gap, trained on the stretch that leads up to it."""

    network: Network
    stretch: int = 980

    def trained(self, known, seed):
        starts = np.flatnonzero(np.diff(np.isnan(known).astype(int)) == 1) + 1
        networks = [self.network.trained(known[:start][-self.stretch :], seed) for start in starts]

        def forecast(series):
            forecasts = np.full(len(series), np.nan)
            for start, network in zip(starts, networks, strict=True):
                forecasts[start:] = network(series)[start:]
            return forecasts

        return forecast


class LinearBase(NamedTuple):
    """The ridge regression under skly's networks, without a network."""

    n_lags: int

    def trained(self, known, seed):
        model = skly.BackpropMLPRegressor(max_iter=1).fit(*make_pairs(known, self.n_lags))
        return partial(follow, model.base_.predict, self.n_lags)


class Arima(NamedTuple):
    order: tuple[int, int, int]

    def fitted(self, known):
        # The model is the same in both directions of time, so one estimate serves both.
        return _estimate(min(known.tobytes(), known[::-1].tobytes()), self.order)

    def trained(self, known, seed):
        # Across missing values, the Kalman filter's one-step forecasts are many-step ones.
        fitted = self.fitted(known)
        return lambda series: (
            fitted.model.clone(series).filter(fitted.params, cov_type="none").fittedvalues
        )


@lru_cache(maxsize=1)
def _estimate(values, order):
    return ARIMA(np.frombuffer(values), order=order).fit(low_memory=True, cov_type="none")


def residuals(series, forecasts):
    """The one-step errors, which leaves out the first value and those just after a gap."""
    return np.where(np.isnan(np.diff(series, prepend=np.nan)), np.nan, series - forecasts)


class Hybrid(NamedTuple):
    """Zhang's hybrid: ARIMA, plus a network's forecast of ARIMA's error."""

    arima: Arima
    network: Network

    def trained(self, known, seed):
        linear = self.arima.trained(known, seed)
        correction = self.network.trained(residuals(known, linear(known)), seed)

        def forecast(series):
            forecasts = linear(series)
            return forecasts + correction(residuals(series, forecasts))

        return forecast
