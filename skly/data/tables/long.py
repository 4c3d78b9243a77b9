"""Any table that a forecaster takes, as one long pandas table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from skly.data.tables.reading import parse_table
from skly.data.tables.style import Columns
from skly.data.tables.writing import write_table


def to_long(
    y: Any,
    *,
    id_col: str | Sequence[str] = "unique_id",
    time_col: str = "ds",
    target_col: str = "y",
) -> pd.DataFrame:
    """Read series as `Forecaster.fit` does, into the id columns, the times and the values.

    Parameters
    ----------
    y : Series, array, or wide or long DataFrame
    id_col, time_col, target_col
        As in `Forecaster`.

    Examples
    --------
    >>> to_long(pd.DataFrame({"north": [1.0], "south": [2.0]}))
      unique_id  ds    y
    0     north   0  1.0
    1     south   0  2.0
    """
    names = tuple(id_col) if pd.api.types.is_list_like(id_col) else (id_col,)
    ids = names[0] if len(names) == 1 else names
    rows, style, *_ = parse_table(y, Columns(ids, time_col, target_col))
    types = (None,) * len(style.id_names)
    style = replace(style, is_panel=True, library="pandas", id_types=types, time_type=None)
    values = {target_col: rows.values.copy()}
    return write_table(style, rows.axis, rows.ids.repeat(rows.lengths), rows.ticks[:, None], values)
