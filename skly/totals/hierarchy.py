"""The levels above the series: one for each choice of id columns."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from skly.data.arrays import Floats, Ints
from skly.data.ids import combine_columns, number_series

_MOST_CROSSED_COLUMNS = 5


class Level(NamedTuple):
    """The groups of series that agree in some id columns."""

    columns: tuple[int, ...]
    groups: Ints
    """For each series, from 0, in the order of the groups' ids."""
    n_groups: int

    @classmethod
    def of(cls, ids: pd.Index, columns: Sequence[int]) -> Self:
        groups, names = number_groups(ids, columns)
        return cls(tuple(columns), groups, len(names))

    def take(self, series: Ints) -> Self:
        """The same groups, with only some of their series."""
        return self._replace(groups=self.groups[series])

    def among(self, series: Ints) -> Self:
        """The groups that some series form among themselves."""
        groups, distinct = pd.factorize(self.groups[series], sort=True)
        return type(self)(self.columns, groups, len(distinct))

    def sums(self, rows: Floats) -> Floats:
        """A row for each group, from a row for each series."""
        count = len(self.groups)
        summing = csr_array(
            (np.ones(count), (self.groups, np.arange(count))), (self.n_groups, count)
        )
        sums = summing @ rows.reshape(count, np.prod(rows.shape[1:], dtype=int))
        return np.asarray(sums).reshape(self.n_groups, *rows.shape[1:])

    def crossed(self, other: Self) -> Self:
        groups, distinct = pd.factorize(self.groups * other.n_groups + other.groups, sort=True)
        return type(self)(tuple(sorted({*self.columns, *other.columns})), groups, len(distinct))


def number_groups(ids: pd.Index, columns: Sequence[int]) -> tuple[Ints, pd.Index]:
    """The group of each series by some id columns, and the groups' ids."""
    if not columns:
        return np.zeros(len(ids), dtype=np.int64), pd.RangeIndex(1)
    if list(columns) == list(range(ids.nlevels)):
        return np.arange(len(ids)), ids
    return number_series(combine_columns([ids.get_level_values(each) for each in columns]))


def higher_levels(ids: pd.Index) -> list[Level]:
    """From the finest to the grand total. Choices that form the same groups count once."""
    columns = tuple(range(ids.nlevels))
    choices = [each for count in columns for each in combinations(columns, count)]
    if len(columns) > _MOST_CROSSED_COLUMNS:
        choices = [each for each in choices if len(each) == 1 or each == columns[: len(each)]]
    distinct: dict[bytes, Level] = {}
    for level in (Level.of(ids, each) for each in choices):
        if level.n_groups < len(ids):
            distinct.setdefault(pd.factorize(level.groups)[0].tobytes(), level)
    return sorted(distinct.values(), key=lambda level: -level.n_groups)
