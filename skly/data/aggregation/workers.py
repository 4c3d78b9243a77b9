"""Aggregating Dask tables where they lie. Only bins travel, one per series, period and part."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skly._extras import needs_extra
from skly.data.aggregation.bins import Bins
from skly.data.aggregation.coverage import Coverage
from skly.data.aggregation.series import Spans, rows_of, stamps_of
from skly.data.arrays import Ints
from skly.data.axis import Axis
from skly.data.ids import id_columns, number_series
from skly.data.options import DataOptions
from skly.data.rows import RawRows, Rows
from skly.data.steps.regular import keys_of
from skly.data.tables import lazy
from skly.data.tables.reading import read_raw_rows

with needs_extra("dask", "Forecasting a Dask DataFrame"):
    import dask
    import dask.dataframe as dd

_FIELDS = {"_first": np.int64, "_last": np.int64, "_count": np.float64, "_part": np.int64}


class AggregationPlan(NamedTuple):
    """What all workers must agree on to turn raw rows into bins, and bins into steps."""

    options: DataOptions
    axis: Axis
    coverage: Coverage

    def to_bins(self, raw: RawRows | None, part: int, meta: pd.DataFrame) -> pd.DataFrame:
        if raw is None:
            return meta
        bins = Bins.of(raw).reduced(self.coverage.periods, self.options.aggregate)
        ids = id_columns(bins.ids[bins.series])
        columns = (*ids, bins.values, bins.firsts, bins.lasts, bins.counts, part)
        return pd.DataFrame(dict(zip(meta.columns, columns, strict=True))).astype(meta.dtypes)

    def to_rows(self, table: pd.DataFrame) -> Rows:
        """From all bins of some series."""
        columns, table = self.options.columns, table.sort_values("_part", kind="stable")
        series, ids = number_series(lazy.ids_of(table, columns.ids, bool(columns.ids[1:])))
        numbers = (table[name].to_numpy() for name in ("_first", "_last", "_count", columns.target))
        bins = Bins(ids, self.axis, series, *numbers)
        bins = bins.reduced(self.coverage.periods, self.options.aggregate)
        return rows_of(bins, self.coverage, self.options)


class LazyBins(NamedTuple):
    table: Any
    """The ids, the value under the target's name, and the other fields of `Bins`."""
    plan: AggregationPlan


def aggregate_lazily(tables: Sequence[Any], options: DataOptions) -> LazyBins:
    """A lazy table of bins, from the table of `fit` and those of the updates.

    It reads their times now, since only the whole table shows which periods are whole.
    """
    tables = lazy.with_common_ids(tables, options.columns)
    parts: list[Any] = []
    for table in tables:
        new = [dask.delayed(_read)(part, options) for part in table.to_delayed()]
        if parts:
            spans = dask.delayed(_joined_spans)([dask.delayed(_spans)(part) for part in new])
            parts = [dask.delayed(_without_replaced)(part, spans) for part in parts]
        parts += new
    found = dask.compute(*(dask.delayed(_times)(part, options) for part in parts))
    found = [each for each in found if each and len(each[1])]
    if not found:
        raise ValueError("The data is empty. Give at least one row with a value.")
    axis = found[0][0]
    for other, _ in found[1:]:
        axis = axis.joined(other, "the new rows")
    stamps = np.unique(np.concatenate([stamps for _, stamps in found]))
    coverage = Coverage.of(axis, stamps, options.freq, options.aggregate is not None)
    coverage.announce(axis, with_first=len(tables) == 1)

    plan, names = AggregationPlan(options, axis, coverage), list(options.columns.ids)
    types = {**tables[0].dtypes[names], options.columns.target: np.float64, **_FIELDS}
    meta = pd.DataFrame({name: pd.Series([], dtype=dtype) for name, dtype in types.items()})
    shared = dask.delayed(plan, traverse=False)
    bins = [shared.to_bins(part, number, meta) for number, part in enumerate(parts)]
    with dask.config.set({"dataframe.convert-string": False}):
        return LazyBins(dd.from_delayed(bins, meta, verify_meta=False), plan)


def _read(part: pd.DataFrame, options: DataOptions) -> RawRows | None:
    return read_raw_rows(keys_of(part, options)) if len(part) else None


def _times(raw: RawRows | None, options: DataOptions) -> tuple[Axis, Ints] | None:
    return None if raw is None else (raw.axis, stamps_of(raw, options))


def _spans(raw: RawRows | None) -> Spans | None:
    return None if raw is None else Spans.of(raw)


def _joined_spans(parts: list[Spans | None]) -> Spans | None:
    if not (spans := [part for part in parts if part is not None]):
        return None
    series, ids = number_series(spans[0].ids.append([part.ids for part in spans[1:]]))
    firsts = pd.Series(np.concatenate([part.firsts for part in spans])).groupby(series).min()
    lasts = pd.Series(np.concatenate([part.lasts for part in spans])).groupby(series).max()
    return Spans(ids, firsts.to_numpy(), lasts.to_numpy())


def _without_replaced(raw: RawRows | None, spans: Spans | None) -> RawRows | None:
    return raw if raw is None or spans is None else raw.take(~spans.hold(raw))
