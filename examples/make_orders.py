"""Make up ``orders.csv``: three years of a small bicycle shop's order lines."""

from pathlib import Path

import numpy as np
import pandas as pd

random = np.random.default_rng(0)
days = pd.date_range("2022-01-01", "2025-02-11")
growth = np.linspace(1, 1.35, len(days))
season = 1 + 0.55 * np.cos(2 * np.pi * (days.day_of_year - 170) / 365)
days = days.repeat(random.poisson(3.4 * growth * season))
minutes = pd.to_timedelta(random.integers(9 * 60, 18 * 60, len(days)), "min")
orders = pd.DataFrame(
    {
        "Date": (days + minutes).sort_values(),
        "Region": random.choice(["North", "South"], len(days), p=[0.6, 0.4]),
        "Sales": random.gamma(9, 9, len(days)),
    }
)
path = Path(__file__).with_name("orders.csv")
orders.to_csv(path, index=False, float_format="%.2f", date_format="%Y-%m-%d %H:%M")
