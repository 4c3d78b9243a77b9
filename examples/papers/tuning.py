"""Choose each system's settings on the known values."""

import numpy as np
from papers.common import progress
from papers.systems import Arima, Hybrid, Network, make_pairs, residuals
from sklearn.model_selection import GridSearchCV, PredefinedSplit, RandomizedSearchCV
from sklearn.pipeline import Pipeline

import skly

MOST_LAGS = 20  # the input layer is one of the paper's layers of 2 to 20 units
N_FOLDS, STRETCH = 3, 50


def patient(regressor, epochs):
    """A network with no base, which Adam trains on every row until the error has converged."""
    return regressor(
        linear_base=False,
        early_stopping=False,
        learning_rate="adaptive",
        max_iter=epochs,
        n_iter_no_change=epochs // 20 + 1,
        random_state=0,
    )


def _best(search, pairs):
    """Short stretches are dealt out to the folds, since a block too lies among known values.

    Folds of one long stretch each would hold levels that training never saw, and so would choose
    the networks that extrapolate best.
    """
    folds = PredefinedSplit(np.arange(len(pairs[1])) // STRETCH % N_FOLDS)
    best = search.set_params(cv=folds).fit(*pairs).best_params_
    steps = search.estimator.set_params(**best)
    return Network(steps["net"], steps["lags"].n_lags), -search.best_score_


def _pipeline(model):
    return Pipeline([("lags", skly.LagWindow()), ("net", model)])


def random_search(model, series, n_candidates, layers):
    """Search the paper's space. `layers` narrows it to one of the paper's kinds of network."""
    space = skly.search_space(model) | layers
    space = {f"net__{name}": values for name, values in space.items()}
    search = RandomizedSearchCV(
        _pipeline(model),
        space | {"lags__n_lags": range(2, MOST_LAGS + 1)},
        n_iter=n_candidates,
        scoring=skly.e1_scorer,
        refit=False,
        random_state=0,
        error_score="raise",
    )
    return _best(search, make_pairs(series, MOST_LAGS))


def choose_lags(model, known, counts):
    grid = {"lags__n_lags": counts}
    search = GridSearchCV(_pipeline(model), grid, scoring=skly.e1_scorer, refit=False)
    return _best(search, make_pairs(known, max(counts)))


def choose_arima(known, orders):
    return min(map(Arima, orders), key=lambda arima: arima.fitted(known).aic)


def search_all(known, arima, epochs, n_candidates):
    """Each network that the paper names, with its cross-validated E1."""
    sga, bp = skly.DBNSGARegressor, skly.DBNBackpropRegressor
    draws, random = skly.search_space(bp())["rbm_layer_sizes"], np.random.RandomState(0)
    # The paper's 0 to 3 RBMs are split between the MLPs, which have none, and the DBNs.
    dbn = {"rbm_layer_sizes": [sizes for _ in range(1000) if (sizes := draws.rvs(random))]}
    mlp = {"rbm_layer_sizes": [()], "rbm_learning_rate": [0.05]}
    errors = residuals(known, arima.trained(known, 0)(known))
    kinds = {
        "DBN with SGA": (sga, dbn, known),
        "DBN with BP": (bp, dbn, known),
        "MLP with SGA": (sga, mlp, known),
        "MLP with BP": (bp, mlp, known),
        "DBN of RBMs alone": (bp, dbn | {"hidden_layer_sizes": [()]}, known),
        "ARIMA with an MLP": (bp, mlp, errors),
        "ARIMA with a DBN": (bp, dbn, errors),
    }
    for name in progress(kinds, "Random searches"):
        regressor, layers, series = kinds[name]
        network, score = random_search(patient(regressor, epochs), series, n_candidates, layers)
        yield name, network if series is known else Hybrid(arima, network), score
