"""Generated daily sales of shops, with promotions, prices, weather and German holidays."""

import holidays
import numpy as np
import pandas as pd

IDS = ["region", "shop"]


def shop_sales(n_shops, n_days, n_future, n_covariates):
    """A long table, whose last days have covariates but no sales. Only three covariates matter."""
    rng = np.random.default_rng(18)
    days = pd.date_range(end="2024-12-31", periods=n_days + n_future)
    shape, steps = (n_shops, len(days)), np.arange(len(days))
    year = np.sin(2 * np.pi * steps / 365.25)
    covariates = {
        "promotion": (rng.random(shape) < 0.1).astype(int),
        "price": 5 + rng.normal(0, 0.3, shape)[:, steps // 9].round(2),
        "temperature": (10 + 8 * year + rng.normal(0, 3, shape)).round(1),
    }
    logs = rng.normal(5, 0.7, (n_shops, 1)) + rng.normal(0, 0.15, (n_shops, 7))[:, days.dayofweek]
    logs += 0.3 * covariates["promotion"] - 0.2 * covariates["price"]
    logs += 0.01 * covariates["temperature"] + rng.normal(0, 0.008, shape).cumsum(axis=1)
    logs -= 0.6 * np.isin(days.date, list(holidays.country_holidays("DE", years=set(days.year))))
    sales = np.where(steps < n_days, rng.poisson(np.exp(logs)), np.nan)
    covariates |= {f"x{n}": rng.normal(size=shape).round(2) for n in range(3, n_covariates)}
    shops = np.repeat(np.arange(n_shops), len(days))
    return pd.DataFrame(
        {
            "region": np.array(["north", "east", "south", "west"])[shops % 4],
            "shop": np.array([f"shop {n}" for n in range(n_shops)])[shops],
            "ds": np.tile(days, n_shops),
            "y": sales.ravel(),
            **{name: values.ravel() for name, values in covariates.items()},
        }
    )


def receipts(n_shops, n_days, per_day):
    """Raw rows at random times, in no order."""
    rng, size = np.random.default_rng(18), n_shops * n_days * per_day
    times = pd.Timestamp("2023") + pd.to_timedelta(rng.integers(n_days * 86_400, size=size), "s")
    amounts = rng.gamma(2, 10, size).round(2)
    return pd.DataFrame({"unique_id": rng.integers(n_shops, size=size), "ds": times, "y": amounts})
