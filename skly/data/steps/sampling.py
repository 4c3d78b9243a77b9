"""Which series a model learns from: a bounded sample that depends on the ids and the seed alone."""

import numpy as np
import pandas as pd

from skly.data import limits
from skly.data.arrays import Ints
from skly.data.ids import id_columns
from skly.data.rows import Rows


def hash_ids(ids: pd.Index, seed: int) -> Ints:
    """A number for each id, the same in any process. The lowest are drawn first."""
    numbers = np.full(len(ids), seed, dtype=np.uint64)
    for column in id_columns(ids):
        names = column.to_numpy(np.int64 if column.dtype.kind in "iu" else object)
        numbers = pd.util.hash_array(pd.util.hash_array(names, categorize=False) ^ numbers)
    return numbers.view(np.int64)


def hash_sample(ids: pd.Index, lengths: Ints, seed: int) -> Ints:
    """The positions of the series that are drawn, rising. `lengths` counts their values."""
    order = np.argsort(hash_ids(ids, seed), kind="stable")[: limits.MAX_TRAINING_SERIES]
    lengths = lengths[order]
    counted = np.minimum(lengths, limits.MOST_VALUES_COUNTED)
    has_room = np.cumsum(counted) <= limits.MAX_TRAINING_VALUES
    return np.sort(order[has_room & (np.cumsum(lengths) - lengths < limits.MAX_TRAINING_ROWS)])


def training_sample(rows: Rows, seed: int) -> Rows:
    if len(rows.ids) <= limits.MAX_TRAINING_SERIES and len(rows) <= limits.MAX_TRAINING_VALUES:
        return rows
    drawn = hash_sample(rows.ids, rows.count(~np.isnan(rows.values)), seed)
    return rows if len(drawn) == len(rows.ids) else rows.take(drawn)


def calendar_evidence(rows: Rows, sample: Rows) -> Rows:
    """All rows where that is affordable, so that one shop's Sundays are not taken for closed."""
    is_small = len(rows.ids) <= limits.MAX_TRAINING_SERIES and len(rows) <= limits.MAX_TRAINING_ROWS
    return rows if is_small else sample
