"""The ids of series: a sorted `Index`, or for several id columns a `MultiIndex` named by them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from skly.data.arrays import Ints
from skly.data.distinct import factorize
from skly.data.notices import quoted, some

_NUMBERS = {"integer", "floating", "decimal", "mixed-integer-float"}


def id_columns(ids: pd.Index) -> list[pd.Index]:
    return [ids.get_level_values(level) for level in range(ids.nlevels)]


def combine_columns(columns: Sequence[Any]) -> pd.MultiIndex:
    """Several id columns as one index, whose levels are sorted and in plain types."""
    codes, levels = zip(*map(_number_column, columns), strict=True)
    names = [column.name for column in columns]
    return pd.MultiIndex(levels, codes, names=names, verify_integrity=False)


def number_series(ids: Any) -> tuple[Ints, pd.Index]:
    """Each row's series and the distinct ids, from one column or from `combine_columns`."""
    if not isinstance(ids, pd.MultiIndex):
        return _number_column(ids)
    series = np.zeros(len(ids), dtype=np.int64)
    for codes, level in zip(ids.codes, ids.levels, strict=True):
        series, distinct = pd.factorize(series * len(level) + codes, sort=True)
    examples = np.empty(len(distinct), dtype=np.int64)
    examples[series] = np.arange(len(series))
    return series, ids[examples]


def join_ids(known: pd.Index, new: pd.Index) -> tuple[Ints, Ints, pd.Index]:
    """The positions of the known ids and of the new ones among all, and all."""
    if known.equals(new):
        return np.arange(len(known)), np.arange(len(known)), known
    columns = list(map(_appended, id_columns(known), id_columns(new)))
    is_several = isinstance(known, pd.MultiIndex)
    numbers, ids = number_series(combine_columns(columns) if is_several else columns[0])
    return numbers[: len(known)], numbers[len(known) :], ids


def match_series(keys: pd.Index, ids: pd.Index) -> Ints:
    """For each of the `ids` its position among `keys`, or -1. These may lack some id columns."""
    if isinstance(keys, pd.MultiIndex) and keys.names != ids.names:
        ids = pd.MultiIndex.from_arrays([ids.get_level_values(name) for name in keys.names])
    positions: Ints = keys.get_indexer(ids)
    return positions


def check_same_kind(new: pd.Index, known: pd.Index) -> None:
    """Refuse ids such as "7" beside 7, which would silently start another series."""
    for theirs, ours in zip(id_columns(new), id_columns(known), strict=True):
        kinds = {theirs.inferred_type, ours.inferred_type}
        if len(kinds) > 1 and not kinds <= _NUMBERS and not any("mixed" in kind for kind in kinds):
            raise ValueError(
                f"The new ids, such as {theirs.tolist()[0]!r}, are of another type than the known "
                f"ones, such as {ours[:1].tolist()[0]!r}. Convert them with astype."
            )


def wanted_ids(ids: Any, known: pd.Index) -> pd.Index:
    """The argument `ids` as an index. A table may hold only some of the id columns."""
    if not isinstance(known, pd.MultiIndex):
        if hasattr(ids, "columns") and len(ids.columns) == 1:
            ids = ids[next(iter(getattr(ids, "column_names", ids.columns)))]
        return pd.Index(
            _cells(ids) if pd.api.types.is_list_like(ids) else [ids], tupleize_cols=False
        )
    if hasattr(ids, "columns"):
        present = getattr(ids, "column_names", ids.columns)
        if names := [name for name in known.names if name in present]:
            return pd.MultiIndex.from_arrays([_cells(ids[name]) for name in names], names=names)
    if isinstance(ids, pd.MultiIndex) and set(ids.names) == set(known.names):
        return ids.reorder_levels(known.names)
    rows = list(ids) if pd.api.types.is_list_like(ids) else [ids]
    if isinstance(ids, tuple) and not any(map(pd.api.types.is_list_like, rows)):
        rows = [ids]
    if not all(pd.api.types.is_list_like(row) and len(row) == known.nlevels for row in rows):
        raise ValueError(
            f"A series is named by {', '.join(map(quoted, known.names))}. Give ids as a list of "
            f"tuples, such as {known[:1].tolist()}, or as a table with any of those columns."
        )
    return pd.MultiIndex.from_tuples(list(map(tuple, rows)), names=known.names)


def find_series(known: pd.Index, wanted: pd.Index) -> Ints:
    """The positions of the wanted series, rising. Refuse an id that names none."""
    if wanted.nlevels == known.nlevels:
        series = known.get_indexer(wanted)
        unknown = wanted[series < 0]
    else:
        wanted = wanted.unique()
        matches = match_series(wanted, known)
        series, unknown = np.flatnonzero(matches >= 0), wanted.delete(matches[matches >= 0])
    if len(unknown) or not len(series):
        raise ValueError(
            f"ids names no known series ({some(map(repr, unknown), len(unknown))}). Choose "
            f"among {some(map(repr, known[:3]), len(known))}, or add a series with update."
        )
    return np.unique(series)


def _cells(column: Any) -> list[Any]:
    return list(column.to_pylist() if hasattr(column, "to_pylist") else column)


def _number_column(column: Any) -> tuple[Ints, pd.Index]:
    codes, names = factorize(column, quoted(column.name))
    if len(codes) and codes.min() < 0:
        raise ValueError(
            f"Row {codes.argmin()} has no id in {quoted(column.name)}. Give it one, or drop the "
            "row."
        )
    if isinstance(names.dtype, pd.CategoricalDtype):
        names = names.astype(names.dtype.categories.dtype)
    if isinstance(names.dtype, pd.ArrowDtype):  # so that a saved model needs no pyarrow
        names = pd.Index(names.tolist())
    order, ordered = pd.factorize(names, sort=True)
    ordered = ordered.astype(names.dtype).rename(None)  # pandas infers another type for objects
    return codes if (np.diff(order) == 1).all() else order[codes], ordered


def _appended(known: pd.Index, new: pd.Index) -> pd.Index:
    if known.dtype == new.dtype:
        return known.append(new).astype(known.dtype).rename(known.name)
    # Through Python's numbers, since NumPy joins signed and unsigned integers as floats.
    cells = new.tolist()
    if known.dtype.kind in "iu":
        cells = [int(cell) if isinstance(cell, float) and cell % 1 == 0 else cell for cell in cells]
    return pd.Index(known.tolist() + cells, name=known.name)
