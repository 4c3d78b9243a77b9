"""Whose holidays each series keeps: one code for all, or a code for each from a column."""

import numpy as np
import pandas as pd

from skly.data.covariates.store import CovariateStore
from skly.data.holidays import NO_REGION, Regions, check_region
from skly.data.ids import match_series
from skly.data.notices import notify, quoted
from skly.data.rows import Rows
from skly.data.tables.covariates import Covariates


def find_regions(
    holidays: str, rows: Rows, id_names: tuple[object, ...], store: CovariateStore | None
) -> Regions:
    """`holidays` names a column of X, or else an id column, or else a region."""
    if not rows.axis.is_dated:
        raise ValueError(
            f"holidays={quoted(holidays)} needs dates, but the series' times are {rows.axis}. "
            "Give the series dates, or mark the holidays in a column of X."
        )
    if store is not None and store.region_column is not None:
        codes = pd.Series(None, range(len(rows.ids)), dtype=object)
        for table in (*store.tables, *(store.plan[:1] if store.plan else ())):
            codes = codes.combine_first(_codes_in(table, rows.ids))
    elif holidays in id_names:
        codes = pd.Series(rows.ids.get_level_values(id_names.index(holidays)).astype(str))
    else:
        check_region(holidays, f"holidays={quoted(holidays)}", ", and no column of X")
        return Regions((holidays,), np.zeros(len(rows.ids), dtype=np.int64))
    numbers, distinct = pd.factorize(codes, sort=True)
    for code in distinct:
        check_region(code, f"{quoted(code)} in the column {quoted(holidays)}")
    return Regions(tuple(distinct), numbers.astype(np.int64))


def notify_of_no_region(regions: Regions | None, ids: pd.Index) -> None:
    if regions is not None:
        lacking = ids[regions.of_series == NO_REGION]
        what = "series has no holiday code|series have no holiday code"
        notify(len(lacking), what, map(quoted, lacking), "It keeps no holidays unless X gives one.")


def _codes_in(table: Covariates, ids: pd.Index) -> pd.Series:
    rows, column = table.rows, table.rows.values[:, -1]
    lows, highs = (extreme.reduceat(column, rows.bounds[:-1]) for extreme in (np.fmin, np.fmax))
    labels = np.array([*(table.labels[-1] or ()), None], object)
    if (lows < highs).any():
        at = (lows < highs).argmax()
        raise ValueError(
            f"X has both {quoted(labels[int(lows[at])])} and {quoted(labels[int(highs[at])])} in "
            f"{quoted(table.names[-1])} for {quoted(rows.ids[at])}. Give each series one code."
        )
    codes = labels[np.append(np.nan_to_num(lows, nan=-1), -1).astype(np.int64)]
    series = match_series(rows.ids, ids) if table.by_id else np.zeros(len(ids), dtype=np.int64)
    return pd.Series(codes[series], dtype=object)
