"""Seven real sets of series, as windows in time order.

The R package TSPred publishes EUNITE's loads (2001), NN5 (Crone) and the Santa Fe laser (Weigend
and Gershenfeld). M4 is by Makridakis, Spiliotis and Assimakopoulos. Victoria's demand is the
Australian Energy Market Operator's, through tsibbledata. The orders are UCI's Online Retail (Chen,
Sain and Guo), and the requests are from numenta/NAB (Lavin and Ahmad).
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

import skly


class Series(NamedTuple):
    """Series of one kind, a column each, and the windows that are cut from them."""

    table: pd.DataFrame
    n_lags: int
    horizon: int
    window_step: int = 1
    """Between the origins of windows that are forecast whole."""
    value_step: int = 1
    """Between the origins of forecasts of one value."""
    known: pd.DataFrame | None = None
    """Columns whose mean over the forecast steps is an input."""

    def pairs(self, whole_window):
        """Each series is divided by the mean of its first half, and all are pooled."""
        window = skly.LagWindow(self.n_lags, self.horizon if whole_window else 1)
        step = self.window_step if whole_window else self.value_step
        table = self.table.reset_index(drop=True)
        table = table / table[: len(table) // 2].mean()
        pairs = [window.make_pairs(table[name]) for name in table]
        X, y = (pd.concat(part).sort_index(kind="stable") for part in zip(*pairs, strict=True))
        if self.known is not None:
            means = self.known.rolling(window.horizon).mean().shift(-window.horizon)
            X = X.join(means.reset_index(drop=True))
        kept = (X.index + 1) % step == 0
        return X[kept].to_numpy(), y[kept].to_numpy()


def read(folder):
    """The competitions' hidden values are left out."""

    def known(name):
        return pd.read_csv(folder / name).query("held_out == 0")

    load = pd.read_parquet(folder / "victoria.parquet")
    is_workday = (load["time"].dt.day_of_week < 5) & ~load["holiday"]
    drivers = load[["temperature"]].assign(is_workday=is_workday)
    cash = known("nn5.csv.gz").pivot(index="date", columns="id", values="y")
    hourly = known("m4_hourly.csv.gz").pivot(index="t", columns="id", values="y")
    orders = pd.read_parquet(folder / "online_retail.parquet")
    units = orders.pivot_table("units", orders["time"].dt.date, "item", "sum", fill_value=0)
    requests = pd.read_parquet(folder / "servers.parquet").query("unique_id.str.startswith('elb')")
    return {
        "Victoria": Series(load[["demand"]], 96, 48, 48, 11, known=drivers),
        "EUNITE": Series(known("eunite.csv")[["peak_load"]], 14, 7),
        "NN5": Series(cash.iloc[:, :10], 14, 7),
        "M4 hourly": Series(hourly[[f"H{i}" for i in range(1, 100, 10)]][:700], 48, 24, 5),
        "Retail": Series(units[(units > 0).sum().nlargest(20).index], 12, 6),
        "Requests": Series(requests[["y"]], 12, 6),
        "Laser": Series(known("laser.csv")[["y"]], 20, 5),
    }


def generated():
    """A stand-in: a weekly pattern under skewed noise."""
    noise = np.random.default_rng(0).lognormal(0, 0.5, 300)
    return {"Generated": Series(pd.DataFrame({"y": 3 + np.arange(300) % 7 + noise}), 7, 2)}
