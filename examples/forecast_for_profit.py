"""Forecast for profit: choose each day's stock by what it earns, not by its error.

An order pays 40 only if it is met in full, and each unit left over costs 1. On one day in four,
a wholesaler adds 60 units. The mean demand is too much without that order and too little with it.
"""

import numpy as np

import skly


def profit(demand, stock):
    return 40 * (stock >= demand) - np.maximum(stock - demand, 0)


rng, n_days = np.random.default_rng(0), 2000
temperature, is_weekend = rng.uniform(5, 35, n_days), np.arange(n_days) % 7 >= 5
regular = 50 + temperature**2 / 10 * (1 + is_weekend) + rng.normal(0, 2, n_days)
X, y = np.column_stack([temperature, is_weekend]), regular + 60 * (rng.random(n_days) < 0.25)

past, future = slice(None, -500), slice(-500, None)
models = {
    "the mean": skly.BackpropMLPRegressor(),
    "the median": skly.BackpropMLPRegressor(loss="absolute_error"),
    "the 90% quantile": skly.BackpropMLPRegressor(loss="quantile", quantile=0.9),
    "for profit": skly.DBNSGARegressor(reward=profit),
}
for name, model in models.items():
    stock = model.set_params(random_state=0).fit(X[past], y[past]).predict(X[future])
    print(f"Stocking {name:17}earns {profit(y[future], stock).mean():5.1f} a day")
