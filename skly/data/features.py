"""From covariates to the numeric columns that a model sees, matched by time and id."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from skly.data.arrays import Floats, Ints, owners
from skly.data.ids import match_series
from skly.data.limits import MAX_CATEGORIES
from skly.data.notices import notify, quoted, some
from skly.data.panel import Covariate
from skly.data.rows import Rows
from skly.data.tables.covariates import BLANK, Covariates, label_of

_OTHER = -1.0  # the code of a category without a column of its own


@dataclass(frozen=True)
class Feature:
    """What training showed of one covariate."""

    name: str
    is_static: bool
    """Constant within each series, so its last value holds until another is given."""
    labels: tuple[str, ...] | None = None
    """The categories with a column of their own; None for a number."""
    shares: Floats | None = None
    """How common each is. Any other category is this average mix of them."""
    has_others: bool = False

    @classmethod
    def learn(cls, name: str, labels: tuple[str, ...] | None, values: Floats, series: Ints) -> Self:
        """`values` are those on the training rows alone, so no other row can matter."""
        is_known = ~np.isnan(values)
        values, series = values[is_known], series[is_known]
        differs, is_inner = np.diff(values) != 0, np.diff(series) == 0
        is_static = bool(differs.any() and is_inner.any() and not (differs & is_inner).any())
        if labels is None:
            return cls(name, is_static)
        counts = np.bincount(values.astype(np.int64), minlength=len(labels))
        kept = np.sort(np.argsort(-counts, kind="stable")[:MAX_CATEGORIES])
        kept = kept[counts[kept] > 0]
        shares = counts[kept] / max(counts[kept].sum(), 1)
        has_others = bool(np.count_nonzero(counts) > len(kept))
        return cls(name, is_static, tuple(labels[code] for code in kept), shares, has_others)

    @property
    def width(self) -> int:
        return 1 if self.labels is None else len(self.labels)

    def recode(self, values: Floats, labels: tuple[str, ...] | None) -> tuple[Floats, list[str]]:
        """Express a column in the codes of training. Also return its unseen categories."""
        if self.labels is None:
            return values if labels is None else self._numbers(labels)[values.astype(int)], []
        if labels is None:
            codes, distinct = pd.factorize(values)
            labels = (*map(label_of, distinct.tolist()), BLANK)
        else:
            codes = values.astype(np.int64)
        known = {label: float(code) for code, label in enumerate(self.labels)}
        table = np.array([known.get(k, np.nan if k == BLANK else _OTHER) for k in labels])
        unseen = [label for label, code in zip(labels, table, strict=True) if code == _OTHER]
        return table[codes], [] if self.has_others else unseen

    def expand(self, values: Floats) -> Floats:
        if self.shares is None:
            return values[:, None]
        table = np.vstack([np.eye(self.width), np.full(self.width, np.nan), self.shares])
        expanded: Floats = table[np.nan_to_num(values, nan=self.width).astype(np.int64)]
        return expanded

    def _numbers(self, labels: tuple[str, ...]) -> Floats:
        numbers: Floats = pd.to_numeric(np.array(labels, object), errors="coerce").astype(float)
        for label in np.array(labels)[~np.isfinite(numbers)]:
            if label != BLANK:
                raise ValueError(
                    f"X has {quoted(label)} in {quoted(self.name)}, which held numbers in fit. "
                    "Give a finite number."
                )
        return numbers


@dataclass(frozen=True)
class Features:
    """The covariates of a fitted forecaster, and every row of them that it has been given."""

    columns: tuple[Feature, ...]
    tables: tuple[Covariates, ...] = ()
    """In the codes of training. Of two values for a cell, the earlier table's holds."""

    @classmethod
    def learn(cls, given: Covariates, rows: Rows) -> Self:
        """Choose the encoding from the covariates of the rows with a known value."""
        is_known = ~np.isnan(rows.values)
        series = owners(rows.bounds)[is_known]
        values = _look_up(given, rows.ids, series, rows.ticks[is_known], [])
        columns = [
            Feature.learn(name, labels, column, series)
            for name, labels, column in zip(given.names, given.labels, values.T, strict=True)
        ]
        if not given.by_time:
            columns = [replace(column, is_static=True) for column in columns]
        return cls(tuple(columns))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def width(self) -> int:
        return sum(column.width for column in self.columns)

    @property
    def panel_columns(self) -> tuple[Covariate, ...]:
        return tuple(
            Covariate(column.name, "static" if column.is_static else "known", label)
            for column in self.columns
            for label in ((None,) if column.labels is None else column.labels)
        )

    def with_rows(self, given: Covariates, announce: bool = False) -> Self:
        """Add rows. Their values replace older ones, but a missing value erases nothing."""
        table = self._recoded(given, announce)
        others = [t for t in self.tables if t.keyed_by != given.keyed_by]
        for old in self.tables:
            if old.keyed_by == given.keyed_by:
                table = replace(table, rows=old.rows.merged(table.rows)[0])
        return replace(self, tables=(table, *others))

    def look_up(self, ids: pd.Index, series: Ints, ticks: Ints) -> Floats:
        """A column per covariate, with NaN where no table has a value."""
        static = [number for number, column in enumerate(self.columns) if column.is_static]
        values = np.full((len(ticks), len(self.columns)), np.nan)
        for table in self.tables:
            np.copyto(values, _look_up(table, ids, series, ticks, static), where=np.isnan(values))
        return values

    def expand(self, values: Floats) -> Floats:
        return np.hstack([c.expand(v) for c, v in zip(self.columns, values.T, strict=True)])

    def require(self, values: Floats, rows: Rows, series: Ints, ticks: Ints) -> None:
        """Refuse a future with holes."""
        is_missing = np.isnan(values)
        if is_missing.any():
            first = is_missing.any(axis=1).argmax()
            names = [quoted(name) for name in np.array(self.names)[is_missing[first]]]
            raise ValueError(
                f"X has no {some(names, len(names))} for {rows.place(series[first], ticks[first])} "
                f"({is_missing.any(axis=1).sum():,} future rows lack a value). Give predict an X "
                "with every covariate for every step of the horizon."
                + (
                    " To leave out series that have ended, pass ids=..."
                    if len(rows.ids) > 1
                    else ""
                )
            )

    def check_history(self, rows: Rows, is_new: bool) -> None:
        """Refuse covariates that match no row at all, and tell of rows that they miss."""
        known = np.flatnonzero(~np.isnan(rows.values))
        is_missing = np.isnan(self.look_up(rows.ids, owners(rows.bounds)[known], rows.ticks[known]))
        if is_new and is_missing.all(axis=0).any():
            name = self.names[is_missing.all(axis=0).argmax()]
            raise ValueError(
                f"X has no {quoted(name)} for any row of the series, such as "
                f"{rows.place_of(known[0])}. Its times and ids must be those of the series."
            )
        missed = known[is_missing.any(axis=1)]
        what = "row lacks a covariate|rows lack a covariate"
        notify(len(missed), what, rows.places(missed), "It counts as unknown unless X gives it.")

    def _recoded(self, given: Covariates, announce: bool) -> Covariates:
        values = np.full((len(given.rows), len(self.columns)), np.nan)
        unseen = []
        for number, column in enumerate(self.columns):
            if column.name in given.names:
                at = given.names.index(column.name)
                values[:, number], new = column.recode(given.rows.values[:, at], given.labels[at])
                unseen += [f"{quoted(label)} in {quoted(column.name)}" for label in new]
        if announce:
            what = "category was not seen in training|categories were not seen in training"
            notify(len(unseen), what, unseen, "Each counts as the average of the known ones.")
        labels = tuple(column.labels for column in self.columns)
        rows = replace(given.rows, values=values)
        return replace(given, rows=rows, names=self.names, labels=labels)


def _look_up(
    table: Covariates, ids: pd.Index, series: Ints, ticks: Ints, static: list[int]
) -> Floats:
    rows = table.rows
    series = match_series(rows.ids, ids)[series] if table.by_id else np.zeros_like(series)
    latest, is_exact = rows.find(series, ticks if table.by_time else np.zeros_like(ticks))
    values = rows.values[latest]
    values[~is_exact] = np.nan
    for column in static:
        is_known = ~np.isnan(rows.values[:, column])
        source = np.maximum.accumulate(np.where(is_known, np.arange(len(rows)), -1))[latest]
        holds = (latest >= 0) & (source >= rows.bounds[series])
        values[holds, column] = rows.values[source[holds], column]
    return values
