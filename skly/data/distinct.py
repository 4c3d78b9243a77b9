"""Numbering the distinct cells of a user's column."""

from typing import Any

import pandas as pd


def factorize(column: Any, where: str) -> Any:
    """`pandas.factorize`, with a plain error for cells that hold several values."""
    try:
        return pd.factorize(column)
    except (TypeError, NotImplementedError) as error:  # the second is Arrow's
        raise ValueError(
            f"Cells in {where} hold lists or other collections. Give each cell a single value."
        ) from error
