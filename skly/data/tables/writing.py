"""Writing forecasts as a table of the kind that the user gave."""

from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from skly.data.arrays import Floats, Ints
from skly.data.axis import Axis
from skly.data.tables.style import TableStyle


def forecast_columns(point: Floats, bounds: Floats, levels: tuple[float, ...]) -> dict[str, Any]:
    """Name the forecasts. `bounds` holds rising quantiles along its last axis."""
    columns = {"forecast": point.ravel()}
    for number, level in enumerate(levels):
        columns[f"lo_{level:g}"] = bounds[..., len(levels) - 1 - number].ravel()
        columns[f"hi_{level:g}"] = bounds[..., len(levels) + number].ravel()
    return columns


def write_table(
    style: TableStyle, axis: Axis, ids: pd.Index, ticks: Ints, columns: dict[str, Any]
) -> Any:
    """`ticks` has a row of times for each of the `ids`; `columns` are flat in the same order."""
    times = axis.index(ticks.ravel(), style.time_name)
    if style.library == "pandas" and not style.is_panel:
        if "cutoff" in columns:
            return pd.DataFrame(columns, index=times, copy=False)
        # One block and a ready header take a fifth of the time, which tells on one short forecast.
        block = np.array(list(columns.values())).T
        return pd.DataFrame(block, times, _header(*columns).view(), copy=False)
    keys = {style.time_name: times}
    if style.is_panel:
        names = ids.astype("category") if style.has_categorical_ids else ids
        keys = {style.id_name: names.repeat(ticks.shape[1]), **keys}
    if clash := keys.keys() & columns.keys():
        raise ValueError(f"The result has a column {clash.pop()!r} of its own. Rename yours.")
    if style.library == "pandas":
        return pd.DataFrame(keys | columns, copy=False)

    from skly.data.tables.foreign import from_pandas

    dates = (style.time_name, "cutoff") if axis.kind == "date" else ()
    table = from_pandas(keys | columns, style.library, dates)
    if "actual" in columns and np.isnan(columns["actual"]).any():
        table = table.with_columns(table["actual"].fill_nan(None))
    return table.to_native()


@lru_cache
def _header(*names: str) -> pd.Index:
    return pd.Index(names)
