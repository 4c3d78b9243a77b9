"""Every row of covariates that a forecaster has been given, matched to steps by time and id."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from skly.data.arrays import Floats, Ints, Mask, owners
from skly.data.covariates.encoding import Encoding, recoded
from skly.data.ids import match_series
from skly.data.notices import quoted, some
from skly.data.panel import Covariate, Role
from skly.data.rows import Rows
from skly.data.tables.covariates import BLANK, Covariates, Labels


class Plan(NamedTuple):
    """The ``X`` of a call that only reads. It holds after each series' last row."""

    table: Covariates
    ids: pd.Index
    cutoffs: Ints


@dataclass(frozen=True)
class CovariateStore:
    encodings: tuple[Encoding, ...]
    region_column: str | None = None
    """The column of holiday codes, which is stored but is no covariate."""
    tables: tuple[Covariates, ...] = ()
    """One for each kind of key, with the labels as given. The earlier table's value holds."""
    plan: Plan | None = None

    @classmethod
    def learn(
        cls, given: Covariates, rows: Rows, past: tuple[str, ...], holidays: str | None
    ) -> Self:
        """Choose the encodings from the covariates of the rows with a known value."""
        if unknown := [name for name in past if name not in given.names]:
            raise ValueError(
                f"past_covariates=... names {quoted(unknown[0])}, which is no covariate of X. "
                f"Choose among {some(map(quoted, given.names), len(given.names))}."
            )
        is_known = ~np.isnan(rows.values)
        series = owners(rows.bounds)[is_known]
        latest, is_exact = _find(given, rows.ids, series, rows.ticks[is_known])
        series, values = series[is_exact], given.rows.values[latest[is_exact]]
        encodings = []
        for name, labels, column in zip(given.names, given.labels, values.T, strict=True):
            role: Role = "static" if not given.by_time else "past" if name in past else "known"
            if name != holidays:
                encodings.append(Encoding.learn(name, role, labels, column, series))
        return cls(tuple(encodings), holidays if holidays in given.names else None).with_rows(given)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(encoding.name for encoding in self.encodings)

    @property
    def stored_names(self) -> tuple[str, ...]:
        return self.names if self.region_column is None else (*self.names, self.region_column)

    @property
    def columns(self) -> tuple[Covariate, ...]:
        """Those of `expand`."""
        return tuple(column for encoding in self.encodings for column in encoding.columns)

    def with_rows(self, given: Covariates) -> Self:
        """Add rows. Their values replace older ones, but a missing value erases nothing."""
        table = self._conformed(given)
        for old in self.tables:
            if old.keyed_by == given.keyed_by:
                table = _merged(old, table)
        others = [old for old in self.tables if old.keyed_by != given.keyed_by]
        return replace(self, tables=(table, *others))

    def with_plan(self, given: Covariates, rows: Rows) -> Self:
        """Put other values in the future of `rows`, and leave their past as it was."""
        return replace(self, plan=Plan(self._conformed(given), rows.ids, rows.ticks[rows.lasts]))

    @property
    def all_tables(self) -> tuple[Covariates, ...]:
        return self.tables if self.plan is None else (self.plan.table, *self.tables)

    def look_up(self, ids: pd.Index, series: Ints, ticks: Ints) -> Floats:
        """A column per covariate, with NaN where no table has a value."""
        values = np.full((len(self.encodings), len(ticks)), np.nan)
        for number, found, _ in self._cells(ids, series, ticks):
            np.copyto(values[number], found, where=np.isnan(values[number]))
        return values.T

    def has_cells(self, ids: pd.Index, series: Ints, ticks: Ints) -> Mask:
        """Whether some table had the row and the column, even if the cell was blank."""
        has_cells = np.zeros((len(self.encodings), len(ticks)), dtype=bool)
        for number, found, has_cell in self._cells(ids, series, ticks):
            has_cells[number] |= has_cell | ~np.isnan(found)
        return has_cells.T

    def expand(self, values: Floats) -> Floats:
        pairs = zip(self.encodings, values.T, strict=True)
        return np.hstack([values[:, :0], *(encoding.expand(column) for encoding, column in pairs)])

    def _cells(
        self, ids: pd.Index, series: Ints, ticks: Ints
    ) -> Iterator[tuple[int, Floats, Mask]]:
        """Table by table and column by column: the values, and where a cell was given."""
        is_future = np.ones(len(ticks), dtype=bool)
        if self.plan is not None:
            is_future = ticks > self.plan.cutoffs[self.plan.ids.get_indexer(ids)[series]]
        is_planned = np.zeros((len(self.encodings), len(ticks)), dtype=bool)
        for table in self.all_tables:
            latest, is_exact = _find(table, ids, series, ticks)
            is_plan = self.plan is not None and table is self.plan.table
            for number, encoding in enumerate(self.encodings):
                column, is_static = table.rows.values[:, number], encoding.role == "static"
                found = _held(table.rows, column)[latest] if is_static else column[latest]
                holds = latest >= 0 if is_static else is_exact
                if is_plan and (table.by_time or not is_static):
                    holds = holds & is_future
                holds = holds & ~is_planned[number]
                found[~holds] = np.nan
                has_cell = (
                    holds if table.is_absent is None else holds & ~table.is_absent[latest, number]
                )
                if is_plan and not is_static:  # its blank says "unknown", whatever is stored
                    is_planned[number] = has_cell
                yield number, encoding.recode(found, table.labels[number]), has_cell

    def _conformed(self, given: Covariates) -> Covariates:
        """With this store's columns, in its order."""
        encodings = self.encodings
        if self.region_column is not None:
            encodings += (Encoding(self.region_column, "static", labels=()),)
        places = {name: place for place, name in enumerate(given.names)}
        values = np.full((len(given.rows), len(encodings)), np.nan)
        labels: list[Labels] = [
            None if encoding.labels is None else (BLANK,) for encoding in encodings
        ]
        for number, encoding in enumerate(encodings):
            if (at := places.get(encoding.name)) is not None:
                column = given.rows.values[:, at]
                values[:, number], labels[number] = encoding.conform(column, given.labels[at])
        lacks = np.array([encoding.name not in places for encoding in encodings], dtype=bool)
        return replace(
            given,
            rows=replace(given.rows, values=values),
            names=self.stored_names,
            labels=tuple(labels),
            is_absent=np.tile(lacks, (len(values), 1)) if lacks.any() else None,
        )


def _find(table: Covariates, ids: pd.Index, series: Ints, ticks: Ints) -> tuple[Ints, Mask]:
    """`Rows.find`, by the keys that the table has."""
    series = match_series(table.rows.ids, ids)[series] if table.by_id else np.zeros_like(series)
    return table.rows.find(series, ticks if table.by_time else np.zeros_like(ticks))


def _held(rows: Rows, column: Floats) -> Floats:
    """Each blank takes the last value of its series."""
    if not (is_blank := np.isnan(column)).any():
        return column
    is_blank[rows.bounds[:-1]] = False
    held: Floats = column[np.maximum.accumulate(np.where(is_blank, 0, np.arange(len(rows))))]
    return held


def _merged(old: Covariates, new: Covariates) -> Covariates:
    values, labels = new.rows.values.copy(), list(old.labels)
    for number, (ours, theirs) in enumerate(zip(old.labels, new.labels, strict=True)):
        if ours is not None and theirs is not None and ours != theirs:
            labels[number] = joined = tuple(dict.fromkeys(ours + theirs))
            values[:, number] = recoded(values[:, number], theirs, joined)
    rows, is_absent = old.rows.merged(replace(new.rows, values=values))[0], None
    if old.is_absent is not None or new.is_absent is not None:
        is_absent = np.isnan(_given_cells(old).merged(_given_cells(new))[0].values)
    return replace(new, rows=rows, labels=tuple(labels), is_absent=is_absent)


def _given_cells(table: Covariates) -> Rows:
    marks = np.zeros_like(table.rows.values)
    if table.is_absent is not None:
        marks[table.is_absent] = np.nan
    return replace(table.rows, values=marks)
